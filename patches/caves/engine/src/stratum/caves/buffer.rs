//! The cells of a column that are carved but not yet written.

use super::batch::{BatchWrite, CellBatch};
use super::rows::Strip;
use crate::blocks::BlockId;
use crate::chunk::ChunkAccess;
use crate::pos::{SIZE, SUBCHUNKS};

/// A batch for each subchunk. It is empty between columns.
#[derive(Clone, Default)]
pub struct CarveBuffer {
    batches: Box<[CellBatch; SUBCHUNKS]>,
}

impl CarveBuffer {
    pub fn record(&mut self, strip: &Strip) {
        self.batches[strip.y / SIZE].add(strip);
    }

    #[cfg(test)]
    pub fn record_cell(&mut self, at: crate::pos::InColumn) {
        self.batches[at.subchunk()].add_cell(at);
    }

    /// Writes each touched subchunk once, and empties the buffer.
    pub fn flush(&mut self, chunks: &mut ChunkAccess, block: BlockId) {
        for (level, batch) in self.batches.iter_mut().enumerate() {
            if !batch.is_empty() {
                match chunks {
                    ChunkAccess::Unpublished(stack) => {
                        stack.subchunks[level].fill_unlocked(batch, block);
                    }
                    ChunkAccess::Live(_) => unreachable!("live chunks are carved unbuffered"),
                }
            }
            batch.clear();
        }
    }
}
