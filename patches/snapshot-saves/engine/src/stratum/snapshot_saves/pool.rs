//! The arrays that snapshots are copied into, kept from one save to the next.

use std::iter;

use parking_lot::Mutex;

use crate::mining::cell::CellData;

/// About 54 MB. A larger save allocates the rest, and frees it afterwards.
const MAX_KEPT: usize = 4096;

/// Spare arrays, each set enough for one cell.
#[derive(Default)]
pub struct ArrayPool {
    spare: Mutex<Vec<Box<CellData>>>,
}

impl ArrayPool {
    /// Arrays for `count` cells, new where there are too few spare ones.
    pub fn take(&self, count: usize) -> Vec<Box<CellData>> {
        let mut spare = self.spare.lock();
        let next = || spare.pop().unwrap_or_else(new_arrays);
        iter::repeat_with(next).take(count).collect()
    }

    pub fn give_back(&self, arrays: impl IntoIterator<Item = Box<CellData>>) {
        let mut spare = self.spare.lock();
        spare.extend(arrays);
        spare.truncate(MAX_KEPT);
    }
}

pub fn new_arrays() -> Box<CellData> {
    let mut arrays = Box::new(CellData::EMPTY);
    // Memory that is all zero may be mapped only on its first write, which is slow.
    arrays.densities.fill(1);
    arrays.hit_points.fill(1);
    arrays
}
