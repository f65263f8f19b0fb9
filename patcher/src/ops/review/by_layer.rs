//! Splits the changes to one file by layer: which layer added, deleted or moved it, and which
//! changed each line.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::changes::{ChangeKind, OverlapOutcome, ReviewedFile};
use super::full_diff::{EXTRA_CONTEXT, QuotedText};
use super::side::{FileVersion, ReviewSide};
use super::{Extent, Options, authors, hunks, update};
use crate::core::code::Syntax;
use crate::core::file::{Digest, Mode};
use crate::core::likeness::{self, FileList, Measure};
use crate::core::patch::Sign;
use crate::core::stack::LayerSet;
use crate::core::text;
use crate::core::weave::Event;

pub struct Comparison<'a> {
    /// The old side and the new, each with the layers that are applied.
    pub trees: [(&'a ReviewSide, LayerSet); 2],
    pub options: Options,
}

impl<'a> Comparison<'a> {
    /// Compares the two versions of a file, of which at least one must exist. Returns each layer's
    /// part of the changes, by the layer's name.
    pub fn changes_of(
        &self,
        old: Option<FileVersion<'a>>,
        new: Option<FileVersion<'a>>,
    ) -> BTreeMap<&'a str, ReviewedFile> {
        let [(old_side, old_shown), (new_side, new_shown)] = &self.trees;
        let mut changes = ChangesByLayer::new(self, &Vec::from_iter(old.iter().chain(&new)));
        match (&old, &new) {
            (Some(old), Some(new)) => {
                changes.compare(old, new);
                if self.options.is_update {
                    changes.add_overlaps(old, new);
                }
            }
            (None, Some(new)) => match old_side.deleter_of(new, old_shown).or(new.creator()) {
                Some(layer) => changes.add_new_file(layer, new),
                // Upstream added the file, so only what the layers do to it is shown.
                None => changes.compare(&new.pristine(), new),
            },
            (Some(old), None) => match new_side.deleter_of(old, new_shown).or(old.creator()) {
                Some(layer) => changes.add_deleted_file(layer, old),
                // No layer deletes the file, so only what the layers did to it is shown.
                None => {
                    changes.compare(old, &old.pristine());
                    let baseline = &new_side.woven.snapshot.baseline;
                    if !baseline.contains_key(&old.weave.path) {
                        changes.mark_lost_with_file();
                    }
                }
            },
            (None, None) => {}
        }
        changes.by_layer
    }

    /// Finds the files that upstream changed, and that a layer deletes or replaces whole on both
    /// sides. The fork does not get those changes. Returns each file with that layer's name.
    pub fn updates_of_deleted_files(&self) -> Vec<(&'a str, ReviewedFile)> {
        let deleted = |(side, shown): &(&'a ReviewSide, LayerSet)| -> BTreeMap<_, _> {
            let weaves = side
                .woven
                .families
                .iter()
                .flat_map(|(_, family)| &family.weaves);
            let vanilla = weaves.filter(|weave| weave.creator.is_none());
            let versions = vanilla.filter_map(|weave| {
                let version = FileVersion {
                    side,
                    weave: Cow::Borrowed(weave),
                    shown: LayerSet::default(),
                };
                Some((&weave.path, (side.name_of(weave.deleter(shown)?), version)))
            });
            versions.collect()
        };
        let [before, after] = self.trees.each_ref().map(deleted);
        let normalised = |side: &ReviewSide, path| {
            side.woven
                .snapshot
                .baseline
                .get(path)
                .map(|entry| entry.facts.normalised())
        };
        // Upstream may have moved such a file, and the deletion has then followed it.
        let [gone, arrived] = [(&before, 1), (&after, 0)].map(|(deleted, other)| -> FileList {
            let baseline = &self.trees[other].0.woven.snapshot.baseline;
            let only_here = deleted
                .iter()
                .filter(|(path, _)| !baseline.contains_key(**path));
            only_here
                .filter_map(|(&path, (_, version))| {
                    Some((path, version.weave.file_in(&version.shown).ok()?))
                })
                .collect()
        });
        let moved_from = likeness::find_moves(
            &gone,
            &arrived,
            &self.trees[1].0.woven.rules().text,
            &Measure::default(),
        );
        let changed = after.iter().filter_map(|(&path, (layer, new))| {
            let old_path = moved_from.get(path).unwrap_or(path);
            let (_, old) = before.get(old_path)?;
            if normalised(old.side, old_path) == normalised(new.side, path) {
                return None;
            }
            let mut changes = ChangesByLayer::new(self, &[old, new]);
            let overlap =
                update::discarded_with_file(old, new, self.options.extent != Extent::Hunks);
            let file = changes.entry(layer);
            file.kind = ChangeKind::Deleted;
            file.overlaps = vec![overlap];
            Some(changes.by_layer)
        });
        changed.flatten().collect()
    }
}

fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Regular => "regular",
        Mode::Executable => "executable",
        Mode::Link => "link",
    }
}

/// Collects one file's changes under the names of the layers that cause them.
struct ChangesByLayer<'a> {
    /// The file without any change, which each layer's entry starts from.
    template: ReviewedFile,
    extent: Extent,
    by_layer: BTreeMap<&'a str, ReviewedFile>,
}

impl<'a> ChangesByLayer<'a> {
    /// `versions` holds the file's one or two versions, the newest last.
    fn new(comparison: &Comparison, versions: &[&FileVersion]) -> Self {
        let newest = versions[versions.len() - 1];
        // Both sides must allow publishing, because the change under review could be what sets
        // `public`.
        let sides = comparison.trees.each_ref().map(|(side, _)| side);
        let closed_sources: BTreeSet<_> = versions
            .iter()
            .filter_map(|version| {
                let weave = &version.weave;
                let origin = weave.copied_from.as_ref().unwrap_or(&weave.path);
                let is_publishable = sides.iter().all(|side| {
                    let is_ours = weave.creator.is_some()
                        && !side.woven.snapshot.baseline.contains_key(origin);
                    is_ours || side.woven.rules().is_public(origin)
                });
                (!is_publishable).then(|| origin.clone())
            })
            .collect();
        let is_committed = |path| {
            sides
                .iter()
                .all(|side| side.committed_baseline.contains(path))
        };
        let contents = versions
            .iter()
            .filter_map(|version| version.weave.file_in(&version.shown).ok());
        let digests: Vec<u8> = contents
            .flat_map(|file| file.content.digest().as_bytes().to_vec())
            .collect();
        let template = ReviewedFile {
            path: newest.path().to_string(),
            kind: ChangeKind::Modified,
            from: None,
            binary: versions
                .iter()
                .any(|version| version.weave.text().is_none()),
            mode: None,
            added: 0,
            removed: 0,
            hunks: Vec::new(),
            is_changed: false,
            overlaps: Vec::new(),
            is_deleted_upstream: false,
            overlaps_show_all: false,
            change_digest: Digest::of(&digests),
            language: Syntax::of(newest.path(), b"").map(|syntax| syntax.language),
            may_show_whole: comparison.options.extent == Extent::WholeFiles
                || closed_sources.iter().all(is_committed),
            closed_sources,
        };
        Self {
            template,
            extent: comparison.options.extent,
            by_layer: BTreeMap::new(),
        }
    }

    fn entry(&mut self, layer: &'a str) -> &mut ReviewedFile {
        self.by_layer
            .entry(layer)
            .or_insert_with(|| self.template.clone())
    }

    /// Returns the layer's entry, and marks it as changed.
    fn changed(&mut self, layer: &'a str) -> &mut ReviewedFile {
        let file = self.entry(layer);
        file.is_changed = true;
        file
    }

    /// Returns how many more lines to collect on each side of a hunk.
    fn extra_context(&self) -> usize {
        match self.extent {
            Extent::Hunks => 0,
            _ if self.template.may_show_whole => usize::MAX,
            _ => EXTRA_CONTEXT,
        }
    }

    /// Records a file that `layer` now adds, or no longer deletes.
    fn add_new_file(&mut self, layer: &'a str, new: &FileVersion<'a>) {
        let mode = new.weave.mode_in(&new.shown);
        // A copy is shown as its difference from its source, which may be a closed file.
        let source = new.copy_source();
        let file = self.changed(layer);
        file.kind = ChangeKind::Added;
        file.mode = (mode != Mode::Regular).then(|| mode_name(mode));
        file.from = source.as_ref().map(|source| source.path().to_string());
        let start = source.unwrap_or_else(|| new.pristine());
        let mut rows = authors::rows(&start, new);
        for line in rows
            .iter_mut()
            .filter(|line| line.row.sign != Sign::Context)
        {
            line.author = line.author.or(new.creator());
        }
        self.add_lines(&rows, &start, new);
    }

    /// Records a file that `layer` now deletes, or no longer adds. Vanilla lines are counted, but not shown.
    fn add_deleted_file(&mut self, layer: &'a str, old: &FileVersion<'a>) {
        if old.creator().is_some() {
            let start = old.copy_source().unwrap_or_else(|| old.pristine());
            let mut rows = authors::rows(old, &start);
            for line in rows
                .iter_mut()
                .filter(|line| line.row.sign != Sign::Context)
            {
                line.author = Some(layer);
            }
            self.add_lines(&rows, old, &start);
        }
        let file = self.changed(layer);
        file.kind = ChangeKind::Deleted;
        file.removed = text::lines(&old.body()).len();
    }

    /// Gives each layer that is the author of some `rows` its hunks and its counts of lines.
    fn add_lines(
        &mut self,
        rows: &[authors::AuthoredRow<'a>],
        old: &FileVersion,
        new: &FileVersion,
    ) {
        if rows.iter().all(|row| row.author.is_none()) {
            return;
        }
        let reasons = hunks::Reasons::of(new);
        let extra_context = self.extra_context();
        let bodies = [old.body(), new.body()];
        let texts = bodies
            .each_ref()
            .map(|body| QuotedText::new(new.path(), body, self.extent != Extent::Hunks));
        for layer in rows
            .iter()
            .filter_map(|row| row.author)
            .collect::<BTreeSet<_>>()
        {
            let count = |sign| {
                rows.iter()
                    .filter(|line| line.author == Some(layer) && line.row.sign == sign)
                    .count()
            };
            let file = self.changed(layer);
            (file.added, file.removed) = (count(Sign::Added), count(Sign::Removed));
            file.hunks = hunks::of_layer(rows, layer, &texts, &reasons, extra_context);
            file.change_digest = authors::digest(rows, layer, [&texts[0].lines, &texts[1].lines]);
        }
    }

    /// For a baseline's file in an update, adds the places where upstream's changes overlap a
    /// layer's, and those where a layer's change was lost.
    fn add_overlaps(&mut self, old: &FileVersion<'a>, new: &FileVersion<'a>) {
        if old.creator().or(new.creator()).is_some() || self.template.binary {
            return;
        }
        let is_changed_upstream = old.pristine().body() != new.pristine().body();
        if !is_changed_upstream && self.by_layer.is_empty() {
            return;
        }
        for (layer, mut found) in
            update::by_layer(old, new, self.extent != Extent::Hunks, self.extra_context())
        {
            if !is_changed_upstream {
                // Any other overlap is with a lower layer's edit, which the review shows under that layer.
                let count = found.overlaps.len();
                found
                    .overlaps
                    .retain(|overlap| overlap.outcome == OverlapOutcome::DropsOwn);
                found.show_all_changes &= found.overlaps.len() == count;
            }
            if !found.overlaps.is_empty() {
                let file = self.entry(layer);
                file.overlaps = found.overlaps;
                file.overlaps_show_all = found.show_all_changes;
            }
        }
    }

    /// For a file that upstream deleted, marks each layer that had lines in it as having lost them.
    fn mark_lost_with_file(&mut self) {
        for file in self.by_layer.values_mut().filter(|file| file.removed > 0) {
            file.is_deleted_upstream = true;
            file.overlaps.push(update::lost_with_file());
        }
    }

    /// Records a move, a change of mode and the changed lines between two versions of a file.
    fn compare(&mut self, old: &FileVersion<'a>, new: &FileVersion<'a>) {
        let layer_behind = |is_wanted: fn(&Event) -> bool| {
            new.last_layer_with_event(is_wanted)
                .or(old.last_layer_with_event(is_wanted))
                .or(new.creator())
                .or(old.creator())
        };
        if old.path() != new.path()
            && let Some(layer) = layer_behind(|event| matches!(event, Event::Rename(_)))
        {
            let file = self.changed(layer);
            file.kind = ChangeKind::Moved;
            file.from = Some(old.path().to_string());
        }
        let mode = new.weave.mode_in(&new.shown);
        if mode != old.weave.mode_in(&old.shown)
            && let Some(layer) = layer_behind(|event| matches!(event, Event::SetMode(_)))
        {
            self.changed(layer).mode = Some(mode_name(mode));
        }
        let rows = if self.template.binary {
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
        // A binary file, or a change of line ends or encoding, has no rows. It goes to the file's creator.
        if rows.is_empty()
            && content(old) != content(new)
            && let Some(layer) = new.creator().or(old.creator())
        {
            self.changed(layer);
        }
        self.add_lines(&rows, old, new);
    }
}
