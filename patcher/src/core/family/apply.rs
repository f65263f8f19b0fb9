//! Weaves a family from the baseline's files and the layers' entries.

use std::ops::Range;

use super::explain::{
    Site, {self},
};
use super::{Family, OnMiss, Problem, Sources, removal, target_of};
use crate::core::audit;
use crate::core::conflict::{Conflict, Labels};
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::edit::Edit;
use crate::core::file::{File, Mode};
use crate::core::patch::{BinaryDelta, DeltaFault};
use crate::core::patch::{Hunk, Miss, Operation, Patch, Placement};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{
    TextRule, {self},
};
use crate::core::weave::{Body, Event, Splice, Weave};

const NO_TARGET: Code = Code::problem("target-missing");
const TARGET_EXISTS: Code = Code::problem("target-exists");
const BINARY_TARGET: Code = Code::problem("target-binary");
const DUPLICATE: Code = Code::problem("duplicate-entry");
const BINARY_MISMATCH: Code = Code::problem("binary-mismatch");
const REPLACES: Code = Code::problem("replaces-lower-file");
const CONVERTED: Code = Code::problem("exact-patch-converted");

/// A layer applies despite these, and they are warnings. It may not give what its author had, so they fail `verify`.
pub const UNLIKE_THE_AUTHORS: [Code; 2] = [REPLACES, CONVERTED];

/// One entry of a layer, on its way into the family.
struct Applying<'a> {
    family: &'a mut Family,
    sources: &'a Sources,
    rules: &'a Rules,
    on_miss: OnMiss,
    layer: LayerId,
    base: &'a LayerSet,
    target: TreePath,
    /// The entry as diagnostics name it.
    name: String,
    entry: &'a File,
}

impl Family {
    /// Applies the entries of `layers`, and of all below them. What fails is left out, and listed in `problems`.
    pub fn weave(sources: &Sources, layers: &LayerSet, rules: &Rules, on_miss: OnMiss) -> Self {
        let pristine = sources
            .baseline
            .iter()
            .map(|(path, file)| Weave::new(None, path.clone(), file, rules.text.rule(path)));
        let mut family = Self {
            weaves: pristine.collect(),
            ..Self::default()
        };
        let layers = rules.stack.with_bases(layers);
        let entries: Vec<_> = sources
            .entries
            .iter()
            .filter(|((layer, _), _)| layers.contains(*layer))
            .collect();
        for entries in entries.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            // A file can be added where the same layer moves another away, so whole files come last.
            let (patches, whole): (Vec<_>, Vec<_>) = entries
                .iter()
                .partition(|((_, name), _)| name.patch_target().is_some());
            for &((layer, name), entry) in patches.into_iter().chain(whole) {
                let mut applying = Applying {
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
                    applying.patch()
                } else {
                    applying.whole()
                }
            }
        }
        family
    }

    /// What a copy starts from: the file below the layer, or else the baseline's.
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

impl Applying<'_> {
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

    /// For conflict markers that the entry itself holds.
    fn report_unresolved(&mut self, diagnostic: Diagnostic) {
        let drawn = self.on_miss == OnMiss::DrawConflict;
        self.family.problems.push(Problem {
            layer: self.layer,
            diagnostic,
            drawn,
        });
    }

    /// The weave that is at the target both below this layer and, so far, in it.
    fn occupant(&self) -> Option<usize> {
        self.family
            .find(&self.target, &self.rules.stack.through(self.layer))
    }

    fn whole(&mut self) {
        if self
            .family
            .patches
            .contains_key(&(self.layer, self.target.clone()))
        {
            let message = format!(
                "the layer holds `{}` both whole and as a patch",
                self.target
            );
            return self.report(DUPLICATE.error(message).help("remove one of the two"));
        }
        let weave = self.new_weave(self.entry);
        if weave
            .text()
            .is_some_and(|text| !text.lines.is_empty() && removal::opens_conflict(text.get(0)))
        {
            self.report_unresolved(removal::unresolved_in(&self.name, 1));
        }
        if let Some(index) = self.occupant() {
            let old = &mut self.family.weaves[index];
            old.record(self.layer, Event::Delete);
            if let Some(&writer) = old
                .layers()
                .iter()
                .rfind(|&&layer| self.base.contains(layer))
                && old.text().is_some()
                && weave.text().is_some()
            {
                let message = format!(
                    "this whole file replaces what layer `{}` made of `{}`",
                    self.rules.stack[writer].name, self.target
                );
                self.report(
                    REPLACES
                        .warning(message)
                        .help("if both are wanted, move the file out of the layer and make its changes in the tree"),
                );
            }
        }
        self.family.weaves.push(weave);
    }

    fn new_weave(&self, file: &File) -> Weave {
        Weave::new(
            Some(self.layer),
            self.target.clone(),
            file,
            self.rules.text.rule(&self.target),
        )
    }

    fn patch(&mut self) {
        let bytes = self.entry.content.bytes().unwrap_or_default();
        let mut patch = match Patch::parse(&self.name, bytes, self.rules.text.rule(&self.target)) {
            Ok(patch) => Patch {
                saved: Some(self.entry.content.clone()),
                ..patch
            },
            Err(failure) => {
                return failure
                    .0
                    .into_iter()
                    .for_each(|problem| self.report(problem));
            }
        };
        if let Some(index) = self.subject(&patch) {
            if let Some(unmerged) = explain::unmerged(&self.name, &patch) {
                self.report_unresolved(unmerged);
            }
            if patch.operation != Operation::Create && !patch.hunks.is_empty() {
                self.hunks(index, &patch);
                if let Some(leak) = self.far_context(index, &patch) {
                    self.report(leak);
                    // With nothing of it to keep, the next extract draws the patch anew.
                    (patch.hunks, patch.saved) = (Vec::new(), None);
                }
            }
            let weave = &mut self.family.weaves[index];
            match (patch.new_mode, weave.creator == Some(self.layer)) {
                (Some(mode), true) => weave.mode = mode,
                (Some(mode), false) if mode != Mode::Link && weave.mode != Mode::Link => {
                    weave.record(self.layer, Event::SetMode(mode))
                }
                _ => {}
            }
        }
        self.family
            .patches
            .insert((self.layer, self.target.clone()), patch);
    }

    /// Carries out the patch's operation, and gives the weave that its hunks are for.
    fn subject(&mut self, patch: &Patch) -> Option<usize> {
        if let Some(delta) = &patch.delta {
            return self.delta(patch.operation.source(), delta);
        }
        match &patch.operation {
            Operation::Modify => self.existing(&self.target.clone()),
            Operation::Delete => {
                let index = self.existing(&self.target.clone())?;
                self.family.weaves[index].record(self.layer, Event::Delete);
                Some(index)
            }
            Operation::Create => {
                let file = File {
                    mode: patch.new_mode.unwrap_or(Mode::Regular),
                    content: patch.created().into(),
                };
                let weave = self.new_weave(&file);
                // Under a reserved name, this is the only way to replace a file that cannot be diffed.
                match self.occupant().map(|index| &mut self.family.weaves[index]) {
                    Some(old)
                        if self.target.is_reserved_in_layers()
                            && old.text().and(weave.text()).is_none() =>
                    {
                        old.record(self.layer, Event::Delete);
                    }
                    _ => self.require_vacant()?,
                }
                self.family.weaves.push(weave);
                Some(self.family.weaves.len() - 1)
            }
            Operation::Copy(source) => self.copy(source),
            Operation::Rename(source) => {
                let index = self.existing(source)?;
                if self.family.weaves[index].rule != self.rules.text.rule(&self.target) {
                    // Read by another rule, it is another text.
                    self.family.weaves[index].record(self.layer, Event::Delete);
                    return self.copy(source);
                }
                self.require_vacant()?;
                self.family.weaves[index].record(self.layer, Event::Rename(self.target.clone()));
                Some(index)
            }
        }
    }

    fn copy(&mut self, source: &TreePath) -> Option<usize> {
        let Some(file) = self.family.copy_source(source, self.base, self.sources) else {
            return self.existing(source);
        };
        self.add_copy(source, &file)
    }

    /// Changes the binary file at the target, or with a `source` copies that one.
    fn delta(&mut self, source: Option<&TreePath>, delta: &BinaryDelta) -> Option<usize> {
        let target = self.target.clone();
        if source.is_none() {
            self.existing(&target)?;
        }
        let source = source.unwrap_or(&target);
        let Some(old) = self.family.copy_source(source, self.base, self.sources) else {
            return self.existing(source);
        };
        let error = match delta.apply(old.content.bytes().unwrap_or_default()) {
            Ok(bytes) => return self.add_copy(source, &File { content: bytes.into(), ..old }),
            Err(DeltaFault::Mismatch) => BINARY_MISMATCH
                .error(format!("the binary patch was made for another `{source}`"))
                .help("put back the file that it was made for; or remove the patch, and make the change again in the tree"),
            Err(DeltaFault::Damaged) => BINARY_MISMATCH
                .error("the binary patch does not give the file that its `index` line names")
                .help("restore it from version control"),
        };
        self.report(error);
        None
    }

    /// A binary file takes the place of any that is at the target, as it does when a layer holds it whole.
    fn add_copy(&mut self, source: &TreePath, file: &File) -> Option<usize> {
        match self.occupant() {
            Some(index) if file.is_binary() && !self.is_vacant() => {
                self.family.weaves[index].record(self.layer, Event::Delete)
            }
            _ => self.require_vacant()?,
        }
        let weave = Weave {
            copied_from: Some(source.clone()),
            ..self.new_weave(file)
        };
        self.family.weaves.push(weave);
        Some(self.family.weaves.len() - 1)
    }

    fn existing(&mut self, path: &TreePath) -> Option<usize> {
        let Some(index) = self.family.find(path, self.base) else {
            self.report(
                NO_TARGET
                    .error(format!("the patch is for `{path}`, which neither the baseline nor a layer below has"))
                    .help(
                        "a patch's place in its layer names its file: move the patch or remove it, and check `ignore`",
                    ),
            );
            return None;
        };
        let weave = &self.family.weaves[index];
        if weave.layers().contains(&self.layer) {
            let message = format!("another patch of this layer also changes or moves `{path}`");
            self.report(
                DUPLICATE
                    .error(message)
                    .help("remove one of the two, or make the rename a copy"),
            );
            return None;
        }
        Some(index)
    }

    /// Whether the target is free once the layer's own renames are done.
    fn is_vacant(&self) -> bool {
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
        self.occupant().is_none() || self.sources.entries.iter().any(moves_target_away)
    }

    fn require_vacant(&mut self) -> Option<()> {
        if self.is_vacant() {
            return Some(());
        }
        self.report(
            TARGET_EXISTS
                .error(format!(
                    "the patch creates `{}`, which the baseline or a layer below already has",
                    self.target
                ))
                .help("remove the patch, and make its changes to that file in the tree"),
        );
        None
    }

    /// A warning if `patch` quotes more of a closed game's file, the weave `index`, than places its changes.
    fn far_context(&self, index: usize, patch: &Patch) -> Option<Diagnostic> {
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
            .warning(format!("the patch quotes the game's `{origin}` more than {reach} lines from any change"))
            .at(&self.name, line.patch_line + 1)
            .help("run `patcher extract-patches` with the fork's usual `context`, which writes the patch anew");
        (!self.rules.is_public(origin)).then_some(warning)
    }

    fn hunks(&mut self, index: usize, patch: &Patch) {
        let through = self.rules.stack.through(self.layer);
        let weave = &mut self.family.weaves[index];
        // A copy's lines are the layer's own from the start.
        let shown = if weave.creator == Some(self.layer) {
            &through
        } else {
            self.base
        };
        let (source_path, rule) = (weave.last_path(self.base).clone(), weave.rule);
        let Body::Text(lines) = &mut weave.body else {
            let message =
                format!("the patch has hunks, but `{source_path}` is a binary file or a link");
            return self.report(
                BINARY_TARGET
                    .error(message)
                    .help("put the new file in the layer whole"),
            );
        };
        // The patch was written for a file in which every lower hunk had its way.
        let mut view = lines.view(shown);
        view.retain(|&index| !lines.lines[index].is_scaffolding);
        let source = lines.read(&view);
        let placements = patch.place(&source);
        let draws = self.on_miss == OnMiss::DrawConflict && patch.operation != Operation::Delete;
        let drawn = if draws {
            draw_misses(patch, &placements, &source, &self.name)
        } else {
            Vec::new()
        };
        let has_failed_below = self
            .family
            .problems
            .iter()
            .any(|problem| self.base.contains(problem.layer) && problem.diagnostic.is_error());
        let is_quoted = placements
            .iter()
            .any(|placed| !matches!(placed, Placement::Stated(_)));
        let saved = self
            .entry
            .content
            .bytes()
            .filter(|_| is_quoted)
            .unwrap_or_default();
        let utf8 = text::from_utf16(saved);
        let site = Site {
            patch_file: &self.name,
            patch_lines: &text::lines(text::trim_boms(utf8.as_deref().unwrap_or(saved)).0),
            source_path: &source_path,
            source: &source,
            has_failed_below,
        };
        let reports: Vec<_> = patch
            .hunks
            .iter()
            .zip(&placements)
            .filter_map(|(hunk, placed)| explain::placement(&site, hunk, placed))
            .collect();
        let edits = patch.edits(&placements);
        let mut leftover = None;
        if patch.operation == Operation::Delete {
            leftover = Some(source.len() - edits.iter().map(|edit| edit.old.len()).sum::<usize>());
        } else {
            let mut splice = Splice::new(lines, shown, &self.rules.stack);
            splice.view = view;
            carry_out(splice, self.layer, edits, &drawn);
        }
        let all_placed = !reports.iter().any(Diagnostic::is_error);
        self.family
            .problems
            .extend(reports.into_iter().map(|diagnostic| Problem {
                layer: self.layer,
                diagnostic,
                drawn: draws,
            }));
        if all_placed && leftover.is_some_and(|lines| lines > 0) {
            self.report(explain::incomplete_deletion(&source_path));
        }
        if rule == TextRule::Exact && patch.saved_with_crlf {
            self.report(
                CONVERTED
                    .warning("this patch of an `exact` file was saved with CRLF, which may have changed the CRs that it holds")
                    .help("restore it from version control, and keep the layers' `-text` rule in `.gitattributes`"),
            );
        }
    }
}

/// A conflict in the place of a hunk that missed.
struct Drawn {
    /// The source lines nearest to the hunk.
    old: Range<usize>,
    text: Vec<u8>,
    /// How many lines the hunk's own side has.
    wanted: usize,
}

fn carry_out(mut splice: Splice, layer: LayerId, edits: Vec<Edit>, drawn: &[Drawn]) {
    let conflicts = drawn.iter().map(|drawn| {
        (
            Edit {
                old: drawn.old.clone(),
                new: text::lines(&drawn.text),
            },
            Some(drawn.wanted),
        )
    });
    let mut edits: Vec<_> = edits
        .into_iter()
        .map(|edit| (edit, None))
        .chain(conflicts)
        .collect();
    edits.sort_by_key(|(edit, _)| (edit.old.start, edit.old.end));
    for (edit, wanted) in edits {
        match wanted {
            Some(wanted) => splice.draw(layer, edit.old, &edit.new, wanted),
            None => splice.replace(layer, edit.old, &edit.new),
        }
    }
    splice.finish();
}

fn draw_misses(
    patch: &Patch,
    placements: &[Placement],
    source: &[&[u8]],
    name: &str,
) -> Vec<Drawn> {
    let mut taken = patch.edits(placements);
    let mut drawn = Vec::new();
    for (hunk, placement) in patch.hunks.iter().zip(placements) {
        let Placement::Missed(miss) = placement else {
            continue;
        };
        let (mut old, expected, wanted) = trimmed_sides(hunk, miss, source);
        // Beside what another hunk changed, rather than over it.
        while let Some(other) = taken
            .iter()
            .find(|edit| edit.old.start < old.end && old.start < edit.old.end)
        {
            old = other.old.end..other.old.end;
        }
        let labels = Labels {
            ours: "the file now",
            base: "what the hunk expects",
            theirs: name,
        };
        let conflict = Conflict {
            ours: &source[old.clone()],
            base: &expected,
            theirs: &wanted,
        };
        let text = conflict.draw(&labels);
        drawn.push(Drawn {
            old: old.clone(),
            text,
            wanted: wanted.len(),
        });
        taken.push(Edit {
            old,
            new: Vec::new(),
        });
    }
    drawn
}

type Sides<'a> = (Range<usize>, Vec<&'a [u8]>, Vec<&'a [u8]>);

/// The source range, old side and new side of a hunk, without the lines that all three start or end with.
fn trimmed_sides<'a>(hunk: &'a Hunk, miss: &Miss, source: &[&[u8]]) -> Sides<'a> {
    let old: Vec<_> = hunk.old_lines().map(|line| line.text).collect();
    let new: Vec<_> = hunk.new_lines().map(|line| line.text).collect();
    let start = miss.closest().min(source.len());
    let mut range = start..source.len().min(start + old.len());
    let (mut old, mut new) = (&old[..], &new[..]);
    while !range.is_empty() && [old.first(), new.first()] == [Some(&source[range.start]); 2] {
        (range.start, old, new) = (range.start + 1, &old[1..], &new[1..]);
    }
    while !range.is_empty() && [old.last(), new.last()] == [Some(&source[range.end - 1]); 2] {
        (range.end, old, new) = (range.end - 1, &old[..old.len() - 1], &new[..new.len() - 1]);
    }
    (range, old.to_vec(), new.to_vec())
}
