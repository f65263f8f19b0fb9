//! Finds changes to lines that the other side has commented out, copied or moved. Such a change
//! merges cleanly, but misses the code that actually runs.

use crate::core::code::{Inside, Nesting, Source};
use crate::core::merge::alignment::SideView;

/// The distance within which the checks treat two lines as related.
pub const NEARBY_LINES: usize = 10;
/// A line with fewer tokens, such as `return false;`, occurs everywhere, so a second one is no sign
/// of a copy.
const FEWEST_DISTINCTIVE_TOKENS: usize = 4;

/// What the other side did to the lines that one side changed.
#[derive(Clone, Copy, PartialEq)]
pub enum StaleLines {
    /// Other code does their job now, and the change would miss it.
    Replaced,
    /// They are commented out, and nothing replaces them.
    Disabled,
}

impl SideView<'_, '_> {
    /// Returns what the other side did to the lines that this side changed, or `None` if they are
    /// still the code that runs.
    pub fn stale_lines(&self) -> Option<StaleLines> {
        self.commented_out().or_else(|| {
            let is_distinctive = |&line: &usize| {
                self.base.code_on(line).len() >= FEWEST_DISTINCTIVE_TOKENS
                    && self.base.is_substantive(line)
            };
            let mut removed = self.removed().filter(is_distinctive);
            removed
                .any(|line| self.is_moved_or_copied(line))
                .then_some(StaleLines::Replaced)
        })
    }

    /// Detects that the other side put a block comment or `#if 0` around the changed lines. More
    /// generally, it detects any difference in whether they are in code, a comment or a string.
    ///
    /// ```text
    /// base     | ours     | theirs
    /// a();     | /*       | a();
    /// feed(3); | a();     | feed(5);
    /// b();     | feed(3); | b();
    ///          | b();     |
    ///          | */       |
    ///          | ours();  |
    /// ```
    fn commented_out(&self) -> Option<StaleLines> {
        let other = self.other;
        let gap = self.in_other.start;
        let is_same_change = *self.side_lines() == other.lines[self.in_other.clone()];
        if self.base.inside(self.in_base.start) == other.inside(gap) || is_same_change {
            return None;
        }
        let is_outside = |&gap: &usize| other.inside(gap) != Inside::Comment;
        let first = (0..=gap).rfind(is_outside).unwrap_or(0);
        let end = (gap..other.lines.len())
            .find(is_outside)
            .unwrap_or(other.lines.len());
        let is_new = |&line: &usize| line < other.lines.len() && other.origin(line).is_none();
        // New code next to the comment replaces it, except that in XML a new element above it is
        // just another list item.
        let above = (0..first)
            .rev()
            .take_while(|line| is_new(line) && other.nesting != Nesting::Elements);
        let beside = above.chain((end..other.lines.len()).take_while(is_new));
        let has_successor = beside.chain([first, end.saturating_sub(1)]).any(|line| {
            is_new(&line)
                && other.is_substantive(line)
                && !other.code_on(line)[0].text.starts_with(b"#")
        });
        // A change on the first or last lines of the comment may have been meant to go outside it.
        let is_at_the_edge = gap <= first + 1 || self.in_other.end + 1 >= end;
        Some(if has_successor || is_at_the_edge {
            StaleLines::Replaced
        } else {
            StaleLines::Disabled
        })
    }

    /// Whether the other side moved the base's `line`, which this side removed or edited, or copied
    /// it within its function.
    ///
    /// A moved line must have been unique in the file, and a copied one in its function. A copy
    /// that we made counts only within [`NEARBY_LINES`] of the original. Here upstream's change
    /// would miss our copy:
    ///
    /// ```text
    /// base     | ours     | theirs
    /// feed(3); | feed(3); | feed(5);
    /// stop();  | stop();  | stop();
    ///          | feed(3); |
    /// ```
    fn is_moved_or_copied(&self, line: usize) -> bool {
        let [in_base, in_side, in_other] = [self.base, self.side, self.other]
            .map(|version| version.lines_with(&self.base.code_on(line)));
        let Some(kept) = self.other.kept(line) else {
            return in_base.len() == 1 && in_side.is_empty() && !in_other.is_empty();
        };
        let is_copied = in_side.len() < in_base.len()
            && in_other.len() > in_base.len()
            && in_same_function(self.base, in_base, line).len() == 1;
        if !is_copied {
            return false;
        }
        let mut copies = in_same_function(self.other, in_other, kept)
            .iter()
            .filter(|&&copy| copy != kept);
        // If they changed a line of which we have a distant copy, nothing of ours is lost.
        copies.any(|copy| self.is_ours || copy.abs_diff(kept) <= NEARBY_LINES)
    }
}

/// Returns those of the sorted `candidates` that are in the same function as `line`. Outside
/// functions it uses the block, and at the top level the adjacent lines.
fn in_same_function<'p>(source: &Source, candidates: &'p [usize], line: usize) -> &'p [usize] {
    let around = source.function_of(line).or(source.block_of(line));
    let lines = around.map_or(line.saturating_sub(1)..line + 2, |block| {
        source.blocks()[block].lines.clone()
    });
    &candidates[candidates.partition_point(|&candidate| candidate < lines.start)
        ..candidates.partition_point(|&candidate| candidate < lines.end)]
}
