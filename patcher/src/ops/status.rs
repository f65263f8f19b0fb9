//! `status` and `diff`: compare the tree with what was generated.

use std::collections::BTreeSet;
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
use crate::sys::state::{State, same_files};
use crate::workspace::rebase_record;
use crate::workspace::rebase_record::RebaseRecord;
use crate::workspace::source_files::LeftOut;
use crate::workspace::working_copy::{
    EditKind, Loaded, Purpose, STATE_LOST, WorkingCopy, stored_state,
};

/// How the tree differs from what was generated.
pub struct Status {
    pub edits: Vec<(TreePath, EditKind)>,
    pub has_tree: bool,
    /// Whether a bootstrap would change the tree, or fail.
    pub behind: bool,
    pub selection: Selection,
    /// `None` if the fork is up to date, and so was not loaded.
    working: Option<Arc<WorkingCopy>>,
}

/// How far a rebase that stopped has got.
pub struct RebaseProgress {
    /// Each conflicted file, and whether it is resolved.
    pub conflicts: Vec<(ConflictedFile<Identity>, bool)>,
    /// The edits made since the rebase wrote the tree.
    pub edits: Vec<(TreePath, EditKind)>,
}

/// Finds the tree's edits, and whether it is behind the layers. Errors in the patches are only
/// warnings here, because people run `status` to learn what is wrong.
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
    let feedback = setup.files.feedback;
    let behind = is_behind(&working, feedback)?;
    let edits = working.edits(working.generated(feedback)?)?;
    if working.state.is_none() && !edits.is_empty() {
        feedback.report(STATE_LOST.warning(
            "patcher does not know which patches this tree was generated from, so the tree is \
             compared with the current patches",
        ));
    }
    Ok(Status {
        edits,
        has_tree: !working.tree.is_empty(),
        behind,
        selection: working.snapshot.selection.clone(),
        working: Some(working),
    })
}

/// Whether a bootstrap would change the tree or fail. Reports the reasons for failing as warnings.
fn is_behind(working: &WorkingCopy, feedback: &Feedback) -> Result<bool> {
    if working.is_current || working.tree.is_empty() {
        return Ok(working.lacks_tree());
    }
    let generation = working.regenerate(feedback)?;
    let errors = match working.snapshot.check_lock() {
        Ok(()) => errors_among(&generation.problems),
        Err(failure) => failure.0,
    };
    let would_fail = !errors.is_empty();
    for error in errors {
        feedback.report(error.with_severity(Severity::Warning));
    }
    let differs = |state: &State| !same_files(&state.files, &generation.files);
    Ok(would_fail || !working.emptied.is_empty() || working.state.as_ref().is_some_and(differs))
}

/// Returns `None` if no rebase is under way.
pub fn rebase_progress(setup: &Setup) -> Result<Option<RebaseProgress>> {
    if !rebase_record::is_under_way(setup.files.store) {
        return Ok(None);
    }
    let record = RebaseRecord::read(setup.files.store)?;
    let working = WorkingCopy::load(setup, None)?;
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
    /// Returns the files in which a conflict that `bootstrap --conflicts` drew is still open.
    pub fn conflicts(&self) -> Result<Vec<TreePath>> {
        let Some(working) = &self.working else {
            return Ok(Vec::new());
        };
        let mut paths = BTreeSet::from_iter(working.files_in_conflict()?.into_keys());
        for (path, _) in &self.edits {
            if working.has_clash(path)? {
                paths.insert(path.clone());
            }
        }
        Ok(paths.into_iter().collect())
    }

    /// Returns the tree's leftovers.
    pub fn left_out(&self) -> LeftOut {
        self.working
            .as_ref()
            .map(|working| working.left_out.clone())
            .unwrap_or_default()
    }

    /// Returns the edit at `path` as a unified diff.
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
