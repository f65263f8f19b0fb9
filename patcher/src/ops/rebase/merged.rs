//! Merges a draft's layers onto the new baseline. In the draft, every conflict is resolved in the fork's
//! favour. The conflicts are returned separately, to be drawn in the tree.

use crate::core::likeness::Measure;
use crate::core::rebase::report::{Obsolete, Report};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;
use std::sync::{Arc, Mutex, PoisonError};

use super::old_baseline::OldBaseline;
use super::target;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::family::{Generated, MOD_CLASH};
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::merge::Merger;
use crate::core::rebase::moves;
use crate::core::rebase::moves::Moves;
use crate::core::text::TextRule;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Listing};
use crate::sys::state::Records;
use crate::workspace::draft::Draft;
use crate::workspace::draft::proof::ProofReport;
use crate::workspace::generate::BlobStore;
use crate::workspace::rebase_record::Target;

pub struct Merged {
    pub conflicts: Vec<ConflictedFile>,
    pub moves: Moves,
    pub report: Report,
    /// The fork after the merge.
    pub snapshot: Arc<Snapshot>,
    pub proof: Arc<ProofReport>,
}

impl Merged {
    /// Rebases `draft` from `old` onto `target`, or without one, onto the baseline that the settings now give.
    pub fn merge(draft: &mut Draft, old: &OldBaseline, target: Option<&Target>) -> Result<Self> {
        target.map_or(Ok(()), |target| target::apply(draft, target))?;
        let new = draft.snapshot()?;
        draft.put_lock(&new.new_lock().with_excuses(new.rules.excuses.clone()))?;
        draft.prove_all();

        let measure = learn_headers(&old.snapshot)?;
        let moves = find_moves(old, &new.baseline, &measure)?;
        let groups = old.snapshot.groups(
            old.snapshot.layer_files.keys(),
            &moves.iter().collect::<Vec<_>>(),
        );
        let merger = Merger {
            rules: &new.rules,
            shown: &new.shown,
            moves: &moves,
            measure: &measure,
        };
        let found = Mutex::new((Vec::new(), Report::default()));
        draft.rewrite("Merging", &groups, |group, new_sources| {
            let merged = merger.family(group, &old.snapshot.sources(group)?, new_sources)?;
            let (conflicts, report) = &mut *found.lock().unwrap_or_else(PoisonError::into_inner);
            conflicts.extend(merged.conflicts);
            report.extend(merged.report);
            Ok(merged.rewritten)
        })?;
        let (mut conflicts, mut report) =
            found.into_inner().unwrap_or_else(PoisonError::into_inner);
        conflicts.sort_by(|a, b| a.path.cmp(&b.path));
        let proof = generate(draft)?;
        let snapshot = draft.snapshot()?;
        let emptied = &layers_in_use(&old.snapshot) - &layers_in_use(&snapshot);
        report
            .obsolete
            .extend(emptied.into_iter().map(|layer| Obsolete {
                path: None,
                line: None,
                layer: layer.to_owned(),
            }));
        report.sort();
        Ok(Self {
            conflicts,
            moves,
            report,
            snapshot,
            proof,
        })
    }

    /// Returns the records of the merged tree, with conflict markers in the conflicted files.
    pub fn drawn(&self, blobs: BlobStore) -> Result<Records> {
        let mut records = self.proof.generation.files.clone();
        for (path, file) in self.conflicts.iter().flat_map(|conflict| &conflict.drawn) {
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

fn layers_in_use(snapshot: &Snapshot) -> BTreeSet<&str> {
    let files = snapshot.layer_files.values().flatten();
    files
        .map(|file| snapshot.rules.stack[file.layer].name.as_str())
        .collect()
}

/// Samples the baseline's files of each extension that the layers patch, to learn the lines that most of them
/// start with. A shared licence header then does not make two short files look like a move.
fn learn_headers(old: &Snapshot) -> Result<Measure> {
    const SAMPLE: usize = 16;
    let kind = |path: &TreePath| {
        path.file_name()
            .rsplit_once('.')
            .map(|(_, extension)| extension.to_owned())
    };
    let mut by_kind: BTreeMap<_, Vec<_>> = old
        .layer_files
        .keys()
        .map(|path| (kind(path), Vec::new()))
        .collect();
    for (path, entry) in old
        .baseline
        .iter()
        .filter(|(_, entry)| !entry.facts.is_binary)
    {
        if let Some(files) = by_kind.get_mut(&kind(path)) {
            files.push((path, entry));
        }
    }
    let samples = by_kind.values().map(|files| {
        let spread = files.iter().step_by(files.len().div_ceil(SAMPLE).max(1));
        spread
            .map(|&(path, entry)| Ok((path, entry.read()?)))
            .collect()
    });
    Ok(Measure::learnt_from(
        &samples.collect::<Result<Vec<_>>>()?,
        &old.rules.text,
    ))
}

/// Generates the draft's tree, and fails unless all of its layers apply.
pub fn generate(draft: &mut Draft) -> Result<Arc<ProofReport>> {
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
        .require_applied()
        .map_err(|failure| failure.map(explain))
        .map(|()| proof)
}

/// Finds where upstream moved the files that the layers use.
///
/// All removed files are matched against all added ones, even those that no layer uses, so that a patched file
/// does not take the place of a better match. A file that the fork added follows its folder:
///
/// ```text
/// upstream moves    src/world/*.rs      to engine/world/*.rs
/// so the fork's     src/world/fog.rs    goes to engine/world/fog.rs
/// ```
fn find_moves(
    OldBaseline {
        snapshot: old,
        lost,
    }: &OldBaseline,
    new: &Listing,
    measure: &Measure,
) -> Result<Moves> {
    let used: BTreeSet<TreePath> = old.patched_groups().into_iter().flatten().collect();
    let is_gone = |path: &TreePath| !new.contains_key(path);
    let (theirs, own): (Vec<_>, Vec<_>) = used
        .iter()
        .partition(|path| old.baseline.contains_key(*path));
    // The files that the fork added to a folder which upstream no longer has, each with that folder.
    let left_behind: Vec<(&TreePath, &str)> = own
        .into_iter()
        .filter_map(|path| {
            let mut folders = path.folders().rev();
            let folder =
                folders.find(|folder| files_below(folder, &old.baseline).next().is_some())?;
            files_below(folder, new)
                .next()
                .is_none()
                .then_some((path, folder))
        })
        .collect();
    if !theirs.into_iter().any(is_gone) && left_behind.is_empty() {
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
        measure,
    );
    let followers: Moves = left_behind
        .into_iter()
        .filter_map(|(path, folder)| {
            let to =
                moves::with_its_folder(path, folder, files_below(folder, &old.baseline), &moves)?;
            let keeps_its_rule = old.rules.text.rule(path) == old.rules.text.rule(&to);
            keeps_its_rule.then(|| (path.clone(), to))
        })
        .collect();
    moves.extend(followers);
    moves.retain(|from, to| used.contains(from) && is_free(old, from, to));
    Ok(moves)
}

fn files_below<'l>(
    folder: &str,
    files: &'l Listing,
) -> impl Iterator<Item = &'l TreePath> + use<'l> {
    // `0` is the character after `/`, so this range holds exactly the keys that start with `folder/`.
    let (first, end) = (format!("{folder}/"), format!("{folder}0"));
    let below = files.range::<str, _>((Bound::Included(&*first), Bound::Excluded(&*end)));
    below.map(|(path, _)| path)
}

/// Returns whether a file can move to `to`: no layer has a file there, or the lowest one makes this same move.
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
