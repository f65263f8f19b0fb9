//! Splits a run that concerns several layers into pieces that each concern one.

use std::ops::Range;

use crate::core::diff::Change;
use crate::core::stack::LayerId;

type Owner = Option<LayerId>;

/// `writers` has an item for each old line of the run, `named` for each new line.
pub fn split(run: &Change, writers: &[Owner], named: &[Owner]) -> Vec<Change> {
    let is_mixed = |layers: &[Owner]| {
        layers
            .iter()
            .flatten()
            .any(|layer| Some(layer) != layers.iter().flatten().next())
    };
    let piece = |old: Range<usize>, new: Range<usize>| Change {
        old: run.old.start + old.start..run.old.start + old.end,
        new: run.new.start + new.start..run.new.start + new.end,
    };
    if !is_mixed(writers) && !is_mixed(named) {
        return vec![run.clone()];
    }
    if named.is_empty() {
        return stretches(writers).map(|old| piece(old, 0..0)).collect();
    }
    if writers.len() == named.len() && !writers.iter().all(Option::is_none) {
        let pairs: Vec<_> = writers.iter().zip(named).collect();
        return stretches(&pairs)
            .map(|pair| piece(pair.clone(), pair))
            .collect();
    }
    // A marker speaks for the lines below it, up to the next one.
    let (named, writers) = (filled(named), filled(writers));
    let (new, old): (Vec<_>, Vec<_>) = (stretches(&named).collect(), stretches(&writers).collect());
    if new
        .iter()
        .map(|part| named[part.start])
        .eq(old.iter().map(|part| writers[part.start]))
    {
        return old
            .into_iter()
            .zip(new)
            .map(|(old, new)| piece(old, new))
            .collect();
    }
    // The old lines go with the lowest layer that can see them all.
    let highest = writers.iter().max().copied().flatten();
    let rank = |part: &Range<usize>| (named[part.start] < highest, named[part.start]);
    let taker = (0..new.len()).min_by_key(|&at| rank(&new[at])).unwrap_or(0);
    let old_for = |at: usize| if at <= taker { 0 } else { writers.len() }..if at < taker { 0 } else { writers.len() };
    new.into_iter()
        .enumerate()
        .map(|(at, new)| piece(old_for(at), new))
        .collect()
}

/// The ranges over which `items` stays the same.
fn stretches<T: PartialEq>(items: &[T]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    items.chunk_by(|a, b| a == b).map(move |chunk| {
        start += chunk.len();
        start - chunk.len()..start
    })
}

/// Gives each line without a layer that of the line above, or at the top the first that follows.
fn filled(layers: &[Owner]) -> Vec<Owner> {
    let mut current = layers.iter().flatten().next().copied();
    layers
        .iter()
        .map(|layer| {
            current = layer.or(current);
            current
        })
        .collect()
}
