//! Finds where new files came from, so that moves keep their history and vanilla text stays out of the layers.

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

/// What was at an edited path before.
#[derive(Clone, Copy, PartialEq)]
pub enum Was {
    Nothing,
    /// A file whose way of being stored is settled, as a vanilla file's is.
    Settled,
    /// A file that a layer adds, which an edit can make resemble a vanilla one.
    Ours,
}

impl Snapshot {
    /// The moves and resemblances among `edits`, beyond the `stated` moves. `old_file` reads a file that they delete.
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

        let unsettled = edits.iter().filter(|(path, _)| was(path) != Was::Settled);
        let ours: FileList =
            collect_all(unsettled.filter_map(|(path, entry)| {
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
