//! The merged text as the checks see it: read as code, with the origin of each line.

use std::ops::Range;

use foldhash::HashSet;

use crate::core::code::Source;
use crate::core::diff;
use crate::core::merge::Region;
use crate::core::merge::alignment::{MergeSide, Version, Versions, diff_ignoring_spaces};
use crate::core::text::push_lines;

pub struct MergedText<'m> {
    source: Source<'m>,
    pub versions: &'m Versions<'m>,
    pub regions: &'m [Region<'m>],
    /// For each region, its lines in the merged text.
    pub region_lines: Vec<Range<usize>>,
    /// The words on the [`MergedText::new_lines`]. The checks skip all other names, since the merge
    /// cannot have broken those.
    pub new_words: HashSet<&'m [u8]>,
    /// For each line, its index in our text and in theirs, if they have it.
    origins: Vec<[Option<u32>; 2]>,
    /// The indexes of the regions in which we changed something.
    our_regions: Vec<usize>,
}

impl<'m> std::ops::Deref for MergedText<'m> {
    type Target = Source<'m>;

    fn deref(&self) -> &Source<'m> {
        &self.source
    }
}

/// Returns the merged lines of a region. For a conflict it returns ours, so that the rest of the
/// file can still be checked.
fn lines_of<'r>(versions: &'r Versions, region: &'r Region) -> Vec<&'r [u8]> {
    (region.merged()).unwrap_or_else(|| versions.ours.lines[region.ours.clone()].to_vec())
}

/// Assembles the merged text, with our side of each conflict.
pub fn text(versions: &Versions, regions: &[Region]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut at = 0;
    for region in regions {
        push_lines(&mut text, &versions.base.lines[at..region.base.start]);
        push_lines(&mut text, &lines_of(versions, region));
        at = region.base.end;
    }
    push_lines(&mut text, &versions.base.lines[at..]);
    text
}

impl<'m> MergedText<'m> {
    /// Reads `text`, which is the result of [`text`] for these regions.
    pub fn read(versions: &'m Versions, regions: &'m [Region], text: &'m [u8]) -> Self {
        let mut origins = Vec::new();
        let mut region_lines = Vec::new();
        // Where the previous region ended in our text and in theirs.
        let mut at = [0; 2];
        let unchanged = |from: [usize; 2], our_end: usize| {
            (0..our_end - from[0])
                .map(move |offset| from.map(|start| Some((start + offset) as u32)))
        };
        for region in regions {
            origins.extend(unchanged(at, region.ours.start));
            let lines = lines_of(versions, region);
            let start = origins.len();
            origins.resize(start + lines.len(), [None; 2]);
            for (side, view) in versions.views(region).iter().enumerate() {
                for (old, new) in same_lines(view.side_lines(), &lines) {
                    origins[start + new][side] = Some((view.in_side.start + old) as u32);
                }
            }
            region_lines.push(start..origins.len());
            at = [region.ours.end, region.theirs.end];
        }
        origins.extend(unchanged(at, versions.ours.lines.len()));
        let is_ours = |&index: &usize| versions.views(&regions[index])[0].is_changed();
        let mut merged = Self {
            new_words: HashSet::default(),
            source: Source::read_as(versions.base.syntax, versions.base.nesting, text),
            versions,
            regions,
            region_lines,
            origins,
            our_regions: (0..regions.len()).filter(is_ours).collect(),
        };
        let words = merged.new_lines().flat_map(|(line, ..)| {
            let names = merged.source.uses(line).into_iter().map(|used| used.name);
            names.chain(
                merged
                    .source
                    .code_on(line)
                    .into_iter()
                    .map(|token| token.text),
            )
        });
        merged.new_words = words.collect();
        merged
    }

    pub fn version(&self, side: MergeSide) -> &'m Version<'m> {
        match side {
            MergeSide::Ours => &self.versions.ours,
            MergeSide::Theirs => &self.versions.theirs,
        }
    }

    /// The index in `side` of a merged line, ignoring white space, or `None` if that side lacks it.
    pub fn origin(&self, line: usize, side: MergeSide) -> Option<usize> {
        self.origins[line][side as usize].map(|line| line as usize)
    }

    /// If exactly one side has this line, returns that side and the line's index there.
    pub fn author(&self, line: usize) -> Option<(MergeSide, usize)> {
        match MergeSide::BOTH.map(|side| self.origin(line, side)) {
            [Some(ours), None] => Some((MergeSide::Ours, ours)),
            [None, Some(theirs)] => Some((MergeSide::Theirs, theirs)),
            _ => None,
        }
    }

    /// The lines outside conflicts that only one side has, each with its [`MergedText::author`].
    pub fn new_lines(&self) -> impl Iterator<Item = (usize, MergeSide, usize)> {
        let region_lines = self.region_lines.iter().zip(self.regions);
        let lines = region_lines
            .filter(|(_, region)| !region.is_conflict())
            .flat_map(|(range, _)| range.clone());
        lines.filter_map(|line| self.author(line).map(|(side, origin)| (line, side, origin)))
    }

    /// The index in the merged text of a line of `side`. If the merge dropped the line, this is the
    /// start of the region that had it.
    pub fn position_of(&self, side: MergeSide, line: usize) -> usize {
        let lines = |region: &Region| match side {
            MergeSide::Ours => region.ours.clone(),
            MergeSide::Theirs => region.theirs.clone(),
        };
        let Some(index) = self
            .regions
            .partition_point(|region| lines(region).start <= line)
            .checked_sub(1)
        else {
            return line;
        };
        let range = &self.region_lines[index];
        match line.checked_sub(lines(&self.regions[index]).end) {
            Some(offset) => range.end + offset,
            None => range
                .clone()
                .find(|&here| self.origin(here, side) == Some(line))
                .unwrap_or(range.start),
        }
    }

    /// Among the regions that we changed, returns the index of the one nearest to any of `lines`.
    /// In a tie, one that is already a conflict wins.
    pub fn nearest_change_of_ours(&self, lines: &[usize]) -> Option<usize> {
        let candidates = lines.iter().flat_map(|&line| {
            let below = self
                .our_regions
                .partition_point(|&index| self.region_lines[index].end < line);
            let near = self.our_regions[below.saturating_sub(1)..].iter().take(3);
            near.map(move |&index| {
                let range = &self.region_lines[index];
                let last = range.start.max(range.end.saturating_sub(1));
                let distance = range
                    .start
                    .saturating_sub(line)
                    .max(line.saturating_sub(last));
                (distance, !self.regions[index].is_conflict(), index)
            })
        });
        candidates.min().map(|(.., index)| index)
    }
}

/// Returns the index pairs of the lines that two lists have in common, ignoring white space.
fn same_lines(one: &[&[u8]], other: &[&[u8]]) -> Vec<(usize, usize)> {
    if one == other {
        return (0..one.len()).map(|line| (line, line)).collect();
    }
    diff::unchanged(diff_ignoring_spaces(one, other), one.len()).collect()
}
