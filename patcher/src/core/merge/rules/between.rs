//! Settles entries of a data file that one side adds between lines which the other side edited one by one.

use crate::core::likeness::overlap::{EDITED, similarity};
use crate::core::merge::alignment::View;

/// Upstream raises the versions of two packages, and we add a third between them.
pub fn between_edits([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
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

fn only_adds_entries(view: &View) -> bool {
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

/// Each new line is more like the one whose place it takes than like any other here.
fn edits_each_line(view: &View) -> bool {
    /// In lines. Each is compared with each.
    const LONGEST: usize = 100;
    let is_edit = |(old, new): (usize, usize)| {
        let like = |old| similarity(&view.base.code_on(old), &view.side.code_on(new));
        let mut others = view.in_base.clone().filter(|&other| other != old);
        like(old) >= EDITED && others.all(|other| like(other) < like(old))
    };
    (2..=LONGEST).contains(&view.in_base.len())
        && view.in_base.len() == view.in_side.len()
        && view.in_base.clone().zip(view.in_side.clone()).all(is_edit)
}
