//! Creates, checks and opens the database file.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use redb::{Builder, Database, DatabaseError, WriteTransaction};

use super::{COLUMNS, DbResult, FORMAT, GENERATED, META};
use crate::error::{Error, Result};

/// Columns are read once and then kept decoded, so a large cache would only take memory.
const CACHE_BYTES: usize = 8 << 20;

/// Creates `folder` if need be, and claims it for as long as the returned file is open.
pub fn lock_folder(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).map_err(|cause| Error::io("create the folder", folder, cause))?;
    let path = folder.join("world.lock");
    let file = File::create(&path).map_err(|cause| Error::io("create", &path, cause))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.to_owned())),
        Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path, cause)),
    }
}

/// Makes an empty save. It gets its name only when whole, so a file that lacks a part is damaged.
pub fn create(path: &Path, seed: i64) -> DbResult<()> {
    let draft = path.with_extension("new");
    File::create(&draft)?;
    let database = builder().create(&draft)?;
    let save = begin_write(&database)?;
    save.open_table(META)?.insert("format", FORMAT)?;
    save.open_table(META)?.insert("seed", seed as u64)?;
    save.open_table(COLUMNS)?;
    save.open_table(GENERATED)?;
    save.commit()?;
    database.close()?;
    Ok(fs::rename(draft, path)?)
}

/// Verifies every checksum, then opens the file.
pub fn open(path: &Path) -> DbResult<Database> {
    let mut checking = builder();
    checking.set_check_integrity_on_open(true);
    // Read-only first, so that a damaged file stays exactly as it was found.
    match checking.open_read_only(path).map(drop) {
        Ok(()) => Ok(builder().open(path)?),
        // The last process was killed, and recovery has to write.
        Err(DatabaseError::RepairAborted) => Ok(checking.open(path)?),
        Err(error) => Err(error.into()),
    }
}

pub fn begin_write(database: &Database) -> DbResult<WriteTransaction> {
    let mut save = database.begin_write()?;
    // Without this, recovery takes a damaged save for an unfinished one and silently drops it.
    save.set_two_phase_commit(true);
    Ok(save)
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}
