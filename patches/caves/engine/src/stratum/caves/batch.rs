//! Writes many cells of a subchunk at once, as whole words of the bit planes.

use super::rows::{Strip, set_bits};
use crate::blocks::{AIR, BlockId};
use crate::chunk::{AbsentChunk, Layer, LayerKind, Subchunk};
use crate::pos::SIZE;

/// A set of cells in one subchunk. Only its touched levels cost anything to write or clear.
#[derive(Clone, Default)]
pub struct CellBatch {
    /// Indexed `[y][z]`, bit `x`.
    levels: [[u32; SIZE]; SIZE],
    /// Bit `y` is set if that level may hold a cell.
    touched: u32,
}

impl CellBatch {
    pub fn add(&mut self, strip: &Strip) {
        let y = strip.y % SIZE;
        strip.add_to(&mut self.levels[y]);
        self.touched |= 1 << y;
    }

    #[cfg(test)]
    pub fn add_cell(&mut self, at: crate::pos::InColumn) {
        self.levels[at.y % SIZE][at.z] |= 1 << at.x;
        self.touched |= 1 << (at.y % SIZE);
    }

    pub fn is_empty(&self) -> bool {
        set_bits(self.touched).all(|y| self.levels[y] == [0; SIZE])
    }

    pub fn clear(&mut self) {
        for y in set_bits(self.touched) {
            self.levels[y] = [0; SIZE];
        }
        self.touched = 0;
    }

    fn write_to(&self, layer: &mut Layer, block: BlockId) {
        if !layer.is_allocated() {
            if block == AIR {
                return;
            }
            // The cells outside the batch have index 0, and must go on reading as air.
            layer.palette.push(AIR);
        }
        // Air has no fixed index: a layer of solid rock does not even list it.
        let index = layer.index_of(block);
        for (bit, plane) in layer.planes.iter_mut().enumerate() {
            let pattern = if index >> bit & 1 == 1 { u32::MAX } else { 0 };
            let levels = plane.as_chunks_mut::<SIZE>().0;
            for y in set_bits(self.touched) {
                for (word, cells) in levels[y].iter_mut().zip(self.levels[y]) {
                    *word = *word & !cells | pattern & cells;
                }
            }
            #[cfg(test)]
            crate::stratum::testing::pause_point();
        }
    }
}

/// The batch path, which every kind of chunk data must have. It touches the blocks layer only.
pub trait BatchWrite {
    /// Sets `cells` to `block` in a chunk that nobody else can see.
    fn fill_unlocked(&mut self, cells: &CellBatch, block: BlockId);
}

impl BatchWrite for Subchunk {
    fn fill_unlocked(&mut self, cells: &CellBatch, block: BlockId) {
        cells.write_to(self.layer_mut(LayerKind::Blocks), block);
    }
}

impl BatchWrite for AbsentChunk {
    fn fill_unlocked(&mut self, _: &CellBatch, _: BlockId) {}
}
