//! Finds changes to lines that the other side has commented out, repeated or moved: they would miss the code that runs.

use crate::core::code::{Inside, Nesting, Source};
use crate::core::merge::alignment::View;

/// In lines.
pub const CLOSE_BY: usize = 10;
/// With fewer, a line is one that any code has, such as `return false;`.
const TELLING_TOKENS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Staleness {
    /// The change would miss the code that took the place of those lines.
    Replaced,
    /// The lines are commented out, and nothing takes their place.
    SwitchedOff,
}

impl View<'_, '_> {
    pub fn staleness(&self) -> Option<Staleness> {
        self.commented_out().or_else(|| {
            let is_telling = |&line: &usize| {
                self.base.code_on(line).len() >= TELLING_TOKENS && self.base.says_something(line)
            };
            let mut removed = self.removed().filter(is_telling);
            removed
                .any(|line| self.is_repeated(line))
                .then_some(Staleness::Replaced)
        })
    }

    /// We put `/*` and `*/` around a call and write our own below, and upstream changes the old call.
    fn commented_out(&self) -> Option<Staleness> {
        let (gap, other) = (self.in_other.start, self.other);
        let is_same_change =
            self.side.lines[self.in_side.clone()] == other.lines[self.in_other.clone()];
        if self.base.inside(self.in_base.start) == other.inside(gap) || is_same_change {
            return None;
        }
        let is_outside = |&gap: &usize| other.inside(gap) != Inside::Comment;
        let first = (0..=gap).rfind(is_outside).unwrap_or(0);
        let end = (gap..other.lines.len())
            .find(is_outside)
            .unwrap_or(other.lines.len());
        let is_new = |&line: &usize| line < other.lines.len() && other.origin(line).is_none();
        // In a list of elements, what is new above the comment is another item.
        let above = (0..first)
            .rev()
            .take_while(|line| is_new(line) && other.nesting != Nesting::Elements);
        let beside = above.chain((end..other.lines.len()).take_while(is_new));
        let has_successor = beside.chain([first, end.saturating_sub(1)]).any(|line| {
            is_new(&line)
                && other.says_something(line)
                && !other.code_on(line)[0].text.starts_with(b"#")
        });
        let is_at_the_edge = gap <= first + 1 || self.in_other.end + 1 >= end;
        Some(if has_successor || is_at_the_edge {
            Staleness::Replaced
        } else {
            Staleness::SwitchedOff
        })
    }

    /// Whether the other side moved or copied a line of the base that this side got rid of.
    /// Upstream changes `feed(3);`, and we have a second `feed(3);` in that function.
    fn is_repeated(&self, line: usize) -> bool {
        let [in_base, in_side, in_other] = [self.base, self.side, self.other]
            .map(|version| version.places(&self.base.code_on(line)));
        let Some(kept) = self.other.kept(line) else {
            return in_base.len() == 1 && in_side.is_empty() && !in_other.is_empty();
        };
        let is_new = in_side.len() < in_base.len()
            && in_other.len() > in_base.len()
            && beside(self.base, in_base, line).len() == 1;
        let copies = beside(self.other, in_other, kept)
            .iter()
            .filter(|&&place| is_new && place != kept);
        // Their change to a line that we copied further off loses nothing of ours.
        let mut distances = copies.map(|place| place.abs_diff(kept));
        distances.any(|distance| distance <= CLOSE_BY || self.is_ours)
    }
}

/// Those of `places` that are in the function or block of `line`.
fn beside<'p>(source: &Source, places: &'p [usize], line: usize) -> &'p [usize] {
    let around = source.function_of(line).or(source.block_of(line));
    let lines = around.map_or(line.saturating_sub(1)..line + 2, |block| {
        source.blocks()[block].lines.clone()
    });
    &places[places.partition_point(|&place| place < lines.start)
        ..places.partition_point(|&place| place < lines.end)]
}
