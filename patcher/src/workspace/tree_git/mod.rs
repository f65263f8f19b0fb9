//! Keeps the tree a git repository when `git_in_tree` is set, with a commit for the baseline and one for
//! each layer.
//!
//! The repository can be rebuilt from the fork, so it is updated after a transaction and not as part of
//! it. A failure is only a warning, and the next command that writes catches up.

mod commits;
mod unmerged;
mod update;

use super::draft::Draft;
use crate::core::diagnostic::{Code, Diagnostic, Severity};
use crate::snapshot::setup::Setup;

const TREE_GIT: Code = Code::problem("tree-repository");

/// Updates the tree's repository after `draft` has been committed. `has_new_state` says whether the
/// transaction wrote a new state for the tree.
pub fn update_repository(draft: &mut Draft, has_new_state: bool) {
    if let Ok(setup) = draft.setup()
        && setup.settings.git_in_tree
        && let Err(failure) = update::update(draft, &setup, has_new_state)
        && let Some(cause) = failure.0.into_iter().next()
    {
        let warning = Diagnostic {
            code: TREE_GIT,
            ..cause
        }
        .with_severity(Severity::Warning);
        draft.feedback().report(warning.note(format!(
            "because of this, the git repository in `{}` is not up to date",
            setup.settings.tree
        )));
    }
}

/// The error for a `HEAD` that descends from no generated commit, so that edits have nothing to be
/// measured from.
pub fn foreign_history(setup: &Setup) -> Diagnostic {
    TREE_GIT
        .error(
            "the branch that is checked out in the tree does not start from a commit that \
             patcher generated, so patcher cannot tell which changes are your edits",
        )
        .in_file(&setup.settings.tree)
        .help(
            "run `git switch main` in the tree, then copy your commits over with `git \
             cherry-pick`",
        )
}
