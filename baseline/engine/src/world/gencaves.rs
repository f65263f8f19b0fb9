//! Turns live columns inside out, to look at the caves.

use super::World;
use super::area::Area;
use crate::blocks::{AIR, GRANITE};
use crate::chunk::{ChunkAccess, Heightmaps, LayerKind, Neighbourhood, Pass, SetByMods};
use crate::error::{Error, Result, in_range};
use crate::generation::Worker;
use crate::pos::{BlockPos, ColumnPos, SIZE};

/// The whole area is in memory at once.
const MAX_RADIUS: i32 = 16;

impl World {
    /// Empties the generated columns within `radius` of `caller` and carves their caves in granite,
    /// so that they stand as solid shapes. Returns the number of columns.
    ///
    /// A caller with no position, such as the console, stands at the origin.
    pub fn invert_caves(&self, caller: Option<BlockPos>, radius: u32) -> Result<usize> {
        let radius = in_range("the radius", radius, 0, MAX_RADIUS)?;
        self.mods.recipe.require_its_mods()?;
        let centre = caller.map_or(ColumnPos::ORIGIN, BlockPos::column);
        let generated = self.generated_columns()?;
        let targets: Vec<_> = ColumnPos::ORIGIN
            .square(radius)
            .filter(|offset| offset.is_within(radius))
            .map(|offset| ColumnPos::new(centre.x + offset.x, centre.z + offset.z))
            .filter(|pos| generated.contains(pos))
            .collect();
        if targets.is_empty() {
            return Err(Error::NotGenerated);
        }

        // Generation stands still while one of its workers is borrowed.
        let mut workers = self.workers.lock();
        let _changing = self.changing.lock();
        let area = Area::load(self, &targets)?;
        workers[0].caves.fill = GRANITE;
        for &pos in &targets {
            self.clear_and_carve(&mut workers[0], area.around(pos));
        }
        workers[0].caves.fill = AIR;
        self.light(&mut workers, &area, &area.reschedule_light(self, &targets));
        self.reset_cells_in(&targets)?;
        Ok(targets.len())
    }

    fn clear_and_carve(&self, worker: &mut Worker, around: Neighbourhood) {
        let column = around.centre();
        let chunks = column.chunks().expect("a generated column has chunks");
        chunks.replace(LayerKind::Blocks, &[]);
        chunks.replace(LayerKind::Fluids, &[]);
        // The pass lowers these onto whatever it leaves standing.
        let mut heights = Heightmaps {
            ground: [[u8::MAX; SIZE]; SIZE],
            surface: [[u8::MAX; SIZE]; SIZE],
        };
        let live = ChunkAccess::Live(chunks);
        worker.run(Pass::TerrainLate, live, &mut heights, around, &self.blocks);
        *column.map.heights.write() = heights;
        *column.set_by_mods.lock() = SetByMods::default();
        column.map.mark_modified();
    }
}
