//! Says which layer added, deleted, moved or changed a file, and gives each its share of the lines.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::changes::{ChangeKind, ReviewedFile};
use super::sheet::{Quoted, reach_within_half};
use super::side::{FileVersion, ReviewSide};
use super::{Extent, authors, hunks, update};
use crate::core::code::Syntax;
use crate::core::file::{Digest, Mode};
use crate::core::patch::Sign;
use crate::core::stack::LayerSet;
use crate::core::weave::Event;

pub struct Comparison<'a> {
    /// The old side and the new, each with the layers that are applied.
    pub trees: [(&'a ReviewSide, LayerSet); 2],
    pub extent: Extent,
}

impl<'a> Comparison<'a> {
    /// At least one of the two is there.
    pub fn of_pair(
        &self,
        old: Option<FileVersion<'a>>,
        new: Option<FileVersion<'a>>,
    ) -> BTreeMap<&'a str, ReviewedFile> {
        let [before, after] = &self.trees;
        let mut shares = Shares::new(self, &Vec::from_iter(old.iter().chain(&new)));
        match (&old, &new) {
            (Some(old), Some(new)) => {
                shares.compare(old, new);
                shares.add_places(old, new);
            }
            (None, Some(new)) => match before.0.deleter_of(new, &before.1).or(new.creator()) {
                Some(layer) => {
                    let (file, mode) = (shares.of(layer), new.weave.mode_in(&new.shown));
                    (file.kind, file.mode) = (
                        ChangeKind::Added,
                        (mode != Mode::Regular).then(|| mode_name(mode)),
                    );
                    // A copy is shown as its difference from its source, which may be the game's.
                    let source = new.source();
                    file.from = source.as_ref().map(|source| source.path().to_string());
                    let start = source.unwrap_or_else(|| new.pristine());
                    let mut rows = authors::rows(&start, new);
                    for row in rows.iter_mut().filter(|row| row.slot.sign != Sign::Context) {
                        row.author = row.author.or(new.creator());
                    }
                    shares.add_lines(&rows, &start, new);
                }
                // The baseline added it, so only what the layers do to it is shown.
                None => shares.compare(&new.pristine(), new),
            },
            (Some(old), None) => match after.0.deleter_of(old, &after.1).or(old.creator()) {
                Some(layer) => {
                    if old.creator().is_some() {
                        let start = old.source().unwrap_or_else(|| old.pristine());
                        let mut rows = authors::rows(old, &start);
                        for row in rows.iter_mut().filter(|row| row.slot.sign != Sign::Context) {
                            row.author = Some(layer);
                        }
                        shares.add_lines(&rows, old, &start);
                    }
                    // Vanilla text is counted, not shown.
                    let file = shares.of(layer);
                    (file.kind, file.removed) = (
                        ChangeKind::Deleted,
                        crate::core::text::lines(&old.body()).len(),
                    );
                }
                None => {
                    shares.compare(old, &old.pristine());
                    if !after
                        .0
                        .woven
                        .snapshot
                        .baseline
                        .contains_key(&old.weave.path)
                    {
                        shares.note_lost_with_file();
                    }
                }
            },
            (None, None) => {}
        }
        shares.by_layer
    }

    /// The files that upstream changed, and that a layer deletes or replaces whole in both trees.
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
        let facts = |side: &ReviewSide, path| {
            side.woven
                .snapshot
                .baseline
                .get(path)
                .map(|entry| entry.facts.normalised())
        };
        let changed = after.iter().filter_map(|(&path, (layer, new))| {
            let (_, old) = before
                .get(path)
                .filter(|(_, old)| facts(old.side, path) != facts(new.side, path))?;
            let mut shares = Shares::new(self, &[old, new]);
            let place = update::overridden(old, new, self.extent != Extent::Hunks);
            let file = shares.entry(layer);
            (file.kind, file.places) = (ChangeKind::Deleted, vec![place]);
            Some(shares.by_layer)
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

/// One file's changes, by the names of the layers behind them.
struct Shares<'a> {
    /// What each share starts from.
    blank: ReviewedFile,
    extent: Extent,
    by_layer: BTreeMap<&'a str, ReviewedFile>,
}

impl<'a> Shares<'a> {
    /// `versions` are the one or two that the file has, the newest last.
    fn new(comparison: &Comparison, versions: &[&FileVersion]) -> Self {
        let newest = versions[versions.len() - 1];
        // Both sides must agree, as the change under review could be the one that says `public`.
        let is_publishable = |version: &&FileVersion| {
            let origin = version
                .weave
                .copied_from
                .as_ref()
                .unwrap_or(&version.weave.path);
            comparison.trees.iter().all(|(side, _)| {
                let is_ours = version.weave.creator.is_some()
                    && !side.woven.snapshot.baseline.contains_key(origin);
                is_ours || side.woven.rules().is_public(origin)
            })
        };
        let contents = versions
            .iter()
            .filter_map(|version| version.weave.file_in(&version.shown).ok());
        let digests: Vec<u8> = contents
            .flat_map(|file| file.content.digest().as_bytes().to_vec())
            .collect();
        let blank = ReviewedFile {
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
            places: Vec::new(),
            is_covered: false,
            digest: Digest::of(&digests),
            language: Syntax::of(newest.path(), b"").map(|syntax| syntax.language),
            is_open: comparison.extent == Extent::WholeFiles || versions.iter().all(is_publishable),
        };
        Self {
            blank,
            extent: comparison.extent,
            by_layer: BTreeMap::new(),
        }
    }

    fn entry(&mut self, layer: &'a str) -> &mut ReviewedFile {
        self.by_layer
            .entry(layer)
            .or_insert_with(|| self.blank.clone())
    }

    fn of(&mut self, layer: &'a str) -> &mut ReviewedFile {
        let file = self.entry(layer);
        file.is_changed = true;
        file
    }

    /// How much more context is gathered around the `changed` of the file's `total` lines.
    fn reach(&self, changed: &[usize], total: usize) -> usize {
        match self.extent {
            Extent::Hunks => 0,
            _ if self.blank.is_open => usize::MAX,
            _ => reach_within_half(changed, total),
        }
    }

    fn add_lines(&mut self, rows: &[authors::Row<'a>], old: &FileVersion, new: &FileVersion) {
        let changed: Vec<_> = (0..rows.len())
            .filter(|&at| rows[at].author.is_some())
            .collect();
        if changed.is_empty() {
            return;
        }
        let (reasons, reach) = (hunks::Reasons::of(new), self.reach(&changed, rows.len()));
        let bodies = [old.body(), new.body()];
        let texts = bodies
            .each_ref()
            .map(|body| Quoted::new(new.path(), body, self.extent != Extent::Hunks));
        for layer in rows
            .iter()
            .filter_map(|row| row.author)
            .collect::<BTreeSet<_>>()
        {
            let count = |sign| {
                rows.iter()
                    .filter(|row| row.author == Some(layer) && row.slot.sign == sign)
                    .count()
            };
            let file = self.of(layer);
            (file.added, file.removed) = (count(Sign::Added), count(Sign::Removed));
            file.hunks = hunks::of_layer(rows, layer, &texts, &reasons, reach);
        }
    }

    fn add_places(&mut self, old: &FileVersion<'a>, new: &FileVersion<'a>) {
        let is_vanilla = old.creator().or(new.creator()).is_none();
        let Some(text) = new.weave.text().filter(|_| {
            is_vanilla && !self.blank.binary && old.pristine().body() != new.pristine().body()
        }) else {
            return;
        };
        let is_touched = |&at: &usize| {
            text.lines[at].added_by.is_some() || !text.lines[at].removed_by.is_empty()
        };
        let touched: Vec<_> = (0..text.lines.len()).filter(is_touched).collect();
        let reach = self.reach(&touched, text.lines.len());
        for (layer, carried) in update::by_layer(old, new, self.extent != Extent::Hunks, reach) {
            let file = self.entry(layer);
            (file.places, file.is_covered) = (carried.places, carried.is_all);
        }
    }

    /// Upstream deleted the file, and the layers' changes went with it.
    fn note_lost_with_file(&mut self) {
        for file in self.by_layer.values_mut().filter(|file| file.removed > 0) {
            file.places.push(update::lost_with_file());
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
        let rows = if self.blank.binary {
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
        self.add_lines(&rows, old, new);
    }
}
