//! Loads the sides of a comparison between git revisions.

use super::report::Pair;
use super::sides::{Side, Sides, WORKING_COPY, first_bench};
use crate::core::diagnostic::Result;
use crate::core::stack::Selection;
use crate::snapshot::revision::pair::{self, NamedCommit};
use crate::snapshot::revision::{RevisionFolder, Trust};
use crate::snapshot::setup::Setup;
use crate::sys::git::repository::Repository;
use crate::workspace::build::clean::CleanBuild;
use crate::workspace::build::unextracted::warn_of_unextracted_edits;

/// Each side is the fork's own layers in one revision. If no new revision is named, the working
/// copy's layers are the new side.
pub fn load(working: &Setup, old: &str, new: Option<&str>) -> Result<Sides> {
    let repository = Repository::of(working.root())?;
    let (old, new) = pair::find(&repository, old, new)?;
    let before = of_commit(working, &repository, &old)?;
    let after = match &new {
        Some(new) => of_commit(working, &repository, new)?,
        None => {
            let snapshot = working.snapshot(&Selection::default())?;
            warn_of_unextracted_edits(working, &snapshot, "measured");
            let shown = snapshot.rules.stack.own_layers();
            Side::of_working_copy(working, snapshot, shown, WORKING_COPY)?
        }
    };
    // A change often brings its own benchmark, so the new side's settings come first.
    let (newer, older) = (&after.build, &before.build);
    let (bench, settings_of) = first_bench([
        (&newer.fork.settings.checks.bench, &*newer.stage.label),
        (&working.settings.checks.bench, WORKING_COPY),
        (&older.fork.settings.checks.bench, &*older.stage.label),
    ])?;
    Ok(Sides {
        pair: Pair { before, after },
        bench,
        settings_of,
    })
}

fn of_commit(
    working: &Setup,
    repository: &Repository,
    NamedCommit { name, commit }: &NamedCommit,
) -> Result<Side> {
    working.files.feedback.notice(&format!(
        "Measuring {:.10} runs its code with your user account's permissions",
        commit.id()
    ));
    let export = RevisionFolder::of(repository, *commit, &working.files)?;
    let build = export
        .load(working, Trust::RunsCode)
        .and_then(|(setup, snapshot)| {
            let shown = snapshot.rules.stack.own_layers();
            CleanBuild::of_layers(&setup, snapshot, shown, name)
        })
        .map_err(|failure| {
            failure.map(|error| error.note(format!("this problem was found in {name}")))
        })?;
    Ok(Side {
        build,
        commit: Some(commit.id()),
        has_uncommitted_changes: false,
        _export: Some(export),
    })
}
