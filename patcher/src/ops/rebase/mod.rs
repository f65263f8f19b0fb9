//! Moves the fork to a new baseline.
//!
//! 1. `workspace::old_baseline` and `target` find the old and the new baseline.
//! 2. `merged` merges the layers onto the new one, in a clone of the draft.
//! 3. If there are no conflicts, that clone is committed. Otherwise `stop` writes only the tree, with conflict
//!    markers that `upstream_commits` labels, and `stored` saves the merged layers under `.patcher/`.
//! 4. `resume` reads the merged layers back and extracts the user's resolutions into them, or `abort` restores
//!    the tree. For a rebase that an earlier release stopped, `migrate` takes the place of `stored`.

mod abort;
mod merged;
mod migrate;
mod resume;
mod stop;
mod stored;
mod target;
#[cfg(feature = "full")]
mod upstream_commits;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::abort::abort;
use self::merged::Merged;
pub use self::resume::resume;
use crate::core::diagnostic::{Code, Failure, Result, count, errors_among, list_some};
use crate::core::family::OnMiss;
use crate::core::folder::Folder;
use crate::core::names::LOCK_FILE;
use crate::core::path::TreePath;
use crate::core::rebase::report::Report;
use crate::core::rewrite::STYLE_LOST;
use crate::snapshot::Snapshot;
use crate::snapshot::lock::{BASELINE_CHANGED, Lock};
use crate::snapshot::setup::Setup;
use crate::sources::command::Consent;
use crate::sys::state::State;
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::old_baseline::OldBaseline;
use crate::workspace::rebase_record::Target;
use crate::workspace::working_copy::{WorkingCopy, all_layers, stored_state};
use crate::workspace::{
    Committed, Guard, Intent, TreePlan, Workspace, patched_crates, rebase_record,
};

const NOT_READY: Code = Code::problem("rebase-not-ready");

#[derive(Debug, Default)]
pub struct Rebased {
    /// `false` if the rebase stopped and waits for `--continue`.
    pub is_finished: bool,
    pub conflicts: Vec<TreePath>,
    /// Those of `conflicts` to which an earlier resolution was applied.
    pub remembered: Vec<TreePath>,
    /// The files whose conflicts `--continue` found resolved, each with the layers that have the result.
    pub resolved: BTreeMap<TreePath, Vec<String>>,
    /// The patched files that upstream moved, from the old path to the new.
    pub moved: BTreeMap<TreePath, TreePath>,
    pub report: Report,
    /// The baseline's folder, if `--onto` put the new version's files into it.
    pub overwritten: Option<Folder>,
    /// The layer files that were written, by their paths from the fork's folder.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    pub parked: Vec<String>,
    /// The folder with a backup of the edits that `--park` discarded.
    pub saved: Option<String>,
}

/// The intent of all rebase commands.
///
/// Lock is waived because a rebase exists to deal with a baseline that differs from the lock. NoRebase is waived
/// for the commands that end the rebase under way.
fn intent(workspace: &Workspace, is_under_way: bool) -> Result<Intent> {
    // Every layer is rebased, so every layer must be in the tree to show its conflicts.
    let selection = all_layers(&workspace.setup()?);
    let waives: &[Guard] = if is_under_way {
        &[Guard::Lock, Guard::NoRebase]
    } else {
        &[Guard::Lock]
    };
    Ok(Intent {
        selection: Some(selection),
        waives,
        ..Intent::default()
    })
}

pub struct Options<'a> {
    /// The new baseline. A folder is relative to `from`.
    pub onto: Option<&'a str>,
    pub from: &'a Path,
    /// Chooses among several baselines.
    pub name: Option<&'a str>,
    /// A parent fork's new programs may run.
    pub trust: bool,
    /// Only report what would happen.
    pub is_dry_run: bool,
}

/// Starts a rebase. Returns `None` if there is no `onto` and the baselines still match the lock.
pub fn start(workspace: &Workspace, options: &Options) -> Result<Option<Rebased>> {
    let Options {
        onto,
        from,
        name,
        trust,
        is_dry_run,
    } = *options;
    let intent = Intent {
        // Even a dry run needs the new baseline, which a program may make.
        consent: Some(if trust { Consent::All } else { Consent::Own }),
        is_dry_run,
        ..intent(workspace, false)?
    };
    let (done, committed) = workspace.transact(intent, |draft| {
        let setup = draft.setup()?;
        let chosen = (onto.is_some() || name.is_some())
            .then(|| {
                target::choose(
                    &setup.settings,
                    name.or(onto.and_then(|onto| target::owner_of(&setup.settings, onto))),
                )
            })
            .transpose()?;
        refuse_if_parked(&setup)?;
        let working = draft.working()?;
        let old_lock = old_lock(&working.snapshot)?;
        if !baselines_changed(&old_lock, &working.snapshot, chosen)? && onto.is_none() {
            return Ok(None);
        }
        rebase_record::clear(draft)?;
        let old = OldBaseline::find(draft, &old_lock)?;
        let before = unedited_state(&setup, &working, &old)?;
        let target = chosen
            .zip(onto)
            .map(|(index, onto)| target::open(draft, index, onto, from))
            .transpose()?;

        let mut moved = draft.clone();
        let merged = Merged::merge(&mut moved, &old, target.as_ref())?;
        if merged.conflicts.is_empty()
            && errors_among(&merged.proof.generation.violations).is_empty()
        {
            *draft = moved;
            return finish(draft, merged, target.as_ref()).map(Some);
        }
        // The merged layers keep our side of a conflict only for now, so how they store it is of no interest.
        let rules = &merged.snapshot.rules;
        let is_in_conflict = |file: &String| {
            let mut conflicts = merged.conflicts.iter();
            conflicts.any(|conflict| rules.tree_file(&conflict.path) == *file)
        };
        for warning in moved.reports() {
            if warning.code != STYLE_LOST || !warning.file.as_ref().is_some_and(is_in_conflict) {
                draft.report(warning.clone());
            }
        }
        stop::stop(draft, merged, &old_lock, target, before).map(Some)
    })?;
    let done = done.map(|done| done.completed(committed));
    if !is_dry_run && done.as_ref().is_some_and(|done| done.is_finished) {
        warn_of_unused_crates(workspace)?;
    }
    Ok(done)
}

/// Ends the rebase: removes its record, and has the tree generated from the rebased layers.
fn finish(draft: &mut Draft, merged: Merged, target: Option<&Target>) -> Result<Rebased> {
    rebase_record::clear(draft)?;
    draft.plan_tree(TreePlan::Replace);
    Ok(Rebased {
        is_finished: true,
        overwritten: target.and_then(|target| target::folder_of(target, &merged.snapshot.settings)),
        moved: merged.moves,
        report: merged.report,
        ..Rebased::default()
    })
}

impl Rebased {
    /// Adds what is known only after the commit.
    fn completed(
        self,
        Committed {
            written, removed, ..
        }: Committed,
    ) -> Self {
        Self {
            written,
            removed,
            ..self
        }
    }
}

fn warn_of_unused_crates(workspace: &Workspace) -> Result<()> {
    let setup = workspace.setup()?;
    for fault in patched_crates::unused(setup.root(), &setup.settings) {
        workspace.feedback.report(fault.tolerated());
    }
    Ok(())
}

fn old_lock(snapshot: &Snapshot) -> Result<Lock> {
    snapshot
        .lock
        .as_deref()
        .map_or_else(|| Ok(snapshot.new_lock()), Lock::parse)
}

fn refuse_if_parked(setup: &Setup) -> Result<()> {
    let parked = setup.files.parked()?;
    if parked.is_empty() {
        return Ok(());
    }
    let error = NOT_READY
        .error(
            "the last rebase still has conflicts that `patcher rebase --park` set aside for later",
        )
        .note(list_some(parked));
    Err(error
        .help("resolve each conflict as its `.conflict` file describes, then delete that file")
        .into())
}

/// Returns whether the baselines differ from the lock. If the user has `chosen` one, fails if any other differs.
fn baselines_changed(old_lock: &Lock, snapshot: &Snapshot, chosen: Option<usize>) -> Result<bool> {
    let (locked, named) = (&old_lock.baselines, snapshot.new_lock().baselines);
    let is_other = |&(index, baseline): &(usize, _)| {
        chosen.is_some_and(|chosen| chosen != index) && !locked.contains(baseline)
    };
    let errors = named
        .iter()
        .enumerate()
        .filter(is_other)
        .map(|(_, baseline)| {
            BASELINE_CHANGED
                .error(format!("baseline `{}` has changed too", baseline.name))
                .in_file(LOCK_FILE)
                .help(
                    "undo the change to that baseline. To move to all the changed baselines at \
                     once, run `patcher rebase` without arguments",
                )
        });
    Failure::unless_empty(errors.collect()).map(|()| *locked != named)
}

/// Returns the state of the tree before the rebase. Fails if the tree has unextracted edits.
fn unedited_state(setup: &Setup, working: &WorkingCopy, old: &OldBaseline) -> Result<State> {
    let mut state = stored_state(setup).unwrap_or_else(|| State {
        tree: setup.settings.tree.to_string(),
        ..State::default()
    });
    match &working.state {
        Some(known) => state.files.clone_from(&known.files),
        None if working.tree.is_empty() => (state.files, state.fingerprint) = Default::default(),
        None => {
            let blobs = BlobStore {
                snapshot: &old.snapshot,
                pack: &working.pack,
            };
            state.files = blobs.generate(OnMiss::Skip, setup.files.feedback)?.files;
        }
    }
    let edited = working.edited(&state.files)?;
    if edited.is_empty() {
        return Ok(state);
    }
    let error = NOT_READY
        .error(format!(
            "the tree has unextracted edits in {}",
            count(edited.len(), "file")
        ))
        .note(list_some(edited))
        .help(
            "run `patcher extract-patches` to keep the edits, or `patcher bootstrap --force` to \
             back them up and discard them. Both commands need the old baseline, so put it back \
             first if you have already changed it",
        );
    Err(error.into())
}
