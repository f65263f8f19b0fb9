//! Carries out what the header of a patch says: create, delete, rename or copy a file, or apply a
//! binary delta.
//!
//! The *target* is the path in the tree that the patch is for; for a rename or a copy it is the new
//! path. A function here that returns `None` has reported why the patch cannot apply.

use super::{DUPLICATE, EntryApplier};
use crate::core::diagnostic::Code;
use crate::core::file::{File, Mode};
use crate::core::patch::{BinaryDelta, DeltaFault, Operation, Patch};
use crate::core::path::TreePath;
use crate::core::stack::LayerId;
use crate::core::text::TextRule;
use crate::core::weave::Event;

const NO_TARGET: Code = Code::problem("target-missing");
const TARGET_EXISTS: Code = Code::problem("target-exists");
const BINARY_MISMATCH: Code = Code::problem("binary-mismatch");

impl EntryApplier<'_> {
    /// Carries out the patch's operation, and returns the index of the weave that its hunks are
    /// for.
    pub(super) fn apply_operation(&mut self, patch: &Patch) -> Option<usize> {
        if let Some(delta) = &patch.delta {
            return self.apply_delta(patch.operation.source(), delta);
        }
        match &patch.operation {
            Operation::Modify => self.require_file(&self.target.clone()),
            Operation::Delete => {
                let index = self.require_file(&self.target.clone())?;
                self.family.weaves[index].record(self.layer, Event::Delete);
                Some(index)
            }
            Operation::Create => self.create(patch),
            Operation::Copy(source) => self.copy(source),
            Operation::Rename(source) => {
                let index = self.require_file(source)?;
                if self.family.weaves[index].rule != self.rules.text.rule(&self.target) {
                    // The settings decode the two paths differently, so they cannot share a weave.
                    self.family.weaves[index].record(self.layer, Event::Delete);
                    return self.copy(source);
                }
                self.require_free_target()?;
                self.family.weaves[index].record(self.layer, Event::Rename(self.target.clone()));
                Some(index)
            }
        }
    }

    /// Adds the file that `patch` creates. The target has to be free, with one exception.
    ///
    /// A file with a reserved name, such as `.gitignore`, cannot be stored whole. If its old or new
    /// content is not text, there can be no hunks either, so a patch that creates it may replace
    /// it.
    fn create(&mut self, patch: &Patch) -> Option<usize> {
        let file = File {
            mode: patch.new_mode.unwrap_or(Mode::Regular),
            content: patch.created().into(),
        };
        let is_text = || file.text(self.rules.text.rule(&self.target)).is_some();
        if let Some(old) = self.weave_at_target()
            && self.target.is_reserved_in_layers()
            && !(self.family.weaves[old].text().is_some() && is_text())
        {
            self.family.weaves[old].record(self.layer, Event::Delete);
        } else {
            self.require_free_target()?;
        }
        Some(self.add_file(&file))
    }

    fn copy(&mut self, source: &TreePath) -> Option<usize> {
        let Some(file) = self.family.copy_source(source, self.base, self.sources) else {
            return self.require_file(source);
        };
        self.add_copy(source, &file)
    }

    /// Applies a binary delta to the file at `source`, or without one to the file at the target.
    /// The result becomes a new weave at the target, and its index is returned. A source at another
    /// path stays as it is.
    fn apply_delta(&mut self, source: Option<&TreePath>, delta: &BinaryDelta) -> Option<usize> {
        let target = self.target.clone();
        if source.is_none() {
            self.require_file(&target)?;
        }
        let source = source.unwrap_or(&target);
        let Some(old) = self.family.copy_source(source, self.base, self.sources) else {
            return self.require_file(source);
        };
        let error = match delta.apply(old.content.bytes().unwrap_or_default()) {
            Ok(bytes) => {
                return self.add_copy(
                    source,
                    &File {
                        content: bytes.into(),
                        ..old
                    },
                );
            }
            Err(DeltaFault::Mismatch) => BINARY_MISMATCH
                .error(format!(
                    "the binary patch was made for a different version of `{source}`"
                ))
                .help(
                    "put back the version of the file that the patch was made for. Otherwise, \
                     remove the patch and make the change again in the tree",
                ),
            Err(DeltaFault::Damaged) => BINARY_MISMATCH
                .error(
                    "the binary patch is damaged, and does not produce the file that its \
                     `index` line specifies",
                )
                .help("restore the patch from version control"),
        };
        self.report(error);
        None
    }

    /// Adds `file` at the target as a copy of `source`. A binary file replaces any file that is
    /// there, as it would if the layer held it whole. For text, the target has to be free.
    fn add_copy(&mut self, source: &TreePath, file: &File) -> Option<usize> {
        match self.weave_at_target() {
            Some(index) if file.is_binary() && !self.is_target_free() => {
                self.family.weaves[index].record(self.layer, Event::Delete)
            }
            _ => self.require_free_target()?,
        }
        let index = self.add_file(file);
        self.family.weaves[index].copied_from = Some(source.clone());
        Some(index)
    }

    /// Returns the weave at `path` below this layer. It must exist, and no other entry of the layer
    /// may have changed it.
    fn require_file(&mut self, path: &TreePath) -> Option<usize> {
        let Some(index) = self.family.find(path, self.base) else {
            self.report(
                NO_TARGET
                    .error(format!(
                        "the patch is for `{path}`, but there is no such file in the baseline or \
                         in a lower layer"
                    ))
                    .help(
                        "move or remove the patch, since its path inside the layer decides which \
                         file it changes. If the file should exist, check that the `ignore` \
                         setting does not exclude it",
                    ),
            );
            return None;
        };
        let weave = &self.family.weaves[index];
        if weave.layers().contains(&self.layer) {
            let message = format!("another patch in this layer also changes or moves `{path}`");
            self.report(
                DUPLICATE
                    .error(message)
                    .help("remove one of the two patches, or turn the rename into a copy"),
            );
            return None;
        }
        Some(index)
    }

    /// Whether no file is at the target, or a patch of this layer renames that file to another
    /// path.
    fn is_target_free(&self) -> bool {
        let moves_target_away = |((layer, name), entry): (&(LayerId, TreePath), &File)| {
            let parsed = || {
                Patch::parse(
                    "",
                    entry.content.bytes().unwrap_or_default(),
                    TextRule::Auto,
                )
            };
            *layer == self.layer
                && name.patch_target().is_some()
                && parsed()
                    .is_ok_and(|patch| patch.operation == Operation::Rename(self.target.clone()))
        };
        self.weave_at_target().is_none() || self.sources.entries.iter().any(moves_target_away)
    }

    fn require_free_target(&mut self) -> Option<()> {
        if self.is_target_free() {
            return Some(());
        }
        self.report(
            TARGET_EXISTS
                .error(format!(
                    "the patch creates `{}`, but that file already exists in the baseline or in \
                     a lower layer",
                    self.target
                ))
                .help(
                    "remove the patch, then make its changes by editing the existing file in \
                     the tree",
                ),
        );
        None
    }
}
