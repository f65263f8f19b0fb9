//! A family is the unit of work: the file at one path, or at several paths that renames and copies
//! connect.
//!
//! Families are independent, so they are processed in parallel, and only when a command needs them.
//!
//! Each file of a family is held as a [weave](super::weave): every line that the baseline (the
//! pristine source) or any layer had, with the layers that added and removed it. A layer's *base*
//! is the layers that its patches are written against: all those below it, or for a *mod* (an
//! add-on to the fork) the fork's own layers and the mod's dependencies.
//!
//! - `apply` builds a family's weaves from the files on disk, and `explain` words the errors of its
//!   hunks.
//! - `store` does the reverse, and gives the files that the layers must hold.
//! - `clash` finds mods that cannot be applied together, and `dependence` layers that build on
//!   others.
//! - `restack` and `removal` adapt a family when layers are reordered, joined or removed.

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
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::core::patch::may_hold_delta;

pub use apply::UNLIKE_THE_AUTHORS;

const UNENCODABLE: Code = Code::problem("unencodable");

/// The paths of one family.
pub type Group = BTreeSet<TreePath>;

/// Files that layers hold, by layer and by name within the layer. An *entry* is either a patch,
/// such as `src/a.c.patch`, or a whole file.
pub type Entries = BTreeMap<(LayerId, TreePath), File>;

/// Returns the keys of the entries that were added, changed or removed between `old` and `new`.
pub fn changed_entries<'a>(
    old: &'a Entries,
    new: &'a Entries,
) -> BTreeSet<&'a (LayerId, TreePath)> {
    old.keys()
        .chain(new.keys())
        .filter(|key| old.get(key) != new.get(key))
        .collect()
}

/// The files on disk that a family is built from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub baseline: BTreeMap<TreePath, File>,
    pub entries: Entries,
}

impl Sources {
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut File> {
        self.baseline.values_mut().chain(self.entries.values_mut())
    }

    /// Whether a patch may hold a binary delta, so that the content of the binary files has to be
    /// loaded.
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
    /// Leave the hunk out.
    Skip,
    /// Write a conflict into the file. Its lines count as lines of the hunk's layer, so the user's
    /// resolution is routed to that layer.
    DrawConflict,
}

/// A family's files with the layers applied.
#[derive(Clone, Debug, Default)]
pub struct Family {
    /// One for each file. A path has several if a layer deletes its file and another file takes its
    /// place.
    pub weaves: Vec<Weave>,
    /// The patches that could be parsed, by layer and by the path of the patched file.
    pub patches: BTreeMap<(LayerId, TreePath), Patch>,
    /// Patches that no longer exist as such, because their file moved or their layer was joined to
    /// another. Each is listed under the layer and path that now has its changes, and that patch
    /// reuses its description and hunks.
    pub former_patches: Vec<((LayerId, TreePath), Patch)>,
    pub problems: Vec<Problem>,
}

/// An error or warning from applying an entry of `layer`.
#[derive(Clone, Debug)]
pub struct Problem {
    pub layer: LayerId,
    pub diagnostic: Diagnostic,
    /// Whether the generated file shows the problem as a conflict. Only meaningful for errors.
    pub drawn: bool,
}

/// A file of the tree, as the layers generate it.
#[derive(Clone, Debug)]
pub struct Generated {
    pub file: File,
    /// See [`Weave::inherits_style`].
    pub inherits_style: bool,
}

/// Whether `problem` says that a layer's own file contains an unresolved conflict. Such a layer
/// still applies.
pub fn is_held_conflict(problem: &Diagnostic) -> bool {
    [UNMERGED_PATCH, REMOVAL_CONFLICT].contains(&problem.code)
}

/// Returns the path in the tree that the entry `name` is for: `a.c` for both `a.c.patch` and `a.c`.
pub fn target_of(name: &TreePath) -> TreePath {
    name.patch_target().unwrap_or_else(|| name.clone())
}

impl Family {
    /// Returns the index of the weave that is at `path` once `layers` are applied.
    pub fn find(&self, path: &TreePath, layers: &LayerSet) -> Option<usize> {
        self.weaves
            .iter()
            .position(|weave| weave.path_in(layers) == Some(path))
    }

    /// Adds a weave for `file`, and returns its index. `creator` is `None` for a file of the
    /// baseline.
    pub fn add_file(
        &mut self,
        creator: Option<LayerId>,
        path: &TreePath,
        file: &File,
        rules: &Rules,
    ) -> usize {
        let weave = Weave::new(creator, path.clone(), file, rules.text.rule(path));
        self.weaves.push(weave);
        self.weaves.len() - 1
    }

    /// Returns the files that exist once `layers` are applied. Fails if one has a character that
    /// its encoding lacks.
    pub fn files(&self, layers: &LayerSet, rules: &Rules) -> Result<BTreeMap<TreePath, Generated>> {
        let files = self.weaves.iter().filter_map(|weave| {
            let path = weave.path_in(layers)?;
            let generated = encode(weave, layers, rules).map(|file| Generated {
                file,
                inherits_style: weave.inherits_style(),
            });
            Some(generated.map(|generated| (path.clone(), generated)))
        });
        Ok(collect_all(files)?.into_iter().collect())
    }

    /// Like [`Family::files`], without [`Generated::inherits_style`].
    pub fn plain_files(&self, layers: &LayerSet, rules: &Rules) -> Result<FileMap> {
        Ok(self
            .files(layers, rules)?
            .into_iter()
            .map(|(path, generated)| (path, generated.file))
            .collect())
    }

    /// Returns the layers that do anything to any of the family's files.
    pub fn layers(&self) -> BTreeSet<LayerId> {
        self.weaves.iter().flat_map(Weave::layers).collect()
    }

    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.problems
            .iter()
            .filter(|problem| problem.diagnostic.is_error())
    }

    /// Fails unless every patch applied.
    pub fn require_applied(&self) -> Result<()> {
        Failure::unless_empty(
            self.errors()
                .map(|problem| problem.diagnostic.clone())
                .collect(),
        )
    }

    /// Returns the problems of `layers`, followed by their [clashes](Family::clashes).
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

/// [`Weave::file_in`], with a diagnostic as its error.
pub fn encode(weave: &Weave, layers: &LayerSet, rules: &Rules) -> Result<File> {
    weave
        .file_in(layers)
        .map_err(|error| unencodable(&rules.tree_file(weave.last_path(layers)), &error).into())
}

/// The error for a line of `file` that cannot be written in the file's encoding.
pub fn unencodable(file: &str, error: &Unencodable) -> Diagnostic {
    UNENCODABLE
        .error(format!(
            "this line contains a character that cannot be written in the file's encoding, {}",
            error.encoding
        ))
        .at(file, error.line)
        .help(
            "write the character as an escape sequence. To change the file's encoding instead, \
             list the file under `exact` in the `[text]` section of `patcher.toml`",
        )
}
