//! Chooses between diffs that give the same edited file, but would send the edit to different
//! layers.

use std::ops::Range;

use crate::core::diff::Change;
use crate::core::markers::{MarkerKind, Markers};
use crate::core::weave::Splice;

/// The most lines by which a run is moved. It bounds the time spent on very repetitive text.
const MAX_SLIDE: usize = 100;

/// Moves each pure insertion or deletion up or down to the equivalent position with the best
/// [`score`]. Of equally good positions, the nearest wins.
///
/// A run can slide where the text repeats. Both of these diffs give the same file, but only the
/// second adds a complete block, and leaves the existing block alone:
///
/// ```text
///  // Tides start        +// Tides start
/// +rain();               +rain();
/// +// Tides end          +// Tides end
/// +// Tides start         // Tides start
///  wind();                wind();
///  // Tides end           // Tides end
/// ```
pub fn slide_runs(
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
        // At least one unchanged line has to stay between two runs.
        let top = runs[..index].last().map_or(0, |above| above.old.end + 1);
        let bottom = runs
            .get(index + 1)
            .map_or(old.len(), |below| below.old.start - 1);
        let up = (1..=run.old.start.saturating_sub(top).min(MAX_SLIDE))
            .take_while(|by| lines[range.start - by] == lines[range.end - by])
            .count();
        let down = (0..bottom.saturating_sub(run.old.end).min(MAX_SLIDE))
            .take_while(|by| lines[range.start + by] == lines[range.end + by])
            .count();
        if up + down == 0 {
            continue;
        }
        let moved = |by: isize| {
            let shift = |range: &Range<usize>| {
                range.start.saturating_add_signed(by)..range.end.saturating_add_signed(by)
            };
            Change {
                old: shift(&run.old),
                new: shift(&run.new),
            }
        };
        let best = (-(up as isize)..=down as isize)
            .max_by_key(|&by| (score(&moved(by), new, splice, markers), -by.abs()));
        runs[index] = moved(best.unwrap_or(0));
    }
}

/// Rates one position of a pure insertion or deletion. Higher is better.
///
/// A deletion scores 1 if one layer wrote all its lines. An insertion scores 2 if it puts back
/// exactly the lines that layers removed there, and 1 more if it adds no start or end marker
/// without its partner.
fn score(run: &Change, new: &[&[u8]], splice: &Splice, markers: &Markers) -> u8 {
    if run.new.is_empty() {
        return u8::from(splice.sole_writer(&run.old).is_some());
    }
    let text = &*splice.text;
    let removed = splice
        .weave_range(&run.old)
        .filter(|&index| !text.lines[index].removed_by.is_empty());
    let is_put_back = removed
        .map(|index| text.get(index))
        .eq(new[run.new.clone()].iter().copied());
    let open_blocks = markers
        .on(&run.new)
        .iter()
        .try_fold(0usize, |depth, marker| match marker.kind {
            MarkerKind::Line => Some(depth),
            MarkerKind::Start => Some(depth + 1),
            MarkerKind::End => depth.checked_sub(1),
        });
    2 * u8::from(is_put_back) + u8::from(open_blocks == Some(0))
}

/// Where two neighbouring blocks of lines swapped places, makes the diff move the block of the
/// higher layer.
///
/// A diff moves whichever block is shorter. Below, `wind` wrote the two `gust` lines and the user
/// moved them above the baseline's `draw();`. The diff on the left would have a layer delete and
/// add a line of the baseline. The one on the right only moves lines of `wind`:
///
/// ```text
/// -draw();        +gust(1);
///  gust(1);       +gust(2);
///  gust(2);        draw();
/// +draw();        -gust(1);
///                 -gust(2);
/// ```
///
/// The diff is only changed if every line that it kept is from a higher layer than every line that
/// it moved.
pub fn prefer_moving_higher_layers(
    runs: &mut [Change],
    old: &[&[u8]],
    new: &[&[u8]],
    splice: &Splice,
) {
    let writers = |lines: &Range<usize>| lines.clone().map(|at| splice.writer(at));
    for index in 1..runs.len() {
        let (above, below) = (runs[index - 1].clone(), runs[index].clone());
        let inserts_first = above.old.is_empty() && below.new.is_empty();
        let (inserted, deleted) = if inserts_first {
            (&above, &below)
        } else {
            (&below, &above)
        };
        let is_move = inserted.old.is_empty()
            && deleted.new.is_empty()
            && new[inserted.new.clone()] == old[deleted.old.clone()];
        let kept_old = above.old.end..below.old.start;
        let kept_new = above.new.end..below.new.start;
        if !is_move || writers(&kept_old).min() <= writers(&deleted.old).max() {
            continue;
        }
        let delete_kept = |at: usize| Change {
            old: kept_old.clone(),
            new: at..at,
        };
        let insert_kept = |at: usize| Change {
            old: at..at,
            new: kept_new.clone(),
        };
        (runs[index - 1], runs[index]) = if inserts_first {
            (delete_kept(above.new.start), insert_kept(below.old.end))
        } else {
            (insert_kept(above.old.start), delete_kept(below.new.end))
        };
    }
}
