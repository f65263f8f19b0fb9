//! Keeps the tree a git repository, with `git_in_tree`. It follows from the fork, so it is no part of a transaction:
//! the next command that can write makes up for a failure.

mod commits;
mod update;

use super::draft::Draft;
use crate::core::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::snapshot::setup::Setup;
use crate::sys::git::tree_repository::TreeRepository;

const TREE_GIT: Code = Code::problem("tree-repository");

/// Call this once `draft` is written.
pub fn follow(draft: &mut Draft) {
    let Some(setup) = draft
        .setup()
        .ok()
        .filter(|setup| setup.settings.git_in_tree)
    else {
        return;
    };
    if let Some(cause) = update::update(draft, &setup)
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

/// After `git checkout` of a lower layer's commit, the tree looks as if the layers above had been edited away.
pub fn refuse_if_rewound(setup: &Setup) -> Result<()> {
    let repository = setup
        .settings
        .git_in_tree
        .then(|| TreeRepository::open(&setup.tree_folder()))
        .flatten();
    if repository.is_some_and(|repository| repository.is_rewound()) {
        Err(rewound(setup).into())
    } else {
        Ok(())
    }
}

fn rewound(setup: &Setup) -> Diagnostic {
    let error = TREE_GIT.error("git has checked out a lower layer's commit in the tree, so the layers above it look undone");
    error.in_file(&setup.settings.tree).help("run `git switch main` there; to work on a lower layer, use `patcher bootstrap --upto LAYER`")
}
