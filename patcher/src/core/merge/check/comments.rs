//! Finds comments of ours that the merge would drop, or leave without their code.

use super::merged::MergedText;
use super::{Fault, quoted};
use crate::core::code::Token;
use crate::core::conflict::Cause;
use crate::core::merge::alignment::SideView;

/// Checks that every comment that we added is still there. Only a marker may be dropped, together
/// with a change that upstream has made too.
///
/// ```text
/// base  | ours           | theirs
/// a(1); | a(2); // Ours. | a(2); // Theirs.
/// ```
///
/// It also checks that a comment which we inserted still has its code below it:
///
/// ```text
/// base    | ours      | theirs
/// stop(); | // Stops. | b();
/// b();    | stop();   |
///         | b();      |
/// ```
pub fn lost(merged: &MergedText) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (region, range) in merged.regions.iter().zip(&merged.region_lines) {
        let [ours, _] = merged.versions.views(region);
        let cause = if !ours.are_comments_in(merged.comments(range.clone())) {
            Cause::LostComment
        } else if let Some(comment) = comment_above_code(&ours)
            && is_deleted(merged, ours.in_base.end)
        {
            Cause::Detached(quoted(comment.text))
        } else {
            continue;
        };
        faults.push(Fault {
            cause,
            lines: vec![range.start],
        });
    }
    faults
}

/// If the side inserted nothing but comments, directly above a substantive line, returns the first.
/// A comment above a blank line is a heading, and belongs to no particular line.
fn comment_above_code<'a>(view: &SideView<'_, 'a>) -> Option<Token<'a>> {
    let below = view.in_base.end;
    let is_only_comments =
        view.in_base.is_empty() && view.side.code(view.in_side.clone()).is_empty();
    if !is_only_comments || below >= view.base.lines.len() || !view.base.is_substantive(below) {
        return None;
    }
    view.side.comments(view.in_side.clone()).first().copied()
}

/// Whether a line of the base lies in a region that has no code after the merge.
fn is_deleted(merged: &MergedText, base_line: usize) -> bool {
    let mut regions = merged.regions.iter().zip(&merged.region_lines);
    regions
        .find(|(region, _)| region.base.end > base_line)
        .is_some_and(|(region, range)| {
            region.base.contains(&base_line) && merged.code(range.clone()).is_empty()
        })
}
