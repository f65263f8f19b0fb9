//! The engine's side of the API. It is not for mods, and may change in any release.

use crate::{Block, BlockSpec, Column, Event, Random, Registry, World};

pub type Pass = Box<dyn Fn(&mut dyn Column, &mut Random) + Send + Sync>;
pub type Command = Box<dyn Fn(&mut dyn World, &[&str]) -> crate::Result<String> + Send + Sync>;
pub type Handler = Box<dyn Fn(&dyn World, Event) + Send + Sync>;

/// What stands behind a [`Registry`].
pub trait Host {
    fn add_block(&mut self, spec: BlockSpec) -> Result<Block, String>;
    fn find_block(&self, name: &str) -> Result<Block, String>;
    fn add_pass(&mut self, name: &str, pass: Pass);
    fn add_command(&mut self, name: &str, summary: &str, command: Command);
    fn add_handler(&mut self, handler: Handler);
    /// Notes a mistake, to be reported when the mod has finished registering.
    fn refuse(&mut self, mistake: String);
}

pub fn registry(host: &mut dyn Host) -> Registry<'_> {
    Registry { host }
}

pub fn block(id: u16) -> Block {
    Block(id)
}

pub fn block_id(block: Block) -> u16 {
    block.0
}
