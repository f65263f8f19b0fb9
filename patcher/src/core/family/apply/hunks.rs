//! Applies the hunks of a patch to a weave.

use super::conflicts::{self, HunkConflict};
use super::{CONVERTED, EntryApplier};
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::edit::Edit;
use crate::core::family::explain::{self, PatchContext};
use crate::core::family::{OnMiss, Problem};
use crate::core::patch::{Operation, Patch, Placement, decode_file};
use crate::core::path::TreePath;
use crate::core::stack::LayerId;
use crate::core::text::{self, TextRule};
use crate::core::weave::Splice;

const BINARY_TARGET: Code = Code::problem("target-binary");

impl EntryApplier<'_> {
    /// Matches the hunks of `patch` against the weave `index`, records those that match, and
    /// reports the others.
    ///
    /// The hunks of a patch that deletes its file are only checked: they must list all of its
    /// lines.
    pub(super) fn apply_hunks(&mut self, index: usize, patch: &Patch) {
        let through = self.rules.stack.through(self.layer);
        let weave = &self.family.weaves[index];
        // The lines of a copy count as added by the layer that made it, so its base has none of
        // them.
        let layers = if weave.creator == Some(self.layer) {
            &through
        } else {
            self.base
        };
        let (source_path, rule) = (weave.last_path(self.base).clone(), weave.rule);
        let Some(lines) = weave.text() else {
            let message = format!(
                "the patch changes lines of text, but `{source_path}` is a binary file \
                 or a symbolic link"
            );
            let help = "replace the patch in the layer with the whole new file";
            return self.report(BINARY_TARGET.error(message).help(help));
        };
        // The patch was written for a file in which every lower hunk applied, and that had no
        // conflicts.
        let mut view = lines.view(layers);
        view.retain(|&index| !lines.lines[index].only_shows_conflict);
        let source = lines.read(&view);
        let placements = patch.place(&source);
        let reports = self.explain_placements(patch, &placements, &source_path, &source);
        let edits = patch.edits(&placements);

        let is_deletion = patch.operation == Operation::Delete;
        let is_incomplete_deletion = is_deletion
            && !reports.iter().any(Diagnostic::is_error)
            && edits.iter().map(|edit| edit.old.len()).sum::<usize>() < source.len();
        let draws_conflicts = self.on_miss == OnMiss::DrawConflict && !is_deletion;
        let conflicts = if draws_conflicts {
            conflicts::for_failed_hunks(patch, &placements, &source, &self.name)
        } else {
            Vec::new()
        };
        if !is_deletion && let Some(lines) = self.family.weaves[index].text_mut() {
            let mut splice = Splice::new(lines, layers, &self.rules.stack);
            splice.view = view;
            record_edits(splice, self.layer, edits, &conflicts);
        }

        let problems = reports.into_iter().map(|diagnostic| Problem {
            layer: self.layer,
            diagnostic,
            drawn: draws_conflicts,
        });
        self.family.problems.extend(problems);
        if is_incomplete_deletion {
            self.report(explain::incomplete_deletion(&source_path));
        }
        if rule == TextRule::Exact && patch.saved_with_crlf {
            self.report(
                CONVERTED
                    .warning(
                        "this patch was saved with CRLF line endings. Its file is listed under \
                         `exact`, so that may have changed carriage returns that matter",
                    )
                    .help(
                        "restore the patch from version control. Keep the `-text` rule for the \
                         layers in `.gitattributes`, which stops git from converting line endings",
                    ),
            );
        }
    }

    /// Returns the errors and warnings for the hunks that did not match `source` at the line they
    /// state.
    fn explain_placements(
        &self,
        patch: &Patch,
        placements: &[Placement],
        source_path: &TreePath,
        source: &[&[u8]],
    ) -> Vec<Diagnostic> {
        let is_as_stated = |placement: &Placement| matches!(placement, Placement::Stated(_));
        if placements.iter().all(is_as_stated) {
            return Vec::new();
        }
        let saved = self.entry.content.bytes().unwrap_or_default();
        let decoded = decode_file(saved);
        let mut errors = self.family.errors();
        let context = PatchContext {
            patch_file: &self.name,
            patch_lines: &text::lines(&decoded),
            source_path,
            source,
            has_failed_below: errors.any(|problem| self.base.contains(problem.layer)),
        };
        let hunks = patch.hunks.iter().zip(placements);
        hunks
            .filter_map(|(hunk, placement)| explain::placement(&context, hunk, placement))
            .collect()
    }
}

/// Records the `edits` and `conflicts` as changes by `layer`, from the top of the file down.
fn record_edits(mut splice: Splice, layer: LayerId, edits: Vec<Edit>, conflicts: &[HunkConflict]) {
    let conflicts = conflicts.iter().map(|conflict| {
        let edit = Edit {
            old: conflict.old.clone(),
            new: text::lines(&conflict.text),
        };
        (edit, Some(conflict.hunk_lines))
    });
    let edits = edits.into_iter().map(|edit| (edit, None));
    let mut all: Vec<_> = edits.chain(conflicts).collect();
    all.sort_by_key(|(edit, _)| (edit.old.start, edit.old.end));
    for (edit, hunk_lines) in all {
        match hunk_lines {
            Some(count) => splice.replace_with_conflict(layer, edit.old, &edit.new, count),
            None => splice.replace(layer, edit.old, &edit.new),
        }
    }
    splice.finish();
}
