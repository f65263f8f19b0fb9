//! Finds the layers' changes on some lines of the tree, and cuts them free of the rest.

use std::ops::Range;

use super::Take;
use crate::core::route::{Action, Routed};
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::weave::{Lines, Weave};

/// Some of one layer's work, by indexes into the weave.
#[derive(Clone)]
pub struct Part {
    removed: Vec<usize>,
    added: Vec<usize>,
}

/// Each run of lines that `layer` replaces, adds or removes.
pub fn changes_of(text: &Lines, layer: LayerId, stack: &Stack) -> Vec<Part> {
    let (below, above) = (
        text.view(&stack[layer].base),
        text.view(&stack.through(layer)),
    );
    let runs = Lines::changes(&below, &above).into_iter();
    runs.map(|run| Part {
        removed: below[run.old].to_vec(),
        added: above[run.new].to_vec(),
    })
    .collect()
}

impl Part {
    pub fn action(&self, text: &Lines, shown: &LayerSet) -> Action {
        let first = self
            .added
            .iter()
            .chain(&self.removed)
            .next()
            .copied()
            .unwrap_or_default();
        Action::Lines {
            line: text.line_number(first, shown),
            added: self.added.len(),
            removed: self.removed.len(),
        }
    }

    pub fn relabel(&self, text: &mut Lines, from: LayerId, into: LayerId) {
        for &index in &self.added {
            text.lines[index].added_by = Some(into);
        }
        for &index in &self.removed {
            text.lines[index]
                .removed_by
                .iter_mut()
                .filter(|layer| **layer == from)
                .for_each(|layer| *layer = into);
        }
    }

    /// An insertion, or a run that replaces line for line, is cut where `is_named` changes. Any other stays whole.
    fn pieces(&self, is_named: &[bool]) -> Vec<Self> {
        let is_paired =
            self.removed.len() == self.added.len() && self.removed.last() < self.added.first();
        if !is_paired && !self.removed.is_empty() {
            return vec![self.clone()];
        }
        let mut removed = self.removed.iter().copied();
        let stretches = self.added.chunk_by(|&a, &b| is_named[a] == is_named[b]);
        stretches
            .map(|added| Self {
                removed: removed.by_ref().take(added.len()).collect(),
                added: added.to_vec(),
            })
            .collect()
    }
}

/// Puts the lines of each piece right after those that it replaces, so that they are in order whichever pieces a view has.
fn interleave(order: &mut [usize], pieces: &[Part]) {
    for [piece, next] in pieces.array_windows() {
        let place = |line: usize| {
            order
                .iter()
                .position(|&index| index == line)
                .unwrap_or_default()
        };
        let Some(&last_removed) = piece.removed.last() else {
            return;
        };
        let (to, start, end) = (
            place(last_removed) + 1,
            place(piece.added[0]),
            place(next.added[0]),
        );
        if to <= start && start <= end {
            order[to..end].rotate_right(end - start);
        }
    }
}

impl Take<'_> {
    /// `ranges` count lines of the shown view. Gives the weave with its old labels, in its new order.
    pub(super) fn take_lines(
        &self,
        weave: &mut Weave,
        ranges: &[Range<usize>],
        moved: &mut Vec<Routed>,
    ) -> Weave {
        let (mut old, stack) = (weave.clone(), &self.rules.stack);
        let path = weave.last_path(self.shown).clone();
        let Some((text, was)) = weave.text_mut().zip(old.text()) else {
            return old;
        };
        let view = was.view(self.shown);
        let spans = |reach: usize| {
            let start = |range: &Range<usize>| {
                range.start.checked_sub(reach).map_or(0, |line| {
                    view.get(line).map_or(usize::MAX, |index| index + reach)
                })
            };
            let end = |range: &Range<usize>| {
                (range.end + reach)
                    .checked_sub(1)
                    .map_or(0, |line| view.get(line).copied().unwrap_or(usize::MAX))
            };
            ranges
                .iter()
                .map(|range| start(range)..end(range))
                .collect::<Vec<_>>()
        };
        let mut order: Vec<usize> = (0..was.lines.len()).collect();
        let first = moved.len();
        // A deletion counts if it lies between two of the lines, or beside them when nothing else does.
        for spans in [spans(0), spans(1)] {
            let mut is_named = vec![false; was.lines.len()];
            ranges
                .iter()
                .flat_map(|range| &view[range.clone()])
                .for_each(|&index| is_named[index] = true);
            // From the top down: a line that a named one replaced is named too.
            for layer in old
                .layers()
                .into_iter()
                .rev()
                .filter(|&layer| self.shown.contains(layer))
            {
                for change in changes_of(was, layer, stack) {
                    let pieces = change.pieces(&is_named);
                    if self.is_source(layer) {
                        interleave(&mut order, &pieces);
                    }
                    for piece in pieces {
                        let is_within = piece.added.is_empty()
                            && spans.iter().any(|span| span.contains(&piece.removed[0]));
                        if !is_within && !piece.added.iter().any(|&index| is_named[index]) {
                            continue;
                        }
                        piece
                            .removed
                            .iter()
                            .for_each(|&index| is_named[index] = true);
                        if self.is_source(layer) {
                            piece.relabel(text, layer, self.into);
                            moved.push(Routed {
                                path: path.clone(),
                                layer,
                                action: piece.action(was, self.shown),
                                undoes: false,
                            });
                        }
                    }
                }
            }
            if moved.len() > first
                || is_named
                    .iter()
                    .zip(&was.lines)
                    .any(|(&is_named, line)| is_named && line.added_by.is_some())
            {
                break;
            }
        }
        for text in [Some(text), old.text_mut()].into_iter().flatten() {
            text.lines = order
                .iter()
                .map(|&index| text.lines[index].clone())
                .collect();
        }
        old
    }
}
