//! Finds one edit of a hunk again after some of the lines around it have changed.
//!
//! Only *significant* lines count as evidence: those that are neither blank nor just punctuation.

use std::ops::Range;

use crate::core::edit::Edit;
use crate::core::patch::{Hunk, LineIndex};
use crate::core::text::is_significant;

/// A line of context counts as still there if it has moved at most this many lines from the edit.
const DRIFT: usize = 50;

/// One run of removed and added lines, with its context.
#[derive(Clone)]
pub struct ContextEdit<'a> {
    /// The lines that the edit removes, with the old lines around them.
    pub old: Vec<&'a [u8]>,
    /// The removed lines, as a range of `old`.
    pub removed: Range<usize>,
    pub added: Vec<&'a [u8]>,
    /// The line of the file at which the patch says that the edit starts.
    pub stated: usize,
}

impl<'a> ContextEdit<'a> {
    /// The hunk's edits, each with up to `reach` lines on either side.
    pub fn all_of(hunk: &'a Hunk, reach: usize) -> Vec<Self> {
        let old: Vec<&[u8]> = hunk.old_lines().map(|line| line.text).collect();
        let edits = hunk.edits(0).into_iter().map(|edit| {
            let first = edit.old.start.saturating_sub(reach);
            Self {
                old: old[first..old.len().min(edit.old.end + reach)].to_vec(),
                removed: edit.old.start - first..edit.old.end - first,
                added: edit.new,
                stated: hunk.old_start + edit.old.start,
            }
        });
        edits.collect()
    }

    pub fn above(&self) -> &[&'a [u8]] {
        &self.old[..self.removed.start]
    }

    pub fn removed_lines(&self) -> &[&'a [u8]] {
        &self.old[self.removed.clone()]
    }

    pub fn below(&self) -> &[&'a [u8]] {
        &self.old[self.removed.end..]
    }

    /// The edit without its context, starting at the line `at`.
    pub fn edit(&self, at: usize) -> Edit<'a> {
        Edit {
            old: at..at + self.removed.len(),
            new: self.added.clone(),
        }
    }

    /// Whether every line matches when the edit starts at `at`.
    pub fn fits(&self, source: &[&[u8]], at: usize) -> bool {
        at.checked_sub(self.removed.start)
            .is_some_and(|first| source[first..].starts_with(&self.old))
    }

    /// Returns the line at which the edit starts, if exactly one place is plausible or exactly one
    /// matches in full. The removed lines must be intact there, and most of the context nearby.
    ///
    /// ```text
    /// edit      file
    ///  a()      a()
    ///  b()      changed()
    /// -c()      c()          placed here, as only one of five lines is gone
    ///  d()      d()
    ///  e()      e()
    /// ```
    pub fn locate(&self, index: &LineIndex) -> Option<usize> {
        let places: Vec<_> = self
            .candidates(index)
            .into_iter()
            .filter_map(|at| Some((at, self.intact_if_plausible(index.lines, at)?)))
            .collect();
        let mut full = places
            .iter()
            .filter(|(_, intact)| intact.len() == self.old.len());
        if let (Some((at, _)), None) = (full.next(), full.next()) {
            return Some(*at);
        }
        match &places[..] {
            [(at, intact)] if !self.has_rival(index, *at, intact) => Some(*at),
            _ => None,
        }
    }

    /// Whether another place has most of the edit's lines, and one of the `intact` lines that speak
    /// for `at`. That may be the real place, where the very lines to be removed have changed.
    ///
    /// ```text
    /// edit     at           rival
    ///  a()     a()          a()
    /// -b()     b()          changed()
    ///  c()     other()      c()
    /// ```
    fn has_rival(&self, index: &LineIndex, at: usize, intact: &Range<usize>) -> bool {
        near_matches(&self.old, index).any(|first| {
            let shares = |nth: usize| {
                is_significant(self.old[nth])
                    && index.lines.get(first + nth) == Some(&self.old[nth])
            };
            first + self.removed.start != at && intact.clone().any(shares)
        })
    }

    /// The lines at which the edit may start. They are found from the removed lines or, if none of
    /// those is significant, from the nearest significant line on either side.
    fn candidates(&self, index: &LineIndex) -> Vec<usize> {
        if significant(self.removed_lines()).next().is_some() {
            return index.candidates(self.removed_lines()).collect();
        }
        let is_anchor = |&nth: &usize| is_significant(self.old[nth]);
        let anchors = [
            (0..self.removed.start).rfind(is_anchor),
            (self.removed.end..self.old.len()).find(is_anchor),
        ];
        let mut starts = Vec::new();
        for nth in anchors.into_iter().flatten() {
            let places = index.candidates(&self.old[nth..=nth]);
            starts.extend(
                places
                    .filter_map(|at| (at + self.removed.start).checked_sub(nth))
                    .filter(|&at| at <= index.lines.len()),
            );
        }
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// Returns the unbroken range of `old` that matches around the edit if it starts at `at`.
    ///
    /// `None` if the place is implausible: that range has no significant line, half of the edit's
    /// significant lines are gone, or the edit is an insertion whose neighbours have been parted.
    ///
    /// ```text
    /// edit     file
    ///  a()     a()
    /// +x()     new()     `x()` could go before or after this
    ///  b()     b()
    /// ```
    fn intact_if_plausible(&self, source: &[&[u8]], at: usize) -> Option<Range<usize>> {
        let (above, rest) = source.split_at(at);
        let below = rest.strip_prefix(self.removed_lines())?;
        let up = above
            .iter()
            .rev()
            .zip(self.above().iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let down = below
            .iter()
            .zip(self.below())
            .take_while(|(a, b)| a == b)
            .count();
        let intact = self.removed.start - up..self.removed.end + down;
        significant(&self.old[intact.clone()]).next()?;
        // On each side, an insertion's neighbour must still touch it, or be gone altogether.
        let is_pinned = |touching: usize, neighbour: Option<&&[u8]>, side: &[&[u8]]| {
            touching > 0 || neighbour.map_or(side.is_empty(), |neighbour| !side.contains(neighbour))
        };
        if self.removed.is_empty()
            && !(is_pinned(up, self.above().last(), above)
                && is_pinned(down, self.below().first(), below))
        {
            return None;
        }
        let near_above = &above[at.saturating_sub(self.above().len() + DRIFT)..];
        let near_below = &below[..below.len().min(self.below().len() + DRIFT)];
        let lost = |context: &[&[u8]], near: &[&[u8]]| {
            significant(context)
                .filter(|line| !near.contains(line))
                .count()
        };
        let lost = lost(self.above(), near_above) + lost(self.below(), near_below);
        (2 * lost < significant(&self.old).count()).then_some(intact)
    }
}

pub fn significant<'a>(lines: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    lines.iter().copied().filter(|line| is_significant(line))
}

/// Returns the lines of the indexed file at which a hunk's `old` lines could start, with more than
/// half of the significant ones matching.
pub fn near_matches(old: &[&[u8]], index: &LineIndex) -> impl Iterator<Item = usize> {
    let total = significant(old).count();
    let lines = old
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, line)| is_significant(line));
    index
        .candidates_with_misses(lines, total.saturating_sub(1) / 2)
        .into_iter()
        .filter(move |&first| {
            2 * old
                .iter()
                .zip(&index.lines[first..])
                .filter(|(a, b)| a == b && is_significant(a))
                .count()
                > total
        })
}
