//! Pairs the files of two trees, and says which layer added, deleted, moved or changed each.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::changes::{ChangeKind, LayerChange, ReviewedFile};
use super::side::{FileVersion, FileVersions, ReviewSide};
use super::{authors, hunks};
use crate::core::diagnostic::Result;
use crate::core::file::Mode;
use crate::core::likeness;
use crate::core::likeness::FileList;
use crate::core::patch::Sign;
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::core::weave::Event;

/// One side, with the layers that are applied.
type Tree<'a> = (&'a ReviewSide, LayerSet);

/// At least one of the two is there.
type Pair<'a> = (Option<FileVersion<'a>>, Option<FileVersion<'a>>);

pub fn compare(old: &ReviewSide, new: &ReviewSide) -> Result<Vec<LayerChange>> {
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
    let mut by_layer = changes(
        &trees,
        trees[0].0.versions(&paths, &trees[0].1)?,
        new.versions(&paths, &trees[1].1)?,
    );
    for layer in &mut layers {
        layer.files = if layer.is_mod {
            of_mod(old, new, &layer.name)?
        } else {
            by_layer.remove(&*layer.name).unwrap_or_default()
        };
        layer.files.sort_by(|a, b| a.path.cmp(&b.path));
    }
    layers.retain(|layer| !layer.files.is_empty());
    Ok(layers)
}

/// A mod is seen as it is written: on the fork and its own dependencies, enabled or not.
fn of_mod(old: &ReviewSide, new: &ReviewSide, name: &str) -> Result<Vec<ReviewedFile>> {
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
    Ok(changes(&trees, before?, after?)
        .remove(name)
        .unwrap_or_default())
}

fn changes<'a>(
    trees: &[Tree<'a>; 2],
    old: FileVersions<'a>,
    new: FileVersions<'a>,
) -> BTreeMap<&'a str, Vec<ReviewedFile>> {
    let found: Vec<_> = pairs(trees[1].0, old, new)
        .into_par_iter()
        .flat_map_iter(|pair| of_pair(trees, pair))
        .collect();
    let mut by_layer: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (layer, file) in found {
        by_layer.entry(layer).or_default().push(file);
    }
    by_layer
}

/// Files are the same if they come from one baseline file; else by path; else by content.
fn pairs<'a>(
    side: &ReviewSide,
    mut old: FileVersions<'a>,
    mut new: FileVersions<'a>,
) -> Vec<Pair<'a>> {
    let vanilla = |versions: &FileVersions| -> BTreeMap<TreePath, TreePath> {
        let from_baseline = versions
            .iter()
            .filter(|(_, version)| version.weave.creator.is_none());
        from_baseline
            .map(|(path, version)| (version.weave.path.clone(), path.clone()))
            .collect()
    };
    let mut pairs = Vec::new();
    let new_paths = vanilla(&new);
    for (origin, path) in vanilla(&old) {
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
    let moves = likeness::find_moves(&files_of(&old), &files_of(&new), &side.woven.rules().text);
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

fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Regular => "regular",
        Mode::Executable => "executable",
        Mode::Link => "link",
    }
}

/// One file's changes, by the names of the layers behind them.
struct Shares<'a> {
    path: String,
    binary: bool,
    by_layer: BTreeMap<&'a str, ReviewedFile>,
}

impl<'a> Shares<'a> {
    fn new(version: &FileVersion) -> Self {
        Self {
            path: version.path().to_string(),
            binary: version.weave.text().is_none(),
            by_layer: BTreeMap::new(),
        }
    }

    fn of(&mut self, layer: &'a str) -> &mut ReviewedFile {
        self.by_layer.entry(layer).or_insert_with(|| ReviewedFile {
            path: self.path.clone(),
            kind: ChangeKind::Modified,
            from: None,
            binary: self.binary,
            mode: None,
            added: 0,
            removed: 0,
            hunks: Vec::new(),
        })
    }

    fn add_lines(&mut self, rows: &[authors::Row<'a>], new: Option<&FileVersion>) {
        let reasons = hunks::Reasons::of(new.filter(|_| !rows.is_empty()));
        for layer in rows
            .iter()
            .filter_map(|row| row.author)
            .collect::<BTreeSet<_>>()
        {
            let count = |sign| {
                rows.iter()
                    .filter(|row| row.author == Some(layer) && row.line.sign == sign)
                    .count()
            };
            let file = self.of(layer);
            (file.added, file.removed) = (count(Sign::Added), count(Sign::Removed));
            file.hunks = hunks::of_layer(rows, layer, &reasons);
        }
    }

    /// What happened to a file that both trees have.
    fn compare(&mut self, old: &FileVersion<'a>, new: &FileVersion<'a>) {
        let doer = |is_wanted: fn(&Event) -> bool| {
            new.last_to(is_wanted)
                .or(old.last_to(is_wanted))
                .or(new.creator())
                .or(old.creator())
        };
        if let Some(layer) =
            doer(|event| matches!(event, Event::Rename(_))).filter(|_| old.path() != new.path())
        {
            let file = self.of(layer);
            (file.kind, file.from) = (ChangeKind::Moved, Some(old.path().to_string()));
        }
        let mode = new.weave.mode_in(&new.shown);
        if let Some(layer) = doer(|event| matches!(event, Event::SetMode(_)))
            .filter(|_| mode != old.weave.mode_in(&old.shown))
        {
            self.of(layer).mode = Some(mode_name(mode));
        }
        self.binary |= old.weave.text().is_none();
        let rows = if self.binary {
            Vec::new()
        } else {
            authors::rows(old, new)
        };
        let content = |version: &FileVersion| {
            version
                .weave
                .file_in(&version.shown)
                .ok()
                .map(|file| file.content)
        };
        if let Some(layer) =
            doer(|_| false).filter(|_| rows.is_empty() && content(old) != content(new))
        {
            self.of(layer);
        }
        self.add_lines(&rows, Some(new));
    }
}

fn of_pair<'a>(
    [before, after]: &[Tree<'a>; 2],
    (old, new): Pair<'a>,
) -> BTreeMap<&'a str, ReviewedFile> {
    let Some(mut shares) = new.as_ref().or(old.as_ref()).map(Shares::new) else {
        return BTreeMap::new();
    };
    match (&old, &new) {
        (Some(old), Some(new)) => shares.compare(old, new),
        (None, Some(new)) => match before.0.deleter_of(new, &before.1).or(new.creator()) {
            Some(layer) => {
                let (file, mode) = (shares.of(layer), new.weave.mode_in(&new.shown));
                (file.kind, file.mode) = (
                    ChangeKind::Added,
                    (mode != Mode::Regular).then(|| mode_name(mode)),
                );
                shares.add_lines(&authors::rows(&new.pristine(), new), Some(new));
            }
            // The baseline added it, so only what the layers do to it is shown.
            None => shares.compare(&new.pristine(), new),
        },
        (Some(old), None) => match after.0.deleter_of(old, &after.1).or(old.creator()) {
            Some(layer) => {
                if old.creator().is_some() {
                    let mut rows = authors::rows(old, &old.pristine());
                    rows.iter_mut().for_each(|row| row.author = Some(layer));
                    shares.add_lines(&rows, None);
                }
                // Vanilla text is counted, not shown.
                let file = shares.of(layer);
                (file.kind, file.removed) = (
                    ChangeKind::Deleted,
                    crate::core::text::lines(&old.body()).len(),
                );
            }
            None => shares.compare(old, &old.pristine()),
        },
        (None, None) => {}
    }
    shares.by_layer
}
