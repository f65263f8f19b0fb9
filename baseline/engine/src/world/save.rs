//! Saving and unloading.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use world_mod_api::Event;

use super::World;
use crate::chunk::Column;
use crate::error::{Error, Result};
use crate::mining::HeldCells;
use crate::mods::CallGuard;
use crate::parallel;
use crate::store::{self, Batch, ColumnRecord, SaveStage, column_format};

/// How long a world that is stopping waits for a mod's call, before it saves all the same.
const PATIENCE: Duration = Duration::from_secs(5);

/// What a save wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// Columns, unfinished ones at the edge included.
    pub columns: usize,
    /// Density cells.
    pub cells: usize,
    /// How long edits and meshing stood still.
    pub mining_paused: Duration,
}

/// A modified column as it was when a save began.
struct ColumnCopy {
    /// Keeps the column loaded until the write has succeeded.
    column: Arc<Column>,
    is_generated: bool,
    bytes: Vec<u8>,
}

impl World {
    /// Writes everything that has changed, as one transaction.
    ///
    /// The cells, the columns and the mods' state are all of one moment. An edit with its handlers,
    /// and each other call of a mod, is wholly before that moment or wholly after it.
    pub fn save(&self) -> Result<Saved> {
        let one_at_a_time = self.saving.lock();
        let between_calls = self.wait_for_mods();
        let has_hung_mod = between_calls.is_none();
        let moment = (between_calls, self.changing.lock());
        let start = Instant::now();
        let cells = HeldCells::take(&self.mining);
        let copies = self.copy_modified_columns();
        let mut batch = Batch {
            mod_state: self.mods.state.take_modified(),
            ..Batch::default()
        };
        drop(moment);
        let moment_took = start.elapsed();

        let written = self.store.begin_encoding().and_then(|()| {
            batch.columns = parallel::map(self.threads, &copies, |copy| ColumnRecord {
                pos: copy.column.pos,
                is_generated: copy.is_generated,
                compressed: store::compress(&copy.bytes),
            });
            batch.cells = cells.records(self.threads);
            self.store.write(&batch)
        });
        let mining_paused = cells.finish(written.is_ok()).max(moment_took);
        if let Err(cause) = written {
            for copy in &copies {
                copy.column.map.mark_modified();
            }
            self.mods.state.mark_modified(batch.mod_state);
            return Err(Error::NotSaved(Box::new(cause)));
        }
        drop(one_at_a_time);
        if !has_hung_mod {
            self.announce(Event::Saved);
        }
        Ok(Saved {
            columns: copies.len(),
            cells: batch.cells.len(),
            mining_paused,
        })
    }

    /// Waits for the edit or the mod's call that is under way, and keeps the next one out.
    ///
    /// A crate's code may never return, which must not cost the world its last save. So this gives up
    /// once the world is interrupted, and the call is saved as if it had failed where it stands.
    fn wait_for_mods(&self) -> Option<CallGuard<'_>> {
        if let Some(free) = self.mods.calling.try_lock() {
            return Some(free);
        }
        _ = self.store.hook.call(SaveStage::Waiting);
        loop {
            let is_stopping = self.is_interrupted.load(Ordering::Relaxed);
            let free = self.mods.calling.try_lock_for(PATIENCE);
            if free.is_some() || is_stopping {
                return free;
            }
        }
    }

    /// For tests: calls `hook` at each stage of every later save, to hold it up or make it fail.
    #[doc(hidden)]
    pub fn set_save_hook(
        &self,
        hook: impl Fn(SaveStage) -> io::Result<()> + Send + Sync + 'static,
    ) {
        self.store.hook.set(Arc::new(hook));
    }

    /// Saves, then frees whatever is not in use. Returns the number of columns freed.
    pub fn unload(&self) -> Result<usize> {
        self.save()?;
        self.mining.unload();
        let mut columns = self.columns.lock();
        let before = columns.len();
        // `get_mut` succeeds only if nobody holds the column, and then nobody can modify it.
        columns.retain(|_, column| Arc::get_mut(column).is_none_or(|c| c.map.is_modified()));
        Ok(before - columns.len())
    }

    fn copy_modified_columns(&self) -> Vec<ColumnCopy> {
        let _standstill = self.advancing.write();
        let mut modified: Vec<_> = self.columns.lock().values().cloned().collect();
        modified.retain(|column| column.map.take_modified());
        modified.sort_unstable_by_key(|column| column.pos);
        parallel::map(self.threads, &modified, |column| ColumnCopy {
            column: Arc::clone(column),
            is_generated: column.is_generated(),
            bytes: column_format::encode(column),
        })
    }
}
