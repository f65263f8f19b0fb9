//! Diffs two versions of a text, and finds the layer behind each line that differs.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::sheet::Slot;
use super::side::FileVersion;
use crate::core::patch::Sign;
use crate::core::weave::Lines;
use crate::core::{diff, text};
use crate::snapshot::trace::nearest_change;

/// A line of either version.
pub struct Row<'a> {
    pub slot: Slot,
    /// `None` for a line that is the same, or that the baseline changed.
    pub author: Option<&'a str>,
}

/// One version's lines.
struct Reading<'v, 'a> {
    version: &'v FileVersion<'a>,
    text: &'v Lines,
    view: Vec<usize>,
}

/// By a line's text and its writer, the layer that removes it.
type Removals<'v, 'a> = HashMap<(&'v [u8], Option<&'a str>), &'a str>;

impl<'v, 'a> Reading<'v, 'a> {
    fn of(version: &'v FileVersion<'a>) -> Option<Self> {
        let text = version.weave.text()?;
        Some(Self {
            version,
            text,
            view: text.view(&version.shown),
        })
    }

    fn writer(&self, index: usize) -> Option<&'a str> {
        self.text.lines[index]
            .added_by
            .map(|layer| self.version.side.name_of(layer))
    }

    /// The lines that layers took out among the shown lines `range`, or right beside them.
    fn removals(&self, range: &Range<usize>) -> Removals<'v, 'a> {
        let FileVersion { side, shown, .. } = self.version;
        let start = range
            .start
            .checked_sub(1)
            .map_or(0, |above| self.view[above] + 1);
        let end = self
            .view
            .get(range.end)
            .copied()
            .unwrap_or(self.text.lines.len());
        let removed = (start..end).filter_map(|index| {
            let remover = self.text.lines[index]
                .removed_by
                .iter()
                .find(|&&layer| shown.contains(layer))?;
            Some((
                (self.text.get(index), self.writer(index)),
                side.name_of(*remover),
            ))
        });
        removed.collect()
    }

    /// Why the shown line `at` is not in the other version: a layer removes it there, or one wrote it here.
    fn cause(&self, at: usize, removed_there: &Removals<'_, 'a>) -> Option<&'a str> {
        let index = self.view[at];
        removed_there
            .get(&(self.text.get(index), self.writer(index)))
            .copied()
            .or(self.writer(index))
    }

    /// The layer with a change closest to the shown line `at`, and how far that is.
    fn nearest(&self, at: usize) -> Option<(usize, &'a str)> {
        let index = self.view.get(at).copied().unwrap_or(self.text.lines.len());
        let (found, layer, _) = nearest_change(self.text, index, &self.version.shown)?;
        Some((found.abs_diff(index), self.version.side.name_of(layer)))
    }
}

/// The texts of the lines that the baseline itself removed, and of those that it added.
fn upstream_changes(old: &FileVersion, new: &FileVersion) -> [HashSet<Vec<u8>>; 2] {
    let mut texts = [HashSet::new(), HashSet::new()];
    if old.creator().or(new.creator()).is_none() {
        let (before, after) = (old.pristine().body(), new.pristine().body());
        let lines = [text::lines(&before), text::lines(&after)];
        for change in diff::changes(&before, &after) {
            texts[0].extend(lines[0][change.old].iter().map(|line| line.to_vec()));
            texts[1].extend(lines[1][change.new].iter().map(|line| line.to_vec()));
        }
    }
    texts
}

/// All lines of both versions, merged. Empty when they read the same, or one is not text.
pub fn rows<'a>(old: &FileVersion<'a>, new: &FileVersion<'a>) -> Vec<Row<'a>> {
    let (old_body, new_body) = (old.body(), new.body());
    let changes = diff::changes(&old_body, &new_body);
    let Some((before, after)) = Reading::of(old)
        .zip(Reading::of(new))
        .filter(|_| !changes.is_empty())
    else {
        return Vec::new();
    };
    let (old_lines, new_lines) = (text::lines(&old_body), text::lines(&new_body));
    let [upstream_removed, upstream_added] = upstream_changes(old, new);
    let same = |(old, new): (usize, usize)| Row {
        slot: Slot {
            sign: Sign::Context,
            old: Some(old),
            new: Some(new),
        },
        author: None,
    };

    let (mut rows, mut old_at, mut new_at) = (Vec::new(), 0, 0);
    for change in changes {
        rows.extend((old_at..change.old.start).zip(new_at..).map(same));
        let (removed_now, removed_before) =
            (after.removals(&change.new), before.removals(&change.old));
        let removed = change.old.clone().map(|at| {
            let slot = Slot {
                sign: Sign::Removed,
                old: Some(at),
                new: None,
            };
            (
                Row {
                    slot,
                    author: before.cause(at, &removed_now),
                },
                upstream_removed.contains(old_lines[at]),
            )
        });
        let added = change.new.clone().map(|at| {
            let slot = Slot {
                sign: Sign::Added,
                old: None,
                new: Some(at),
            };
            (
                Row {
                    slot,
                    author: after.cause(at, &removed_before),
                },
                upstream_added.contains(new_lines[at]),
            )
        });
        let run: Vec<_> = removed.chain(added).collect();
        // Among equal lines, such as `}`, the diff can pick the baseline's where the patch has its own.
        let neighbour = run.iter().find_map(|(row, _)| row.author).or_else(|| {
            let nearest = after
                .nearest(change.new.start)
                .into_iter()
                .chain(before.nearest(change.old.start));
            nearest
                .min_by_key(|(distance, _)| *distance)
                .map(|(_, layer)| layer)
        });
        rows.extend(run.into_iter().map(|(row, is_upstream)| Row {
            author: row.author.or(neighbour.filter(|_| !is_upstream)),
            ..row
        }));
        (old_at, new_at) = (change.old.end, change.new.end);
    }
    rows.extend((old_at..old_lines.len()).zip(new_at..).map(same));
    rows
}
