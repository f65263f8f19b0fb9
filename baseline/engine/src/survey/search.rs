//! Counts and finds one kind of block.

use crate::blocks::{AIR, BlockId, layer_of};
use crate::chunk::{ChunkStack, LayerKind};
use crate::error::Result;
use crate::pos::{BlockPos, ColumnPos, InColumn, SIZE};
use crate::world::World;

impl World {
    /// How many blocks of this name, such as `lava` or `mod:name`, the generated columns hold.
    pub fn count(&self, name: &str) -> Result<u64> {
        self.blocks
            .id_of(name)
            .map_or(Ok(0), |id| self.count_id(id))
    }

    pub(crate) fn count_id(&self, id: BlockId) -> Result<u64> {
        let positions = Vec::from_iter(self.generated_columns()?);
        let counts = self.survey(&positions, |chunks, _| {
            let rows = rows_holding(chunks, id);
            rows.map(|row| u64::from(row.count_ones())).sum::<u64>()
        })?;
        Ok(counts.into_iter().sum())
    }

    pub(crate) fn nearest_id(&self, id: BlockId, from: BlockPos) -> Result<Option<BlockPos>> {
        let distance = |to: BlockPos| {
            let gaps = [(to.x, from.x), (to.y, from.y), (to.z, from.z)];
            gaps.map(|(a, b)| u128::from(a.abs_diff(b)).pow(2))
                .iter()
                .sum::<u128>()
        };
        let least_distance = |column: &ColumnPos| {
            let (corner, last) = (column.corner(), SIZE as i32 - 1);
            let x = from.x.clamp(corner.x, corner.x + last);
            distance(BlockPos::new(
                x,
                from.y,
                from.z.clamp(corner.z, corner.z + last),
            ))
        };
        let mut columns = Vec::from_iter(self.generated_columns()?);
        columns.sort_by_key(least_distance);

        let mut best = None;
        for column in columns {
            if best.is_some_and(|best| distance(best) <= least_distance(&column)) {
                break;
            }
            let found = self.survey(&[column], |chunks, _| {
                let cells = rows_holding(chunks, id)
                    .enumerate()
                    .flat_map(|(index, row)| {
                        let xs = (0..SIZE).filter(move |x| row >> x & 1 == 1);
                        xs.map(move |x| column.block(InColumn::new(x, index / SIZE, index % SIZE)))
                    });
                cells.min_by_key(|&pos| distance(pos))
            })?;
            best = best
                .into_iter()
                .chain(found[0])
                .min_by_key(|&pos| distance(pos));
        }
        Ok(best)
    }
}

/// For each row of the column, the cells that show `id`: a fluid hides the block in its cell.
fn rows_holding(chunks: &ChunkStack, id: BlockId) -> impl Iterator<Item = u32> {
    chunks.subchunks.iter().flat_map(move |subchunk| {
        let cells = |kind, id| subchunk.layer(kind).read().cells_where(|other| other == id);
        let mut rows = cells(layer_of(id), id);
        if layer_of(id) == LayerKind::Blocks {
            for (row, dry) in rows.iter_mut().zip(cells(LayerKind::Fluids, AIR)) {
                *row &= dry;
            }
        }
        rows
    })
}
