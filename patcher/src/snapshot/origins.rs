//! Finds where new files came from, so that moves keep their history and vanilla text stays out of the layers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::Snapshot;
use crate::core::audit;
use crate::core::diagnostic::Diagnostic;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::file::{Digest, File};
use crate::core::likeness;
use crate::core::likeness::{FileList, Likeness};
use crate::core::path::TreePath;
use crate::core::route::Edits;
use crate::core::stack::LayerId;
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

/// The answers of [`Snapshot::find_resemblances`] by content and file name, or for a binary file its path, since each takes reading the whole baseline.
pub type Resemblances = Mutex<HashMap<(String, Digest), Option<TreePath>>>;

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

    /// For each of `files`, the baseline file that holds half of its lines or bytes, if one does and is not public.
    /// It must hold half of those below the header too, since a shared licence makes no copy.
    pub fn find_resemblances(&self, files: &FileList) -> Result<Vec<Option<TreePath>>> {
        let known = || {
            self.resemblances
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let keys: Vec<_> = files
            .iter()
            .map(|(path, file)| {
                (
                    if file.is_binary() {
                        path.as_str()
                    } else {
                        path.file_name()
                    }
                    .to_owned(),
                    file.content.digest(),
                )
            })
            .collect();
        let (binaries, texts): (Vec<_>, Vec<_>) = keys
            .iter()
            .cloned()
            .zip(files.iter().cloned())
            .filter(|(key, _)| !known().contains_key(key))
            .partition(|(_, (_, file))| file.is_binary());
        let (new_keys, new_files): (Vec<_>, FileList) = texts.into_iter().unzip();
        let found = self.search_baseline(&new_files)?;
        known().extend(new_keys.into_iter().zip(found));
        let (new_keys, new_files): (Vec<_>, FileList) = binaries.into_iter().unzip();
        let found = self.search_binaries(&new_files)?;
        known().extend(new_keys.into_iter().zip(found));
        Ok(keys.iter().map(|key| known()[key].clone()).collect())
    }

    /// The game's files that may not be published, with those that `remove` took out.
    pub fn closed_files(&self) -> impl Iterator<Item = (&TreePath, &Entry)> {
        self.baseline
            .iter()
            .chain(self.removed.iter())
            .filter(|(path, _)| !self.rules.is_public(path))
    }

    /// The error for a file that `layer` holds whole, although half of it is the game's `source`.
    pub fn leak_of(&self, layer: LayerId, path: &TreePath, source: &TreePath) -> Diagnostic {
        let (is_whole, is_removed) = (
            self.layer_file(layer, path).is_some(),
            !self.baseline.contains_key(source),
        );
        audit::resemblance(is_whole, layer, [path, source], is_removed, &self.rules)
    }

    fn search_baseline(&self, files: &FileList) -> Result<Vec<Option<TreePath>>> {
        let own_lines = |(path, file): &(&TreePath, File)| {
            let text = file.text(self.rules.text.rule(path)).unwrap_or_default();
            self.working_on(path, || likeness::without_header(path, &text.body))
        };
        let bodies: Vec<_> = files.par_iter().with_max_len(1).map(own_lines).collect();
        let likeness = Likeness::new(
            files
                .iter()
                .zip(&bodies)
                .map(|((path, _), body)| (path.file_name(), &body[..])),
        );
        let mut best = vec![None; files.len()];
        if !likeness.is_empty() {
            let candidates = self
                .closed_files()
                .filter(|(_, entry)| !entry.facts.is_binary);
            let matches = Vec::from_iter(candidates)
                .into_par_iter()
                .with_max_len(32)
                .map(|(path, entry)| {
                    let file = entry.read()?;
                    let text = file.text_with_any_line_ends(self.rules.text.rule(path));
                    Ok((path, likeness.matches(path.file_name(), &text)))
                });
            let mut best_of_class = vec![None; likeness.classes.len()];
            for (old, found) in matches.collect::<Result<Vec<_>>>()? {
                for (found, best) in [
                    (found.files, &mut best),
                    (found.classes, &mut best_of_class),
                ] {
                    found.into_iter().for_each(|(at, merit)| {
                        best[at] = best[at].max(Some((merit, Reverse(old))))
                    });
                }
            }
            for (class, found) in likeness.classes.iter().zip(best_of_class) {
                class
                    .members
                    .iter()
                    .for_each(|&new| best[new] = best[new].max(found));
            }
        }
        let confirmed = files.par_iter().zip(best).map(|((path, file), found)| {
            let Some((_, Reverse(source))) = found else {
                return Ok(None);
            };
            let original = self
                .baseline
                .get(source)
                .unwrap_or_else(|| &self.removed[source])
                .read()?;
            let [new, old] = [(*path, file), (source, &original)]
                .map(|(path, file)| file.text_with_any_line_ends(self.rules.text.rule(path)));
            Ok(likeness::holds_half_of(&old, &new).then(|| source.clone()))
        });
        confirmed.collect()
    }
}
