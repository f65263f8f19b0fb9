//! Makes a transaction leave its entry in the history.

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

    /// Says whether no other name had this content yet.
    fn claim(&self, digest: Digest, name: &str) -> bool {
        self.kept
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(digest)
            .or_insert_with(|| name.to_owned())
            == name
    }

    /// The journal sets the file `old` aside as `backup`.
    pub fn replaced(&self, backup: String, old: Option<Identity>, is_worth_keeping: bool) {
        if old.is_some_and(|old| !(is_worth_keeping && self.claim(old.digest, &backup))) {
            self.discarded
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(backup);
        }
    }

    /// Keeps content that the journal does not set aside, if `read` still has it.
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

    /// How the state of `working` differs from `new`. At the paths of `lost`, an undo is to bring back another record.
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
        let (mut files, pristine) = (
            differences(&old.files, &new.files),
            differences(&old.pristine, &new.pristine),
        );
        files.retain(|step| !lost.contains_key(&step.path));
        for (path, record) in lost {
            let new = new.files.get(path).map(Record::identity);
            files.extend(
                (record.as_ref().map(Record::identity) != new).then(|| RecordStep {
                    path: path.clone(),
                    old: record.clone(),
                    new,
                }),
            );
        }
        for RecordStep { path, old, .. } in
            files.iter().chain(&pristine).filter(|_| !is_reproducible)
        {
            let is_vanilla = |record: &&Record| {
                working
                    .snapshot
                    .baseline
                    .get(path)
                    .is_some_and(|entry| entry.facts.digest == record.digest)
            };
            if let Some(record) = old
                .as_ref()
                .filter(|record| record.packed.is_some() && !is_vanilla(record))
            {
                self.keep(record.digest, || working.blobs().file(record))?;
            }
        }
        Ok(StateBefore::Differing {
            selection: old.selection.clone(),
            draws_conflicts: old.draws_conflicts,
            files,
            pristine,
        })
    }

    /// A command that changed no file gets no entry, unless it takes one back.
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
