//! Diffs two versions of a file, and finds the layer that causes each line that differs.
//!
//! ```text
//! -dig(1);    low    a vanilla line that `low` now removes
//! +dig(2);    low    `low` now adds it
//! -log();     high   `high` used to add it
//! +fill();    high   a vanilla line that `high` used to remove
//! +flood();   none   upstream added it
//! ```

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::full_diff::{self, DiffRow};
use super::side::FileVersion;
use crate::core::file::Digest;
use crate::core::patch::Sign;
use crate::core::weave::Lines;
use crate::core::{diff, text};
use crate::snapshot::trace::nearest_change;

/// A row of the diff, and the layer that causes it.
pub struct AuthoredRow<'a> {
    pub row: DiffRow,
    /// `None` for an unchanged line, or one that upstream changed.
    pub author: Option<&'a str>,
}

/// The lines of a weave that one version of the file shows.
struct VisibleLines<'v, 'a> {
    version: &'v FileVersion<'a>,
    text: &'v Lines,
    /// For each shown line, its index in `text`.
    view: Vec<usize>,
}

/// Maps a line's text and the layer that added it (`None` for vanilla) to the layer that removes
/// it.
type Removals<'v, 'a> = HashMap<(&'v [u8], Option<&'a str>), &'a str>;

impl<'v, 'a> VisibleLines<'v, 'a> {
    fn of(version: &'v FileVersion<'a>) -> Option<Self> {
        let text = version.weave.text()?;
        Some(Self {
            version,
            text,
            view: text.view(&version.shown),
        })
    }

    fn added_by(&self, index: usize) -> Option<&'a str> {
        self.text.lines[index]
            .added_by
            .map(|layer| self.version.side.name_of(layer))
    }

    /// Returns the lines that layers remove within the shown lines `range`, or directly above or
    /// below them.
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
                (self.text.get(index), self.added_by(index)),
                side.name_of(*remover),
            ))
        });
        removed.collect()
    }

    /// Returns the layer because of which the other version lacks the shown line `at`: the layer
    /// that removes it there, or else the layer that adds it here.
    fn author(&self, at: usize, removed_in_other: &Removals<'_, 'a>) -> Option<&'a str> {
        let index = self.view[at];
        removed_in_other
            .get(&(self.text.get(index), self.added_by(index)))
            .copied()
            .or(self.added_by(index))
    }

    /// Finds the change closest to the shown line `at`. Returns its distance in the weave, and its
    /// layer.
    fn nearest_layer(&self, at: usize) -> Option<(usize, &'a str)> {
        let index = self.view.get(at).copied().unwrap_or(self.text.lines.len());
        let (found, layer, _) = nearest_change(self.text, index, &self.version.shown)?;
        Some((found.abs_diff(index), self.version.side.name_of(layer)))
    }
}

/// The texts of the lines that a diff removes, and of those that it adds.
type ChangedTexts = [HashSet<Vec<u8>>; 2];

fn changed_texts(old: &FileVersion, new: &FileVersion) -> ChangedTexts {
    let mut texts = ChangedTexts::default();
    let (before, after) = (old.body(), new.body());
    let lines = [text::lines(&before), text::lines(&after)];
    for change in diff::changes(&before, &after) {
        texts[0].extend(lines[0][change.old].iter().map(|line| line.to_vec()));
        texts[1].extend(lines[1][change.new].iter().map(|line| line.to_vec()));
    }
    texts
}

/// Returns what upstream changed in a baseline's file.
fn upstream_changes(old: &FileVersion, new: &FileVersion) -> ChangedTexts {
    match old.creator().or(new.creator()) {
        None => changed_texts(&old.pristine(), &new.pristine()),
        Some(_) => ChangedTexts::default(),
    }
}

/// Returns what changed in a layer's copy of a baseline's file only because upstream changed the
/// original. A line that the copy's own patch adds or removes, before or after, is not among them.
fn inherited_changes(old: &FileVersion, new: &FileVersion) -> ChangedTexts {
    let Some((old_source, new_source)) = old.copy_source().zip(new.copy_source()) else {
        return ChangedTexts::default();
    };
    let mut texts = upstream_changes(&old_source, &new_source);
    let own = [
        changed_texts(&old_source, old),
        changed_texts(&new_source, new),
    ];
    for side in &mut texts {
        side.retain(|line| !own.iter().flatten().any(|own| own.contains(line)));
    }
    texts
}

/// Returns a digest of the `rows` that `layer` causes. Another layer's edits elsewhere in the file
/// do not affect it, so it has no line numbers. Lines that replace nothing are located by the old
/// lines around them.
pub fn digest(rows: &[AuthoredRow], layer: &str, [old, new]: [&[&[u8]]; 2]) -> Digest {
    let mut bytes = Vec::new();
    let mut old_lines_passed: usize = 0;
    let is_context = |row: &AuthoredRow| row.row.sign == Sign::Context;
    for run in rows.chunk_by(|above, below| is_context(above) == is_context(below)) {
        old_lines_passed += run.iter().filter(|row| row.row.old.is_some()).count();
        let own = Vec::from_iter(run.iter().filter(|row| row.author == Some(layer)));
        if !own.is_empty() && own.iter().all(|row| row.row.sign == Sign::Added) {
            let around = old.iter().skip(old_lines_passed.saturating_sub(1)).take(2);
            bytes.extend(around.flat_map(|line| [b" ", *line].concat()));
        }
        for AuthoredRow { row, .. } in own {
            bytes.extend(row.old.into_iter().flat_map(|at| [b"-", old[at]].concat()));
            bytes.extend(row.new.into_iter().flat_map(|at| [b"+", new[at]].concat()));
        }
    }
    Digest::of(&bytes)
}

/// Returns a row for every line of both versions, or none if they have the same text or one is
/// binary.
pub fn rows<'a>(old: &FileVersion<'a>, new: &FileVersion<'a>) -> Vec<AuthoredRow<'a>> {
    let (old_body, new_body) = (old.body(), new.body());
    let changes = diff::changes(&old_body, &new_body);
    if changes.is_empty() {
        return Vec::new();
    }
    let Some((before, after)) = VisibleLines::of(old).zip(VisibleLines::of(new)) else {
        return Vec::new();
    };
    let (old_lines, new_lines) = (text::lines(&old_body), text::lines(&new_body));
    let [upstream_removed, upstream_added] = upstream_changes(old, new);
    let [inherited_removed, inherited_added] = inherited_changes(old, new);
    let mut rows: Vec<_> = full_diff::rows(&changes, old_lines.len())
        .into_iter()
        .map(|row| AuthoredRow { row, author: None })
        .collect();
    let mut changed_rows = rows.iter_mut().filter(|row| row.row.sign != Sign::Context);
    for change in changes {
        let removed_now = after.removals(&change.new);
        let removed_before = before.removals(&change.old);
        // Each changed line's author, and whether upstream made that change.
        let removed = change.old.clone().map(|at| {
            if inherited_removed.contains(old_lines[at]) {
                return (None, true);
            }
            (
                before.author(at, &removed_now),
                upstream_removed.contains(old_lines[at]),
            )
        });
        let added = change.new.clone().map(|at| {
            if inherited_added.contains(new_lines[at]) {
                return (None, true);
            }
            (
                after.author(at, &removed_before),
                upstream_added.contains(new_lines[at]),
            )
        });
        let run: Vec<_> = removed.chain(added).collect();
        // Among equal lines, the diff can mark a vanilla one as changed where the patch has its
        // own. Unless upstream changed such a line, it goes to the layer of this change, or else to
        // the nearest layer:
        //
        // ```text
        // patch    }      diff   +}     vanilla, but given to the layer
        //         +if a {        +if a {
        //         +}              }     the layer's
        // ```
        let fallback = run.iter().find_map(|(author, _)| *author).or_else(|| {
            let nearest = after
                .nearest_layer(change.new.start)
                .into_iter()
                .chain(before.nearest_layer(change.old.start));
            nearest
                .min_by_key(|(distance, _)| *distance)
                .map(|(_, layer)| layer)
        });
        for ((author, is_upstream), row) in run.into_iter().zip(&mut changed_rows) {
            row.author = if is_upstream {
                author
            } else {
                author.or(fallback)
            };
        }
    }
    rows
}
