//! Puts the tree back as it was before the rebase.

use std::collections::BTreeSet;

use super::record::{self, Record, Shelf};
use super::{STALE, require_under_way};
use crate::diagnostic::Result;
use crate::disk::journal::Transaction;
use crate::disk::sealed::Sealed;
use crate::disk::state::State;
use crate::disk::write;
use crate::fork::Fork;
use crate::model::path::TreePath;

/// Says where the edits that were made during the rebase are saved, if there were any.
pub fn abort(fork: &Fork) -> Result<Option<String>> {
    require_under_way(fork)?;
    let survey = fork.survey(None)?;
    let (Some(record), Some(during)) = (Record::load(&Record::path(fork)), fork.state()) else {
        fork.feedback.report(
            STALE
                .warning(
                    "the rebase is ended, but its record is damaged or another release's, so the tree is as it was",
                )
                .help("run `patcher bootstrap --force` to set the tree's edits aside and generate it again"),
        );
        return record::clear(fork).map(|()| None);
    };
    let saved = fork.save(&survey, survey.edited(&during.files)?)?;
    let (shelved, mut before) = (Shelf::Tree.list(fork)?, record.before);
    let created: BTreeSet<&TreePath> = record.created.iter().collect();
    let touched = survey.unlike(&during.files).into_iter().chain(shelved.keys()).chain(&record.created);
    let transaction = Transaction::begin(&fork.store)?;
    for path in touched.collect::<BTreeSet<_>>() {
        match shelved.get(path) {
            Some(entry) => survey.stage(&transaction, path, Some(&entry.read()?), false)?,
            None if created.contains(path) => survey.stage(&transaction, path, None, false)?,
            None => survey.stage_update(&transaction, path, &during.files)?,
        }
    }
    // The pack may have been compacted since, which moves the texts that the old state points to.
    for (path, record) in before.files.iter_mut().filter(|(_, record)| record.packed.is_some()) {
        if let Some(same) = during.files.get(path).filter(|now| now.digest == record.digest) {
            record.packed = same.packed;
        } else if let Some(entry) = shelved.get(path).filter(|entry| entry.facts.digest == record.digest) {
            let file = entry.read()?;
            record.packed = file.content.bytes().map(|bytes| survey.pack.put(bytes, record.digest)).transpose()?;
        }
    }
    Record::stage(None, fork, &transaction)?;
    transaction.commit(Some((State { pristine: during.pristine, ..before }, &survey.pack)))?;
    if shelved.is_empty() && created.len() == during.files.len() {
        write::remove_if_empty(&fork.tree_folder());
    }
    let _ = record::clear(fork);
    Ok(saved)
}
