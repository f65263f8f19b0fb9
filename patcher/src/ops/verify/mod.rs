//! Judges a fork's patches as a reviewer would: from the pristine baseline, never from the user's tree.

mod builds;
pub mod checklist;
mod committed;
mod forms;
mod listener;
mod patches;
mod remark;
mod run;
mod smoke;
mod warnings;

use std::path::Path;

use self::builds::Builds;
use self::checklist::{Check, Report};
use self::committed::Tracked;
use crate::core::diagnostic::{Diagnostic, list_some};
use crate::core::diagnostic::{Result, count};
use crate::core::names::{LAYER_FILE, MODS_FOLDER};
use crate::core::rules::Rules;
use crate::core::stack::Selection;
use crate::snapshot::Snapshot;
use crate::snapshot::clean_clone::{self, PARKED};
use crate::snapshot::mods::catalog::folder_of;
use crate::snapshot::mods::contents;
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::stages;
use crate::snapshot::woven::Woven;
use crate::sys::feedback::Feedback;
use crate::sys::path;
use crate::sys::process::git;
use crate::workspace::glance::{self, Look, Need};
use crate::workspace::{Workspace, find_root};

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
    let workspace = Workspace::open(&find_root(start)?, "", feedback)?;
    let working = if options.no_build {
        workspace.setup()?
    } else {
        workspace.trusted_setup()?
    };
    let (setup, snapshot, committed, _export) = match &options.revision {
        None => (
            working.clone(),
            working.snapshot(&Selection::default())?,
            git::tracked_files(working.root()),
            None,
        ),
        Some(name) => load_revision(&working, name, options, report)?,
    };
    snapshot.check_lock()?;
    let woven = Woven::new(snapshot, feedback)?;
    let (stages, problems) = stages(&setup, &woven.rules().stack, options.each_layer)?;
    report.record(Check::Apply, problems);
    report.record(Check::Apply, woven.snapshot.unlike_a_clean_clone(&setup));
    if options.revision.is_none() {
        report.record(Check::Apply, ignored_by_git(&setup, &woven.snapshot)?);
        tell_of_edits(&setup, report);
    }
    patches::check(&woven, &stages, report)?;
    committed::check(&woven.snapshot, setup.root(), committed, report)?;
    refuse_parked(&setup, report)?;

    if options.no_build {
        report.skip_builds("not run, because of --no-build");
    } else if report.has_failed(Check::Apply) {
        report.skip_builds("not run, because the patches do not apply");
    } else {
        let builds = Builds::new(&setup, &woven, feedback)?;
        // Builds are slow, and the user's other commands need not wait for them.
        drop((setup, working));
        drop(workspace);
        builds.run(&stages, report)?;
    }
    Ok(())
}

/// Also gives the names of its files. The export holds the revision's files until it is dropped.
#[cfg(feature = "full")]
fn load_revision<'a>(
    working: &Setup<'a>,
    name: &str,
    options: &Options,
    report: &mut Report,
) -> Result<(Setup<'a>, Snapshot, Tracked, Option<impl Sized + use<>>)> {
    use crate::snapshot::revision::{Export, Trust};

    let repository = crate::sys::git::repository::Repository::of(working.root())?;
    let commit = repository.commit(name)?;
    report.revision = Some(commit.id());
    if !options.no_build {
        working.files.feedback.notice(&format!(
            "Verifying {:.10} runs its code with your rights; `--no-build` runs none of it",
            commit.id()
        ));
    }
    let export = Export::of(&repository, commit, &working.files)?;
    let (setup, snapshot) = export.load(
        working,
        if options.no_build {
            Trust::DataOnly
        } else {
            Trust::RunsCode
        },
    )?;
    if options.no_build {
        export.require_same_programs(&setup, working)?;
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

fn refuse_parked(setup: &Setup, report: &mut Report) -> Result<()> {
    let parked = setup.files.parked()?;
    let total = count(parked.len(), "file");
    let errors = parked.into_iter().map(|file| {
        PARKED
            .error(format!(
                "a rebase is not finished: it parked changes in {total}"
            ))
            .in_file(file)
            .help(
                "make the change in the tree, run `patcher extract-patches`, and delete this file",
            )
    });
    report.record(Check::Apply, errors);
    Ok(())
}

/// An error for the files of layers and mods that a commit would lack.
fn ignored_by_git(setup: &Setup, snapshot: &Snapshot) -> Result<Option<Diagnostic>> {
    let Rules { stack, .. } = &snapshot.rules;
    let in_layers = snapshot.layer_files.values().flatten();
    let mut names: Vec<String> = in_layers
        .map(|file| snapshot.rules.layer_file(file.layer, &file.name))
        .collect();
    for layer in stack.ids().map(|layer| &stack[layer]) {
        names.push(format!("{}/{LAYER_FILE}", layer.folder));
        if layer.is_mod {
            let folder = folder_of(&layer.name);
            let files = contents::files(setup, &setup.root().join(&folder), &folder)?;
            names.extend(files.keys().map(|path| format!("{folder}/{path}")));
        }
    }
    names.sort();
    names.dedup();
    let folders = setup.settings.layers.iter().map(|folder| folder.as_str());
    let folders: Vec<&str> = folders.chain([MODS_FOLDER]).collect();
    Ok(clean_clone::ignored_by_git(
        setup.root(),
        &folders,
        names.into_iter(),
    ))
}

/// The verdict is on the layers, and people may expect it to cover what they see in their tree.
fn tell_of_edits(setup: &Setup, report: &mut Report) {
    let edited = || match glance::look(setup, None, Need::Everything, &[])? {
        Look::Busy(working) if !working.tree.is_empty() => {
            let edited = working.edited(working.generated(&Feedback::default())?)?;
            Result::Ok(edited.into_iter().cloned().collect())
        }
        _ => Ok(Vec::new()),
    };
    let remark = match path::is_folder(&setup.tree_folder()).then(edited) {
        Some(Ok(paths)) if !paths.is_empty() => format!(
            "your edits of {} are not extracted, and were not verified",
            list_some(paths)
        ),
        Some(Err(_)) => {
            "the tree cannot be read, so it may have edits that were not verified".to_owned()
        }
        _ => return,
    };
    report.remark(Check::Extract, remark);
}
