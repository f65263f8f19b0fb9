//! Pairs each file of the old tree with its counterpart in the new one, and lists the changes by
//! layer.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Options;
use super::by_layer::Comparison;
use super::changes::{LayerChange, ReviewedFile};
use super::side::{FileVersion, FileVersions, ReviewSide};
use crate::core::crash;
use crate::core::diagnostic::Result;
use crate::core::likeness;
use crate::core::likeness::FileList;
use crate::core::path::TreePath;

/// The old and the new version of a file. At least one of them exists.
type Pair<'a> = (Option<FileVersion<'a>>, Option<FileVersion<'a>>);

/// Returns the layers with changes: the fork's own first, then the mods.
pub fn compare(old: &ReviewSide, new: &ReviewSide, options: Options) -> Result<Vec<LayerChange>> {
    let mut layers: Vec<LayerChange> = Vec::new();
    for stack in [new, old].map(|side| &side.woven.rules().stack) {
        for layer in stack.ids().map(|id| &stack[id]) {
            if !layers
                .iter()
                .any(|known| (&known.name, known.is_mod) == (&layer.name, layer.is_mod))
            {
                layers.push(LayerChange {
                    name: layer.name.clone(),
                    is_mod: layer.is_mod,
                    files: Vec::new(),
                });
            }
        }
    }
    layers.sort_by_key(|layer| layer.is_mod);

    let paths = &old.woven.patched_paths() | &new.woven.patched_paths();
    let trees = [old, new].map(|side| (side, side.woven.layers()));
    let (before, after) = (
        old.versions(&paths, &trees[0].1)?,
        new.versions(&paths, &trees[1].1)?,
    );
    let mut by_layer = changes_by_layer(&Comparison { trees, options }, before, after);
    for layer in &mut layers {
        layer.files = if layer.is_mod {
            mod_changes(old, new, &layer.name, options)?
        } else {
            by_layer.remove(&*layer.name).unwrap_or_default()
        };
        layer.files.sort_by(|a, b| a.path.cmp(&b.path));
    }
    layers.retain(|layer| !layer.files.is_empty());
    Ok(layers)
}

/// Compares a mod on top of the fork and the mod's own dependencies, whether or not it is enabled.
fn mod_changes(
    old: &ReviewSide,
    new: &ReviewSide,
    name: &str,
    options: Options,
) -> Result<Vec<ReviewedFile>> {
    let touched = [old, new]
        .into_iter()
        .filter_map(|side| Some(side.paths_touched_by(side.find_mod(name)?)));
    let paths: BTreeSet<&TreePath> = touched.flatten().collect();
    let trees = [old, new].map(|side| {
        (
            side,
            side.find_mod(name).map_or_else(
                || side.woven.layers(),
                |layer| side.woven.rules().stack.through(layer),
            ),
        )
    });
    let [before, after] = trees.each_ref().map(|(side, shown)| {
        let mut versions = side.versions(&paths, shown)?;
        versions.extend(
            side.find_mod(name)
                .map(|layer| side.mod_versions(layer))
                .transpose()?
                .into_iter()
                .flatten(),
        );
        Result::Ok(versions)
    });
    Ok(
        changes_by_layer(&Comparison { trees, options }, before?, after?)
            .remove(name)
            .unwrap_or_default(),
    )
}

fn changes_by_layer<'a>(
    comparison: &Comparison<'a>,
    old: FileVersions<'a>,
    new: FileVersions<'a>,
) -> BTreeMap<&'a str, Vec<ReviewedFile>> {
    let found: Vec<_> = pair_files(comparison.trees[1].0, old, new)
        .into_par_iter()
        .flat_map_iter(|(old, new)| {
            let version = new.as_ref().or(old.as_ref());
            let path = version.map(|version| version.weave.last_path(&version.shown).to_string());
            crash::working_on(
                || path.unwrap_or_default(),
                || comparison.changes_of(old, new),
            )
        })
        .collect();
    let mut by_layer: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (layer, file) in found
        .into_iter()
        .chain(comparison.updates_of_deleted_files())
    {
        by_layer.entry(layer).or_default().push(file);
    }
    by_layer
}

/// Pairs old and new files by the first of these rules that applies:
///
/// ```text
/// same baseline file   a.c       b.c       a layer now renames a.c, however much it changes it
/// same path            new.c     new.c
/// similar content      util.c    tools.c   a layer's own file was moved
/// ```
fn pair_files<'a>(
    side: &ReviewSide,
    mut old: FileVersions<'a>,
    mut new: FileVersions<'a>,
) -> Vec<Pair<'a>> {
    let by_baseline_path = |versions: &FileVersions| -> BTreeMap<TreePath, TreePath> {
        let from_baseline = versions
            .iter()
            .filter(|(_, version)| version.weave.creator.is_none());
        from_baseline
            .map(|(path, version)| (version.weave.path.clone(), path.clone()))
            .collect()
    };
    let mut pairs = Vec::new();
    let new_paths = by_baseline_path(&new);
    for (origin, path) in by_baseline_path(&old) {
        pairs.extend(
            new_paths
                .get(&origin)
                .map(|new_path| (old.remove(&path), new.remove(new_path))),
        );
    }
    let common: Vec<TreePath> = old
        .keys()
        .filter(|path| new.contains_key(*path))
        .cloned()
        .collect();
    pairs.extend(
        common
            .iter()
            .map(|path| (old.remove(path), new.remove(path))),
    );
    let moves = likeness::find_moves(
        &files_of(&old),
        &files_of(&new),
        &side.woven.rules().text,
        &likeness::Measure::default(),
    );
    pairs.extend(
        moves
            .iter()
            .map(|(to, from)| (old.remove(from), new.remove(to))),
    );
    pairs.extend(old.into_values().map(|version| (Some(version), None)));
    pairs.extend(new.into_values().map(|version| (None, Some(version))));
    pairs
}

fn files_of<'v>(versions: &'v FileVersions) -> FileList<'v> {
    versions
        .iter()
        .filter_map(|(path, version)| Some((path, version.weave.file_in(&version.shown).ok()?)))
        .collect()
}
