//! Stops a rebase at its conflicts. Only the tree changes, and the layers wait for `--continue`.

use std::collections::BTreeSet;

use super::Rebased;
use super::merged::Merged;
use super::stored;
use crate::core::diagnostic::{Result, errors_among};
use crate::core::path::TreePath;
use crate::sys::scan::Entry;
use crate::sys::state::State;
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::rebase_record::{RebaseRecord, Shelf, Target};
use crate::workspace::{TreePlan, TreeWrite};

/// Writes the merged tree with its conflicts, and the record of the rebase. `before` is the state that an
/// abort restores.
pub fn stop(
    draft: &mut Draft,
    merged: Merged,
    target: Option<Target>,
    before: State,
) -> Result<Rebased> {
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
    let writes = changed
        .iter()
        .map(|&path| Ok((path.clone(), write(path)?)))
        .collect::<Result<_>>()?;
    let created = changed
        .iter()
        .filter(|path| !working.tree.contains_key(**path))
        .map(|&path| path.clone())
        .collect();
    Shelf::Tree.put(draft, working.entries_at(changed))?;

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

    let mut conflicts = Vec::new();
    for conflict in &merged.conflicts {
        if let Some(error) =
            conflict.error(conflict.drawn.first().map(|(_, file)| file), true, rules)
        {
            draft.report(error);
        }
        conflicts.push(conflict.path.clone());
    }
    let names: BTreeSet<String> = conflicts.iter().map(|path| rules.tree_file(path)).collect();
    for violation in errors_among(&merged.proof.generation.violations) {
        if violation
            .file
            .as_ref()
            .is_none_or(|file| !names.contains(file))
        {
            draft
                .report(violation.help(
                    "put the marker right in the tree, then run `patcher rebase --continue`",
                ));
        }
    }
    Ok(Rebased {
        conflicts,
        moved: merged.moves,
        report: merged.report,
        ..Rebased::default()
    })
}
