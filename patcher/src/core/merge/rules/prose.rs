//! Resolves conflicts in which both sides added entries to one bulleted list, as in a changelog.

use super::theirs_then_ours;
use crate::core::code::indentation;
use crate::core::likeness::overlap::{REWORDED, similarity};
use crate::core::merge::alignment::SideView;

/// Keeps both sides' entries, unless two of them are so similar that they may describe the same
/// thing.
///
/// ```text
/// base     | ours     | theirs   | merged
/// - Boats. | - Boats. | - Boats. | - Boats.
///          | - Tides. | - Rain.  | - Rain.
///          |          |          | - Tides.
/// ```
pub fn entries(views @ [ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    let [our_bullet, their_bullet] = views.each_ref().map(SideView::new_entries);
    let repeats_theirs = ours.in_side.clone().any(|our_line| {
        let ours = ours.side.code_on(our_line);
        let mut their_lines = theirs.in_side.clone().map(|line| theirs.side.code_on(line));
        !ours.is_empty() && their_lines.any(|theirs| similarity(&ours, &theirs) >= REWORDED)
    });
    (our_bullet? == their_bullet? && !repeats_theirs)
        .then(|| theirs_then_ours(theirs, ours.side_lines().iter().copied()))
}

/// Returns the start of a list entry up to its text, such as `  - `.
fn bullet(line: &[u8]) -> Option<&[u8]> {
    let start = line.get(..indentation(line).len() + 2)?;
    matches!(start, [.., b'-' | b'*' | b'+', b' ']).then_some(start)
}

impl<'a> SideView<'_, 'a> {
    /// Returns the bullet of this side's lines, if it only inserted complete entries of one list.
    fn new_entries(&self) -> Option<&'a [u8]> {
        let is_filled = |line: &&&[u8]| !line.trim_ascii().is_empty();
        let mut lines = self.side_lines().iter().filter(is_filled);
        let first = bullet(lines.next()?)?;
        let is_continuation = |line: &[u8]| indentation(line).len() > indentation(first).len();
        let next = self.side.lines[self.in_side.end..].iter().find(is_filled);
        let are_whole = lines.all(|line| bullet(line) == Some(first) || is_continuation(line))
            && next.is_none_or(|next| !is_continuation(next));
        (self.is_insertion() && are_whole).then_some(first)
    }
}
