//! A single edit of a hunk, which can be found again after the lines around it have changed.

use std::ops::Range;

use crate::core::edit::Edit;
use crate::core::patch::{Hunk, Lookup};
use crate::core::text::is_significant;

/// How far another change may have pushed a line of context that still counts as found.
const DRIFT: usize = 50;

#[derive(Clone)]
pub struct ContextEdit<'a> {
    /// The lines that the edit removes, with those around them.
    pub old: Vec<&'a [u8]>,
    /// Within `old`.
    pub removed: Range<usize>,
    pub added: Vec<&'a [u8]>,
    /// Where the patch says that the edit starts.
    pub stated: usize,
}

impl<'a> ContextEdit<'a> {
    /// The hunk's edits, each with up to `reach` lines on either side.
    pub fn all_of(hunk: &'a Hunk, reach: usize) -> Vec<Self> {
        let old: Vec<&[u8]> = hunk.old_lines().map(|line| line.text).collect();
        let pieces = hunk.edits(0).into_iter().map(|edit| {
            let first = edit.old.start.saturating_sub(reach);
            Self {
                old: old[first..old.len().min(edit.old.end + reach)].to_vec(),
                removed: edit.old.start - first..edit.old.end - first,
                added: edit.new,
                stated: hunk.old_start + edit.old.start,
            }
        });
        pieces.collect()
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

    /// The one place for the edit. The lines that it removes must be intact, and most of its context near.
    pub fn home(&self, source: &[&[u8]], lookup: &Lookup) -> Option<usize> {
        let homes: Vec<_> = self
            .candidates(source, lookup)
            .into_iter()
            .filter_map(|at| Some((at, self.intact_around(source, at)?)))
            .collect();
        let whole: Vec<_> = homes
            .iter()
            .filter(|(_, intact)| intact.len() == self.old.len())
            .collect();
        if let [(at, _)] = whole[..] {
            return Some(*at);
        }
        let [(at, intact)] = &homes[..] else {
            return None;
        };
        // The real home may be a lookalike in which the very lines to be removed have changed.
        let is_rival = |first: usize| {
            let shares = |nth: usize| {
                is_significant(self.old[nth]) && source.get(first + nth) == Some(&self.old[nth])
            };
            first + self.removed.start != *at && intact.clone().any(shares)
        };
        (!near_matches(&self.old, source, lookup).any(is_rival)).then_some(*at)
    }

    /// A home has the removed lines, and a significant line intact: one of those, or the nearest on a side.
    fn candidates(&self, source: &[&[u8]], lookup: &Lookup) -> Vec<usize> {
        if significant(self.removed_lines()).next().is_some() {
            return lookup.starts(source, self.removed_lines());
        }
        let is_anchor = |&nth: &usize| is_significant(self.old[nth]);
        let anchors = [
            (0..self.removed.start).rfind(is_anchor),
            (self.removed.end..self.old.len()).find(is_anchor),
        ];
        let mut starts = Vec::new();
        for nth in anchors.into_iter().flatten() {
            let places = lookup.starts(source, &self.old[nth..=nth]).into_iter();
            starts.extend(
                places
                    .filter_map(|at| (at + self.removed.start).checked_sub(nth))
                    .filter(|&at| at <= source.len()),
            );
        }
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// If the edit could start at `at`, the unbroken part of `old` that matches there.
    fn intact_around(&self, source: &[&[u8]], at: usize) -> Option<Range<usize>> {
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
        // Where new lines have come between an insertion's neighbours, it could go before or after them.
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

/// The starts at which most of the significant lines of `old` match.
pub fn near_matches(
    old: &[&[u8]],
    source: &[&[u8]],
    lookup: &Lookup,
) -> impl Iterator<Item = usize> {
    let total = significant(old).count();
    let lines = old
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, line)| is_significant(line));
    lookup
        .starts_with_most(source, lines, total.saturating_sub(1) / 2)
        .into_iter()
        .filter(move |&first| {
            2 * old
                .iter()
                .zip(&source[first..])
                .filter(|(a, b)| a == b && is_significant(a))
                .count()
                > total
        })
}
