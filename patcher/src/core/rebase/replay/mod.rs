//! Replays one family's layers on the new baseline, from the lowest layer up.
//!
//! Each layer's change is a three-way merge. The merge base is the file below the layer before the
//! rebase, *ours* is that file with the layer, and *theirs* is the file below the layer after the
//! rebase.
//!
//! Where that conflicts, the layer keeps our side, and the conflict is recorded separately. So no
//! layer ever holds conflict markers, higher layers still find the lines that they change, and the
//! user's resolution is an ordinary edit of the result.
//!
//! `layer` handles the files that a layer changes or deletes, `created` those that it adds, and
//! `text` merges the lines.

mod created;
mod layer;
mod text;

use std::collections::BTreeMap;
use std::ops::Range;

use self::layer::LayerRebase;
use super::moves::Moves;
use super::report::Remark;
use crate::core::conflict::Cause;
use crate::core::diagnostic::Result;
use crate::core::family::{Family, Sources};
use crate::core::file::File;
use crate::core::likeness::Measure;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};

/// A change of one layer that did not merge with upstream's.
pub struct LayerConflict {
    /// The file's index in [`RebasedFamily::family`].
    pub weave: usize,
    pub layer: LayerId,
    pub cause: Cause,
    pub extent: Extent,
}

/// How much of a file a conflict covers, with the sides that the layer did not keep.
pub enum Extent {
    /// `ours` counts lines of the rebased file as the layer leaves it.
    Lines {
        ours: Range<usize>,
        base: Vec<u8>,
        theirs: Vec<u8>,
    },
    /// `theirs` is `None` if upstream has no such file.
    File { theirs: Option<File> },
}

/// The file that a weave starts from, before and after the rebase. That is the baseline's file, or
/// for a copy its source.
pub struct UpstreamVersions {
    /// `None` if the file is new upstream.
    pub old: Option<File>,
    pub new: File,
}

/// A family after the rebase.
#[derive(Default)]
pub struct RebasedFamily {
    /// The layers on the new baseline, with our side of every conflict.
    pub family: Family,
    pub conflicts: Vec<LayerConflict>,
    /// By the index of a weave in `family`.
    pub upstream: BTreeMap<usize, UpstreamVersions>,
    /// The changes that were dropped because both upstream and a higher layer delete their file.
    pub dropped_changes: Vec<(LayerId, TreePath)>,
    /// The files that both upstream and the layer delete.
    pub deleted_by_both: Vec<(LayerId, TreePath)>,
    pub remarks: Vec<Remark>,
}

/// The inputs for rebasing one family.
pub struct FamilyRebase<'a> {
    /// The layers on the old baseline.
    pub old: &'a Family,
    pub old_sources: &'a Sources,
    /// The new baseline's files, with the layers' files from before the rebase.
    pub new_sources: &'a Sources,
    pub moves: &'a Moves,
    pub measure: &'a Measure,
    pub rules: &'a Rules,
}

impl FamilyRebase<'_> {
    /// Starts from the new baseline's files, and replays each layer that touches the family.
    pub fn run(&self) -> Result<RebasedFamily> {
        let mut result = RebasedFamily::default();
        result.family.patches.clone_from(&self.old.patches);
        for (path, file) in &self.new_sources.baseline {
            let index = result.family.add_file(None, path, file, self.rules);
            let versions = UpstreamVersions {
                old: None,
                new: file.clone(),
            };
            result.upstream.insert(index, versions);
        }
        let no_layers = LayerSet::default();
        let mut new_indexes = vec![Vec::new(); self.old.weaves.len()];
        for (old_index, old) in self.old.weaves.iter().enumerate() {
            if old.creator.is_none()
                && let Some(new_index) = result.family.find(self.new_path(&old.path), &no_layers)
                && let Some(versions) = result.upstream.get_mut(&new_index)
            {
                new_indexes[old_index].push(new_index);
                versions.old = self.old_sources.baseline.get(&old.path).cloned();
            }
        }
        for layer in self.old.layers() {
            let mut rebase = LayerRebase {
                inputs: self,
                result: &mut result,
                new_indexes: &mut new_indexes,
                layer,
                base: &self.rules.stack[layer].base,
                through: self.rules.stack.through(layer),
            };
            rebase.run()?;
        }
        Ok(result)
    }

    /// Returns the path that the file at `old` has after upstream's moves.
    fn new_path<'p>(&'p self, old: &'p TreePath) -> &'p TreePath {
        self.moves.get(old).unwrap_or(old)
    }
}
