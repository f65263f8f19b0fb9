//! The lines of a woven text file, and the ways to read a view of them.

use std::borrow::Cow;
use std::ops::Range;

use crate::core::diff::Change;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{Form, Text};

/// All the lines that a text file has in any layer, in file order.
///
/// An `index` here is a position in `lines`. A `view` is the ascending list of the indexes of the
/// lines that are visible with some set of layers.
#[derive(Clone, Debug)]
pub struct Lines {
    pub form: Form,
    pub lines: Vec<Line>,
    /// The text of all lines. A line that does not end in an LF is followed by one here, which lies
    /// outside its range.
    buffer: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Line {
    /// Where the line's text lies in [`Lines::buffer`].
    text: Range<usize>,
    /// How many CRs stand before the line's LF on disk.
    pub crs: u32,
    /// The line's *writer*; `None` for a line of the baseline.
    pub added_by: Option<LayerId>,
    /// There can be several, since mods that do not depend on each other can remove the same line.
    pub removed_by: Vec<LayerId>,
    /// Whether the line was added in place of removed lines above it, and not just inserted.
    /// Another layer's insertion must not come between those lines and this one.
    pub is_replacement: bool,
    /// Whether the line is part of a conflict that was drawn for a failed hunk, other than the
    /// hunk's own new lines. The patches of higher layers are matched as if it were not there.
    pub only_shows_conflict: bool,
}

impl Line {
    /// Whether the baseline or one of `layers` added the line. It may have been removed since.
    pub fn was_added_within(&self, layers: &LayerSet) -> bool {
        self.added_by.is_none_or(|layer| layers.contains(layer))
    }

    /// Whether the line is in the file once `layers` are applied.
    pub fn shows_in(&self, layers: &LayerSet) -> bool {
        self.was_added_within(layers)
            && !self.removed_by.iter().any(|&layer| layers.contains(layer))
    }
}

impl Lines {
    pub fn new(text: Text, added_by: Option<LayerId>) -> Self {
        let lines = text.line_ranges().zip(&text.crs).map(|(range, &crs)| Line {
            text: range,
            crs,
            added_by,
            removed_by: Vec::new(),
            is_replacement: false,
            only_shows_conflict: false,
        });
        let mut woven = Self {
            form: text.form,
            lines: lines.collect(),
            buffer: text.body,
        };
        // Ends the buffer with an LF even if the file has none.
        woven.push_text(&[]);
        woven
    }

    /// Appends a line's text to the buffer, and returns its range there.
    fn push_text(&mut self, text: &[u8]) -> Range<usize> {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(text);
        if self.buffer.last() != Some(&b'\n') {
            self.buffer.push(b'\n');
        }
        start..start + text.len()
    }

    /// Makes a line that `layer` adds. The caller inserts it into `lines`.
    pub fn new_line(&mut self, text: &[u8], layer: LayerId, crs: u32) -> Line {
        Line {
            text: self.push_text(text),
            crs,
            added_by: Some(layer),
            removed_by: Vec::new(),
            is_replacement: false,
            only_shows_conflict: false,
        }
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.buffer[self.lines[index].text.clone()]
    }

    /// Changes a line's text in every layer that has it.
    pub fn set(&mut self, index: usize, text: &[u8]) {
        self.lines[index].text = self.push_text(text);
    }

    /// Returns the indexes of the lines that are in the file once `layers` are applied.
    pub fn view(&self, layers: &LayerSet) -> Vec<usize> {
        let mut view = Vec::with_capacity(self.lines.len());
        for (index, line) in self.lines.iter().enumerate() {
            if line.shows_in(layers) {
                view.push(index);
            }
        }
        view
    }

    /// Returns the runs of changed lines that turn the view `below` into the view `above`.
    ///
    /// It compares indexes and not text, so the runs are exactly those of the layers' patches. For
    /// example, `[0, 1, 4]` and `[0, 2, 3, 4]` give one run, which replaces `1..2` with `1..3`.
    pub fn changes(below: &[usize], above: &[usize]) -> Vec<Change> {
        let (mut runs, mut old, mut new) = (Vec::new(), 0, 0);
        while old < below.len() || new < above.len() {
            let start = (old, new);
            while below.get(old) != above.get(new) {
                let next = |view: &[usize], at: usize| view.get(at).copied().unwrap_or(usize::MAX);
                if next(below, old) < next(above, new) {
                    old += 1
                } else {
                    new += 1
                }
            }
            if start != (old, new) {
                runs.push(Change {
                    old: start.0..old,
                    new: start.1..new,
                });
            }
            (old, new) = (old + 1, new + 1);
        }
        runs
    }

    /// Returns the text of each line of `view`, as it was added.
    pub fn slices(&self, view: &[usize]) -> Vec<&[u8]> {
        view.iter().map(|&index| self.get(index)).collect()
    }

    /// Like [`Lines::slices`], but every line except the last ends in an LF. The two differ where a
    /// layer appends to a file that has no final newline.
    pub fn read(&self, view: &[usize]) -> Vec<&[u8]> {
        let mut lines = self.slices(view);
        for (line, &index) in lines
            .iter_mut()
            .zip(view)
            .rev()
            .skip(1)
            .filter(|(line, _)| !line.ends_with(b"\n"))
        {
            *line = &self.buffer[self.lines[index].text.start..=self.lines[index].text.end];
        }
        lines
    }

    /// Like [`Lines::body`], but does not copy if the view is the file as it was created.
    pub fn borrowed_body(&self, view: &[usize]) -> Cow<'_, [u8]> {
        let mut ranges = view.iter().map(|&index| &self.lines[index].text);
        match ranges.try_fold(0, |end, next| (next.start == end).then_some(next.end)) {
            Some(end) => self.buffer[..end].into(),
            None => self.body(view).into(),
        }
    }

    /// Joins the lines of `view` into one text.
    pub fn body(&self, view: &[usize]) -> Vec<u8> {
        let mut body = Vec::with_capacity(self.buffer.len());
        // Most neighbours in the view are neighbours in the buffer too, and are copied in one go.
        let adjoin = |&above: &usize, &below: &usize| {
            self.lines[above].text.end == self.lines[below].text.start
                && self.get(above).ends_with(b"\n")
        };
        for run in view.chunk_by(adjoin) {
            // A last line without a newline can be followed by another layer's line.
            if body.last().is_some_and(|&byte| byte != b'\n') {
                body.push(b'\n');
            }
            body.extend_from_slice(
                &self.buffer
                    [self.lines[run[0]].text.start..self.lines[run[run.len() - 1]].text.end],
            );
        }
        body
    }

    /// Returns the text as `layers` leave it, together with its encoding and line ends.
    pub fn text_in(&self, layers: &LayerSet) -> Text {
        let view = self.view(layers);
        let crs = view.iter().map(|&index| self.lines[index].crs).collect();
        Text::new(self.form, self.body(&view), crs)
    }

    /// Returns the 1-based number of the line at `index` once `layers` are applied. For a line that
    /// is not visible then, this is the number that it would have.
    pub fn line_number(&self, index: usize, layers: &LayerSet) -> usize {
        1 + self.lines[..index]
            .iter()
            .filter(|line| line.shows_in(layers))
            .count()
    }
}
