//! Lists a tree's source files without its leftovers, so that no command extracts or removes a
//! leftover.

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

/// If the new files in an ignored folder outnumber the deleted files by more than this, a program
/// is assumed to have written them.
const MOST_WRITTEN_BY_HAND: usize = 100;

#[derive(Default)]
pub struct SourceFiles {
    pub files: Listing,
    pub left_out: LeftOut,
}

/// The leftovers of a tree.
#[derive(Clone, Default)]
pub struct LeftOut {
    pub files: Vec<TreePath>,
    /// The same files for display, with a whole folder shortened to `build/ (120 files)`.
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

/// The files that count as source even if they look like leftovers: those that the fork already
/// has, and those that the user named.
pub struct Known<'a> {
    pub blobs: BlobStore<'a>,
    /// The files that the tree was generated with, if the state is not lost.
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

    /// Whether the user named the leftover itself, or the left-out folder or something between the
    /// two.
    ///
    /// ```text
    /// named `build`    takes build/a.jar
    /// named `src`      does not take src/a.rs~
    /// ```
    fn is_named(&self, path: &TreePath, leftover: Leftover) -> bool {
        let mut places = path.folders().chain([path.as_str()]);
        places.any(|place| {
            place.len() >= leftover.place.len()
                && self.named.iter().any(|named| named.as_str() == place)
        })
    }

    /// Returns the generated files that are not `present` in the tree.
    fn deleted(&self, present: &BTreeSet<&TreePath>) -> Vec<&TreePath> {
        let mut paths: Vec<_> = match self.generated {
            Some(files) => files.keys().collect(),
            None => self.blobs.snapshot.baseline.keys().collect(),
        };
        paths.retain(|path| !present.contains(path));
        paths
    }

    /// Returns the content that a deleted file had.
    fn old_file(&self, path: &TreePath) -> Option<File> {
        match self.generated {
            Some(files) => self.blobs.file(&files[path]),
            None => self.blobs.snapshot.baseline[path].read().ok(),
        }
    }
}

/// Reads the source files of `walk`. A file that looks like a leftover is source after all if it is
/// a deleted file that was moved there; only candidates for that are read.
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

/// Whether a left-out file or folder with `new` files may be where some of the `deleted` files
/// went.
///
/// Editors and builds make copies, which must not be taken for moves. After `a.png` is deleted:
///
/// ```text
/// a.png~                          no: an editor's backup
/// build/ with 1 new file          yes
/// build/ with 500 new files       no: the build copied a.png along with the rest
/// ignored art/ with 20 new files  yes
/// ```
fn may_have_moved(reason: Reason, new: usize, deleted: usize) -> bool {
    match reason {
        Reason::Name => false,
        Reason::BuildFolder => new <= deleted,
        Reason::Ignored => deleted > 0 && new <= deleted + MOST_WRITTEN_BY_HAND,
    }
}

/// Returns the old path of each new file in `files` that is one of the `deleted` files moved.
fn find_moves(
    files: &Listing,
    deleted: &[&TreePath],
    likely_leftovers: &BTreeSet<TreePath>,
    known: &Known,
) -> Result<BTreeMap<TreePath, TreePath>> {
    let mut new: Vec<(&TreePath, &Entry)> =
        files.iter().filter(|(path, _)| !known.has(path)).collect();
    // Of two equally good matches the first wins, so files that are certainly source go first.
    new.sort_by_key(|(path, _)| likely_leftovers.contains(*path));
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
