//! Keeps a commit from writing two names that the disk takes for one. No command can waive this, since
//! one file would end up under the other's name.

use std::collections::BTreeSet;

use super::layer_changes;
use super::tree::TreeChange;
use crate::core::diagnostic::{Failure, Result};
use crate::core::path::TreePath;
use crate::core::portability::case_collisions;
use crate::workspace::draft::Draft;

/// On a disk that ignores case, fails if a layer or the tree would hold names that differ only in case.
/// The proof has not seen the user's new files, which stay in the tree.
pub fn refuse_collisions(draft: &mut Draft, change: &TreeChange) -> Result<()> {
    if !draft.files.store.ignores_case() {
        return Ok(());
    }
    let mut errors = Vec::new();
    if layer_changes(draft).any(|change| change.old.is_none())
        && let Some(snapshot) = draft.loaded_snapshot()
    {
        errors = snapshot.case_collisions_in_layers();
    }
    if !change.report.written.is_empty() {
        let working = draft.working()?;
        let mut paths: BTreeSet<&TreePath> =
            working.tree.keys().chain(&change.report.written).collect();
        for path in &change.report.removed {
            paths.remove(path);
        }
        for (first, path) in case_collisions(paths) {
            errors.push(working.snapshot.case_collision(first, path));
        }
    }
    Failure::unless_empty(errors)
}
