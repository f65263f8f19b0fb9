//! An open world: its loaded columns, its workers and its save.
//!
//! Locks are taken in the order of the fields of [`World`]. The mods' `calling` comes between
//! `saving` and `changing`.

mod area;
mod changes;
mod gencaves;
mod generate;
mod remod;
mod save;
mod set;
#[cfg(test)]
pub mod tests;

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;

use parking_lot::{Mutex, RwLock};

use crate::blocks::{BlockId, Blocks, FIRST_MOD_BLOCK};
use crate::chunk::Column;
use crate::error::{Error, Result, in_range};
use crate::generation::{Clock, Timings, Worker};
use crate::mining::Mining;
use crate::mods::{Loaded, Mod, ModPasses, Mods};
use crate::pos::{BlockPos, ColumnPos, HEIGHT};
use crate::store::{Mark, Store};
pub use area::Area;
pub use changes::Changes;
pub use generate::Progress;
pub use save::Saved;

/// The seed of a new world for which none was given.
pub const DEFAULT_SEED: i64 = 1_027_995_113;

/// How to open a world.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The seed of a new world. A world that exists must have this seed, if one is given.
    pub seed: Option<i64>,
    /// The number of worker threads; one for each core if not given.
    pub threads: Option<NonZeroUsize>,
    /// Whether the world goes on, for good, without those mods that shaped it and are not loaded.
    /// Otherwise it refuses to generate and to be edited while one is missing.
    pub accepts_missing_mods: bool,
}

/// A world, open for any number of threads. Dropping it does not save.
pub struct World {
    pub(crate) seed: i64,
    pub(crate) threads: usize,
    pub(crate) blocks: Blocks,
    pub(crate) mods: Mods,
    pub(crate) is_interrupted: AtomicBool,
    pub(crate) clock: Clock,
    /// Whoever holds this is the only one generating.
    pub(crate) workers: Mutex<Vec<Worker>>,
    /// Held through a whole save.
    pub(crate) saving: Mutex<()>,
    /// Held by each change to live columns or cells, and by a save while it takes its moment of them.
    pub(crate) changing: Mutex<()>,
    pub(crate) mining: Mining,
    /// Shared while a column moves to its next pass, and exclusive while a save copies columns.
    /// A saved column therefore never lacks the light updates of a saved neighbour.
    pub(crate) advancing: RwLock<()>,
    /// A column stays loaded while anyone else holds its `Arc`.
    pub(crate) columns: Mutex<HashMap<ColumnPos, Arc<Column>>>,
    pub(crate) store: Store,
}

impl World {
    /// Opens the world in `folder`, or creates one there.
    pub fn open(folder: &Path, options: &Options) -> Result<Self> {
        Self::open_with_mods(folder, options, &[])
    }

    /// Opens or creates a world with `mods`, each after those that it depends on.
    pub fn open_with_mods(folder: &Path, options: &Options, mods: &[Mod]) -> Result<Self> {
        let open = || {
            let (store, seed) = Store::open(folder, options.seed.unwrap_or(DEFAULT_SEED))?;
            match options.seed.filter(|&asked| asked != seed) {
                Some(asked) => Err(Error::WrongSeed { saved: seed, asked }),
                None => Ok((store, seed)),
            }
        };
        // No world is created, and none is changed, until the mods have loaded.
        let existing = Store::exists(folder).then(open).transpose()?;
        let saved_blocks = existing
            .as_ref()
            .map(|(store, _)| store.mod_blocks())
            .transpose()?
            .unwrap_or_default();
        let loaded = Loaded::from(mods, saved_blocks.clone(), folder)?;
        let (mut store, seed) = existing.map_or_else(open, Ok)?;
        if store.mod_blocks()? != saved_blocks {
            return Err(Error::InUse(folder.to_owned()));
        }
        let was_cut_short = store.has_mark(Mark::StaleLight)?;
        let (blocks, mods, relit_blocks) =
            loaded.install(&mut store, seed, options.accepts_missing_mods)?;

        let cores = || thread::available_parallelism().ok();
        let threads = options.threads.or_else(cores).map_or(1, NonZeroUsize::get);
        let mut workers: Vec<_> = (0..threads).map(|_| Worker::new(seed)).collect();
        for worker in &mut workers {
            worker.mods = ModPasses::new(&mods);
        }
        let mut world = Self {
            seed,
            threads,
            blocks,
            mods,
            is_interrupted: AtomicBool::new(false),
            clock: Clock::default(),
            workers: Mutex::new(workers),
            saving: Mutex::default(),
            changing: Mutex::default(),
            mining: Mining::new(threads),
            advancing: RwLock::default(),
            columns: Mutex::default(),
            store,
        };
        if was_cut_short || !relit_blocks.is_empty() {
            let count = world.relight_blocks(|id| {
                relit_blocks.contains(&id) || was_cut_short && id >= FIRST_MOD_BLOCK
            })?;
            let remark = format!(
                "the glow or solidity of a mod's block has changed, so {count} columns were lit anew"
            );
            world.mods.warnings.push(remark);
        }
        world.catch_up_on_columns();
        Ok(world)
    }

    /// The seed that the world was created with.
    pub fn seed(&self) -> i64 {
        self.seed
    }

    /// The time spent in each pass since the world was opened.
    pub fn timings(&self) -> Timings {
        self.clock.read()
    }

    /// The name of the fluid at `pos`, or else of the block. It is `air` outside the world.
    pub fn block_name(&self, pos: BlockPos) -> Result<&str> {
        Ok(&self.blocks.kind(self.block_id(pos)?).name)
    }

    /// Like [`Self::block_name`], but it fails where nothing is generated.
    pub fn generated_block_name(&self, pos: BlockPos) -> Result<&str> {
        in_range("Y", pos.y, 0, HEIGHT as i32 - 1)?;
        let id = self.peek_column(pos.column())?.shown_at(pos);
        Ok(&self.blocks.kind(id).name)
    }

    /// The fluid at `pos`, or else the block.
    pub(crate) fn block_id(&self, pos: BlockPos) -> Result<BlockId> {
        Ok(self.column(pos.column())?.shown_at(pos))
    }

    /// How many columns are in memory.
    pub fn loaded_columns(&self) -> usize {
        self.columns.lock().len()
    }

    /// Loads a column, which is empty if the save does not have it.
    pub(crate) fn column(&self, pos: ColumnPos) -> Result<Arc<Column>> {
        let mut columns = self.columns.lock();
        if let Some(column) = columns.get(&pos) {
            return Ok(Arc::clone(column));
        }
        let saved = self.read_column(pos)?;
        let column = Arc::new(saved.unwrap_or_else(|| Column::empty(pos)));
        columns.insert(pos, Arc::clone(&column));
        Ok(column)
    }

    /// A generated column for reading only, which does not stay loaded for it.
    pub(crate) fn peek_column(&self, pos: ColumnPos) -> Result<Arc<Column>> {
        let loaded = self.columns.lock().get(&pos).cloned();
        let column = match loaded {
            Some(column) => Some(column),
            None => self.read_column(pos)?.map(Arc::new),
        };
        column
            .filter(|column| column.is_generated())
            .ok_or(Error::NotGenerated)
    }

    fn read_column(&self, pos: ColumnPos) -> Result<Option<Column>> {
        let saved = self.store.column(pos)?;
        saved
            .iter()
            .try_for_each(|column| self.apply_old_edits(column))?;
        Ok(saved)
    }

    /// The columns that have had every pass, loaded or not.
    pub(crate) fn generated_columns(&self) -> Result<BTreeSet<ColumnPos>> {
        let columns = self.columns.lock();
        let mut positions = self.store.generated_columns()?;
        let generated = columns.values().filter(|column| column.is_generated());
        positions.extend(generated.map(|column| column.pos));
        Ok(positions)
    }
}
