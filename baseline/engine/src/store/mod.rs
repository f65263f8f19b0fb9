//! The save on disk: one redb database, changed only by whole transactions.

mod bytes;
pub mod cells;
pub mod column_format;
mod file;
mod hook;
mod mod_blocks;
mod mod_records;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition};

use crate::blocks::BlockId;
use crate::chunk::{Column, LayerKind};
use crate::error::{Error, Result};
use crate::panics;
use crate::pos::ColumnPos;
pub use bytes::compress;
pub use cells::CellRecord;
pub use hook::SaveStage;
pub use mod_records::{Mark, ModRecord, StateRecord};

/// The version of the save format. Format 1 has no cells, and 2 has of mods only their blocks. Up to
/// format 3, mining and placing changed the cells alone, and not the columns' blocks.
pub const FORMAT: u64 = 4;

const FILE: &str = "world.redb";

/// `format`, `seed`, and each [`Mark`] that is set.
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
/// Compressed columns by `(z, x)`.
const COLUMNS: TableDefinition<(i32, i32), &[u8]> = TableDefinition::new("columns");
/// The keys of the columns that have had every pass.
const GENERATED: TableDefinition<(i32, i32), ()> = TableDefinition::new("generated");

type DbResult<T> = std::result::Result<T, redb::Error>;

/// A column on its way to the store.
pub struct ColumnRecord {
    pub pos: ColumnPos,
    pub is_generated: bool,
    pub compressed: Vec<u8>,
}

/// Everything that one save writes.
#[derive(Default)]
pub struct Batch {
    pub columns: Vec<ColumnRecord>,
    pub cells: Vec<CellRecord>,
    pub mod_state: Vec<StateRecord>,
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.cells.is_empty() && self.mod_state.is_empty()
    }
}

/// An open save.
pub struct Store {
    path: PathBuf,
    /// `None` after a failure: redb then refuses all work until it is opened again.
    database: RwLock<Option<Database>>,
    /// Keeps other processes out, also while the database is closed.
    _lock: File,
    pub hook: hook::SaveHook,
    /// The block ids that an alias has merged into another, and that other.
    pub merged_blocks: HashMap<BlockId, BlockId>,
}

impl Store {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Opens the save in `folder`, or creates one with `new_seed`. Returns it and its seed.
    pub fn open(folder: &Path, new_seed: i64) -> Result<(Self, i64)> {
        let store = Self {
            _lock: file::lock_folder(folder)?,
            path: folder.join(FILE),
            database: RwLock::new(None),
            hook: hook::SaveHook::default(),
            merged_blocks: HashMap::new(),
        };
        if !store.path.exists() {
            store.guarded("create", || file::create(&store.path, new_seed))?;
        }
        let setting = |name| {
            let value = store.read(|save| Ok(save.open_table(META)?.get(name)?.map(|v| v.value())));
            value?.ok_or_else(|| store.damaged(format!("it has no {name}")))
        };
        let found = setting("format")?;
        if found > FORMAT {
            let path = store.path.clone();
            return Err(Error::NewerFormat { path, found });
        }
        let seed = setting("seed")? as i64;
        Ok((store, seed))
    }

    pub fn column(&self, pos: ColumnPos) -> Result<Option<Column>> {
        let compressed = self.read(|save| {
            let columns = save.open_table(COLUMNS)?;
            Ok(columns.get((pos.z, pos.x))?.map(|v| v.value().to_vec()))
        })?;
        let decode = |compressed: Vec<u8>| {
            bytes::decompress(&compressed)
                .and_then(|bytes| column_format::decode(pos, &bytes))
                .inspect(|column| self.merge_blocks(column))
                .ok_or_else(|| self.damaged(format!("column {} {} is unreadable", pos.x, pos.z)))
        };
        compressed.map(decode).transpose()
    }

    fn merge_blocks(&self, column: &Column) {
        let chunks = column.chunks().filter(|_| !self.merged_blocks.is_empty());
        for subchunk in chunks.into_iter().flat_map(|chunks| &chunks.subchunks) {
            for id in &mut subchunk.layer(LayerKind::Blocks).write().palette {
                *id = self.merged_blocks.get(id).copied().unwrap_or(*id);
            }
        }
    }

    /// Every saved column, whatever pass it has reached.
    pub fn all_columns(&self) -> Result<BTreeSet<ColumnPos>> {
        self.keys_of(COLUMNS)
    }

    pub fn generated_columns(&self) -> Result<BTreeSet<ColumnPos>> {
        self.keys_of(GENERATED)
    }

    fn keys_of<V: redb::Value>(
        &self,
        table: TableDefinition<(i32, i32), V>,
    ) -> Result<BTreeSet<ColumnPos>> {
        self.read(|save| {
            let mut positions = BTreeSet::new();
            for entry in save.open_table(table)?.iter()? {
                let (z, x) = entry?.0.value();
                positions.insert(ColumnPos::new(x, z));
            }
            Ok(positions)
        })
    }

    /// Tells the hook that a save is about to compress what it has taken.
    pub fn begin_encoding(&self) -> Result<()> {
        let allowed = self.hook.call(SaveStage::Encoding);
        allowed.map_err(|cause| Error::io("write", &self.path, cause))
    }

    /// Writes all of `batch` or none of it.
    pub fn write(&self, batch: &Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        self.change(|save| {
            write_columns(save, &batch.columns)?;
            cells::write(save, &batch.cells)?;
            mod_records::write_state(save, &batch.mod_state)?;
            Ok(self.hook.call(SaveStage::Committing)?)
        })
    }

    /// One transaction, after which an engine that knows only older formats refuses the save.
    fn change(&self, work: impl FnOnce(&redb::WriteTransaction) -> DbResult<()>) -> Result<()> {
        self.with_database("write", |database| {
            let save = file::begin_write(database)?;
            save.open_table(META)?.insert("format", FORMAT)?;
            work(&save)?;
            Ok(save.commit()?)
        })
    }

    fn read<T>(&self, work: impl FnOnce(&ReadTransaction) -> DbResult<T>) -> Result<T> {
        self.with_database("read", |database| work(&database.begin_read()?))
    }

    fn with_database<T>(
        &self,
        action: &'static str,
        work: impl FnOnce(&Database) -> DbResult<T>,
    ) -> Result<T> {
        let result = loop {
            if let Some(database) = &*self.database.read() {
                break self.guarded(action, || work(database));
            }
            let mut database = self.database.write();
            if database.is_none() {
                *database = Some(self.guarded("open", || file::open(&self.path))?);
            }
        };
        if result.is_err() {
            self.close();
        }
        result
    }

    fn close(&self) {
        let mut database = self.database.write();
        // Every save is already committed, so a close that goes wrong loses nothing.
        let _ = panics::catch(|| *database = None);
    }

    /// Words redb's errors, and its panics, which damaged bytes can cause.
    fn guarded<T>(&self, action: &'static str, work: impl FnOnce() -> DbResult<T>) -> Result<T> {
        use io::ErrorKind::{InvalidData, UnexpectedEof};
        match panics::catch(work).map_err(|message| self.damaged(message))? {
            Ok(value) => Ok(value),
            Err(redb::Error::DatabaseAlreadyOpen) => Err(Error::InUse(self.path.clone())),
            Err(redb::Error::Io(cause)) if !matches!(cause.kind(), InvalidData | UnexpectedEof) => {
                Err(Error::io(action, &self.path, cause))
            }
            Err(cause @ redb::Error::PreviousIo) => {
                Err(Error::io(action, &self.path, io::Error::other(cause)))
            }
            Err(cause) => Err(self.damaged(cause.to_string())),
        }
    }

    fn damaged(&self, cause: String) -> Error {
        let path = self.path.clone();
        Error::Damaged { path, cause }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}

/// Opens a table that a save lacks until it is first written.
fn optional_table<K: redb::Key, V: redb::Value>(
    save: &ReadTransaction,
    table: TableDefinition<K, V>,
) -> DbResult<Option<redb::ReadOnlyTable<K, V>>> {
    match save.open_table(table) {
        Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
        table => Ok(Some(table?)),
    }
}

fn write_columns(save: &redb::WriteTransaction, records: &[ColumnRecord]) -> DbResult<()> {
    let mut columns = save.open_table(COLUMNS)?;
    let mut generated = save.open_table(GENERATED)?;
    for record in records {
        let key = (record.pos.z, record.pos.x);
        columns.insert(key, record.compressed.as_slice())?;
        if record.is_generated {
            generated.insert(key, ())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let (store, _) = Store::open(folder.path(), 1).unwrap();
        let upgrade = |database: &Database| {
            let save = database.begin_write()?;
            save.open_table(META)?.insert("format", FORMAT + 1)?;
            Ok(save.commit()?)
        };
        store.with_database("write", upgrade).unwrap();
        drop(store);
        let error = Store::open(folder.path(), 1).err().unwrap();
        assert!(matches!(error, Error::NewerFormat { .. }), "{error}");
    }

    #[test]
    fn a_panic_in_the_database_is_an_error_and_the_store_recovers() {
        let folder = tempfile::tempdir().unwrap();
        let (store, _) = Store::open(folder.path(), 1).unwrap();
        let error = store.read::<()>(|_| panic!("bad page")).unwrap_err();
        assert!(error.to_string().contains("is damaged: bad page"));
        assert!(store.generated_columns().unwrap().is_empty());
    }
}
