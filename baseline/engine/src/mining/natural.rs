//! Cells as the blocks give them.

use super::cell::{CellData, CellPos, SIDE, offsets};
use crate::blocks::{BEDROCK, BlockId, GRASS, SAND, SNOW, SOIL};
use crate::chunk::{LayerKind, Neighbourhood};
use crate::error::{Error, Result};
use crate::pos::{BlockPos, ColumnPos};
use crate::world::World;

/// The samples on a cell's border also touch the blocks just outside it.
const PADDED: usize = SIDE + 2;

impl World {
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
            *density = (solid.count() * 32).min(255) as u8;
        }
        for (hit_points, [x, y, z]) in data.hit_points.iter_mut().zip(offsets(SIDE)) {
            *hit_points = strength[y + 1][z + 1][x + 1];
        }
        Ok(data)
    }

    fn hit_points_of(&self, block: BlockId) -> u8 {
        match block {
            BEDROCK => u8::MAX,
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
            if columns.contains(&cell.pos.block([0; 3]).column()) {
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
