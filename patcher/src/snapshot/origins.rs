//! Finds where the new files of a tree came from, so that a move is stored as a rename and a copy
//! of the game's text as a patch.

use std::collections::{BTreeMap, BTreeSet};

use super::Snapshot;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::file::File;
use crate::core::likeness::{self, FileList};
use crate::core::path::TreePath;
use crate::core::route::Edits;
use crate::sys::scan::Entry;

/// What the tree holds at each path that was edited; `None` where it has no file.
pub type TreeEdits = BTreeMap<TreePath, Option<Entry>>;

/// What an edited path held before the edit.
#[derive(Clone, Copy, PartialEq)]
pub enum Was {
    Nothing,
    /// A file that is stored as a patch whatever the edit, such as one of the game's text files.
    Patched,
    /// A file that a layer may store whole, and that an edit could turn into a copy of one of the
    /// game's.
    StoredWhole,
}

impl Snapshot {
    /// Finds the files among `edits` that were moved, or copied from the game. `stated` has the
    /// moves that are already known, from new path to old. `old_file` reads a file that the edits
    /// delete.
    pub fn find_origins(
        &self,
        edits: &TreeEdits,
        mut stated: BTreeMap<TreePath, TreePath>,
        was: impl Fn(&TreePath) -> Was,
        old_file: impl Fn(&TreePath) -> Option<File>,
    ) -> Result<Edits> {
        let mut sources = BTreeSet::new();
        let is_deleted = |path: &TreePath| matches!(edits.get(path), Some(None));
        stated.retain(|new, old| {
            was(new) == Was::Nothing && is_deleted(old) && sources.insert(old.clone())
        });

        let may_be_copies = edits.iter().filter(|(path, _)| was(path) != Was::Patched);
        let ours: FileList =
            collect_all(may_be_copies.filter_map(|(path, entry)| {
                Some(entry.as_ref()?.read().map(|file| (path, file)))
            }))?;
        let is_unexplained =
            |path: &TreePath| was(path) == Was::Nothing && !stated.contains_key(path);
        let added: FileList = ours
            .iter()
            .filter(|(path, _)| is_unexplained(path))
            .cloned()
            .collect();
        let deleted = edits
            .keys()
            .filter(|path| !added.is_empty() && is_deleted(path) && !sources.contains(*path));
        let deleted: FileList = deleted
            .filter_map(|path| Some((path, old_file(path)?)))
            .collect();

        let (moves, sources) = rayon::join(
            || {
                likeness::find_moves(
                    &deleted,
                    &added,
                    &self.rules.text,
                    &likeness::Measure::default(),
                )
            },
            || self.find_resemblances(&ours),
        );
        stated.extend(moves);
        let paths = ours.iter().map(|(path, _)| (*path).clone());
        let resembles = paths.zip(sources?).collect();
        Ok(Edits {
            files: BTreeMap::new(),
            moved_from: stated,
            resembles,
        })
    }
}
