//! Splits a change into the smallest parts that a range of lines can take on their own.

use foldhash::HashSet;

use crate::core::code::words;
use crate::core::diff::{self, Change};
use crate::core::likeness::overlap::Overlap;
use crate::core::text::is_significant;

/// The parts of the change that turns the lines `old` into the lines `new`, in order.
///
/// A part is one inserted line, one line with the line that it replaces, or some deleted lines. For example,
/// `hp = 1;` becoming `hp = 2;` and `debug();` has two parts, since the first new line resembles the old one.
/// Where lines are replaced by more or fewer lines, and none resembles another, they are all one part.
pub fn parts(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let (mut parts, mut from) = (Vec::new(), (0, 0));
    for to in partners(old, new)
        .into_iter()
        .chain([(old.len(), new.len())])
    {
        let (removed, added) = (from.0..to.0, from.1..to.1);
        if removed.is_empty() {
            parts.extend(added.map(|line| Change {
                old: removed.clone(),
                new: line..line + 1,
            }));
        } else if removed.len() == added.len() {
            parts.extend(removed.zip(added).map(Change::one_for_one));
        } else {
            parts.push(Change {
                old: removed,
                new: added,
            });
        }
        parts.extend((to.0 < old.len()).then(|| Change::one_for_one(to)));
        from = (to.0 + 1, to.1 + 1);
    }
    parts
}

/// The old and new indexes of the lines that are evidently two versions of one line, in order.
fn partners(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    let [old, new] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| line.trim_ascii())));
    let runs = diff::between(&old, &new);
    let mut partners: Vec<_> = diff::unchanged(runs.iter().cloned(), old.len()).collect();
    for run in runs {
        let alike = most_alike(&old[run.old.clone()], &new[run.new.clone()]).into_iter();
        partners.extend(alike.map(|(old, new)| (run.old.start + old, run.new.start + new)));
    }
    partners.sort_unstable();
    partners
}

/// The pairs of lines that are more like each other than like any other line.
fn most_alike(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    /// In a larger change, nobody could tell by eye which line became which.
    const MOST_COMPARISONS: usize = 250_000;
    if old.len() * new.len() > MOST_COMPARISONS {
        return Vec::new();
    }
    let [old, new] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| words(line).collect())));
    let pairs = (0..old.len()).filter_map(|at| {
        let partner = clearly_best(new.iter().map(|line| score(&old[at], line)))?;
        let back = clearly_best(old.iter().map(|line| score(line, &new[partner])))?;
        (back == at).then_some((at, partner))
    });
    diff::longest_rising(pairs.collect())
}

/// The similarity of two lines in thousandths, so that a near tie is a tie. It is 0 unless the new
/// line keeps most of the old one's words and signs, and at least one word.
fn score(old: &HashSet<&[u8]>, new: &HashSet<&[u8]>) -> usize {
    let overlap = Overlap::of(old, new);
    if overlap.is_most_of(0) && old.intersection(new).any(|word| is_significant(word)) {
        (1000.0 * overlap.similarity()) as usize
    } else {
        0
    }
}

/// The index of the highest score, unless that is 0 or another score is as high.
fn clearly_best(scores: impl Iterator<Item = usize>) -> Option<usize> {
    let (mut highest, mut best) = (0, None);
    for (index, score) in scores.enumerate() {
        if score >= highest {
            best = (score > highest).then_some(index);
            highest = score;
        }
    }
    best
}
