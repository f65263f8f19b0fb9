//! Loads mods, and calls them so that their panics harm nothing.

mod access;
mod data_file;
mod loader;
mod ore;
mod passes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use world_mod_api::{Event, Registry, host};

use crate::error::{Error, Result};
use crate::panics;
use crate::world::World;
use access::Access;
pub use loader::load;
use passes::ModPass;
pub use passes::ModPasses;

/// A mod as it is linked into a program.
#[derive(Clone, Copy, Debug)]
pub struct Mod {
    name: &'static str,
    version: &'static str,
    data: &'static [(&'static str, &'static [u8])],
    register: Option<fn(&mut Registry)>,
}

impl Mod {
    /// A mod with neither data nor code.
    pub const fn new(name: &'static str, version: &'static str) -> Self {
        Self {
            name,
            version,
            data: &[],
            register: None,
        }
    }

    /// Gives it data files: each one's name for error messages, and its contents.
    #[must_use]
    pub const fn with_data(self, data: &'static [(&'static str, &'static [u8])]) -> Self {
        Self { data, ..self }
    }

    /// Gives it code, which runs after its data files are read.
    #[must_use]
    pub const fn with_code(self, register: fn(&mut Registry)) -> Self {
        Self {
            register: Some(register),
            ..self
        }
    }

    /// The mod's name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The mod's version.
    pub const fn version(&self) -> &'static str {
        self.version
    }
}

/// A console command that a mod has added.
pub struct ModCommand {
    /// The mod's name.
    pub owner: &'static str,
    /// The command's name, without a slash.
    pub name: String,
    /// What it does, for `/help`.
    pub summary: String,
    run: host::Command,
}

struct Handler {
    owner: &'static str,
    handle: host::Handler,
    has_panicked: AtomicBool,
}

/// What the mods of one world have added, apart from blocks.
#[derive(Default)]
pub struct Mods {
    list: Vec<Mod>,
    passes: Vec<Arc<ModPass>>,
    commands: Vec<ModCommand>,
    handlers: Vec<Handler>,
    /// The names of saved blocks that no loaded mod defines.
    orphans: Vec<String>,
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

    /// Runs one of [`Self::mod_commands`], and returns what it has to say.
    pub fn run_mod_command(&self, command: &ModCommand, arguments: &[&str]) -> Result<String> {
        let run = || (command.run)(&mut Access(self), arguments).map_err(|e| e.to_string());
        let outcome = guarded(command.owner, || "its command".into(), run)?;
        outcome.map_err(|problem| Error::Mod {
            name: command.owner.to_owned(),
            problem,
        })
    }

    /// The panics of event handlers since the last call. They do not fail the operation behind the
    /// event, which is complete by then.
    pub fn take_mod_failures(&self) -> Vec<Error> {
        std::mem::take(&mut self.mods.failures.lock())
    }

    /// Handlers may read columns, so the caller must not hold `advancing` or any later lock.
    pub(crate) fn announce(&self, event: Event) {
        for handler in &self.mods.handlers {
            if handler.has_panicked.load(Ordering::Relaxed) {
                continue;
            }
            let task = || "an event handler, which is now off".into();
            let handle = || (handler.handle)(&Access(self), event);
            if let Err(failure) = guarded(handler.owner, task, handle) {
                handler.has_panicked.store(true, Ordering::Relaxed);
                self.mods.failures.lock().push(failure);
            }
        }
    }
}
