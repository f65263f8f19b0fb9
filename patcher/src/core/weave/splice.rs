//! Records a layer's edits in the lines of a weave.

use std::ops::Range;

use super::{Line, Lines};
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::text::inherited_end;

/// A batch of edits to one view of a weave.
///
/// The edits must be made from the top of the file down. Lines are only inserted and erased in
/// [`Splice::finish`], so until then every position refers to the text as it was at the start.
pub struct Splice<'a> {
    pub text: &'a mut Lines,
    /// The weave's index of each line of the text that is being edited.
    pub view: Vec<usize>,
    shown: &'a LayerSet,
    stack: &'a Stack,
    /// New lines, each with the index of the line before which it goes.
    inserts: Vec<(usize, Line)>,
    /// The indexes of the lines that are to be dropped from the weave.
    erased: Vec<usize>,
    /// Further new lines are inserted at this index or after it, which keeps them in order.
    pub min_insert_index: usize,
}

impl<'a> Splice<'a> {
    pub fn new(text: &'a mut Lines, shown: &'a LayerSet, stack: &'a Stack) -> Self {
        Self {
            view: text.view(shown),
            text,
            shown,
            stack,
            inserts: Vec::new(),
            erased: Vec::new(),
            min_insert_index: 0,
        }
    }

    /// Returns the layer that added the view's line `at`. It is `None` for a line of the baseline,
    /// and past the end of the view.
    pub fn writer(&self, at: usize) -> Option<LayerId> {
        self.text.lines[*self.view.get(at)?].added_by
    }

    /// Returns the layer that added all of the view's lines `old`, if there are any and one layer
    /// did.
    pub fn sole_writer(&self, old: &Range<usize>) -> Option<LayerId> {
        let mut writers = old.clone().map(|at| self.writer(at));
        let first = writers.next()??;
        writers.all(|writer| writer == Some(first)).then_some(first)
    }

    /// Returns the weave's indexes for the view's lines `old`, together with all the invisible
    /// lines between the visible line above `old` and the visible line below it.
    pub fn weave_range(&self, old: &Range<usize>) -> Range<usize> {
        let start = old
            .start
            .checked_sub(1)
            .map_or(0, |above| self.view[above] + 1);
        start
            ..self
                .view
                .get(old.end)
                .copied()
                .unwrap_or(self.text.lines.len())
    }

    /// Records that `layer` replaces the view's lines `old` with `new`.
    ///
    /// An old line that `layer` itself added is erased from the weave. Any other is marked as
    /// removed by `layer`.
    pub fn replace(&mut self, layer: LayerId, old: Range<usize>, new: &[&[u8]]) {
        let mut is_replacement = false;
        for index in self.view[old.clone()].iter().copied() {
            let line = &mut self.text.lines[index];
            if line.added_by == Some(layer) {
                is_replacement |= line.is_replacement;
                self.erased.push(index);
            } else {
                is_replacement = true;
                line.removed_by.push(layer);
            }
        }
        let position = if old.is_empty() {
            self.insertion_point(layer, &old)
        } else {
            self.view[old.end - 1] + 1
        };
        self.min_insert_index = self.min_insert_index.max(position);
        for (nth, content) in new.iter().enumerate() {
            let crs = inherited_end(
                |at| Some(self.text.lines[*self.view.get(at)?].crs),
                &old,
                nth,
            );
            let mut line = self.text.new_line(content, layer, crs);
            line.is_replacement = is_replacement;
            self.inserts.push((self.min_insert_index, line));
        }
    }

    /// Like [`Splice::replace`], where the new lines are a conflict with its markers.
    ///
    /// The `hunk_lines` lines before the closing marker are the failed hunk's new side. All the
    /// other lines get [`Line::only_shows_conflict`].
    pub fn replace_with_conflict(
        &mut self,
        layer: LayerId,
        old: Range<usize>,
        conflict: &[&[u8]],
        hunk_lines: usize,
    ) {
        self.replace(layer, old, conflict);
        let inserted = self.inserts.iter_mut().rev().take(conflict.len());
        for (from_end, (_, line)) in inserted.enumerate() {
            line.only_shows_conflict = !(1..=hunk_lines).contains(&from_end);
        }
    }

    /// Returns the weave's index at which `layer` inserts lines into the gap `old`, an empty range
    /// of the view.
    ///
    /// Layers that the view leaves out may have lines in the same gap. The insertion goes before
    /// those, with two exceptions. It goes after lines that replace the line above, and mods that
    /// insert at the same place are ordered by name. So if the mod `bees` inserts below `a();`:
    ///
    /// ```text
    /// a();      removed by the mod `zoo`
    /// a(1);     `zoo`'s replacement for it
    /// ant();    inserted by the mod `ants`
    ///           <- the lines of `bees` go here
    /// cat();    inserted by the mod `cats`
    /// ```
    pub fn insertion_point(&self, layer: LayerId, old: &Range<usize>) -> usize {
        let gap = self.weave_range(old);
        let comes_first = |line: &Line| {
            line.added_by
                .filter(|&other| !self.shown.contains(other))
                .is_some_and(|other| {
                    let (ours, theirs) = (&self.stack[layer], &self.stack[other]);
                    line.is_replacement || ours.is_mod && theirs.is_mod && theirs.name < ours.name
                })
        };
        gap.clone()
            .rfind(|&index| comes_first(&self.text.lines[index]))
            .map_or(gap.start, |index| index + 1)
    }

    /// Drops the line at the weave's `index`, so that no layer has it any more.
    pub fn erase(&mut self, index: usize) {
        self.erased.push(index);
    }

    /// Carries out the insertions and erasures.
    pub fn finish(mut self) {
        self.erased.sort_unstable();
        let mut inserts = self.inserts.into_iter().peekable();
        let old = std::mem::take(&mut self.text.lines);
        self.text.lines.reserve(old.len() + inserts.len());
        for (index, line) in old.into_iter().enumerate() {
            while let Some((_, new)) = inserts.next_if(|(before, _)| *before <= index) {
                self.text.lines.push(new);
            }
            if self.erased.binary_search(&index).is_err() {
                self.text.lines.push(line);
            }
        }
        self.text.lines.extend(inserts.map(|(_, line)| line));
    }
}
