//! Judges a fork's patches as a reviewer would: from the pristine baseline, never from the user's tree.

mod builds;
pub mod checklist;
mod compiler;
pub mod github;
pub mod markdown;
mod patches;
mod process;
#[cfg(feature = "full")]
pub mod revision;
mod run;
mod scratch;
mod smoke;
mod stages;
pub mod trace;
pub mod woven;

use std::path::Path;

use self::builds::Builds;
use self::checklist::{Check, Report};
#[cfg(feature = "full")]
use self::revision::{History, Trust};
use self::woven::Woven;
use crate::diagnostic::{Code, Result, count};
use crate::feedback::Feedback;
use crate::fork::Fork;

const PARKED: Code = Code::problem("parked-changes");

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub revision: Option<String>,
    pub no_build: bool,
    pub each_layer: bool,
    pub strict: bool,
}

/// Verifies the fork that `start` lies in. Whatever stops the run is in the report too.
pub fn verify(start: &Path, options: &Options, feedback: &Feedback) -> Report {
    let mut report = Report::new(options.strict);
    let outcome = run(start, options, feedback, &mut report);
    report.record(Check::Apply, feedback.take());
    if let Err(failure) = outcome {
        report.stop(failure);
    }
    report
}

fn run(start: &Path, options: &Options, feedback: &Feedback, report: &mut Report) -> Result<()> {
    let working = Fork::open(start, feedback)?;
    #[cfg(feature = "full")]
    let mut export = None;
    let (revision_fork, baselines) = match &options.revision {
        None => (None, working.scan_baselines()?),
        #[cfg(not(feature = "full"))]
        Some(_) => return Err(crate::diagnostic::needs_full_build("verifying a revision")),
        #[cfg(feature = "full")]
        Some(name) => {
            let history = History::of(working.root())?;
            let commit = history.commit(name)?;
            report.revision = Some(commit.id().to_string());
            if !options.no_build {
                feedback.notice(&format!(
                    "Verifying {:.10} runs its code with your rights; `--no-build` runs none of it",
                    commit.id().to_string()
                ));
            }
            let trust = if options.no_build { Trust::DataOnly } else { Trust::RunsCode };
            let (fork, baselines) = export.insert(history.export(&commit, &working)?).open(&working, trust)?;
            (Some(fork), baselines)
        }
    };
    let fork = revision_fork.as_ref().unwrap_or(&working);
    let woven = Woven::new(fork, baselines)?;
    fork.check_lock(&woven.inputs)?;
    let stages = stages::stages(fork, &woven, options.each_layer, report)?;
    patches::check(fork, &woven, &stages, report)?;
    refuse_parked(fork, report)?;

    if options.no_build {
        report.skip_builds("not run, because of --no-build");
    } else if report.has_failed(Check::Apply) {
        report.skip_builds("not run, because the patches do not apply");
    } else {
        let builds = Builds::new(fork, &working, &woven, feedback)?;
        // Builds are slow, and the user's other commands need not wait for them.
        drop((revision_fork, working));
        builds.run(&stages, report)?;
    }
    Ok(())
}

fn refuse_parked(fork: &Fork, report: &mut Report) -> Result<()> {
    let parked = crate::rebase::parked(fork)?;
    let total = count(parked.len(), "file");
    let errors = parked.into_iter().map(|file| {
        PARKED
            .error(format!("a rebase is not finished: it parked changes in {total}"))
            .in_file(file)
            .help("make the change in the tree, run `patcher extract-patches`, and delete this file")
    });
    report.record(Check::Apply, errors);
    Ok(())
}
