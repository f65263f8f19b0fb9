//! Tracks the folders that this command has added to the cache of baselines, so that a program's output
//! can be taken out again if the lock refuses it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{path, write};
use crate::core::diagnostic::Result;

#[derive(Default)]
pub struct Fetched(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    /// Each added folder, and whether it is a program's output.
    folders: BTreeMap<PathBuf, bool>,
    /// Set by `bootstrap --refetch`: folders from earlier commands count as misses.
    is_refetching: bool,
    /// The lock has refused a program's output.
    is_refused: bool,
}

/// Returns where the folder that `folder` replaced is kept until the command ends.
fn set_aside(folder: &Path) -> PathBuf {
    folder.with_added_extension("previous")
}

impl Fetched {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn distrust_the_cache(&self) {
        self.ledger().is_refetching = true;
    }

    /// Whether `folder` is a cache hit.
    pub fn is_hit(&self, folder: &Path) -> bool {
        let ledger = self.ledger();
        (!ledger.is_refetching || ledger.folders.contains_key(folder)) && path::is_folder(folder)
    }

    /// Adds the finished folder `files` to the cache, by renaming it to `folder`.
    pub fn admit(&self, files: &Path, folder: &Path, is_generated: bool) -> Result<()> {
        write::remove_all(&set_aside(folder))?;
        if path::is_folder(folder) {
            write::rename(folder, &set_aside(folder))?;
        }
        self.ledger()
            .folders
            .insert(folder.to_owned(), is_generated);
        write::rename(files, folder)
    }

    /// Marks the programs' output as refused by the lock, so that the next command runs them again.
    pub fn refuse_programs_output(&self) {
        self.ledger().is_refused = true;
    }

    /// Ends the command: refused output is deleted and what it replaced is put back. Otherwise the
    /// replaced folders are deleted.
    pub(super) fn finish(&self) {
        let Ledger {
            folders,
            is_refused,
            ..
        } = std::mem::take(&mut *self.ledger());
        for (folder, is_generated) in folders {
            // It is renamed before it is deleted, so that a kill leaves no half-deleted cache entry.
            let refused = folder.with_added_extension("refused");
            if is_refused
                && is_generated
                && write::remove_all(&refused)
                    .and_then(|()| write::rename(&folder, &refused))
                    .is_ok()
            {
                let _ = write::rename(&set_aside(&folder), &folder);
                let _ = write::remove_all(&refused);
            }
            let _ = write::remove_all(&set_aside(&folder));
        }
    }
}
