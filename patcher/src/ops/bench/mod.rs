//! `bench`: builds two versions of a fork in clean copies, and measures one command in each.
//!
//! The versions are the *sides*, called *before* and *after*. They take turns, so that a machine
//! which grows busier or warmer slows both alike.

mod contender;
mod readings;
pub mod report;
#[cfg(feature = "full")]
mod revisions;
mod sides;
pub mod statistics;

use self::contender::Contender;
use self::report::{Pair, Report};
pub use self::sides::Comparison;
use self::sides::Sides;
use crate::core::diagnostic::{Result, count};
use crate::sys::build_copy::CopyName;
use crate::sys::machine::Machine;
use crate::workspace::Workspace;

/// Measures the sides that `comparison` names. `runs` replaces the number in the settings.
///
/// If the runs disagree on `same`, that is reported as an error, and the report is still returned.
pub fn bench(workspace: Workspace, comparison: &Comparison, runs: Option<u32>) -> Result<Report> {
    let feedback = workspace.feedback;
    workspace.store.require_writable()?;
    let Sides {
        pair,
        bench,
        settings_of,
    } = sides::load(&workspace.trusted_setup()?, comparison)?;
    // Builds and runs are slow, and the user's other commands need not wait for them.
    drop(workspace);

    let folder = pair.after.build.fork.lock_build_folder(feedback)?;
    let mut before = Contender::build(&pair.before, &folder, CopyName::Baseline, feedback)?;
    let mut after = Contender::build(&pair.after, &folder, CopyName::Fork, feedback)?;
    let runs = runs.unwrap_or(bench.runs);
    feedback.notice(&format!(
        "Measuring {} of each side, with a time limit of {} s for each run",
        count(runs as usize, "run"),
        bench.timeout.as_secs_f64()
    ));
    let mut readings = Pair::<Vec<_>>::default();
    for number in 1..=runs {
        readings.before.push(before.run(&bench, number, runs)?);
        readings.after.push(after.run(&bench, number, runs)?);
    }
    let report = Report {
        sides: Pair {
            before: before.describe(),
            after: after.describe(),
        },
        settings_of,
        machine: Machine::this(),
        measures: report::measures(&bench, &readings),
        same: report::same(&readings),
        command: bench.run,
    };
    if let Some(error) = report.disagreement() {
        feedback.report(error);
    }
    Ok(report)
}
