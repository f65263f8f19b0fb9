//! Finds the files that upstream moved between the old baseline and the new one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use std::collections::HashSet;

use super::OldBaseline;
use crate::core::diagnostic::Result;
use crate::core::likeness::Measure;
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rebase::moves::{self, Moves};
use crate::core::text::TextRule;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Listing};

/// Samples the baseline's files of each extension that the layers patch, to learn the lines that most of them
/// start with. A shared licence header then does not make two short files look like a move.
pub fn learn_headers(old: &Snapshot) -> Result<Measure> {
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

/// Finds where upstream moved the files that the layers use.
///
/// All removed files are matched against all added ones, even those that no layer uses, so that a patched file
/// does not take the place of a better match. A file that the fork added follows its folder:
///
/// ```text
/// upstream moves    src/world/*.rs      to engine/world/*.rs
/// so the fork's     src/world/fog.rs    goes to engine/world/fog.rs
/// ```
pub fn find_moves(baseline: &OldBaseline, new: &Listing, measure: &Measure) -> Result<Moves> {
    let old = &baseline.snapshot;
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
    let mut moves = all_moves(baseline, new, measure)?;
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

/// Finds where upstream moved any of the old baseline's files.
pub fn all_moves(
    OldBaseline {
        snapshot: old,
        lost,
    }: &OldBaseline,
    new: &Listing,
    measure: &Measure,
) -> Result<Moves> {
    let is_gone = |path: &TreePath| !new.contains_key(path);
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
    Ok(moves::find(
        gone.map(read).collect::<Result<_>>()?,
        added.map(read).collect::<Result<_>>()?,
        &old.rules.text,
        measure,
    ))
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
