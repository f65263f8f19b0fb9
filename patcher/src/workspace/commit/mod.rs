//! Writes a draft. This is the only place that begins a transaction of the journal.
//!
//! `tree` proves the draft and works out the changes to the tree, `verdict` decides which findings refuse the
//! draft, and `stage` hands all files to the journal.

mod case;
mod lost;
mod new_tree;
mod stage;
pub mod tree;
mod verdict;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::tree::{TreePlan, TreeReport};
use super::draft::Draft;
use super::{Guard, git_files};
use crate::core::diagnostic::{Diagnostic, Failure, Result, errors_among};
use crate::core::family::OnMiss;
use crate::snapshot::files::Pending;
use crate::snapshot::{Snapshot, clean_clone};
use crate::sys::journal::Transaction;
use crate::sys::scan::Role;

/// What a draft changed, or after a dry run, what it would change.
#[derive(Default)]
pub struct Committed {
    /// The layer files that were written, by their paths from the fork's folder.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    pub tree: TreeReport,
    /// Whether the state, which records how the tree was generated, was rewritten.
    #[cfg_attr(not(feature = "full"), allow(dead_code))]
    pub has_new_state: bool,
}

/// Checks the baseline against `patcher.lock`, proves `draft` and writes it. `command` is the
/// command line, for the history.
pub fn commit(draft: &mut Draft, command: &str) -> Result<Committed> {
    if has_nothing_to_do(draft) {
        snapshot_for_lock_check(draft)?.map_or(Ok(()), |snapshot| snapshot.check_lock())?;
        warn_of_clean_clone(draft)?;
        emit_reports(draft);
        return Ok(Committed::default());
    }
    let writes_a_tree = !matches!(
        draft.effects.tree,
        TreePlan::Leave | TreePlan::Absorb { .. }
    );
    if writes_a_tree && draft.effects.reverses.is_none() {
        git_files::ignore_the_tree(draft)?;
    }
    let has_new_inputs = draft
        .working
        .as_ref()
        .is_some_and(|working| !working.is_current);
    if (writes_a_tree || has_new_inputs)
        && draft.effects.reverses.is_none()
        && !draft.intent.is_dry_run
    {
        git_files::keep_exact_files(draft)?;
    }
    let store = draft.files.store;
    let transaction = (!draft.intent.is_dry_run)
        .then(|| Transaction::begin(store))
        .transpose()?;
    let to_check = snapshot_for_lock_check(draft)?;
    let layer_files: Vec<_> = layer_changes(draft)
        .filter_map(|change| change.new.clone())
        .collect();
    let prove = || {
        let (locked, change) = rayon::join(
            || to_check.map_or(Ok(()), |snapshot| snapshot.check_lock()),
            || tree::prove_and_plan(draft, transaction.as_ref()),
        );
        locked.and(change)
    };
    // Staging the layer files waits for the disk and the proof for the processor, so the two overlap.
    let mut change = match &transaction {
        Some(transaction) => transaction.write_ahead(&layer_files, prove)?,
        None => prove()?,
    };

    case::refuse_collisions(draft, &change)?;

    let mut committed = Committed::default();
    for Pending {
        folder, path, new, ..
    } in layer_changes(draft)
    {
        let name = format!("{folder}/{path}");
        match new {
            Some(_) => committed.written.push(name),
            None => committed.removed.push(name),
        }
    }
    committed.has_new_state = change.state.is_some();
    committed.tree = std::mem::take(&mut change.report);
    if let Some(transaction) = transaction {
        stage::write(draft, change, transaction, command)?;
        if let Some(fault) = ignored_by_git(draft, writes_a_tree) {
            draft.feedback().report(fault.tolerated());
        }
    }
    warn_of_clean_clone(draft)?;
    emit_reports(draft);
    Ok(committed)
}

fn has_nothing_to_do(draft: &Draft) -> bool {
    let effects = &draft.effects;
    draft.is_unchanged()
        && !draft.needs_proof()
        && matches!(effects.tree, TreePlan::Leave)
        && effects.backups.is_empty()
        && effects.reverses.is_none()
}

fn layer_changes<'d>(draft: &'d Draft) -> impl Iterator<Item = &'d Pending> {
    draft
        .files
        .pending()
        .filter(|change| change.role == Role::Layer)
}

/// Warns of whatever would make a clean clone differ from this checkout. The fork is not loaded just for this.
fn warn_of_clean_clone(draft: &mut Draft) -> Result<()> {
    if let Some(snapshot) = draft.loaded_snapshot().cloned() {
        let faults = snapshot.unlike_a_clean_clone(&draft.setup()?);
        draft.warn_of(faults);
    }
    Ok(())
}

/// Returns an error if git ignores files that the fork needs. Asking git takes a while, so only the layers'
/// new files are checked, unless `all`.
fn ignored_by_git(draft: &mut Draft, all: bool) -> Option<Diagnostic> {
    if all && let Some(snapshot) = draft.loaded_snapshot().cloned() {
        // The draft is already written, so a failure to look must not fail the command.
        return snapshot.files_ignored_by_git(&draft.setup().ok()?).ok()?;
    }
    let added =
        || layer_changes(draft).filter(|change| change.old.is_none() && change.new.is_some());
    let folders: BTreeSet<&str> = added().map(|change| change.folder.as_str()).collect();
    if folders.is_empty() {
        return None;
    }
    let names = added().map(|change| format!("{}/{}", change.folder, change.path));
    clean_clone::ignored_by_git(&draft.files.root, &Vec::from_iter(folders), names)
}

/// Returns the snapshot whose baseline has to be compared with the lock, or `None` if no comparison is needed.
fn snapshot_for_lock_check(draft: &mut Draft) -> Result<Option<Arc<Snapshot>>> {
    let reads_baseline =
        draft.loaded_snapshot().is_some() || draft.working.is_some() || draft.needs_proof();
    // The command that generated the tree has already compared these same inputs.
    let is_known = draft
        .working
        .as_ref()
        .is_some_and(|working| working.is_current);
    (draft.intent.enforces(Guard::Lock) && reads_baseline && !is_known)
        .then(|| draft.snapshot())
        .transpose()
}

fn emit_reports(draft: &mut Draft) {
    for diagnostic in std::mem::take(&mut draft.reports) {
        draft.feedback().report(diagnostic);
    }
}

/// Improves the `failure` of a command that did not get as far as the commit.
pub fn explain_failure(draft: &mut Draft, mut failure: Failure) -> Failure {
    if !failure.is_the_forks() {
        return failure;
    }
    // A changed baseline can cause any other error, so it is reported in their place.
    if draft.intent.enforces(Guard::Lock)
        && let Some(Err(cause)) = draft
            .loaded_snapshot()
            .map(|snapshot| snapshot.check_lock())
    {
        return cause;
    }
    // Add the marker violations of the families that did extract, so that one run reports everything.
    if !draft.claims.promised.is_empty()
        && let Ok(proof) = draft.prove(None, OnMiss::Skip)
    {
        failure.0.extend(errors_among(&proof.generation.violations));
    }
    failure
}
