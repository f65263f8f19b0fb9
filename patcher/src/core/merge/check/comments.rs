//! Finds comments of ours that the merge would drop, or leave without their code.

use super::merged::Merged;
use super::{Fault, quoted};
use crate::core::conflict::Cause;

/// Every comment of ours is still there, above the code that it was written for. Only a marker may go, with a
/// change that upstream has made.
///
/// Both sides add the same function, and we also write `/** Stops the mill. */` above the next one.
/// Or we write that, and upstream deletes `stop`.
pub fn lost(merged: &Merged) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (region, span) in merged.regions.iter().zip(&merged.spans) {
        let [ours, _] = merged.versions.views(region);
        let is_only_comments =
            ours.in_base.is_empty() && ours.side.code(ours.in_side.clone()).is_empty();
        let first = ours
            .side
            .comments(ours.in_side.clone())
            .first()
            .filter(|_| is_only_comments);
        // A comment above a blank line is a heading, and belongs to no one line.
        let subject = Some(ours.in_base.end)
            .filter(|&line| line < ours.base.lines.len() && ours.base.says_something(line));
        let is_deleted = |line: usize| {
            let mut below = merged
                .regions
                .iter()
                .zip(&merged.spans)
                .skip_while(|(other, _)| other.base.end <= line);
            below.next().is_some_and(|(other, span)| {
                other.base.contains(&line) && merged.code(span.clone()).is_empty()
            })
        };
        let cause = match first {
            _ if !ours.are_comments_in(merged.comments(span.clone())) => Cause::LostComment,
            Some(first) if subject.is_some_and(is_deleted) => Cause::Parted(quoted(first.text)),
            _ => continue,
        };
        faults.push(Fault {
            cause,
            lines: vec![span.start],
        });
    }
    faults
}
