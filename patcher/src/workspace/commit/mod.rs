//! Writes a draft: the one place that begins a transaction.

mod lost;
mod new_tree;
mod stage;
pub mod tree;

use std::sync::Arc;

use self::tree::TreePlan;
use self::tree::TreeReport;
use super::Guard;
use super::Intent;
use super::draft::Draft;
use super::draft::proof::Proof;
use super::git_files;
use crate::core::diagnostic::Gravity;
use crate::core::diagnostic::{Diagnostic, Failure, Result, Severity, errors_among};
use crate::core::names::{MODS_FOLDER, SETTINGS_FILE};
use crate::core::path::TreePath;
use crate::core::stack::Layer;
use crate::snapshot::files::Files;
use crate::snapshot::files::Pending;
use crate::snapshot::mods::roster;
use crate::snapshot::{Snapshot, clean_clone};
use crate::sources::Access;
use crate::sys::journal::Transaction;
use crate::sys::scan::Role;
use std::collections::BTreeSet;

/// What a draft changed; after a dry run, what it would change.
#[derive(Default)]
pub struct Committed {
    /// Files of the layers, by their paths from the fork's folder.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    pub tree: TreeReport,
    /// The record of what the tree was generated as was written anew.
    #[cfg_attr(not(feature = "full"), allow(dead_code))]
    pub has_new_state: bool,
}

pub fn commit(draft: &mut Draft, command: &str) -> Result<Committed> {
    if draft.is_blank() {
        snapshot_to_compare(draft)?.map_or(Ok(()), |snapshot| snapshot.check_lock())?;
        warn_of_clean_clone(draft)?;
        pass_on_reports(draft);
        return Ok(Committed::default());
    }
    let writes_a_tree = !matches!(draft.tree, TreePlan::Leave | TreePlan::Absorb { .. });
    if writes_a_tree && draft.reverses.is_none() {
        git_files::ignore_the_tree(draft)?;
    }
    let store = draft.files.store;
    let transaction = (!draft.intent.is_dry_run)
        .then(|| Transaction::begin(store))
        .transpose()?;
    let to_compare = snapshot_to_compare(draft)?;
    let layer_files = draft
        .files
        .pending()
        .filter(|change| change.role == Role::Layer);
    let layer_files: Vec<_> = layer_files
        .filter_map(|change| change.new.clone())
        .collect();
    let prove = || {
        let (locked, change) = rayon::join(
            || to_compare.map_or(Ok(()), |snapshot| snapshot.check_lock()),
            || tree::work_out(draft, transaction.as_ref()),
        );
        locked.and(change)
    };
    let mut change = match &transaction {
        Some(transaction) => transaction.write_ahead(&layer_files, prove)?,
        None => prove()?,
    };

    let mut committed = Committed::default();
    for Pending {
        folder, path, new, ..
    } in draft
        .files
        .pending()
        .filter(|change| change.role == Role::Layer)
    {
        if new.is_some() {
            &mut committed.written
        } else {
            &mut committed.removed
        }
        .push(format!("{folder}/{path}"));
    }
    committed.has_new_state = change.state.is_some();
    committed.tree = std::mem::take(&mut change.report);
    if let Some(transaction) = transaction {
        stage::write(draft, change, transaction, command)?;
        warn_of_ignored_files(draft, writes_a_tree);
    }
    warn_of_clean_clone(draft)?;
    pass_on_reports(draft);
    Ok(committed)
}

/// Only a command that has read the fork says so.
fn warn_of_clean_clone(draft: &mut Draft) -> Result<()> {
    if let Some(snapshot) = draft.snapshot.clone() {
        let faults = snapshot.unlike_a_clean_clone(&draft.setup()?);
        draft.warn_of(faults);
    }
    Ok(())
}

/// Asking git takes a while, so this looks at the layers' new files, or with `all` at every one.
fn warn_of_ignored_files(draft: &Draft, all: bool) {
    let files: Vec<(&str, &TreePath)> = match draft.snapshot.as_ref().filter(|_| all) {
        Some(snapshot) => {
            let files = snapshot.layer_files.values().flatten();
            files
                .map(|file| (snapshot.rules.stack[file.layer].folder.as_str(), &file.name))
                .collect()
        }
        None => {
            let is_new = |change: &&Pending| {
                change.role == Role::Layer && change.old.is_none() && change.new.is_some()
            };
            draft
                .files
                .pending()
                .filter(is_new)
                .map(|change| (change.folder.as_str(), &change.path))
                .collect()
        }
    };
    let folders = Vec::from_iter(
        files
            .iter()
            .map(|(folder, _)| *folder)
            .collect::<BTreeSet<_>>(),
    );
    let names = files
        .iter()
        .map(|(folder, name)| format!("{folder}/{name}"));
    if !folders.is_empty()
        && let Some(fault) = clean_clone::ignored_by_git(&draft.files.root, &folders, names)
    {
        draft.feedback().report(fault.tolerated());
    }
}

/// The snapshot whose baseline is still to be compared with the lock, if there is one.
fn snapshot_to_compare(draft: &mut Draft) -> Result<Option<Arc<Snapshot>>> {
    let reads_baseline = draft.snapshot.is_some() || draft.working.is_some() || draft.needs_proof();
    // The last command compared these very inputs.
    let is_known = draft
        .working
        .as_ref()
        .is_some_and(|working| working.is_current);
    (draft.intent.keeps(Guard::Lock) && reads_baseline && !is_known)
        .then(|| draft.snapshot())
        .transpose()
}

fn pass_on_reports(draft: &mut Draft) {
    std::mem::take(&mut draft.reports)
        .into_iter()
        .for_each(|warning| draft.feedback().report(warning));
}

/// Completes the failure of a command that did not get as far as writing.
pub fn explain(draft: &mut Draft, mut failure: Failure) -> Failure {
    if !failure.is_the_forks() {
        return failure;
    }
    // On the wrong baseline, anything can go wrong.
    let loaded = draft
        .snapshot
        .as_ref()
        .filter(|_| draft.intent.keeps(Guard::Lock));
    if let Some(Err(cause)) = loaded.map(|snapshot| snapshot.check_lock()) {
        return cause;
    }
    // One run reports all that an extract has against the edits.
    if draft.has_promises()
        && let Ok(proof) = draft.prove(None)
    {
        failure.0.extend(errors_among(&proof.generation.violations));
    }
    failure
}

/// Fails for what the proof found, or keeps it as warnings. Takes the generation's diagnostics.
fn judge(draft: &mut Draft, proof: &mut Proof) -> Result<()> {
    let snapshot = draft.snapshot()?;
    if let Some(explain) = draft.intent.explain_violations {
        proof.generation.violations = explain(
            std::mem::take(&mut proof.generation.violations),
            &snapshot.rules,
        );
    }
    let (mut errors, warnings): (Vec<_>, Vec<_>) = proof
        .generation
        .take_diagnostics()
        .into_iter()
        .partition(Diagnostic::is_error);
    let is_strict = draft.intent.keeps(Guard::Proof);
    warnings
        .into_iter()
        .filter(|_| is_strict)
        .chain(proof.warnings.drain(..))
        .for_each(|warning| draft.feedback().report(warning));

    let mut tolerated = Vec::new();
    for (layer, fault) in proof.faults.drain(..) {
        match layer.filter(|&layer| !snapshot.shown.contains(layer)).map(|layer| &snapshot.rules.stack[layer]) {
            Some(Layer { is_mod: true, name, .. }) if draft.has_warned_of_mod(name) => {}
            Some(Layer { is_mod: true, name, .. }) => tolerated.push(fault.note(format!("this is in the mod `{name}`, which is not applied"))),
            Some(Layer { name, .. }) => errors.push(
                fault
                    .note(format!("it would be so in layer `{name}`, which the tree was generated without"))
                    .help("run `patcher bootstrap --conflicts` to get the whole tree with your edit in it, and extract from there"),
            ),
            None if errors.contains(&fault) => {}
            None => errors.push(fault),
        }
    }
    if is_strict {
        Failure::unless_empty(std::mem::take(&mut errors))?;
    }
    for fault in errors.into_iter().chain(tolerated) {
        if !draft
            .reports
            .iter()
            .any(|known| known.is_error() && known.file == fault.file)
        {
            draft.report(fault.tolerated());
        }
    }
    Ok(())
}

/// Proves a draft that makes no tree. Without [`Guard::Proof`], a fork that cannot be read is no reason to stop.
fn prove_alone(draft: &mut Draft) -> Result<()> {
    if !draft.needs_proof() {
        return prove_settings(draft);
    }
    if !draft.intent.keeps(Guard::Proof) {
        let Ok(snapshot) = draft.snapshot() else {
            return Ok(());
        };
        if let Err(failure) = snapshot.check_lock() {
            failure
                .0
                .into_iter()
                .for_each(|error| draft.report(error.with_severity(Severity::Warning)));
            return Ok(());
        }
    }
    let mut proof = draft.prove(None)?;
    judge(draft, &mut proof)
}

/// Proves a draft that changes only the settings or the mods' roster. What was wrong before is not its fault.
fn prove_settings(draft: &mut Draft) -> Result<()> {
    let roster = (MODS_FOLDER, roster::FILE);
    let is_settings = |change: &Pending| {
        [(".", SETTINGS_FILE), roster].contains(&(&change.folder, change.path.as_str()))
    };
    if !draft.files.pending().any(is_settings) {
        return Ok(());
    }
    let mut faults = faults_of(draft.files.clone());
    if faults.is_empty() {
        return Ok(());
    }
    let before = Files::new(draft.files.store, draft.feedback());
    if before.read(SETTINGS_FILE)?.is_none() {
        draft.warn_of(faults);
        return Ok(());
    }
    let known = faults_of(before);
    faults.retain(|fault| {
        !known
            .iter()
            .any(|old| (old.code, &old.message) == (fault.code, &fault.message))
    });
    if draft.intent.keeps(Guard::Proof) {
        return Failure::unless_empty(faults);
    }
    draft.warn_of(faults);
    Ok(())
}

/// What would stop a bootstrap of the fork in `files`. It fetches no baseline to find out.
fn faults_of(mut files: Files) -> Vec<Diagnostic> {
    files.access = Access::CacheOnly;
    let mut draft = Draft::new(files, Intent::on_layers(&[Guard::Proof]));
    draft.prove_all();
    let mut faults = match draft.prove(None) {
        Ok(mut proof) => proof.generation.take_diagnostics(),
        Err(failure) => failure.0,
    };
    faults.retain(|fault| fault.is_error() && fault.code.gravity == Gravity::Problem);
    faults
}
