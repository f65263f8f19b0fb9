//! The cells' part in a save.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLockWriteGuard;

use super::Mining;
use super::cell::Cell;
use crate::parallel;
use crate::store::CellRecord;

/// The modified cells, held still for a save: no edit or meshing job runs until it is finished.
pub struct HeldCells<'a> {
    cells: Vec<Arc<Cell>>,
    /// The pause and its start, if there is anything to save.
    pause: Option<(RwLockWriteGuard<'a, ()>, Instant)>,
}

impl<'a> HeldCells<'a> {
    /// Waits for the jobs in flight, and clears the cells' marks.
    pub fn take(mining: &'a Mining) -> Self {
        let start = Instant::now();
        let paused = mining.jobs.write();
        let loaded = mining.cells.lock();
        let modified = loaded.values().filter(|cell| cell.take_modified());
        let cells: Vec<_> = modified.cloned().collect();
        let pause = (!cells.is_empty()).then_some((paused, start));
        Self { cells, pause }
    }

    pub fn records(&self, threads: usize) -> Vec<CellRecord> {
        parallel::map(threads, &self.cells, |cell| {
            CellRecord::new(cell.pos, &cell.data.read())
        })
    }

    /// Lets the jobs go on, and returns how long they stood still. Cells that were not written
    /// count as modified again.
    pub fn finish(self, written: bool) -> Duration {
        if !written {
            self.cells.iter().for_each(|cell| cell.mark_modified());
        }
        self.pause
            .map_or(Duration::ZERO, |(_, start)| start.elapsed())
    }
}
