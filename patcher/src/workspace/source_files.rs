//! Lists the source files of a tree. Leftovers are in no listing, so no command extracts or removes them.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::diagnostic::{Result, collect_all};
use crate::core::file::File;
use crate::core::leftovers::{GITIGNORE, IgnoreRules, Leftover, Leftovers, Reason};
use crate::core::likeness::{self, FileList, Measure};
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Listing};
use crate::sys::state::Records;
use crate::sys::walk::Walk;
use crate::sys::{Store, path};

use super::generate::BlobStore;

/// An ignored folder with more new files than this, beyond those that may have moved there, was filled by a program.
const MOST_WRITTEN_BY_HAND: usize = 100;

#[derive(Default)]
pub struct SourceFiles {
    pub files: Listing,
    pub left_out: LeftOut,
}

/// The new files that are no source.
#[derive(Clone, Default)]
pub struct LeftOut {
    pub files: Vec<TreePath>,
    /// The same for people, with a whole folder as `build/ (120 files)`.
    pub summary: Vec<String>,
}

impl LeftOut {
    fn new(files: BTreeSet<TreePath>, leftovers: &Leftovers) -> Self {
        let files = Vec::from_iter(files);
        let places: Vec<_> = files
            .iter()
            .map(|path| (leftovers.find(path).map(|found| found.place), path))
            .collect();
        let summary = places
            .chunk_by(|a, b| a.0 == b.0)
            .map(|of_place| match of_place[0] {
                (Some(folder), _) if of_place.len() > 1 => {
                    format!("{folder}/ ({} files)", of_place.len())
                }
                (_, path) => path.to_string(),
            });
        Self {
            summary: summary.collect(),
            files,
        }
    }
}

/// What makes a file source although it looks like a leftover.
pub struct Known<'a> {
    pub blobs: BlobStore<'a>,
    /// What the tree was generated as, if that is on record.
    pub generated: Option<&'a Records>,
    /// The files and folders that the user has named.
    pub named: &'a [TreePath],
}

impl Known<'_> {
    fn has(&self, path: &TreePath) -> bool {
        let Snapshot {
            baseline,
            layer_files,
            ..
        } = self.blobs.snapshot;
        self.generated.is_some_and(|files| files.contains_key(path))
            || baseline.contains_key(path)
            || layer_files.contains_key(path)
    }

    /// Naming `build` takes `build/a.jar`, and naming `src` does not take `src/a.rs~`.
    fn is_named(&self, path: &TreePath, leftover: Leftover) -> bool {
        let mut places = path.folders().chain([path.as_str()]);
        places.any(|place| {
            place.len() >= leftover.place.len()
                && self.named.iter().any(|named| named.as_str() == place)
        })
    }

    /// The generated files that are not among `present`.
    fn deleted(&self, present: &BTreeSet<&TreePath>) -> Vec<&TreePath> {
        let mut paths: Vec<_> = match self.generated {
            Some(files) => files.keys().collect(),
            None => self.blobs.snapshot.baseline.keys().collect(),
        };
        paths.retain(|path| !present.contains(path));
        paths
    }

    fn old_file(&self, path: &TreePath) -> Option<File> {
        match self.generated {
            Some(files) => self.blobs.file(&files[path]),
            None => self.blobs.snapshot.baseline[path].read().ok(),
        }
    }
}

/// Reads the files of `walk` that are source. Of the others, it reads only those that a deleted file may have become.
pub fn read(mut walk: Walk, store: &Store, known: &Known) -> Result<SourceFiles> {
    let present: BTreeSet<&TreePath> = walk.paths().collect();
    let mut rules = known.blobs.snapshot.inherited.ignore.clone();
    for path in present.iter().filter(|path| path.file_name() == GITIGNORE) {
        let location = walk.folder.join(path.as_str());
        if !path::is_link(&location) {
            let bytes = crate::sys::read::optional(&location)?.unwrap_or_default();
            rules.push(IgnoreRules::of_file(path, &bytes));
        }
    }
    let leftovers = Leftovers::new(present.iter().copied(), &rules);

    let mut by_place: BTreeMap<&str, (Reason, Vec<TreePath>)> = BTreeMap::new();
    for &path in present.iter().filter(|path| !known.has(path)) {
        if let Some(found) = leftovers
            .find(path)
            .filter(|&found| !known.is_named(path, found))
        {
            let (_, paths) = by_place
                .entry(found.place)
                .or_insert((found.reason, Vec::new()));
            paths.push(path.clone());
        }
    }

    let deleted = known.deleted(&present);
    let (mut left_out, mut maybe_moved) = (BTreeSet::new(), BTreeSet::new());
    for (reason, paths) in by_place.into_values() {
        if may_have_moved(reason, paths.len(), deleted.len()) {
            maybe_moved.extend(paths);
        } else {
            left_out.extend(paths);
        }
    }
    walk.retain(|path| !left_out.contains(path));
    let mut files = walk.read(store)?;
    if !maybe_moved.is_empty() {
        let moves = find_moves(&files, &deleted, &maybe_moved, known)?;
        maybe_moved.retain(|path| !moves.contains_key(path));
        files.retain(|path, _| !maybe_moved.contains(path));
        left_out.append(&mut maybe_moved);
    }
    Ok(SourceFiles {
        files,
        left_out: LeftOut::new(left_out, &leftovers),
    })
}

/// Whether the `new` files of one left-out place may be among the `deleted` ones.
///
/// Editors and builds make copies. When `a.png` is deleted, neither `a.png~` nor the copy that Gradle
/// put among the many files of `build/` is where it went.
fn may_have_moved(reason: Reason, new: usize, deleted: usize) -> bool {
    match reason {
        Reason::Name => false,
        Reason::BuildFolder => new <= deleted,
        Reason::Ignored => deleted > 0 && new <= deleted + MOST_WRITTEN_BY_HAND,
    }
}

/// For each new one of `files` that is one of `deleted` in another place, that one's path.
fn find_moves(
    files: &Listing,
    deleted: &[&TreePath],
    doubtful: &BTreeSet<TreePath>,
    known: &Known,
) -> Result<BTreeMap<TreePath, TreePath>> {
    let mut new: Vec<(&TreePath, &Entry)> =
        files.iter().filter(|(path, _)| !known.has(path)).collect();
    // Of two files that fit alike, the first is taken.
    new.sort_by_key(|(path, _)| doubtful.contains(*path));
    let new: FileList = collect_all(
        new.into_iter()
            .map(|(path, entry)| Ok((path, entry.read()?))),
    )?;
    let old: FileList = deleted
        .iter()
        .filter_map(|&path| Some((path, known.old_file(path)?)))
        .collect();
    let text = &known.blobs.snapshot.rules.text;
    Ok(likeness::find_moves(&old, &new, text, &Measure::default()))
}
