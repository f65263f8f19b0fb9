//! Writes a layer's entries: the difference between the view below the layer and the view with it.

use crate::core::audit;
use crate::core::code::Syntax;
use crate::core::likeness;
use crate::core::patch::BinaryDelta;
use std::collections::BTreeMap;

use super::{Entries, Family, Sources, target_of, unencodable};
use crate::core::diagnostic::{Code, Result};
use crate::core::diff::Change;
use crate::core::file::{File, Mode};
use crate::core::patch::{Drawing, Operation, Patch};
use crate::core::path::TreePath;
use crate::core::portability::LONGEST_NAME;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::has_utf16_bom;
use crate::core::weave::{Body, Lines, Weave};

const UNSTORABLE: Code = Code::problem("unstorable");

struct Storing<'a> {
    family: &'a Family,
    sources: &'a Sources,
    rules: &'a Rules,
    layer: LayerId,
    base: &'a LayerSet,
    through: LayerSet,
}

/// One side of a patch.
struct PatchSide<'a> {
    mode: Mode,
    /// Empty for a file that cannot be diffed.
    lines: Vec<&'a [u8]>,
    /// The indexes of those in the weave.
    view: Vec<usize>,
}

impl<'a> PatchSide<'a> {
    fn of(weave: &'a Weave, layers: &LayerSet) -> Self {
        let view = weave
            .text()
            .map(|text| text.view(layers))
            .unwrap_or_default();
        let lines = weave
            .text()
            .map(|text| text.read(&view))
            .unwrap_or_default();
        Self {
            mode: weave.mode_in(layers),
            lines,
            view,
        }
    }
}

impl Family {
    /// The entries that make each of `layers` do what the weaves say.
    /// An entry of `sources` that still does so is kept byte for byte.
    pub fn store(&self, sources: &Sources, layers: &LayerSet, rules: &Rules) -> Result<Entries> {
        let mut active: Vec<LayerId> = self
            .weaves
            .iter()
            .flat_map(Weave::layers)
            .filter(|&layer| layers.contains(layer))
            .collect();
        active.sort_unstable();
        active.dedup();
        let mut entries: Entries = sources.entries.clone();
        entries.retain(|(layer, _), _| !layers.contains(*layer));
        for layer in active {
            let storing = Storing {
                family: self,
                sources,
                rules,
                layer,
                base: &rules.stack[layer].base,
                through: rules.stack.through(layer),
            };
            entries.extend(
                storing
                    .entries()?
                    .into_iter()
                    .map(|(name, file)| ((layer, name), file)),
            );
        }
        Ok(entries)
    }
}

impl Storing<'_> {
    fn entries(&self) -> Result<BTreeMap<TreePath, File>> {
        let mut entries = BTreeMap::new();
        for (index, weave) in self.family.weaves.iter().enumerate() {
            let entry = match (weave.path_in(self.base), weave.path_in(&self.through)) {
                (None, None) => None,
                (Some(path), None) if self.family.find(path, &self.through).is_some() => None,
                (Some(path), None) => Some(self.deletion(path, weave)),
                (_, Some(path)) if self.family.find(path, &self.through) != Some(index) => {
                    let message = format!(
                        "layer `{}` would have two files at `{path}`",
                        self.rules.stack[self.layer].name
                    );
                    let help = "send the new file to a layer above the one that deletes or moves the old file";
                    return Err(UNSTORABLE
                        .error(message)
                        .in_file(self.rules.tree_file(path))
                        .help(help)
                        .into());
                }
                (before, Some(path)) => self.presence(before, path, weave)?,
            };
            if let Some((name, _)) = entry.as_ref().filter(|(name, _)| {
                name.file_name().len() > LONGEST_NAME
                    && !self
                        .sources
                        .entries
                        .contains_key(&(self.layer, name.clone()))
            }) {
                let error = UNSTORABLE.error(format!("the name of this file's patch would be longer than the {LONGEST_NAME} bytes that a file system allows"));
                return Err(error.in_file(self.rules.tree_file(&target_of(name))).help("give the file a shorter name in the tree; its patch is then stored under that").into());
            }
            entries.extend(entry);
        }
        Ok(entries)
    }

    /// The entry for a file that exists once the layer is applied.
    fn presence(
        &self,
        before: Option<&TreePath>,
        path: &TreePath,
        weave: &Weave,
    ) -> Result<Option<(TreePath, File)>> {
        let below = self
            .family
            .find(path, self.base)
            .map(|index| &self.family.weaves[index]);
        let displaced = below.filter(|old| old.path_in(&self.through).is_none());
        let after = || PatchSide::of(weave, &self.through);
        if before.is_none()
            && let Some(entry) = self.binary_copy(path, weave, displaced.is_some())
        {
            return Ok(Some(entry));
        }
        if let Some(old) = displaced {
            return match before {
                // No header can move one file over another, and this layer has no other entry for the source.
                Some(source) => Err(UNSTORABLE
                    .error(format!(
                        "layer `{}` cannot both delete `{path}` and move `{source}` there",
                        self.rules.stack[self.layer].name
                    ))
                    .in_file(self.rules.tree_file(path))
                    .help("send the move to a higher layer with `--layer`")
                    .into()),
                None => self.replacement(path, old, weave),
            };
        }
        if let Some(source) = before {
            let operation = if source == path {
                Operation::Modify
            } else {
                Operation::Rename(source.clone())
            };
            let (before, after) = (PatchSide::of(weave, self.base), after());
            return Ok(self.patch(path, operation, &before, &after, || {
                Lines::changes(&before.view, &after.view)
            }));
        }
        if let Some(source) = &weave.copied_from
            && let Some(file) = self.family.copy_source(source, self.base, self.sources)
        {
            let original = Weave::new(None, path.clone(), &file, weave.rule);
            if can_be_diffed(&original, weave) {
                let (before, after) = (PatchSide::of(&original, self.base), after());
                let operation = Operation::Copy(source.clone());
                return Ok(self.patch(path, operation, &before, &after, || {
                    self.locate_runs(&before, &after)
                }));
            }
        }
        self.whole(path, weave)
            .and_then(|whole| self.without_leak(whole, path, weave))
            .map(Some)
    }

    /// The entry for a binary file that is stored against another. `None` if they no longer share most of its bytes.
    /// With `replaces`, it takes the place of a file below the layer.
    fn binary_copy(
        &self,
        path: &TreePath,
        weave: &Weave,
        replaces: bool,
    ) -> Option<(TreePath, File)> {
        let source = weave
            .copied_from
            .as_ref()
            .filter(|_| weave.text().is_none())?;
        let old = self.family.copy_source(source, self.base, self.sources)?;
        let new = weave.file_in(&self.through).ok()?;
        let is_in_place = replaces && source == path;
        if !old.is_binary() || !new.is_binary() || is_in_place && old.content == new.content {
            return None;
        }
        let operation = if is_in_place {
            Operation::Modify
        } else {
            Operation::Copy(source.clone())
        };
        let is_still_right = |patch: &Patch| {
            let gives_it = match (&patch.delta, old.content.bytes().zip(new.content.bytes())) {
                (None, _) => old.content == new.content,
                (Some(delta), both) => both.is_some_and(|(old, new)| delta.leads_from(old, new)),
            };
            patch.operation == operation
                && patch.new_mode.unwrap_or(old.mode) == new.mode
                && gives_it
        };
        if let Some((_, entry)) = self.stored(path).filter(|(patch, _)| is_still_right(patch)) {
            return Some((path.patch_name(), entry.clone()));
        }
        let mut patch = Patch {
            operation,
            old_mode: Some(old.mode),
            new_mode: (old.mode != new.mode).then_some(new.mode),
            ..Patch::default()
        };
        if old.content != new.content {
            let (old, new) = old.content.bytes().zip(new.content.bytes())?;
            if !likeness::binary::holds_half_of(old, new) {
                return None;
            }
            patch.delta = Some(BinaryDelta::between(old, new)?);
        }
        Some(self.written(path, patch))
    }

    /// Refuses to store whole a file that holds vanilla text.
    fn without_leak(
        &self,
        whole: (TreePath, File),
        path: &TreePath,
        weave: &Weave,
    ) -> Result<(TreePath, File)> {
        let Some(source) = weave
            .copied_from
            .as_ref()
            .filter(|source| weave.text().is_some() && !self.rules.is_public(source))
        else {
            return Ok(whole);
        };
        let error = UNSTORABLE
            .error(format!("this file holds much of the baseline's `{source}`, and cannot be stored as a copy of it"))
            .note("it takes the place of a binary file, or a layer has put one in the place of its source")
            .help("give it another name, or extract the binary file's change to a layer of its own");
        Err(error.in_file(self.rules.tree_file(path)).into())
    }

    fn replacement(
        &self,
        path: &TreePath,
        old: &Weave,
        new: &Weave,
    ) -> Result<Option<(TreePath, File)>> {
        let whole = self.whole(path, new)?;
        // While the layer moved the old file away, its whole file replaced nothing.
        let moved_old_away = |((layer, _), patch): (&(LayerId, TreePath), &Patch)| {
            *layer == self.layer && patch.operation == Operation::Rename(path.clone())
        };
        let is_untouched = self.sources.entries.get(&(self.layer, whole.0.clone()))
            == Some(&whole.1)
            && !self.family.patches.iter().any(moved_old_away);
        // A whole text file hides all that is below it, which is fine only for a public file that no layer changes.
        let must_be_patch = old.text().is_none()
            || new.copied_from.is_some()
            || path.is_reserved_in_layers()
            || audit::is_vanilla(old, self.rules)
            || old.layers().iter().any(|&layer| self.base.contains(layer));
        if can_be_diffed(old, new) && must_be_patch && !is_untouched {
            let (before, after) = (
                PatchSide::of(old, self.base),
                PatchSide::of(new, &self.through),
            );
            return Ok(self.patch(path, Operation::Modify, &before, &after, || {
                self.locate_runs(&before, &after)
            }));
        }
        self.without_leak(whole, path, new).map(Some)
    }

    fn whole(&self, path: &TreePath, weave: &Weave) -> Result<(TreePath, File)> {
        let file = weave
            .file_in(&self.through)
            .map_err(|error| unencodable(&self.rules.tree_file(path), &error))?;
        let stored = self
            .stored(path)
            .filter(|(patch, _)| patch.operation == Operation::Create);
        let same = |patch: &Patch| {
            patch.new_mode.unwrap_or(Mode::Regular) == file.mode
                && file.content == patch.created().into()
        };
        if let Some((_, entry)) = stored.filter(|(patch, _)| same(patch)) {
            return Ok((path.patch_name(), entry.clone()));
        }
        // A file that another tool added with a patch stays a patch, so that an edit shows as one.
        let stays_a_patch = stored.is_some()
            && weave.text().is_some()
            && !file.content.bytes().is_some_and(has_utf16_bom);
        if !stays_a_patch
            && !path.is_reserved_in_layers()
            && !self.rules.baseline_folders.contains(path.as_str())
        {
            return Ok((path.clone(), file));
        }
        let bytes = file.content.bytes().ok_or_else(|| {
            UNSTORABLE
                .error("a large binary file cannot be stored under a name that layers reserve")
                .in_file(self.rules.tree_file(path))
                .help("give the file another name")
        })?;
        let hunks = self.rules.diff.hunks(b"", bytes);
        Ok(self.written(
            path,
            Patch {
                operation: Operation::Create,
                new_mode: Some(file.mode),
                hunks,
                ..Patch::default()
            },
        ))
    }

    fn deletion(&self, path: &TreePath, weave: &Weave) -> (TreePath, File) {
        let before = PatchSide::of(weave, self.base);
        let still_fits = |patch: &Patch| {
            patch.hunks.is_empty()
                || patch
                    .apply_unshifted(&before.lines)
                    .is_some_and(|rest| rest.is_empty())
        };
        match self.stored(path) {
            Some((patch, entry)) if patch.operation == Operation::Delete && still_fits(patch) => {
                (path.patch_name(), entry.clone())
            }
            _ => self.written(
                path,
                Patch {
                    operation: Operation::Delete,
                    old_mode: Some(before.mode),
                    ..Patch::default()
                },
            ),
        }
    }

    /// `align` gives the runs between the two sides as the layer has had them so far.
    fn patch(
        &self,
        path: &TreePath,
        operation: Operation,
        before: &PatchSide,
        after: &PatchSide,
        align: impl FnOnce() -> Vec<Change>,
    ) -> Option<(TreePath, File)> {
        let new_mode = (before.mode != after.mode).then_some(after.mode);
        if let Some((patch, entry)) = self.stored(path)
            && patch.operation == operation
            && patch.new_mode.unwrap_or(before.mode) == after.mode
            && patch
                .apply_unshifted(&before.lines)
                .is_some_and(|body| body == after.lines.concat())
        {
            return Some((path.patch_name(), entry.clone()));
        }
        if operation == Operation::Modify && new_mode.is_none() && before.lines == after.lines {
            return None;
        }
        let models = self.models();
        let drawing = Drawing::new(&before.lines, &after.lines, &models);
        let (style, syntax) = (self.rules.diff, Some(Syntax::or_plain(path)));
        let is_first_patch =
            self.family.patches.is_empty() && self.family.former_patches.is_empty();
        let hunks = if is_first_patch {
            // The weave has then just got its changes from a diff, which need not be made again.
            let runs = drawing.completed(&align());
            drawing.hunks_of(&runs, style, syntax)
        } else {
            drawing.hunks(&align(), style, syntax)
        };
        Some(self.written(
            path,
            Patch {
                operation,
                old_mode: Some(before.mode),
                new_mode,
                hunks,
                ..Patch::default()
            },
        ))
    }

    /// The patches that the layer had for this family.
    fn models(&self) -> Vec<&Patch> {
        let former = self
            .family
            .former_patches
            .iter()
            .map(|(key, patch)| (key, patch));
        let all = self.family.patches.iter().chain(former);
        all.filter(|((layer, _), _)| *layer == self.layer)
            .map(|(_, patch)| patch)
            .collect()
    }

    /// For two sides that share no weave, as a copy and its source.
    fn locate_runs(&self, before: &PatchSide, after: &PatchSide) -> Vec<Change> {
        Drawing::locate(&before.lines, &after.lines, &self.models())
    }

    fn stored(&self, path: &TreePath) -> Option<(&Patch, &File)> {
        let patch = self.family.patches.get(&(self.layer, path.clone()))?;
        Some((
            patch,
            self.sources.entries.get(&(self.layer, path.patch_name()))?,
        ))
    }

    fn written(&self, path: &TreePath, mut patch: Patch) -> (TreePath, File) {
        let own = self.stored(path).map(|(own, _)| own);
        let former = self
            .family
            .former_patches
            .iter()
            .filter(|((layer, to), _)| (*layer, to) == (self.layer, path));
        let described = own.into_iter().chain(former.map(|(_, patch)| patch));
        patch.description = described
            .flat_map(|patch| patch.description.clone())
            .collect();
        let mut others = self.models();
        others.retain(|other| own.is_none_or(|own| !std::ptr::eq(own, *other)));
        let written = patch.write_over(
            own,
            &others,
            path,
            self.rules.text.rule(path),
            self.rules.diff,
        );
        (path.patch_name(), File::regular(written))
    }
}

/// Whether hunks and a mode header can turn one into the other.
fn can_be_diffed(old: &Weave, new: &Weave) -> bool {
    match (&old.body, &new.body) {
        (Body::Text(_), Body::Text(_)) => true,
        (Body::Opaque(old_content), Body::Opaque(new_content)) => {
            old_content == new_content && (old.mode == Mode::Link) == (new.mode == Mode::Link)
        }
        _ => false,
    }
}
