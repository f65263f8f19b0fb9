//! Finds where hunks belong. There is no fuzz: a hunk matches in full or not at all.

use std::collections::HashMap;

use super::{Hunk, Patch, Sign};
use crate::core::edit;
use crate::core::edit::Edit;
use crate::core::text::is_significant;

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
    /// It matches here, on lines that another hunk changes.
    Overlap(usize),
}

impl Miss {
    pub fn closest(&self) -> usize {
        match self {
            Self::Nowhere { closest } | Self::Overlap(closest) => *closest,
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
    places: foldhash::HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> LineIndex<'a> {
    pub fn new(lines: &'a [&'a [u8]]) -> Self {
        let mut places = foldhash::HashMap::<_, Vec<usize>>::default();
        lines
            .iter()
            .enumerate()
            .for_each(|(at, line)| places.entry(*line).or_default().push(at));
        Self { lines, places }
    }

    /// Every place at which all of `wanted` stands, in order. Empty for no lines.
    pub fn starts_of(&self, wanted: &[&[u8]]) -> Vec<usize> {
        let places = wanted
            .iter()
            .map(|line| self.places.get(line).map_or(&[][..], Vec::as_slice));
        let Some((offset, rarest)) = places.enumerate().min_by_key(|(_, places)| places.len())
        else {
            return Vec::new();
        };
        let starts = rarest.iter().filter_map(|at| at.checked_sub(offset));
        starts
            .filter(|&start| self.lines[start..].starts_with(wanted))
            .collect()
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
        let mut taken: Vec<Edit> = Vec::new();
        let mut shift = 0;
        let mut placements = Vec::new();
        for hunk in &self.hunks {
            let expected = hunk.old_start.saturating_add_signed(shift);
            let mut placement = locate(hunk, source, expected);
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

fn locate(hunk: &Hunk, source: &[&[u8]], expected: usize) -> Placement {
    let old: Vec<&[u8]> = hunk.old_lines().map(|line| line.text).collect();
    // Paper numbers an insertion into an empty file from 1.
    let expected = if source.is_empty() && expected == 1 {
        0
    } else {
        expected
    };
    if hunk.fits(&old, source, expected) {
        return Placement::Stated(expected);
    }
    // A hunk with no old lines matches anywhere, which says nothing.
    let candidates = if old.is_empty() {
        0..0
    } else {
        0..source.len()
    };
    let mut places: Vec<usize> = candidates
        .filter(|&at| hunk.fits(&old, source, at))
        .collect();
    places.sort_by_key(|at| at.abs_diff(expected));
    match places[..] {
        [] => Placement::Missed(Miss::Nowhere {
            closest: closest(&old, source, expected),
        }),
        [only] => Placement::Shifted(only),
        _ => Placement::Missed(Miss::Ambiguous(places)),
    }
}

/// Each source line that the hunk also has votes for the start that would line the two up.
fn closest(old: &[&[u8]], source: &[&[u8]], expected: usize) -> usize {
    const MAX_VOTES_PER_LINE: usize = 16;
    let mut offsets: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for (offset, line) in old.iter().enumerate() {
        offsets.entry(line.trim_ascii()).or_default().push(offset);
    }
    let mut votes = vec![0usize; source.len()];
    for (at, line) in source.iter().enumerate() {
        for offset in offsets
            .get(line.trim_ascii())
            .into_iter()
            .flatten()
            .take(MAX_VOTES_PER_LINE)
        {
            votes[at.saturating_sub(*offset)] += if is_significant(line) { 4 } else { 1 };
        }
    }
    (0..source.len())
        .max_by_key(|&at| (votes[at], std::cmp::Reverse(at.abs_diff(expected))))
        .unwrap_or(0)
}
