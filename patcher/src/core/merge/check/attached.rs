//! Finds lines that the merge would separate from the code that they belong to.

use super::merged::MergedText;
use super::{Fault, quoted};
use crate::core::code::{Source, Token};
use crate::core::conflict::Cause;
use crate::core::likeness::overlap::{EDITED, similarity};
use crate::core::merge::alignment::MergeSide;

/// Checks that a new `else` or `catch` still follows its branch, and that a new annotation still
/// precedes its declaration. The other side may have edited those, but not removed or replaced
/// them.
///
/// ```text
/// base        | ours         | theirs
/// a();        | a();         | a();
/// if (b) c(); | if (b) c();  |
///             | else rest(); |
/// ```
///
/// ```text
/// base       | ours       | theirs
/// use sails; | use wheel; | #[cfg(wind)]
///            |            | use sails;
/// ```
pub fn detached(merged: &MergedText) -> Vec<Fault> {
    if merged.syntax.grammar().is_none() {
        return Vec::new();
    }
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let version = merged.version(side);
        let is_branch = is_later_branch(merged, line);
        let owner_of = if is_branch {
            branch_above
        } else if merged.is_annotation(line) {
            annotated_line
        } else {
            continue;
        };
        let Some(before) = owner_of(version, origin) else {
            continue;
        };
        let is_same_owner = |after: usize| match merged.origin(after, side) {
            Some(same) => same == before,
            None if is_branch => is_edited_branch(merged, side, before, after),
            None => is_edited_declaration((version, before), (merged, after)),
        };
        if !owner_of(merged, line).is_some_and(is_same_owner) {
            let shown = match merged.code_on(line).iter().find(|token| token.is_name()) {
                Some(keyword) if is_branch => keyword.text,
                _ => merged.lines[line],
            };
            faults.push(Fault {
                cause: Cause::Detached(quoted(shown)),
                lines: vec![line, merged.position_of(side, before)],
            });
        }
    }
    faults
}

/// The first token of the line, after any closing braces.
fn first_word<'a>(source: &Source<'a>, line: usize) -> Option<Token<'a>> {
    source
        .code_on(line)
        .into_iter()
        .find(|token| !token.is("}"))
}

/// Whether the line continues an `if` or a `try` with another branch.
fn is_later_branch(source: &Source, line: usize) -> bool {
    first_word(source, line)
        .is_some_and(|word| word.is_among("else elif elseif catch except finally"))
}

/// Finds the head of the branch that ends above `line`: the nearest substantive line that is not
/// indented further.
fn branch_above(source: &Source, line: usize) -> Option<usize> {
    (0..line)
        .rfind(|&above| source.indent(above) <= source.indent(line) && source.is_substantive(above))
}

/// Whether the merged line `after` can stand in for the branch head on line `before` of `side`: the
/// other side edited the condition, or inserted a branch of its own.
fn is_edited_branch(merged: &MergedText, side: MergeSide, before: usize, after: usize) -> bool {
    let [old, new] = [merged.version(side).code_on(before), merged.code_on(after)];
    let has_condition = new
        .iter()
        .any(|token| token.is_among("if elif elseif try catch except"));
    let is_in_its_place =
        after.abs_diff(merged.position_of(side, before)) <= 1 || similarity(&old, &new) >= EDITED;
    has_condition && (is_in_its_place || is_later_branch(merged, after))
}

/// Finds the line that the annotation on `line` applies to, skipping any further annotations.
fn annotated_line(source: &Source, line: usize) -> Option<usize> {
    let mut open_brackets = 0;
    (line..source.lines.len()).find(|&below| {
        let is_found =
            open_brackets <= 0 && source.is_substantive(below) && !source.is_annotation(below);
        open_brackets += source
            .code_on(below)
            .iter()
            .map(Token::depth_change)
            .sum::<isize>();
        is_found
    })
}

/// Whether two lines declare the same name. If either declares none, they must be similar.
fn is_edited_declaration((old, before): (&Source, usize), (new, after): (&Source, usize)) -> bool {
    match [old.defined_on(before), new.defined_on(after)] {
        [Some(old), Some(new)] => old == new,
        _ => similarity(&old.code_on(before), &new.code_on(after)) >= EDITED,
    }
}

/// Checks that the merge does not empty a block whose opening line one side added. In a language
/// that nests by indentation, such as Python, no block at all may become empty, since that is a
/// syntax error. Here our `if` would be left empty:
///
/// ```text
/// base | ours        | theirs
/// a(); | if (live) { | b();
/// b(); | a();        |
///      | }           |
///      | b();        |
/// ```
pub fn emptied_blocks(merged: &MergedText) -> Vec<Fault> {
    if merged.syntax.grammar().is_none() {
        return Vec::new();
    }
    let mut faults = Vec::new();
    for range in &merged.region_lines {
        // Only the blocks that open in a region, or directly above it, can have been emptied.
        let above = (0..range.start).rfind(|&line| merged.has_code(line));
        for line in above.into_iter().chain(range.clone()) {
            if opens_emptied_block(merged, line) {
                faults.push(Fault {
                    cause: Cause::EmptiedBlock,
                    lines: vec![line],
                });
            }
        }
    }
    faults
}

/// Whether `line` opens a block that is empty in the merged text, but in no side that has the line.
/// Unless the language nests by indentation, only a line that exactly one side has counts.
fn opens_emptied_block(merged: &MergedText, line: usize) -> bool {
    // If each side removed a part of an existing block, the empty braces that remain do no harm.
    if merged.author(line).is_none() && !merged.syntax.nests_by_indentation {
        return false;
    }
    let opens_block = merged
        .code_on(line)
        .last()
        .is_some_and(|last| last.is_among("{ : then do else"));
    if !opens_block || opens_filled_block(merged, line) {
        return false;
    }
    let was_filled = MergeSide::BOTH.map(|side| {
        Some(opens_filled_block(
            merged.version(side),
            merged.origin(line, side)?,
        ))
    });
    was_filled.contains(&Some(true)) && !was_filled.contains(&Some(false))
}

fn opens_filled_block(source: &Source, line: usize) -> bool {
    source
        .block_opened_by(line)
        .is_some_and(|block| source.body(block).next().is_some())
}
