//! Finds where new files came from, so that moves keep their history and vanilla text stays out of the layers.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::generate::Library;
use super::inputs::Inputs;
use crate::diagnostic::Result;
use crate::disk::state::Records;
use crate::model::file::File;
use crate::model::likeness::Likeness;
use crate::model::path::TreePath;
use crate::model::route::Edits;

/// Files by their paths in the tree.
pub type Files<'a> = Vec<(&'a TreePath, File)>;

/// More shared lines win, then the same file name.
fn merit(shared: usize, old: &TreePath, new: &TreePath) -> (usize, bool) {
    (shared, old.file_name() == new.file_name())
}

impl Library<'_> {
    /// The moves and resemblances among edits of the tree `current`. Each path comes with whether
    /// it still exists; `read` gives its new content, and is not asked for files of the baseline.
    pub fn find_origins<'p>(
        self,
        current: &Records,
        edited: impl Iterator<Item = (&'p TreePath, bool)>,
        read: impl Fn(&TreePath) -> Result<Option<File>>,
    ) -> Result<Edits> {
        let is_vanilla = |path: &TreePath| {
            self.inputs.baseline.contains_key(path) && current.get(path).is_some_and(|record| record.inherits_style)
        };
        let (present, gone): (Vec<_>, Vec<_>) = edited.partition(|&(_, exists)| exists);
        let mut ours = Files::new();
        for (path, _) in present.into_iter().filter(|(path, _)| !is_vanilla(path)) {
            ours.extend(read(path)?.map(|file| (path, file)));
        }
        let added: Files = ours.iter().filter(|(path, _)| !current.contains_key(*path)).cloned().collect();
        let gone = gone.into_iter().filter(|_| !added.is_empty());
        let deleted: Files = gone.filter_map(|(path, _)| Some((path, self.file(current.get(path)?)?))).collect();
        let resembles =
            ours.iter().map(|(path, _)| (*path).clone()).zip(self.inputs.find_resemblances(&ours)?).collect();
        Ok(Edits { files: BTreeMap::new(), moved_from: self.inputs.find_moves(&deleted, &added), resembles })
    }
}

impl Inputs {
    fn bodies(&self, files: &Files) -> Vec<Vec<u8>> {
        files
            .par_iter()
            .map(|(path, file)| file.text(self.rules.text.rule(path)).map(|text| text.body).unwrap_or_default())
            .collect()
    }

    /// For each of `added` that is one of `deleted` in a new place, that file's path.
    pub fn find_moves(&self, deleted: &Files, added: &Files) -> BTreeMap<TreePath, TreePath> {
        if deleted.is_empty() {
            return BTreeMap::new();
        }
        let (old_bodies, new_bodies) = (self.bodies(deleted), self.bodies(added));
        let identity = |file: &File, body: &[u8]| {
            if body.is_empty() { file.content.digest() } else { crate::model::file::Digest::of(body) }
        };
        let mut unchanged: std::collections::HashMap<_, Vec<usize>> = std::collections::HashMap::new();
        for (new, (_, file)) in
            added.iter().enumerate().filter(|(_, (_, file))| file.content.bytes().is_none_or(|bytes| !bytes.is_empty()))
        {
            unchanged.entry(identity(file, &new_bodies[new])).or_default().push(new);
        }
        let likeness = Likeness::new(new_bodies.iter().map(Vec::as_slice));
        let mut pairs = Vec::new();
        for ((old, file), body) in deleted.iter().zip(&old_bodies) {
            let same = unchanged.get(&identity(file, body)).into_iter().flatten().map(|&new| (new, usize::MAX));
            pairs.extend(
                same.chain(likeness.matches(body))
                    .map(|(new, shared)| (merit(shared, old, added[new].0), *old, added[new].0)),
            );
        }
        pairs.sort_by_key(|&(merit, ..)| std::cmp::Reverse(merit));
        let (mut moves, mut taken) = (BTreeMap::new(), std::collections::BTreeSet::new());
        for (_, old, new) in pairs {
            if !moves.contains_key(new) && taken.insert(old) {
                moves.insert(new.clone(), old.clone());
            }
        }
        moves
    }

    /// For each of `files`, the baseline file that holds half its lines, if one does and is not public.
    pub fn find_resemblances(&self, files: &Files) -> Result<Vec<Option<TreePath>>> {
        let bodies = self.bodies(files);
        let likeness = Likeness::new(bodies.iter().map(Vec::as_slice));
        let mut best = vec![None; files.len()];
        if !likeness.is_empty() {
            let candidates =
                self.baseline.par_iter().filter(|(path, entry)| !entry.facts.is_binary && !self.rules.is_public(path));
            let matches = candidates.map(|(path, entry)| {
                let text = entry.read()?.text(self.rules.text.rule(path));
                Ok((path, text.map(|text| likeness.matches(&text.body)).unwrap_or_default()))
            });
            for (old, found) in matches.collect::<Result<Vec<_>>>()? {
                for (new, shared) in found {
                    best[new] = best[new].max(Some((merit(shared, old, files[new].0), std::cmp::Reverse(old))));
                }
            }
        }
        Ok(best.into_iter().map(|found| found.map(|(_, old)| old.0.clone())).collect())
    }
}
