//! The eight subchunks of a column.

use super::{ChunkData, Layer, LayerKind, Subchunk};
use crate::pos::{InColumn, SUBCHUNKS, VOLUME};

/// A column's subchunks, from the bottom up.
#[derive(Debug, Default)]
pub struct ChunkStack {
    pub subchunks: [Subchunk; SUBCHUNKS],
}

impl ChunkStack {
    pub fn get(&self, kind: LayerKind, at: InColumn) -> u16 {
        self.subchunks[at.subchunk()].get(kind, at.local())
    }

    /// Replaces one kind of layer with `values`: whole subchunks in `y`, `z`, `x` order. Subchunks
    /// past their end become empty.
    pub fn replace(&self, kind: LayerKind, values: &[u16]) {
        let mut layers = values.as_chunks::<VOLUME>().0.iter().map(Layer::pack);
        for subchunk in &self.subchunks {
            let layer = layers.next().unwrap_or_default();
            *subchunk.layer(kind).write() = layer;
        }
    }
}

/// A column's subchunks as a pass sees them: it takes locks only if others can see them too.
pub enum ChunkAccess<'a> {
    /// Still being generated, and owned by one worker.
    Unpublished(&'a mut ChunkStack),
    /// Part of the world.
    Live(&'a ChunkStack),
}

impl ChunkAccess<'_> {
    pub fn stack(&self) -> &ChunkStack {
        match self {
            Self::Unpublished(stack) => stack,
            Self::Live(stack) => stack,
        }
    }

    pub fn get(&mut self, kind: LayerKind, at: InColumn) -> u16 {
        match self {
            Self::Unpublished(stack) => {
                stack.subchunks[at.subchunk()].get_unlocked(kind, at.local())
            }
            Self::Live(stack) => stack.get(kind, at),
        }
    }

    pub fn set(&mut self, kind: LayerKind, at: InColumn, value: u16) {
        match self {
            Self::Unpublished(stack) => {
                stack.subchunks[at.subchunk()].set_unlocked(kind, at.local(), value);
            }
            Self::Live(stack) => stack.subchunks[at.subchunk()].set(kind, at.local(), value),
        }
    }
}
