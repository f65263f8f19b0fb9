//! The text below a patch, as far as the merge driver knows it.
//!
//! The driver never fetches a baseline. Without one, it pieces regions of the file together from
//! the context and removed lines of the patches, and merges each region on its own.
//!
//! ```text
//! ours             theirs           known text
//! @@ -10,2 …       @@ -11,2 …       10: a()
//!  a()             -b()             11: b()
//! -b()              c()             12: c()
//! @@ -40,1 …                        (gap)
//! -z()                              40: z()
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use crate::core::code::Syntax;
use crate::core::edit::{self, Edit};
use crate::core::patch::{DiffStyle, Drawing, Hunk, Patch};
use crate::core::text;

/// Stands between two regions, and matches no line of a text file.
const GAP: &[u8] = b"\0\n";

pub struct KnownText<'a> {
    /// The regions' lines, with a [`GAP`] between regions. Edits are ranges of this list.
    pub lines: Vec<&'a [u8]>,
    /// The whole file is known, as one region.
    pub is_whole: bool,
    /// Never empty.
    regions: Vec<Region>,
}

/// Lines that follow one another in the file.
struct Region {
    first_in_file: usize,
    /// A range of [`KnownText::lines`].
    lines: Range<usize>,
}

impl<'a> KnownText<'a> {
    pub fn whole(source: &'a [u8]) -> Self {
        let lines = text::lines(source);
        Self {
            regions: vec![Region {
                first_in_file: 0,
                lines: 0..lines.len(),
            }],
            lines,
            is_whole: true,
        }
    }

    /// Collects the old lines of `patches`. `None` if they disagree about a line, which means that
    /// they were written for different versions of the file.
    pub fn quoted_by(patches: &[&'a Patch]) -> Option<Self> {
        let mut hunks: Vec<&Hunk> = patches.iter().flat_map(|patch| &patch.hunks).collect();
        hunks.sort_by_key(|hunk| hunk.old_start);
        let mut known = BTreeMap::new();
        let mut spans: Vec<Range<usize>> = Vec::new();
        for hunk in hunks {
            for (line, at) in hunk.old_lines().zip(hunk.old_start..) {
                if known
                    .insert(at, line.text)
                    .is_some_and(|other| other != line.text)
                {
                    return None;
                }
            }
            let end = hunk.old_start + hunk.old_lines().count();
            match spans.last_mut() {
                Some(last) if last.end >= hunk.old_start => last.end = last.end.max(end),
                _ => spans.push(hunk.old_start..end),
            }
        }
        if spans.is_empty() {
            spans.push(0..0);
        }
        let mut lines = Vec::new();
        let mut regions = Vec::new();
        for span in spans {
            if !regions.is_empty() {
                lines.push(GAP);
            }
            regions.push(Region {
                first_in_file: span.start,
                lines: lines.len()..lines.len() + span.len(),
            });
            lines.extend(known.range(span).map(|(_, line)| *line));
        }
        Some(Self {
            lines,
            is_whole: false,
            regions,
        })
    }

    /// Turns a line number of the file into an index of `lines`. `None` unless that line is in a
    /// region or just after one.
    pub fn index_of(&self, line_in_file: usize) -> Option<usize> {
        let region = self
            .regions
            .iter()
            .rfind(|region| region.first_in_file <= line_in_file)?;
        Some(region.lines.start + line_in_file - region.first_in_file)
            .filter(|&index| index <= region.lines.end)
    }

    /// The patch's edits, if each hunk matches where it says.
    pub fn edits_of<'p>(&self, patch: &'p Patch) -> Option<Vec<Edit<'p>>> {
        let mut edits = Vec::new();
        for hunk in &patch.hunks {
            let start = self.index_of(hunk.old_start)?;
            if !hunk
                .old_lines()
                .zip(start..)
                .all(|(line, at)| self.lines.get(at) == Some(&line.text))
            {
                return None;
            }
            edits.extend(hunk.edits(start));
        }
        Some(edits)
    }

    /// The text of each region after `edits`. `None` if edits overlap or reach out of their region.
    pub fn texts(&self, edits: &[Edit]) -> Option<Vec<Vec<u8>>> {
        let texts = self.regions.iter().map(|Region { lines, .. }| {
            let inside = edits
                .iter()
                .filter(|edit| (lines.start..=lines.end).contains(&edit.old.start));
            let relative =
                |edit: &Edit<'_>| edit.old.start - lines.start..edit.old.end - lines.start;
            let inside = inside.map(|edit| Edit {
                old: relative(edit),
                new: edit.new.clone(),
            });
            edit::apply_checked(&self.lines[lines.clone()], inside.collect())
        });
        texts.collect()
    }

    /// Diffs each region against its new text in `texts`. A change that one of `models` has too is
    /// written as it is there.
    pub fn hunks(
        &self,
        texts: &[Vec<u8>],
        models: &[&Patch],
        style: DiffStyle,
        syntax: &'static Syntax,
    ) -> Vec<Hunk> {
        let mut hunks = Vec::new();
        for (region, text) in self.regions.iter().zip(texts) {
            let (old, new) = (&self.lines[region.lines.clone()], text::lines(text));
            for mut hunk in Drawing::new(old, &new, models).hunks(
                &Drawing::locate(old, &new, models),
                style,
                self.is_whole.then_some(syntax),
            ) {
                hunk.old_start += region.first_in_file;
                hunks.push(hunk);
            }
        }
        hunks
    }
}
