//! A set of columns that stays loaded while it is worked on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::World;
use crate::chunk::{Column, Neighbourhood};
use crate::error::Result;
use crate::light;
use crate::pos::ColumnPos;

/// Some columns, and those up to two steps away: lighting a column needs its neighbours shaped, and
/// shaping those schedules light on theirs.
pub struct Area {
    pub columns: BTreeMap<ColumnPos, Arc<Column>>,
}

/// `positions` and every column up to `range` steps from one.
pub fn widen(positions: &[ColumnPos], range: i32) -> BTreeSet<ColumnPos> {
    positions.iter().flat_map(|pos| pos.square(range)).collect()
}

impl Area {
    pub fn load(world: &World, positions: &[ColumnPos]) -> Result<Self> {
        let load = |pos| Ok((pos, world.column(pos)?));
        let columns = widen(positions, 2).into_iter().map(load);
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
        })
    }

    pub fn around(&self, pos: ColumnPos) -> Neighbourhood<'_> {
        let columns = std::array::from_fn(|index| {
            let (dx, dz) = (index as i32 % 3 - 1, index as i32 / 3 - 1);
            &*self.columns[&ColumnPos::new(pos.x + dx, pos.z + dz)]
        });
        Neighbourhood { columns }
    }

    /// Prepares to light `changed` anew, and returns them with the lit neighbours that they affect.
    ///
    /// The passes that changed them schedule their light. The light of the columns around them was
    /// drained long ago, and is scheduled again here.
    pub fn reschedule_light(&self, world: &World, changed: &[ColumnPos]) -> Vec<ColumnPos> {
        let mut stale = widen(changed, 1);
        stale.retain(|pos| changed.contains(pos) || self.columns[pos].is_generated());
        let unchanged = self.columns.values().filter(|c| !changed.contains(&c.pos));
        for column in unchanged {
            self.schedule_light_of(column, world, |pos| stale.contains(pos));
        }
        stale.into_iter().collect()
    }

    /// Schedules the light that `column` gives off on the `wanted` ones of the nine columns there.
    fn schedule_light_of(
        &self,
        column: &Column,
        world: &World,
        wanted: impl Fn(&ColumnPos) -> bool,
    ) {
        let sources = light::sources_in(column, &world.blocks);
        for pos in column.pos.square(1).filter(wanted) {
            let target = &self.columns[&pos];
            for &source in sources.iter().filter(|&&at| target.is_in_reach_of(at)) {
                target.map.schedule_light(source);
            }
        }
    }

    /// Lights `changed` and their neighbours anew after a change that no pass made. Unfinished columns
    /// keep their updates for later. The caller must hold `advancing` exclusively.
    pub fn relight(&self, world: &World, changed: &[ColumnPos]) {
        for pos in changed {
            self.schedule_light_of(&self.columns[pos], world, |_| true);
            self.columns[pos].map.mark_modified();
        }
        let mut lighter = light::Lighter::new();
        for around in self
            .reschedule_light(world, changed)
            .into_iter()
            .map(|pos| self.around(pos))
        {
            if around.centre().is_generated() {
                lighter.light(around, &world.blocks);
                around.centre().map.mark_modified();
            }
        }
    }
}
