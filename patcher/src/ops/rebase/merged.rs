//! Moves a draft's layers onto the new baseline, with every conflict settled our way.
//! `--continue` works out the very same again, and adds what the tree holds by then.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::old_baseline::OldBaseline;
use super::target;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::family::{Generated, Group, MOD_CLASH};
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rebase::conflict::{Conflict, ConflictSummary};
use crate::core::rebase::merge::Merger;
use crate::core::rebase::moves;
use crate::core::rebase::moves::Moves;
use crate::core::text::TextRule;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Listing};
use crate::sys::state::Records;
use crate::workspace::draft::Draft;
use crate::workspace::draft::proof::Proof;
use crate::workspace::generate::BlobStore;
use crate::workspace::rebase_record::Target;

pub struct Merged {
    /// Each with the paths of its family on the old baseline.
    pub conflicts: Vec<(Conflict, Group)>,
    pub moves: Moves,
    pub snapshot: Arc<Snapshot>,
    pub proof: Arc<Proof>,
}

impl Merged {
    /// Without a `target`, the new baseline is the one that the settings name.
    pub fn work_out(draft: &mut Draft, old: &OldBaseline, target: Option<&Target>) -> Result<Self> {
        target.map_or(Ok(()), |target| target::apply(draft, target))?;
        let new = draft.snapshot()?;
        draft.put_lock(&new.new_lock().with_excuses(new.rules.excuses.clone()))?;
        draft.prove_all();

        let moves = find_moves(old, &new.baseline)?;
        let groups = old.snapshot.groups(
            old.snapshot.layer_files.keys(),
            &moves.iter().collect::<Vec<_>>(),
        );
        let (merger, conflicts) = (
            Merger {
                rules: &new.rules,
                shown: &new.shown,
                moves: &moves,
            },
            Mutex::new(Vec::new()),
        );
        draft.rewrite("Merging", &groups, |group, new_sources| {
            let (rewritten, found) =
                merger.family(group, &old.snapshot.sources(group)?, new_sources)?;
            conflicts
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(found.into_iter().map(|conflict| (conflict, group.clone())));
            Ok(rewritten)
        })?;
        let mut conflicts = conflicts
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        conflicts.sort_by(|(a, _), (b, _)| a.summary.path.cmp(&b.summary.path));
        let proof = generate(draft)?;
        Ok(Self {
            conflicts,
            moves,
            snapshot: draft.snapshot()?,
            proof,
        })
    }

    pub fn summaries(&self) -> Vec<ConflictSummary> {
        self.conflicts
            .iter()
            .map(|(conflict, _)| conflict.summary.clone())
            .collect()
    }

    /// The merged tree with the conflicts drawn in it.
    pub fn drawn(&self, blobs: BlobStore) -> Result<Records> {
        let mut records = self.proof.generation.files.clone();
        for (path, file) in self
            .conflicts
            .iter()
            .flat_map(|(conflict, _)| &conflict.drawn)
        {
            let inherits_style = records
                .get(path)
                .is_some_and(|record| record.inherits_style);
            records.insert(
                path.clone(),
                blobs.record(&Generated {
                    file: file.clone(),
                    inherits_style,
                })?,
            );
        }
        Ok(records)
    }
}

/// Fails unless the draft's layers apply.
pub fn generate(draft: &mut Draft) -> Result<Arc<Proof>> {
    let proof = draft.generate()?;
    let explain = |problem: Diagnostic| {
        match problem.note("it would be so on the new baseline") {
        clash if clash.code == MOD_CLASH => {
            clash.help("disable one of the two, bootstrap and rebase again; then mend it from `patcher bootstrap --conflicts --with MOD`")
        }
        problem => problem,
    }
    };
    proof
        .generation
        .require_whole()
        .map_err(|failure| failure.map(explain))
        .map(|()| proof)
}

/// Where the files that the layers use have gone. Files that they do not use compete for the same places.
fn find_moves(
    OldBaseline {
        snapshot: old,
        lost,
    }: &OldBaseline,
    new: &Listing,
) -> Result<Moves> {
    let used: BTreeSet<TreePath> = old.patched_groups().into_iter().flatten().collect();
    let is_gone = |path: &TreePath| !new.contains_key(path);
    if !used
        .iter()
        .any(|path| old.baseline.contains_key(path) && is_gone(path))
    {
        return Ok(Moves::new());
    }
    let taken: HashSet<&str> = lost
        .iter()
        .filter(|(path, _)| is_gone(path))
        .map(|(_, hash)| &hash[..])
        .collect();
    let gone = old.baseline.iter().filter(|(path, _)| is_gone(path));
    let added = new.iter().filter(|(path, entry)| {
        !old.baseline.contains_key(*path)
            && !lost.contains_key(*path)
            && !taken.contains(&entry.facts.normalised().short()[..])
    });
    let read = |(path, entry): (_, &Entry)| Ok((path, entry.read()?));
    let mut moves = moves::find(
        gone.map(read).collect::<Result<_>>()?,
        added.map(read).collect::<Result<_>>()?,
        &old.rules.text,
    );
    moves.retain(|from, to| used.contains(from) && is_free(old, from, to));
    Ok(moves)
}

/// Whether the layers have nothing at `to`, unless they make the very same move.
fn is_free(old: &Snapshot, from: &TreePath, to: &TreePath) -> bool {
    let Some(lowest) = old.layer_files.get(to).and_then(|files| files.first()) else {
        return true;
    };
    let patch = lowest
        .entry
        .read()
        .ok()
        .and_then(|file| Patch::parse("", file.content.bytes()?, TextRule::Auto).ok());
    patch.is_some_and(|patch| patch.operation == Operation::Rename(from.clone()))
}
