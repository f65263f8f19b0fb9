//! The unit of work: one path, or several that renames and copies tie together.
//!
//! Families share nothing, so they are woven in parallel and only when a command needs them.

mod apply;
mod clash;
pub mod dependence;
mod explain;
pub mod removal;
mod restack;
mod store;

use std::collections::{BTreeMap, BTreeSet};

pub use self::clash::CLASH as MOD_CLASH;
pub use self::explain::SHIFTED;
use self::explain::UNMERGED_PATCH;
pub use self::removal::REMOVAL_CONFLICT;
use super::file::{File, FileMap};
use super::patch::Patch;
use super::path::TreePath;
use super::rules::Rules;
use super::stack::{LayerId, LayerSet};
use super::text::Unencodable;
use super::weave::Weave;
use crate::core::diagnostic::{Code, Diagnostic, Result, collect_all};
use crate::core::patch::may_hold_delta;

pub use apply::UNLIKE_THE_AUTHORS;

const UNENCODABLE: Code = Code::problem("unencodable");

/// The paths of one family.
pub type Group = BTreeSet<TreePath>;

/// A layer's files, by their names in the layer.
pub type Entries = BTreeMap<(LayerId, TreePath), File>;

/// The entries that differ between the two, or that only one has.
pub fn changed_entries<'a>(
    old: &'a Entries,
    new: &'a Entries,
) -> BTreeSet<&'a (LayerId, TreePath)> {
    old.keys()
        .chain(new.keys())
        .filter(|key| old.get(key) != new.get(key))
        .collect()
}

/// What is on disk for a family.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub baseline: BTreeMap<TreePath, File>,
    pub entries: Entries,
}

impl Sources {
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut File> {
        self.baseline.values_mut().chain(self.entries.values_mut())
    }

    /// Whether a patch among them needs the bytes of a binary file.
    pub fn has_delta(&self) -> bool {
        let mut files = self.baseline.values().chain(self.entries.values());
        let mut patches = self
            .entries
            .iter()
            .filter(|((_, name), _)| name.as_str().ends_with(".patch"));
        patches.any(|(_, file)| file.content.bytes().is_some_and(may_hold_delta))
            && files.any(File::is_binary)
    }
}

/// What to do with a hunk that does not apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnMiss {
    Skip,
    /// Conflict markers become lines of the hunk's layer, so a resolution finds its way there.
    DrawConflict,
}

#[derive(Clone, Debug, Default)]
pub struct Family {
    pub weaves: Vec<Weave>,
    /// The patches that could be read, by layer and target.
    pub patches: BTreeMap<(LayerId, TreePath), Patch>,
    /// Patches whose changes a layer now holds under another name, or in another patch; by where they went.
    pub former_patches: Vec<((LayerId, TreePath), Patch)>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub layer: LayerId,
    pub diagnostic: Diagnostic,
    /// It stands in the text as conflict markers.
    pub drawn: bool,
}

/// A file of the tree, as the layers make it.
#[derive(Clone, Debug)]
pub struct Generated {
    pub file: File,
    /// Saving it with another BOM or other line ends is no edit.
    pub inherits_style: bool,
}

/// Whether it is about conflict markers that a layer holds. The layer applies all the same.
pub fn is_held_conflict(problem: &Diagnostic) -> bool {
    [UNMERGED_PATCH, REMOVAL_CONFLICT].contains(&problem.code)
}

/// The tree's file that an entry of a layer stands for.
pub fn target_of(name: &TreePath) -> TreePath {
    name.patch_target().unwrap_or_else(|| name.clone())
}

impl Family {
    /// The index of the weave that is at `path` in a view.
    pub fn find(&self, path: &TreePath, layers: &LayerSet) -> Option<usize> {
        self.weaves
            .iter()
            .position(|weave| weave.path_in(layers) == Some(path))
    }

    pub fn files(&self, layers: &LayerSet, rules: &Rules) -> Result<BTreeMap<TreePath, Generated>> {
        let files = self.weaves.iter().filter_map(|weave| {
            let path = weave.path_in(layers)?;
            let generated = |file| {
                (
                    path.clone(),
                    Generated {
                        file,
                        inherits_style: weave.inherits_style(),
                    },
                )
            };
            Some(
                weave
                    .file_in(layers)
                    .map(generated)
                    .map_err(|error| unencodable(&rules.tree_file(path), &error).into()),
            )
        });
        Ok(collect_all(files)?.into_iter().collect())
    }

    /// [`Family::files`], without what is known of their style.
    pub fn plain_files(&self, layers: &LayerSet, rules: &Rules) -> Result<FileMap> {
        Ok(self
            .files(layers, rules)?
            .into_iter()
            .map(|(path, generated)| (path, generated.file))
            .collect())
    }

    /// The layers that do anything to any of its files, in stack order.
    pub fn layers(&self) -> BTreeSet<LayerId> {
        self.weaves.iter().flat_map(Weave::layers).collect()
    }

    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.problems
            .iter()
            .filter(|problem| problem.diagnostic.is_error())
    }

    /// The problems of the layers in `layers`, and the clashes between them.
    pub fn diagnostics(&self, layers: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let problems = self
            .problems
            .iter()
            .filter(|problem| layers.contains(problem.layer));
        problems
            .map(|problem| problem.diagnostic.clone())
            .chain(self.clashes(layers, rules))
            .collect()
    }
}

pub fn unencodable(file: &str, error: &Unencodable) -> Diagnostic {
    UNENCODABLE
        .error(format!("this line holds a character that the file's encoding, {}, lacks", error.encoding))
        .at(file, error.line)
        .help("write the character as an escape, or list the file under `exact` in `[text]` to change its encoding")
}
