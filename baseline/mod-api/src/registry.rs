//! Where a mod says what it adds.

use crate::host::Host;
use crate::{Block, BlockSpec, Column, Event, Random, Result, World};

/// Takes one mod's additions.
///
/// Names are made of lower-case letters, digits, `-` and `_`. A mistake, such as a name used twice
/// or an unknown block, keeps the world from opening, with an error that names the mod.
pub struct Registry<'a> {
    pub(crate) host: &'a mut dyn Host,
}

impl Registry<'_> {
    /// Adds a kind of block.
    pub fn add_block(&mut self, spec: BlockSpec) -> Block {
        let added = self.host.add_block(spec);
        self.or_air(added)
    }

    /// Finds a block: this mod's or the engine's by `name`, or an earlier mod's by `mod:name`.
    pub fn block(&mut self, name: &str) -> Block {
        let found = self.host.find_block(name);
        self.or_air(found)
    }

    /// Adds a pass that runs on each new column, after the trees and before the light.
    ///
    /// Its random numbers follow from the seed, the column, and the names of the mod and the pass.
    /// Columns come in any order and on many threads, so it should depend on nothing else.
    pub fn add_pass(
        &mut self,
        name: &str,
        pass: impl Fn(&mut dyn Column, &mut Random) + Send + Sync + 'static,
    ) {
        self.host.add_pass(name, Box::new(pass));
    }

    /// Adds the console command `/name`, which gets the words after it and returns what to print.
    pub fn add_command(
        &mut self,
        name: &str,
        summary: &str,
        command: impl Fn(&mut dyn World, &[&str]) -> Result<String> + Send + Sync + 'static,
    ) {
        self.host.add_command(name, summary, Box::new(command));
    }

    /// Calls `handler` after each event, on the thread that caused it.
    pub fn on_event(&mut self, handler: impl Fn(&dyn World, Event) + Send + Sync + 'static) {
        self.host.add_handler(Box::new(handler));
    }

    fn or_air(&mut self, block: std::result::Result<Block, String>) -> Block {
        block.unwrap_or_else(|mistake| {
            self.host.refuse(mistake);
            Block::AIR
        })
    }
}
