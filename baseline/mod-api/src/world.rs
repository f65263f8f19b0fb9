//! The world as a mod sees it.

use crate::{Block, Random, Result};

/// The place of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pos {
    /// Eastwards.
    pub x: i32,
    /// Upwards; blocks exist from 0 to 255.
    pub y: i32,
    /// Southwards.
    pub z: i32,
}

impl Pos {
    /// The block at these coordinates.
    pub const fn new(x: i32, y: i32, z: i32) -> Self {
        Self { x, y, z }
    }
}

/// The column that a pass works on. Positions count from its corner: `x` and `z` from 0 to 31.
pub trait Column {
    /// Where the column's position (0, 0, 0) is in the world.
    fn corner(&self) -> Pos;

    /// The fluid at `pos`, or else the block. `None` outside the column.
    fn get(&mut self, pos: Pos) -> Option<Block>;

    /// Replaces the block and the fluid at `pos`. Outside the column it does nothing.
    fn set(&mut self, pos: Pos, block: Block);

    /// Whether the column has a solid block at `pos`.
    fn is_solid(&mut self, pos: Pos) -> bool;

    /// The `y` of the highest solid block. `None` outside the column.
    fn ground(&self, x: i32, z: i32) -> Option<i32>;

    /// The random numbers that this pass gets in the column `dx` to the east and `dz` to the south.
    ///
    /// A shape crosses borders if each column draws its neighbours' shapes too, shifted by 32 times
    /// `dx` and `dz`.
    fn neighbour_random(&self, dx: i32, dz: i32) -> Random;
}

/// The open world. Commands may change it; event handlers only look.
pub trait World {
    /// The world's seed.
    fn seed(&self) -> i64;

    /// The fluid at `pos`, or else the block. It is air where nothing is generated.
    fn get(&self, pos: Pos) -> Result<Block>;

    /// How many of `block` the generated columns hold. This reads all of them.
    fn count(&self, block: Block) -> Result<u64>;

    /// The `block` that is closest to `from` in the generated columns.
    fn nearest(&self, block: Block, from: Pos) -> Result<Option<Pos>>;

    /// Does what `/mine` does, and returns the number of voxels removed.
    fn mine(&mut self, centre: Pos, radius: u32) -> Result<usize>;

    /// Does what `/place` does, and returns the number of voxels added.
    fn place(&mut self, centre: Pos, radius: u32) -> Result<usize>;
}

/// Something that has just happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A column was finished by `/pregen` or `/wgen regen`.
    ColumnGenerated {
        /// The column's lowest north-west block.
        corner: Pos,
    },
    /// A sphere was dug out.
    Mined {
        /// Its middle.
        centre: Pos,
        /// Its radius in blocks.
        radius: u32,
    },
    /// A sphere was filled.
    Placed {
        /// Its middle.
        centre: Pos,
        /// Its radius in blocks.
        radius: u32,
    },
    /// A save succeeded.
    Saved,
}
