//! The world as a mod sees it.

use crate::{Block, Random, Result, Shape, Value};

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

/// What follows from the seed and the mods alone. Positions here are the world's, also in a pass.
pub trait Land {
    /// The `y` of the ground before caves, trees and mods, whether or not it is generated.
    fn terrain_height(&self, x: i32, z: i32) -> i32;

    /// Smooth noise from -1 to 1, of the seed and this mod. Its hills lie about 1 apart.
    fn noise(&self, x: f64, y: f64, z: f64) -> f64;

    /// A block by a name that [`Registry::block`](crate::Registry::block) would take.
    fn find_block(&self, name: &str) -> Option<Block>;

    /// The engine's name for a block, or `mod:name`.
    fn block_name(&self, block: Block) -> &str;
}

/// The column that a pass works on. Positions count from its corner: `x` and `z` from 0 to 31.
pub trait Column: Land {
    /// Where the column's position (0, 0, 0) is in the world.
    fn corner(&self) -> Pos;

    /// The fluid at `pos`, or else the block. `None` outside the column.
    fn get(&mut self, pos: Pos) -> Option<Block>;

    /// Replaces the block and the fluid at `pos`. Outside the column it does nothing.
    fn set(&mut self, pos: Pos, block: Block);

    /// Sets those blocks of `shape` that lie in the column.
    fn draw(&mut self, shape: Shape);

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

/// The open world, as mining and placing have left it. Only commands may mine and place.
///
/// The blocks and the state that a call sets take effect together when it succeeds, or sooner if it
/// goes on to count, search, mine or place. Commands and handlers run one at a time, and a save has
/// all of a call or none of it.
pub trait World: Land {
    /// The world's seed.
    fn seed(&self) -> i64;

    /// The fluid at `pos`, or else the block. It is air where nothing is generated.
    fn get(&self, pos: Pos) -> Result<Block>;

    /// How many of `block` the generated columns hold. This reads all of them.
    fn count(&self, block: Block) -> Result<u64>;

    /// The `block` that is closest to `from` in the generated columns.
    fn nearest(&self, block: Block, from: Pos) -> Result<Option<Pos>>;

    /// Replaces the block and the fluid at `pos`, in a generated column and above the bedrock.
    fn set(&self, pos: Pos, block: Block) -> Result<()>;

    /// Sets the blocks of `shape`, apart from those above the world or in its bedrock.
    fn draw(&self, shape: Shape) -> Result<()>;

    /// The random numbers that this mod's pass `name` gets in the column that holds `x` and `z`.
    fn pass_random(&self, name: &str, x: i32, z: i32) -> Random;

    /// What this mod has stored under `key`.
    fn state(&self, key: &str) -> Option<Value>;

    /// The keys of this mod's state, sorted.
    fn state_keys(&self) -> Vec<String>;

    /// Stores `value` with the world, or with `None` removes it. A mod has 16 MiB.
    fn set_state(&self, key: &str, value: Option<Value>) -> Result<()>;

    /// Does what `/mine` does, and returns the number of voxels removed.
    fn mine(&mut self, centre: Pos, radius: u32) -> Result<usize>;

    /// Does what `/place` does, and returns the number of voxels added.
    fn place(&mut self, centre: Pos, radius: u32) -> Result<usize>;
}

/// Something that has just happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A column was finished by `/pregen` or `/wgen regen`. A mod hears of each exactly once: if
    /// its handler fails, generation stops, and the next start or `/pregen` tells it again.
    ColumnGenerated {
        /// The column's lowest north-west block.
        corner: Pos,
    },
    /// A sphere was dug out. [`Registry::on_mined`](crate::Registry::on_mined) also lists its blocks.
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
