//! What the tests of all layers share.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use tempfile::TempDir;

use crate::blocks::{BlockId, Blocks};
use crate::chunk::{ChunkAccess, ChunkStack, Column, Heightmaps, LayerKind, Neighbourhood, Pass};
use crate::generation::{Site, Worker};
use crate::pos::{BlockPos, ColumnPos};
use crate::{DEFAULT_SEED, Options, World};

thread_local! {
    /// What this thread does at each [`pause_point`].
    pub static AT_PAUSE: RefCell<Option<Box<dyn FnMut()>>> = const { RefCell::new(None) };
}

/// A place in the middle of an operation, where a test can let another thread act.
pub fn pause_point() {
    AT_PAUSE.with_borrow_mut(|act| act.as_mut().map(|act| act()));
}

pub fn open_world(folder: &TempDir, seed: i64, threads: usize) -> World {
    let options = Options {
        seed: Some(seed),
        threads: NonZeroUsize::new(threads),
        ..Options::default()
    };
    World::open(folder.path(), &options).unwrap()
}

/// A worker that carves block by block, with the baseline's code.
pub fn baseline_worker(seed: i64) -> Worker {
    let mut worker = Worker::new(seed);
    worker.caves.carver = None;
    worker
}

/// The first column east of the origin that has lava, on the default seed.
pub fn lava_column() -> ColumnPos {
    let mut worker = baseline_worker(DEFAULT_SEED);
    let mut has_lava = |pos| Plot::empty(pos).carved_by(&mut worker).has_lava();
    let mut eastwards = (0..100).map(|x| ColumnPos::new(x, 0));
    eastwards.find(|&pos| has_lava(pos)).unwrap()
}

/// One column under generation, outside any world.
pub struct Plot {
    pub chunks: ChunkStack,
    pub heights: Heightmaps,
    /// The column and its neighbours, row by row.
    pub columns: Vec<Column>,
    blocks: Blocks,
}

/// All that a pass has made of a plot, however it is stored.
#[derive(PartialEq)]
pub struct Contents {
    cells: Vec<(usize, LayerKind, BlockId, Vec<u32>)>,
    heights: Heightmaps,
    light_updates: Vec<Vec<BlockPos>>,
}

impl Plot {
    /// With no layer allocated.
    pub fn empty(pos: ColumnPos) -> Self {
        Self {
            chunks: ChunkStack::default(),
            heights: Heightmaps::default(),
            columns: pos.square(1).map(Column::empty).collect(),
            blocks: Blocks::built_in(),
        }
    }

    pub fn with_terrain(pos: ColumnPos, worker: &mut Worker) -> Self {
        let mut plot = Self::empty(pos);
        plot.run(Pass::Terrain, worker);
        plot
    }

    pub fn carved_by(mut self, worker: &mut Worker) -> Self {
        self.run(Pass::TerrainLate, worker);
        self
    }

    pub fn run(&mut self, pass: Pass, worker: &mut Worker) {
        let (chunks, around) = (&mut self.chunks, around(&self.columns));
        let chunks = ChunkAccess::Unpublished(chunks);
        worker.run(pass, chunks, &mut self.heights, around, &self.blocks);
    }

    /// Runs `pass` in place of one of a worker's.
    pub fn with_site(&mut self, pass: impl FnOnce(&mut Site)) {
        let mut site = Site {
            chunks: ChunkAccess::Unpublished(&mut self.chunks),
            heights: &mut self.heights,
            around: around(&self.columns),
            blocks: &self.blocks,
        };
        pass(&mut site);
    }

    pub fn has_lava(&self) -> bool {
        let fluids = self.chunks.subchunks[0].layer(LayerKind::Fluids).read();
        let lava = fluids.cells_where(|fluid| fluid == crate::blocks::LAVA);
        lava.iter().any(|&row| row != 0)
    }

    pub fn contents(&self) -> Contents {
        let mut cells = Vec::new();
        for (level, subchunk) in self.chunks.subchunks.iter().enumerate() {
            for kind in LayerKind::ALL {
                let layer = subchunk.layer(kind).read();
                let mut values = layer.palette.clone();
                values.sort_unstable();
                for value in values.into_iter().filter(|&value| value != 0) {
                    let rows = layer.cells_where(|other| other == value);
                    if rows.iter().any(|&row| row != 0) {
                        cells.push((level, kind, value, rows.to_vec()));
                    }
                }
            }
        }
        let pending = |column: &Column| sorted(column.map.pending_light_updates());
        Contents {
            cells,
            heights: self.heights.clone(),
            light_updates: self.columns.iter().map(pending).collect(),
        }
    }
}

pub fn around(columns: &[Column]) -> Neighbourhood<'_> {
    Neighbourhood {
        columns: std::array::from_fn(|index| &columns[index]),
    }
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}
