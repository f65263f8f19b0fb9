//! Replays what one layer does to each file of a family.
//!
//! An `old_index` is the index of a weave in the family before the rebase, and a `new_index` in the
//! family that is being built.

use super::{Extent, FamilyRebase, LayerConflict, RebasedFamily};
use crate::core::conflict::Cause;
use crate::core::diagnostic::Result;
use crate::core::family::encode;
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;
use crate::core::rebase::report::{Remark, RemarkKind};
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::TextRule;
use crate::core::weave::{Event, Lines, Weave};

pub(super) struct LayerRebase<'a> {
    pub inputs: &'a FamilyRebase<'a>,
    /// The new family, to which the lower layers have already been applied.
    pub result: &'a mut RebasedFamily,
    /// For each old weave, the new weaves that stand for the same file. There can be several, since
    /// a layer may have had to replace upstream's file with its own.
    pub new_indexes: &'a mut [Vec<usize>],
    pub layer: LayerId,
    pub base: &'a LayerSet,
    /// `base` and the layer itself.
    pub through: LayerSet,
}

impl<'a> LayerRebase<'a> {
    pub fn run(&mut self) -> Result<()> {
        let mut remaining = Vec::new();
        for (old_index, old) in self.inputs.old.weaves.iter().enumerate() {
            if !old.layers().contains(&self.layer) {
                continue;
            }
            let new_index = match (old.path_in(self.base), old.path_in(&self.through)) {
                (None, None) => None,
                (Some(path), None) => {
                    self.rebase_deletion(old_index, path)?;
                    None
                }
                (Some(_), Some(path)) => self.rebase_change(old_index, path)?,
                (None, Some(path)) => {
                    let created = self.rebase_creation(old_index, path)?;
                    let new_path = self.new_weave(created).last_path(&self.through).clone();
                    if new_path != *path {
                        self.force_patch_rewrite(path, new_path);
                    }
                    Some(created)
                }
            };
            remaining.extend(new_index.map(|new_index| (old_index, new_index)));
        }
        // Collisions come last, since only now is it known which paths the layer frees.
        for (old_index, new_index) in remaining {
            self.handle_path_collision(old_index, new_index)?;
        }
        Ok(())
    }

    /// Replays the layer's deletion of the file at `path`.
    ///
    /// It is a conflict if upstream changed the file, unless the layer also adds a close copy of
    /// it, which then gets upstream's changes. If the layer puts another file at `path`, that is
    /// left to [`Self::rebase_creation`].
    fn rebase_deletion(&mut self, old_index: usize, path: &TreePath) -> Result<()> {
        let (old, layer) = (self.old_weave(old_index), self.layer);
        let old_weaves = self.inputs.old.weaves.iter();
        let mut created = old_weaves.filter(|weave| weave.creator == Some(layer));
        if created.clone().any(|weave| weave.path == *path) {
            return Ok(());
        }
        let Some(new_index) = self.find_new(old_index) else {
            self.result.deleted_by_both.push((layer, path.clone()));
            return Ok(());
        };
        let is_copied = created.any(|weave| {
            weave.copied_from.as_ref() == Some(path)
                && self.is_close_copy(path, [old.body_in(self.base), weave.body_in(&self.through)])
        });
        let mut theirs = self.their_file(new_index)?;
        // A lower layer that conflicted has kept our side, which would hide upstream's change.
        let mut conflicts = self.result.conflicts.iter();
        if conflicts.any(|conflict| conflict.weave == new_index)
            && let Some(versions) = self.result.upstream.get(&new_index)
        {
            theirs = versions.new.clone();
        }
        if !is_copied && !same_content(&self.base_file(old_index)?, &theirs, old.rule) {
            self.add_file_conflict(new_index, Cause::WeDeleted, Some(theirs));
        }
        self.record(new_index, Event::Delete);
        Ok(())
    }

    /// Replays the layer's changes to the lines, path and mode of a file, which it leaves at
    /// `path`. Returns the file's new weave.
    ///
    /// If upstream deleted the file, that is a conflict and the layer keeps our version. But if a
    /// higher layer of the fork deletes it too, the changes are dropped and the result is `None`.
    fn rebase_change(&mut self, old_index: usize, path: &TreePath) -> Result<Option<usize>> {
        let (old, base) = (self.old_weave(old_index), self.base);
        let Some(new_index) = self.find_new(old_index) else {
            return self.rebase_change_to_deleted_file(old_index, path);
        };
        let is_renamed = old.path_in(base) != Some(path);
        let new_path = if is_renamed {
            self.inputs.new_path(path).clone()
        } else {
            self.new_weave(new_index).last_path(base).clone()
        };
        if let Some(text) = old.text() {
            let (view_before, view_after) = (text.view(base), text.view(&self.through));
            let before = text.borrowed_body(&view_before);
            let after = text.borrowed_body(&view_after);
            if before != after {
                if self.new_weave(new_index).text().is_none() {
                    let theirs = Some(new_index);
                    return self
                        .keep_our_file(old_index, &new_path, theirs, Cause::NotText)
                        .map(Some);
                }
                if is_renamed
                    && self.is_rewritten(path, &before, &after)
                    && self.their_text(new_index) != *before
                {
                    // Upstream's changes mean nothing in the rewritten file, so it counts as a new
                    // one.
                    self.rebase_deletion(old_index, old.last_path(base))?;
                    let ours = self.our_file(old_index)?;
                    return Ok(Some(self.add_file(old_index, &new_path, &ours)));
                }
                let runs = Lines::changes(&view_before, &view_after);
                self.merge_text(new_index, &before, &after, Some(runs));
            }
        }
        if is_renamed {
            self.record(new_index, Event::Rename(new_path.clone()));
        }
        let mode = old.mode_in(&self.through);
        let changes_mode = mode != old.mode_in(base);
        if changes_mode && mode == Mode::Regular && !self.inputs.rules.knows_run_bits {
            self.result.family.weaves[new_index].assume_run_bit();
        }
        let is_mode_change_dropped = changes_mode && !self.set_mode(new_index, mode);
        if is_mode_change_dropped || new_path != *path {
            self.force_patch_rewrite(path, new_path);
        }
        Ok(Some(new_index))
    }

    /// Handles a change to a file that upstream deleted. That is a conflict, unless a higher layer
    /// of the fork deletes the file too. Then the change is dropped, and `None` is returned.
    fn rebase_change_to_deleted_file(
        &mut self,
        old_index: usize,
        path: &TreePath,
    ) -> Result<Option<usize>> {
        let stack = &self.inputs.rules.stack;
        let deleter = self.old_weave(old_index).deleter(&stack.all());
        if deleter.is_some_and(|deleter| !stack[deleter].is_mod) {
            self.result.dropped_changes.push((self.layer, path.clone()));
            return Ok(None);
        }
        self.keep_our_file(old_index, path, None, Cause::UpstreamDeleted)
            .map(Some)
    }

    /// Whether the two texts share less than half of the shorter one's code. For example, a layer
    /// may store `Cow.java` as a rename of `Pig.java` only because both have the same licence
    /// header and imports.
    fn is_rewritten(&self, path: &TreePath, before: &[u8], after: &[u8]) -> bool {
        let overlap = self.inputs.measure.overlap(path, [before, after]);
        !overlap.is_half_of_the_smaller()
    }

    /// Records a conflict over a whole file, in which the layer keeps our version of it at `path`.
    /// Returns the new weave of that version.
    ///
    /// `theirs` is the new weave of upstream's file, which the layer then replaces, or `None` if
    /// there is none.
    pub fn keep_our_file(
        &mut self,
        old_index: usize,
        path: &TreePath,
        theirs: Option<usize>,
        cause: Cause,
    ) -> Result<usize> {
        let ours = self.our_file(old_index)?;
        let mut their_file = None;
        if let Some(theirs) = theirs {
            their_file = Some(self.their_file(theirs)?);
            self.record(theirs, Event::Delete);
        }
        let added = self.add_file(old_index, path, &ours);
        self.add_file_conflict(added, cause, their_file);
        Ok(added)
    }

    /// Has the layer add `file` as the new version of the old weave `old_index`. Returns the new
    /// weave.
    pub fn add_file(&mut self, old_index: usize, path: &TreePath, file: &File) -> usize {
        let family = &mut self.result.family;
        let new_index = family.add_file(Some(self.layer), path, file, self.inputs.rules);
        self.new_indexes[old_index].push(new_index);
        new_index
    }

    /// Has the layer set the file's mode. Returns false and does nothing if the file already has
    /// that mode below the layer, or if either mode is that of a link.
    pub fn set_mode(&mut self, new_index: usize, mode: Mode) -> bool {
        let current = self.new_weave(new_index).mode_in(self.base);
        let is_change = current != mode && current != Mode::Link && mode != Mode::Link;
        if is_change {
            self.record(new_index, Event::SetMode(mode));
        }
        is_change
    }

    /// Makes sure that the layer's patch of `old_path` is written again, for `new_path`. Its hunks
    /// may still apply, so it could otherwise be kept with a path or mode in its header that is out
    /// of date.
    fn force_patch_rewrite(&mut self, old_path: &TreePath, new_path: TreePath) {
        let family = &mut self.result.family;
        if let Some(patch) = family.patches.remove(&(self.layer, old_path.clone())) {
            family.former_patches.push(((self.layer, new_path), patch));
        }
    }

    /// Returns the new weave that stands for the old one and exists below this layer. `None` means
    /// that upstream deleted the file.
    pub fn find_new(&self, old_index: usize) -> Option<usize> {
        let mut candidates = self.new_indexes[old_index].iter().copied();
        candidates.find(|&index| self.new_weave(index).path_in(self.base).is_some())
    }

    pub fn old_weave(&self, old_index: usize) -> &'a Weave {
        &self.inputs.old.weaves[old_index]
    }

    pub fn new_weave(&self, new_index: usize) -> &Weave {
        &self.result.family.weaves[new_index]
    }

    /// Returns the merge base: the file below the layer, before the rebase.
    pub fn base_file(&self, old_index: usize) -> Result<File> {
        encode(self.old_weave(old_index), self.base, self.inputs.rules)
    }

    /// Returns our side: the file with the layer, before the rebase.
    pub fn our_file(&self, old_index: usize) -> Result<File> {
        encode(self.old_weave(old_index), &self.through, self.inputs.rules)
    }

    /// Returns their side: the file below the layer, after the rebase.
    pub fn their_file(&self, new_index: usize) -> Result<File> {
        encode(self.new_weave(new_index), self.base, self.inputs.rules)
    }

    pub fn record(&mut self, new_index: usize, event: Event) {
        self.result.family.weaves[new_index].record(self.layer, event);
    }

    /// Adds a remark about the layer's change to the file as a whole.
    pub fn add_file_remark(&mut self, new_index: usize, kind: RemarkKind) {
        self.result.remarks.push(Remark {
            weave: new_index,
            layer: self.layer,
            line: None,
            kind,
        });
    }

    fn add_file_conflict(&mut self, new_index: usize, cause: Cause, theirs: Option<File>) {
        self.result.conflicts.push(LayerConflict {
            weave: new_index,
            layer: self.layer,
            cause,
            extent: Extent::File { theirs },
        });
    }
}

/// Whether the two files differ at most in the executable bit, the encoding, the BOM and the line
/// ends.
pub(super) fn same_content(a: &File, b: &File, rule: TextRule) -> bool {
    let a_with_b_mode = File {
        mode: b.mode,
        ..a.clone()
    };
    (a.mode == Mode::Link) == (b.mode == Mode::Link) && a_with_b_mode.reads_like(b, rule)
}
