//! The eight subchunks of a column.

use super::{ChunkData, Heightmaps, Layer, LayerKind, Subchunk};
use crate::blocks::{AIR, BlockId, Blocks, layer_of};
use crate::pos::{HEIGHT, InColumn, SUBCHUNKS, VOLUME};

/// A column's subchunks, from the bottom up.
#[derive(Debug, Default)]
pub struct ChunkStack {
    pub subchunks: [Subchunk; SUBCHUNKS],
}

impl ChunkStack {
    pub fn get(&self, kind: LayerKind, at: InColumn) -> u16 {
        self.subchunks[at.subchunk()].get(kind, at.local())
    }

    /// Makes `id` the only block or fluid in a cell.
    pub fn put(&self, at: InColumn, id: BlockId) {
        for kind in [LayerKind::Blocks, LayerKind::Fluids] {
            let value = if kind == layer_of(id) { id } else { AIR };
            self.subchunks[at.subchunk()].set(kind, at.local(), value);
        }
    }

    /// Whether a palette lists such a block. It may have been replaced since.
    pub fn may_hold(&self, wanted: impl Fn(BlockId) -> bool) -> bool {
        let lists_one = |subchunk: &Subchunk| {
            subchunk
                .layer(LayerKind::Blocks)
                .read()
                .palette
                .iter()
                .any(|&id| wanted(id))
        };
        self.subchunks.iter().any(lists_one)
    }

    /// Finds both heights at `x` and `z` anew.
    pub fn measure(&self, x: usize, z: usize, blocks: &Blocks, heights: &mut Heightmaps) {
        let get = |kind, y| self.get(kind, InColumn::new(x, y, z));
        let is_filled =
            |&y: &usize| get(LayerKind::Blocks, y) != AIR || get(LayerKind::Fluids, y) != AIR;
        let surface = (0..HEIGHT).rfind(is_filled).unwrap_or(0);
        let ground = (0..=surface).rfind(|&y| blocks.kind(get(LayerKind::Blocks, y)).is_solid());
        heights.surface[z][x] = surface as u8;
        heights.ground[z][x] = ground.unwrap_or(0) as u8;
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
