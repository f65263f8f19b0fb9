//! Finds the files that upstream moved.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::core::file::File;
use crate::core::likeness;
use crate::core::likeness::{FileList, Measure};
use crate::core::path::TreePath;
use crate::core::rules::TextRules;

/// The new path by the old.
pub type Moves = BTreeMap<TreePath, TreePath>;

/// Where each of the files that are `gone` from the baseline is among those that are `added` to it.
pub fn find(
    mut gone: FileList,
    mut added: FileList,
    rules: &TextRules,
    measure: &Measure,
) -> Moves {
    // Names first: they tell apart files that are all alike, and find those too short for their text to tell.
    let mut moves = namesakes(&gone, &added, rules, measure);
    let taken: HashSet<TreePath> = moves.values().cloned().collect();
    gone.retain(|(path, _)| !moves.contains_key(*path));
    added.retain(|(path, _)| !taken.contains(*path));
    moves.extend(
        likeness::find_moves(&gone, &added, rules, measure)
            .into_iter()
            .map(|(new, old)| (old, new)),
    );
    moves.retain(|from, to| rules.rule(from) == rules.rule(to));
    moves
}

/// Where a file of the fork's own goes if upstream has moved its `folder` whole.
///
/// If `src/old/a.c` and `src/old/b.c` are now in `src/new`, our `src/old/mine.h` becomes `src/new/mine.h`.
/// `old_files` are all that the folder held. At least half of them must be among the `moves`, and all of
/// those must have gone to one folder.
pub fn with_its_folder<'p>(
    path: &TreePath,
    folder: &str,
    old_files: impl Iterator<Item = &'p TreePath>,
    moves: &Moves,
) -> Option<TreePath> {
    let below = |path: &'p TreePath| &path.as_str()[folder.len() + 1..];
    let (mut files, mut moved, mut destinations) = (0, 0, HashSet::new());
    for old in old_files {
        files += 1;
        let Some(new) = moves.get(old) else { continue };
        moved += 1;
        // The file's own name may have changed, but not the folders between.
        let inner = below(old).strip_suffix(old.file_name())?;
        let destination = new
            .as_str()
            .strip_suffix(new.file_name())?
            .strip_suffix(inner)?;
        destinations.insert(destination);
    }
    match Vec::from_iter(destinations)[..] {
        [new] if 2 * moved >= files && (new.is_empty() || new.ends_with('/')) => {
            TreePath::parse(&format!("{new}{}", &path.as_str()[folder.len() + 1..])).ok()
        }
        _ => None,
    }
}

/// Each way in which a path ends, from all of it down to the file's name.
fn tails(path: &TreePath) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path.as_str()), |tail| Some(tail.split_once('/')?.1))
}

/// For each way in which a path of some files ends, the index of the only one that does.
struct Tails<'a>(HashMap<&'a str, Option<usize>>);

impl<'a> Tails<'a> {
    fn of(files: &FileList<'a>) -> Self {
        let mut owners = HashMap::new();
        for (index, (path, _)) in files.iter().enumerate() {
            for tail in tails(path) {
                owners
                    .entry(tail)
                    .and_modify(|owner| *owner = None)
                    .or_insert(Some(index));
            }
        }
        Self(owners)
    }

    /// The one file whose path ends most like `path`.
    fn namesake(&self, path: &TreePath) -> Option<usize> {
        *tails(path).find_map(|tail| self.0.get(tail))?
    }
}

/// The pairs in which each is the other's closest by name, and holds most of its lines.
fn namesakes(gone: &FileList, added: &FileList, rules: &TextRules, measure: &Measure) -> Moves {
    let (old_tails, new_tails) = (Tails::of(gone), Tails::of(added));
    let contents: HashSet<_> = added
        .iter()
        .map(|(_, file)| file.content.digest())
        .collect();
    let pairs = gone
        .iter()
        .enumerate()
        .filter_map(|(index, (from, before))| {
            let (to, after) = &added[new_tails.namesake(from)?];
            let is_unchanged_elsewhere = || contents.contains(&before.content.digest());
            let is_alike = before.content == after.content
                || share_most_lines(from, [before, after], rules, measure)
                    && !is_unchanged_elsewhere();
            (is_alike && old_tails.namesake(to) == Some(index))
                .then(|| ((*from).clone(), (*to).clone()))
        });
    pairs.collect()
}

fn share_most_lines(
    path: &TreePath,
    files: [&File; 2],
    rules: &TextRules,
    measure: &Measure,
) -> bool {
    let [Some(a), Some(b)] = files.map(|file| file.text(rules.rule(path))) else {
        return false;
    };
    let overlap = measure.overlap(path, [&a.body, &b.body]);
    overlap.shared > 0 && overlap.shared * 4 >= overlap.sizes[0] + overlap.sizes[1]
}
