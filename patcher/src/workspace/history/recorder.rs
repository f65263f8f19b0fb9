//! Builds the history entry of a transaction.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use super::operation::{FileStep, Operation, RecordStep, StateBefore, TreeSteps};
use super::{Log, LogEntry, RECORD, Reversal};
use crate::core::diagnostic::Result;
use crate::core::file::{Digest, File, Identity, Mode};
use crate::core::path::TreePath;
use crate::sys::Store;
use crate::sys::checksummed::Checksummed;
use crate::sys::journal::{Keeping, Transaction};
use crate::sys::state::{Record, Records, State};
use crate::workspace::working_copy::WorkingCopy;

/// Collects what an undo will need while a transaction is staged.
pub struct Recorder<'a> {
    transaction: &'a Transaction<'a>,
    kept: Mutex<HashMap<Digest, String>>,
    discarded: Mutex<Vec<String>>,
}

impl<'a> Recorder<'a> {
    pub fn new(transaction: &'a Transaction<'a>) -> Self {
        Self {
            transaction,
            kept: Mutex::default(),
            discarded: Mutex::default(),
        }
    }

    /// Registers the file `name` as the saved copy of this content. Returns false if there already
    /// is another.
    fn register(&self, digest: Digest, name: &str) -> bool {
        self.kept
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(digest)
            .or_insert_with(|| name.to_owned())
            == name
    }

    /// Notes that the journal will move the replaced file `old` to `backup`. The backup is deleted
    /// afterwards, unless it is worth keeping and the first with this content.
    pub fn replaced(&self, backup: String, old: Option<Identity>, is_worth_keeping: bool) {
        if old.is_some_and(|old| !(is_worth_keeping && self.register(old.digest, &backup))) {
            self.discarded
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(backup);
        }
    }

    /// Saves content of which the journal makes no backup. Does nothing if it is already saved or
    /// `read` no longer has it.
    pub fn keep(&self, digest: Digest, read: impl FnOnce() -> Option<File>) -> Result<()> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(file) = (!kept.contains_key(&digest)).then(read).flatten() else {
            return Ok(());
        };
        kept.insert(digest, digest.to_string());
        self.transaction.attach(
            &digest.to_string(),
            &File {
                mode: Mode::Regular,
                ..file
            },
        )
    }

    /// Describes the state of `working` by its differences from `new`, and saves the old text
    /// unless the old fork can generate it again (`is_reproducible`).
    ///
    /// At the paths of `lost`, an undo is to restore the record given there instead of the old one.
    /// The restored text, which no layer has any more, then counts as an edit.
    pub fn state_before(
        &self,
        working: &WorkingCopy,
        new: &State,
        lost: &BTreeMap<TreePath, Option<Record>>,
        is_reproducible: bool,
    ) -> Result<StateBefore> {
        let Some(old) = &working.state else {
            return Ok(if working.tree.is_empty() {
                StateBefore::Empty
            } else {
                StateBefore::Lost
            });
        };
        let mut files = differences(&old.files, &new.files);
        let pristine = differences(&old.pristine, &new.pristine);
        files.retain(|step| !lost.contains_key(&step.path));
        for (path, record) in lost {
            let new = new.files.get(path).map(Record::identity);
            if record.as_ref().map(Record::identity) != new {
                files.push(RecordStep {
                    path: path.clone(),
                    old: record.clone(),
                    new,
                });
            }
        }
        if !is_reproducible {
            for RecordStep { path, old, .. } in files.iter().chain(&pristine) {
                let vanilla = working.snapshot.baseline.get(path);
                if let Some(record) = old
                    && record.packed.is_some()
                    && vanilla.is_none_or(|entry| entry.facts.digest != record.digest)
                {
                    self.keep(record.digest, || working.blobs().file(record))?;
                }
            }
        }
        Ok(StateBefore::Differing {
            selection: old.selection.clone(),
            draws_conflicts: old.draws_conflicts,
            files,
            pristine,
        })
    }

    /// Adds the entry to the transaction. A command that changed no file gets none, unless it is an
    /// undo or a redo.
    pub fn finish(
        self,
        store: &Store,
        command: &str,
        files: Vec<FileStep>,
        tree: Option<TreeSteps>,
        reverses: Option<Reversal>,
    ) -> Result<()> {
        if files.is_empty()
            && tree.as_ref().is_none_or(|tree| tree.files.is_empty())
            && reverses.is_none()
        {
            return Ok(());
        }
        let kept = self
            .kept
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let operation = Operation {
            command: command.to_owned(),
            files,
            tree,
            kept,
        };
        self.transaction
            .attach(RECORD, &File::regular(operation.seal()))?;
        let id = Log::read(store)?.0.last().map_or(1, |newest| newest.id + 1);
        let discarded = self
            .discarded
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        self.transaction.keep_as(&Keeping {
            folder: LogEntry { id, reverses }.folder(),
            discarded,
        })
    }
}

/// Returns a step for each path whose content or mode differs between `old` and `new`.
fn differences(old: &Records, new: &Records) -> Vec<RecordStep> {
    let (mut steps, mut new) = (Vec::new(), new.iter().peekable());
    let added = |(path, record): (&TreePath, &Record)| RecordStep {
        path: path.clone(),
        old: None,
        new: Some(record.identity()),
    };
    for (path, record) in old {
        steps.extend(std::iter::from_fn(|| new.next_if(|(other, _)| *other < path)).map(added));
        let now = new
            .next_if(|(other, _)| *other == path)
            .map(|(_, now)| now.identity());
        if now != Some(record.identity()) {
            steps.push(RecordStep {
                path: path.clone(),
                old: Some(record.clone()),
                new: now,
            });
        }
    }
    steps.into_iter().chain(new.map(added)).collect()
}
