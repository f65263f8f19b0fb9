//! How the generated code changed between two revisions of a fork, layer by layer.
//!
//! The two finished trees are compared, and each difference is given to the layer behind it. So
//! whatever changes a patch and not its result, such as a shifted hunk, shows as nothing.
//! Where the baseline changed too, `update` sets each layer's change before beside the one after.

mod authors;
pub mod changes;
mod files;
mod hunks;
mod losses;
pub mod settings;
mod shares;
mod sheet;
mod side;
mod update;

use self::changes::{BaselineChange, Review};
use self::side::ReviewSide;
use crate::core::diagnostic::{Result, Severity, USAGE};
use crate::snapshot::setup::Setup;
use crate::sys::git::repository::Repository;

/// How much of each file a review gathers.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Hunks,
    /// Also what a page needs: colours, and as much context as may be published.
    Page,
    /// The same with all context, also of a closed baseline.
    WholeFiles,
}

/// `old` may be `A...B` or `A..B`. Without `new`, the working copy's layers are the new side.
pub fn review(working: &Setup, old: &str, new: Option<&str>, extent: Extent) -> Result<Review> {
    let repository = Repository::of(working.root())?;

    let (old, new) = match (
        old.split_once("..")
            .filter(|_| repository.commit(old).is_err()),
        new,
    ) {
        (None, new) => ((old.to_owned(), repository.commit(old)?), new),
        (Some((from, to)), None) => match to.strip_prefix('.').map(or_head) {
            Some(to) => {
                let base = repository
                    .merge_base(repository.commit(or_head(from))?, repository.commit(to)?)?;
                (
                    (format!("merge base with {}", or_head(from)), base),
                    Some(to),
                )
            }
            None => (
                (or_head(from).to_owned(), repository.commit(or_head(from))?),
                Some(or_head(to)),
            ),
        },
        (Some(_), Some(_)) => {
            let error = USAGE.error(format!(
                "`{old}` names both revisions, and another follows it"
            ));
            return Err(error.help("write `A...B` or `A B`").into());
        }
    };
    let new = new
        .map(|name| repository.commit(name).map(|commit| (name, commit)))
        .transpose()?;
    let old = ReviewSide::of_commit(working, &repository, &old.0, old.1)?;
    let new = match new {
        Some((name, commit)) => ReviewSide::of_commit(working, &repository, name, commit)?,
        None => ReviewSide::of_working_copy(working)?,
    };
    // A change may well be the one that mends the old side.
    for (side, severity) in [(&old, Severity::Warning), (&new, Severity::Error)] {
        for problem in &side.problems {
            let note = format!(
                "this is in {}, so the review may lack something or show too much",
                side.revision.name
            );
            working
                .files
                .feedback
                .report(problem.clone().with_severity(severity).note(note));
        }
    }
    Ok(Review {
        layers: files::compare(&old, &new, extent)?,
        baseline: baseline_change(&old, &new),
        settings_changed: old.settings != new.settings,
        settings: old.facts.changes_to(&new.facts),
        is_complete: old.problems.is_empty() && new.problems.is_empty(),
        old: old.revision,
        new: new.revision,
    })
}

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

/// As in git, an empty end of a range is `HEAD`.
fn or_head(name: &str) -> &str {
    if name.is_empty() { "HEAD" } else { name }
}
