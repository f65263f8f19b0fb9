//! Finds the files that upstream moved.

use std::collections::{BTreeMap, HashSet};

use crate::core::file::File;
use crate::core::likeness;
use crate::core::likeness::FileList;
use crate::core::path::TreePath;
use crate::core::rules::TextRules;
use crate::core::text::{TextRule, is_significant};

/// The new path by the old.
pub type Moves = BTreeMap<TreePath, TreePath>;

/// Where each of the files that are `gone` from the baseline is among those that are `added` to it.
pub fn find(mut gone: FileList, mut added: FileList, rules: &TextRules) -> Moves {
    // Names first: they tell apart files that are all alike, and find those too short for their text to tell.
    let mut moves = namesakes(&gone, &added, rules);
    let taken: HashSet<TreePath> = moves.values().cloned().collect();
    gone.retain(|(path, _)| !moves.contains_key(*path));
    added.retain(|(path, _)| !taken.contains(*path));
    moves.extend(
        likeness::find_moves(&gone, &added, rules)
            .into_iter()
            .map(|(new, old)| (old, new)),
    );
    moves.retain(|from, to| rules.rule(from) == rules.rule(to));
    moves
}

/// How many folders and names two paths end with in common.
fn common_tail(a: &TreePath, b: &TreePath) -> usize {
    a.as_str()
        .rsplit('/')
        .zip(b.as_str().rsplit('/'))
        .take_while(|(a, b)| a == b)
        .count()
}

/// The index of the one file of `others` whose path ends most like `path`.
fn namesake(path: &TreePath, others: &FileList) -> Option<usize> {
    let namesakes = others
        .iter()
        .enumerate()
        .filter(|(_, (other, _))| other.file_name() == path.file_name());
    let mut tails: Vec<_> = namesakes
        .map(|(index, (other, _))| (common_tail(path, other), index))
        .collect();
    tails.sort_unstable();
    let (best, index) = tails.pop()?;
    tails
        .last()
        .is_none_or(|(second, _)| *second < best)
        .then_some(index)
}

/// The pairs in which each is the other's closest by name, and holds most of its lines.
fn namesakes(gone: &FileList, added: &FileList, rules: &TextRules) -> Moves {
    let pairs = gone
        .iter()
        .enumerate()
        .filter_map(|(index, (from, before))| {
            let (to, after) = &added[namesake(from, added)?];
            let is_unchanged_elsewhere = || {
                added
                    .iter()
                    .any(|(_, other)| other.content == before.content)
            };
            let is_alike = before.content == after.content
                || share_most_lines(before, after, rules.rule(from)) && !is_unchanged_elsewhere();
            (is_alike && namesake(to, gone) == Some(index))
                .then(|| ((*from).clone(), (*to).clone()))
        });
    pairs.collect()
}

fn share_most_lines(a: &File, b: &File, rule: TextRule) -> bool {
    let Some((a, b)) = a.text(rule).zip(b.text(rule)) else {
        return false;
    };
    let [a, b] = [&a, &b].map(|text| {
        text.lines()
            .into_iter()
            .filter(|line| is_significant(line))
            .map(<[u8]>::trim_ascii)
            .collect::<HashSet<_>>()
    });
    let shared = a.intersection(&b).count();
    shared > 0 && shared * 4 >= a.len() + b.len()
}
