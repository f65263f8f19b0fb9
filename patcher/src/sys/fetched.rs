//! What this command has put into the cache of baselines. It stays on trial until the command ends.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{path, write};
use crate::core::diagnostic::Result;

#[derive(Default)]
pub struct Fetched(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    /// Each folder, with whether a program made it.
    folders: BTreeMap<PathBuf, bool>,
    /// What the cache had before counts for nothing.
    is_anew: bool,
    is_refused: bool,
}

fn set_aside(folder: &Path) -> PathBuf {
    folder.with_added_extension("previous")
}

impl Fetched {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn distrust_the_cache(&self) {
        self.ledger().is_anew = true;
    }

    pub fn can_serve(&self, folder: &Path) -> bool {
        let ledger = self.ledger();
        (!ledger.is_anew || ledger.folders.contains_key(folder)) && path::is_folder(folder)
    }

    /// Renames the whole folder `files` to `folder`.
    pub fn admit(&self, files: &Path, folder: &Path, is_a_programs: bool) -> Result<()> {
        write::remove_all(&set_aside(folder))?;
        if path::is_folder(folder) {
            write::rename(folder, &set_aside(folder))?;
        }
        self.ledger()
            .folders
            .insert(folder.to_owned(), is_a_programs);
        write::rename(files, folder)
    }

    /// The lock refuses what a program made, so another run is to have another try.
    pub fn refuse_programs_output(&self) {
        self.ledger().is_refused = true;
    }

    pub(super) fn settle(&self) {
        let Ledger {
            folders,
            is_refused,
            ..
        } = std::mem::take(&mut *self.ledger());
        for (folder, is_a_programs) in folders {
            // By a rename, since a folder of the cache is whole or absent.
            let refused = folder.with_added_extension("refused");
            if is_refused
                && is_a_programs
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
