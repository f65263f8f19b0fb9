//! The third stage of a merge: finds faults that the merged text has although neither side has
//! them.
//!
//! The checks run on every region, whether it merged by lines or by a rule. [`placement`] looks at
//! one region at a time, and the others at the whole merged text. A fault turns the nearest region
//! that we changed into a conflict, so every conflict shows the user a change of their own.

mod attached;
mod block;
mod comments;
mod form;
mod merged;
mod names;
mod numbers;
mod placement;
mod stale;
mod twice;

use self::merged::MergedText;
use super::alignment::Versions;
use super::{Region, RegionOutcome};
use crate::core::conflict::Cause;

/// Something wrong with the merged text, and the lines of that text which are involved.
struct Fault {
    cause: Cause,
    lines: Vec<usize>,
}

type Check = fn(&MergedText) -> Vec<Fault>;

/// The checks that need to know the blocks of the merged text. A conflict keeps the first cause
/// that it is given, so those with the most helpful messages come first.
const SCOPE_CHECKS: &[Check] = &[
    twice::definitions,
    twice::locals,
    twice::statements,
    numbers::shared,
    numbers::raised_by_both,
    names::uses,
    names::assignments,
    attached::detached,
    attached::emptied_blocks,
];
/// The checks that work without knowing the blocks.
const TEXT_CHECKS: &[Check] = &[comments::lost, form::malformed];

/// Runs all checks, and returns the regions with a conflict for each fault.
pub fn turn_faults_into_conflicts<'a>(
    versions: &Versions<'a>,
    mut regions: Vec<Region<'a>>,
) -> Vec<Region<'a>> {
    for region in regions.iter_mut().filter(|region| !region.is_conflict()) {
        if let Some(cause) = placement::misplaced(versions, region) {
            region.outcome = RegionOutcome::Conflict(cause);
        }
    }
    let mut regions = extend_conflicts_to_our_changes(versions, regions);
    let text = merged::text(versions, &regions);
    let merged = MergedText::read(versions, &regions, &text);
    // Taking our side of a conflict can leave brackets unpaired, and then the scopes are unknown.
    let scope_checks = if merged.nesting == versions.base.nesting {
        SCOPE_CHECKS
    } else {
        &[]
    };
    let checks = scope_checks.iter().chain(TEXT_CHECKS);
    let faults = checks.flat_map(|check| check(&merged));
    let blamed: Vec<_> = faults
        .filter_map(|fault| Some((merged.nearest_change_of_ours(&fault.lines)?, fault.cause)))
        .collect();
    for (index, cause) in blamed {
        if !regions[index].is_conflict() {
            regions[index].outcome = RegionOutcome::Conflict(cause);
        }
    }
    absorb_adjacent_regions(regions)
}

/// Extends each conflict in which we changed nothing up to the nearest region that we did change.
fn extend_conflicts_to_our_changes<'a>(
    versions: &Versions,
    mut regions: Vec<Region<'a>>,
) -> Vec<Region<'a>> {
    let is_ours = |region: &Region| versions.views(region)[0].is_changed();
    let mut index = 0;
    while let Some(region) = regions.get(index) {
        if region.is_conflict() && !is_ours(region) {
            let above = regions[..index].iter().rposition(is_ours);
            let below = (index..regions.len()).find(|&other| is_ours(&regions[other]));
            let distance = |&other: &usize| {
                let other = &regions[other].base;
                other.start.max(region.base.start) - other.end.min(region.base.end)
            };
            if let Some(nearest) = above.into_iter().chain(below).min_by_key(distance) {
                let (first, last) = (index.min(nearest), index.max(nearest));
                let whole = regions[first].extended_to(&regions[last], region.outcome.clone());
                regions.splice(first..=last, [whole]);
                index = first;
            }
        }
        index += 1;
    }
    regions
}

/// Joins each conflict that a check found with the regions that touch it, because the user needs to
/// see those changes to resolve it.
fn absorb_adjacent_regions(mut regions: Vec<Region>) -> Vec<Region> {
    let is_from_a_check = |outcome: &&RegionOutcome| match outcome {
        RegionOutcome::Conflict(cause) => *cause != Cause::SameLines,
        _ => false,
    };
    regions.dedup_by(|below, above| {
        if above.base.end != below.base.start {
            return false;
        }
        let outcomes = [&above.outcome, &below.outcome];
        let Some(conflict) = outcomes.into_iter().find(is_from_a_check) else {
            return false;
        };
        *above = above.extended_to(below, conflict.clone());
        true
    });
    regions
}

/// Formats code for a message: on one line, and shortened.
fn quoted(code: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(code);
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
