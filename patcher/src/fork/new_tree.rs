//! A tree where there is none yet. It is staged as one folder, and mostly written while it is generated.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Fork;
use super::tree::Survey;
use crate::diagnostic::Result;
use crate::disk::journal::Transaction;
use crate::disk::state::Records;
use crate::disk::write;
use crate::model::file::{File, Mode};
use crate::model::path::TreePath;

pub struct NewTree {
    top: PathBuf,
    written: Mutex<HashSet<TreePath>>,
}

impl NewTree {
    /// `None` when something is in the tree's place, if only an empty folder.
    pub fn begin(fork: &Fork, transaction: &Transaction) -> Result<Option<Self>> {
        if fork.tree_folder().symlink_metadata().is_ok() {
            return Ok(None);
        }
        Ok(Some(Self { top: transaction.stage_folder(fork.settings.tree.as_str())?, written: Mutex::default() }))
    }

    /// Writes a file if it can. The paths are not checked yet, so a link has to wait: another path could lead through it.
    pub fn offer(&self, path: &TreePath, file: &File) {
        if file.mode != Mode::Link && write::create_with_folders(&self.top.join(path.as_str()), file).is_ok() {
            self.written.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
        }
    }

    /// Writes the rest of `files`, whose paths have been checked.
    pub fn complete(self, survey: &Survey, files: &Records, progress: &ProgressBar) -> Result<()> {
        let written = self.written.into_inner().unwrap_or_else(PoisonError::into_inner);
        progress.inc(written.len() as u64);
        let rest: Vec<_> = files.iter().filter(|(path, _)| !written.contains(*path)).collect();
        rest.into_par_iter().inspect(|_| progress.inc(1)).try_for_each(|(path, record)| {
            let location = self.top.join(path.as_str());
            // A write that failed may have left a part.
            write::remove(&location)?;
            write::create_with_folders(&location, &survey.stored(record, path)?)
        })
    }
}
