//! Finds where hunks belong. There is no fuzz: a hunk matches in full or not at all.

use std::ops::Range;

use super::{BodyLine, Declarations, Hunk, LineIndex, Patch, Sign};
use crate::core::edit;
use crate::core::edit::Edit;
use crate::core::text::trim_boms;

#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// Where the header says, allowing for the shift of the hunk before.
    Stated(usize),
    /// At the only other place that matches.
    Shifted(usize),
    Missed(Miss),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    /// The hunk matches nowhere; `closest` is where most of its lines do.
    Nowhere { closest: usize },
    /// The hunk matches at each of these places, nearest first, but not where it says.
    Ambiguous(Vec<usize>),
    /// The hunk matches here, but not in the declaration that its heading names.
    Elsewhere(usize),
    /// The hunk matches here, on lines that another hunk changes.
    Overlap(usize),
}

impl Miss {
    pub fn closest(&self) -> usize {
        match self {
            Self::Nowhere { closest } | Self::Elsewhere(closest) | Self::Overlap(closest) => {
                *closest
            }
            Self::Ambiguous(places) => places[0],
        }
    }
}

impl Placement {
    pub fn position(&self) -> Option<usize> {
        match self {
            Self::Stated(at) | Self::Shifted(at) => Some(*at),
            Self::Missed(_) => None,
        }
    }
}

/// A text in which hunks are looked for.
pub struct HunkFinder<'a> {
    pub lines: &'a [&'a [u8]],
    pub index: LineIndex<'a>,
    declarations: Declarations<'a>,
    /// Lines match despite a BOM or trailing white space. Only `repair` sets this.
    pub is_lenient: bool,
}

impl<'a> HunkFinder<'a> {
    pub fn new(lines: &'a [&'a [u8]]) -> Self {
        Self {
            lines,
            index: LineIndex::new(lines),
            declarations: Declarations::new(lines),
            is_lenient: false,
        }
    }

    /// Places `hunk` at the line `expected` if it matches there, or else at its only other match.
    pub fn locate(&self, hunk: &Hunk, expected: usize) -> Placement {
        let old: Vec<&[u8]> = hunk.old_lines().map(|line| line.text).collect();
        // Paper numbers an insertion into an empty file from 1.
        let expected = if self.lines.is_empty() && expected == 1 {
            0
        } else {
            expected
        };
        let is_exact = |at: usize| self.lines.get(at..at + old.len()) == Some(&old);
        let joins_no_lines = |at: usize| !self.joins_lines(hunk, at..at + old.len());
        if is_exact(expected) && joins_no_lines(expected) && self.heading_allows(hunk, expected) {
            return Placement::Stated(expected);
        }
        // A hunk without old lines would match anywhere, so it has no candidates.
        let mut places: Vec<usize> = (self.index.candidates(&old))
            .filter(|&at| old.iter().zip(at..).all(|(line, at)| self.has(at, line)))
            .filter(|&at| joins_no_lines(at))
            .collect();
        places.sort_by_key(|at| at.abs_diff(expected));
        let nearest = places.first().copied();
        places.retain(|&at| self.heading_allows(hunk, at));
        match places[..] {
            [] if let Some(at) = nearest => Placement::Missed(Miss::Elsewhere(at)),
            [] => Placement::Missed(Miss::Nowhere {
                closest: self.index.closest(&old, expected),
            }),
            // A lenient match at the stated line counts unless there is an exact one elsewhere.
            [at, ..] if at == expected && !places.iter().any(|&at| is_exact(at)) => {
                Placement::Stated(at)
            }
            [only] => Placement::Shifted(only),
            _ => Placement::Missed(Miss::Ambiguous(places)),
        }
    }

    /// Whether `hunk`, starting at the line `at`, lies in the declaration that its heading names.
    pub fn heading_allows(&self, hunk: &Hunk, at: usize) -> bool {
        self.declarations.allow(hunk, at)
    }

    /// Whether `line`, which includes its LF if it has one, matches the text's line `at`.
    fn has(&self, at: usize, line: &[u8]) -> bool {
        let text = line.strip_suffix(b"\n");
        self.has_text(at, text.unwrap_or(line), text.is_some())
    }

    /// Whether the text of `line` matches the line `at`.
    pub fn has_body_line(&self, at: usize, line: BodyLine) -> bool {
        self.has_text(at, line.text, line.has_newline)
    }

    fn has_text(&self, at: usize, text: &[u8], has_newline: bool) -> bool {
        let trimmed = |text| trim_boms(text).0.trim_ascii_end();
        self.lines.get(at).is_some_and(|&own| {
            own.ends_with(b"\n") == has_newline
                && (own[..own.len() - usize::from(has_newline)] == *text
                    || self.is_lenient && trimmed(own) == trimmed(text))
        })
    }

    /// Whether replacing the lines `old` would put another line after one that has no newline.
    fn joins_lines(&self, hunk: &Hunk, old: Range<usize>) -> bool {
        let mut new = hunk.new_lines().peekable();
        if new.peek().is_some() && old.start > 0 && !self.lines[old.start - 1].ends_with(b"\n") {
            return true;
        }
        new.any(|line| !line.text.ends_with(b"\n"))
            && (new.next().is_some() || old.end != self.lines.len())
    }
}

impl Hunk {
    /// The hunk's edits, one for each run of changed lines, if it starts at the source's line `at`.
    pub fn edits(&self, mut at: usize) -> Vec<Edit<'_>> {
        let mut edits: Vec<Edit> = Vec::new();
        let mut in_run = false;
        for line in self.lines() {
            if line.sign != Sign::Context && !in_run {
                edits.push(Edit {
                    old: at..at,
                    new: Vec::new(),
                });
            }
            in_run = line.sign != Sign::Context;
            at += usize::from(line.sign != Sign::Added);
            match (line.sign, edits.last_mut()) {
                (Sign::Removed, Some(edit)) => edit.old.end = at,
                (Sign::Added, Some(edit)) => edit.new.push(line.text),
                _ => {}
            }
        }
        edits
    }
}

impl Patch {
    /// Returns one placement for each hunk. A hunk is expected to have moved as far as the one before.
    pub fn place(&self, source: &[&[u8]]) -> Vec<Placement> {
        let finder = HunkFinder::new(source);
        let mut taken: Vec<Edit> = Vec::new();
        let mut shift = 0;
        let mut placements = Vec::new();
        for hunk in &self.hunks {
            let expected = hunk.old_start.saturating_add_signed(shift);
            let mut placement = finder.locate(hunk, expected);
            if let Some(at) = placement.position() {
                let edits = hunk.edits(at);
                let slot = |edit: &Edit| {
                    taken.partition_point(|other| {
                        (other.old.start, other.old.end) < (edit.old.start, edit.old.end)
                    })
                };
                let collides = |edit: &Edit| {
                    taken[slot(edit).saturating_sub(1)..]
                        .iter()
                        .take(2)
                        .any(|other| other.overlaps(edit))
                };
                if edits.iter().any(collides) {
                    placement = Placement::Missed(Miss::Overlap(at));
                } else {
                    shift = at as isize - hunk.old_start as isize;
                    let in_order = taken.last().is_none_or(|last| last.old.end <= at);
                    taken.extend(edits);
                    if !in_order {
                        taken.sort_by_key(|edit| (edit.old.start, edit.old.end));
                    }
                }
            }
            placements.push(placement);
        }
        placements
    }

    /// The edits of the hunks that were placed, in the source's order.
    pub fn edits(&self, placements: &[Placement]) -> Vec<Edit<'_>> {
        let placed = self
            .hunks
            .iter()
            .zip(placements)
            .filter_map(|(hunk, placement)| Some(hunk.edits(placement.position()?)));
        let mut edits: Vec<_> = placed.flatten().collect();
        edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        edits
    }

    /// The patched text, if every hunk applies on the very line that it states.
    pub fn apply_unshifted(&self, source: &[&[u8]]) -> Option<Vec<u8>> {
        let placements = self.place(source);
        if !placements
            .iter()
            .all(|placement| matches!(placement, Placement::Stated(_)))
        {
            return None;
        }
        Some(edit::apply(source, 0..source.len(), &self.edits(&placements)).concat())
    }
}
