//! Tells each mod of each new column exactly once, also across a crash or a failure.
//!
//! Each mod that listens has a list of the columns that it has not heard of. The lists are kept as
//! mod state, so a save has them of the same moment as the columns and as all that the handlers did.

use std::collections::{BTreeMap, BTreeSet};

use world_mod_api::{Event, Value, host};

use crate::error::Result;
use crate::pos::ColumnPos;
use crate::world::World;

/// The owner under which the save holds a mod's list. No mod's name has a colon.
fn list_of(owner: &str) -> String {
    format!("{owner}:unannounced")
}

fn key_of(pos: ColumnPos) -> String {
    format!("{} {}", pos.x, pos.z)
}

fn column_of(key: &str) -> Option<ColumnPos> {
    let (x, z) = key.split_once(' ')?;
    Some(ColumnPos::new(x.parse().ok()?, z.parse().ok()?))
}

impl World {
    /// The mods that handle events, in order.
    fn listeners(&self) -> Vec<&'static str> {
        let mut owners = Vec::from_iter(self.mods.list.iter().map(|entry| entry.name));
        owners.retain(|owner| {
            self.mods
                .handlers
                .iter()
                .any(|handler| handler.is_for_events_of(owner))
        });
        owners
    }

    /// Call this before a save can see `columns` as new.
    pub(crate) fn note_unannounced(&self, columns: &[ColumnPos]) {
        for owner in self.listeners() {
            let entries = columns
                .iter()
                .map(|&pos| (key_of(pos), Some(Value::Flag(true))));
            self.mods.state.change(&list_of(owner), entries.collect());
        }
    }

    /// Tells the mods of the generated columns on their lists. It stops at the first failure, and
    /// that column stays on the list with the rest.
    pub(crate) fn announce_columns(&self) -> Result<()> {
        let listeners = self.listeners();
        let keys = listeners
            .iter()
            .flat_map(|owner| self.mods.state.keys(&list_of(owner)));
        for pos in BTreeSet::from_iter(keys.filter_map(|key| column_of(&key))) {
            if self.column(pos)?.is_generated() {
                listeners
                    .iter()
                    .try_for_each(|owner| self.announce_column(owner, pos))?;
            }
        }
        Ok(())
    }

    /// Announces what the last run has left, as the world opens.
    pub(crate) fn catch_up_on_columns(&self) {
        if self.mods.recipe.require_its_mods().is_ok() {
            let failure = self.announce_columns().err();
            self.mods.failures.lock().extend(failure);
        }
    }

    /// All handlers of the mod run as one call. If one fails, none has left a trace, so all can be
    /// told again. That includes any that another event has turned off.
    fn announce_column(&self, owner: &'static str, pos: ColumnPos) -> Result<()> {
        let (list, key) = (list_of(owner), key_of(pos));
        let _until_it_is_off_the_list = self.mods.calling.lock();
        if self.mods.state.get(&list, &key).is_none() {
            return Ok(());
        }
        let event = Event::ColumnGenerated {
            corner: pos.corner().into(),
        };
        let task =
            format!("its handler of the new column {key}, which the next /pregen tries again");
        self.call_mod(owner, &task, |world| {
            for handler in self
                .mods
                .handlers
                .iter()
                .filter(|handler| handler.owner == owner)
            {
                if let host::Handler::Event(handle) = &handler.handle {
                    handle(world, &event).map_err(|problem| format!("{problem}, in {task}"))?;
                }
            }
            Ok(())
        })?;
        self.mods.state.change(&list, BTreeMap::from([(key, None)]));
        Ok(())
    }
}
