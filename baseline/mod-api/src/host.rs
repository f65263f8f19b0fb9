//! The engine's side of the API. It is not for mods, and may change in any release.

pub use crate::files::{IGNORED, files_of_mod, is_read_by_the_engine, looks_meant_for_the_engine};
use crate::{
    Block, BlockSpec, Column, Edit, Event, Mined, Pos, Random, Registry, Structure, Tool, Value,
    Verdict, World,
};

pub type Pass = Box<dyn Fn(&mut dyn Column, &mut Random) -> crate::Result<()> + Send + Sync>;
pub type Command = Box<dyn Fn(&mut dyn World, &[&str]) -> crate::Result<String> + Send + Sync>;
pub type Runtime = Box<dyn Fn(&mut Registry, &str) -> crate::Result<()>>;
type Listener<E, T> = Box<dyn Fn(&dyn World, &E) -> crate::Result<T> + Send + Sync>;

pub enum Handler {
    Event(Listener<Event, ()>),
    Mined(Listener<Mined, ()>),
    BeforeEdit(Listener<Edit, Verdict>),
}

pub struct SettingSpec<'a> {
    pub name: &'a str,
    pub summary: &'a str,
    pub default: Value,
    pub kind: &'static str,
    pub accepts: fn(&Value) -> bool,
}

/// What stands behind a [`Registry`].
pub trait Host {
    fn mod_name(&self) -> &str;
    fn has_mod(&self, name: &str) -> bool;
    fn add_block(&mut self, spec: BlockSpec) -> Result<Block, String>;
    fn find_block(&self, name: &str) -> Result<Block, String>;
    fn find_structure(&self, name: &str) -> Result<Structure, String>;
    fn setting(&mut self, spec: SettingSpec) -> Result<Value, String>;
    fn add_runtime(&mut self, file: &str, runtime: Runtime);
    fn add_pass(&mut self, name: &str, pass: Pass);
    fn add_command(&mut self, name: &str, summary: &str, command: Command);
    fn add_handler(&mut self, handler: Handler);
    /// Notes a mistake, to be reported when the mod has finished registering.
    fn refuse(&mut self, mistake: String);
    fn take_mistake(&mut self) -> Option<String>;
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

pub fn structure(index: usize, size: Pos) -> Structure {
    Structure { index, size }
}

pub fn structure_index(structure: Structure) -> usize {
    structure.index
}

pub fn edit(tool: Tool, centre: Pos, radius: u32) -> Edit {
    Edit {
        tool,
        centre,
        radius,
    }
}

pub fn mined(centre: Pos, radius: u32, blocks: Vec<(Pos, Block)>) -> Mined {
    Mined {
        centre,
        radius,
        blocks,
    }
}
