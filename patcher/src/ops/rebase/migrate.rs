//! Continues a rebase whose record has format 1 or 2, which did not store the result of the merge.
//!
//! The layers are merged again by the current rules. Where the result differs from the file that the earlier
//! release wrote, the tree's file wins, because it is what the user saw and resolved.

use std::collections::BTreeSet;

use super::merged::Merged;
use super::old_lock;
use super::stored::changed_meanwhile;
use crate::core::diagnostic::Result;
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::snapshot::Snapshot;
use crate::sys::scan::Entry;
use crate::sys::state::{Record, Records, State};
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::old_baseline::OldBaseline;
use crate::workspace::rebase_record::RebaseRecord;

/// Merges the layers of `draft`, and returns the merge and the paths at which the tree's file wins.
pub fn migrate(draft: &mut Draft, record: &RebaseRecord) -> Result<(Merged, BTreeSet<TreePath>)> {
    let working = draft.working()?;
    let old = OldBaseline::find(draft, &old_lock(&working.snapshot)?)?;
    let mut merged = Merged::merge(draft, &old, record.target.as_ref())?;
    let Some(State { files: written, .. }) = &working.state else {
        return Ok((merged, BTreeSet::new()));
    };
    let blobs = BlobStore {
        snapshot: &merged.snapshot,
        pack: &working.pack,
    };
    let (drawn, edited) = (merged.drawn(blobs)?, working.edited(written)?);
    let identity = |records: &Records, path: &TreePath| records.get(path).map(Record::identity);
    // If the rebase was killed and the user edited a file before the journal was replayed, that file was not written.
    let is_unwritten = |path: &TreePath| {
        edited.binary_search(&path).is_ok()
            && drawn.contains_key(path)
            && identity(written, path) == identity(&record.before.files, path)
    };
    let kept: BTreeSet<TreePath> = (written.keys().chain(drawn.keys()))
        .filter(|path| identity(written, path) != identity(&drawn, path) && !is_unwritten(path))
        .cloned()
        .collect();
    refuse_other_changes(&old.snapshot, &record.before, &kept)?;

    // The conflicts that the tree shows are still to be resolved, even if the current rules would merge them.
    for shown in &record.conflicts {
        let path = &shown.path;
        let position = merged
            .conflicts
            .iter()
            .position(|found| found.path == *path);
        let today = position.map(|at| merged.conflicts.remove(at));
        let today = match today {
            Some(today) => today,
            None => ConflictedFile {
                family: old
                    .snapshot
                    .groups([path], &Vec::from_iter(&merged.moves))
                    .remove(0),
                ours: (merged.proof.generation.files.get(path))
                    .map(|record| blobs.stored(record, path))
                    .transpose()?,
                upstream: (merged.snapshot.baseline.get(path).map(Entry::read)).transpose()?,
                spans: Some(Vec::new()),
                ..shown.clone().map_files(|_| Ok(File::regular("")))?
            },
        };
        merged.conflicts.push(ConflictedFile {
            reason: shown.reason.clone(),
            companion: shown.companion.clone(),
            marker_like_lines: shown.marker_like_lines,
            ..today
        });
    }
    let report = &mut merged.report;
    report.settled.retain(|found| !kept.contains(&found.path));
    (report.obsolete).retain(|found| found.path.as_ref().is_some_and(|path| !kept.contains(path)));
    report.followed.retain(|(copy, _)| !kept.contains(copy));
    let mut moves = std::mem::take(&mut merged.moves);
    moves.retain(|_, to| written.contains_key(to));
    Ok((Merged { moves, ..merged }, kept))
}

/// Fails if a `kept` file differs because the layers or the baseline have changed, as after a `git pull`.
/// Keeping the tree's file would undo that change.
fn refuse_other_changes(old: &Snapshot, before: &State, kept: &BTreeSet<TreePath>) -> Result<()> {
    let patched: BTreeSet<TreePath> = old.patched_groups().into_iter().flatten().collect();
    let (generated, _) = old.files_in(kept, &old.shown)?;
    let is_comparable = !before.files.is_empty() && before.selection == old.selection;
    let has_changed = |path: &&TreePath| {
        let (now, then) = (generated.get(*path), before.files.get(*path));
        old.baseline.contains_key(*path) && !patched.contains(*path)
            || is_comparable && now.map(File::identity) != then.map(Record::identity)
    };
    let changed: Vec<&TreePath> = kept.iter().filter(has_changed).collect();
    if changed.is_empty() {
        Ok(())
    } else {
        Err(changed_meanwhile(changed))
    }
}
