//! Finds where hunks belong. There is no fuzz: a hunk matches in full or not at all.

use super::{Declarations, Hunk, Lookup, Patch, Sign};
use crate::core::edit;
use crate::core::edit::Edit;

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
    /// It matches nowhere; `closest` is where most of its lines do.
    Nowhere { closest: usize },
    /// It matches at each of these places, but not where it says.
    Ambiguous(Vec<usize>),
    /// It matches here, but not in the declaration that its heading names.
    Elsewhere(usize),
    /// It matches here, on lines that another hunk changes.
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

/// Finds runs of lines in a text without reading all of it for each.
pub struct LineIndex<'a> {
    lines: &'a [&'a [u8]],
    /// For each text, how often it stands and the first line that has it.
    firsts: foldhash::HashMap<&'a [u8], (usize, Option<usize>)>,
    /// For each line, the next one with the same text.
    nexts: Vec<Option<usize>>,
}

impl<'a> LineIndex<'a> {
    pub fn new(lines: &'a [&'a [u8]]) -> Self {
        Self::of_some(lines, lines.iter().copied())
    }

    /// One that is asked only for runs with one of these lines in them.
    pub fn of_some(lines: &'a [&'a [u8]], wanted: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut firsts: foldhash::HashMap<_, _> = wanted.map(|line| (line, (0, None))).collect();
        // Most lines are ruled out by their length, without hashing them.
        let bit = |line: &[u8]| 1u128 << (line.len() % 128);
        let lengths = firsts.keys().fold(0, |bits, line| bits | bit(line));
        let mut nexts = vec![None; lines.len()];
        for (at, line) in lines.iter().enumerate().rev() {
            if lengths & bit(line) != 0
                && let Some((count, first)) = firsts.get_mut(line)
            {
                nexts[at] = first.replace(at);
                *count += 1;
            }
        }
        Self {
            lines,
            firsts,
            nexts,
        }
    }

    /// Every place at which all of `wanted` stands, in order. Empty for no lines.
    pub fn starts_of(&self, wanted: &[&'a [u8]]) -> impl Iterator<Item = usize> {
        let known = (wanted.iter().enumerate())
            .filter_map(|(offset, line)| Some((offset, self.firsts.get(line)?)));
        let rarest = known.min_by_key(|(_, (count, _))| *count);
        let starts = rarest.into_iter().flat_map(|(offset, &(_, first))| {
            std::iter::successors(first, |&at| self.nexts[at])
                .filter_map(move |at| at.checked_sub(offset))
        });
        starts.filter(move |&start| self.lines[start..].starts_with(wanted))
    }
}

impl Hunk {
    /// What the hunk does when its first old line is the source's line `at`.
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

    pub fn locate(
        &self,
        source: &[&[u8]],
        lookup: &Lookup,
        expected: usize,
        declarations: &Declarations,
    ) -> Placement {
        let old: Vec<&[u8]> = self.old_lines().map(|line| line.text).collect();
        // Paper numbers an insertion into an empty file from 1.
        let expected = if source.is_empty() && expected == 1 {
            0
        } else {
            expected
        };
        if self.fits(&old, source, expected) && declarations.allow(self, expected) {
            return Placement::Stated(expected);
        }
        // A hunk with no old lines matches anywhere, which says nothing.
        let mut places = lookup.starts(source, &old);
        places.retain(|&at| self.fits(&old, source, at));
        places.sort_by_key(|at| at.abs_diff(expected));
        let nearest = places.first().copied();
        places.retain(|&at| declarations.allow(self, at));
        match places[..] {
            [] if let Some(at) = nearest => Placement::Missed(Miss::Elsewhere(at)),
            [] => Placement::Missed(Miss::Nowhere {
                closest: lookup.closest(source, &old, expected),
            }),
            [only] => Placement::Shifted(only),
            _ => Placement::Missed(Miss::Ambiguous(places)),
        }
    }

    fn fits(&self, old: &[&[u8]], source: &[&[u8]], at: usize) -> bool {
        if source.get(at..at + old.len()) != Some(old) {
            return false;
        }
        // A line without its newline must stay the last, or two lines would be joined.
        let mut ends = self
            .new_lines()
            .map(|line| line.text.ends_with(b"\n"))
            .peekable();
        if ends.peek().is_some() && at > 0 && !source[at - 1].ends_with(b"\n") {
            return false;
        }
        ends.all(|has_end| has_end) || ends.next().is_none() && at + old.len() == source.len()
    }
}

impl Patch {
    /// One placement for each hunk.
    pub fn place(&self, source: &[&[u8]]) -> Vec<Placement> {
        let (lookup, declarations) = (Lookup::default(), Declarations::new(source));
        let mut taken: Vec<Edit> = Vec::new();
        let mut shift = 0;
        let mut placements = Vec::new();
        for hunk in &self.hunks {
            let expected = hunk.old_start.saturating_add_signed(shift);
            let mut placement = hunk.locate(source, &lookup, expected, &declarations);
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
