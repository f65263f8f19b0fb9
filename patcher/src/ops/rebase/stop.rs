//! Stops a rebase at its conflicts. Only the tree changes, and the layers wait for `--continue`.

use std::collections::{BTreeMap, BTreeSet};

use super::Rebased;
use super::merged::Merged;
use super::stored;
use crate::core::diagnostic::{Diagnostic, Result, count, errors_among, list_some};
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::remembered::Replayed;
use crate::core::rules::Rules;
use crate::snapshot::Snapshot;
use crate::snapshot::lock::Lock;
use crate::sys::scan::Entry;
use crate::sys::state::State;
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::rebase_record::{RebaseRecord, Shelf, Target};
use crate::workspace::{TreePlan, TreeWrite, resolutions};

/// Writes the merged tree with its conflicts, and the record of the rebase. `before` is the state that an
/// abort restores.
pub fn stop(
    draft: &mut Draft,
    #[cfg_attr(not(feature = "full"), expect(unused_mut))] mut merged: Merged,
    #[cfg_attr(not(feature = "full"), expect(unused_variables))] old_lock: &Lock,
    target: Option<Target>,
    before: State,
) -> Result<Rebased> {
    #[cfg(feature = "full")]
    let commits = super::upstream_commits::label_conflicts(draft, old_lock, &mut merged)?;
    #[cfg(not(feature = "full"))]
    let commits = BTreeMap::<TreePath, Vec<String>>::new();

    let working = draft.working()?;
    let (blobs, rules) = (
        BlobStore {
            snapshot: &merged.snapshot,
            pack: &working.pack,
        },
        &merged.snapshot.rules,
    );
    let files = merged.drawn(blobs)?;
    let changed = working.differing_paths(&files);
    let write = |path: &TreePath| -> Result<TreeWrite> {
        match files.get(path).filter(|record| record.packed.is_none()) {
            // A binary file comes from the new baseline, which this draft does not have.
            Some(record) => Ok(TreeWrite::Edited(Some(Entry::with_digest(
                blobs.stored(record, path)?,
                record.digest,
            )))),
            None => Ok(TreeWrite::Generated),
        }
    };
    let mut writes: BTreeMap<_, _> = changed
        .iter()
        .map(|&path| Ok((path.clone(), write(path)?)))
        .collect::<Result<_>>()?;
    let created = changed
        .iter()
        .filter(|path| !working.tree.contains_key(**path))
        .map(|&path| path.clone())
        .collect();
    Shelf::Tree.put(draft, working.entries_at(changed))?;

    // The state keeps the conflict markers, so an earlier resolution is an edit like one that the user makes now.
    let (mut errors, mut remembered) = (Vec::new(), Vec::new());
    for conflict in &merged.conflicts {
        let replayed = resolutions::replay(
            draft.files().store,
            conflict,
            rules.text.rule(&conflict.path),
        );
        if let Some(Replayed { file, .. }) = &replayed {
            for (path, file) in conflict.replaced_with(file.clone()) {
                writes.insert(path, TreeWrite::Edited(file.map(Entry::of_tree)));
            }
            remembered.push(conflict.path.clone());
        }
        let notes = commits.get(&conflict.path).into_iter().flatten().cloned();
        let notes = notes.chain(namesakes(conflict, &merged, &before));
        errors.push(notes.fold(error_of(conflict, replayed, rules), Diagnostic::note));
    }
    let (selection, pristine) = (merged.snapshot.selection.clone(), before.pristine.clone());
    let state = State {
        tree: rules.tree.clone(),
        selection,
        files,
        pristine,
        ..State::default()
    };
    draft.plan_tree(TreePlan::Set {
        writes,
        state: Some(state),
    });
    let (merge, conflicts) = stored::store(draft, &merged)?;
    RebaseRecord {
        target,
        conflicts,
        before,
        created,
        merge: Some(merge),
    }
    .put(draft)?;

    let conflicts = Vec::from_iter(
        merged
            .conflicts
            .iter()
            .map(|conflict| conflict.path.clone()),
    );
    let names: BTreeSet<String> = conflicts.iter().map(|path| rules.tree_file(path)).collect();
    let unmarked = errors_among(&merged.proof.generation.violations).into_iter();
    let unmarked = unmarked.filter(|violation| {
        violation
            .file
            .as_ref()
            .is_none_or(|file| !names.contains(file))
    });
    errors.extend(unmarked.map(|violation| {
        violation.help("fix the marker in the tree, then run `patcher rebase --continue`")
    }));
    for error in errors {
        draft.report(match draft.is_dry_run() {
            true => error.help("run the rebase without `--dry-run`, and resolve this in the tree"),
            false => error,
        });
    }
    Ok(Rebased {
        conflicts,
        remembered,
        moved: merged.moves,
        report: merged.report,
        ..Rebased::default()
    })
}

/// For a file that upstream deleted, returns a note with upstream's new files of the same name. The file
/// may have moved there, and changed too much to be recognised.
fn namesakes(conflict: &ConflictedFile, merged: &Merged, before: &State) -> Option<String> {
    if conflict.upstream.is_some() {
        return None;
    }
    let Snapshot {
        baseline, rules, ..
    } = &*merged.snapshot;
    let found: Vec<_> = baseline
        .keys()
        .filter(|path| path.file_name() == conflict.path.file_name())
        .filter(|path| !before.files.contains_key(*path))
        .map(|path| rules.tree_file(path))
        .collect();
    (!found.is_empty()).then(|| {
        format!(
            "upstream added {} of the same name, so the code may have moved: {}",
            count(found.len(), "file"),
            list_some(found)
        )
    })
}

/// Returns the error for a conflicted file. One that an earlier resolution settles is an error too, so
/// that the user reads it.
fn error_of(conflict: &ConflictedFile, replayed: Option<Replayed>, rules: &Rules) -> Diagnostic {
    let Some(Replayed {
        file,
        resolved,
        is_partial,
    }) = replayed
    else {
        let error = conflict.error(conflict.drawn.first().map(|(_, file)| file), true, rules);
        return error.unwrap_or_else(|| conflict.headline(rules));
    };
    let error = match conflict.error(file.as_ref(), false, rules) {
        Some(open) => open.note(format!(
            "your earlier resolution of {} has been applied to this file",
            count(resolved, "other conflict")
        )),
        None => conflict.headline(rules).note(match file {
            Some(_) => "you have resolved this conflict before, and the same resolution has been \
                applied in the tree",
            None => "you have resolved this conflict before by deleting the file, so it has been \
                deleted again",
        }).help(format!(
            "check the result, then run `patcher rebase --continue`. To bring the conflict back, \
             run `patcher restore {}`",
            Vec::from_iter(conflict.paths().map(|path| rules.tree_file(path))).join(" ")
        )),
    };
    if is_partial {
        error.note("some of your earlier edits to this file no longer apply, so they were left out")
    } else {
        error
    }
}
