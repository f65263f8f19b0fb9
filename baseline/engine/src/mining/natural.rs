//! Cells as the blocks give them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cell::{Cell, CellData, CellPos, SIDE, State, UNBREAKABLE, offsets};
use crate::blocks::{BEDROCK, BlockId, GRASS, SAND, SNOW, SOIL};
use crate::chunk::{LayerKind, Neighbourhood};
use crate::error::{Error, Result};
use crate::pos::{BlockPos, ColumnPos};
use crate::world::World;

/// The samples on a cell's border also touch the blocks just outside it.
const PADDED: usize = SIDE + 2;

fn density_among(solid_blocks: usize) -> u8 {
    (solid_blocks * 32).min(255) as u8
}

/// The eight places from `pos` to one step further on each axis: up with a `step` of 1, down with -1.
pub(super) fn cube(pos: BlockPos, step: i32) -> impl Iterator<Item = BlockPos> {
    offsets(2).map(move |offset| {
        let [x, y, z] = offset.map(|n| n as i32 * step);
        BlockPos::new(pos.x + x, pos.y + y, pos.z + z)
    })
}

impl World {
    /// Loads the saved or loaded cells that have a sample on a corner of one of `blocks`.
    pub(crate) fn cells_touching(
        &self,
        blocks: impl Iterator<Item = BlockPos>,
    ) -> Result<BTreeMap<CellPos, Arc<Cell>>> {
        let mut near = BTreeSet::new();
        for block in blocks {
            let lowest = BlockPos::new(block.x - 1, block.y - 1, block.z - 1);
            near.extend(cube(lowest, 2).map(|corner| CellPos::of(corner).0));
        }
        let known = near
            .into_iter()
            .filter_map(|pos| self.known_cell(pos).transpose());
        known
            .map(|cell| cell.map(|cell| (cell.pos, cell)))
            .collect()
    }

    /// Has `cells` follow `blocks`, which were just set. The caller must have paused the jobs.
    pub(crate) fn follow_blocks(
        &self,
        cells: &BTreeMap<CellPos, Arc<Cell>>,
        blocks: &BTreeMap<BlockPos, BlockId>,
        block_at: impl Fn(BlockPos) -> BlockId,
    ) {
        if cells.is_empty() {
            return;
        }
        let mut locked: BTreeMap<_, _> = cells
            .iter()
            .map(|(pos, cell)| (*pos, cell.data.write()))
            .collect();
        let mut samples = BTreeSet::new();
        for (&pos, &block) in blocks {
            let ((cell, voxel), hit_points) = (CellPos::of(pos), self.hit_points_of(block));
            let mut keeps_its_shape = false;
            if let Some(data) = locked.get_mut(&cell) {
                keeps_its_shape = (data.hit_points[voxel] > 0) == (hit_points > 0);
                (data.states[voxel], data.hit_points[voxel]) = (State::Natural, hit_points);
            }
            samples.extend(cube(pos, 1).filter(|_| !keeps_its_shape));
        }
        for sample in samples {
            let is_solid = |&pos: &BlockPos| {
                let (cell, voxel) = CellPos::of(pos);
                locked.get(&cell).map_or_else(
                    || self.hit_points_of(block_at(pos)),
                    |data| data.hit_points[voxel],
                ) > 0
            };
            let density = density_among(cube(sample, -1).filter(is_solid).count());
            for (cell, _) in cube(sample, -1).map(CellPos::of) {
                if let Some((data, index)) = locked.get_mut(&cell).zip(cell.sample_at(sample)) {
                    data.densities[index] = density;
                }
            }
        }
        for cell in cells.values() {
            cell.note_change();
            self.mining.remesher.enqueue(cell);
        }
    }

    /// A sample's density is the share of solid blocks among the eight that meet there.
    pub(super) fn natural_cell(&self, pos: CellPos) -> Result<CellData> {
        let first = pos.block([0; 3]);
        if !self.column(first.column())?.is_generated() {
            return Err(Error::NotGenerated);
        }
        let columns = first.column().square(1).map(|pos| self.column(pos));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let around = Neighbourhood {
            columns: std::array::from_fn(|index| &*columns[index]),
        };

        let mut strength = [[[0; PADDED]; PADDED]; PADDED];
        for [x, y, z] in offsets(PADDED) {
            let at = pos.block([x, y, z]);
            // Bedrock goes on below the world, so that it has no underside.
            let at = BlockPos::new(at.x - 1, (at.y - 1).max(0), at.z - 1);
            strength[y][z][x] = self.hit_points_of(around.get(LayerKind::Blocks, at));
        }

        let mut data = CellData::EMPTY;
        for (density, [x, y, z]) in data.densities.iter_mut().zip(offsets(SIDE + 1)) {
            let solid = offsets(2).filter(|[dx, dy, dz]| strength[y + dy][z + dz][x + dx] > 0);
            *density = density_among(solid.count());
        }
        for (hit_points, [x, y, z]) in data.hit_points.iter_mut().zip(offsets(SIDE)) {
            *hit_points = strength[y + 1][z + 1][x + 1];
        }
        Ok(data)
    }

    fn hit_points_of(&self, block: BlockId) -> u8 {
        match block {
            BEDROCK => UNBREAKABLE,
            SOIL | GRASS | SAND | SNOW => 40,
            _ if self.blocks.kind(block).is_solid() => 100,
            _ => 0,
        }
    }

    /// Undoes all edits in `columns`, whose blocks have been replaced. Cells next to them keep
    /// their edits, apart from the border samples that they share.
    pub(crate) fn reset_cells_in(&self, columns: &[ColumnPos]) -> Result<()> {
        let touches_columns = |sample: BlockPos| {
            let blocks = [(0, 0), (1, 0), (0, 1), (1, 1)]
                .map(|(dx, dz)| BlockPos::new(sample.x - dx, 0, sample.z - dz));
            blocks.iter().any(|block| columns.contains(&block.column()))
        };
        let _paused = self.mining.jobs.write();
        let mut resets = Vec::new();
        for pos in self.known_cells()? {
            if offsets(2).any(|corner| touches_columns(pos.block(corner.map(|n| n * SIDE)))) {
                resets.push((self.cell(pos)?, self.natural_cell(pos)?));
            }
        }
        for (cell, natural) in resets {
            let mut data = cell.data.write();
            if columns.contains(&cell.pos.column()) {
                *data = natural;
            } else {
                for (index, offset) in offsets(SIDE + 1).enumerate() {
                    if touches_columns(cell.pos.block(offset)) {
                        data.densities[index] = natural.densities[index];
                    }
                }
            }
            cell.note_change();
            self.mining.remesher.enqueue(&cell);
        }
        Ok(())
    }
}
