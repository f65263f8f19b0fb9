//! The blocks as edits have left them.

use std::collections::BTreeMap;

use super::cell::{CellPos, SIDE, State, offsets};
use crate::blocks::{AIR, BlockId, RUBBLE};
use crate::chunk::{ChunkData, ChunkStack, Heightmaps, LayerKind};
use crate::error::Result;
use crate::pos::{BlockPos, ColumnPos};
use crate::world::World;

pub type CellsByColumn = BTreeMap<ColumnPos, Vec<CellPos>>;

impl World {
    /// What a voxel shows in place of the column's `block`, if anything else.
    pub(super) fn edited_block(
        &self,
        state: State,
        is_solid: bool,
        block: BlockId,
    ) -> Option<BlockId> {
        let was_solid = self.blocks.kind(block).is_solid();
        match state {
            State::Natural => None,
            State::Cracked if was_solid => None,
            _ if is_solid => Some(RUBBLE),
            State::Mined => Some(AIR),
            // The thin fringe of a placed sphere.
            _ => was_solid.then_some(AIR),
        }
    }

    /// The fluid at `pos`, or else the block.
    pub(crate) fn block_id(&self, pos: BlockPos) -> Result<BlockId> {
        let column = self.column(pos.column())?;
        let block = column.get(LayerKind::Blocks, pos);
        let (cell, voxel) = CellPos::of(pos);
        let edited = self.known_cell(cell)?.and_then(|cell| {
            let data = cell.data.read();
            self.edited_block(data.states[voxel], data.hit_points[voxel] > 0, block)
        });
        Ok(match (edited, column.get(LayerKind::Fluids, pos)) {
            (Some(RUBBLE), _) => RUBBLE,
            (edited, AIR) => edited.unwrap_or(block),
            (_, fluid) => fluid,
        })
    }

    pub(crate) fn cells_by_column(&self) -> Result<CellsByColumn> {
        let _paused = self.mining.jobs.write();
        let mut columns = CellsByColumn::new();
        for pos in self.known_cells()? {
            columns
                .entry(pos.block([0; 3]).column())
                .or_default()
                .push(pos);
        }
        Ok(columns)
    }

    /// A copy of a column, with the edits in its `cells` made to the blocks.
    pub(crate) fn with_edits(
        &self,
        chunks: &ChunkStack,
        heights: &Heightmaps,
        cells: &[CellPos],
    ) -> Result<(ChunkStack, Heightmaps)> {
        let (chunks, mut heights) = (chunks.copy(), heights.clone());
        for &pos in cells {
            let Some(cell) = self.peek_cell(pos)? else {
                continue;
            };
            let data = cell.data.read();
            for (voxel, block) in offsets(SIDE).map(|offset| pos.block(offset)).enumerate() {
                let Some(at) = block.column().locate(block) else {
                    continue;
                };
                let generated = chunks.get(LayerKind::Blocks, at);
                match self.edited_block(data.states[voxel], data.hit_points[voxel] > 0, generated) {
                    Some(AIR) => {
                        chunks.subchunks[at.subchunk()].set(LayerKind::Blocks, at.local(), AIR)
                    }
                    Some(other) => chunks.put(at, other),
                    None => continue,
                }
                if at.y >= usize::from(heights.ground[at.z][at.x]) {
                    chunks.measure(at.x, at.z, &self.blocks, &mut heights);
                }
            }
        }
        Ok((chunks, heights))
    }
}
