//! The check that every merge must pass, whether its lines merged as in git or a rule settled them.
//!
//! Each check finds faults that neither side has alone. A fault makes a conflict of the change of ours that is
//! nearest to it, so a conflict always shows something of ours.

mod attached;
mod comments;
mod form;
mod merged;
mod names;
mod numbers;
mod place;
mod stale;
mod twice;

use self::merged::Merged;
use super::alignment::Versions;
use super::{Region, RegionOutcome};
use crate::core::conflict::Cause;

/// What is wrong, and the lines of the merged text that have a part in it.
struct Fault {
    cause: Cause,
    lines: Vec<usize>,
}

type Check = fn(&Merged) -> Vec<Fault>;

/// The most telling come first, since a conflict keeps the first cause that it gets.
const CHECKS_OF_SCOPES: &[Check] = &[
    twice::definitions,
    twice::locals,
    twice::statements,
    numbers::shared,
    numbers::raised_by_both,
    names::uses,
    names::assignments,
    attached::parted,
    attached::emptied_blocks,
];
const CHECKS_OF_TEXT: &[Check] = &[comments::lost, form::malformed];

pub fn checked<'a>(versions: &Versions<'a>, mut regions: Vec<Region<'a>>) -> Vec<Region<'a>> {
    for region in regions.iter_mut().filter(|region| !region.is_conflict()) {
        if let Some(cause) = place::astray(versions, region) {
            region.outcome = RegionOutcome::Conflict(cause);
        }
    }
    let mut regions = with_something_of_ours(versions, regions);
    let text = merged::text(versions, &regions);
    let merged = Merged::read(versions, &regions, &text);
    // Beside a conflict, brackets may not pair. Then nothing can be said of scopes.
    let has_scopes = merged.nesting == versions.base.nesting;
    let checks = CHECKS_OF_SCOPES
        .iter()
        .filter(|_| has_scopes)
        .chain(CHECKS_OF_TEXT);
    let faults = checks.flat_map(|check| check(&merged));
    let blamed: Vec<_> = faults
        .filter_map(|fault| Some((merged.ours_nearest(&fault.lines)?, fault.cause)))
        .collect();
    for (index, cause) in blamed {
        if !regions[index].is_conflict() {
            regions[index].outcome = RegionOutcome::Conflict(cause);
        }
    }
    with_what_they_touch(regions)
}

/// Stretches a conflict in which we changed nothing to the nearest change of ours.
fn with_something_of_ours<'a>(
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
                let whole = regions[first].down_to(&regions[last], region.outcome.clone());
                regions.splice(first..=last, [whole]);
                index = first;
            }
        }
        index += 1;
    }
    regions
}

/// Has each conflict that a check found take in the changes that touch it, which are what the user needs to see.
fn with_what_they_touch(mut regions: Vec<Region>) -> Vec<Region> {
    regions.dedup_by(|below, above| {
        let is_found = |outcome: &&RegionOutcome| matches!(outcome, RegionOutcome::Conflict(cause) if *cause != Cause::SameLines);
        let conflict = [&above.outcome, &below.outcome].into_iter().find(is_found).cloned();
        let conflict = conflict.filter(|_| above.base.end == below.base.start);
        conflict.map(|conflict| *above = above.down_to(below, conflict)).is_some()
    });
    regions
}

/// Code as a message quotes it: on one line, and short.
fn quoted(code: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(code);
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
