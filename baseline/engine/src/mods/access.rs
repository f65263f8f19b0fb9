//! The world as commands and event handlers of mods see it.

use world_mod_api::{Block, Pos, Result, host};

use crate::pos::BlockPos;
use crate::world::World;

pub struct Access<'a>(pub &'a World);

impl world_mod_api::World for Access<'_> {
    fn seed(&self) -> i64 {
        self.0.seed
    }

    fn get(&self, pos: Pos) -> Result<Block> {
        Ok(host::block(self.0.block_id(pos.into())?))
    }

    fn count(&self, block: Block) -> Result<u64> {
        Ok(self.0.count_id(host::block_id(block))?)
    }

    fn nearest(&self, block: Block, from: Pos) -> Result<Option<Pos>> {
        let found = self.0.nearest_id(host::block_id(block), from.into())?;
        Ok(found.map(Pos::from))
    }

    fn mine(&mut self, centre: Pos, radius: u32) -> Result<usize> {
        Ok(self.0.mine(centre.into(), radius)?)
    }

    fn place(&mut self, centre: Pos, radius: u32) -> Result<usize> {
        Ok(self.0.place(centre.into(), radius)?)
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
