//! Calls the mods' commands and handlers.

use std::cell::LazyCell;
use std::sync::atomic::{AtomicBool, Ordering};

use world_mod_api::{Event, Mined, Pos, Tool, Verdict, host};

use super::access::Access;
use super::{CallGuard, guarded};
use crate::error::{Error, Result};
use crate::world::World;

/// A console command that a mod has added.
pub struct ModCommand {
    /// The mod's name.
    pub owner: &'static str,
    /// The command's name, without a slash.
    pub name: String,
    /// What it does, for `/help`.
    pub summary: String,
    pub(super) run: host::Command,
}

pub struct Handler {
    pub owner: &'static str,
    pub handle: host::Handler,
    pub is_off: AtomicBool,
}

impl Handler {
    pub fn is_for_events_of(&self, owner: &str) -> bool {
        self.owner == owner && matches!(self.handle, host::Handler::Event(_))
    }
}

impl World {
    /// Runs a mod's code, and has what it set take effect if it succeeds. It may read and set blocks,
    /// so the caller must hold no lock but `workers` and `calling`.
    pub(super) fn call_mod<T>(
        &self,
        owner: &'static str,
        task: &str,
        work: impl FnOnce(&mut Access) -> world_mod_api::Result<T>,
    ) -> Result<T> {
        let _one_at_a_time = self.mods.calling.lock();
        let mut access = Access::new(self, owner);
        let outcome = guarded(owner, || task.to_owned(), || work(&mut access))?;
        let answer = outcome.map_err(|problem| Error::of_mod(owner, problem.to_string()))?;
        access.settled().map(|_| answer)
    }

    /// Runs one of [`Self::mod_commands`], and returns what it has to say.
    pub fn run_mod_command(&self, command: &ModCommand, arguments: &[&str]) -> Result<String> {
        self.call_mod(command.owner, "its command", |world| {
            (command.run)(world, arguments)
        })
    }

    /// The errors and panics of event handlers since the last call. They do not fail the operation
    /// behind the event, which is complete by then.
    pub fn take_mod_failures(&self) -> Vec<Error> {
        std::mem::take(&mut self.mods.failures.lock())
    }

    fn handlers(&self) -> impl Iterator<Item = &Handler> {
        self.mods
            .handlers
            .iter()
            .filter(|handler| !handler.is_off.load(Ordering::Relaxed))
    }

    fn tell(&self, handler: &Handler, handle: impl FnOnce(&Access) -> world_mod_api::Result<()>) {
        const TASK: &str = "an event handler, which is now off";
        let handle = |world: &mut Access| {
            handle(world).map_err(|problem| format!("{problem}, in {TASK}").into())
        };
        if let Err(failure) = self.call_mod(handler.owner, TASK, handle) {
            handler.is_off.store(true, Ordering::Relaxed);
            self.mods.failures.lock().push(failure);
        }
    }

    pub(crate) fn announce(&self, event: Event) {
        for handler in self.handlers() {
            if let host::Handler::Event(handle) = &handler.handle {
                self.tell(handler, |world| handle(world, &event));
            }
        }
    }

    /// The list is made only if a handler listens.
    pub(crate) fn announce_mined(&self, list: impl FnOnce() -> Mined) {
        let mined = LazyCell::new(list);
        for handler in self.handlers() {
            if let host::Handler::Mined(handle) = &handler.handle {
                self.tell(handler, |world| handle(world, &mined));
            }
        }
    }

    /// Asks the mods about an edit, and fails if one cancels it. A handler that fails stays on, since
    /// it may guard something.
    ///
    /// No save takes its moment while the guard is held, so keep it until the edit is announced.
    pub(crate) fn begin_edit(&self, tool: Tool, centre: Pos, radius: u32) -> Result<CallGuard<'_>> {
        self.mods.recipe.require_its_mods()?;
        let (guard, edit) = (self.mods.calling.lock(), host::edit(tool, centre, radius));
        for handler in self.handlers() {
            if let host::Handler::BeforeEdit(ask) = &handler.handle
                && let Verdict::Cancel(reason) =
                    self.call_mod(handler.owner, "its check of an edit", |world| {
                        ask(world, &edit)
                    })?
            {
                return Err(Error::of_mod(
                    handler.owner,
                    format!("cancelled the edit: {reason}"),
                ));
            }
        }
        Ok(guard)
    }
}
