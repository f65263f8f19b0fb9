//! Finds the layers' changes on some lines of the tree, and cuts them free of the rest.

use std::ops::Range;

use super::Take;
use crate::core::diagnostic::Result;
use crate::core::diff::Change;
use crate::core::place::{self, Indivisible};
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
    /// All lines that it removes or adds.
    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        self.removed.iter().chain(&self.added).copied()
    }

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

    /// Fails if one of its lines that `view` shows is not named.
    fn require_named(
        &self,
        view: &[usize],
        is_named: &[bool],
    ) -> std::result::Result<(), Indivisible> {
        let lines: Vec<usize> = (self.added.iter())
            .filter_map(|index| view.binary_search(index).ok())
            .collect();
        if lines.iter().all(|&line| is_named[view[line]]) {
            return Ok(());
        }
        Err(Indivisible(lines[0]..lines[lines.len() - 1] + 1))
    }

    /// Cuts the change where `is_named` changes, as far as it can be cut.
    fn pieces(&self, text: &Lines, is_named: &[bool]) -> Vec<Self> {
        let is_mixed = self
            .added
            .iter()
            .any(|&index| is_named[index] != is_named[self.added[0]]);
        if !is_mixed {
            return vec![self.clone()];
        }
        let parts = place::parts(&text.slices(&self.removed), &text.slices(&self.added));
        // Deleted lines go with the line above them.
        let is_same_piece = |above: &Change, below: &Change| {
            let [above, below] =
                [above.new.end, below.new.end].map(|end| is_named[self.added[end.max(1) - 1]]);
            above == below
        };
        let pieces = parts.chunk_by(is_same_piece).map(|parts| {
            let (first, last) = (&parts[0], &parts[parts.len() - 1]);
            Self {
                removed: self.removed[first.old.start..last.old.end].to_vec(),
                added: self.added[first.new.start..last.new.end].to_vec(),
            }
        });
        pieces.collect()
    }
}

/// Puts the new lines of each piece above the lines that later pieces replace, so that they are in order
/// whichever pieces a view has.
fn interleave(order: &mut [usize], pieces: &[Part]) {
    for (index, [piece, next]) in pieces.array_windows().enumerate() {
        let place = |line: usize| order.iter().position(|&at| at == line).unwrap_or_default();
        let mut later = pieces[index + 1..].iter().flat_map(|later| &later.removed);
        let Some(&replaced_later) = later.next() else {
            return;
        };
        let [to, start, end] = [replaced_later, piece.added[0], next.added[0]].map(place);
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
    ) -> Result<Weave> {
        let (mut old, stack) = (weave.clone(), &self.rules.stack);
        let path = weave.last_path(self.shown).clone();
        let Some((text, was)) = weave.text_mut().zip(old.text()) else {
            return Ok(old);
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
                    let pieces = change.pieces(was, &is_named);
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
                            piece
                                .require_named(&view, &is_named)
                                .map_err(|change| change.refusal(&self.rules.tree_file(&path)))?;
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
        Ok(old)
    }
}
