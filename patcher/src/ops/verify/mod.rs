//! `verify`: checks a fork as a reviewer's clean clone would see it. It applies the layers to the
//! baseline afresh, and never builds the user's tree.
//!
//! A *stage* is one selection of layers and mods that is checked. *Vanilla* text is the baseline's,
//! and a *leak* is vanilla text that the fork would publish although the baseline is not public.

mod builds;
pub mod checklist;
mod committed;
mod patches;

use std::path::Path;

use self::builds::Builds;
use self::checklist::{Check, Detail, Note, Report};
use self::committed::Tracked;
use crate::core::diagnostic::{Result, count};
use crate::core::stack::Selection;
use crate::snapshot::Snapshot;
use crate::snapshot::clean_clone::PARKED;
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::stages;
use crate::snapshot::woven::Woven;
use crate::sys::feedback::Feedback;
use crate::sys::process::git;
use crate::workspace::build::unextracted::edited_paths;
use crate::workspace::{Workspace, find_root};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub revision: Option<String>,
    pub no_build: bool,
    pub each_layer: bool,
    pub strict: bool,
}

/// Verifies the fork that contains the folder `start`. An error that ends the run early is recorded
/// in the report too.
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
    let workspace = Workspace::open(&find_root(start)?, "", feedback)?;
    let checkout = if options.no_build {
        workspace.setup()?
    } else {
        let help = "make `.patcher/` writable, because the builds need to write there. To check only the \
            patches, pass `--no-build`";
        let writable = workspace.store.require_writable();
        writable.map_err(|failure| failure.map(|error| error.help(help)))?;
        workspace.trusted_setup()?
    };
    let (setup, snapshot, committed, _export) = match &options.revision {
        None => (
            checkout.clone(),
            checkout.snapshot(&Selection::default())?,
            git::tracked_files(checkout.root()),
            None,
        ),
        Some(name) => load_revision(&checkout, name, options, report)?,
    };
    snapshot.check_lock()?;
    let woven = Woven::new(snapshot, feedback)?;
    let (stages, problems) = stages(&setup, &woven.rules().stack, options.each_layer)?;
    report.record(Check::Apply, problems);
    report.record(Check::Apply, woven.snapshot.unlike_a_clean_clone(&setup));
    if options.revision.is_none() {
        report.record(Check::Apply, woven.snapshot.files_ignored_by_git(&setup)?);
        report.record(
            Check::Apply,
            woven
                .snapshot
                .exact_files_converted_by_git(setup.root(), |path| {
                    woven.snapshot.layer_files.contains_key(path)
                }),
        );
        note_unextracted_edits(&setup, &woven.snapshot, report);
    }
    patches::check(&woven, &stages, report)?;
    committed::check(&woven.snapshot, setup.root(), committed, report)?;
    report_parked_files(&setup, report)?;

    if options.no_build {
        report.skip_build_checks(Detail::NoBuildFlag);
    } else if report.has_failed(Check::Apply) {
        report.skip_build_checks(Detail::PatchesDoNotApply);
    } else {
        let builds = Builds::new(&setup, &woven, feedback)?;
        // Builds are slow, and the user's other commands need not wait for them.
        drop((setup, checkout));
        drop(workspace);
        builds.run(&stages, report)?;
    }
    Ok(())
}

/// Writes the git revision `name` to a scratch folder, loads the fork from there, and notes the
/// commit in `report`. Returns its settings, its listing of the baselines and layers, the names of
/// its files, and a guard, always `Some`, that removes the folder when it is dropped.
#[cfg(feature = "full")]
fn load_revision<'a>(
    checkout: &Setup<'a>,
    name: &str,
    options: &Options,
    report: &mut Report,
) -> Result<(Setup<'a>, Snapshot, Tracked, Option<impl Sized + use<>>)> {
    use crate::snapshot::revision::{RevisionFolder, Trust};

    let repository = crate::sys::git::repository::Repository::of(checkout.root())?;
    let commit = repository.commit(name)?;
    report.revision = Some(commit.id());
    if !options.no_build {
        checkout.files.feedback.notice(&format!(
            "Verifying {:.10} runs its code with your user account's permissions. Pass `--no-build` to \
             check it without running its code",
            commit.id()
        ));
    }
    let export = RevisionFolder::of(&repository, commit, &checkout.files)?;
    let (setup, snapshot) = export.load(
        checkout,
        if options.no_build {
            Trust::DataOnly
        } else {
            Trust::RunsCode
        },
    )?;
    if options.no_build {
        export.require_same_programs(&setup, checkout)?;
    }
    Ok((setup, snapshot, Ok(export.names.clone()), Some(export)))
}

#[cfg(not(feature = "full"))]
fn load_revision<'a>(
    _: &Setup<'a>,
    _: &str,
    _: &Options,
    _: &mut Report,
) -> Result<(Setup<'a>, Snapshot, Tracked, Option<()>)> {
    Err(crate::core::diagnostic::needs_full_build(
        "verifying a revision",
    ))
}

/// Records an error for each file in the folder where `rebase --park` saves unresolved conflicts.
fn report_parked_files(setup: &Setup, report: &mut Report) -> Result<()> {
    let parked = setup.files.parked()?;
    let total = count(parked.len(), "file");
    let errors = parked.into_iter().map(|file| {
        PARKED
            .error(format!(
                "a rebase is not finished, because `patcher rebase --park` set changes aside in {total} to \
                 resolve later"
            ))
            .in_file(file)
            .help(
                "make the change from this file in the tree, run `patcher extract-patches`, and then delete this file",
            )
    });
    report.record(Check::Apply, errors);
    Ok(())
}

/// Notes in the report that the tree has unextracted edits. Only the layers are verified, but
/// people may expect the verdict to cover what they see in their tree.
fn note_unextracted_edits(setup: &Setup, snapshot: &Snapshot, report: &mut Report) {
    match edited_paths(setup, snapshot) {
        Ok(paths) if paths.is_empty() => {}
        Ok(paths) => report.set_note(Check::Extract, Note::UnextractedEdits(paths)),
        Err(_) => report.set_note(Check::Extract, Note::UnreadableTree),
    }
}
