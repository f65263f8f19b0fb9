//! A set of columns that stays loaded while it is worked on.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::World;
use crate::blocks::BlockId;
use crate::chunk::{Column, Neighbourhood};
use crate::error::Result;
use crate::light;
use crate::pos::{BlockPos, ColumnPos};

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

    pub fn column_of(&self, block: BlockPos) -> &Column {
        &self.columns[&block.column()]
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
            let sources = not_yet_scheduled(&sources, target);
            for &source in sources.iter().filter(|&&at| target.is_in_reach_of(at)) {
                target.map.schedule_light(source);
            }
        }
    }

    /// Changes `blocks` in the columns that the area was loaded for, with their heights and light.
    /// The caller must hold `changing`.
    pub fn put_blocks(&self, world: &World, blocks: impl Iterator<Item = (BlockPos, BlockId)>) {
        let _standstill = world.advancing.write();
        let mut shafts = BTreeSet::new();
        for (pos, block) in blocks {
            let column = self.column_of(pos);
            if let Some((chunks, at)) = column.chunks().zip(column.pos.locate(pos)) {
                chunks.put(at, block);
                shafts.insert(BlockPos { y: 0, ..pos });
            }
        }
        let mut stale = BTreeSet::new();
        for shaft in shafts {
            let column = self.column_of(shaft);
            if let Some((chunks, at)) = column.chunks().zip(column.pos.locate(shaft)) {
                chunks.measure(at.x, at.z, &world.blocks, &mut column.map.heights.write());
            }
            let near = column.pos.square(1);
            stale.extend(near.filter(|pos| self.columns[pos].is_in_reach_of(shaft)));
        }
        self.relight(world, &stale);
    }

    /// Lights the `stale` columns anew after a change that no pass made. Unfinished ones keep their
    /// updates for later. The caller must hold `advancing` exclusively.
    pub fn relight(&self, world: &World, stale: &BTreeSet<ColumnPos>) {
        for pos in widen(&Vec::from_iter(stale.iter().copied()), 1) {
            self.schedule_light_of(&self.columns[&pos], world, |pos| stale.contains(pos));
        }
        let mut lighter = light::Lighter::new();
        for around in stale.iter().map(|&pos| self.around(pos)) {
            if around.centre().is_generated() {
                lighter.light(around, &world.blocks);
            }
            around.centre().map.mark_modified();
        }
    }
}

/// Nothing drains an unfinished column, so every edit beside it would add the same sources again.
fn not_yet_scheduled<'a>(sources: &'a [BlockPos], target: &Column) -> Cow<'a, [BlockPos]> {
    let mut new = Cow::Borrowed(sources);
    if !target.is_generated() {
        let scheduled = HashSet::<_>::from_iter(target.map.pending_light_updates());
        new.to_mut().retain(|source| !scheduled.contains(source));
    }
    new
}
