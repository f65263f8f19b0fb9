//! Stages the files of a proven draft and its entry in the history, and commits the journal's transaction.

use std::sync::Arc;

use rayon::prelude::*;

use super::tree::{TreeChange, TreeWrite};
use crate::core::diagnostic::Result;
use crate::snapshot::files::Pending;
use crate::sys::journal::{Replacement, Transaction};
use crate::sys::scan::Entry;
use crate::sys::state::Record;
use crate::sys::write;
use crate::sys::write::FileDate;
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::history;
use crate::workspace::history::operation::{FileStep, Transition, TreeSteps};
use crate::workspace::history::recorder::Recorder;
use crate::workspace::working_copy::WorkingCopy;

pub fn write(
    draft: &mut Draft,
    mut change: TreeChange,
    transaction: Transaction,
    command: &str,
) -> Result<()> {
    let store = draft.files.store;
    let recorder = Recorder::new(&transaction);
    let pending: Vec<&Pending> = draft.files.pending().collect();
    let files = pending.into_par_iter().map(
        |Pending {
             folder,
             path,
             role,
             old,
             new,
         }| {
            let replacement = Replacement {
                folder,
                path,
                old: old.map(|old| old.digest),
                new: new.as_ref(),
                is_precious: true,
                date: FileDate::now(),
            };
            recorder.replaced(transaction.stage(&replacement)?, *old, true);
            let step = Transition {
                path: path.clone(),
                old: *old,
                new: new.as_ref().map(Entry::identity),
            };
            Ok(FileStep {
                folder: folder.clone(),
                role: *role,
                step,
            })
        },
    );
    let files = files.collect::<Result<_>>()?;
    let has_tree = change.state.is_some() || !change.writes.is_empty();
    let tree = has_tree
        .then(|| stage_tree(draft, &mut change, &transaction, &recorder))
        .transpose()?;
    recorder.finish(store, command, files, tree, draft.effects.reverses)?;

    for (folder, files) in &draft.effects.backups {
        store.back_up(folder, files)?;
    }
    transaction.commit(
        change
            .state
            .zip(draft.working.as_ref().map(|working| &*working.pack)),
    )?;
    for folder in draft
        .effects
        .vacated
        .iter()
        .map(|folder| store.root.join(folder))
    {
        if write::remove_if_empty(&folder)
            && let Some(above) = folder.parent()
        {
            write::remove_empty_folders(above, &store.root);
        }
    }
    history::prune(store);
    Ok(())
}

/// Stages the changes to the tree, and returns them as the history records them.
fn stage_tree(
    draft: &mut Draft,
    change: &mut TreeChange,
    transaction: &Transaction,
    recorder: &Recorder,
) -> Result<TreeSteps> {
    let working = draft.working()?;
    let snapshot = draft
        .loaded_snapshot()
        .cloned()
        .unwrap_or_else(|| Arc::clone(&working.snapshot));
    let blobs = BlobStore {
        snapshot: &snapshot,
        pack: &working.pack,
    };
    let folder = &working.snapshot.rules.tree;
    let files = change.state.as_ref().map(|state| &state.files);
    let progress = draft.feedback().progress("Writing", change.writes.len());
    let is_staged_whole = change.new_tree.is_some();
    if let Some((new_tree, files)) = change.new_tree.take().zip(files) {
        new_tree.complete(blobs, files, &progress)?;
    }

    let date = FileDate::now();
    let old_state = working.state.as_ref();
    let is_reproducible = is_reproducible(draft, &working)?;
    let steps = change.writes.par_iter().map(|(path, write)| {
        let step = Transition {
            path: path.clone(),
            old: working.tree.get(path).map(Entry::identity),
            new: write.identity(path, files),
        };
        if is_staged_whole {
            return Ok(step);
        }
        let record = files
            .or(old_state.map(|state| &state.files))
            .and_then(|files| files.get(path));
        let new = match (write, record) {
            (TreeWrite::Edited(entry), _) => entry.clone(),
            (_, Some(record)) => Some(Entry::with_digest(
                blobs.stored(record, path)?,
                record.digest,
            )),
            (_, None) => None,
        };
        let old = step.old.map(|old| old.digest);
        // A file that can be generated again need not survive a power cut.
        let is_precious = !matches!(write, TreeWrite::Generated);
        let backup = transaction.stage(&Replacement {
            folder,
            path,
            old,
            new: new.as_ref(),
            is_precious,
            date: date.in_tree(snapshot.layer_files.contains_key(path)),
        })?;
        let was_generated = old_state
            .and_then(|state| state.files.get(path))
            .map(Record::identity)
            == step.old;
        recorder.replaced(backup, step.old, !(is_reproducible && was_generated));
        // The history keeps text that the state lacks, as the merge base for an undo after further edits.
        if let Some(entry) = new.filter(|entry| {
            !entry.facts.is_binary
                && record.is_none_or(|record| record.digest != entry.facts.digest)
        }) {
            recorder.keep(entry.facts.digest, || entry.read().ok())?;
        }
        progress.inc(1);
        Ok(step)
    });
    let steps = steps.collect::<Result<_>>()?;
    let state = change
        .state
        .as_ref()
        .map(|new| recorder.state_before(&working, new, &change.lost, is_reproducible))
        .transpose()?;
    Ok(TreeSteps {
        folder: folder.clone(),
        files: steps,
        state,
    })
}

/// Returns whether the fork before this commit generates the old tree. If so, an undo can generate that
/// tree again, and the history need not keep its files.
fn is_reproducible(draft: &mut Draft, working: &WorkingCopy) -> Result<bool> {
    let Some(state) = working
        .state
        .as_ref()
        .filter(|state| !working.is_current && state.selection != working.snapshot.selection)
    else {
        return Ok(working.is_current);
    };
    let as_selected = draft.setup_on_disk()?.snapshot(&state.selection);
    Ok(as_selected.is_ok_and(|snapshot| state.fingerprint == Some(snapshot.fingerprint())))
}
