//! A column of the world, and the eight around it.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{AbsentChunk, ChunkData, ChunkStack, Heightmaps, LayerKind, MapChunk, Pass, SetByMods};
use crate::blocks::{AIR, BlockId, MAX_LIGHT};
use crate::pos::{BlockPos, ColumnPos, SIZE};

/// A loaded column: a map chunk, and subchunks once a worker has published them.
#[derive(Debug)]
pub struct Column {
    pub pos: ColumnPos,
    pub map: Arc<MapChunk>,
    pub set_by_mods: Mutex<SetByMods>,
    /// Whether it was read from format 3 or older, where only the cells tell what was mined and placed.
    pub has_old_format: bool,
    chunks: OnceLock<ChunkStack>,
}

impl Column {
    pub fn new(pos: ColumnPos, map: MapChunk, chunks: Option<ChunkStack>) -> Self {
        Self {
            pos,
            map: Arc::new(map),
            set_by_mods: Mutex::default(),
            has_old_format: false,
            chunks: chunks.map(OnceLock::from).unwrap_or_default(),
        }
    }

    /// A column that no pass has touched.
    pub fn empty(pos: ColumnPos) -> Self {
        Self::new(pos, MapChunk::default(), None)
    }

    pub fn chunks(&self) -> Option<&ChunkStack> {
        self.chunks.get()
    }

    /// Whether every pass has run.
    pub fn is_generated(&self) -> bool {
        self.map.pass() == Some(Pass::Light)
    }

    /// Shows other threads what the passes up to Vegetation have made.
    pub fn publish(&self, chunks: ChunkStack, heights: Heightmaps) {
        *self.map.heights.write() = heights;
        self.chunks.set(chunks).expect("a column is shaped once");
        self.map.reach(Pass::Vegetation);
    }

    /// The subchunk at `level`, counted from the bottom of the world.
    pub fn chunk(&self, level: i32) -> &dyn ChunkData {
        let present = || self.chunks()?.subchunks.get(usize::try_from(level).ok()?);
        match present() {
            Some(subchunk) => subchunk,
            None => &AbsentChunk,
        }
    }

    /// Reads a block, which must be in, above or below this column.
    pub fn get(&self, kind: LayerKind, pos: BlockPos) -> u16 {
        self.chunk(pos.level()).get(kind, pos.local())
    }

    /// The fluid at `pos`, or else the block.
    pub fn shown_at(&self, pos: BlockPos) -> BlockId {
        match self.get(LayerKind::Fluids, pos) {
            AIR => self.get(LayerKind::Blocks, pos),
            fluid => fluid,
        }
    }

    /// How many steps along `x` and `z` lead from `pos` into this column.
    pub fn distance_from(&self, pos: BlockPos) -> i32 {
        let corner = self.pos.corner();
        let gap = |n: i32, start: i32| (n - n.clamp(start, start + SIZE as i32 - 1)).abs();
        gap(pos.x, corner.x) + gap(pos.z, corner.z)
    }

    /// Whether the brightest light at `source` could shine into this column.
    pub fn is_in_reach_of(&self, source: BlockPos) -> bool {
        self.distance_from(source) < i32::from(MAX_LIGHT)
    }
}

/// A column and its eight neighbours, row by row.
#[derive(Clone, Copy, Debug)]
pub struct Neighbourhood<'a> {
    pub columns: [&'a Column; 9],
}

impl<'a> Neighbourhood<'a> {
    pub fn centre(&self) -> &'a Column {
        self.columns[4]
    }

    /// Reads a block, which must be in, above or below one of the nine columns.
    pub fn get(&self, kind: LayerKind, pos: BlockPos) -> u16 {
        let (column, first) = (pos.column(), self.columns[0].pos);
        let index = (column.z - first.z) * 3 + column.x - first.x;
        self.columns[index as usize].get(kind, pos)
    }
}
