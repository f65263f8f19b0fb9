//! Runs the passes over a disc of columns, one tile at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::World;
use super::area::{Area, widen};
use crate::chunk::{Column, Pass};
use crate::error::{Error, Result, in_range};
use crate::generation::Worker;
use crate::parallel;
use crate::pos::ColumnPos;

const MAX_RADIUS: i32 = 1000;
/// A tile reaches this many columns from its centre. Memory holds about two tiles.
const TILE_RANGE: i32 = 8;

/// How far generation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Columns finished.
    pub done: usize,
    /// Columns to finish in all.
    pub total: usize,
}

impl World {
    /// Generates the missing columns within `radius` of the origin, and returns their number.
    ///
    /// Finished columns are saved and unloaded along the way.
    pub fn pregen(&self, radius: u32, report: impl FnMut(Progress)) -> Result<usize> {
        let generated = self.generated_columns()?;
        let tiles = tiles(radius, |pos| !generated.contains(&pos))?;
        self.for_each_tile(&tiles, report, |workers, area, tile| {
            self.shape(workers, area, tile)?;
            let mut unlit = tile.to_vec();
            unlit.retain(|pos| !area.columns[pos].is_generated());
            self.note_unannounced(&unlit);
            self.light(workers, area, &unlit);
            Ok(())
        })
    }

    /// Generates the columns within `radius` of the origin afresh, and returns their number.
    pub fn regenerate(&self, radius: u32, report: impl FnMut(Progress)) -> Result<usize> {
        self.for_each_tile(&tiles(radius, |_| true)?, report, |workers, area, tile| {
            // The old columns stay if a mod fails below, and must have their neighbours' light.
            self.shape(workers, area, tile)?;
            let _changing = self.changing.lock();
            for &pos in tile {
                area.columns.insert(pos, Arc::new(Column::empty(pos)));
            }
            self.shape(workers, area, tile)?;
            self.light(workers, area, &area.reschedule_light(self, tile));
            self.columns.lock().extend(area.columns.clone());
            self.note_unannounced(tile);
            self.reset_cells_in(tile)
        })
    }

    /// Has generation stop after the tile that it is at, now and until [`Self::resume`].
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Ordering::Relaxed);
    }

    /// Allows generation again.
    pub fn resume(&self) {
        self.is_interrupted.store(false, Ordering::Relaxed);
    }

    fn for_each_tile(
        &self,
        tiles: &[Vec<ColumnPos>],
        mut report: impl FnMut(Progress),
        work: impl Fn(&mut [Worker], &mut Area, &[ColumnPos]) -> Result<()>,
    ) -> Result<usize> {
        self.mods.recipe.require_its_mods()?;
        self.announce_columns()?;
        let total = tiles.iter().map(Vec::len).sum();
        let mut done = 0;
        for tile in tiles {
            if self.is_interrupted.load(Ordering::Relaxed) {
                return Err(Error::Interrupted { done, total });
            }
            let mut workers = self.workers.lock();
            self.generate_with_loaded_mods(&mut workers)?;
            let mut area = Area::load(self, tile)?;
            if done > 0 {
                // Only now, so that the border shared with the last tile stays in memory.
                self.unload()?;
            }
            work(&mut workers, &mut area, tile)?;
            drop(area);
            // Otherwise the next tile would take the lock again before a command that waits for it.
            parking_lot::MutexGuard::unlock_fair(workers);
            self.announce_columns()?;
            done += tile.len();
            report(Progress { done, total });
        }
        Ok(total)
    }

    /// Brings `tile` and its neighbours up to the Vegetation pass.
    fn shape(&self, workers: &mut [Worker], area: &Area, tile: &[ColumnPos]) -> Result<()> {
        let mut missing = Vec::from_iter(widen(tile, 1));
        missing.retain(|pos| area.columns[pos].chunks().is_none());
        self.shape_only(workers, area, &missing)
    }

    pub(super) fn shape_only(
        &self,
        workers: &mut [Worker],
        area: &Area,
        positions: &[ColumnPos],
    ) -> Result<()> {
        // A pass that has run out of time on one column would do so on hundreds more.
        let has_failed = AtomicBool::new(false);
        let results = parallel::map_with(workers, positions, |worker, &pos| {
            if has_failed.load(Ordering::Relaxed) {
                return Ok(());
            }
            let around = area.around(pos);
            let (chunks, heights) = worker.shape(around, &self.blocks, &self.clock);
            worker
                .mods
                .check()
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
            let _advancing = self.advancing.read();
            around.centre().publish(chunks, heights);
            Ok(())
        });
        results.into_iter().collect()
    }

    /// Runs the Light pass on `positions`, whose neighbours must be shaped.
    pub(crate) fn light(&self, workers: &mut [Worker], area: &Area, positions: &[ColumnPos]) {
        parallel::map_with(workers, positions, |worker, &pos| {
            let around = area.around(pos);
            let _advancing = self.advancing.read();
            self.clock
                .time(Pass::Light, || worker.lighter.light(around, &self.blocks));
            if !around.centre().is_generated() {
                self.clock.count_column();
            }
            around.centre().map.reach(Pass::Light);
        });
    }
}

/// The `wanted` columns of a disc around the origin, in square groups.
fn tiles(radius: u32, wanted: impl Fn(ColumnPos) -> bool) -> Result<Vec<Vec<ColumnPos>>> {
    let radius = in_range("the radius", radius, 0, MAX_RADIUS)?;
    let side = 2 * TILE_RANGE + 1;
    let columns_of = |tile: ColumnPos| -> Vec<_> {
        let square = ColumnPos::new(tile.x * side, tile.z * side).square(TILE_RANGE);
        square
            .filter(|&pos| pos.is_within(radius) && wanted(pos))
            .collect()
    };
    let grid = ColumnPos::ORIGIN.square((radius + TILE_RANGE) / side);
    Ok(grid
        .map(columns_of)
        .filter(|tile| !tile.is_empty())
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    #[test]
    fn tiles_cover_the_disc_once() {
        let columns = tiles(100, |_| true).unwrap().concat();
        assert_eq!(columns.len(), 31_417);
        assert_eq!(widen(&columns, 0).len(), 31_417);
    }

    #[test]
    fn the_order_of_columns_does_not_matter() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [usual, backwards] = folders
            .each_ref()
            .map(|folder| World::open(folder.path(), &Options::default()).unwrap());
        usual.pregen(2, |_| {}).unwrap();

        let disc = tiles(2, |_| true).unwrap().concat();
        let singles: Vec<_> = disc.into_iter().rev().map(|pos| vec![pos]).collect();
        let one_by_one = |workers: &mut [Worker], area: &mut Area, tile: &[ColumnPos]| {
            backwards.shape(workers, area, tile)?;
            backwards.light(workers, area, tile);
            Ok(())
        };
        backwards
            .for_each_tile(&singles, |_| {}, one_by_one)
            .unwrap();
        assert_eq!(usual.hash().unwrap(), backwards.hash().unwrap());
    }
}
