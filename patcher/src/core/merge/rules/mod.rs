//! The second stage of a merge: resolves the kinds of conflict that have one right answer.
//!
//! A rule only proposes a text. The checks then examine it like any other merged text, so a rule
//! need not guard against faults such as a duplicate name. Where both sides add something at the
//! same position, upstream's addition comes first.

mod between;
mod imports;
mod keys;
mod members;
mod prose;
mod same_change;
mod spacing;
mod words;

use super::alignment::{SideView, Version, Versions};
use super::{Region, RegionOutcome, Rule, pick};
use crate::core::code::{Content, DataFormat, Inside};
use crate::core::text::push_lines;

/// Takes our view of a conflict and theirs. Returns the merged text, or `None` if the rule does not
/// apply.
type Resolver = fn(&[SideView; 2]) -> Option<Vec<u8>>;

/// The rules for a kind of file, in the order in which they are tried.
fn rules_for(content: Content) -> &'static [(Rule, Resolver)] {
    match content {
        Content::Program(_) => &[
            (Rule::WhiteSpace, spacing::white_space),
            (Rule::SameChange, same_change::same_change),
            (Rule::Imports, imports::names_on_one_line),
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

/// Replaces each conflict that a rule can resolve. No rule is tried if any version has an unclosed
/// bracket, string or comment, because its code may have been misread.
pub fn resolve_conflicts<'a>(versions: &Versions<'a>, regions: Vec<Region<'a>>) -> Vec<Region<'a>> {
    if !versions.are_well_formed() {
        return regions;
    }
    let mut resolved = Vec::new();
    for region in regions {
        if !region.is_conflict() {
            resolved.push(region);
        } else if let Some(parts) = spacing::remerge_ignoring_spacing(versions, &region) {
            resolved.extend(parts);
        } else {
            let outcome = try_rules(versions, &region).unwrap_or_else(|| region.outcome.clone());
            resolved.push(Region { outcome, ..region });
        }
    }
    resolved
}

/// Returns the result of the first rule that applies to the region.
fn try_rules<'a>(versions: &Versions<'a>, region: &Region) -> Option<RegionOutcome<'a>> {
    let views = versions.views(region);
    (rules_for(versions.base.syntax.content).iter())
        .find_map(|&(rule, resolver)| Some(RegionOutcome::ByRule(resolver(&views)?, rule)))
}

/// Merges a region in which all three versions have the same number of lines, one line at a time.
/// For a line that both sides changed differently, `merge_line` is called with the version and line
/// index of the base, ours and theirs.
fn merge_line_by_line<'a>(
    [ours, theirs]: &[SideView<'_, 'a>; 2],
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
        let positions = starts.map(|(version, start)| (version, start + offset));
        let [base, ours, theirs] = positions.map(|(version, line)| version.lines[line]);
        pick(base, ours, theirs)
            .map(<[u8]>::to_vec)
            .or_else(|| merge_line(positions))
    });
    Some(merged.collect::<Option<Vec<_>>>()?.concat())
}

/// Returns their lines of the region, followed by `ours`.
fn theirs_then_ours<'l>(theirs: &SideView, ours: impl IntoIterator<Item = &'l [u8]>) -> Vec<u8> {
    let mut text = theirs.side_lines().concat();
    for line in ours {
        push_lines(&mut text, &[line]);
    }
    text
}

impl SideView<'_, '_> {
    /// Whether this side's lines start and end outside any comment or string.
    fn is_plain_code(&self) -> bool {
        [self.in_side.start, self.in_side.end].map(|gap| self.side.inside(gap)) == [Inside::Code; 2]
    }

    /// Whether this side only inserted lines, or replaced blank ones, outside any comment or
    /// string.
    fn is_insertion(&self) -> bool {
        self.is_plain_code()
            && self
                .base_lines()
                .iter()
                .all(|line| line.trim_ascii().is_empty())
    }
}
