//! Finds a hunk's lines in a text without reading all of it for each hunk.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::core::text::{is_significant, trim_boms};

/// An index of one text, which is made when it is first asked. Most patches apply where they say.
///
/// It is blind to BOMs and to white space around a line, so its answers are to be checked.
#[derive(Default)]
pub struct Lookup(OnceCell<Vec<(u64, usize)>>);

fn key(line: &[u8]) -> u64 {
    FixedState::default().hash_one(trim_boms(line.trim_ascii()).0.trim_ascii())
}

impl Lookup {
    fn entries(&self, source: &[&[u8]], line: &[u8]) -> &[(u64, usize)] {
        let all = self.0.get_or_init(|| {
            let mut all: Vec<_> = source.iter().map(|line| key(line)).zip(0..).collect();
            all.sort_unstable();
            all
        });
        let key = key(line);
        &all[all.partition_point(|entry| entry.0 < key)
            ..all.partition_point(|entry| entry.0 <= key)]
    }

    /// In order, each start at which any of `lines` may stand at its offset.
    pub fn starts_with_any<'l>(
        &self,
        source: &[&[u8]],
        lines: impl IntoIterator<Item = (usize, &'l [u8])>,
    ) -> Vec<usize> {
        let starts_of = |(offset, line)| {
            self.entries(source, line)
                .iter()
                .filter_map(move |(_, at)| at.checked_sub(offset))
        };
        let mut starts: Vec<_> = lines.into_iter().flat_map(starts_of).collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// In order, each start at which all of `lines` but `spare` may stand at their offsets.
    pub fn starts_with_most<'l>(
        &self,
        source: &[&[u8]],
        lines: impl IntoIterator<Item = (usize, &'l [u8])>,
        spare: usize,
    ) -> Vec<usize> {
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines.sort_by_cached_key(|(_, line)| self.entries(source, line).len());
        self.starts_with_any(source, lines.into_iter().take(spare + 1))
    }

    /// In order, each start at which all of `lines` may stand. Empty for no lines.
    pub fn starts(&self, source: &[&[u8]], lines: &[&[u8]]) -> Vec<usize> {
        self.starts_with_most(source, lines.iter().copied().enumerate(), 0)
    }

    /// Each source line that `old` also has votes for the start that would line the two up.
    pub fn closest(&self, source: &[&[u8]], old: &[&[u8]], expected: usize) -> usize {
        const MAX_VOTES_PER_LINE: usize = 16;
        /// Of a line that stands more often, only those on either side of `expected` vote.
        const MAX_VOTERS: usize = 128;
        let (mut seen, mut votes) = (
            HashMap::<_, usize>::default(),
            HashMap::<_, usize>::default(),
        );
        for (offset, line) in old.iter().enumerate() {
            let times = seen.entry(line.trim_ascii()).or_default();
            *times += 1;
            let entries = if *times <= MAX_VOTES_PER_LINE {
                self.entries(source, line)
            } else {
                &[]
            };
            let middle = entries.partition_point(|&(_, at)| at < expected.saturating_add(offset));
            for (_, at) in entries[middle.saturating_sub(MAX_VOTERS)..]
                .iter()
                .take(2 * MAX_VOTERS)
            {
                *votes.entry(at.saturating_sub(offset)).or_default() +=
                    if is_significant(line) { 4 } else { 1 };
            }
        }
        let best = votes
            .into_iter()
            .max_by_key(|&(at, votes)| (votes, Reverse(at.abs_diff(expected)), at));
        best.map_or(expected.min(source.len().saturating_sub(1)), |(at, _)| at)
    }
}
