//! Finds changes that would land on other code than they were written for.

use foldhash::HashSet;

use super::stale::Staleness;
use crate::core::code::{BlockId, Inside, Kind, Nesting, Source, Token, TokenKind};
use crate::core::conflict::Cause;
use crate::core::likeness::overlap::{EDITED, REWORDED, similarity};
use crate::core::merge::alignment::{Version, Versions, View};
use crate::core::merge::{Region, RegionOutcome, Rule};

/// Each change lands in the block and the statement that it was written in, on code that still runs.
///
/// We add a last line to `Load`, and upstream adds `Save` below it, so that the brace after our line is now that of `Save`.
pub fn astray(versions: &Versions, region: &Region) -> Option<Cause> {
    let views = versions.views(region);
    let is_mixed = views.iter().all(View::is_changed);
    let mut changed = views.iter().filter(|view| view.is_changed());
    changed.find_map(|view| view.astray(&region.outcome, is_mixed))
}

impl View<'_, '_> {
    /// `is_mixed` says that the other side changed these lines too.
    fn astray(&self, outcome: &RegionOutcome, is_mixed: bool) -> Option<Cause> {
        let is_blank = |line: &&[u8]| line.trim_ascii().is_empty();
        let mut lines = self
            .removed()
            .map(|line| self.base.lines[line])
            .chain(self.added().map(|line| self.side.lines[line]));
        if lines.all(|line| is_blank(&line)) {
            return None;
        }
        // Their change to what we switched off loses nothing of ours.
        match self.staleness() {
            Some(staleness) if self.is_ours || is_mixed || staleness == Staleness::Replaced => {
                return Some(Cause::MovedLines);
            }
            Some(_) => return None,
            None => {}
        }
        let is_theirs_too = match outcome {
            RegionOutcome::Merged(lines) => {
                is_mixed && *lines == self.other.lines[self.in_other.clone()]
            }
            _ => matches!(outcome, RegionOutcome::Settled(_, Rule::SameChange)),
        };
        if is_theirs_too {
            return (!self.is_all_made_by_the_other()).then_some(Cause::SameLines);
        }
        let is_astray = !self.stays_in_its_block()
            || !is_mixed
                && (!self.stays_in_its_statement()
                    || self.has_lost_both_neighbours()
                    || self.takes_in_the_next_line());
        is_astray.then_some(Cause::OtherBlock)
    }

    /// The other side has the lines that this one added. Those that it removed must be gone there too, not just reworded.
    /// We replace `Kick(p);` with `Log(p);`, and upstream adds `Log(p);` above `Kick(p, why);`.
    fn is_all_made_by_the_other(&self) -> bool {
        let is_ours_too = |line: usize| {
            self.side
                .places(&self.other.code_on(line))
                .iter()
                .any(|place| self.in_side.contains(place))
        };
        let further = self
            .in_other
            .clone()
            .filter(|&line| self.other.says_something(line) && !is_ours_too(line));
        further.into_iter().all(|line| {
            let best = |is_removed: bool| {
                let lines = self
                    .in_base
                    .clone()
                    .filter(|&old| self.side.kept(old).is_none() == is_removed);
                lines
                    .map(|old| similarity(&self.base.code_on(old), &self.other.code_on(line)))
                    .fold(0.0, f32::max)
            };
            best(true) < EDITED || best(true) < best(false)
        })
    }

    fn first_code(&self) -> [Option<usize>; 2] {
        [(self.base, &self.in_base), (self.side, &self.in_side)]
            .map(|(source, lines)| source.first_token(lines.clone()).map(|first| first.line()))
    }

    /// The innermost blocks around the change: where it was written, and where it would land.
    fn blocks(&self) -> (Option<BlockId>, Option<BlockId>) {
        let [removed, added] = self.first_code();
        let added = added
            .or(self.in_side.clone().next())
            .map(|line| self.side.indent(line));
        let indent = removed
            .map(|line| self.base.indent(line))
            .max(added)
            .unwrap_or(0);
        // Where indentation nests without meaning anything, the other side may have shifted it all.
        let near = self
            .in_base
            .clone()
            .chain(self.in_base.start.checked_sub(1))
            .find_map(|line| Some((line, self.other.kept(line)?)));
        let shifted = match near.filter(|_| !self.in_base.is_empty()) {
            Some((line, kept)) => {
                (indent + self.other.indent(kept)).saturating_sub(self.base.indent(line))
            }
            None => indent,
        };
        (
            self.base.block_at(self.in_base.start, indent),
            self.other.block_at(self.in_other.start, shifted),
        )
    }

    /// The change lands in what its block has become, or else in a block to which its code was moved.
    /// Upstream splits `Load` in two, and our line goes along with both its neighbours. With one of them, it is a conflict.
    fn stays_in_its_block(&self) -> bool {
        let (written_in, lands_in) = self.blocks();
        let heirs: Vec<_> = self
            .base
            .chain(written_in)
            .map(|block| self.other.heir(self.base, block))
            .collect();
        let around: Vec<_> = self.other.chain(lands_in).map(Some).collect();
        if heirs == around {
            return true;
        }
        if nesting(&self.base.code(self.in_base.clone()))
            != nesting(&self.side.code(self.in_side.clone()))
            && heirs.first() != around.first()
        {
            return false;
        }
        // The blocks that moved whole, with the change in them, count as part of it.
        let moved = heirs
            .iter()
            .zip(&around)
            .take_while(|(heir, block)| heir == block)
            .count();
        let lines = match moved
            .checked_sub(1)
            .and_then(|outermost| self.base.chain(written_in).nth(outermost))
        {
            Some(block) => self.base.blocks()[block].lines.clone(),
            None => self.in_base.clone(),
        };
        let is_declaration = |version: &Version, block: BlockId| version.kind(block).is_some();
        let old_declarations = self
            .base
            .chain(written_in)
            .filter(|&block| is_declaration(self.base, block))
            .map(|block| self.other.heir(self.base, block));
        let is_same_declaration = old_declarations.eq(self
            .other
            .chain(lands_in)
            .filter(|&block| is_declaration(self.other, block))
            .map(Some));
        let (left, entered) = (
            self.base.chain(written_in).nth(moved),
            around.get(moved).copied().flatten(),
        );

        let holds = |source: &Source, block: Option<BlockId>, line: usize| {
            block.is_none_or(|block| source.blocks()[block].lines.contains(&line))
        };
        let has_come_along = |line: usize| {
            let is_inside = left.is_none_or(|left| line > self.base.blocks()[left].opening)
                && holds(self.base, left, line);
            is_inside
                && self
                    .other
                    .kept(line)
                    .is_some_and(|kept| holds(self.other, entered, kept))
        };
        let says_something = |&line: &usize| self.base.says_something(line);
        let above = (0..self.in_base.start)
            .rev()
            .filter(says_something)
            .take_while(|&line| has_come_along(line));
        let below = (self.in_base.end..self.base.lines.len())
            .filter(says_something)
            .take_while(|&line| has_come_along(line));
        let own = lines.filter(says_something);
        let has_both_sides = above.clone().next().is_some() && below.clone().next().is_some();
        // Their change to a line goes where we moved that line, and ours where they moved all of its block.
        let is_whole_body = left.is_some_and(|left| {
            let block = &self.base.blocks()[left];
            (block.opening + 1..block.lines.end)
                .filter(says_something)
                .all(has_come_along)
        });
        let is_carried = moved > 0
            || (is_same_declaration || !self.is_ours || is_whole_body)
                && own.clone().next().is_some();

        // Lines that stand elsewhere too may have been matched with a twin, and not moved at all.
        const WITNESSES: usize = 3;
        let witnesses: Vec<_> = own
            .chain(above.take(WITNESSES))
            .chain(below.take(WITNESSES))
            .filter(|&line| self.other.kept(line).is_some())
            .collect();
        let counts = || {
            witnesses.iter().map(|&line| {
                [self.base, self.other]
                    .map(|version| version.places(&self.base.code_on(line)).len())
            })
        };
        let has_moved = counts().any(|counts| counts == [1, 1])
            || witnesses.len() >= WITNESSES + usize::from(self.is_ours)
                && counts().all(|[before, after]| before == after);
        let has_moved = has_moved && !self.are_still_at_home(&witnesses, written_in);
        let [heirs, around] = [heirs, around].map(HashSet::from_iter);
        let is_only_wrapped = is_same_declaration
            && (heirs.is_subset(&around)
                || around.is_subset(&heirs) && heirs.difference(&around).all(Option::is_none));
        (has_both_sides || is_carried) && (is_only_wrapped || has_moved)
    }

    /// Whether the other side still has one of these lines, if reworded, in the declaration around `block`. Then it copied them.
    fn are_still_at_home(&self, lines: &[usize], block: Option<BlockId>) -> bool {
        let declaration = self
            .base
            .chain(block)
            .find(|&block| self.base.kind(block).is_some())
            .or(self.base.chain(block).last());
        let Some(home) = declaration.and_then(|block| self.other.heir(self.base, block)) else {
            return false;
        };
        let mut new = self.other.blocks()[home]
            .lines
            .clone()
            .filter(|&line| self.other.origin(line).is_none());
        new.any(|new| {
            lines.iter().any(|&line| {
                similarity(&self.base.code_on(line), &self.other.code_on(new)) >= REWORDED
            })
        })
    }

    /// A new member must not come between an annotation and what that is for, nor a statement under an `if` without braces.
    fn stays_in_its_statement(&self) -> bool {
        let (gap, new_gap) = (self.in_base.start, self.in_other.start);
        let follows_documentation = |source: &Source, gap: usize| {
            let comment = (0..gap)
                .rev()
                .take_while(|&line| !source.has_code(line))
                .find(|&line| source.inside(line) == Inside::Code);
            comment.is_some_and(|line| {
                [b"/**", b"///"]
                    .iter()
                    .any(|start| source.lines[line].trim_ascii_start().starts_with(*start))
            })
        };
        let is_same = leads_on(self.base, gap) == leads_on(self.other, new_gap);
        match self.first_code() {
            [None, None] => true,
            [Some(removed), Some(added)] => {
                let count = |source: &Source, lines: &std::ops::Range<usize>| {
                    source.whole_statements(lines.clone()).map(|all| all.len())
                };
                is_same
                    || similarity(&self.base.code_on(removed), &self.side.code_on(added)) >= EDITED
                    || self.in_base.len() == self.in_side.len()
                    || [
                        count(self.base, &self.in_base),
                        count(self.side, &self.in_side),
                    ] == [Some(1); 2]
            }
            _ => {
                let is_annotation = self.side.is_in_statement(self.in_side.end)
                    != self.base.is_in_statement(self.in_base.end);
                let is_parted = follows_documentation(self.other, new_gap)
                    && !follows_documentation(self.base, gap);
                is_same && !is_parted
                    || is_annotation && !self.base.is_in_statement(gap) && self.is_annotation()
            }
        }
    }

    /// Where indentation nests, new lines become the block of any below them that the other side has indented further.
    /// We add `check()` above `read()`, and upstream indents `read()` under the `if` above.
    fn takes_in_the_next_line(&self) -> bool {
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

    fn is_annotation(&self) -> bool {
        let removed = self.base.first_token(self.in_base.clone());
        let first = removed.or_else(|| self.side.first_token(self.in_side.clone()));
        first.is_some_and(|first| first.is_among("@ [ #"))
    }

    /// With the code on both sides gone, only a blank line or a brace that matched by chance gives new lines a place.
    /// We add a line between two statements, and upstream replaces both.
    fn has_lost_both_neighbours(&self) -> bool {
        let block = self.blocks().0;
        let is_gone = |line: usize| {
            let is_own_brace = block.is_some_and(|block| {
                let block = &self.base.blocks()[block];
                line <= block.opening
                    || line + 1 == block.lines.end && !self.base.says_something(line)
            });
            let closes = self
                .base
                .block_of(line)
                .filter(|_| self.base.code_on(line)[0].depth_change() < 0);
            let is_kept = self.other.kept(line).is_some_and(|kept| {
                closes.is_none_or(|closed| {
                    self.other.heir(self.base, closed) == self.other.block_of(kept)
                })
            });
            !is_own_brace && !is_kept
        };
        let has_code = |&line: &usize| self.base.has_code(line);
        let neighbours = [
            (0..self.in_base.start).rfind(has_code),
            (self.in_base.end..self.base.lines.len()).find(has_code),
        ];
        let is_in_code = self
            .base
            .chain(block)
            .any(|block| self.base.kind(block) == Some(Kind::Function));
        is_in_code
            && matches!(self.first_code(), [None, Some(_)])
            && neighbours.into_iter().all(|line| line.is_some_and(is_gone))
    }
}

/// Whether the lines above and below `gap` are one statement, and show it.
fn leads_on(source: &Source, gap: usize) -> bool {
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

/// How many brackets the code closes that it did not open, and how many it leaves open.
fn nesting(code: &[Token]) -> (isize, isize) {
    code.iter().fold((0, 0), |(lowest, depth), token| {
        (
            lowest.min(depth + token.depth_change()),
            depth + token.depth_change(),
        )
    })
}
