//! A 16³ piece of minable ground.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use super::march::{self, Triangle};
use crate::pos::{BlockPos, ColumnPos};

/// The side of a cell, in voxels. A voxel takes the place of one block.
pub const SIDE: usize = 16;
pub const VOXELS: usize = SIDE.pow(3);
/// Samples sit on the corners of voxels, so neighbouring cells share those on their border.
pub const SAMPLES: usize = (SIDE + 1).pow(3);
/// The surface runs where the density crosses this value, which no sample can have.
pub const SURFACE: f32 = 127.5;
/// The hit points of bedrock.
pub const UNBREAKABLE: u8 = u8::MAX;

/// A place in a cell, as `[x, y, z]`.
pub type Offset = [usize; 3];

/// A cell of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CellPos {
    pub x: i32,
    pub y: i32,
    pub z: i32,
}

impl CellPos {
    /// The cell that holds `block`, and the index of its voxel there.
    pub fn of(block: BlockPos) -> (Self, usize) {
        let along = [block.x, block.y, block.z];
        let [x, y, z] = along.map(|n| n.div_euclid(SIDE as i32));
        let [dx, dy, dz] = along.map(|n| n.rem_euclid(SIDE as i32) as usize);
        (Self { x, y, z }, (dy * SIDE + dz) * SIDE + dx)
    }

    /// The block of a voxel, or the block whose lowest corner is a sample.
    pub fn block(self, [x, y, z]: Offset) -> BlockPos {
        let along = |cell: i32, offset: usize| cell * SIDE as i32 + offset as i32;
        BlockPos::new(along(self.x, x), along(self.y, y), along(self.z, z))
    }

    /// The column that the cell lies in.
    pub fn column(self) -> ColumnPos {
        self.block([0; 3]).column()
    }

    /// The index of the sample on the lowest corner of `block`, if this cell has it.
    pub fn sample_at(self, block: BlockPos) -> Option<usize> {
        let first = self.block([0; 3]);
        let offset = [block.x - first.x, block.y - first.y, block.z - first.z];
        let inside = offset.iter().all(|n| (0..=SIDE as i32).contains(n));
        inside.then(|| sample_index(offset.map(|n| n as usize)))
    }
}

/// The offsets in a cube with this side, in the order of a cell's arrays.
pub fn offsets(side: usize) -> impl Iterator<Item = Offset> {
    (0..side.pow(3)).map(move |index| [index % side, index / (side * side), index / side % side])
}

pub fn sample_index([x, y, z]: Offset) -> usize {
    (y * (SIDE + 1) + z) * (SIDE + 1) + x
}

/// What has happened to a voxel. Saves hold these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// As generated, whether ground or air.
    Natural = 0,
    /// Has lost hit points to a strike next to it.
    Cracked = 1,
    Mined = 2,
    Placed = 3,
    /// Placed, and then cracked: the block that was generated here stays gone.
    PlacedAndCracked = 4,
}

impl State {
    pub const ALL: [Self; 5] = [
        Self::Natural,
        Self::Cracked,
        Self::Mined,
        Self::Placed,
        Self::PlacedAndCracked,
    ];

    /// The state as the hash tells it, to which all cracks are alike.
    pub fn plain(self) -> Self {
        if self == Self::PlacedAndCracked {
            Self::Cracked
        } else {
            self
        }
    }
}

/// The contents of a cell. The arrays are in `y`, `z`, `x` order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellData {
    /// From 0 in open air to 255 in solid ground.
    pub densities: [u8; SAMPLES],
    pub states: [State; VOXELS],
    /// 0 where there is no solid block.
    pub hit_points: [u8; VOXELS],
    /// A cell that only repeats the blocks is left out of saves, hashes and meshes.
    pub is_edited: bool,
}

impl CellData {
    pub const EMPTY: Self = Self {
        densities: [0; SAMPLES],
        states: [State::Natural; VOXELS],
        hit_points: [0; VOXELS],
        is_edited: false,
    };
}

/// A loaded cell.
#[derive(Debug)]
pub struct Cell {
    pub pos: CellPos,
    pub data: RwLock<CellData>,
    /// The surface of `data`, or `None` until it is meshed again.
    mesh: Mutex<Option<Arc<[Triangle]>>>,
    modified: AtomicBool,
    /// Whether a meshing job is waiting for it.
    pub queued: AtomicBool,
}

impl Cell {
    pub fn new(pos: CellPos, data: CellData) -> Self {
        Self {
            pos,
            data: RwLock::new(data),
            mesh: Mutex::default(),
            modified: AtomicBool::new(false),
            queued: AtomicBool::new(false),
        }
    }

    /// The cell's surface, meshed now if no job has done so since the last edit.
    pub fn mesh(&self) -> Arc<[Triangle]> {
        let data = self.data.read();
        let mut mesh = self.mesh.lock();
        Arc::clone(mesh.get_or_insert_with(|| march::triangles(self.pos, &data).into()))
    }

    #[cfg(test)]
    pub fn is_meshed(&self) -> bool {
        self.mesh.lock().is_some()
    }

    /// Call this while still holding the write lock on `data`.
    pub fn note_change(&self) {
        *self.mesh.lock() = None;
        self.mark_modified();
    }

    pub fn mark_modified(&self) {
        self.modified.store(true, Ordering::Release);
    }

    pub fn is_modified(&self) -> bool {
        self.modified.load(Ordering::Acquire)
    }

    /// Clears the mark, and tells whether it was set.
    pub fn take_modified(&self) -> bool {
        self.modified.swap(false, Ordering::AcqRel)
    }
}
