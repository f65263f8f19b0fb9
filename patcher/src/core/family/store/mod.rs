//! Turns a family's weaves back into the entries that the layers hold.
//!
//! An *entry* is one file of a layer: a patch, or a whole file. It holds the difference between a
//! file of the tree below the layer and with it. This module chooses the kind of entry, and
//! `patches` builds those that are patches.

mod patches;

use std::collections::BTreeMap;

use self::patches::PatchSide;
use super::{Entries, Family, Sources, encode, target_of};
use crate::core::audit;
use crate::core::diagnostic::{Code, Failure, Result};
use crate::core::file::{File, Mode};
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::portability::LONGEST_NAME;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::has_utf16_bom;
use crate::core::weave::{Body, Lines, Weave};

const UNSTORABLE: Code = Code::problem("unstorable");

/// A file for a layer to hold, with its name in the layer.
type NamedEntry = (TreePath, File);

/// Builds the entries of one layer for one family.
struct EntryBuilder<'a> {
    family: &'a Family,
    /// Has the entries that the layer holds so far.
    sources: &'a Sources,
    rules: &'a Rules,
    layer: LayerId,
    /// The layers that the entries are written against.
    base: &'a LayerSet,
    /// `base` and the layer itself.
    through: LayerSet,
}

impl Family {
    /// Returns the entries of `sources`, with those of `layers` rebuilt from the weaves.
    /// An entry that is still right keeps its exact bytes.
    pub fn store(&self, sources: &Sources, layers: &LayerSet, rules: &Rules) -> Result<Entries> {
        let mut entries: Entries = sources.entries.clone();
        entries.retain(|(layer, _), _| !layers.contains(*layer));
        for layer in self.layers() {
            if !layers.contains(layer) {
                continue;
            }
            let builder = EntryBuilder {
                family: self,
                sources,
                rules,
                layer,
                base: &rules.stack[layer].base,
                through: rules.stack.through(layer),
            };
            for (name, file) in builder.entries()? {
                entries.insert((layer, name), file);
            }
        }
        Ok(entries)
    }
}

impl EntryBuilder<'_> {
    fn entries(&self) -> Result<BTreeMap<TreePath, File>> {
        let mut entries = BTreeMap::new();
        for index in 0..self.family.weaves.len() {
            if let Some((name, file)) = self.entry_for_weave(index)? {
                self.check_name_length(&name)?;
                entries.insert(name, file);
            }
        }
        Ok(entries)
    }

    /// Returns the layer's entry for the file `family.weaves[index]`. There is none if the layer
    /// leaves the file alone, or deletes it and puts another at its path. Fails if the change
    /// cannot be stored, as when the layer would have two files at one path.
    fn entry_for_weave(&self, index: usize) -> Result<Option<NamedEntry>> {
        let weave = &self.family.weaves[index];
        match (weave.path_in(self.base), weave.path_in(&self.through)) {
            (None, None) => Ok(None),
            // Another file takes the path, and that file's entry implies the deletion.
            (Some(path), None) if self.family.find(path, &self.through).is_some() => Ok(None),
            (Some(path), None) => Ok(Some(self.deletion_patch(path, weave))),
            (_, Some(path)) if self.family.find(path, &self.through) != Some(index) => {
                let name = &self.rules.stack[self.layer].name;
                Err(self.unstorable(
                    path,
                    format!("layer `{name}` would have two files at `{path}`"),
                    "extract the new file to a layer above the one that deletes or moves the old \
                     file",
                ))
            }
            (Some(old_path), Some(path)) => self.entry_for_kept_file(old_path, path, weave),
            (None, Some(path)) => self.entry_for_added_file(path, weave),
        }
    }

    /// Returns the patch for a file that is at `old_path` below the layer and at `path` with it, or
    /// `None` if the layer does not change the file. The patch can change the path, the mode and
    /// the lines. New binary content is a weave of its own, and so counts as an added file.
    ///
    /// It fails if the layer also deletes another file at `path`.
    fn entry_for_kept_file(
        &self,
        old_path: &TreePath,
        path: &TreePath,
        weave: &Weave,
    ) -> Result<Option<NamedEntry>> {
        // A layer has one entry for a path, and no patch header can move one file over another.
        if self.file_deleted_at(path).is_some() {
            let name = &self.rules.stack[self.layer].name;
            return Err(self.unstorable(
                path,
                format!("layer `{name}` cannot both delete `{path}` and move `{old_path}` there"),
                "use `--layer` to extract the move to a higher layer",
            ));
        }
        let operation = if old_path == path {
            Operation::Modify
        } else {
            Operation::Rename(old_path.clone())
        };
        let before = PatchSide::of(weave, self.base);
        let after = PatchSide::of(weave, &self.through);
        let runs = || Lines::changes(&before.view, &after.view);
        Ok(self.text_patch(path, operation, &before, &after, runs))
    }

    /// Returns the entry for a file that the layer adds. It is the first of these that is possible:
    /// a patch against the binary file that it was made from, a
    /// [replacement](Self::entry_for_replacement) of the file that was at `path`, a patch against
    /// the text file that it is a copy of, or the whole file.
    ///
    /// Returns `None` if a replacement changes nothing. It fails rather than store whole a copy of
    /// text that may not be published.
    fn entry_for_added_file(&self, path: &TreePath, weave: &Weave) -> Result<Option<NamedEntry>> {
        let replaced = self.file_deleted_at(path);
        if let Some(entry) = self.binary_patch(path, weave, replaced.is_some()) {
            return Ok(Some(entry));
        }
        if let Some(old) = replaced {
            return self.entry_for_replacement(path, old, weave);
        }
        if let Some(source) = &weave.copied_from
            && let Some(file) = self.family.copy_source(source, self.base, self.sources)
        {
            let original = Weave::new(None, path.clone(), &file, weave.rule);
            if can_be_diffed(&original, weave) {
                let operation = Operation::Copy(source.clone());
                return Ok(self.patch_between(path, operation, &original, weave));
            }
        }
        let whole = self.whole_file(path, weave)?;
        self.refuse_leak(path, weave)?;
        Ok(Some(whole))
    }

    /// Returns the entry for a layer that deletes the file `old` and adds `new` at the same path.
    ///
    /// A whole text file hides everything below it, so a new one is only stored if `old` may be
    /// published and no lower layer touches it. Otherwise the entry is a patch from `old` to `new`,
    /// if one is possible. A whole file that the layer already holds unchanged is kept in any case.
    fn entry_for_replacement(
        &self,
        path: &TreePath,
        old: &Weave,
        new: &Weave,
    ) -> Result<Option<NamedEntry>> {
        let (name, file) = self.whole_file(path, new)?;
        // If the layer used to rename `old`, its whole file replaced nothing until now.
        let renamed_old = |((layer, _), patch): (&(LayerId, TreePath), &Patch)| {
            *layer == self.layer && patch.operation == Operation::Rename(path.clone())
        };
        let is_already_stored = self.sources.entries.get(&(self.layer, name.clone()))
            == Some(&file)
            && !self.family.patches.iter().any(renamed_old);
        let prefers_patch = old.text().is_none()
            || new.copied_from.is_some()
            || path.is_reserved_in_layers()
            || audit::is_vanilla(old, self.rules)
            || old.layers().iter().any(|&layer| self.base.contains(layer));
        if can_be_diffed(old, new) && prefers_patch && !is_already_stored {
            return Ok(self.patch_between(path, Operation::Modify, old, new));
        }
        self.refuse_leak(path, new)?;
        Ok(Some((name, file)))
    }

    /// Returns an entry with all of the file's content. That is normally the file itself.
    ///
    /// It is a patch that creates the file if the layer already stores it that way, if layers
    /// reserve its name (such as `notes.patch`), or if the baseline has a folder of that name.
    fn whole_file(&self, path: &TreePath, weave: &Weave) -> Result<NamedEntry> {
        let file = encode(weave, &self.through, self.rules)?;
        let stored = self
            .stored_patch(path)
            .filter(|(patch, _)| patch.operation == Operation::Create);
        if let Some((patch, entry)) = stored
            && patch.new_mode.unwrap_or(Mode::Regular) == file.mode
            && file.content == patch.created().into()
        {
            return Ok((path.patch_name(), entry.clone()));
        }
        // Keeping the form makes an edit of the file show as an edit in the fork's history.
        let stays_a_patch = stored.is_some()
            && weave.text().is_some()
            && !file.content.bytes().is_some_and(has_utf16_bom);
        if !stays_a_patch
            && !path.is_reserved_in_layers()
            && !self.rules.baseline_folders.contains(path.as_str())
        {
            return Ok((path.clone(), file));
        }
        let Some(bytes) = file.content.bytes() else {
            return Err(self.unstorable(
                path,
                "this large binary file cannot be stored, because its name has a special meaning \
                 inside a layer"
                    .into(),
                "give the file another name",
            ));
        };
        let patch = Patch {
            operation: Operation::Create,
            new_mode: Some(file.mode),
            hunks: self.rules.diff.hunks(b"", bytes),
            ..Patch::default()
        };
        Ok(self.write_patch(path, patch))
    }

    /// Returns the file that is at `path` below the layer, if the layer deletes it.
    fn file_deleted_at(&self, path: &TreePath) -> Option<&Weave> {
        let old = &self.family.weaves[self.family.find(path, self.base)?];
        old.path_in(&self.through).is_none().then_some(old)
    }

    /// Fails if `weave`, which is about to be stored whole, is a copy of a text that may not be
    /// published.
    fn refuse_leak(&self, path: &TreePath, weave: &Weave) -> Result<()> {
        if let Some(source) = &weave.copied_from
            && weave.text().is_some()
            && !self.rules.is_public(source)
        {
            let error = UNSTORABLE
                .error(format!(
                    "this file contains much of the baseline's `{source}`, but it cannot be \
                     stored as a patch that copies that file"
                ))
                .note(
                    "either this file replaces a binary file, or a layer has replaced the file \
                     that it was copied from with a binary file",
                )
                .help(
                    "give the file another name, or extract the change to the binary file into \
                     a separate layer",
                );
            return Err(error.in_file(self.rules.tree_file(path)).into());
        }
        Ok(())
    }

    /// Fails if the entry `name` is new and too long for a file system, as it can be once `.patch`
    /// is appended.
    fn check_name_length(&self, name: &TreePath) -> Result<()> {
        let entries = &self.sources.entries;
        if name.file_name().len() <= LONGEST_NAME
            || entries.contains_key(&(self.layer, name.clone()))
        {
            return Ok(());
        }
        Err(self.unstorable(
            &target_of(name),
            format!("the name of this file's patch would be longer than the {LONGEST_NAME} bytes that a file system allows"),
            "give the file a shorter name in the tree. Its patch is then stored under the new \
             name",
        ))
    }

    fn unstorable(&self, path: &TreePath, message: String, help: &str) -> Failure {
        let file = self.rules.tree_file(path);
        UNSTORABLE.error(message).in_file(file).help(help).into()
    }
}

/// Whether hunks and a change of mode can turn the file `old` into `new`.
fn can_be_diffed(old: &Weave, new: &Weave) -> bool {
    match (&old.body, &new.body) {
        (Body::Text(_), Body::Text(_)) => true,
        (Body::Opaque(old_content), Body::Opaque(new_content)) => {
            old_content == new_content && (old.mode == Mode::Link) == (new.mode == Mode::Link)
        }
        _ => false,
    }
}
