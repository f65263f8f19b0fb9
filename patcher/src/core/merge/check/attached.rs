//! Finds lines that would be parted from the code that they belong to.

use super::merged::Merged;
use super::{Fault, quoted};
use crate::core::code::{Source, Token};
use crate::core::conflict::Cause;
use crate::core::likeness::overlap::{EDITED, similarity};
use crate::core::merge::alignment::Side;

/// An `else` keeps its `if`, and an annotation the thing below it, though the other side may have edited those.
///
/// We add `else { rest(); }`, and upstream deletes the `if`.
/// Or upstream adds `#[cfg(wind)]` above `use sails;`, which we have replaced with `use wheel;`.
pub fn parted(merged: &Merged) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (line, side, origin) in merged
        .new_lines()
        .filter(|_| merged.syntax.grammar().is_some())
    {
        let version = merged.version(side);
        let (is_branch, code) = (is_later_branch(merged, line), merged.code_on(line));
        let partner = match () {
            _ if is_branch => branch_above,
            _ if merged.is_annotation(line) => annotated,
            _ => continue,
        };
        let Some(before) = partner(version, origin) else {
            continue;
        };
        let is_kept = partner(merged, line).is_some_and(|after| {
            let is_edit = || match is_branch {
                true => is_edited_branch(merged, side, before, after),
                false => is_edited_declaration((version, before), (merged, after)),
            };
            merged
                .origin(after, side)
                .map_or_else(is_edit, |same| same == before)
        });
        if !is_kept {
            let shown = if is_branch {
                code.iter()
                    .find(|token| token.is_name())
                    .map(|word| word.text)
            } else {
                None
            };
            faults.push(Fault {
                cause: Cause::Parted(quoted(shown.unwrap_or(merged.lines[line]))),
                lines: vec![line, merged.place_of(side, before)],
            });
        }
    }
    faults
}

fn first_word<'a>(source: &Source<'a>, line: usize) -> Option<Token<'a>> {
    source
        .code_on(line)
        .into_iter()
        .find(|token| !token.is("}"))
}

fn is_later_branch(source: &Source, line: usize) -> bool {
    first_word(source, line)
        .is_some_and(|word| word.is_among("else elif elseif catch except finally"))
}

/// The head of the branch that ends above `line`: the nearest line that says something and is no deeper.
fn branch_above(source: &Source, line: usize) -> Option<usize> {
    (0..line)
        .rfind(|&above| source.indent(above) <= source.indent(line) && source.says_something(above))
}

/// The other side reworded the condition, or put a branch of its own between.
fn is_edited_branch(merged: &Merged, side: Side, before: usize, after: usize) -> bool {
    let [old, new] = [merged.version(side).code_on(before), merged.code_on(after)];
    let has_condition = new
        .iter()
        .any(|token| token.is_among("if elif elseif try catch except"));
    let is_in_its_place =
        after.abs_diff(merged.place_of(side, before)) <= 1 || similarity(&old, &new) >= EDITED;
    has_condition && (is_in_its_place || is_later_branch(merged, after))
}

/// The first line below the annotation on `line`, and below any further ones.
fn annotated(source: &Source, line: usize) -> Option<usize> {
    let mut open_brackets = 0;
    (line..source.lines.len()).find(|&below| {
        let is_found =
            open_brackets <= 0 && source.says_something(below) && !source.is_annotation(below);
        open_brackets += source
            .code_on(below)
            .iter()
            .map(Token::depth_change)
            .sum::<isize>();
        is_found
    })
}

fn is_edited_declaration((old, before): (&Source, usize), (new, after): (&Source, usize)) -> bool {
    match [old.defined_on(before), new.defined_on(after)] {
        [Some(old), Some(new)] => old == new,
        _ => similarity(&old.code_on(before), &new.code_on(after)) >= EDITED,
    }
}

/// A block that one side opened still holds something.
/// We put `if (live) {` around two lines without indenting them, and upstream deletes those lines.
pub fn emptied_blocks(merged: &Merged) -> Vec<Fault> {
    if merged.syntax.grammar().is_none() {
        return Vec::new();
    }
    let mut faults = Vec::new();
    for span in &merged.spans {
        // Only a change can empty the block that opens above it or in it.
        let above = (0..span.start).rfind(|&line| merged.has_code(line));
        for line in above.into_iter().chain(span.clone()) {
            let mut before = Side::BOTH.iter().filter_map(|&side| {
                Some(opens_filled_block(
                    merged.version(side),
                    merged.origin(line, side)?,
                ))
            });
            // Where each side removed a part of an old block, empty braces do no harm.
            let matters = merged.author(line).is_some() || merged.syntax.nests_by_indentation;
            if matters
                && merged
                    .code_on(line)
                    .last()
                    .is_some_and(|last| last.is_among("{ : then do else"))
                && !opens_filled_block(merged, line)
                && before.clone().count() > 0
                && before.all(|is_filled| is_filled)
            {
                faults.push(Fault {
                    cause: Cause::EmptiedBlock,
                    lines: vec![line],
                });
            }
        }
    }
    faults
}

fn opens_filled_block(source: &Source, line: usize) -> bool {
    source.block_opened_by(line).is_some_and(|block| {
        let block = &source.blocks()[block];
        (block.opening + 1..block.lines.end).any(|line| source.says_something(line))
    })
}
