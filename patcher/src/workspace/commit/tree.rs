//! What becomes of the tree when a draft is written.

use std::collections::{BTreeMap, BTreeSet};

use super::new_tree::NewTree;
use super::{judge, lost, prove_alone};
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
use crate::workspace::working_copy::{Outcome, STATE_LOST, WorkingCopy, clashes};

#[derive(Clone)]
pub enum TreePlan {
    /// It stays as it is, and may fall behind the layers.
    Leave,
    /// It is brought to what the draft generates, and keeps its edits.
    Update {
        /// Discard the edits, after saving them.
        force: bool,
        /// Write what applies, and conflict markers for the rest. The draft is written despite those errors.
        conflicts: bool,
    },
    /// The draft has taken in its edits. At `outdated` it is not what the layers now make.
    Absorb {
        outdated: BTreeSet<TreePath>,
        /// If it has taken in only some.
        withheld: Option<Withheld>,
    },
    /// It becomes what the draft generates. The command has taken in or saved its edits.
    Replace,
    /// It gets these files, and with a `state`, another record of how it was made.
    Set {
        writes: BTreeMap<TreePath, TreeWrite>,
        state: Option<State>,
    },
}

/// What keeps the edits that an extract leaves alone.
#[derive(Clone)]
pub struct Withheld {
    pub writes: BTreeMap<TreePath, TreeWrite>,
    /// Edited files for which the layers have something new. They stay as they were generated, for a later merge.
    pub behind: Vec<TreePath>,
}

#[derive(Clone)]
pub enum TreeWrite {
    /// What the new state has at the path, or nothing.
    Generated,
    /// The same, where that holds an edit which only the draft's layers have.
    Absorbed,
    /// Something that no layer makes; `None` removes the file.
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
    /// The new files that were not taken in, as they are no source.
    pub left_out: LeftOut,
    /// Where discarded edits were saved.
    pub saved: Option<String>,
    /// The files that lost text which neither the layers nor the baseline hold.
    pub lost: Vec<TreePath>,
}

/// A [`TreePlan`], worked out.
#[derive(Default)]
pub(super) struct TreeChange {
    pub writes: BTreeMap<TreePath, TreeWrite>,
    pub state: Option<State>,
    pub new_tree: Option<NewTree>,
    /// For each file that lost text, the record against which that text is an edit.
    pub lost: BTreeMap<TreePath, Option<Record>>,
    pub report: TreeReport,
}

pub(super) fn work_out(draft: &mut Draft, transaction: Option<&Transaction>) -> Result<TreeChange> {
    let mut change = match std::mem::replace(&mut draft.tree, TreePlan::Leave) {
        TreePlan::Leave => return prove_alone(draft).map(|()| TreeChange::default()),
        TreePlan::Update { force, conflicts } => update(draft, force, conflicts, transaction)?,
        TreePlan::Absorb { outdated, withheld } => absorb(draft, outdated, withheld)?,
        TreePlan::Replace => replace(draft)?,
        TreePlan::Set { writes, state } => prove_alone(draft).map(|()| TreeChange {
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
    let in_the_way = left_out.filter(|path| change.writes.contains_key(*path)).map(|path| {
        IN_THE_WAY
            .error("the fork now has a file here, where the tree holds one that was left out as ignored or left by a tool")
            .in_file(working.snapshot.rules.tree_file(path))
            .help("move yours away, then try again")
    });
    Failure::unless_empty(in_the_way.collect())?;
    for (path, write) in &change.writes {
        let report = &mut change.report;
        if write.identity(path, files).is_some() {
            &mut report.written
        } else {
            &mut report.removed
        }
        .push(path.clone());
    }
    change.report.lost = change.lost.keys().cloned().collect();
    Ok(change)
}

impl TreeWrite {
    /// Of the file that is written, if `files` are the new state's.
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

/// The whole tree that the draft makes, once it has passed the proof.
fn generate(draft: &mut Draft, conflicts: bool, new_tree: Option<&NewTree>) -> Result<State> {
    let on_miss = if conflicts {
        OnMiss::DrawConflict
    } else {
        OnMiss::Skip
    };
    let generated = draft.generate_with(on_miss, &|path, file| {
        new_tree.iter().for_each(|tree| tree.offer(path, file))
    })?;
    let mut proof = draft.take_generated(generated);
    let generation = &mut proof.generation;
    let (is_clean, is_whole, draws_conflicts) = (
        generation.is_clean(),
        generation.require_whole().is_ok(),
        !generation.drawn.is_empty(),
    );
    if conflicts {
        let help =
            "the tree has conflict markers there: resolve them, then run `patcher extract-patches`";
        generation
            .drawn
            .iter_mut()
            .for_each(|drawn| drawn.help = Some(help.to_owned()));
        draft.reports.extend(generation.take_diagnostics());
    }
    judge(draft, &mut proof)?;
    let snapshot = draft.snapshot()?;
    let state = state_of(
        &snapshot,
        snapshot.fingerprint(),
        proof.generation,
        is_clean,
    );
    Ok(State {
        fingerprint: state.fingerprint.filter(|_| is_whole),
        draws_conflicts,
        ..state
    })
}

fn update(
    draft: &mut Draft,
    force: bool,
    conflicts: bool,
    transaction: Option<&Transaction>,
) -> Result<TreeChange> {
    let (working, setup) = (draft.working()?, draft.setup()?);
    if let Some(lock) = Some(draft.snapshot()?)
        .filter(|snapshot| snapshot.lock.is_none())
        .map(|snapshot| snapshot.new_lock())
    {
        draft.put_lock(&lock)?;
    }
    let new_tree = transaction
        .map(|transaction| NewTree::begin(&setup, transaction))
        .transpose()?
        .flatten();
    let state = generate(draft, conflicts, new_tree.as_ref())?;
    let (snapshot, current) = (draft.snapshot()?, &state.files);
    let mut report = TreeReport {
        files: current.len(),
        ..TreeReport::default()
    };

    let generated = working.state.as_ref().map_or(current, |state| &state.files);
    let outcomes: BTreeMap<TreePath, Outcome> = if force || working.tree.is_empty() {
        if force {
            report.saved = draft.rescue(None, working.entries_at(working.edited(generated)?));
        }
        working
            .unlike(current)
            .into_iter()
            .map(|path| (path.clone(), Outcome::Update))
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
        .filter(|(_, outcome)| !matches!(outcome, Outcome::Update))
        .map(|(path, _)| path.clone())
        .collect();
    if working.state.is_none() && !report.kept.is_empty() {
        draft.report(left_alone(&report.kept));
        return Ok(TreeChange {
            report,
            ..TreeChange::default()
        });
    }
    if conflicts {
        let help = "settle the file in the tree, then run `patcher extract-patches`";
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
            Outcome::Update => Some((path, TreeWrite::Generated)),
            Outcome::Merge(file) | Outcome::Clash(_, Some(file)) => {
                Some((path, TreeWrite::Edited(Some(Entry::of_tree(file)))))
            }
            Outcome::Keep | Outcome::Clash(_, None) => None,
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

fn paths_after(
    working: &WorkingCopy,
    current: &Records,
    outcomes: &BTreeMap<TreePath, Outcome>,
) -> BTreeMap<TreePath, ()> {
    let stays = |path: &&TreePath| match outcomes.get(*path) {
        None | Some(Outcome::Update) => current.contains_key(*path),
        Some(_) => working.tree.contains_key(*path),
    };
    current
        .keys()
        .chain(outcomes.keys())
        .filter(stays)
        .map(|path| (path.clone(), ()))
        .collect()
}

fn left_alone(edited: &[TreePath]) -> Diagnostic {
    STATE_LOST
        .warning("the tree differs from the patches, and there is no record of how it was made; it is left as it is")
        .note(format!("it differs in {}", list_some(edited)))
        .help("run `patcher extract-patches` if these are your edits, or `patcher bootstrap --force` to set them aside")
}

/// Only the families that the draft rewrote are generated. Unless edits are withheld, any other that had a diagnostic is among them.
fn absorb(
    draft: &mut Draft,
    outdated: BTreeSet<TreePath>,
    withheld: Option<Withheld>,
) -> Result<TreeChange> {
    let (working, feedback) = (draft.working()?, draft.feedback());
    let mut proof = draft.prove(Some(&working.pack))?;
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
    for (all, proven) in [
        (&mut files, &mut generation.files),
        (&mut pristine, &mut generation.pristine),
    ] {
        proof
            .paths
            .iter()
            .filter(|path| !proven.contains_key(*path))
            .for_each(|path| _ = all.remove(path));
        all.extend(std::mem::take(proven));
        std::mem::swap(all, proven);
    }
    if adds_paths || !was_clean {
        generation
            .problems
            .extend(snapshot.path_problems(&generation.files));
    }
    let is_clean = generation.is_clean();
    judge(draft, &mut proof)?;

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
        state.fingerprint.take_if(|_| !behind.is_empty());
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

fn replace(draft: &mut Draft) -> Result<TreeChange> {
    let (working, state) = (draft.working()?, generate(draft, false, None)?);
    let writes = working
        .unlike(&state.files)
        .into_iter()
        .map(|path| (path.clone(), TreeWrite::Generated))
        .collect();
    Ok(TreeChange {
        writes,
        state: Some(state),
        ..TreeChange::default()
    })
}
