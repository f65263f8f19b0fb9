//! Keeps the tree a git repository, with `git_in_tree`. It follows from the fork, so it is no part of a transaction:
//! the next command that can write makes up for a failure.

mod commits;
mod update;

use super::draft::Draft;
use crate::core::diagnostic::{Code, Diagnostic, Severity};
use crate::snapshot::setup::Setup;

const TREE_GIT: Code = Code::problem("tree-repository");

/// Call this once `draft` is written. `has_new_state` says that it brought the tree to a new state.
pub fn follow(draft: &mut Draft, has_new_state: bool) {
    let Some(setup) = draft
        .setup()
        .ok()
        .filter(|setup| setup.settings.git_in_tree)
    else {
        return;
    };
    if let Some(cause) = update::update(draft, &setup, has_new_state)
        .err()
        .and_then(|failure| failure.0.into_iter().next())
    {
        let warning = Diagnostic {
            code: TREE_GIT,
            ..cause
        }
        .with_severity(Severity::Warning);
        draft.feedback().report(warning.note(format!(
            "so the git repository in `{}` is not up to date",
            setup.settings.tree
        )));
    }
}

pub fn foreign_history(setup: &Setup) -> Diagnostic {
    TREE_GIT
        .error("git has checked out a branch in the tree that starts from no generated commit, so its edits cannot be told")
        .in_file(&setup.settings.tree)
        .help("run `git switch main` there, and bring the work over with `git cherry-pick`")
}
