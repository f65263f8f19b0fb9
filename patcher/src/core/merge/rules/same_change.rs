//! Settles a change that both sides made, each with spacing or comments of its own.

use std::ops::Range;

use crate::core::code::{Source, spelled};
use crate::core::merge::alignment::View;

/// Our `feed(5); // Tag: finer` and upstream's `feed( 5 );` give upstream's line.
/// With a comment of ours that is no marker, they give our line, unless that would drop a comment of upstream's.
pub fn same_change([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    let [old, our_code, their_code] = [
        ours.base.meaning(ours.in_base.clone()),
        ours.side.meaning(ours.in_side.clone()),
        theirs.side.meaning(theirs.in_side.clone()),
    ];
    let ends_alike = ours.side.inside(ours.in_side.end) == theirs.side.inside(theirs.in_side.end);
    if our_code == old || !ends_alike {
        return None;
    }
    let has_all_comments =
        |one: &View, other: &View| other.are_comments_in(one.side.comments(one.in_side.clone()));
    if our_code == their_code && !has_all_comments(theirs, ours) && has_all_comments(ours, theirs) {
        return Some(ours.side_lines().concat());
    }
    (our_code == their_code || is_among_theirs(ours, theirs)).then(|| theirs.side_lines().concat())
}

/// Whether we wrote whole statements, and upstream put those there too, beside new ones of its own.
fn is_among_theirs(ours: &View, theirs: &View) -> bool {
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
