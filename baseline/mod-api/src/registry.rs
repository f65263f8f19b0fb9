//! Where a mod says what it adds.

use crate::host::{self, Handler, Host, SettingSpec};
use crate::{
    Block, BlockSpec, Column, Edit, Event, Mined, Pos, Random, Result, Setting, Structure, Verdict,
    World,
};

/// Takes one mod's additions.
///
/// Names are made of lower-case letters, digits, `-` and `_`. A mistake, such as a name used twice
/// or an unknown block, keeps the world from opening, with an error that names the mod.
pub struct Registry<'a> {
    pub(crate) host: &'a mut dyn Host,
}

impl Registry<'_> {
    /// The name of the mod that is registering.
    pub fn mod_name(&self) -> &str {
        self.host.mod_name()
    }

    /// Whether a mod was loaded before this one, as an optional dependency is if it is there.
    pub fn has_mod(&self, name: &str) -> bool {
        self.host.has_mod(name)
    }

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

    /// Finds a structure of this mod's data by `name`, or of an earlier mod's by `mod:name`.
    pub fn structure(&mut self, name: &str) -> Structure {
        self.host.find_structure(name).unwrap_or_else(|mistake| {
            self.host.refuse(mistake);
            host::structure(usize::MAX, Pos::new(0, 0, 0))
        })
    }

    /// Declares a setting, and returns what the operator has chosen in the world's `settings/MOD.toml`.
    pub fn setting<T: Setting>(&mut self, name: &str, default: T, summary: &str) -> T {
        let chosen = self.host.setting(SettingSpec {
            name,
            summary,
            default: default.clone().into(),
            kind: T::KIND,
            accepts: |value| T::from_value(value).is_some(),
        });
        let chosen = chosen.map_err(|mistake| self.host.refuse(mistake)).ok();
        chosen.as_ref().and_then(T::from_value).unwrap_or(default)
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
        self.try_add_pass(name, move |column, random| {
            pass(column, random);
            Ok(())
        });
    }

    /// Like [`Self::add_pass`]. An error throws the column away, and fails the command that wanted it.
    pub fn try_add_pass(
        &mut self,
        name: &str,
        pass: impl Fn(&mut dyn Column, &mut Random) -> Result<()> + Send + Sync + 'static,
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
        self.try_on_event(move |world, event| {
            handler(world, event);
            Ok(())
        });
    }

    /// Like [`Self::on_event`]. An error is reported, and turns the handler off until the next start.
    /// [`Event::ColumnGenerated`] is the exception.
    pub fn try_on_event(
        &mut self,
        handler: impl Fn(&dyn World, Event) -> Result<()> + Send + Sync + 'static,
    ) {
        self.host
            .add_handler(Handler::Event(Box::new(move |world, &event| {
                handler(world, event)
            })));
    }

    /// Like [`Self::try_on_event`] for [`Event::Mined`], with the blocks that went.
    pub fn on_mined(
        &mut self,
        handler: impl Fn(&dyn World, &Mined) -> Result<()> + Send + Sync + 'static,
    ) {
        self.host.add_handler(Handler::Mined(Box::new(handler)));
    }

    /// Asks `handler` before each edit. An error cancels the edit too.
    pub fn before_edit(
        &mut self,
        handler: impl Fn(&dyn World, &Edit) -> Result<Verdict> + Send + Sync + 'static,
    ) {
        self.host
            .add_handler(Handler::BeforeEdit(Box::new(handler)));
    }

    /// Has `run` called for each mod that holds `file`, such as `scripts/main.luau`, with that mod's
    /// registry and the file's text.
    pub fn add_runtime(
        &mut self,
        file: &str,
        run: impl Fn(&mut Registry, &str) -> Result<()> + 'static,
    ) {
        self.host.add_runtime(file, Box::new(run));
    }

    /// Hands over the first mistake since the last check, for a caller that can say where it was made.
    pub fn check(&mut self) -> Result<()> {
        self.host
            .take_mistake()
            .map_or(Ok(()), |mistake| Err(mistake.into()))
    }

    fn or_air(&mut self, block: std::result::Result<Block, String>) -> Block {
        block.unwrap_or_else(|mistake| {
            self.host.refuse(mistake);
            Block::AIR
        })
    }
}
