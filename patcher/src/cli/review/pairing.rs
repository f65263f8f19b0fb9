//! Decides which removed line the page shows beside which added line.

use std::collections::HashMap;
use std::ops::Range;

use super::word_diff::LONGEST_LINE;
use crate::core::code::{SpanKind, words};
use crate::core::diff;
use crate::core::text::is_significant;
use crate::ops::review::changes::DiffLine;

/// How many removed and added lines are compared with each other at once.
const WINDOW: usize = 40;

/// A removed line and its new version, each as an index among the lines of its own kind.
#[derive(Debug, PartialEq)]
pub struct Pair {
    pub removed: usize,
    pub added: usize,
    /// They differ only in white space.
    pub is_respaced: bool,
}

/// Pairs the lines of one change, in order. Lines that differ only in white space are paired first.
/// Those between them are paired so that the pairs are, in sum, as alike as they can be.
///
/// ```text
/// -send(player, packet);
/// +log(player, packet);             alike, but less so
/// +send(player, checked(packet));   paired
/// ```
pub fn pairs(removed: &[DiffLine], added: &[DiffLine]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    if removed.is_empty() || added.is_empty() {
        return pairs;
    }
    let respaced = |(removed, added)| Pair {
        removed,
        added,
        is_respaced: true,
    };
    let (mut old_at, mut new_at) = (0, 0);
    for change in diff::changes(&without_white_space(removed), &without_white_space(added)) {
        pairs.extend((old_at..change.old.start).zip(new_at..).map(respaced));
        (old_at, new_at) = (change.old.end, change.new.end);
        pairs.extend(similar_pairs([removed, added], change.old, change.new));
    }
    pairs.extend((old_at..removed.len()).zip(new_at..).map(respaced));
    pairs
}

fn without_white_space(lines: &[DiffLine]) -> Vec<u8> {
    let bytes = lines.iter().flat_map(|line| {
        let visible = line.text.bytes().filter(|byte| !byte.is_ascii_whitespace());
        visible.chain([b'\n'])
    });
    bytes.collect()
}

/// Pairs the lines `old` of `removed` with the lines `new` of `added`, a window at a time.
fn similar_pairs(
    [removed, added]: [&[DiffLine]; 2],
    mut old: Range<usize>,
    mut new: Range<usize>,
) -> Vec<Pair> {
    let mut pairs = Vec::new();
    while !old.is_empty() && !new.is_empty() {
        let [olds, news] = [&removed[old.clone()], &added[new.clone()]]
            .map(|lines| Vec::from_iter(lines.iter().take(WINDOW).map(Words::of)));
        let found = best_pairs(&olds, &news);
        pairs.extend(found.iter().map(|(removed, added)| Pair {
            removed: old.start + removed,
            added: new.start + added,
            is_respaced: false,
        }));
        // A side that the window did not cover goes on after its last pair, or after the window.
        let (old_step, new_step) = match found.last() {
            Some((removed, added)) => (removed + 1, added + 1),
            None if old.len() > new.len() => (olds.len(), 0),
            None => (0, news.len()),
        };
        old.start += old_step;
        new.start += new_step;
    }
    pairs
}

/// Returns the pairs, in order on both sides, with the highest sum of likenesses.
fn best_pairs(olds: &[Words], news: &[Words]) -> Vec<(usize, usize)> {
    // `best[old][new]` is the highest sum for the lines from `old` and from `new` on.
    let mut best = vec![vec![0.0_f32; news.len() + 1]; olds.len() + 1];
    for old in (0..olds.len()).rev() {
        for new in (0..news.len()).rev() {
            let paired = olds[old].likeness(&news[new]) + best[old + 1][new + 1];
            best[old][new] = paired.max(best[old + 1][new]).max(best[old][new + 1]);
        }
    }
    let (mut pairs, mut old, mut new) = (Vec::new(), 0, 0);
    while best[old][new] > 0.0 {
        let likeness = olds[old].likeness(&news[new]);
        if likeness > 0.0 && likeness + best[old + 1][new + 1] >= best[old][new] {
            pairs.push((old, new));
            (old, new) = (old + 1, new + 1);
        } else if best[old + 1][new] >= best[old][new + 1] {
            old += 1;
        } else {
            new += 1;
        }
    }
    pairs
}

/// The words and punctuation marks of a line's code, or of its comment if it has no code.
struct Words<'a> {
    counts: HashMap<&'a [u8], usize, foldhash::fast::RandomState>,
    bytes: usize,
    is_comment: bool,
}

impl<'a> Words<'a> {
    fn of(line: &'a DiffLine) -> Self {
        let text = if line.text.len() > LONGEST_LINE {
            &[]
        } else {
            line.text.as_bytes()
        };
        let is_code = |word: &&[u8]| {
            let at = text.element_offset(&word[0]).unwrap_or_default();
            let mut spans = line.spans.iter();
            !spans.any(|(range, kind)| matches!(kind, SpanKind::Comment(_)) && range.contains(&at))
        };
        let is_comment = !words(text).any(|word| is_code(&word));
        let mut found = Self {
            counts: HashMap::default(),
            bytes: 0,
            is_comment,
        };
        for word in words(text).filter(|word| is_comment || is_code(word)) {
            *found.counts.entry(word).or_default() += 1;
            found.bytes += word.len();
        }
        found
    }

    /// Returns the share of both lines' bytes that is in words of both, plus the same share of the
    /// shorter line alone, since an edit often only adds to a line. It is 0 if they share only
    /// punctuation or less than two fifths of the shorter line, and between a comment and code.
    ///
    /// ```text
    /// dig(1, deep);   dig(2, deep); // Tag: why   0.92 + 0.92
    /// dig(1, deep);   dig(1, deep, fast);         0.83 + 1
    /// dig(1, deep);   // dig(1, deep);            0
    /// ```
    fn likeness(&self, other: &Self) -> f32 {
        let (mut shared, mut shares_a_word) = (0, false);
        for (word, count) in &self.counts {
            if let Some(other_count) = other.counts.get(word) {
                shared += word.len() * count.min(other_count);
                shares_a_word |= is_significant(word);
            }
        }
        let shorter = self.bytes.min(other.bytes);
        if !shares_a_word || self.is_comment != other.is_comment || shared * 5 < shorter * 2 {
            return 0.0;
        }
        (2 * shared) as f32 / (self.bytes + other.bytes) as f32 + shared as f32 / shorter as f32
    }
}
