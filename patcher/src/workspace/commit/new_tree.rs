//! Writes a tree where there is none yet. It is staged as one folder and renamed into place, and most files
//! are written while they are generated, which saves reading them again.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::core::diagnostic::{Failure, Result};
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;
use crate::core::portability::windows_objection;
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::journal::Transaction;
use crate::sys::state::Records;
use crate::sys::write::FileDate;
use crate::sys::{path, write};
use crate::workspace::generate::BlobStore;

pub struct NewTree {
    top: PathBuf,
    date: FileDate,
    /// The paths that some layer has a file for.
    patched: BTreeSet<TreePath>,
    written: Mutex<HashSet<TreePath>>,
    /// The first write that failed. It is held back until the paths have been checked, because a collision
    /// between paths is the better explanation.
    failure: OnceLock<Failure>,
}

impl NewTree {
    /// Returns `None` if anything is in the tree's place, even an empty folder.
    pub fn begin(
        setup: &Setup,
        snapshot: &Snapshot,
        transaction: &Transaction,
    ) -> Result<Option<Self>> {
        if path::is_taken(&setup.tree_folder()) {
            return Ok(None);
        }
        let top = transaction.stage_folder(setup.settings.tree.as_str())?;
        Ok(Some(Self {
            top,
            date: FileDate::now(),
            patched: snapshot.layer_files.keys().cloned().collect(),
            written: Mutex::default(),
            failure: OnceLock::new(),
        }))
    }

    /// Writes a file before the paths are checked. Links are left for [`NewTree::complete`], because a later
    /// file could otherwise be written through one. So is a name such as `CON`, which on Windows is a device.
    pub fn write_early(&self, path: &TreePath, file: &File) {
        if file.mode == Mode::Link || cfg!(windows) && windows_objection(path).is_some() {
            return;
        }
        match self.create(path, file) {
            Ok(()) => {
                _ = self
                    .written
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(path.clone())
            }
            Err(failure) => _ = self.failure.set(failure),
        }
    }

    /// Writes those of `files` that are not written yet, or returns the error of an early write
    /// that failed. The caller must have checked that the paths can exist together.
    pub fn complete(self, blobs: BlobStore, files: &Records, progress: &ProgressBar) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        let written =
            std::mem::take(&mut *self.written.lock().unwrap_or_else(PoisonError::into_inner));
        progress.inc(written.len() as u64);
        let rest: Vec<_> = files
            .iter()
            .filter(|(path, _)| !written.contains(*path))
            .collect();
        rest.into_par_iter()
            .inspect(|_| progress.inc(1))
            .try_for_each(|(path, record)| self.create(path, &blobs.stored(record, path)?))
    }

    fn create(&self, path: &TreePath, file: &File) -> Result<()> {
        let date = self.date.in_tree(self.patched.contains(path));
        write::create_dated_with_folders(&self.top.join(path.as_str()), file, date)
    }
}
