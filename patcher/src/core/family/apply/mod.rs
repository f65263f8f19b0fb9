//! Builds a family's weaves by applying the layers' entries to the baseline's files.
//!
//! `operation` carries out what a patch's header says, `hunks` applies its hunks, and `conflicts`
//! makes a conflict of each hunk that fails.

mod conflicts;
mod hunks;
mod operation;

use super::{Family, OnMiss, Problem, Sources, explain, removal, target_of};
use crate::core::audit;
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::file::{File, Mode};
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::weave::Event;

const DUPLICATE: Code = Code::problem("duplicate-entry");
const REPLACES: Code = Code::problem("replaces-lower-file");
const CONVERTED: Code = Code::problem("exact-patch-converted");

/// The warnings that fail `verify`: the layer applies, but may not give the files that its author
/// had.
pub const UNLIKE_THE_AUTHORS: [Code; 2] = [REPLACES, CONVERTED];

/// Applies one entry of a layer to a family.
struct EntryApplier<'a> {
    family: &'a mut Family,
    sources: &'a Sources,
    rules: &'a Rules,
    on_miss: OnMiss,
    layer: LayerId,
    /// The layers that the entry is written against.
    base: &'a LayerSet,
    /// The path in the tree that the entry is for.
    target: TreePath,
    /// The entry's path in the fork's folder, for diagnostics.
    name: String,
    entry: &'a File,
}

impl Family {
    /// Applies the entries of `layers` and of their bases to the baseline's files.
    ///
    /// This never fails. An entry or hunk that does not apply is listed in [`Family::problems`],
    /// and `on_miss` says what becomes of such a hunk.
    pub fn weave(sources: &Sources, layers: &LayerSet, rules: &Rules, on_miss: OnMiss) -> Self {
        let mut family = Self::default();
        for (path, file) in &sources.baseline {
            family.add_file(None, path, file, rules);
        }
        let layers = rules.stack.with_bases(layers);
        let entries: Vec<_> = sources
            .entries
            .iter()
            .filter(|((layer, _), _)| layers.contains(*layer))
            .collect();
        for entries in entries.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            // A file can be added where the same layer moves another away, so whole files come
            // last.
            let (patches, whole): (Vec<_>, Vec<_>) = entries
                .iter()
                .partition(|((_, name), _)| name.patch_target().is_some());
            for &((layer, name), entry) in patches.into_iter().chain(whole) {
                let mut applier = EntryApplier {
                    family: &mut family,
                    sources,
                    rules,
                    on_miss,
                    layer: *layer,
                    base: &rules.stack[*layer].base,
                    target: target_of(name),
                    name: rules.layer_file(*layer, name),
                    entry,
                };
                if name.patch_target().is_some() {
                    applier.apply_patch()
                } else {
                    applier.apply_whole_file()
                }
            }
        }
        explain::advise_repair(&mut family.problems);
        family
    }

    /// Returns the file that a copy of `source` starts from: the file at that path once the layers
    /// `base` are applied, or the baseline's if they delete or move it.
    pub(super) fn copy_source(
        &self,
        source: &TreePath,
        base: &LayerSet,
        sources: &Sources,
    ) -> Option<File> {
        match self.find(source, base) {
            Some(index) => self.weaves[index].file_in(base).ok(),
            None => sources.baseline.get(source).cloned(),
        }
    }
}

impl EntryApplier<'_> {
    /// Adds the entry itself as a file, in place of any file that is at its path.
    fn apply_whole_file(&mut self) {
        let key = (self.layer, self.target.clone());
        if self.family.patches.contains_key(&key) {
            let message = format!(
                "the layer contains `{}` both as a whole file and as a patch",
                self.target
            );
            return self.report(
                DUPLICATE
                    .error(message)
                    .help("remove either the whole file or the patch from the layer"),
            );
        }
        let replaced = self.weave_at_target();
        let added = self.add_file(self.entry);
        let text = self.family.weaves[added].text();
        let is_text = text.is_some();
        if text.is_some_and(|text| !text.lines.is_empty() && removal::opens_conflict(text.get(0))) {
            self.report_held_conflict(removal::unresolved_in(&self.name, 1));
        }
        let Some(replaced) = replaced else { return };
        let old = &mut self.family.weaves[replaced];
        old.record(self.layer, Event::Delete);
        if is_text
            && old.text().is_some()
            && let Some(&writer) = old.layers().iter().rfind(|&&by| self.base.contains(by))
        {
            let message = format!(
                "this whole file replaces the version that layer `{}` made of `{}`",
                self.rules.stack[writer].name, self.target
            );
            let help = "to keep the work of both layers, move this file out of its layer and \
                make its changes in the tree instead";
            self.report(REPLACES.warning(message).help(help));
        }
    }

    /// Parses the entry as a patch, applies it, and keeps it in [`Family::patches`].
    fn apply_patch(&mut self) {
        let bytes = self.entry.content.bytes().unwrap_or_default();
        let mut patch = match Patch::parse(&self.name, bytes, self.rules.text.rule(&self.target)) {
            Ok(patch) => Patch {
                saved: Some(self.entry.content.clone()),
                ..patch
            },
            Err(failure) => {
                for problem in failure.0 {
                    self.report(problem);
                }
                return;
            }
        };
        if let Some(index) = self.apply_operation(&patch) {
            if let Some(conflict) = explain::held_conflict(&self.name, &patch) {
                self.report_held_conflict(conflict);
            }
            if patch.operation != Operation::Create && !patch.hunks.is_empty() {
                self.apply_hunks(index, &patch);
                if let Some(leak) = self.excess_context_warning(index, &patch) {
                    self.report(leak);
                    // Forgetting the hunks makes the next extract write them again, with the usual
                    // context.
                    (patch.hunks, patch.saved) = (Vec::new(), None);
                }
            }
            if let Some(mode) = patch.new_mode {
                if !self.rules.knows_run_bits && patch.old_mode == Some(Mode::Executable) {
                    self.family.weaves[index].assume_run_bit();
                }
                self.apply_mode(index, mode);
            }
        }
        self.family
            .patches
            .insert((self.layer, self.target.clone()), patch);
    }

    /// Sets the mode of the weave `index`. A mode cannot turn an existing file into a link, or
    /// back.
    fn apply_mode(&mut self, index: usize, mode: Mode) {
        let weave = &mut self.family.weaves[index];
        if weave.creator == Some(self.layer) {
            weave.mode = mode;
        } else if mode != Mode::Link && weave.mode != Mode::Link {
            weave.record(self.layer, Event::SetMode(mode));
        }
    }

    /// Returns a warning if the weave `index` is, or is a copy of, a file that may not be
    /// published, and `patch` has context lines further from a change than
    /// [`Rules::widest_context`].
    fn excess_context_warning(&self, index: usize, patch: &Patch) -> Option<Diagnostic> {
        let (weave, reach) = (&self.family.weaves[index], self.rules.widest_context);
        let origin = match weave.creator {
            None => &weave.path,
            Some(_) => weave.copied_from.as_ref()?,
        };
        let line = patch
            .hunks
            .iter()
            .find_map(|hunk| hunk.context_beyond(reach))?;
        let warning = audit::LEAK
            .warning(format!(
                "the patch's context reveals lines of the game's `{origin}` that are more than \
                 {reach} lines away from any change"
            ))
            .at(&self.name, line.patch_line + 1)
            .help(
                "run `patcher extract-patches` with the fork's usual `context` setting to \
                 write the patch again",
            );
        (!self.rules.is_public(origin)).then_some(warning)
    }

    /// Returns the weave that is at the target after the lower layers and this layer's entries so
    /// far.
    fn weave_at_target(&self) -> Option<usize> {
        self.family
            .find(&self.target, &self.rules.stack.through(self.layer))
    }

    /// Has the layer add `file` at the target, and returns the index of its weave.
    fn add_file(&mut self, file: &File) -> usize {
        self.family
            .add_file(Some(self.layer), &self.target, file, self.rules)
    }

    /// Adds a problem of this layer. One that names no file is put down to the entry.
    fn report(&mut self, diagnostic: Diagnostic) {
        let diagnostic = if diagnostic.file.is_some() {
            diagnostic
        } else {
            diagnostic.in_file(&self.name)
        };
        self.family.problems.push(Problem {
            layer: self.layer,
            diagnostic,
            drawn: false,
        });
    }

    /// Adds the problem that the entry itself contains an unresolved conflict.
    fn report_held_conflict(&mut self, diagnostic: Diagnostic) {
        self.family.problems.push(Problem {
            layer: self.layer,
            diagnostic,
            drawn: self.on_miss == OnMiss::DrawConflict,
        });
    }
}
