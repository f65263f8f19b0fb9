//! The merged text, read as code, with where each of its lines came from.

use std::ops::Range;

use foldhash::HashSet;

use crate::core::code::Source;
use crate::core::diff;
use crate::core::merge::Region;
use crate::core::merge::alignment::{Side, Version, Versions, changes_beyond_spacing};
use crate::core::text::push_lines;

pub struct Merged<'m> {
    source: Source<'m>,
    pub versions: &'m Versions<'m>,
    pub regions: &'m [Region<'m>],
    /// The lines here of each region.
    pub spans: Vec<Range<usize>>,
    /// What the [`Merged::new_lines`] mention. No other name can have gone wrong.
    pub new_words: HashSet<&'m [u8]>,
    /// For each line, the same line in our text and in theirs.
    origins: Vec<[Option<u32>; 2]>,
    /// The indexes of the regions in which we changed something.
    our_regions: Vec<usize>,
}

impl<'m> std::ops::Deref for Merged<'m> {
    type Target = Source<'m>;

    fn deref(&self) -> &Source<'m> {
        &self.source
    }
}

/// A conflict is taken our way, so that the rest can be checked.
fn lines_of<'r>(versions: &'r Versions, region: &'r Region) -> Vec<&'r [u8]> {
    (region.merged()).unwrap_or_else(|| versions.ours.lines[region.ours.clone()].to_vec())
}

pub fn text(versions: &Versions, regions: &[Region]) -> Vec<u8> {
    let (mut text, mut at) = (Vec::new(), 0);
    for region in regions {
        push_lines(&mut text, &versions.base.lines[at..region.base.start]);
        push_lines(&mut text, &lines_of(versions, region));
        at = region.base.end;
    }
    push_lines(&mut text, &versions.base.lines[at..]);
    text
}

impl<'m> Merged<'m> {
    pub fn read(versions: &'m Versions, regions: &'m [Region], text: &'m [u8]) -> Self {
        let (mut origins, mut spans, mut at) = (Vec::new(), Vec::new(), [0; 2]);
        let unchanged = |from: [usize; 2], our_end: usize| {
            (0..our_end - from[0])
                .map(move |offset| from.map(|start| Some((start + offset) as u32)))
        };
        for region in regions {
            origins.extend(unchanged(at, region.ours.start));
            let (lines, start) = (lines_of(versions, region), origins.len());
            origins.resize(start + lines.len(), [None; 2]);
            for (side, view) in versions.views(region).iter().enumerate() {
                for (old, new) in same_lines(view.side_lines(), &lines) {
                    origins[start + new][side] = Some((view.in_side.start + old) as u32);
                }
            }
            spans.push(start..origins.len());
            at = [region.ours.end, region.theirs.end];
        }
        origins.extend(unchanged(at, versions.ours.lines.len()));
        let is_ours = |&index: &usize| versions.views(&regions[index])[0].is_changed();
        let mut merged = Self {
            new_words: HashSet::default(),
            source: Source::read_as(versions.base.syntax, versions.base.nesting, text),
            versions,
            regions,
            spans,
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

    pub fn version(&self, side: Side) -> &'m Version<'m> {
        match side {
            Side::Ours => &self.versions.ours,
            Side::Theirs => &self.versions.theirs,
        }
    }

    /// Where `side` has this line, however it is spaced.
    pub fn origin(&self, line: usize, side: Side) -> Option<usize> {
        self.origins[line][side as usize].map(|line| line as usize)
    }

    /// The side that alone has this line, and where.
    pub fn author(&self, line: usize) -> Option<(Side, usize)> {
        match Side::BOTH.map(|side| self.origin(line, side)) {
            [Some(ours), None] => Some((Side::Ours, ours)),
            [None, Some(theirs)] => Some((Side::Theirs, theirs)),
            _ => None,
        }
    }

    /// The lines that merged and that one side alone has, each with its [`Merged::author`].
    pub fn new_lines(&self) -> impl Iterator<Item = (usize, Side, usize)> {
        let spans = self.spans.iter().zip(self.regions);
        let lines = spans
            .filter(|(_, region)| !region.is_conflict())
            .flat_map(|(span, _)| span.clone());
        lines.filter_map(|line| self.author(line).map(|(side, origin)| (line, side, origin)))
    }

    /// The line here that a line of `side` has become, or else the start of the region that took it away.
    pub fn place_of(&self, side: Side, line: usize) -> usize {
        let lines = |region: &Region| match side {
            Side::Ours => region.ours.clone(),
            Side::Theirs => region.theirs.clone(),
        };
        let Some(index) = self
            .regions
            .partition_point(|region| lines(region).start <= line)
            .checked_sub(1)
        else {
            return line;
        };
        let span = &self.spans[index];
        match line.checked_sub(lines(&self.regions[index]).end) {
            Some(offset) => span.end + offset,
            None => span
                .clone()
                .find(|&here| self.origin(here, side) == Some(line))
                .unwrap_or(span.start),
        }
    }

    /// The index of the region with a change of ours that is nearest to any of `lines`. A conflict wins a tie.
    pub fn ours_nearest(&self, lines: &[usize]) -> Option<usize> {
        let candidates = lines.iter().flat_map(|&line| {
            let below = self
                .our_regions
                .partition_point(|&index| self.spans[index].end < line);
            let near = self.our_regions[below.saturating_sub(1)..].iter().take(3);
            near.map(move |&index| {
                let span = &self.spans[index];
                let last = span.start.max(span.end.saturating_sub(1));
                let distance = span
                    .start
                    .saturating_sub(line)
                    .max(line.saturating_sub(last));
                (distance, !self.regions[index].is_conflict(), index)
            })
        });
        candidates.min().map(|(.., index)| index)
    }
}

/// The pairs of lines that two stretches have in common, white space aside.
fn same_lines(one: &[&[u8]], other: &[&[u8]]) -> Vec<(usize, usize)> {
    if one == other {
        return (0..one.len()).map(|line| (line, line)).collect();
    }
    diff::unchanged(changes_beyond_spacing(one, other), one.len()).collect()
}
