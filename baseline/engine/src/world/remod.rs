//! Brings saved columns in line with mods that have changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::World;
use super::area::{Area, widen};
use crate::blocks::BlockId;
use crate::chunk::Column;
use crate::error::Result;
use crate::generation::Worker;
use crate::pos::{ColumnPos, footprint};
use crate::store::Mark;

/// The side of the squares of columns that are in memory at once.
const GROUP_SIDE: i32 = 16;

fn in_groups(positions: impl Iterator<Item = ColumnPos>) -> impl Iterator<Item = Vec<ColumnPos>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for pos in positions {
        groups
            .entry([pos.z, pos.x].map(|n| n.div_euclid(GROUP_SIDE)))
            .or_default()
            .push(pos);
    }
    groups.into_values()
}

impl World {
    /// Those of `positions` that the save has with blocks, and that are `wanted`.
    fn shaped_among(
        &self,
        positions: Vec<ColumnPos>,
        wanted: impl Fn(&crate::chunk::ChunkStack) -> bool,
    ) -> Result<Vec<ColumnPos>> {
        let mut shaped = Vec::new();
        for pos in positions {
            let column = self.store.column(pos)?;
            shaped.extend(
                column
                    .filter(|column| column.chunks().is_some_and(&wanted))
                    .map(|_| pos),
            );
        }
        Ok(shaped)
    }

    /// Records the loaded mods as those that generate the world. If others did, the rim of unfinished
    /// columns is shaped again first: it will count as new, so it must have the new passes.
    pub(super) fn generate_with_loaded_mods(&self, workers: &mut [Worker]) -> Result<()> {
        let recipe = &self.mods.recipe;
        if recipe.is_recorded.load(Ordering::Relaxed) {
            return Ok(());
        }
        if recipe.has_foreign_rim {
            self.store.set_mark(Mark::MixedRim, true)?;
            let (all, generated) = (self.store.all_columns()?, self.generated_columns()?);
            for group in in_groups(all.difference(&generated).copied()) {
                self.shape_again(workers, &self.shaped_among(group, |_| true)?)?;
                self.unload()?;
            }
        }
        self.store.write_generating_mods(&recipe.mods, false)?;
        recipe.is_recorded.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn shape_again(&self, workers: &mut [Worker], rim: &[ColumnPos]) -> Result<()> {
        let _changing = self.changing.lock();
        let mut area = Area::load(self, rim)?;
        for &pos in rim {
            area.columns.insert(pos, Arc::new(Column::empty(pos)));
        }
        self.shape_only(workers, &area, rim)?;
        let standstill = self.advancing.write();
        area.relight(self, &widen(rim, 1));
        self.columns.lock().extend(area.columns);
        drop(standstill);
        self.reset_cells_in(rim)
    }

    /// Measures and lights anew the columns with a block whose glow or solidity `has_changed`, and
    /// returns their number.
    pub(super) fn relight_blocks(&self, has_changed: impl Fn(BlockId) -> bool) -> Result<usize> {
        let mut count = 0;
        for group in in_groups(self.store.all_columns()?.into_iter()) {
            let changed = self.shaped_among(group, |chunks| chunks.may_hold(&has_changed))?;
            let area = Area::load(self, &changed)?;
            let standstill = self.advancing.write();
            for column in changed.iter().map(|pos| &area.columns[pos]) {
                let (chunks, mut heights) = (
                    column.chunks().expect("it is shaped"),
                    column.map.heights.write(),
                );
                footprint().for_each(|(x, z)| chunks.measure(x, z, &self.blocks, &mut heights));
            }
            area.relight(self, &widen(&changed, 1));
            count += changed
                .iter()
                .filter(|pos| area.columns[pos].is_generated())
                .count();
            drop((standstill, area));
            self.unload()?;
        }
        self.store.set_mark(Mark::StaleLight, false)?;
        Ok(count)
    }
}
