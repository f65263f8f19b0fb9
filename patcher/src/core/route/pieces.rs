//! Splits a run of changed lines that concerns several layers into pieces that can be routed
//! separately.

use std::cmp::Ordering;
use std::ops::Range;

use crate::core::diff::Change;
use crate::core::stack::LayerId;

/// Splits `run` into pieces, from top to bottom.
///
/// `writers` has the layer that wrote each old line, and `named` the layer that the marker on each
/// new line names. The run stays whole unless one of the two lists has two different layers.
/// Otherwise the first of these rules that fits decides:
///
/// 1. A deletion is cut wherever the writer changes.
/// 2. If layers' lines are replaced by as many new lines, the lines are paired in order. The run is
///    cut wherever the writer or the named layer changes.
/// 3. The run is cut at its markers: see [`split_at_markers`].
///
/// This run is cut in two by the second rule, so each layer keeps its line:
///
/// ```text
/// -speed = 2;    written by `wind`      first piece
/// -rain = 1;     written by `storms`    second piece
/// +speed = 3;                           first piece
/// +rain = 5;                            second piece
/// ```
pub fn split(run: &Change, writers: &[Option<LayerId>], named: &[Option<LayerId>]) -> Vec<Change> {
    if !has_several_layers(writers) && !has_several_layers(named) {
        return vec![run.clone()];
    }
    let pieces: Vec<Change> = if named.is_empty() {
        equal_ranges(writers)
            .map(|old| Change { old, new: 0..0 })
            .collect()
    } else if writers.len() == named.len() && writers.iter().any(Option::is_some) {
        let pairs: Vec<_> = writers.iter().zip(named).collect();
        equal_ranges(&pairs)
            .map(|lines| Change {
                old: lines.clone(),
                new: lines,
            })
            .collect()
    } else {
        split_at_markers(&fill_gaps(writers), &fill_gaps(named))
    };
    pieces
        .into_iter()
        .map(|piece| piece.shifted(run.old.start, run.new.start))
        .collect()
}

/// Makes a piece of each stretch of new lines whose markers name one layer, and shares out the old
/// lines. `writers` has a layer for each old line and `named` for each new line, with the gaps
/// filled from neighbouring lines by [`fill_gaps`]. The pieces count from the start of the run.
///
/// If the markers name the old lines' writers in the same order, each piece replaces the lines of
/// its own layer. Otherwise one piece replaces all the old lines, and the others are insertions.
/// That is the piece of the lowest layer that is not below any writer, or failing that of the
/// lowest layer.
///
/// ```text
/// -speed = 2;                          written by `wind`, which lies between `calm` and `storms`
/// +rest();     // Tides(calm): why     an insertion
/// +speed = 9;  // Tides(storms): why   replaces `speed = 2;`, which `calm` cannot do
/// ```
fn split_at_markers(writers: &[Option<LayerId>], named: &[Option<LayerId>]) -> Vec<Change> {
    let old_parts: Vec<_> = equal_ranges(writers).collect();
    let new_parts: Vec<_> = equal_ranges(named).collect();
    let old_layers = old_parts.iter().map(|part| writers[part.start]);
    let new_layers = new_parts.iter().map(|part| named[part.start]);
    if old_layers.eq(new_layers) {
        let pairs = old_parts.into_iter().zip(new_parts);
        return pairs.map(|(old, new)| Change { old, new }).collect();
    }
    let highest_writer = writers.iter().max().copied().flatten();
    let replacing = (0..new_parts.len())
        .min_by_key(|&at| {
            let layer = named[new_parts[at].start];
            (layer < highest_writer, layer)
        })
        .unwrap_or(0);
    let end = writers.len();
    let pieces = new_parts.into_iter().enumerate().map(|(at, new)| {
        let old = match at.cmp(&replacing) {
            Ordering::Less => 0..0,
            Ordering::Equal => 0..end,
            Ordering::Greater => end..end,
        };
        Change { old, new }
    });
    pieces.collect()
}

fn has_several_layers(layers: &[Option<LayerId>]) -> bool {
    let mut layers = layers.iter().flatten();
    let first = layers.next();
    layers.any(|layer| Some(layer) != first)
}

/// Returns the ranges of neighbouring items that are equal: `[a, a, b]` gives `0..2` and `2..3`.
fn equal_ranges<T: PartialEq>(items: &[T]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    items.chunk_by(|a, b| a == b).map(move |chunk| {
        start += chunk.len();
        start - chunk.len()..start
    })
}

/// Gives each line without a layer the layer of the line above. Lines at the top get the first
/// layer that follows, so `[-, a, -, b, -]` becomes `[a, a, a, b, b]`.
fn fill_gaps(layers: &[Option<LayerId>]) -> Vec<Option<LayerId>> {
    let mut current = layers.iter().flatten().next().copied();
    layers
        .iter()
        .map(|layer| {
            current = layer.or(current);
            current
        })
        .collect()
}
