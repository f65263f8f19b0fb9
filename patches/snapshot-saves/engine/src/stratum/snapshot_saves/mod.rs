//! The `snapshot-saves` layer: mining goes on while a save is compressed and written.
//!
//! A save stops edits and meshing only to copy what is modified. The baseline does that for columns
//! and the mods' state; this layer does it for cells, in the same moment. The saving thread then
//! reads those copies and nothing else.

#[cfg(test)]
mod bench;
mod pool;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::mining::Mining;
use crate::mining::cell::{Cell, CellData};
use crate::parallel;
use crate::store::CellRecord;
pub use pool::ArrayPool;

/// The modified cells as they were at one moment between jobs, when all agreed on their borders.
pub struct Snapshot<'a> {
    mining: &'a Mining,
    copies: Vec<CellCopy>,
    paused: Duration,
}

struct CellCopy {
    /// Keeps the cell loaded until the write is over. A reload before then would get older data.
    cell: Arc<Cell>,
    data: Box<CellData>,
}

impl<'a> Snapshot<'a> {
    /// Arrays for the cells that are modified now. New ones cost more than the copying does, so they
    /// are made before the pause.
    pub fn prepare(mining: &Mining) -> Vec<Box<CellData>> {
        let is_modified = |cell: &&Arc<Cell>| cell.is_modified();
        let expected = mining.cells.lock().values().filter(is_modified).count();
        mining.snapshot_arrays.take(expected)
    }

    /// Waits for the jobs in flight, copies the modified cells into `arrays` and clears their marks.
    pub fn take(mining: &'a Mining, mut arrays: Vec<Box<CellData>>) -> Self {
        let mut copies = Vec::with_capacity(arrays.len());
        let start = Instant::now();
        let pause = mining.jobs.write();
        for cell in mining.cells.lock().values() {
            if cell.take_modified() {
                // More may have been edited since the count, and each still needs a copy.
                let mut data = arrays.pop().unwrap_or_else(pool::new_arrays);
                CellData::clone_from(&mut data, &cell.data.read());
                let cell = Arc::clone(cell);
                copies.push(CellCopy { cell, data });
            }
        }
        drop(pause);
        let paused = start.elapsed();

        mining.snapshot_arrays.give_back(arrays);
        Self {
            mining,
            copies,
            paused,
        }
    }

    pub fn records(&self, threads: usize) -> Vec<CellRecord> {
        parallel::map(threads, &self.copies, |copy| {
            CellRecord::new(copy.cell.pos, &copy.data)
        })
    }

    /// Lets go of the cells, and returns how long the jobs stood still for the snapshot.
    ///
    /// Cells that were not written count as modified again. Those that were keep their mark as it
    /// is, because it now stands for an edit made during the save.
    pub fn finish(self, written: bool) -> Duration {
        if !written {
            // Unloading decides under this lock, so it cannot miss both the mark and our hold.
            let _no_unloading = self.mining.cells.lock();
            for copy in &self.copies {
                copy.cell.mark_modified();
            }
        }
        let arrays = self.copies.into_iter().map(|copy| copy.data);
        self.mining.snapshot_arrays.give_back(arrays);
        self.paused
    }
}
