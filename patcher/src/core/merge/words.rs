//! Merges two changes to different words of one line, where neither can depend on the other.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::alignment::{Version, View};
use super::pick;
use crate::core::code::{Inside, is_word_byte};

/// A minified line has no words that a reader could check.
const LONGEST_LINE: usize = 1000;

pub fn words([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    if ours.in_base.len() != ours.in_side.len() || ours.in_base.len() != theirs.in_side.len() {
        return None;
    }
    let lines = (0..ours.in_base.len()).map(|offset| {
        let places = [
            (ours.base, &ours.in_base),
            (ours.side, &ours.in_side),
            (theirs.side, &theirs.in_side),
        ]
        .map(|(version, lines)| (version, lines.start + offset));
        let [base, ours, theirs] = places.map(|(version, line)| version.lines[line]);
        match pick(base, ours, theirs) {
            Some(line) => Some(line.to_vec()),
            None => merged_line(places),
        }
    });
    Some(lines.collect::<Option<Vec<_>>>()?.concat())
}

/// The code of a line, and what follows that. `None` unless it has code, with no comment before or in it.
fn parts<'a>(version: &Version<'a>, line: usize) -> Option<(&'a [u8], &'a [u8])> {
    let last = version.code_on(line).pop()?;
    let is_plain = [line, line + 1]
        .iter()
        .all(|&gap| version.inside(gap) == Inside::Code)
        && version
            .comments(line..line + 1)
            .iter()
            .all(|comment| comment.column() > last.column())
        && version.lines[line].len() <= LONGEST_LINE;
    is_plain.then(|| version.lines[line].split_at(last.column() + last.text.len()))
}

fn merged_line(places: [(&Version, usize); 3]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = places.map(|(version, line)| parts(version, line));
    let (base, ours, theirs) = (base?, ours?, theirs?);
    let old = pieces(base.0);
    let sides = [ours.0, theirs.0].map(|code| edits(&old, &pieces(code)));
    // A comment on a line whose code its author left alone is there to catch a change to that code.
    if sides.iter().any(Vec::is_empty) || !are_independent(&old, &sides) {
        return None;
    }
    let mut all: Vec<_> = sides.iter().flatten().collect();
    all.sort_by_key(|edit| edit.old.start);
    let (mut line, mut at) = (Vec::new(), 0);
    for edit in all {
        line.extend([old[at..edit.old.start].concat(), edit.new.concat()].concat());
        at = edit.old.end;
    }
    Some([&line, &old[at..].concat(), pick(base.1, ours.1, theirs.1)?].concat())
}

/// Words, runs of white space and single signs. A version such as `1.20.4-R0.1` is one word.
fn pieces(code: &[u8]) -> Vec<&[u8]> {
    let (mut pieces, mut rest) = (Vec::new(), code);
    while let Some(&first) = rest.first() {
        let run = |test: &dyn Fn(u8) -> bool| rest.iter().take_while(|&&byte| test(byte)).count();
        let joined = &rest[..run(&|byte| is_word_byte(byte) || b".-+".contains(&byte))];
        let is_version = || {
            joined.windows(3).any(|three| {
                three[0].is_ascii_digit() && three[1] == b'.' && three[2].is_ascii_digit()
            })
        };
        let length = match first {
            _ if is_word_byte(first) && (first.is_ascii_digit() || is_version()) => joined.len(),
            _ if is_word_byte(first) => run(&is_word_byte),
            _ => run(&|byte| byte.is_ascii_whitespace()).max(1),
        };
        pieces.push(&rest[..length]);
        rest = &rest[length..];
    }
    pieces
}

struct WordEdit<'a> {
    old: Range<usize>,
    new: Vec<&'a [u8]>,
}

fn is_word(piece: &&[u8]) -> bool {
    is_word_byte(piece[0])
}

/// Changes with no word between them are one.
fn edits<'a>(old: &[&[u8]], new: &[&'a [u8]]) -> Vec<WordEdit<'a>> {
    let ops = similar::capture_diff_slices(Algorithm::Myers, old, new);
    let mut runs: Vec<_> = ops
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .map(|op| (op.old_range(), op.new_range()))
        .collect();
    runs.dedup_by(|below, above| {
        let is_one = !old[above.0.end..below.0.start].iter().any(is_word);
        if is_one {
            (above.0.end, above.1.end) = (below.0.end, below.1.end);
        }
        is_one
    });
    runs.into_iter()
        .map(|(old, range)| WordEdit {
            old,
            new: new[range].to_vec(),
        })
        .collect()
}

fn are_independent(old: &[&[u8]], [ours, theirs]: &[Vec<WordEdit>; 2]) -> bool {
    let words_of = |edits: &[WordEdit], is_new: bool| -> Vec<Vec<u8>> {
        let pieces = edits.iter().flat_map(|edit| {
            if is_new {
                edit.new.clone()
            } else {
                old[edit.old.clone()].to_vec()
            }
        });
        pieces.filter(is_word).map(<[u8]>::to_vec).collect()
    };
    let are_apart = |one: &WordEdit, other: &WordEdit| {
        let between = old
            .get(one.old.end..other.old.start)
            .or(old.get(other.old.end..one.old.start));
        between.is_some_and(|between| between.iter().any(is_word))
    };
    // With signs, an edit may add an argument, negate a test or wrap the rest: all that the other's words stand in.
    let reshapes = |edits: &[WordEdit]| {
        let signs = |pieces: &[&[u8]]| {
            pieces
                .iter()
                .filter(|piece| !is_word(piece))
                .flat_map(|piece| piece.trim_ascii())
                .copied()
                .filter(|&sign| sign != b'.')
                .collect::<Vec<_>>()
        };
        edits
            .iter()
            .any(|edit| signs(&old[edit.old.clone()]) != signs(&edit.new))
    };
    let share =
        |one: Vec<Vec<u8>>, other: Vec<Vec<u8>>| one.iter().any(|word| other.contains(word));
    let have_a_word_in_common = [(true, true), (true, false), (false, true)]
        .into_iter()
        .any(|(our_new, their_new)| share(words_of(ours, our_new), words_of(theirs, their_new)));
    let both_reshape = reshapes(ours) && reshapes(theirs);
    ours.iter()
        .all(|one| theirs.iter().all(|other| are_apart(one, other)))
        && !both_reshape
        && !have_a_word_in_common
}
