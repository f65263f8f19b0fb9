//! The world as one call of a mod's command or handler sees it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use world_mod_api::{Block, Pos, Random, Result, Shape, Value, host};

use super::land::{ModLand, land_by_field};
use super::passes::purpose_of;
use super::shapes::Bounds;
use super::state;
use crate::blocks::BlockId;
use crate::error::{Error, in_range};
use crate::pos::{BlockPos, ColumnPos, HEIGHT};
use crate::world::World;

/// The blocks that one call sets, and their columns, are all in memory at once.
const MAX_BLOCKS: usize = 1 << 20;
const MAX_COLUMNS: usize = 256;

pub struct Access<'a> {
    world: &'a World,
    land: ModLand<'a>,
    pending: RefCell<Pending>,
}

/// What the call has set, and others do not see yet.
#[derive(Default)]
struct Pending {
    blocks: BTreeMap<BlockPos, BlockId>,
    columns: BTreeSet<ColumnPos>,
    state: BTreeMap<String, Option<Value>>,
    /// The bytes by which that makes the mod's state grow.
    growth: isize,
}

land_by_field!(Access<'_>);

impl<'a> Access<'a> {
    pub fn new(world: &'a World, owner: &'static str) -> Self {
        let land = ModLand {
            all: &world.mods.lands,
            blocks: &world.blocks,
            owner,
        };
        Self {
            world,
            land,
            pending: RefCell::default(),
        }
    }

    /// Has what was set take effect, and gives the world with it.
    pub fn settled(&self) -> crate::Result<&'a World> {
        let Pending { blocks, state, .. } = self.pending.take();
        let change_state = || self.world.mods.state.change(self.land.owner, state);
        if blocks.is_empty() {
            change_state();
        } else {
            self.world.set_blocks(&blocks, change_state)?;
        }
        Ok(self.world)
    }

    fn set_all(&self, blocks: &[(BlockPos, BlockId)]) -> Result<()> {
        self.world.mods.recipe.require_its_mods()?;
        let mut pending = self.pending.borrow_mut();
        let columns = blocks.iter().map(|(pos, _)| pos.column());
        let new: BTreeSet<_> = columns
            .filter(|column| !pending.columns.contains(column))
            .collect();
        if pending.blocks.len() + blocks.len() > MAX_BLOCKS
            || pending.columns.len() + new.len() > MAX_COLUMNS
        {
            return Err(too_much().into());
        }
        for &column in &new {
            if !self.world.column(column)?.is_generated() {
                return Err(Error::NotGenerated.into());
            }
        }
        pending.columns.extend(new);
        pending.blocks.extend(blocks.iter().copied());
        Ok(())
    }
}

fn too_much() -> String {
    format!("one call can set at most {MAX_BLOCKS} blocks, in {MAX_COLUMNS} columns")
}

impl world_mod_api::World for Access<'_> {
    fn seed(&self) -> i64 {
        self.world.seed
    }

    fn get(&self, pos: Pos) -> Result<Block> {
        let pending = self.pending.borrow().blocks.get(&pos.into()).copied();
        Ok(host::block(
            pending.map_or_else(|| self.world.block_id(pos.into()), Ok)?,
        ))
    }

    fn count(&self, block: Block) -> Result<u64> {
        Ok(self.settled()?.count_id(host::block_id(block))?)
    }

    fn nearest(&self, block: Block, from: Pos) -> Result<Option<Pos>> {
        let found = self
            .settled()?
            .nearest_id(host::block_id(block), from.into())?;
        Ok(found.map(Pos::from))
    }

    fn set(&self, pos: Pos, block: Block) -> Result<()> {
        in_range("Y", pos.y, 1, HEIGHT as i32 - 1)?;
        self.set_all(&[(pos.into(), host::block_id(block))])
    }

    fn draw(&self, shape: Shape) -> Result<()> {
        let (origin, any) = (Pos::new(0, 0, 0), i32::MIN.into()..=i32::MAX.into());
        let clip = Bounds([any.clone(), 1..=HEIGHT as i64 - 1, any]);
        if self.land.bounds_of(shape, origin).within(&clip).volume() > MAX_BLOCKS as u128 {
            return Err(too_much().into());
        }
        let mut blocks = Vec::new();
        self.land.draw(shape, origin, &clip, |pos, block| {
            blocks.push((pos.into(), host::block_id(block)))
        });
        self.set_all(&blocks)
    }

    fn pass_random(&self, name: &str, x: i32, z: i32) -> Random {
        let column = BlockPos::new(x, 0, z).column();
        Random::at(
            self.world.seed,
            purpose_of(self.land.owner, name),
            column.x,
            column.z,
        )
    }

    fn state(&self, key: &str) -> Option<Value> {
        let pending = self.pending.borrow().state.get(key).cloned();
        pending.unwrap_or_else(|| self.world.mods.state.get(self.land.owner, key))
    }

    fn state_keys(&self) -> Vec<String> {
        let mut keys = self.world.mods.state.keys(self.land.owner);
        for (key, value) in &self.pending.borrow().state {
            _ = if value.is_some() {
                keys.insert(key.clone())
            } else {
                keys.remove(key)
            };
        }
        keys.into_iter().collect()
    }

    fn set_state(&self, key: &str, value: Option<Value>) -> Result<()> {
        let old = self.state(key);
        if old == value {
            return Ok(());
        }
        let mut pending = self.pending.borrow_mut();
        let growth = pending.growth + state::size_of(key, value.as_ref()) as isize
            - state::size_of(key, old.as_ref()) as isize;
        if self
            .world
            .mods
            .state
            .size(self.land.owner)
            .saturating_add_signed(growth)
            > state::MAX_BYTES
        {
            return Err(format!("a mod can store at most {} MiB", state::MAX_BYTES >> 20).into());
        }
        pending.growth = growth;
        if value.is_none() && self.world.mods.state.get(self.land.owner, key).is_none() {
            pending.state.remove(key);
        } else {
            pending.state.insert(key.to_owned(), value);
        }
        Ok(())
    }

    fn mine(&mut self, centre: Pos, radius: u32) -> Result<usize> {
        Ok(self.settled()?.mine(centre.into(), radius)?)
    }

    fn place(&mut self, centre: Pos, radius: u32) -> Result<usize> {
        Ok(self.settled()?.place(centre.into(), radius)?)
    }
}

impl From<Pos> for BlockPos {
    fn from(Pos { x, y, z }: Pos) -> Self {
        Self { x, y, z }
    }
}

impl From<BlockPos> for Pos {
    fn from(BlockPos { x, y, z }: BlockPos) -> Self {
        Self { x, y, z }
    }
}
