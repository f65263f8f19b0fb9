//! What a column holds besides its cells.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use crate::pos::{BlockPos, SIZE};

/// The steps of generation, in order. Saves hold these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Terrain = 1,
    TerrainLate = 2,
    Vegetation = 3,
    Light = 4,
}

impl Pass {
    pub const ALL: [Self; 4] = [
        Self::Terrain,
        Self::TerrainLate,
        Self::Vegetation,
        Self::Light,
    ];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Terrain => "terrain",
            Self::TerrainLate => "caves",
            Self::Vegetation => "vegetation",
            Self::Light => "light",
        }
    }
}

/// The `y` of the highest cells of a column, indexed `[z][x]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heightmaps {
    /// The highest solid block.
    pub ground: [[u8; SIZE]; SIZE],
    /// The highest block or fluid of any kind.
    pub surface: [[u8; SIZE]; SIZE],
}

/// Per-column data. It exists before the column is generated, because the passes of neighbouring
/// columns schedule light on it, from several threads at once.
#[derive(Debug, Default)]
pub struct MapChunk {
    pub heights: RwLock<Heightmaps>,
    pass: Mutex<Option<Pass>>,
    /// Places that may give off light which reaches this column.
    light_updates: Mutex<Vec<BlockPos>>,
    modified: AtomicBool,
}

impl MapChunk {
    /// A map chunk as a save held it.
    pub fn restore(pass: Option<Pass>, heights: Heightmaps, light_updates: Vec<BlockPos>) -> Self {
        Self {
            heights: RwLock::new(heights),
            pass: Mutex::new(pass),
            light_updates: Mutex::new(light_updates),
            modified: AtomicBool::new(false),
        }
    }

    /// The last pass whose work others can see.
    pub fn pass(&self) -> Option<Pass> {
        *self.pass.lock()
    }

    pub fn reach(&self, pass: Pass) {
        *self.pass.lock() = Some(pass);
        self.mark_modified();
    }

    pub fn schedule_light(&self, source: BlockPos) {
        self.light_updates.lock().push(source);
        self.mark_modified();
    }

    /// Takes the scheduled updates, in no particular order.
    pub fn drain_light_updates(&self) -> Vec<BlockPos> {
        mem::take(&mut self.light_updates.lock())
    }

    /// Copies the scheduled updates, for a save.
    pub fn pending_light_updates(&self) -> Vec<BlockPos> {
        self.light_updates.lock().clone()
    }

    /// Call this after the change: a save clears the mark before it reads.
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
