//! Finds the words in which a removed line and an added line differ.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// A longer line is probably minified code or data, and is shown without highlighting.
pub const LONGEST_LINE: usize = 1000;

/// Splits a line into words, runs of whitespace, and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let kind = |c: char| (c.is_alphanumeric() || c == '_', c.is_whitespace());
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match kind(first) {
            (false, false) => first.len_utf8(),
            same => rest.find(|c| kind(c) != same).unwrap_or(rest.len()),
        };
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens
}

/// Returns the byte ranges that differ in each line: `1` and `2` for `dig(1, deep);` and
/// `dig(2, deep);`.
pub fn changed_words(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    if old.len().max(new.len()) > LONGEST_LINE {
        return Default::default();
    }
    let words = [tokens(old), tokens(new)];
    let (mut changed, mut at) = ([Vec::new(), Vec::new()], [0, 0]);
    for operation in similar::capture_diff_slices(Algorithm::Myers, &words[0], &words[1]) {
        for (side, range) in [operation.old_range(), operation.new_range()]
            .into_iter()
            .enumerate()
        {
            let part = words[side].get(range).unwrap_or_default();
            let bytes = at[side]..at[side] + part.iter().map(|word| word.len()).sum::<usize>();
            at[side] = bytes.end;
            if operation.tag() != DiffTag::Equal {
                changed[side].extend((!bytes.is_empty()).then_some(bytes));
            }
        }
    }
    // Changed words with only whitespace between them get one highlight.
    for (ranges, text) in changed.iter_mut().zip([old, new]) {
        ranges.dedup_by(|later, earlier| {
            let joins = text[earlier.end..later.start].trim().is_empty();
            earlier.end = if joins { later.end } else { earlier.end };
            joins
        });
    }
    changed
}
