//! Finds runs of lines in a text without scanning the whole text for each run.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use crate::core::text::{is_significant, trim_boms};

/// An index from the text of a line to the places where it stands.
///
/// It is built on the first search, because most hunks apply where they say and need none. It
/// ignores BOMs and the white space around a line, so the methods that return *candidates* leave
/// the exact comparison to the caller.
pub struct LineIndex<'a> {
    pub lines: &'a [&'a [u8]],
    /// Each line's hash and index, sorted.
    entries: OnceCell<Vec<(u64, usize)>>,
}

fn trimmed(line: &[u8]) -> &[u8] {
    trim_boms(line.trim_ascii()).0.trim_ascii()
}

fn hash(trimmed: &[u8]) -> u64 {
    FixedState::default().hash_one(trimmed)
}

fn sorted(entries: impl Iterator<Item = (u64, usize)>) -> Vec<(u64, usize)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    entries
}

impl<'a> LineIndex<'a> {
    pub fn new(lines: &'a [&'a [u8]]) -> Self {
        Self {
            lines,
            entries: OnceCell::new(),
        }
    }

    /// A cheaper index that finds only exact copies of the `wanted` lines.
    pub fn restricted_to(lines: &'a [&'a [u8]], wanted: impl Iterator<Item = &'a [u8]>) -> Self {
        let wanted: HashSet<_> = wanted.collect();
        // Most lines are ruled out by their length, without hashing them.
        let bit = |line: &[u8]| 1u128 << (line.len() % 128);
        let lengths = wanted.iter().fold(0, |bits, line| bits | bit(line));
        let entries = (lines.iter().zip(0..))
            .filter(|(line, _)| lengths & bit(line) != 0 && wanted.contains(*line))
            .map(|(line, at)| (hash(trimmed(line)), at));
        Self {
            lines,
            entries: sorted(entries).into(),
        }
    }

    fn entries_of(&self, line: &[u8]) -> &[(u64, usize)] {
        let all = self
            .entries
            .get_or_init(|| sorted(self.lines.iter().map(|line| hash(trimmed(line))).zip(0..)));
        let key = hash(trimmed(line));
        let rest = &all[all.partition_point(|entry| entry.0 < key)..];
        &rest[..rest.partition_point(|entry| entry.0 == key)]
    }

    /// Every place at which exactly the lines of `run` stand, in order. None for an empty run.
    pub fn find(&self, run: &[&[u8]]) -> impl Iterator<Item = usize> {
        self.candidates(run)
            .filter(move |&start| self.lines[start..].starts_with(run))
    }

    /// The places at which `run` may start, in order, judging by its rarest line.
    pub fn candidates(&self, run: &[&[u8]]) -> impl Iterator<Item = usize> {
        let mut rarest: Option<(usize, &[(u64, usize)])> = None;
        for (offset, line) in run.iter().enumerate() {
            let entries = self.entries_of(line);
            if rarest.is_none_or(|(_, fewest)| entries.len() < fewest.len()) {
                rarest = Some((offset, entries));
            }
            if entries.len() <= 1 {
                break;
            }
        }
        let (offset, entries) = rarest.unwrap_or_default();
        (entries.iter()).filter_map(move |(_, at)| at.checked_sub(offset))
    }

    /// The places at which a run may start, in order, if up to `misses` of its lines may differ.
    /// `lines` are the lines to go by, each with its offset in the run.
    pub fn candidates_with_misses<'l>(
        &self,
        lines: impl IntoIterator<Item = (usize, &'l [u8])>,
        misses: usize,
    ) -> Vec<usize> {
        let mut lines: Vec<_> = (lines.into_iter())
            .map(|(offset, line)| (offset, self.entries_of(line)))
            .collect();
        // One of any `misses + 1` lines must match, and the rarest give the fewest candidates.
        lines.sort_by_key(|(_, entries)| entries.len());
        let mut starts = Vec::new();
        for (offset, entries) in lines.into_iter().take(misses + 1) {
            starts.extend(entries.iter().filter_map(|(_, at)| at.checked_sub(offset)));
        }
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// The place where `run` comes closest to matching, to show for a hunk that does not apply.
    ///
    /// Each line that the text and the run share votes for the start that would line the two up.
    /// A line with words has four votes, and a tie goes to the start nearest to `expected`.
    ///
    /// ```text
    /// run    text         vote
    /// a()    10: a()      4 for line 10
    /// b()    11: changed()
    /// }      12: }        1 for line 10
    ///        30: }        1 for line 28
    /// ```
    pub fn closest(&self, run: &[&[u8]], expected: usize) -> usize {
        /// A line that the run repeats more often than this stops voting.
        const MAX_REPEATS: usize = 16;
        /// Of a frequent line, only this many copies on either side of `expected` vote.
        const MAX_VOTERS: usize = 128;
        let mut repeats = HashMap::<_, usize>::default();
        let mut votes = HashMap::<_, usize>::default();
        for (offset, line) in run.iter().enumerate() {
            let times = repeats.entry(line.trim_ascii()).or_default();
            *times += 1;
            if *times > MAX_REPEATS {
                continue;
            }
            let entries = self.entries_of(line);
            let middle = entries.partition_point(|&(_, at)| at < expected.saturating_add(offset));
            let voters = entries[middle.saturating_sub(MAX_VOTERS)..].iter();
            for (_, at) in voters.take(2 * MAX_VOTERS) {
                *votes.entry(at.saturating_sub(offset)).or_default() +=
                    if is_significant(line) { 4 } else { 1 };
            }
        }
        let best = votes
            .into_iter()
            .max_by_key(|&(at, votes)| (votes, Reverse(at.abs_diff(expected)), at));
        let last = self.lines.len().saturating_sub(1);
        best.map_or(expected.min(last), |(at, _)| at)
    }
}
