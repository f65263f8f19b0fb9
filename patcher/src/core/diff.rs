//! Line diffs.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

use super::code::indentation;
use super::text::{self, is_significant};

/// A run of removed and added lines, as line indexes into each side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Change {
    /// The run that replaces one old line with one new line.
    pub fn one_for_one((old, new): (usize, usize)) -> Self {
        Self {
            old: old..old + 1,
            new: new..new + 1,
        }
    }

    /// The same run, in texts that have so many more lines above it.
    pub fn shifted(self, old: usize, new: usize) -> Self {
        Self {
            old: old + self.old.start..old + self.old.end,
            new: new + self.new.start..new + self.new.end,
        }
    }
}

/// Makes one of the runs that have no kept line between them.
pub fn fused(mut runs: Vec<Change>) -> Vec<Change> {
    runs.dedup_by(|below, above| {
        let touches = above.old.end == below.old.start;
        if touches {
            (above.old.end, above.new.end) = (below.old.end, below.new.end);
        }
        touches
    });
    runs
}

/// The runs that turn `old` into `new`, in order, with kept lines between any two.
pub fn changes(old: &[u8], new: &[u8]) -> Vec<Change> {
    if old == new {
        Vec::new()
    } else {
        between(&text::lines(old), &text::lines(new))
    }
}

/// The old and the new index of each line that `runs` leave alone.
pub fn unchanged(
    runs: impl IntoIterator<Item = Change>,
    old_length: usize,
) -> impl Iterator<Item = (usize, usize)> {
    let end = Change {
        old: old_length..old_length,
        new: 0..0,
    };
    let mut from = (0, 0);
    runs.into_iter().chain([end]).flat_map(move |run| {
        let (old, new) = std::mem::replace(&mut from, (run.old.end, run.new.end));
        (old..run.old.start).zip(new..)
    })
}

/// [`changes`], for texts that are split already. The slices need not be lines: they may hold any bytes.
pub fn between(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let runs = anchored(old, new);
    let size = |run: &Change| run.old.len() + run.new.len();
    let close = runs
        .chunk_by(|above, below| below.old.start - above.old.end < size(above).min(size(below)));
    close
        .flat_map(|runs| tightened(old, new, runs).unwrap_or_else(|| runs.to_vec()))
        .collect()
}

/// A line that stands once is kept at any price, even if it moved past many that stand more often.
/// Gives the runs without that preference, if they are less than half as much to read.
fn tightened(old: &[&[u8]], new: &[&[u8]], runs: &[Change]) -> Option<Vec<Change>> {
    let [first, .., last] = runs else { return None };
    let changed = |runs: &[Change]| {
        let removed = runs
            .iter()
            .flat_map(|run| &old[run.old.clone()])
            .map(|line| (*line, 0));
        let added = runs
            .iter()
            .flat_map(|run| &new[run.new.clone()])
            .map(|line| (*line, 1));
        removed
            .chain(added)
            .filter(|(line, _)| is_significant(line))
            .collect::<Vec<_>>()
    };
    let (lines, mut counts) = (changed(runs), HashMap::<_, [usize; 2]>::new());
    lines
        .iter()
        .for_each(|&(line, side)| counts.entry(line).or_default()[side] += 1);
    let needless: usize = counts
        .values()
        .map(|&[removed, added]| 2 * removed.min(added))
        .sum();
    if 2 * needless <= lines.len() {
        return None;
    }
    let (removed, added) = (
        &old[first.old.start..last.old.end],
        &new[first.new.start..last.new.end],
    );
    let tight = self::runs(&similar::capture_diff_slices(
        Algorithm::Myers,
        removed,
        added,
    ));
    let tight: Vec<_> = tight
        .into_iter()
        .map(|run| run.shifted(first.old.start, first.new.start))
        .collect();
    (2 * changed(&tight).len() < lines.len()).then_some(tight)
}

/// A diff that keeps the lines which stand once in each text.
pub fn anchored(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    /// Enough of what is the same at either end for a change to slide to its best place.
    const MARGIN: usize = 128;
    let (above, _) = same_at_the_ends(old, new);
    let (_, below) = same_at_the_ends(&old[above..], &new[above..]);
    let (skipped, below) = (above.saturating_sub(MARGIN), below.saturating_sub(MARGIN));
    let (old, new) = (
        &old[skipped..old.len() - below],
        &new[skipped..new.len() - below],
    );

    let (mut changes, mut from) = (Vec::new(), (0, 0));
    for anchor in anchors(old, new)
        .into_iter()
        .chain([(old.len(), new.len())])
    {
        if old[from.0..anchor.0] != new[from.1..anchor.1] {
            // With the anchors on either side, which no change can slide past.
            let start = (from.0.saturating_sub(1), from.1.saturating_sub(1));
            let stretch = (
                &old[start.0..old.len().min(anchor.0 + 1)],
                &new[start.1..new.len().min(anchor.1 + 1)],
            );
            let runs = only_run(stretch.0, stretch.1)
                .map_or_else(|| searched(stretch.0, stretch.1), |run| vec![run]);
            changes.extend(
                runs.into_iter()
                    .map(|run| run.shifted(skipped + start.0, skipped + start.1)),
            );
        }
        from = (anchor.0 + 1, anchor.1 + 1);
    }
    changes
}

/// How many lines the two start with, and end with, in common. Those may overlap.
fn same_at_the_ends(old: &[&[u8]], new: &[&[u8]]) -> (usize, usize) {
    let above = old.iter().zip(new).take_while(|(old, new)| old == new);
    let below = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(old, new)| old == new);
    (above.count(), below.count())
}

/// The most lines that stand once in each text, and in the same order, by their indexes in the two.
/// They cut a diff into stretches so short that most need no search.
fn anchors(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy, PartialEq)]
    enum Partner {
        None,
        One(usize),
        Unusable,
    }
    // For each old line with a word in it, the first line that has the same text.
    let mut first_of = HashMap::with_capacity(old.len());
    let mut firsts = Vec::with_capacity(old.len());
    let mut partners = vec![Partner::None; old.len()];
    for (at, line) in old.iter().enumerate() {
        let first = is_significant(line).then(|| *first_of.entry(*line).or_insert(at));
        if first != Some(at) {
            partners[first.unwrap_or(at)] = Partner::Unusable;
            partners[at] = Partner::Unusable;
        }
        firsts.push(first);
    }
    // Most new lines follow each other as they did, so comparing with the next old line saves the search.
    let mut next = 0;
    for (at, line) in new.iter().enumerate() {
        let first = if old.get(next) == Some(line) {
            next += 1;
            firsts[next - 1]
        } else {
            first_of
                .get(line)
                .copied()
                .inspect(|first| next = first + 1)
        };
        if let Some(first) = first {
            partners[first] = match partners[first] {
                Partner::None => Partner::One(at),
                _ => Partner::Unusable,
            };
        }
    }
    let pairs = partners
        .into_iter()
        .enumerate()
        .filter_map(|(old, partner)| match partner {
            Partner::One(new) => Some((old, new)),
            _ => None,
        });
    longest_rising(pairs.collect())
}

/// The longest selection of `pairs` in which the second numbers rise.
pub fn longest_rising(pairs: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    if pairs.is_sorted_by_key(|pair| pair.1) {
        return pairs;
    }
    // For each length, the pair on which a selection that long ends lowest; for each pair, the one before it.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        ends.splice(length..ends.len().min(length + 1), [index]);
    }
    let mut rising: Vec<_> = std::iter::successors(ends.last().copied(), |&index| before[index])
        .map(|index| pairs[index])
        .collect();
    rising.reverse();
    rising
}

/// The one run between the two, if it keeps no line and could be drawn nowhere else.
fn only_run(old: &[&[u8]], new: &[&[u8]]) -> Option<Change> {
    const MOST_COMPARISONS: usize = 400;
    let (above, below) = same_at_the_ends(old, new);
    // Where the two overlap, the run can slide.
    let (removed, added) = (
        old.get(above..old.len() - below)?,
        new.get(above..new.len() - below)?,
    );
    let is_plain = removed.len() * added.len() <= MOST_COMPARISONS
        && !removed.iter().any(|line| added.contains(line));
    is_plain.then(|| Change {
        old: above..above + removed.len(),
        new: above..above + added.len(),
    })
}

/// Git's histogram diff, with its indent heuristic.
fn searched(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let [old, new] = stand_ins([old, new]);
    let mut config = TextDiff::configure();
    runs(
        config
            .algorithm(Algorithm::Histogram)
            .indent_heuristic(true)
            .diff_lines(&old[..], &new[..])
            .ops(),
    )
}

/// For each side, a text that has exactly one line for each slice.
///
/// `similar` applies the indent heuristic only to a text that it splits into lines itself, at every LF and CR.
/// A slice may hold those anywhere, so `similar` never gets the slices. A stand-in has only what the
/// diff needs: the slice's indentation, a number that equal slices share, and an `x` unless the slice
/// is blank. The number is written in white space that has no width, so that a blank line stays blank.
fn stand_ins(sides: [&[&[u8]]; 2]) -> [Vec<u8>; 2] {
    const BINARY_DIGITS: [u8; 2] = *b"\x0b\x0c";
    let mut numbers = HashMap::with_capacity(sides[0].len());
    sides.map(|slices| {
        let mut text = Vec::new();
        for &slice in slices {
            let next = numbers.len() + 1;
            let number = *numbers.entry(slice).or_insert(next);
            text.extend_from_slice(indentation(slice));
            text.extend((0..=number.ilog2()).map(|bit| BINARY_DIGITS[number >> bit & 1]));
            if !slice.trim_ascii().is_empty() {
                text.push(b'x');
            }
            text.push(b'\n');
        }
        text
    })
}

fn runs(ops: &[DiffOp]) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for op in ops {
        let (old, new) = (
            old_at..old_at + op.old_range().len(),
            new_at..new_at + op.new_range().len(),
        );
        (old_at, new_at) = (old.end, new.end);
        if op.tag() != DiffTag::Equal {
            changes.push(Change { old, new });
        }
    }
    fused(changes)
}

/// Cuts two diffs of the same texts at the lines that both keep, and keep as the same new line.
/// Gives the runs that each has in each stretch. Either can stand in for the other there.
pub fn side_by_side<'c>(one: &'c [Change], other: &'c [Change]) -> Vec<[&'c [Change]; 2]> {
    let (sides, mut stretches) = ([one, other], Vec::new());
    let (mut first, mut next) = ([0; 2], [0; 2]);
    let (mut growth, mut old_end) = ([0; 2], 0);
    loop {
        let upcoming = (0..2).filter_map(|side| Some((side, sides[side].get(next[side])?)));
        let upcoming = upcoming.min_by_key(|(_, run)| run.old.start);
        let agree =
            upcoming.is_none_or(|(_, run)| growth[0] == growth[1] && run.old.start > old_end);
        if agree && first != next {
            stretches.push([0, 1].map(|side| &sides[side][first[side]..next[side]]));
            first = next;
        }
        let Some((side, run)) = upcoming else {
            return stretches;
        };
        growth[side] += run.new.len() as isize - run.old.len() as isize;
        old_end = old_end.max(run.old.end);
        next[side] += 1;
    }
}

/// Groups the runs that have only blank or punctuation-only lines between them: a reader sees one change.
pub fn joined<'c>(changes: &'c [Change], new_lines: &[&[u8]]) -> Vec<&'c [Change]> {
    changes
        .chunk_by(|above, below| {
            !new_lines[above.new.end..below.new.start]
                .iter()
                .any(|line| is_significant(line))
        })
        .collect()
}

/// Whether [`map_range`] also covers a change that only touches the range.
#[derive(PartialEq)]
pub enum Adjacent {
    Include,
    Exclude,
}

/// Widens `range`, on the old side of `changes`, until it cuts through no change. With
/// [`Adjacent::Include`], it also takes in a change that only touches it. Returns the widened range
/// as `old`, and the lines that correspond to it on the new side as `new`.
///
/// With one change that replaces `4..6` by `4..9`, the range `5..8` gives `4..8` and `4..11`.
pub fn map_range(changes: &[Change], range: &Range<usize>, adjacent: Adjacent) -> Change {
    let reach = usize::from(adjacent == Adjacent::Include);
    let first = changes.partition_point(|change| change.old.end + reach <= range.start);
    let count = changes[first..].partition_point(|change| change.old.start < range.end + reach);
    let mut old = range.clone();
    for change in &changes[first..first + count] {
        old = old.start.min(change.old.start)..old.end.max(change.old.end);
    }
    let on_new_side = |at: usize, changes_above: &[Change]| match changes_above.last() {
        Some(last) => at - last.old.end + last.new.end,
        None => at,
    };
    let start = on_new_side(old.start, &changes[..first]);
    let end = on_new_side(old.end, &changes[..first + count]);
    Change {
        old,
        new: start..end,
    }
}

/// Whether two ranges of lines overlap. An empty range is a gap between lines, and also collides with a
/// range that it touches.
pub fn collide(one: &Range<usize>, other: &Range<usize>) -> bool {
    let reach = usize::from(one.is_empty() || other.is_empty());
    one.start < other.end + reach && other.start < one.end + reach
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_lines(random: &mut fastrand::Rng) -> Vec<u8> {
        let kinds = random.u8(2..40);
        let line = |kind: u8| {
            if kind < 2 {
                ["\n", "}\n"][usize::from(kind)].to_owned()
            } else {
                format!("a{kind}\n")
            }
        };
        (0..random.usize(..25))
            .flat_map(|_| line(random.u8(..kinds)).into_bytes())
            .collect()
    }

    #[test]
    fn the_runs_stand_apart_and_turn_one_text_into_the_other() {
        for seed in crate::seeds::seeds(1500) {
            let mut random = fastrand::Rng::with_seed(seed);
            let [head, tail] = [(); 2].map(|()| b"same\n".repeat(random.usize(..2) * 140));
            let [old, new] =
                [(); 2].map(|()| [&head[..], &random_lines(&mut random), &tail].concat());
            let (mut lines, new_lines, runs) =
                (text::lines(&old), text::lines(&new), changes(&old, &new));
            assert!(
                runs.is_sorted_by(|above, below| above.old.end < below.old.start),
                "seed {seed}"
            );
            for Change { old, new } in runs.into_iter().rev() {
                assert!(!old.is_empty() || !new.is_empty(), "seed {seed}");
                lines.splice(old, new_lines[new].iter().copied());
            }
            assert_eq!(lines, new_lines, "seed {seed}");
        }
    }

    #[test]
    fn a_slice_is_one_item_whatever_line_breaks_it_holds() {
        let items: [&[u8]; 9] = [
            b"a\n", b"a", b"a\na\n", b"a\rb\n", b"", b"\n", b"\n\n", b" \n", b"\x0b",
        ];
        for seed in crate::seeds::seeds(500) {
            let mut random = fastrand::Rng::with_seed(seed);
            let [old, new] = [(); 2].map(|()| {
                let picks = (0..random.usize(..12)).map(|_| items[random.usize(..items.len())]);
                picks.collect::<Vec<_>>()
            });
            let mut patched = old.clone();
            for run in between(&old, &new).into_iter().rev() {
                patched.splice(run.old, new[run.new].iter().copied());
            }
            assert_eq!(patched, new, "seed {seed}");
        }
    }

    #[test]
    fn a_line_that_moves_past_repeated_ones_is_all_that_changes() {
        let block = "draw();\nstep();\n".repeat(20);
        let (old, new) = (
            format!("top\nsetup\n{block}end\n"),
            format!("top\n{block}setup\nend\n"),
        );
        let moved = [
            Change {
                old: 1..2,
                new: 1..1,
            },
            Change {
                old: 42..42,
                new: 41..42,
            },
        ];
        assert_eq!(changes(old.as_bytes(), new.as_bytes()), moved);
    }

    #[test]
    fn a_new_method_is_drawn_whole() {
        let method = |name: &str| format!("[Test]\nvoid {name}()\n{{\n    Run();\n}}\n\n");
        let (old, new) = (
            method("A") + &method("C"),
            method("A") + &method("B") + &method("C"),
        );
        assert_eq!(
            changes(old.as_bytes(), new.as_bytes()),
            [Change {
                old: 6..6,
                new: 6..12
            }]
        );
    }

    #[test]
    fn the_smaller_of_two_swapped_blocks_is_the_one_that_moves() {
        let moved = [
            Change {
                old: 0..1,
                new: 0..0,
            },
            Change {
                old: 4..4,
                new: 3..4,
            },
        ];
        assert_eq!(changes(b"a\nb\nc\nd\n", b"b\nc\nd\na\n"), moved);
    }
}
