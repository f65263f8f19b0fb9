//! Finds a number that the two sides have each taken for a purpose of their own.

use std::ops::Range;

use super::merged::Merged;
use super::{Fault, quoted};
use crate::core::code::Source;
use crate::core::conflict::Cause;
use crate::core::merge::alignment::Side;

/// Two constants that the sides added to one run of constants do not share a number.
/// We add `MOD_DATA = 2` below `HELLO = 1`, and upstream adds `EMOTE = 2`.
pub fn shared(merged: &Merged) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut run_end = 0;
    for (line, side, _) in merged.new_lines() {
        if side != Side::Ours || line < run_end || merged.numbered(line).is_none() {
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
                (ours, Side::Ours, our_line),
                (theirs, Side::Theirs, their_line),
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

/// A constant that both sides raised by one counts their changes, and must then count both.
/// Each side saves another field and sets `SAVE_VERSION = 6`, so that two formats would be version 6.
///
/// It is one change only if upstream has all of ours, and the two have not explained it differently.
pub fn raised_by_both(merged: &Merged) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (region, span) in merged.regions.iter().zip(&merged.spans) {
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
            let [old_words, our_words, their_words] = [
                (ours.base, old_line),
                (ours.side, our_line),
                (theirs.side, their_line),
            ]
            .map(|(version, line)| {
                Vec::from_iter(
                    version
                        .comments(line..line + 1)
                        .iter()
                        .map(|comment| comment.text),
                )
            });
            let are_explained_differently =
                our_words != their_words && our_words != old_words && their_words != old_words;
            let all_code = |source: &Source| source.meaning(0..source.lines.len());
            if are_explained_differently || all_code(merged) != all_code(theirs.side) {
                faults.push(Fault {
                    cause: Cause::BothRaised(quoted(old.name)),
                    lines: vec![span.start],
                });
            }
        }
    }
    faults
}
