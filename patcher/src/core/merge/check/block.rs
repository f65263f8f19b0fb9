//! Decides whether a change ends up in the block that it was written in.
//!
//! A line diff pairs any closing brace with any other. Here it pairs the brace of `load` with that
//! of `save`, so our line would end up in the wrong function, and might well compile:
//!
//! ```text
//! base          | ours          | theirs
//! void load() { | void load() { | void load() {
//!   read();     |   read();     |   read(fast);
//! }             |   ours();     | }
//!               | }             | void save() {
//!               |               |   write();
//!               |               | }
//! ```

use foldhash::HashSet;

use crate::core::code::{BlockId, Source, Token};
use crate::core::likeness::overlap::{REWORDED, similarity};
use crate::core::merge::alignment::SideView;

/// How many lines above a change, and how many below, are examined as evidence that code was moved.
const EVIDENCE_LINES: usize = 3;

/// Whether the change ends up in the counterpart of its block, or has rightly followed its code
/// into a different block. Here our line follows both of its neighbours:
///
/// ```text
/// base       | ours       | theirs
/// void f() { | void f() { | void f() {
///   a(1);    |   a(1);    |   a(1);
///   b(2);    |   b(2);    | }
///   c(3);    |   ours();  | void g() {
/// }          |   c(3);    |   b(2);
///            | }          |   c(3);
///            |            | }
/// ```
pub fn stays_in_its_block(view: &SideView) -> bool {
    let placement = Placement::of(view);
    if placement.expected == placement.actual {
        return true;
    }
    // A change that opens or closes a block, such as `try {`, has its other half in the old block.
    let changes_nesting = unpaired_brackets(&view.base.code(view.in_base.clone()))
        != unpaired_brackets(&view.side.code(view.in_side.clone()));
    if changes_nesting && placement.intact_levels == 0 {
        return false;
    }
    placement.keeps_its_context() && (placement.is_only_wrapped() || placement.has_code_moved())
}

/// Returns the innermost block around the change in the base, and the innermost block of the other
/// side in which the change would end up. `None` is the top level.
pub fn enclosing_blocks(view: &SideView) -> (Option<BlockId>, Option<BlockId>) {
    let [removed, added] = view.first_code_lines();
    let added = added
        .or(view.in_side.clone().next())
        .map(|line| view.side.indent(line));
    let indent = removed
        .map(|line| view.base.indent(line))
        .max(added)
        .unwrap_or(0);
    // The other side may have reindented the lines that the change replaces, so shift by as much.
    let mut nearby = view
        .in_base
        .clone()
        .chain(view.in_base.start.checked_sub(1));
    let shifted = match nearby.find_map(|line| Some((line, view.other.kept(line)?))) {
        Some((line, kept)) if !view.in_base.is_empty() => {
            (indent + view.other.indent(kept)).saturating_sub(view.base.indent(line))
        }
        _ => indent,
    };
    (
        view.base.block_at(view.in_base.start, indent),
        view.other.block_at(view.in_other.start, shifted),
    )
}

/// The blocks around a change, before and after the other side's edits. Each list goes from the
/// innermost block outwards.
struct Placement<'p, 'v, 'a> {
    view: &'p SideView<'v, 'a>,
    /// The blocks of the base in which the change was written.
    original: Vec<BlockId>,
    /// Their counterparts in the other side, with `None` for one that is gone.
    expected: Vec<Option<BlockId>>,
    /// The blocks of the other side in which the change would end up. None of them is `None`.
    actual: Vec<Option<BlockId>>,
    /// How many blocks at the start of `expected` and `actual` agree. Those moved as a whole, with
    /// the change inside them.
    intact_levels: usize,
}

impl<'p, 'v, 'a> Placement<'p, 'v, 'a> {
    fn of(view: &'p SideView<'v, 'a>) -> Self {
        let (written_in, ends_up_in) = enclosing_blocks(view);
        let original = Vec::from_iter(view.base.chain(written_in));
        let expected = Vec::from_iter(
            original
                .iter()
                .map(|&block| view.other.counterpart(view.base, block)),
        );
        let actual = Vec::from_iter(view.other.chain(ends_up_in).map(Some));
        let intact_levels = expected
            .iter()
            .zip(&actual)
            .take_while(|(expected, actual)| expected == actual)
            .count();
        Self {
            view,
            original,
            expected,
            actual,
            intact_levels,
        }
    }

    /// The innermost block of the base that the change would leave.
    fn left_block(&self) -> Option<BlockId> {
        self.original.get(self.intact_levels).copied()
    }

    /// The block of the other side that the change would enter instead.
    fn entered_block(&self) -> Option<BlockId> {
        self.actual.get(self.intact_levels).copied().flatten()
    }

    /// Whether a line of the base has gone the same way, from the left block to the entered one.
    fn has_moved_too(&self, line: usize) -> bool {
        let SideView { base, other, .. } = self.view;
        let was_inside = self
            .left_block()
            .is_none_or(|left| line > base.blocks()[left].opening && contains(base, left, line));
        was_inside
            && other.kept(line).is_some_and(|kept| {
                self.entered_block()
                    .is_none_or(|entered| contains(other, entered, kept))
            })
    }

    /// The substantive lines of the base that the change replaces, or those of the outermost block
    /// that moved as a whole.
    fn own_lines(&self) -> impl Iterator<Item = usize> {
        let base = self.view.base;
        let lines = match self.original[..self.intact_levels].last() {
            Some(&block) => base.blocks()[block].lines.clone(),
            None => self.view.in_base.clone(),
        };
        lines.filter(|&line| base.is_substantive(line))
    }

    /// Those of `lines` that are substantive, up to the first that has not moved with the change.
    fn while_moved_too(&self, lines: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        lines
            .filter(|&line| self.view.base.is_substantive(line))
            .take_while(|&line| self.has_moved_too(line))
    }

    fn moved_lines_above(&self) -> impl Iterator<Item = usize> {
        self.while_moved_too((0..self.view.in_base.start).rev())
    }

    fn moved_lines_below(&self) -> impl Iterator<Item = usize> {
        self.while_moved_too(self.view.in_base.end..self.view.base.lines.len())
    }

    /// Whether enough of the code around the change goes with it into the new block. One neighbour
    /// is not enough: if upstream splits a function exactly where we inserted a line, the line
    /// could belong to either half.
    fn keeps_its_context(&self) -> bool {
        let has_both_neighbours =
            self.moved_lines_above().next().is_some() && self.moved_lines_below().next().is_some();
        if has_both_neighbours || self.intact_levels > 0 {
            return true;
        }
        // Their edit of a line follows it wherever we moved it. Our edit follows a line into
        // another function only if the whole body of its block went there.
        let edits_existing_code = self.own_lines().next().is_some();
        edits_existing_code
            && (!self.view.is_ours || self.is_in_same_declarations() || self.has_whole_body_moved())
    }

    fn has_whole_body_moved(&self) -> bool {
        let base = self.view.base;
        self.left_block()
            .is_some_and(|left| base.body(left).all(|line| self.has_moved_too(line)))
    }

    /// Whether the change stays in the same functions and types, so that only blocks such as `if`
    /// differ.
    fn is_in_same_declarations(&self) -> bool {
        let SideView { base, other, .. } = self.view;
        let expected = self
            .original
            .iter()
            .zip(&self.expected)
            .filter(|&(&block, _)| base.kind(block).is_some());
        let actual = self
            .actual
            .iter()
            .filter(|block| block.is_some_and(|block| other.kind(block).is_some()));
        expected.map(|(_, counterpart)| counterpart).eq(actual)
    }

    /// Whether the other side only added blocks around the change, such as an `if` or a `try`, or
    /// only removed some.
    fn is_only_wrapped(&self) -> bool {
        let [expected, actual] = [&self.expected, &self.actual].map(HashSet::from_iter);
        let is_wrapped = expected.is_subset(&actual);
        let is_unwrapped = actual.is_subset(&expected)
            && expected.difference(&actual).all(|block| block.is_none());
        self.is_in_same_declarations() && (is_wrapped || is_unwrapped)
    }

    /// Whether the other side really moved the code around the change. The diff may instead have
    /// paired common lines such as `count += 1;` with identical ones in another function.
    ///
    /// One line that is unique in both versions proves a move. So do several lines of which none
    /// occurs more or less often than before; a change of ours needs one more of them.
    fn has_code_moved(&self) -> bool {
        let SideView {
            base,
            other,
            is_ours,
            ..
        } = *self.view;
        let evidence: Vec<_> = self
            .own_lines()
            .chain(self.moved_lines_above().take(EVIDENCE_LINES))
            .chain(self.moved_lines_below().take(EVIDENCE_LINES))
            .filter(|&line| other.kept(line).is_some())
            .collect();
        let occurrences = || {
            evidence.iter().map(|&line| {
                [base, other].map(|version| version.lines_with(&base.code_on(line)).len())
            })
        };
        let is_proved = occurrences().any(|counts| counts == [1, 1])
            || evidence.len() >= EVIDENCE_LINES + usize::from(is_ours)
                && occurrences().all(|[before, after]| before == after);
        is_proved && !self.remain_in_their_declaration(&evidence)
    }

    /// Whether the other side has a reworded form of one of these base lines in the declaration
    /// where the change was written. It then copied the code and edited the original, and did not
    /// move it.
    fn remain_in_their_declaration(&self, lines: &[usize]) -> bool {
        let SideView { base, other, .. } = self.view;
        let declaration = self
            .original
            .iter()
            .find(|&&block| base.kind(block).is_some())
            .or(self.original.last());
        let Some(counterpart) = declaration.and_then(|&block| other.counterpart(base, block))
        else {
            return false;
        };
        let mut new_lines = other.blocks()[counterpart]
            .lines
            .clone()
            .filter(|&line| other.origin(line).is_none());
        new_lines.any(|new| {
            lines
                .iter()
                .any(|&line| similarity(&base.code_on(line), &other.code_on(new)) >= REWORDED)
        })
    }
}

fn contains(source: &Source, block: BlockId, line: usize) -> bool {
    source.blocks()[block].lines.contains(&line)
}

/// Returns the lowest bracket depth that the code reaches, and the depth at its end: `(-1, 0)` for
/// `} else {`.
fn unpaired_brackets(code: &[Token]) -> (isize, isize) {
    code.iter().fold((0, 0), |(lowest, depth), token| {
        let depth = depth + token.depth_change();
        (lowest.min(depth), depth)
    })
}
