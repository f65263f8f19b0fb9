//! What a pass works on.

use crate::blocks::{AIR, Blocks};
use crate::chunk::{ChunkAccess, Heightmaps, LayerKind, Neighbourhood};
use crate::pos::{ColumnPos, InColumn, footprint};

/// One column under a pass, with its neighbours' map chunks in reach.
pub struct Site<'a> {
    pub chunks: ChunkAccess<'a>,
    pub heights: &'a mut Heightmaps,
    pub around: Neighbourhood<'a>,
    pub blocks: &'a Blocks,
}

impl Site<'_> {
    pub fn pos(&self) -> ColumnPos {
        self.around.centre().pos
    }

    /// Tells every column that a light at `at` could reach.
    pub fn schedule_light(&mut self, at: InColumn) {
        let source = self.pos().block(at);
        for column in self.around.columns {
            if column.is_in_reach_of(source) {
                column.map.schedule_light(source);
            }
        }
    }

    pub fn is_solid(&mut self, at: InColumn) -> bool {
        let block = self.chunks.get(LayerKind::Blocks, at);
        self.blocks.kind(block).is_solid()
    }

    /// Whether the cell holds neither a block nor a fluid.
    pub fn is_empty(&mut self, at: InColumn) -> bool {
        self.chunks.get(LayerKind::Blocks, at) == AIR
            && self.chunks.get(LayerKind::Fluids, at) == AIR
    }

    /// Brings down every height that points at a cell which has been emptied.
    pub fn lower_heightmaps(&mut self) {
        for (x, z) in footprint() {
            self.lower_heights_at(x, z);
        }
    }

    #[inline]
    pub fn lower_heights_at(&mut self, x: usize, z: usize) {
        let at = |y: u8| InColumn::new(x, y.into(), z);
        let mut ground = self.heights.ground[z][x];
        while ground > 0 && !self.is_solid(at(ground)) {
            ground -= 1;
        }
        let mut surface = self.heights.surface[z][x];
        while surface > ground && self.is_empty(at(surface)) {
            surface -= 1;
        }
        self.heights.ground[z][x] = ground;
        self.heights.surface[z][x] = surface;
    }
}
