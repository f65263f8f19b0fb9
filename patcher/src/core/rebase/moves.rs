//! Finds the files that upstream moved.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::core::file::File;
use crate::core::likeness;
use crate::core::likeness::{FileList, Measure};
use crate::core::path::TreePath;
use crate::core::rules::TextRules;

/// The new path of each moved file, by its old path.
pub type Moves = BTreeMap<TreePath, TreePath>;

/// Pairs the files that are `gone` from the baseline with those that are `added` to it, first by
/// name and then by content alone. A move between paths that the settings decode differently is
/// left out.
pub fn find(
    mut gone: FileList,
    mut added: FileList,
    rules: &TextRules,
    measure: &Measure,
) -> Moves {
    // Names go first, since content cannot identify a file that is very short or like many others.
    let mut moves = moves_by_name(&gone, &added, rules, measure);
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

/// Returns the new path for the fork's own file at `path`, if upstream moved the `folder` that
/// holds it.
///
/// If `src/old/a.c` and `src/old/b.c` are now in `src/new`, our `src/old/mine.h` becomes
/// `src/new/mine.h`. `old_files` are all the files that the old baseline had in the folder. At
/// least half of them must be among the `moves`, and all of those must have gone to the same
/// folder.
pub fn with_its_folder<'p>(
    path: &TreePath,
    folder: &str,
    old_files: impl Iterator<Item = &'p TreePath>,
    moves: &Moves,
) -> Option<TreePath> {
    let prefix_length = folder.len() + 1;
    let (mut files, mut moved, mut destinations) = (0, 0, HashSet::new());
    for old in old_files {
        files += 1;
        let Some(new) = moves.get(old) else { continue };
        moved += 1;
        // The file's own name may have changed, but not the folders between.
        let inner = old.as_str()[prefix_length..].strip_suffix(old.file_name())?;
        let destination = new
            .as_str()
            .strip_suffix(new.file_name())?
            .strip_suffix(inner)?;
        destinations.insert(destination);
    }
    match Vec::from_iter(destinations)[..] {
        [new] if 2 * moved >= files && (new.is_empty() || new.ends_with('/')) => {
            TreePath::parse(&format!("{new}{}", &path.as_str()[prefix_length..])).ok()
        }
        _ => None,
    }
}

/// Returns the suffixes of a path, the longest first: `a/b/c.h`, `b/c.h` and `c.h`.
fn suffixes(path: &TreePath) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path.as_str()), |suffix| {
        Some(suffix.split_once('/')?.1)
    })
}

/// For each path suffix in a list of files, the index of the file that has it, or `None` if several
/// do.
struct SuffixIndex<'a>(HashMap<&'a str, Option<usize>>);

impl<'a> SuffixIndex<'a> {
    fn of(files: &FileList<'a>) -> Self {
        let mut files_by_suffix = HashMap::new();
        for (index, (path, _)) in files.iter().enumerate() {
            for suffix in suffixes(path) {
                files_by_suffix
                    .entry(suffix)
                    .and_modify(|only_file| *only_file = None)
                    .or_insert(Some(index));
            }
        }
        Self(files_by_suffix)
    }

    /// Returns the file that shares the longest suffix with `path`, unless several share that
    /// suffix.
    fn best_match(&self, path: &TreePath) -> Option<usize> {
        *suffixes(path).find_map(|suffix| self.0.get(suffix))?
    }
}

/// Pairs a file that is gone with an added one if each is the other's best match by path suffix,
/// and the added file is the same or an edited version.
///
/// For example, `old/cow/Model.java` is paired with `new/cow/Model.java`, although
/// `new/pig/Model.java` has the same name and nearly the same text. An edited version is not
/// accepted if another added file has exactly the old content.
fn moves_by_name(gone: &FileList, added: &FileList, rules: &TextRules, measure: &Measure) -> Moves {
    let (old_names, new_names) = (SuffixIndex::of(gone), SuffixIndex::of(added));
    let contents: HashSet<_> = added
        .iter()
        .map(|(_, file)| file.content.digest())
        .collect();
    let pairs = gone
        .iter()
        .enumerate()
        .filter_map(|(index, (from, before))| {
            let (to, after) = &added[new_names.best_match(from)?];
            let is_unchanged_elsewhere = || contents.contains(&before.content.digest());
            let is_alike = before.content == after.content
                || is_edited_version(from, [before, after], rules, measure)
                    && !is_unchanged_elsewhere();
            (is_alike && old_names.best_match(to) == Some(index))
                .then(|| ((*from).clone(), (*to).clone()))
        });
    pairs.collect()
}

/// Whether both files are text, and share enough code for one to be an edited version of the other.
fn is_edited_version(
    path: &TreePath,
    files: [&File; 2],
    rules: &TextRules,
    measure: &Measure,
) -> bool {
    let [Some(a), Some(b)] = files.map(|file| file.text(rules.rule(path))) else {
        return false;
    };
    let overlap = measure.overlap(path, [&a.body, &b.body]);
    overlap.suggests_an_edit()
}
