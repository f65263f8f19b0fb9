//! Resolves conflicts in which both sides made the same change to the code, with different spacing
//! or comments.

use std::ops::Range;

use crate::core::code::{Source, spelled};
use crate::core::merge::alignment::SideView;

/// Takes their lines if they have the same code as ours, or contain our statements. Our marker is
/// dropped, since the change is no longer ours:
///
/// ```text
/// base     | ours                  | theirs     | merged
/// feed(3); | feed(5); // Tag: more | feed( 5 ); | feed( 5 );
/// ```
///
/// If the code is the same and only our lines have all the comments, it takes ours.
pub fn same_change([ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    let [old, our_code, their_code] = [
        ours.base.normalised(ours.in_base.clone()),
        ours.side.normalised(ours.in_side.clone()),
        theirs.side.normalised(theirs.in_side.clone()),
    ];
    let ends_alike = ours.side.inside(ours.in_side.end) == theirs.side.inside(theirs.in_side.end);
    if our_code == old || !ends_alike {
        return None;
    }
    let has_all_comments = |one: &SideView, other: &SideView| {
        other.are_comments_in(one.side.comments(one.in_side.clone()))
    };
    if our_code == their_code && !has_all_comments(theirs, ours) && has_all_comments(ours, theirs) {
        return Some(ours.side_lines().concat());
    }
    (our_code == their_code || is_contained_in_theirs(ours, theirs))
        .then(|| theirs.side_lines().concat())
}

/// Whether our lines are complete statements that also occur, consecutively, among theirs, and both
/// sides kept the same statements of the base.
///
/// ```text
/// base  | ours         | theirs   | merged
/// f(1); | f(2); // Tag | check(); | check();
///       |              | f(2);    | f(2);
/// ```
fn is_contained_in_theirs(ours: &SideView, theirs: &SideView) -> bool {
    let statements = |source: &Source, lines: &Range<usize>| {
        let all = if lines.is_empty() {
            Vec::new()
        } else {
            source.whole_statements(lines.clone())?
        };
        Some(
            all.iter()
                .map(|statement| spelled(&source.tokens(&statement.tokens)))
                .collect::<Vec<_>>(),
        )
    };
    let [Some(old), Some(ours), Some(theirs)] = [
        statements(ours.base, &ours.in_base),
        statements(ours.side, &ours.in_side),
        statements(theirs.side, &theirs.in_side),
    ] else {
        return false;
    };
    !ours.is_empty()
        && theirs.windows(ours.len()).any(|some| some == ours)
        && old
            .iter()
            .all(|statement| ours.contains(statement) == theirs.contains(statement))
}
