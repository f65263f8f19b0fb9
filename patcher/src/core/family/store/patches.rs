//! Builds a layer's patch files.
//!
//! A stored patch that is still right is returned byte for byte. One that has to change keeps its
//! description (the text above the first header) and its unchanged hunks, so that a review shows
//! only the real change.

use super::{EntryBuilder, NamedEntry};
use crate::core::code::Syntax;
use crate::core::diff::Change;
use crate::core::file::{File, Mode};
use crate::core::likeness;
use crate::core::patch::{BinaryDelta, Drawing, Operation, Patch};
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::core::weave::Weave;

/// A file before or after a patch.
pub(super) struct PatchSide<'a> {
    mode: Mode,
    /// Empty for a binary file or a link.
    lines: Vec<&'a [u8]>,
    /// The index in the weave of each of `lines`.
    pub view: Vec<usize>,
}

impl<'a> PatchSide<'a> {
    pub fn of(weave: &'a Weave, layers: &LayerSet) -> Self {
        let (mut view, mut lines) = (Vec::new(), Vec::new());
        if let Some(text) = weave.text() {
            view = text.view(layers);
            lines = text.read(&view);
        }
        Self {
            mode: weave.mode_in(layers),
            lines,
            view,
        }
    }
}

impl EntryBuilder<'_> {
    /// Returns the patch that turns `before` into `after`, or `None` if there is nothing to store.
    ///
    /// `known_runs` gives the runs of changed lines that the layer is known to have. They are
    /// preferred to a fresh diff, which might pair the lines up differently and so change hunks
    /// that nobody edited.
    pub(super) fn text_patch(
        &self,
        path: &TreePath,
        operation: Operation,
        before: &PatchSide,
        after: &PatchSide,
        known_runs: impl FnOnce() -> Vec<Change>,
    ) -> Option<NamedEntry> {
        let new_mode = (before.mode != after.mode).then_some(after.mode);
        if let Some((patch, entry)) = self.stored_patch(path)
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
        let previous = self.previous_patches();
        let drawing = Drawing::new(&before.lines, &after.lines, &previous);
        let (style, syntax) = (self.rules.diff, Some(Syntax::or_plain(path)));
        let is_first_patch =
            self.family.patches.is_empty() && self.family.former_patches.is_empty();
        let hunks = if is_first_patch {
            // The weave has just got these runs from a diff, so a second diff would only cost time.
            let runs = drawing.completed(&known_runs());
            drawing.hunks_of(&runs, style, syntax)
        } else {
            drawing.hunks(&known_runs(), style, syntax)
        };
        let patch = Patch {
            operation,
            old_mode: Some(before.mode),
            new_mode,
            hunks,
            ..Patch::default()
        };
        Some(self.write_patch(path, patch))
    }

    /// Like [`Self::text_patch`], for two files that share no weave, such as a copy and its source.
    /// The known runs are found by looking for the hunks of the layer's previous patches in the two
    /// texts.
    pub(super) fn patch_between(
        &self,
        path: &TreePath,
        operation: Operation,
        old: &Weave,
        new: &Weave,
    ) -> Option<NamedEntry> {
        let before = PatchSide::of(old, self.base);
        let after = PatchSide::of(new, &self.through);
        let runs = || Drawing::locate(&before.lines, &after.lines, &self.previous_patches());
        self.text_patch(path, operation, &before, &after, runs)
    }

    /// Returns the patch for a binary file that was made from another binary file: a plain copy if
    /// the two are equal, and otherwise a delta. `replaces` says that the layer deletes a file at
    /// `path`.
    ///
    /// Returns `None` if `weave` is no such file, if it replaces its source with the same content,
    /// or if less than half of it comes from its source.
    pub(super) fn binary_patch(
        &self,
        path: &TreePath,
        weave: &Weave,
        replaces: bool,
    ) -> Option<NamedEntry> {
        if weave.text().is_some() {
            return None;
        }
        let source = weave.copied_from.as_ref()?;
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
        let both_contents = old.content.bytes().zip(new.content.bytes());
        let gives_new_content = |patch: &Patch| match &patch.delta {
            None => old.content == new.content,
            Some(delta) => both_contents.is_some_and(|(old, new)| delta.leads_from(old, new)),
        };
        if let Some((patch, entry)) = self.stored_patch(path)
            && patch.operation == operation
            && patch.new_mode.unwrap_or(old.mode) == new.mode
            && gives_new_content(patch)
        {
            return Some((path.patch_name(), entry.clone()));
        }
        let mut patch = Patch {
            operation,
            old_mode: Some(old.mode),
            new_mode: (old.mode != new.mode).then_some(new.mode),
            ..Patch::default()
        };
        if old.content != new.content {
            let (old, new) = both_contents?;
            if !likeness::binary::holds_half_of(old, new) {
                return None;
            }
            patch.delta = Some(BinaryDelta::between(old, new)?);
        }
        Some(self.write_patch(path, patch))
    }

    /// Returns the patch that deletes the file. A new one has no hunks, so it quotes nothing of the
    /// file. A stored one with hunks, as git writes them, is kept while they list exactly the
    /// file's lines.
    pub(super) fn deletion_patch(&self, path: &TreePath, weave: &Weave) -> NamedEntry {
        let before = PatchSide::of(weave, self.base);
        let removes_every_line = |patch: &Patch| {
            let rest = patch.apply_unshifted(&before.lines);
            rest.is_some_and(|rest| rest.is_empty())
        };
        if let Some((patch, entry)) = self.stored_patch(path)
            && patch.operation == Operation::Delete
            && (patch.hunks.is_empty() || removes_every_line(patch))
        {
            return (path.patch_name(), entry.clone());
        }
        let patch = Patch {
            operation: Operation::Delete,
            old_mode: Some(before.mode),
            ..Patch::default()
        };
        self.write_patch(path, patch)
    }

    /// Returns the patch that the layer holds for `path` so far, both parsed and as the file on
    /// disk.
    pub(super) fn stored_patch(&self, path: &TreePath) -> Option<(&Patch, &File)> {
        let patch = self.family.patches.get(&(self.layer, path.clone()))?;
        let entry = self.sources.entries.get(&(self.layer, path.patch_name()))?;
        Some((patch, entry))
    }

    /// Returns all the patches that the layer had for this family, including its former patches.
    fn previous_patches(&self) -> Vec<&Patch> {
        let former = self.family.former_patches.iter();
        let former = former.map(|(key, patch)| (key, patch));
        let all = self.family.patches.iter().chain(former);
        all.filter(|((layer, _), _)| *layer == self.layer)
            .map(|(_, patch)| patch)
            .collect()
    }

    /// Formats `patch` as the layer's entry for `path`. It gets the descriptions of the patches
    /// that it replaces: the stored one, and any [former patches](super::Family::former_patches)
    /// for that path. A hunk that one of the layer's previous patches has keeps its bytes.
    pub(super) fn write_patch(&self, path: &TreePath, mut patch: Patch) -> NamedEntry {
        let own = self.stored_patch(path).map(|(own, _)| own);
        let former = self
            .family
            .former_patches
            .iter()
            .filter(|((layer, to), _)| (*layer, to) == (self.layer, path));
        let replaced = own.into_iter().chain(former.map(|(_, patch)| patch));
        patch.description = replaced
            .flat_map(|patch| patch.description.clone())
            .collect();
        let mut others = self.previous_patches();
        others.retain(|other| own.is_none_or(|own| !std::ptr::eq(own, *other)));
        let rule = self.rules.text.rule(path);
        let bytes = patch.write_over(own, &others, path, rule, self.rules.diff);
        (path.patch_name(), File::regular(bytes))
    }
}
