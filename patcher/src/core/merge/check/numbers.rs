//! Finds a number that each side has taken for a different purpose.

use std::ops::Range;

use super::merged::MergedText;
use super::{Fault, quoted};
use crate::core::code::Source;
use crate::core::conflict::Cause;
use crate::core::merge::alignment::MergeSide;
use crate::core::merge::pick;

/// Checks that constants which the two sides added to one run of constants have different numbers.
///
/// ```text
/// base            | ours               | theirs
/// #define HELLO 1 | #define MOD_DATA 2 | #define HELLO 1
///                 | #define HELLO 1    | #define EMOTE 2
/// ```
pub fn shared(merged: &MergedText) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut run_end = 0;
    for (line, side, _) in merged.new_lines() {
        if side != MergeSide::Ours || line < run_end || merged.numbered(line).is_none() {
            continue;
        }
        // Comments, blank lines and annotations do not end a run.
        let is_in_run = |&line: &usize| {
            merged.numbered(line).is_some()
                || merged
                    .first_token(line..line + 1)
                    .is_none_or(|first| first.is_among("@ [ #"))
        };
        let start = (0..line).rev().take_while(is_in_run).last().unwrap_or(line);
        run_end = (line..merged.lines.len())
            .take_while(is_in_run)
            .last()
            .unwrap_or(line)
            + 1;
        let mut new: Vec<_> = (start..run_end)
            .filter_map(|line| Some((merged.numbered(line)?, merged.author(line)?.0, line)))
            .collect();
        new.sort_by_key(|(constant, side, _)| (constant.number, *side));
        for pair in new.windows(2) {
            if let [
                (ours, MergeSide::Ours, our_line),
                (theirs, MergeSide::Theirs, their_line),
            ] = pair
                && ours.number == theirs.number
            {
                faults.push(Fault {
                    cause: Cause::SameNumber(quoted(ours.name), quoted(theirs.name)),
                    lines: vec![*our_line, *their_line],
                });
            }
        }
    }
    faults
}

/// Finds a constant that both sides raised by one. It probably counts changes, so two different
/// formats would both be version 6 here:
///
/// ```text
/// base              | ours              | theirs
/// #define VERSION 5 | #define VERSION 6 | #define VERSION 6
/// put(a);           | put(a);           | put(a);
///                   | put(ours);        |
/// ```
///
/// It is accepted as one change if upstream's file has all of our code changes, and the two sides
/// did not give the line different new comments.
pub fn raised_by_both(merged: &MergedText) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (region, range) in merged.regions.iter().zip(&merged.region_lines) {
        let [ours, theirs] = merged.versions.views(region);
        for old_line in ours
            .removed()
            .filter(|&line| theirs.side.kept(line).is_none())
        {
            let Some(old) = ours.base.numbered(old_line) else {
                continue;
            };
            let raised = |source: &Source, lines: &Range<usize>| {
                lines.clone().find(|&line| {
                    source.numbered(line).is_some_and(|new| {
                        (new.name, Some(new.number)) == (old.name, old.number.checked_add(1))
                    })
                })
            };
            let (Some(our_line), Some(their_line)) = (
                raised(ours.side, &ours.in_side),
                raised(theirs.side, &theirs.in_side),
            ) else {
                continue;
            };
            let old_comments = comments_on(ours.base, old_line);
            let our_comments = comments_on(ours.side, our_line);
            let their_comments = comments_on(theirs.side, their_line);
            let are_explained_differently =
                pick(old_comments, our_comments, their_comments).is_none();
            let all_code = |source: &Source| source.normalised(0..source.lines.len());
            if are_explained_differently || all_code(merged) != all_code(theirs.side) {
                faults.push(Fault {
                    cause: Cause::BothRaised(quoted(old.name)),
                    lines: vec![range.start],
                });
            }
        }
    }
    faults
}

fn comments_on<'a>(source: &Source<'a>, line: usize) -> Vec<&'a [u8]> {
    let comments = source.comments(line..line + 1).iter();
    comments.map(|comment| comment.text).collect()
}
