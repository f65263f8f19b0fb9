//! `status` and `diff`.

use std::sync::Arc;

use crate::core::diagnostic::{Result, Severity, errors_among};
use crate::core::file::Identity;
use crate::core::patch::ReadableDiff;
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::stack::Selection;
use crate::snapshot::setup::Setup;
use crate::sys::feedback::Feedback;
use crate::sys::scan::Entry;
use crate::sys::state::same_files;
use crate::workspace::rebase_record;
use crate::workspace::rebase_record::RebaseRecord;
use crate::workspace::source_files::LeftOut;
use crate::workspace::working_copy::{
    EditKind, Loaded, Purpose, STATE_LOST, WorkingCopy, stored_state,
};

/// The tree beside what was generated.
pub struct Status {
    pub edits: Vec<(TreePath, EditKind)>,
    pub has_tree: bool,
    /// A bootstrap would change the tree.
    pub behind: bool,
    pub selection: Selection,
    /// `None` in a fork at rest.
    working: Option<Arc<WorkingCopy>>,
}

/// How far a rebase that stopped has got.
pub struct RebaseProgress {
    /// Each with whether it is resolved.
    pub conflicts: Vec<(ConflictedFile<Identity>, bool)>,
    /// Since the rebase wrote the tree.
    pub edits: Vec<(TreePath, EditKind)>,
}

/// Problems with the patches are warnings here: this is how people find out where they stand.
pub fn status(setup: &Setup) -> Result<Status> {
    let working = match WorkingCopy::load_unless_up_to_date(setup, None, Purpose::Compare)? {
        Loaded::WorkingCopy(working) => working,
        Loaded::UpToDate { selection, .. } => {
            return Ok(Status {
                edits: Vec::new(),
                has_tree: true,
                behind: false,
                selection,
                working: None,
            });
        }
    };
    let (mut behind, feedback) = (working.lacks_tree(), setup.files.feedback);
    if !working.is_current && !working.tree.is_empty() {
        let generation = working.regenerate(feedback)?;
        let errors = working
            .snapshot
            .check_lock()
            .map_or_else(|failure| failure.0, |()| errors_among(&generation.problems));
        behind = !errors.is_empty()
            || !working.emptied.is_empty()
            || working
                .state
                .as_ref()
                .is_some_and(|state| !same_files(&state.files, &generation.files));
        errors
            .into_iter()
            .for_each(|error| feedback.report(error.with_severity(Severity::Warning)));
    }
    let edits = working.edits(working.generated(feedback)?)?;
    if working.state.is_none() && !edits.is_empty() {
        feedback.report(STATE_LOST.warning(
            "there is no record of how the tree was made, so it is compared with the patches as they are now",
        ));
    }
    let (has_tree, selection) = (!working.tree.is_empty(), working.snapshot.selection.clone());
    Ok(Status {
        edits,
        has_tree,
        behind,
        selection,
        working: Some(working),
    })
}

/// `None` when no rebase is under way.
pub fn rebase_progress(setup: &Setup) -> Result<Option<RebaseProgress>> {
    if !rebase_record::is_under_way(setup.files.store) {
        return Ok(None);
    }
    let (record, working) = (
        RebaseRecord::read(setup.files.store)?,
        WorkingCopy::load(setup, None)?,
    );
    let open =
        rebase_record::unresolved(&record.conflicts, &working.tree, &working.snapshot.rules)?;
    Ok(Some(RebaseProgress {
        conflicts: record
            .conflicts
            .iter()
            .map(|found| (found.clone(), !open.contains_key(&found.path)))
            .collect(),
        edits: working.edits(&stored_state(setup).unwrap_or_default().files)?,
    }))
}

impl Status {
    /// The new files that are no source.
    pub fn left_out(&self) -> LeftOut {
        self.working
            .as_ref()
            .map(|working| working.left_out.clone())
            .unwrap_or_default()
    }

    /// The edit at `path` as a unified diff.
    pub fn diff(&self, path: &TreePath, feedback: &Feedback) -> Result<Vec<u8>> {
        let Some(working) = &self.working else {
            return Ok(Vec::new());
        };
        let record = working.generated(feedback)?.get(path);
        let new = working.tree.get(path).map(Entry::read).transpose()?;
        let old = record.map(|record| working.blobs().file(record));
        if old == Some(None) {
            return Ok(format!(
                "diff --git a/{path} b/{path}\nThe file differs from a version that is no longer kept\n"
            )
            .into_bytes());
        }
        let rule = working.snapshot.rules.text.rule(path);
        Ok(ReadableDiff::new(path, old.flatten().as_ref(), new.as_ref(), rule).write())
    }
}
