//! Counts of what is underground.

use crate::blocks::{AIR, LAVA};
use crate::chunk::{ChunkStack, Heightmaps, LayerKind, Plane};
use crate::error::Result;
use crate::light::block_light;
use crate::pos::SIZE;
use crate::world::World;

/// Counts over all generated columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Generated columns.
    pub columns: u64,
    /// Cells under the ground with neither a block nor a fluid.
    pub air_below_ground: u64,
    /// Cells of lava.
    pub lava: u64,
    /// Cells with block light.
    pub lit: u64,
}

impl World {
    /// Counts the cells of all generated columns.
    pub fn stats(&self) -> Result<Stats> {
        let positions = Vec::from_iter(self.generated_columns()?);
        let mut total = Stats::default();
        for column in self.survey(&positions, count_column)? {
            total.columns += 1;
            total.air_below_ground += column.air_below_ground;
            total.lava += column.lava;
            total.lit += column.lit;
        }
        Ok(total)
    }
}

fn count_column(chunks: &ChunkStack, heights: &Heightmaps) -> Stats {
    let count = |cells: Plane| u64::from(cells.map(u32::count_ones).iter().sum::<u32>());
    let mut stats = Stats::default();
    for (level, subchunk) in chunks.subchunks.iter().enumerate() {
        let cells = |kind, wanted: fn(u16) -> bool| subchunk.layer(kind).read().cells_where(wanted);
        stats.lava += count(cells(LayerKind::Fluids, |id| id == LAVA));
        stats.lit += count(cells(LayerKind::Light, |value| block_light(value) > 0));

        let no_block = cells(LayerKind::Blocks, |id| id == AIR);
        let no_fluid = cells(LayerKind::Fluids, |id| id == AIR);
        stats.air_below_ground += count(std::array::from_fn(|row| {
            let (y, ground) = (
                (level * SIZE + row / SIZE) as u8,
                &heights.ground[row % SIZE],
            );
            let buried = (0..SIZE).fold(0, |mask, x| mask | u32::from(y < ground[x]) << x);
            no_block[row] & no_fluid[row] & buried
        }));
    }
    stats
}
