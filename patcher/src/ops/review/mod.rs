//! Shows how the generated code changed between two revisions of a fork, layer by layer.
//!
//! The two finished trees are compared, and each difference is attributed to the layer that causes
//! it. A change to a patch that leaves its result the same, such as a shifted hunk, therefore does
//! not show. If the baseline changed too, `update` finds where upstream's changes overlap a
//! layer's.

mod authors;
mod by_layer;
pub mod changes;
mod files;
mod full_diff;
mod hunks;
mod losses;
mod quoting;
mod replaced_baseline;
pub mod settings;
mod side;
mod update;

use std::path::Path;

use self::changes::{BaselineChange, Review};
use self::side::{Age, ReviewSide};
use crate::core::diagnostic::{Diagnostic, Result, Severity, USAGE};
use crate::snapshot::revision::pair;
use crate::snapshot::setup::Setup;
use crate::sys::git::repository::Repository;
use crate::sys::path;

/// How much of each file a review collects.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Only the hunks, with three lines of context.
    Hunks,
    /// Also what the HTML page needs: syntax highlighting, and as much context as `quoting` allows.
    Page,
    /// Like `Page`, but with whole files as context even if the baseline is closed.
    WholeFiles,
}

/// What the comparison of each file needs to know about the whole review.
#[derive(Clone, Copy)]
struct Options {
    extent: Extent,
    /// The two sides have different baselines.
    is_update: bool,
}

/// Compares the revisions `old` and `new`. `old` may also be a range, `A...B` or `A..B`, that names
/// both. If no new revision is named, the working copy's layers are the new side.
/// `old_baseline` is a folder with the old side's version of the game, in case git does not have it.
pub fn review(
    working: &Setup,
    old: &str,
    new: Option<&str>,
    old_baseline: Option<&Path>,
    extent: Extent,
) -> Result<Review> {
    if let Some(folder) = old_baseline.filter(|folder| !path::is_folder(folder)) {
        let error = USAGE.error(format!("there is no folder `{}`", folder.display()));
        return Err(error
            .help("give `--old-baseline` the folder that has the old version of the game's source")
            .into());
    }
    let repository = Repository::of(working.root())?;
    let (old, new) = pair::find(&repository, old, new)?;
    let old = ReviewSide::of_commit(
        working,
        &repository,
        &old.name,
        old.commit,
        Age::Old {
            folder: old_baseline,
        },
    )?;
    let new = match new {
        Some(new) => ReviewSide::of_commit(working, &repository, &new.name, new.commit, Age::New)?,
        None => ReviewSide::of_working_copy(working)?,
    };
    // A fault on the old side is only a warning, because the change under review may be what mends
    // it.
    let old_problems = problems_of(
        &old,
        "if this change updates the game, the review needs the old version too, and cannot find any losses \
         without it. Pass the folder that has the old version with `--old-baseline DIR`",
    );
    let new_problems = problems_of(
        &new,
        "if this change updates the game, move the game's folder aside and put the new version in its place. \
         Then pass the old folder with `--old-baseline DIR`",
    );
    for (side, problems, severity) in [
        (&old, &old_problems, Severity::Warning),
        (&new, &new_problems, Severity::Error),
    ] {
        for problem in problems {
            let note = format!(
                "this problem is in {}, so the review may miss changes, or show changes that were not made",
                side.revision.name
            );
            working
                .files
                .feedback
                .report(problem.clone().with_severity(severity).note(note));
        }
    }
    let baseline = baseline_change(&old, &new);
    let options = Options {
        extent,
        is_update: baseline.is_some(),
    };
    let mut layers = files::compare(&old, &new, options)?;
    let quoted = match extent {
        Extent::Hunks => None,
        Extent::Page | Extent::WholeFiles => quoting::limit(&mut layers, [&old, &new])?,
    };
    Ok(Review {
        layers,
        quoted,
        baseline,
        settings_changed: old.configuration.settings != new.configuration.settings,
        settings: old.configuration.changes_to(&new.configuration),
        is_complete: old_problems.is_empty() && new_problems.is_empty(),
        old: old.revision,
        new: new.revision,
    })
}

/// Returns what is wrong with one side. If a commit was made for another version of the game, its
/// patches are not at fault, and the reviewer gets `advice` in place of the help for an author.
fn problems_of(side: &ReviewSide, advice: &str) -> Vec<Diagnostic> {
    if side.wrong_baselines.is_empty() || side.revision.commit.is_none() {
        return [&side.wrong_baselines[..], &side.failed_patches].concat();
    }
    let mismatches = side.wrong_baselines.iter().cloned();
    mismatches.map(|mismatch| mismatch.help(advice)).collect()
}

/// Counts the files in which the two baselines differ. Returns `None` if there is none.
fn baseline_change(old: &ReviewSide, new: &ReviewSide) -> Option<BaselineChange> {
    let (old, new) = (&old.woven.snapshot.baseline, &new.woven.snapshot.baseline);
    let added = new.keys().filter(|path| !old.contains_key(*path)).count();
    let changed = new.iter().filter(|(path, entry)| {
        old.get(*path)
            .is_some_and(|was| was.facts.normalised() != entry.facts.normalised())
    });
    let change = BaselineChange {
        modified: changed.count(),
        added,
        deleted: old.len() + added - new.len(),
    };
    (change.modified + change.added + change.deleted > 0).then_some(change)
}
