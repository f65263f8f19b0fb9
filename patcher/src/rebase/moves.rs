//! Finds the files that upstream moved.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::former::Former;
use crate::diagnostic::Result;
use crate::disk::scan::Listing;
use crate::fork::inputs::Inputs;
use crate::fork::origins::Files;
use crate::model::file::File;
use crate::model::patch::{Operation, Patch};
use crate::model::path::TreePath;
use crate::model::text::{TextRule, is_significant};

/// The new path by the old.
pub type Moves = BTreeMap<TreePath, TreePath>;

/// Where the files that the layers use have gone. Files that they do not use compete for the same places.
pub fn find(former: &Former, new: &Listing, used: &BTreeSet<&TreePath>) -> Result<Moves> {
    let old = &former.inputs;
    let is_gone = |path: &&TreePath| !new.contains_key(*path);
    if !old.baseline.keys().filter(is_gone).any(|path| used.contains(path)) {
        return Ok(Moves::new());
    }
    let gone = old.baseline.iter().filter(|(path, _)| is_gone(path));
    let mut gone: Files = gone.map(|(path, entry)| Ok((path, entry.read()?))).collect::<Result<_>>()?;
    let taken: HashSet<&str> =
        former.lost.iter().filter(|(path, _)| is_gone(path)).map(|(_, hash)| &hash[..]).collect();
    let added = new.iter().filter(|(path, entry)| {
        !old.baseline.contains_key(*path)
            && !former.lost.contains_key(*path)
            && !taken.contains(&entry.facts.normalised().short()[..])
    });
    let mut added: Files = added.map(|(path, entry)| Ok((path, entry.read()?))).collect::<Result<_>>()?;

    // Names first: they tell apart files that are all alike, and find those too short for their text to tell.
    let mut moves = namesakes(old, &gone, &added);
    gone.retain(|(path, _)| !moves.contains_key(*path));
    added.retain(|(path, _)| !moves.values().any(|new| new == *path));
    moves.extend(old.find_moves(&gone, &added).into_iter().map(|(new, old)| (old, new)));
    moves.retain(|from, to| {
        used.contains(from) && old.rules.text.rule(from) == old.rules.text.rule(to) && is_free(old, from, to)
    });
    Ok(moves)
}

/// How many folders and names two paths end with in common.
fn common_tail(a: &TreePath, b: &TreePath) -> usize {
    a.as_str().rsplit('/').zip(b.as_str().rsplit('/')).take_while(|(a, b)| a == b).count()
}

/// The index of the one file of `others` whose path ends most like `path`.
fn namesake(path: &TreePath, others: &Files) -> Option<usize> {
    let namesakes = others.iter().enumerate().filter(|(_, (other, _))| other.file_name() == path.file_name());
    let mut tails: Vec<_> = namesakes.map(|(index, (other, _))| (common_tail(path, other), index)).collect();
    tails.sort_unstable();
    let (best, index) = tails.pop()?;
    tails.last().is_none_or(|(second, _)| *second < best).then_some(index)
}

/// The pairs in which each is the other's closest by name, and holds most of its lines.
fn namesakes(old: &Inputs, gone: &Files, added: &Files) -> Moves {
    let pairs = gone.iter().enumerate().filter_map(|(index, (from, before))| {
        let (to, after) = &added[namesake(from, added)?];
        let is_unchanged_elsewhere = || added.iter().any(|(_, other)| other.content == before.content);
        let is_alike = before.content == after.content
            || share_most_lines(before, after, old.rules.text.rule(from)) && !is_unchanged_elsewhere();
        (is_alike && namesake(to, gone) == Some(index)).then(|| ((*from).clone(), (*to).clone()))
    });
    pairs.collect()
}

fn share_most_lines(a: &File, b: &File, rule: TextRule) -> bool {
    let Some((a, b)) = a.text(rule).zip(b.text(rule)) else { return false };
    let [a, b] = [&a, &b].map(|text| {
        text.lines().into_iter().filter(|line| is_significant(line)).map(<[u8]>::trim_ascii).collect::<HashSet<_>>()
    });
    let shared = a.intersection(&b).count();
    shared > 0 && shared * 4 >= a.len() + b.len()
}

/// Whether the layers have nothing at `to`, unless they make the very same move.
fn is_free(old: &Inputs, from: &TreePath, to: &TreePath) -> bool {
    let Some(lowest) = old.layer_files.get(to).and_then(|files| files.first()) else { return true };
    let patch = lowest.entry.read().ok().and_then(|file| Patch::parse("", file.content.bytes()?, TextRule::Auto).ok());
    patch.is_some_and(|patch| patch.operation == Operation::Rename(from.clone()))
}
