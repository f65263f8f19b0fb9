//! Settles the kinds of conflict that have one right answer. A rule only proposes: its result is checked like any other.
//!
//! Where both sides add something at one place, upstream's comes first.

mod between;
mod imports;
mod keys;
mod members;
mod prose;
mod same_change;
mod spacing;
mod words;

use super::alignment::{Version, Versions, View};
use super::{Region, RegionOutcome, Rule, pick};
use crate::core::code::{Content, DataFormat, Inside};
use crate::core::text::push_lines;

/// Gets our view of a conflict and theirs, and gives the merged text.
type Attempt = fn(&[View; 2]) -> Option<Vec<u8>>;

/// The rules for a kind of file, in the order in which they are tried.
fn rules_for(content: Content) -> &'static [(Rule, Attempt)] {
    match content {
        Content::Program(_) => &[
            (Rule::WhiteSpace, spacing::white_space),
            (Rule::SameChange, same_change::same_change),
            (Rule::Imports, imports::names_in_one),
            (Rule::Imports, imports::whole_lines),
            (Rule::Members, members::members),
            (Rule::Members, members::members_above),
        ],
        Content::Data(DataFormat::Xml) => &[
            (Rule::WhiteSpace, spacing::white_space),
            (Rule::SameChange, same_change::same_change),
            (Rule::ListItems, members::elements),
            (Rule::Words, words::words),
            (Rule::Neighbours, between::between_edits),
        ],
        Content::Data(_) => &[
            (Rule::Members, keys::keys),
            (Rule::Words, words::words),
            (Rule::Neighbours, between::between_edits),
        ],
        Content::Prose => &[(Rule::ListItems, prose::entries)],
        Content::Makefile | Content::Unknown => &[],
    }
}

pub fn settled<'a>(versions: &Versions<'a>, regions: Vec<Region<'a>>) -> Vec<Region<'a>> {
    if !versions.are_well_formed() {
        return regions;
    }
    let mut settled = Vec::new();
    for region in regions {
        if !region.is_conflict() {
            settled.push(region);
        } else if let Some(parts) = spacing::apart_from_spacing(versions, &region) {
            settled.extend(parts);
        } else {
            let outcome = by_rule(versions, &region).unwrap_or_else(|| region.outcome.clone());
            settled.push(Region { outcome, ..region });
        }
    }
    settled
}

fn by_rule<'a>(versions: &Versions<'a>, region: &Region) -> Option<RegionOutcome<'a>> {
    let views = versions.views(region);
    (rules_for(versions.base.syntax.content).iter())
        .find_map(|&(rule, attempt)| Some(RegionOutcome::Settled(attempt(&views)?, rule)))
}

/// Merges line for line, if all three versions have as many. A line that both changed goes to `merge_line`,
/// with its place in the base, in our text and in theirs.
fn line_for_line<'a>(
    [ours, theirs]: &[View<'_, 'a>; 2],
    merge_line: impl Fn([(&Version<'a>, usize); 3]) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let count = ours.in_base.len();
    if count != ours.in_side.len() || count != theirs.in_side.len() {
        return None;
    }
    let starts = [
        (ours.base, ours.in_base.start),
        (ours.side, ours.in_side.start),
        (theirs.side, theirs.in_side.start),
    ];
    let merged = (0..count).map(|offset| {
        let places = starts.map(|(version, start)| (version, start + offset));
        let [base, ours, theirs] = places.map(|(version, line)| version.lines[line]);
        pick(base, ours, theirs)
            .map(<[u8]>::to_vec)
            .or_else(|| merge_line(places))
    });
    Some(merged.collect::<Option<Vec<_>>>()?.concat())
}

fn theirs_then<'l>(theirs: &View, ours: impl IntoIterator<Item = &'l [u8]>) -> Vec<u8> {
    let mut text = theirs.side_lines().concat();
    ours.into_iter()
        .for_each(|line| push_lines(&mut text, &[line]));
    text
}

impl View<'_, '_> {
    /// Whether the side's lines start and end outside any comment or string.
    fn is_plain_code(&self) -> bool {
        [self.in_side.start, self.in_side.end].map(|gap| self.side.inside(gap)) == [Inside::Code; 2]
    }

    /// Whether the side replaced nothing but blank lines.
    fn is_insertion(&self) -> bool {
        self.is_plain_code()
            && self
                .base_lines()
                .iter()
                .all(|line| line.trim_ascii().is_empty())
    }
}
