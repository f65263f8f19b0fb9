//! Finds the one place where a hunk matches in full.

use super::context_edit::near_matches;
use crate::core::patch::{Hunk, Lookup};
use crate::core::text::trim_boms;

/// The file that a patch applies to.
pub struct TextBelow<'a> {
    pub lines: Vec<&'a [u8]>,
    pub lookup: Lookup,
    /// Every byte counts.
    pub is_exact: bool,
    /// A lower layer may have changed it since the patch was written.
    pub may_have_changed: bool,
}

pub enum HunkMatch {
    At(usize),
    Nowhere,
    Several(Vec<usize>),
}

impl TextBelow<'_> {
    /// Whether a line of a patch is the line `at`, but for a BOM or white space at its end.
    pub fn has(&self, at: usize, text: &[u8]) -> bool {
        let bare = |line| trim_boms(line).0.trim_ascii_end();
        self.lines.get(at).is_some_and(|&line| {
            line == text
                || !self.is_exact
                    && bare(line) == bare(text)
                    && line.ends_with(b"\n") == text.ends_with(b"\n")
        })
    }

    /// In order, where any of `lines` may stand.
    pub fn places_of<'l>(&self, lines: impl IntoIterator<Item = &'l [u8]>) -> Vec<usize> {
        self.lookup
            .starts_with_any(&self.lines, lines.into_iter().map(|line| (0, line)))
    }

    pub fn has_exactly(&self, hunk: &Hunk, start: usize) -> bool {
        hunk.old_lines()
            .zip(start..)
            .all(|(line, at)| self.lines.get(at) == Some(&line.text))
    }

    pub fn home(&self, hunk: &Hunk, expected: usize) -> HunkMatch {
        if expected <= self.lines.len() && self.has_exactly(hunk, expected) {
            return HunkMatch::At(expected);
        }
        let old: Vec<&[u8]> = hunk.old_lines().map(|line| line.text).collect();
        let fits = |start: &usize| {
            !old.is_empty()
                && old
                    .iter()
                    .zip(*start..)
                    .all(|(line, at)| self.has(at, line))
        };
        let homes: Vec<usize> = self
            .lookup
            .starts(&self.lines, &old)
            .into_iter()
            .filter(fits)
            .collect();
        match homes[..] {
            [] => HunkMatch::Nowhere,
            _ if homes.contains(&expected)
                && !homes.iter().any(|&at| self.has_exactly(hunk, at)) =>
            {
                HunkMatch::At(expected)
            }
            [only] => {
                // The hunk's own place may have gone stale, leaving a twin further off as its only match.
                let is_nearer = |at: &usize| at.abs_diff(expected) < only.abs_diff(expected);
                match self
                    .may_have_changed
                    .then(|| near_matches(&old, &self.lines, &self.lookup).find(is_nearer))
                    .flatten()
                {
                    Some(stale) => HunkMatch::Several(vec![stale, only]),
                    None => HunkMatch::At(only),
                }
            }
            _ => HunkMatch::Several(homes),
        }
    }
}
