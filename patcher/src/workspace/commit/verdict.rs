//! Decides what the proof's findings mean for a draft: which of them refuse it, and which are only warnings.

use crate::core::diagnostic::{Diagnostic, Failure, Gravity, Result, Severity};
use crate::core::family::OnMiss;
use crate::core::names::{MODS_FOLDER, SETTINGS_FILE};
use crate::snapshot::files::{Files, Pending};
use crate::snapshot::mods::roster;
use crate::sources::Access;
use crate::workspace::draft::Draft;
use crate::workspace::draft::proof::ProofReport;
use crate::workspace::{Guard, Intent};

/// Fails with the errors in `report`, or turns them into warnings if the command waives [`Guard::Proof`].
/// Takes all diagnostics out of `report`.
pub(super) fn enforce(draft: &mut Draft, report: &mut ProofReport) -> Result<()> {
    let snapshot = draft.snapshot()?;
    let generation = &mut report.generation;
    if let Some(explain) = draft.intent.explain_violations {
        generation.violations =
            explain(std::mem::take(&mut generation.violations), &snapshot.rules);
    }
    let (mut errors, mut warnings): (Vec<_>, Vec<_>) = generation
        .take_diagnostics()
        .into_iter()
        .partition(Diagnostic::is_error);
    if !draft.intent.enforces(Guard::Proof) {
        warnings.clear();
    }
    for warning in warnings.into_iter().chain(report.warnings.drain(..)) {
        draft.feedback().report(warning);
    }

    let mut in_disabled_mods = Vec::new();
    for (layer, fault) in report.faults.drain(..) {
        let Some(hidden) = layer.filter(|&layer| !snapshot.shown.contains(layer)) else {
            if !errors.contains(&fault) {
                errors.push(fault);
            }
            continue;
        };
        let hidden = &snapshot.rules.stack[hidden];
        let name = &hidden.name;
        if !hidden.is_mod {
            errors.push(
                fault
                    .note(format!(
                        "this problem would be in layer `{name}`, which was left out when the \
                         tree was generated"
                    ))
                    .help(
                        "run `patcher bootstrap --conflicts` to generate the tree with all its \
                         layers and your edit, then extract again",
                    ),
            );
        } else if !draft.claims.unfit_mods.contains(name) {
            in_disabled_mods.push(fault.note(format!(
                "this problem is in the mod `{name}`, which is not applied to the tree"
            )));
        }
    }
    refuse_or_warn(draft, errors)?;
    warn_unless_reported(draft, in_disabled_mods);
    Ok(())
}

fn refuse_or_warn(draft: &mut Draft, errors: Vec<Diagnostic>) -> Result<()> {
    if draft.intent.enforces(Guard::Proof) {
        return Failure::unless_empty(errors);
    }
    warn_unless_reported(draft, errors);
    Ok(())
}

/// Warns of `faults`, except in files for which the command already reports an error of its own.
fn warn_unless_reported(draft: &mut Draft, faults: Vec<Diagnostic>) {
    for fault in faults {
        let is_about_its_file = |known: &Diagnostic| known.is_error() && known.file == fault.file;
        if !draft.reports.iter().any(is_about_its_file) {
            draft.report(fault.tolerated());
        }
    }
}

/// Proves a draft that generates no tree.
///
/// The families whose files change must be free of errors. A change to the settings or the mod roster can
/// break any other family too, so then the whole fork is proved, but only new errors count against the draft.
pub(super) fn prove_without_tree(draft: &mut Draft) -> Result<()> {
    if draft.needs_proof() {
        if !draft.intent.enforces(Guard::Proof) && !can_be_proved(draft) {
            return Ok(());
        }
        let mut report = draft.prove(None, OnMiss::Skip)?;
        enforce(draft, &mut report)?;
        let snapshot = draft.snapshot()?;
        if snapshot
            .layer_files
            .keys()
            .all(|path| report.paths.contains(path))
        {
            return Ok(());
        }
    }
    if !draft.files.pending().any(is_settings_or_roster) {
        return Ok(());
    }
    let mut errors = bootstrap_errors(draft.files.clone());
    if errors.is_empty() {
        return Ok(());
    }
    let on_disk = Files::new(draft.files.store, draft.feedback());
    if on_disk.read(SETTINGS_FILE)?.is_none() {
        // The draft creates the fork, so there is no working bootstrap that it could break.
        draft.warn_of(errors);
        return Ok(());
    }
    let known = bootstrap_errors(on_disk);
    errors.retain(|error| {
        !known
            .iter()
            .any(|old| (old.code, &old.message) == (error.code, &error.message))
    });
    refuse_or_warn(draft, errors)
}

/// Returns whether the draft's fork loads and has the locked baseline, and warns if the baseline differs.
/// A command that waives the proof has to work without either, as `mod add` does before the first bootstrap.
fn can_be_proved(draft: &mut Draft) -> bool {
    let Ok(snapshot) = draft.snapshot() else {
        return false;
    };
    let Err(failure) = snapshot.check_lock() else {
        return true;
    };
    for error in failure.0 {
        draft.report(error.with_severity(Severity::Warning));
    }
    false
}

fn is_settings_or_roster(change: &Pending) -> bool {
    [(".", SETTINGS_FILE), (MODS_FOLDER, roster::FILE)]
        .contains(&(&change.folder, change.path.as_str()))
}

/// Returns the errors that would stop a bootstrap of the fork in `files`. A baseline that is not in the
/// cache is not fetched for this, and is no error.
fn bootstrap_errors(mut files: Files) -> Vec<Diagnostic> {
    files.access = Access::CacheOnly;
    let mut whole_fork = Draft::new(files, Intent::on_layers(&[]));
    whole_fork.prove_all();
    let mut errors = match whole_fork.prove_families(None, OnMiss::Skip) {
        Ok(mut report) => report.generation.take_diagnostics(),
        Err(failure) => failure.0,
    };
    errors.retain(|error| error.is_error() && error.code.gravity == Gravity::Problem);
    errors
}
