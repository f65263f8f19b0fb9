//! A tree where there is none yet. It is staged as one folder, and mostly written while it is generated.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::core::diagnostic::{Failure, Result};
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;
use crate::snapshot::setup::Setup;
use crate::sys::journal::Transaction;
use crate::sys::state::Records;
use crate::sys::{path, write};
use crate::workspace::generate::BlobStore;

pub struct NewTree {
    top: PathBuf,
    written: Mutex<HashSet<TreePath>>,
    /// It waits for the check of the paths, which can explain it better.
    failure: OnceLock<Failure>,
}

impl NewTree {
    /// `None` when something is in the tree's place, if only an empty folder.
    pub fn begin(setup: &Setup, transaction: &Transaction) -> Result<Option<Self>> {
        if path::is_taken(&setup.tree_folder()) {
            return Ok(None);
        }
        let top = transaction.stage_folder(setup.settings.tree.as_str())?;
        Ok(Some(Self {
            top,
            written: Mutex::default(),
            failure: OnceLock::new(),
        }))
    }

    /// Writes a file. A link has to wait until the paths are checked, as another could lead through it.
    pub fn offer(&self, path: &TreePath, file: &File) {
        if file.mode == Mode::Link {
            return;
        }
        match write::create_with_folders(&self.top.join(path.as_str()), file) {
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

    /// Writes the rest of `files`, whose paths have been checked.
    pub fn complete(self, blobs: BlobStore, files: &Records, progress: &ProgressBar) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)?;
        let written = self
            .written
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        progress.inc(written.len() as u64);
        let rest: Vec<_> = files
            .iter()
            .filter(|(path, _)| !written.contains(*path))
            .collect();
        rest.into_par_iter()
            .inspect(|_| progress.inc(1))
            .try_for_each(|(path, record)| {
                write::create_with_folders(
                    &self.top.join(path.as_str()),
                    &blobs.stored(record, path)?,
                )
            })
    }
}
