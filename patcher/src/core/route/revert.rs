//! Recognises an edit that puts the baseline's lines back where layers had changed them.
//!
//! Such a *revert* deletes the change from those layers. It does not become a second change that
//! cancels the first. If `wind` changed `speed = 1;` to `speed = 2;`, `storms` changed that to
//! `speed = 3;`, and the user writes `speed = 1;` again, then both layers lose their hunk.

use std::ops::Range;

use super::Router;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::weave::Splice;

pub(super) struct Revert {
    /// The layers that lose their change at this place, in stack order. Never empty.
    pub layers: Vec<LayerId>,
    /// The weave's indexes of the baseline's lines that become visible again.
    restored: Vec<usize>,
}

/// A line of the weave that a shown layer removed.
#[derive(Clone, Copy)]
pub(super) struct RemovedLine {
    /// The line's index in the weave.
    pub index: usize,
    /// `None` for a line of the baseline.
    writer: Option<LayerId>,
    pub remover: LayerId,
}

/// Returns the lines that `shown` layers removed among the view's lines `old`, or directly above or
/// below them.
pub(super) fn removed_lines(
    splice: &Splice,
    old: &Range<usize>,
    shown: &LayerSet,
) -> impl Iterator<Item = RemovedLine> {
    splice.weave_range(old).filter_map(|index| {
        let line = &splice.text.lines[index];
        let remover = *line.removed_by.iter().find(|&&by| shown.contains(by))?;
        line.was_added_within(shown).then_some(RemovedLine {
            index,
            writer: line.added_by,
            remover,
        })
    })
}

/// Returns the revert that has the same effect as replacing the view's lines `old` with `new`, if
/// any.
///
/// Every old line must have been written by a layer. These sets of layers are tried in turn:
///
/// 1. The writers of the old lines.
/// 2. Those writers, and every layer that removed lines here.
/// 3. If `old` is empty, each layer that removed lines here, alone.
///
/// Each set is first [extended](with_overwritten_layers) by the layers whose lines it removed. It
/// fits if undoing all that its layers did here gives exactly `new`. It is refused if their change
/// continues beyond `old`, if another layer removed one of their lines here, or if
/// [`Router::may_revert`] forbids it.
pub(super) fn find(
    router: &Router,
    splice: &Splice,
    old: &Range<usize>,
    new: &[&[u8]],
) -> Option<Revert> {
    let writers: LayerSet = old
        .clone()
        .map(|at| splice.writer(at))
        .collect::<Option<_>>()?;
    let removed: Vec<RemovedLine> = removed_lines(splice, old, &router.choices.shown).collect();
    let removers = || removed.iter().map(|line| line.remover);
    let mut candidates = vec![writers.clone(), writers.iter().chain(removers()).collect()];
    if old.is_empty() {
        candidates.extend(removers().map(|remover| LayerSet::from_iter([remover])));
    }
    candidates.dedup();
    candidates.into_iter().find_map(|layers| {
        let layers = with_overwritten_layers(layers, &removed);
        let restored = removed
            .iter()
            .filter(|line| line.writer.is_none() && layers.contains(line.remover));
        let revert = Revert {
            layers: layers.iter().collect(),
            restored: restored.map(|line| line.index).collect(),
        };
        let fits = !revert.layers.is_empty()
            && !continues_beyond(&layers, splice, old)
            && !is_built_on(&layers, &removed)
            && splice.text.slices(&revert.restored) == new
            && router.may_revert(&revert.layers);
        fits.then_some(revert)
    })
}

/// Adds to `layers` every layer whose line one of them removed, repeatedly. Otherwise the revert
/// would bring back that layer's line, and not the baseline's.
fn with_overwritten_layers(mut layers: LayerSet, removed: &[RemovedLine]) -> LayerSet {
    while let Some(lower) = removed.iter().find_map(|line| {
        let writer = line.writer?;
        (layers.contains(line.remover) && !layers.contains(writer)).then_some(writer)
    }) {
        layers.insert(lower);
    }
    layers
}

/// Whether one of `layers` also wrote the line just above or below `old`. The edit then undoes only
/// a part of that layer's change.
fn continues_beyond(layers: &LayerSet, splice: &Splice, old: &Range<usize>) -> bool {
    let neighbours = old.start.checked_sub(1).into_iter().chain([old.end]);
    neighbours
        .filter_map(|at| splice.writer(at))
        .any(|writer| layers.contains(writer))
}

/// Whether another layer removed a line that one of `layers` wrote. Its patch needs that line.
fn is_built_on(layers: &LayerSet, removed: &[RemovedLine]) -> bool {
    removed.iter().any(|line| {
        !layers.contains(line.remover) && line.writer.is_some_and(|writer| layers.contains(writer))
    })
}

impl Revert {
    /// Whether the restored lines would come after all the lines that `splice` has been given so
    /// far.
    pub fn keeps_line_order(&self, splice: &Splice) -> bool {
        let first = self.restored.first();
        first.is_none_or(|&index| index >= splice.min_insert_index)
    }

    /// Erases the layers' lines at the view's lines `old`, and makes the baseline's lines visible
    /// again.
    pub fn apply(&self, splice: &mut Splice, old: &Range<usize>) {
        for index in splice.weave_range(old) {
            let line = &mut splice.text.lines[index];
            if line.added_by.is_some_and(|by| self.layers.contains(&by)) {
                splice.erase(index);
            } else if self.restored.contains(&index) {
                line.removed_by.retain(|by| !self.layers.contains(by));
                splice.min_insert_index = index + 1;
            }
        }
    }
}
