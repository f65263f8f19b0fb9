//! Saving and unloading.

use std::sync::Arc;

use super::World;
use crate::chunk::Column;
use crate::error::{Error, Result};
use crate::parallel;
use crate::store::{self, Batch, ColumnRecord, column_format};

/// What a save wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// Columns, unfinished ones at the edge included.
    pub columns: usize,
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
    pub fn save(&self) -> Result<Saved> {
        let _one_at_a_time = self.saving.lock();
        let copies = self.copy_modified_columns();
        let batch = Batch {
            columns: parallel::map(self.threads, &copies, |copy| ColumnRecord {
                pos: copy.column.pos,
                is_generated: copy.is_generated,
                compressed: store::compress(&copy.bytes),
            }),
        };
        if let Err(cause) = self.store.write(&batch) {
            for copy in &copies {
                copy.column.map.mark_modified();
            }
            return Err(Error::NotSaved(Box::new(cause)));
        }
        Ok(Saved {
            columns: copies.len(),
        })
    }

    /// Saves, then frees whatever is not in use. Returns the number of columns freed.
    pub fn unload(&self) -> Result<usize> {
        self.save()?;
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
