//! Coordinates. `y` points up.

/// The side of a column and of a subchunk, in blocks.
pub const SIZE: usize = 32;
/// The height of the world, in blocks.
pub const HEIGHT: usize = 256;
/// Subchunks in a column.
pub const SUBCHUNKS: usize = HEIGHT / SIZE;
/// Blocks in one level of a column.
pub const AREA: usize = SIZE * SIZE;
/// Blocks in a subchunk.
pub const VOLUME: usize = AREA * SIZE;

/// A block of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockPos {
    /// Eastwards.
    pub x: i32,
    /// Upwards; blocks exist from 0 to 255.
    pub y: i32,
    /// Southwards.
    pub z: i32,
}

impl BlockPos {
    /// The block at these coordinates.
    pub const fn new(x: i32, y: i32, z: i32) -> Self {
        Self { x, y, z }
    }

    pub(crate) fn column(self) -> ColumnPos {
        let size = SIZE as i32;
        ColumnPos::new(self.x.div_euclid(size), self.z.div_euclid(size))
    }

    /// The index of the subchunk at this height, which may lie outside the world.
    pub(crate) fn level(self) -> i32 {
        self.y.div_euclid(SIZE as i32)
    }

    pub(crate) fn local(self) -> LocalPos {
        let wrap = |n: i32| n.rem_euclid(SIZE as i32) as usize;
        LocalPos::new(wrap(self.x), wrap(self.y), wrap(self.z))
    }
}

/// A column of the world. Columns sort row by row, as a picture is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnPos {
    pub z: i32,
    pub x: i32,
}

impl ColumnPos {
    pub const ORIGIN: Self = Self::new(0, 0);

    pub const fn new(x: i32, z: i32) -> Self {
        Self { x, z }
    }

    /// The block at the bottom of the north-west corner.
    pub fn corner(self) -> BlockPos {
        BlockPos::new(self.x * SIZE as i32, 0, self.z * SIZE as i32)
    }

    pub fn block(self, at: InColumn) -> BlockPos {
        let corner = self.corner();
        BlockPos::new(corner.x + at.x as i32, at.y as i32, corner.z + at.z as i32)
    }

    /// Where `block` is in this column, if it is.
    pub fn locate(self, block: BlockPos) -> Option<InColumn> {
        let corner = self.corner();
        let below = |n: i32, limit: usize| usize::try_from(n).ok().filter(|&n| n < limit);
        Some(InColumn {
            x: below(block.x - corner.x, SIZE)?,
            y: below(block.y, HEIGHT)?,
            z: below(block.z - corner.z, SIZE)?,
        })
    }

    /// The square that reaches `range` columns to each side, row by row.
    pub fn square(self, range: i32) -> impl Iterator<Item = Self> {
        (-range..=range)
            .flat_map(move |dz| (-range..=range).map(move |dx| Self::new(self.x + dx, self.z + dz)))
    }

    /// Whether this column is in the disc of `radius` around the origin.
    pub fn is_within(self, radius: i32) -> bool {
        self.x * self.x + self.z * self.z <= radius * radius
    }
}

/// A block of a column: `x` and `z` below 32, `y` below 256.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InColumn {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

impl InColumn {
    pub const fn new(x: usize, y: usize, z: usize) -> Self {
        Self { x, y, z }
    }

    pub fn subchunk(self) -> usize {
        self.y / SIZE
    }

    pub fn local(self) -> LocalPos {
        LocalPos::new(self.x, self.y % SIZE, self.z)
    }

    /// The index in an array of the whole column, in `y`, `z`, `x` order.
    pub fn index(self) -> usize {
        self.y * AREA + self.z * SIZE + self.x
    }
}

/// A block of a subchunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalPos(usize);

impl LocalPos {
    /// Each coordinate must be below 32.
    pub fn new(x: usize, y: usize, z: usize) -> Self {
        debug_assert!(x < SIZE && y < SIZE && z < SIZE);
        Self(y * AREA + z * SIZE + x)
    }

    /// Which row of 32 blocks along `x` holds the block: `y * 32 + z`.
    pub fn row(self) -> usize {
        self.0 / SIZE % AREA
    }

    pub fn x(self) -> usize {
        self.0 % SIZE
    }
}

/// Every `(x, z)` of a column, row by row.
pub fn footprint() -> impl Iterator<Item = (usize, usize)> {
    (0..AREA).map(|index| (index % SIZE, index / SIZE))
}
