//! In repetitive text a diff can draw one insertion or deletion at several places. All give the
//! same file, but not the same owner, so this picks the place that the weave and the markers favour.

use crate::core::diff::Change;
use crate::core::markers::{MarkerKind, Markers};
use crate::core::weave::Splice;

/// Further than this, a slide would only cost time.
const MAX_SLIDE: usize = 100;

pub fn slide(
    runs: &mut [Change],
    old: &[&[u8]],
    new: &[&[u8]],
    splice: &Splice,
    markers: &Markers,
) {
    for index in 0..runs.len() {
        let run = runs[index].clone();
        let (lines, range) = match (run.old.is_empty(), run.new.is_empty()) {
            (true, false) => (new, &run.new),
            (false, true) => (old, &run.old),
            _ => continue,
        };
        let room_above = run.old.start
            - index
                .checked_sub(1)
                .map_or(0, |above| runs[above].old.end + 1)
                .min(run.old.start);
        let room_below = runs
            .get(index + 1)
            .map_or(old.len(), |below| below.old.start - 1)
            .saturating_sub(run.old.end);
        let up = (1..=room_above.min(MAX_SLIDE))
            .take_while(|by| lines[range.start - by] == lines[range.end - by])
            .count();
        let down = (0..room_below.min(MAX_SLIDE))
            .take_while(|by| lines[range.start + by] == lines[range.end + by])
            .count();
        if up + down == 0 {
            continue;
        }
        let moved = |by: isize| {
            let shift = |range: &std::ops::Range<usize>| {
                range.start.saturating_add_signed(by)..range.end.saturating_add_signed(by)
            };
            Change {
                old: shift(&run.old),
                new: shift(&run.new),
            }
        };
        let best = (-(up as isize)..=down as isize)
            .max_by_key(|&by| (merit(&moved(by), new, splice, markers), -by.abs()));
        runs[index] = moved(best.unwrap_or(0));
    }
}

/// A layer's block that moves past a few older lines is shorter drawn as a move of those. This draws it as its own.
pub fn move_the_layers_lines(runs: &mut [Change], old: &[&[u8]], new: &[&[u8]], splice: &Splice) {
    let writers = |lines: std::ops::Range<usize>| {
        lines.map(|line| splice.text.lines[splice.view[line]].added_by)
    };
    for index in 1..runs.len() {
        let (above, below) = (runs[index - 1].clone(), runs[index].clone());
        let is_down = above.old.is_empty() && below.new.is_empty();
        let (inserted, deleted) = if is_down {
            (&above, &below)
        } else {
            (&below, &above)
        };
        let is_move = inserted.old.is_empty()
            && deleted.new.is_empty()
            && new[inserted.new.clone()] == old[deleted.old.clone()];
        let (was, is) = (
            above.old.end..below.old.start,
            above.new.end..below.new.start,
        );
        if !is_move || writers(was.clone()).min() <= writers(deleted.old.clone()).max() {
            continue;
        }
        let (start, end) = (
            (above.old.start, above.new.start),
            (below.old.end, below.new.end),
        );
        (runs[index - 1], runs[index]) = if is_down {
            (
                Change {
                    old: was,
                    new: start.1..start.1,
                },
                Change {
                    old: end.0..end.0,
                    new: is,
                },
            )
        } else {
            (
                Change {
                    old: start.0..start.0,
                    new: is,
                },
                Change {
                    old: was,
                    new: end.1..end.1,
                },
            )
        };
    }
}

fn merit(run: &Change, new: &[&[u8]], splice: &Splice, markers: &Markers) -> u8 {
    let text = &*splice.text;
    if run.new.is_empty() {
        let writer = |at: usize| text.lines[splice.view[at]].added_by;
        return u8::from(
            writer(run.old.start).is_some()
                && run
                    .old
                    .clone()
                    .all(|at| writer(at) == writer(run.old.start)),
        );
    }
    let removed = splice
        .region(&run.old)
        .filter(|&index| !text.lines[index].removed_by.is_empty());
    let is_put_back = removed
        .map(|index| text.get(index))
        .eq(new[run.new.clone()].iter().copied());
    let depth = markers
        .on(&run.new)
        .iter()
        .try_fold(0usize, |depth, marker| match marker.kind {
            MarkerKind::Line => Some(depth),
            MarkerKind::Start => Some(depth + 1),
            MarkerKind::End => depth.checked_sub(1),
        });
    2 * u8::from(is_put_back) + u8::from(depth == Some(0))
}
