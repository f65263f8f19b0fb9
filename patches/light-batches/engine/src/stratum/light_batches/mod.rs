//! The `light-batches` layer: a pass hands over its light updates in one piece, with no lock.

#[cfg(test)]
mod bench;
mod list;
mod stack;
#[cfg(test)]
mod tests;

use std::sync::atomic;

use crate::chunk::{Column, Neighbourhood};
use crate::pos::BlockPos;
use stack::ConcurrentStack;

/// The scheduled light updates of a map chunk.
#[derive(Debug, Default)]
pub struct LightUpdates(ConcurrentStack<Box<[BlockPos]>>);

impl LightUpdates {
    pub fn push(&self, batch: Vec<BlockPos>) {
        if !batch.is_empty() {
            self.0.push(batch.into());
        }
    }

    pub fn drain(&self) -> Vec<BlockPos> {
        let mut sources = Vec::new();
        self.0.drain(|batch| sources.extend_from_slice(batch));
        sources
    }

    pub fn snapshot(&self) -> Vec<BlockPos> {
        let mut sources = Vec::new();
        self.0.snapshot(|batch| {
            #[cfg(test)]
            crate::stratum::testing::pause_point();
            sources.extend_from_slice(batch);
        });
        sources
    }
}

/// A save holds one flat list, as the baseline's does. It becomes the first batch.
impl From<Vec<BlockPos>> for LightUpdates {
    fn from(stored: Vec<BlockPos>) -> Self {
        let updates = Self::default();
        updates.push(stored);
        updates
    }
}

/// Pushes those of `sources` that can reach `column` onto its map chunk, as one batch.
pub fn schedule(column: &Column, sources: &[BlockPos]) {
    let in_reach = || sources.iter().filter(|&&at| column.is_in_reach_of(at));
    let count = in_reach().count();
    if count > 0 {
        let mut batch = Vec::with_capacity(count);
        batch.extend(in_reach());
        column.map.light_updates.push(batch);
        column.map.mark_modified();
    }
}

/// The light sources that one worker's pass has made so far.
///
/// It keeps no map chunk from one pass to the next. Unloading and `/wgen regen` replace map chunks,
/// and light pushed onto an old one would be lost.
#[derive(Default)]
pub struct LightCollector {
    sources: Vec<BlockPos>,
}

impl LightCollector {
    pub fn collect(&mut self, source: BlockPos) {
        self.sources.push(source);
    }

    /// Ends a pass: each column in reach gets its batch.
    pub fn flush(&mut self, around: Neighbourhood) {
        for column in around.columns {
            schedule(column, &self.sources);
        }
        self.sources.clear();
    }
}
