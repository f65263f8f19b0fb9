//! Loads mods, and calls them so that their failures harm nothing.

mod access;
mod block_table;
mod calls;
mod data;
mod folder;
mod land;
mod loader;
mod manifest;
mod new_columns;
mod ore;
mod package;
mod passes;
mod recipe;
mod scatter;
mod settings;
mod shapes;
mod state;
mod text_file;

use std::sync::Arc;

use parking_lot::{Mutex, RawFairMutex, RawThreadId, lock_api};

use crate::error::{Error, Result};
use crate::panics;
use crate::world::World;
pub use calls::ModCommand;
pub use folder::with_mods_from;
pub use loader::Loaded;
pub use package::Mod;
pub use passes::ModPasses;

/// Reentrant, because a command may mine and so reach handlers. Fair, because a stream of edits
/// would otherwise keep a save waiting without end.
type CallLock = lock_api::ReentrantMutex<RawFairMutex, RawThreadId, ()>;
pub type CallGuard<'a> = lock_api::ReentrantMutexGuard<'a, RawFairMutex, RawThreadId, ()>;

/// What the mods of one world have added, apart from blocks.
pub struct Mods {
    list: Vec<Mod>,
    lands: Arc<land::Lands>,
    passes: Arc<[passes::ModPass]>,
    commands: Vec<ModCommand>,
    handlers: Vec<calls::Handler>,
    /// Held through each command and handler, and through an edit with all its handlers. One's changes
    /// never race another's, and a save takes its moment between them.
    pub calling: CallLock,
    pub state: state::ModState,
    pub recipe: recipe::Recipe,
    /// The names of saved blocks that no loaded mod defines.
    orphans: Vec<String>,
    pub warnings: Vec<String>,
    failures: Mutex<Vec<Error>>,
}

/// Runs a mod's code, and turns a panic into an error that names it.
fn guarded<T>(owner: &str, task: impl FnOnce() -> String, work: impl FnOnce() -> T) -> Result<T> {
    panics::catch(work).map_err(|message| Error::Mod {
        name: owner.to_owned(),
        problem: format!(
            "panicked in {}: {message}. Update or disable the mod",
            task()
        ),
    })
}

impl World {
    /// The loaded mods, in order.
    pub fn mods(&self) -> &[Mod] {
        &self.mods.list
    }

    /// The blocks, as `mod:name`, that the save knows and no loaded mod defines. They stay in the
    /// world as they are.
    pub fn orphaned_blocks(&self) -> &[String] {
        &self.mods.orphans
    }

    /// The commands that mods have added.
    pub fn mod_commands(&self) -> &[ModCommand] {
        &self.mods.commands
    }

    /// Whether anything shows that mods have run in this world, now or before.
    pub(crate) fn has_run_mods(&self) -> Result<bool> {
        let Mods {
            commands,
            handlers,
            state,
            ..
        } = &self.mods;
        let generating = self.store.generating_mods()?.unwrap_or_default();
        Ok(!(commands.is_empty()
            && handlers.is_empty()
            && state.is_empty()
            && generating.is_empty()))
    }

    /// What the operator should know before generating, such as that the mods have changed.
    pub fn mod_warnings(&self) -> &[String] {
        &self.mods.warnings
    }
}
