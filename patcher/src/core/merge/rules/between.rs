//! Resolves a conflict in a data file where one side inserts entries between lines that the other
//! side edited.

use crate::core::likeness::overlap::{EDITED, similarity};
use crate::core::merge::alignment::SideView;

/// Takes the edited lines from one side and the inserted lines from the other.
///
/// ```text
/// base      | ours      | theirs    | merged
/// hen.v = 1 | hen.v = 1 | hen.v = 2 | hen.v = 2
/// cow.v = 3 | pig.v = 7 | cow.v = 4 | pig.v = 7
///           | cow.v = 3 |           | cow.v = 4
/// ```
pub fn between_edits([ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    let (adder, editor) = [(ours, theirs), (theirs, ours)]
        .into_iter()
        .find(|(adder, editor)| only_adds_entries(adder) && edits_each_line(editor))?;
    let lines = adder
        .in_side
        .clone()
        .map(|line| match adder.side.origin(line) {
            Some(old) => editor.side_lines()[old - editor.in_base.start],
            None => adder.side.lines[line],
        });
    Some(Vec::from_iter(lines).concat())
}

/// Whether the side kept every line of the base in the region byte for byte, and its other lines
/// are new.
fn only_adds_entries(view: &SideView) -> bool {
    let is_kept = |old: usize| {
        let kept = view
            .side
            .kept(old)
            .filter(|kept| view.in_side.contains(kept));
        kept.is_some_and(|kept| view.side.lines[kept] == view.base.lines[old])
    };
    view.in_base.clone().all(is_kept)
        && view.added().count() + view.in_base.len() == view.in_side.len()
}

/// Whether the side edited each line in place: every new line is similar to the base's line at its
/// position, and more so than to any other line of the region.
fn edits_each_line(view: &SideView) -> bool {
    /// A limit on the lines of the region, because every pair of them is compared.
    const MOST_LINES: usize = 100;
    let is_edit = |(old, new): (usize, usize)| {
        let score = |old| similarity(&view.base.code_on(old), &view.side.code_on(new));
        let mut others = view.in_base.clone().filter(|&other| other != old);
        score(old) >= EDITED && others.all(|other| score(other) < score(old))
    };
    (2..=MOST_LINES).contains(&view.in_base.len())
        && view.in_base.len() == view.in_side.len()
        && view.in_base.clone().zip(view.in_side.clone()).all(is_edit)
}
