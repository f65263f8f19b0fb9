//! Finds the file that a new file was moved or copied from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::file::{Digest, File};
use super::merge::is_conflict_marker;
use super::path::TreePath;
use super::rules::TextRules;
use super::text::{
    Text, TextRule, is_significant, {self},
};

/// A shorter file resembles others by chance.
const MIN_LINES: usize = 10;

/// The lines of some new files, ready to be compared with many old ones.
pub struct Likeness<'a> {
    /// For each line, its number among the distinct lines.
    distinct: HashMap<&'a [u8], usize>,
    /// For each distinct line, the new files that hold it and how often.
    holders: Vec<Vec<(usize, usize)>>,
    sizes: Vec<usize>,
}

fn significant_lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    text::lines(body)
        .into_iter()
        .filter(|line| is_significant(line))
        .map(<[u8]>::trim_ascii)
}

impl<'a> Likeness<'a> {
    pub fn new(bodies: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut likeness = Self {
            distinct: HashMap::new(),
            holders: Vec::new(),
            sizes: Vec::new(),
        };
        for (file, body) in bodies.into_iter().enumerate() {
            let lines: Vec<_> = significant_lines(body).collect();
            likeness.sizes.push(lines.len());
            if lines.len() < MIN_LINES {
                continue;
            }
            for line in lines {
                let number = *likeness
                    .distinct
                    .entry(line)
                    .or_insert(likeness.holders.len());
                likeness
                    .holders
                    .resize_with(likeness.distinct.len(), Vec::new);
                match likeness.holders[number].last_mut() {
                    Some((last, times)) if *last == file => *times += 1,
                    _ => likeness.holders[number].push((file, 1)),
                }
            }
        }
        likeness
    }

    /// Whether no old file could match, so that none need be read.
    pub fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    /// The new files that share half their lines with `old`, each with the number shared.
    pub fn matches(&self, old: &[u8]) -> Vec<(usize, usize)> {
        let mut found: Vec<usize> = significant_lines(old)
            .filter_map(|line| self.distinct.get(line).copied())
            .collect();
        found.sort_unstable();
        let mut shared = vec![0; self.sizes.len()];
        for repeats in found.chunk_by(|a, b| a == b) {
            for &(file, times) in &self.holders[repeats[0]] {
                shared[file] += times.min(repeats.len());
            }
        }
        shared
            .into_iter()
            .enumerate()
            .filter(|&(file, lines)| lines > 0 && lines * 2 >= self.sizes[file])
            .collect()
    }
}

/// Files with their paths in the tree.
pub type FileList<'a> = Vec<(&'a TreePath, File)>;

/// More shared lines win, then the same file name.
pub fn merit(shared: usize, old: &TreePath, new: &TreePath) -> (usize, bool) {
    (shared, old.file_name() == new.file_name())
}

pub fn bodies(files: &FileList, rules: &TextRules) -> Vec<Vec<u8>> {
    files
        .par_iter()
        .map(|(path, file)| {
            file.text(rules.rule(path))
                .map(|text| text.body)
                .unwrap_or_default()
        })
        .collect()
}

/// For each of `added` that is one of `deleted` in a new place, that file's path.
pub fn find_moves(
    deleted: &FileList,
    added: &FileList,
    rules: &TextRules,
) -> BTreeMap<TreePath, TreePath> {
    if deleted.is_empty() {
        return BTreeMap::new();
    }
    let (old_bodies, new_bodies) = (bodies(deleted, rules), bodies(added, rules));
    let identity = |file: &File, body: &[u8]| {
        if body.is_empty() {
            file.content.digest()
        } else {
            Digest::of(body)
        }
    };
    let mut unchanged: HashMap<_, Vec<usize>> = HashMap::new();
    for (new, (_, file)) in added
        .iter()
        .enumerate()
        .filter(|(_, (_, file))| file.content.bytes().is_none_or(|bytes| !bytes.is_empty()))
    {
        unchanged
            .entry(identity(file, &new_bodies[new]))
            .or_default()
            .push(new);
    }
    let likeness = Likeness::new(new_bodies.iter().map(Vec::as_slice));
    let mut pairs = Vec::new();
    for ((old, file), body) in deleted.iter().zip(&old_bodies) {
        let same = unchanged
            .get(&identity(file, body))
            .into_iter()
            .flatten()
            .map(|&new| (new, usize::MAX));
        pairs.extend(
            same.chain(likeness.matches(body))
                .map(|(new, shared)| (merit(shared, old, added[new].0), *old, added[new].0)),
        );
    }
    pairs.sort_by_key(|&(merit, ..)| std::cmp::Reverse(merit));
    let (mut moves, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, old, new) in pairs {
        if !moves.contains_key(new) && taken.insert(old) {
            moves.insert(new.clone(), old.clone());
        }
    }
    moves
}

/// Whether all of `file` is to be found in `holders`, which are other versions of it or patches to it.
pub fn is_held_by(file: &File, holders: &[File], rule: TextRule) -> bool {
    match file.text(rule) {
        Some(text) => hold_lines(holders, &text.lines(), rule),
        None => holders.iter().any(|holder| holder.content == file.content),
    }
}

/// Whether each of `lines` is in one of `holders`, apart from its indentation and a patch's sign.
pub fn hold_lines(holders: &[File], lines: &[&[u8]], rule: TextRule) -> bool {
    // A patch is UTF-8 even where its file is not.
    let texts: Vec<_> = holders
        .iter()
        .flat_map(|holder| [holder.text(rule), holder.text(TextRule::Auto)])
        .flatten()
        .collect();
    let held = texts
        .iter()
        .flat_map(Text::lines)
        .flat_map(|line| [line, &line[1..]])
        .map(<[u8]>::trim_ascii);
    let held: HashSet<&[u8]> = held.chain([&b""[..]]).collect();
    lines.iter().all(|line| {
        held.contains(line.trim_ascii()) || is_conflict_marker(line) || line.starts_with(b"=======")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("  line {n}\n}}\n\n")).collect()
    }

    #[test]
    fn half_of_ten_lines_is_the_threshold() {
        let new = [numbered(5..15), numbered(6..16), numbered(0..9)];
        let likeness = Likeness::new(new.iter().map(String::as_bytes));
        assert_eq!(
            likeness.matches(numbered(0..10).replace("  ", "\t").as_bytes()),
            [(0, 5)]
        );
    }
}
