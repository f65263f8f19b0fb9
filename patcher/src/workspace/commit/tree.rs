//! Proves a draft, and works out which files of the tree its commit writes and what the new state is.

use std::collections::{BTreeMap, BTreeSet};

use super::lost;
use super::new_tree::NewTree;
use super::verdict::{enforce, prove_without_tree};
use crate::core::diagnostic::{Diagnostic, Failure, Result, list_some};
use crate::core::family::OnMiss;
use crate::core::file::{Digest, Identity};
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::sys::journal::IN_THE_WAY;
use crate::sys::journal::Transaction;
use crate::sys::scan::Entry;
use crate::sys::state::{Record, Records, State};
use crate::workspace::draft::Draft;
use crate::workspace::generate::{BlobStore, Generation};
use crate::workspace::source_files::LeftOut;
use crate::workspace::working_copy::{Reconciled, STATE_LOST, WorkingCopy, clashes};

/// What a command wants done to the tree.
#[derive(Clone, Default)]
pub enum TreePlan {
    /// Leave the tree alone, even if it falls behind the layers.
    #[default]
    Leave,
    /// Bring the tree up to date with the draft, merging the user's edits into it, as `bootstrap` does.
    Update {
        /// Back up the edits and discard them.
        force: bool,
        /// Write conflict markers for what does not apply or merge. The draft is written despite those errors.
        conflicts: bool,
    },
    /// Record that the draft's layers now hold the tree's edits, as an extract does.
    Absorb {
        /// The paths where the tree differs from what the layers now generate, and has to be written.
        outdated: BTreeSet<TreePath>,
        /// Set if only some of the edits were extracted.
        withheld: Option<Withheld>,
    },
    /// Overwrite the tree with what the draft generates. The command must have extracted or saved the edits.
    Replace,
    /// Write exactly these files, and replace the state if one is given.
    Set {
        writes: BTreeMap<TreePath, TreeWrite>,
        state: Option<State>,
    },
}

/// What a partial extract has to do to preserve the edits that it leaves in the tree.
#[derive(Clone)]
pub struct Withheld {
    pub writes: BTreeMap<TreePath, TreeWrite>,
    /// Edited files that the layers have changed too. Their old records stay in the state, as the merge base
    /// for a later bootstrap.
    pub behind: Vec<TreePath>,
}

/// The new content of one path of the tree.
#[derive(Clone)]
pub enum TreeWrite {
    /// The file that the new state records, or no file.
    Generated,
    /// Like `Generated`, but the file holds an edit that was only just extracted, so it is flushed to disk.
    Absorbed,
    /// Content that the layers do not generate. `None` removes the file.
    Edited(Option<Entry>),
}

#[derive(Default)]
pub struct TreeReport {
    /// How many files the layers generate.
    pub files: usize,
    pub written: Vec<TreePath>,
    pub removed: Vec<TreePath>,
    /// Unextracted edits that are still in the tree.
    pub kept: Vec<TreePath>,
    /// The new files that were not extracted because they are leftovers.
    pub left_out: LeftOut,
    /// Where discarded edits were saved.
    pub saved: Option<String>,
    /// The files that lost text which neither the layers nor the baseline hold. The history keeps it.
    pub lost: Vec<TreePath>,
}

/// The writes that carry out a [`TreePlan`].
#[derive(Default)]
pub(super) struct TreeChange {
    pub writes: BTreeMap<TreePath, TreeWrite>,
    pub state: Option<State>,
    pub new_tree: Option<NewTree>,
    /// For each file that lost text, its record without that text. An undo brings the text back as an edit of this.
    pub lost: BTreeMap<TreePath, Option<Record>>,
    pub report: TreeReport,
}

/// Proves `draft` in the way that its [`TreePlan`] needs, and returns the writes for that plan.
pub(super) fn prove_and_plan(
    draft: &mut Draft,
    transaction: Option<&Transaction>,
) -> Result<TreeChange> {
    let mut change = match std::mem::take(&mut draft.effects.tree) {
        TreePlan::Leave => return prove_without_tree(draft).map(|()| TreeChange::default()),
        TreePlan::Update { force, conflicts } => update(draft, force, conflicts, transaction)?,
        TreePlan::Absorb { outdated, withheld } => absorb(draft, outdated, withheld)?,
        TreePlan::Replace => replace(draft)?,
        TreePlan::Set { writes, state } => prove_without_tree(draft).map(|()| TreeChange {
            writes,
            state,
            ..TreeChange::default()
        })?,
    };
    let working = draft.working()?;
    let files = change.state.as_ref().map(|state| &state.files);
    change.writes.retain(|path, write| {
        write.identity(path, files) != working.tree.get(path).map(Entry::identity)
    });
    let left_out = working.left_out.files.iter();
    let in_the_way = left_out
        .filter(|path| change.writes.contains_key(*path))
        .map(|path| {
            IN_THE_WAY
                .error(
                    "the fork now generates a file at this path, but the tree already has a \
                     file there that patcher treats as ignored or as a tool's output",
                )
                .in_file(working.snapshot.rules.tree_file(path))
                .help("move the existing file somewhere else, then try again")
        });
    Failure::unless_empty(in_the_way.collect())?;
    for (path, write) in &change.writes {
        match write.identity(path, files) {
            Some(_) => change.report.written.push(path.clone()),
            None => change.report.removed.push(path.clone()),
        }
    }
    change.report.lost = change.lost.keys().cloned().collect();
    Ok(change)
}

impl TreeWrite {
    /// Returns the identity of the file to write, given the new state's `files`.
    pub(super) fn identity(&self, path: &TreePath, files: Option<&Records>) -> Option<Identity> {
        match self {
            Self::Generated | Self::Absorbed => files?.get(path).map(Record::identity),
            Self::Edited(entry) => entry.as_ref().map(Entry::identity),
        }
    }
}

fn state_of(
    snapshot: &Snapshot,
    fingerprint: Digest,
    generation: Generation,
    is_clean: bool,
) -> State {
    State {
        tree: snapshot.rules.tree.clone(),
        selection: snapshot.selection.clone(),
        fingerprint: Some(fingerprint),
        is_clean,
        draws_conflicts: false,
        files: generation.files,
        pristine: generation.pristine,
    }
}

/// Proves the draft, generates its whole tree, and returns the state that describes that tree.
fn generate(draft: &mut Draft, conflicts: bool, new_tree: Option<&NewTree>) -> Result<State> {
    let on_miss = if conflicts {
        OnMiss::DrawConflict
    } else {
        OnMiss::Skip
    };
    let mut proof = draft.take_generated(on_miss, &|path, file| {
        if let Some(new_tree) = new_tree {
            new_tree.write_early(path, file);
        }
    })?;
    let generation = &mut proof.generation;
    let is_clean = generation.is_clean();
    let is_whole = generation.require_applied().is_ok();
    let draws_conflicts = !generation.drawn.is_empty();
    if conflicts {
        let help = "resolve the conflict markers in the tree's copy of the file, then run \
             `patcher extract-patches`";
        for drawn in &mut generation.drawn {
            drawn.help = Some(help.to_owned());
        }
        draft.reports.extend(generation.take_diagnostics());
    }
    enforce(draft, &mut proof)?;
    let snapshot = draft.snapshot()?;
    let mut state = state_of(
        &snapshot,
        snapshot.fingerprint(),
        proof.generation,
        is_clean,
    );
    state.draws_conflicts = draws_conflicts;
    if !is_whole {
        // The tree lacks the patches that failed, so it must never count as up to date.
        state.fingerprint = None;
    }
    Ok(state)
}

/// Carries out [`TreePlan::Update`].
fn update(
    draft: &mut Draft,
    force: bool,
    conflicts: bool,
    transaction: Option<&Transaction>,
) -> Result<TreeChange> {
    let working = draft.working()?;
    let setup = draft.setup()?;
    if draft.snapshot()?.lock.is_none() {
        let lock = draft.snapshot()?.new_lock();
        draft.put_lock(&lock)?;
    }
    let new_tree = transaction
        .map(|transaction| NewTree::begin(&setup, &*draft.snapshot()?, transaction))
        .transpose()?
        .flatten();
    let state = generate(draft, conflicts, new_tree.as_ref())?;
    let snapshot = draft.snapshot()?;
    let current = &state.files;
    let mut report = TreeReport {
        files: current.len(),
        ..TreeReport::default()
    };

    let generated = working.state.as_ref().map_or(current, |state| &state.files);
    let outcomes: BTreeMap<TreePath, Reconciled> = if force || working.tree.is_empty() {
        if force {
            report.saved = draft.back_up(None, working.entries_at(working.edited(generated)?));
        }
        working
            .differing_paths(current)
            .into_iter()
            .map(|path| (path.clone(), Reconciled::Update))
            .collect()
    } else {
        working.reconcile(
            generated,
            current,
            BlobStore {
                snapshot: &snapshot,
                pack: &working.pack,
            },
        )?
    };
    report.kept = outcomes
        .iter()
        .filter(|(_, outcome)| !matches!(outcome, Reconciled::Update))
        .map(|(path, _)| path.clone())
        .collect();
    if working.state.is_none() && !report.kept.is_empty() {
        draft.report(unknown_origin_warning(&report.kept));
        return Ok(TreeChange {
            report,
            ..TreeChange::default()
        });
    }
    if conflicts {
        let help = "resolve the conflict in the tree's copy of the file, then run `patcher \
             extract-patches`";
        draft
            .reports
            .extend(clashes(&outcomes).into_iter().map(|clash| clash.help(help)));
    } else {
        Failure::unless_empty(clashes(&outcomes))?;
    }
    if !report.kept.is_empty() {
        Failure::unless_empty(
            snapshot.files_in_the_way(&paths_after(&working, current, &outcomes)),
        )?;
    }

    let writes = outcomes
        .into_iter()
        .filter_map(|(path, outcome)| match outcome {
            Reconciled::Update => Some((path, TreeWrite::Generated)),
            Reconciled::Merge(file) | Reconciled::Clash(_, Some(file)) => {
                Some((path, TreeWrite::Edited(Some(Entry::of_tree(file)))))
            }
            Reconciled::Keep | Reconciled::Clash(_, None) => None,
        });
    let writes: BTreeMap<_, _> = writes.collect();
    let changes_layers = draft.needs_proof() && working.state.is_some();
    let lost = lost::find(
        draft,
        &writes,
        if changes_layers {
            working.current(draft.feedback())?
        } else {
            current
        },
    )?;
    Ok(TreeChange {
        writes,
        state: Some(state),
        new_tree,
        lost,
        report,
    })
}

/// Returns the paths that the tree will have once `outcomes` are carried out.
fn paths_after(
    working: &WorkingCopy,
    current: &Records,
    outcomes: &BTreeMap<TreePath, Reconciled>,
) -> BTreeMap<TreePath, ()> {
    let stays = |path: &&TreePath| match outcomes.get(*path) {
        None | Some(Reconciled::Update) => current.contains_key(*path),
        Some(_) => working.tree.contains_key(*path),
    };
    current
        .keys()
        .chain(outcomes.keys())
        .filter(stays)
        .map(|path| (path.clone(), ()))
        .collect()
}

fn unknown_origin_warning(edited: &[TreePath]) -> Diagnostic {
    STATE_LOST
        .warning(
            "the tree differs from what the patches generate, and patcher does not know how \
             it was made, so it was left unchanged",
        )
        .note(format!("these files differ: {}", list_some(edited)))
        .help(
            "if the differences are your edits, run `patcher extract-patches` to keep them. To \
             set them aside and generate the tree again, run `patcher bootstrap --force`",
        )
}

/// Carries out [`TreePlan::Absorb`]. Only the families that the draft rewrote are generated, and the records
/// of the others are reused. A full extract rewrites every family that had a diagnostic, so none is missed.
fn absorb(
    draft: &mut Draft,
    outdated: BTreeSet<TreePath>,
    withheld: Option<Withheld>,
) -> Result<TreeChange> {
    let working = draft.working()?;
    let feedback = draft.feedback();
    let mut proof = draft.prove(Some(&working.pack), OnMiss::Skip)?;
    let snapshot = draft.snapshot()?;
    let before = || match working.state.as_ref().filter(|_| working.is_current) {
        Some(state) => Ok((state.files.clone(), state.pristine.clone(), state.is_clean)),
        None => working
            .regenerate(feedback)
            .map(|now| (now.files.clone(), now.pristine.clone(), now.is_clean())),
    };
    let (before, fingerprint) = rayon::join(before, || snapshot.fingerprint());
    let (mut files, mut pristine, was_clean) = before?;
    let generation = &mut proof.generation;
    let adds_paths = generation
        .files
        .keys()
        .any(|path| !files.contains_key(path));
    // Lay the proven records over the old ones, and leave the result in `generation`.
    for (all, proven) in [
        (&mut files, &mut generation.files),
        (&mut pristine, &mut generation.pristine),
    ] {
        for path in &proof.paths {
            if !proven.contains_key(path) {
                all.remove(path);
            }
        }
        all.extend(std::mem::take(proven));
        std::mem::swap(all, proven);
    }
    if adds_paths || !was_clean {
        generation
            .problems
            .extend(snapshot.path_problems(&generation.files));
    }
    let is_clean = generation.is_clean();
    enforce(draft, &mut proof)?;

    let write = |path: &TreePath| {
        if proof.paths.contains(path) {
            TreeWrite::Absorbed
        } else {
            TreeWrite::Generated
        }
    };
    let mut writes = outdated
        .into_iter()
        .map(|path| (path.clone(), write(&path)))
        .collect();
    let lost = lost::find(draft, &writes, working.current(feedback)?)?;
    let mut state = state_of(&snapshot, fingerprint, proof.generation, is_clean);
    if let Some(Withheld {
        writes: merged,
        behind,
    }) = withheld
    {
        writes.extend(merged);
        state.is_clean &= was_clean;
        state.draws_conflicts = working.on_miss() == OnMiss::DrawConflict;
        if !behind.is_empty() {
            state.fingerprint = None;
        }
        for path in behind {
            match working.generated(feedback)?.get(&path) {
                Some(record) => state.files.insert(path, record.clone()),
                None => state.files.remove(&path),
            };
        }
    }
    Ok(TreeChange {
        writes,
        state: Some(state),
        lost,
        ..TreeChange::default()
    })
}

/// Carries out [`TreePlan::Replace`].
fn replace(draft: &mut Draft) -> Result<TreeChange> {
    let working = draft.working()?;
    let state = generate(draft, false, None)?;
    let writes = working
        .differing_paths(&state.files)
        .into_iter()
        .map(|path| (path.clone(), TreeWrite::Generated))
        .collect();
    Ok(TreeChange {
        writes,
        state: Some(state),
        ..TreeChange::default()
    })
}
