//! Finds changes that would be applied to other code than they were written for.

use std::ops::Range;

use super::block::{enclosing_blocks, stays_in_its_block};
use super::stale::StaleLines;
use crate::core::code::{BlockId, Inside, Kind, Nesting, Source, TokenKind};
use crate::core::conflict::Cause;
use crate::core::likeness::overlap::{EDITED, similarity};
use crate::core::merge::alignment::{SideView, Versions};
use crate::core::merge::{Region, RegionOutcome, Rule};

/// Checks that each side's change in `region` ends up in the block and the statement that it was
/// written in, and in code that still runs. Returns the cause of the conflict if not.
pub fn misplaced(versions: &Versions, region: &Region) -> Option<Cause> {
    let views = versions.views(region);
    let both_changed = views.iter().all(SideView::is_changed);
    let mut changed = views.iter().filter(|view| view.is_changed());
    changed.find_map(|view| view.misplaced(&region.outcome, both_changed))
}

impl SideView<'_, '_> {
    fn misplaced(&self, outcome: &RegionOutcome, both_changed: bool) -> Option<Cause> {
        if self.changes_only_blank_lines() {
            return None;
        }
        if let Some(stale) = self.stale_lines() {
            // If only they changed code that we disabled, nothing of ours is lost.
            let is_harmless = stale == StaleLines::Disabled && !self.is_ours && !both_changed;
            return (!is_harmless).then_some(Cause::MovedLines);
        }
        let is_made_by_both = match outcome {
            RegionOutcome::Merged(lines) => {
                both_changed && *lines == self.other.lines[self.in_other.clone()]
            }
            _ => matches!(outcome, RegionOutcome::ByRule(_, Rule::SameChange)),
        };
        if is_made_by_both {
            return self
                .other_keeps_a_removed_line()
                .then_some(Cause::SameLines);
        }
        let is_misplaced = !stays_in_its_block(self)
            || !both_changed
                && (!self.stays_in_its_statement()
                    || self.has_lost_both_neighbours()
                    || self.captures_the_next_line());
        is_misplaced.then_some(Cause::OtherBlock)
    }

    fn changes_only_blank_lines(&self) -> bool {
        let removed = self.removed().map(|line| self.base.lines[line]);
        let added = self.added().map(|line| self.side.lines[line]);
        removed
            .chain(added)
            .all(|line| line.trim_ascii().is_empty())
    }

    /// For a change that the other side seems to have made too: whether the other side still has an
    /// edited form of a line that this side removed. Taking their lines would bring back `kick`:
    ///
    /// ```text
    /// base     | ours     | theirs
    /// kick(p); | log(p);  | log(p);
    /// save(p); | save(p); | kick(p, why);
    ///          |          | save(p, true);
    /// ```
    fn other_keeps_a_removed_line(&self) -> bool {
        let is_in_this_side = |line: usize| {
            let equal_lines = self.side.lines_with(&self.other.code_on(line));
            equal_lines.iter().any(|equal| self.in_side.contains(equal))
        };
        let mut extra_lines = self
            .in_other
            .clone()
            .filter(|&line| self.other.is_substantive(line) && !is_in_this_side(line));
        extra_lines.any(|line| {
            let score = |old| similarity(&self.base.code_on(old), &self.other.code_on(line));
            let kept = self
                .in_base
                .clone()
                .filter(|&old| self.side.kept(old).is_some());
            let like_removed = self.removed().map(score).fold(0.0, f32::max);
            like_removed >= EDITED && like_removed >= kept.map(score).fold(0.0, f32::max)
        })
    }

    /// The region's first line with code in the base, and in this side.
    pub(super) fn first_code_lines(&self) -> [Option<usize>; 2] {
        [(self.base, &self.in_base), (self.side, &self.in_side)]
            .map(|(source, lines)| source.first_token(lines.clone()).map(|first| first.line()))
    }

    /// Whether the change stays out of any statement that the other side has started above it, and
    /// inside one that it was part of. Here `ours` would take the annotation from `f`:
    ///
    /// ```text
    /// base        | ours           | theirs
    /// int a;      | int a;         | long a;
    /// void f() {} | void ours() {} | @Deprecated
    ///             | void f() {}    | void f() {}
    /// ```
    ///
    /// The same goes for a new documentation comment, and for a new `if` without braces.
    fn stays_in_its_statement(&self) -> bool {
        let (gap, new_gap) = (self.in_base.start, self.in_other.start);
        let has_same_context =
            continues_a_statement(self.base, gap) == continues_a_statement(self.other, new_gap);
        match self.first_code_lines() {
            [None, None] => true,
            [Some(removed), Some(added)] => {
                has_same_context || self.is_edit_in_place(removed, added)
            }
            _ => {
                let takes_documentation = follows_documentation(self.other, new_gap)
                    && !follows_documentation(self.base, gap);
                has_same_context && !takes_documentation || self.adds_or_removes_an_annotation()
            }
        }
    }

    /// Whether the side's code directly replaces the base's, so that whatever precedes it still
    /// applies. `removed` and `added` are the [`Self::first_code_lines`].
    fn is_edit_in_place(&self, removed: usize, added: usize) -> bool {
        let is_one_statement = |source: &Source, lines: &Range<usize>| {
            source
                .whole_statements(lines.clone())
                .is_some_and(|all| all.len() == 1)
        };
        similarity(&self.base.code_on(removed), &self.side.code_on(added)) >= EDITED
            || self.in_base.len() == self.in_side.len()
            || is_one_statement(self.base, &self.in_base)
                && is_one_statement(self.side, &self.in_side)
    }

    /// Whether the change is an annotation at the start of a declaration. It may follow one that
    /// the other side added.
    fn adds_or_removes_an_annotation(&self) -> bool {
        let removed = self.base.first_token(self.in_base.clone());
        let first = removed.or_else(|| self.side.first_token(self.in_side.clone()));
        first.is_some_and(|first| first.is_among("@ [ #"))
            && !self.base.is_in_statement(self.in_base.start)
            && self.side.is_in_statement(self.in_side.end)
                != self.base.is_in_statement(self.in_base.end)
    }

    /// In a language that nests by indentation, whether the other side has indented the next line
    /// further than this side's new lines. Here `read()` would end up indented under `check()`:
    ///
    /// ```text
    /// base   | ours    | theirs
    /// if a:  | if a:   | if a:
    ///   b()  |   b()   |   b()
    /// read() | check() |   read()
    ///        | read()  |
    /// ```
    fn captures_the_next_line(&self) -> bool {
        let next_indent = |source: &Source, gap: usize| {
            (gap..source.lines.len())
                .find(|&line| source.has_code(line))
                .map(|line| source.indent(line))
        };
        let least = self
            .added()
            .filter(|&line| self.side.has_code(line))
            .map(|line| self.side.indent(line))
            .min();
        self.base.syntax.nesting == Nesting::Indentation
            && least.is_some()
            && next_indent(self.other, self.in_other.end)
                > least.max(next_indent(self.base, self.in_base.end))
    }

    /// Whether this side inserts code into a function, and the other side removed or edited the
    /// code both above and below it. The position then rests on a blank line or a brace that the
    /// diff matched by chance. It is false if either neighbour is the head or the closing line of
    /// the enclosing block.
    ///
    /// ```text
    /// base    | ours    | theirs
    /// open(); | open(); | connect();
    ///         |         |
    /// read(); | ours(); | fetch();
    ///         | read(); |
    /// ```
    fn has_lost_both_neighbours(&self) -> bool {
        let (block, _) = enclosing_blocks(self);
        let is_in_function = self
            .base
            .chain(block)
            .any(|block| self.base.kind(block) == Some(Kind::Function));
        let has_code = |&line: &usize| self.base.has_code(line);
        let neighbours = [
            (0..self.in_base.start).rfind(has_code),
            (self.in_base.end..self.base.lines.len()).find(has_code),
        ];
        let is_gone = |line| !self.is_boundary_of(block, line) && !self.is_kept_by_other(line);
        is_in_function
            && matches!(self.first_code_lines(), [None, Some(_)])
            && neighbours.into_iter().all(|line| line.is_some_and(is_gone))
    }

    /// Whether a line of the base is the head or the closing line of `block`.
    fn is_boundary_of(&self, block: Option<BlockId>, line: usize) -> bool {
        block.is_some_and(|block| {
            let block = &self.base.blocks()[block];
            line <= block.opening || line + 1 == block.lines.end && !self.base.is_substantive(line)
        })
    }

    /// Whether the other side kept a line of the base that has code. A closing bracket only counts
    /// if it still closes the same block.
    fn is_kept_by_other(&self, line: usize) -> bool {
        let Some(kept) = self.other.kept(line) else {
            return false;
        };
        match self.base.block_of(line) {
            Some(closed) if self.base.code_on(line)[0].depth_change() < 0 => {
                self.other.counterpart(self.base, closed) == self.other.block_of(kept)
            }
            _ => true,
        }
    }
}

/// Whether the lines above and below `gap` are one statement. Punctuation or a keyword has to
/// confirm that, because a macro without a semicolon also looks like an unfinished statement.
fn continues_a_statement(source: &Source, gap: usize) -> bool {
    let above = (0..gap)
        .rev()
        .map(|line| source.code_on(line))
        .find(|code| !code.is_empty())
        .unwrap_or_default();
    let below = source.first_token(gap..source.lines.len());
    let mut edges = above.first().into_iter().chain(above.last()).chain(&below);
    source.is_in_statement(gap)
        && edges.any(|token| token.kind != TokenKind::Word || token.is_among("else do return"))
}

/// Whether a `/**` or `///` comment ends directly above `gap`.
fn follows_documentation(source: &Source, gap: usize) -> bool {
    let comment = (0..gap)
        .rev()
        .take_while(|&line| !source.has_code(line))
        .find(|&line| source.inside(line) == Inside::Code);
    comment.is_some_and(|line| {
        let text = source.lines[line].trim_ascii_start();
        text.starts_with(b"/**") || text.starts_with(b"///")
    })
}
