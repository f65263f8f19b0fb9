//! One file through all layers: every line that any of them had, with who added and removed it.
//!
//! The file as a set of layers leaves it, its *view*, is a filter on that list. So changing a low
//! layer needs no step for those above: their patches are diffs between two views.

use std::borrow::Cow;
use std::ops::Range;

use super::diff::Change;
use super::file::{Content, File, Mode};
use super::path::TreePath;
use super::stack::{LayerId, LayerSet, Stack};
use super::text::{Form, Text, TextRule, Unencodable, inherited_end};

#[derive(Clone, Debug)]
pub struct Weave {
    /// `None` for a file of the baseline.
    pub creator: Option<LayerId>,
    /// Where the file started, and with what mode.
    pub path: TreePath,
    pub mode: Mode,
    /// The file that the creator stores this one against.
    pub copied_from: Option<TreePath>,
    pub rule: TextRule,
    pub body: Body,
    /// In stack order.
    pub events: Vec<(LayerId, Event)>,
}

#[derive(Clone, Debug)]
pub enum Body {
    Text(Lines),
    /// A binary file or a link. No layer changes one: it deletes it and creates another.
    Opaque(Content),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Rename(TreePath),
    SetMode(Mode),
    Delete,
}

#[derive(Clone, Debug)]
pub struct Lines {
    pub form: Form,
    pub lines: Vec<Line>,
    /// An LF follows each text that has none of its own.
    store: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Line {
    text: Range<usize>,
    pub crs: u32,
    /// `None` for a line of the baseline.
    pub added_by: Option<LayerId>,
    pub removed_by: Vec<LayerId>,
    /// It took the place of the lines before it, so nothing may come between them.
    pub replaces: bool,
    /// It stands in a drawn conflict, and is not of the side that the failed hunk wants.
    pub is_scaffolding: bool,
}

impl Line {
    pub fn was_added_within(&self, layers: &LayerSet) -> bool {
        self.added_by.is_none_or(|layer| layers.contains(layer))
    }

    pub fn shows_in(&self, layers: &LayerSet) -> bool {
        self.was_added_within(layers)
            && !self.removed_by.iter().any(|&layer| layers.contains(layer))
    }
}

impl Weave {
    pub fn new(creator: Option<LayerId>, path: TreePath, file: &File, rule: TextRule) -> Self {
        let body = match file.text(rule) {
            Some(text) => Body::Text(Lines::new(text, creator)),
            None => Body::Opaque(file.content.clone()),
        };
        Self {
            creator,
            path,
            mode: file.mode,
            copied_from: None,
            rule,
            body,
            events: Vec::new(),
        }
    }

    /// The file's path in a view; `None` where it does not exist.
    pub fn path_in(&self, layers: &LayerSet) -> Option<&TreePath> {
        let exists = self.creator.is_none_or(|layer| layers.contains(layer))
            && self.deleter(layers).is_none();
        exists.then(|| self.last_path(layers))
    }

    /// The file's path in a view, or the one it had when it was deleted.
    pub fn last_path(&self, layers: &LayerSet) -> &TreePath {
        let renamed = self
            .events_in(layers)
            .rev()
            .find_map(|(_, event)| match event {
                Event::Rename(path) => Some(path),
                _ => None,
            });
        renamed.unwrap_or(&self.path)
    }

    pub fn mode_in(&self, layers: &LayerSet) -> Mode {
        let set = self
            .events_in(layers)
            .rev()
            .find_map(|(_, event)| match event {
                Event::SetMode(mode) => Some(*mode),
                _ => None,
            });
        set.unwrap_or(self.mode)
    }

    pub fn deleter(&self, layers: &LayerSet) -> Option<LayerId> {
        self.events_in(layers)
            .find(|(_, event)| *event == Event::Delete)
            .map(|(layer, _)| *layer)
    }

    pub fn events_in(
        &self,
        layers: &LayerSet,
    ) -> impl DoubleEndedIterator<Item = &(LayerId, Event)> {
        self.events
            .iter()
            .filter(|(layer, _)| layers.contains(*layer))
    }

    pub fn record(&mut self, layer: LayerId, event: Event) {
        let at = self
            .events
            .partition_point(|(earlier, _)| *earlier <= layer);
        self.events.insert(at, (layer, event));
    }

    pub fn text(&self) -> Option<&Lines> {
        match &self.body {
            Body::Text(lines) => Some(lines),
            Body::Opaque(_) => None,
        }
    }

    pub fn text_mut(&mut self) -> Option<&mut Lines> {
        match &mut self.body {
            Body::Text(lines) => Some(lines),
            Body::Opaque(_) => None,
        }
    }

    pub fn file_in(&self, layers: &LayerSet) -> Result<File, Unencodable> {
        let content = match &self.body {
            Body::Text(lines) => {
                let view = lines.view(layers);
                lines
                    .form
                    .encode(
                        &lines.read(&view),
                        view.iter().map(|&index| lines.lines[index].crs),
                    )?
                    .into()
            }
            Body::Opaque(content) => content.clone(),
        };
        Ok(File {
            mode: self.mode_in(layers),
            content,
        })
    }

    /// The text of a view; `None` for a binary file or a link.
    pub fn body_in(&self, layers: &LayerSet) -> Option<Vec<u8>> {
        self.text().map(|text| text.body(&text.view(layers)))
    }

    /// Whether its BOM and line ends come from the baseline, so that changing them is no edit.
    pub fn inherits_style(&self) -> bool {
        (self.creator.is_none() || self.copied_from.is_some())
            && self.rule != TextRule::Exact
            && self.text().is_some()
    }

    /// The layers that do anything to the file, in stack order.
    pub fn layers(&self) -> Vec<LayerId> {
        let mut layers: LayerSet = self
            .creator
            .into_iter()
            .chain(self.events.iter().map(|(layer, _)| *layer))
            .collect();
        for line in self.text().map_or(&[][..], |text| &text.lines) {
            if let Some(layer) = line.added_by {
                layers.insert(layer);
            }
            for &layer in &line.removed_by {
                layers.insert(layer);
            }
        }
        layers.iter().collect()
    }
}

impl Lines {
    pub fn new(text: Text, added_by: Option<LayerId>) -> Self {
        let lines = text.line_ranges().zip(&text.crs).map(|(range, &crs)| Line {
            text: range,
            crs,
            added_by,
            removed_by: Vec::new(),
            replaces: false,
            is_scaffolding: false,
        });
        let mut woven = Self {
            form: text.form,
            lines: lines.collect(),
            store: text.body,
        };
        woven.keep(&[]);
        woven
    }

    /// Adds a line's text to the store, and says where it is.
    fn keep(&mut self, text: &[u8]) -> Range<usize> {
        let start = self.store.len();
        self.store.extend_from_slice(text);
        if self.store.last() != Some(&b'\n') {
            self.store.push(b'\n');
        }
        start..start + text.len()
    }

    /// A line that is still to be put among `lines`.
    pub fn new_line(&mut self, text: &[u8], layer: LayerId, crs: u32) -> Line {
        Line {
            text: self.keep(text),
            crs,
            added_by: Some(layer),
            removed_by: Vec::new(),
            replaces: false,
            is_scaffolding: false,
        }
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.store[self.lines[index].text.clone()]
    }

    /// Changes a line's text in every layer that has it.
    pub fn set(&mut self, index: usize, text: &[u8]) {
        self.lines[index].text = self.keep(text);
    }

    /// The indexes of the lines that show.
    pub fn view(&self, layers: &LayerSet) -> Vec<usize> {
        let mut view = Vec::with_capacity(self.lines.len());
        for (index, line) in self.lines.iter().enumerate() {
            if line.shows_in(layers) {
                view.push(index);
            }
        }
        view
    }

    /// The runs that turn one view into another, as the layers between them drew their changes.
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

    pub fn slices(&self, view: &[usize]) -> Vec<&[u8]> {
        view.iter().map(|&index| self.get(index)).collect()
    }

    /// The lines of [`Lines::body`]: unlike in [`Lines::slices`], only the last can lack its LF.
    pub fn read(&self, view: &[usize]) -> Vec<&[u8]> {
        let mut lines = self.slices(view);
        for (line, &index) in lines
            .iter_mut()
            .zip(view)
            .rev()
            .skip(1)
            .filter(|(line, _)| !line.ends_with(b"\n"))
        {
            *line = &self.store[self.lines[index].text.start..=self.lines[index].text.end];
        }
        lines
    }

    /// [`Lines::body`], without a copy for the file as it started.
    pub fn borrowed_body(&self, view: &[usize]) -> Cow<'_, [u8]> {
        let mut ranges = view.iter().map(|&index| &self.lines[index].text);
        match ranges.try_fold(0, |end, next| (next.start == end).then_some(next.end)) {
            Some(end) => self.store[..end].into(),
            None => self.body(view).into(),
        }
    }

    pub fn body(&self, view: &[usize]) -> Vec<u8> {
        let mut body = Vec::with_capacity(self.store.len());
        // Most lines lie in the store as they do in the view, and are copied together.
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
                &self.store[self.lines[run[0]].text.start..self.lines[run[run.len() - 1]].text.end],
            );
        }
        body
    }

    pub fn text_in(&self, layers: &LayerSet) -> Text {
        let view = self.view(layers);
        let crs = view.iter().map(|&index| self.lines[index].crs).collect();
        Text::new(self.form, self.body(&view), crs)
    }

    /// The number, from 1, that the line at `index` has or would have in a view.
    pub fn line_number(&self, index: usize, layers: &LayerSet) -> usize {
        1 + self.lines[..index]
            .iter()
            .filter(|line| line.shows_in(layers))
            .count()
    }
}

/// Changes one view of a weave from top to bottom. Indexes hold until [`Splice::finish`].
pub struct Splice<'a> {
    pub text: &'a mut Lines,
    pub view: Vec<usize>,
    shown: &'a LayerSet,
    stack: &'a Stack,
    /// Each goes before the line of that index.
    inserts: Vec<(usize, Line)>,
    erased: Vec<usize>,
    /// Later lines go no higher than this index.
    pub floor: usize,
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
            floor: 0,
        }
    }

    /// The indexes from just after the shown line above `old` to the shown line below it.
    pub fn region(&self, old: &Range<usize>) -> Range<usize> {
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

    /// Has `layer` replace the view's lines `old`.
    pub fn replace(&mut self, layer: LayerId, old: Range<usize>, new: &[&[u8]]) {
        let mut replaces = false;
        for index in self.view[old.clone()].iter().copied() {
            let line = &mut self.text.lines[index];
            if line.added_by == Some(layer) {
                replaces |= line.replaces;
                self.erased.push(index);
            } else {
                replaces = true;
                line.removed_by.push(layer);
            }
        }
        let position = if old.is_empty() {
            self.insertion_point(layer, &old)
        } else {
            self.view[old.end - 1] + 1
        };
        self.floor = self.floor.max(position);
        for (nth, content) in new.iter().enumerate() {
            let crs = inherited_end(
                |at| Some(self.text.lines[*self.view.get(at)?].crs),
                &old,
                nth,
            );
            let line = Line {
                replaces,
                ..self.text.new_line(content, layer, crs)
            };
            self.inserts.push((self.floor, line));
        }
    }

    /// [`Splice::replace`] with a drawn conflict, whose last side has `wanted` lines.
    pub fn draw(&mut self, layer: LayerId, old: Range<usize>, conflict: &[&[u8]], wanted: usize) {
        self.replace(layer, old, conflict);
        for (from_end, (_, line)) in self
            .inserts
            .iter_mut()
            .rev()
            .take(conflict.len())
            .enumerate()
        {
            line.is_scaffolding = !(1..=wanted).contains(&from_end);
        }
    }

    /// The index of the line before which `layer` would insert at the empty range `old`.
    ///
    /// Unseen layers may have lines in the same gap. An insertion goes after their replacements
    /// of the line above, and mods that insert at one place stand in name order.
    pub fn insertion_point(&self, layer: LayerId, old: &Range<usize>) -> usize {
        let gap = self.region(old);
        let comes_first = |line: &Line| {
            line.added_by
                .filter(|&other| !self.shown.contains(other))
                .is_some_and(|other| {
                    let (ours, theirs) = (&self.stack[layer], &self.stack[other]);
                    line.replaces || ours.is_mod && theirs.is_mod && theirs.name < ours.name
                })
        };
        gap.clone()
            .rfind(|&index| comes_first(&self.text.lines[index]))
            .map_or(gap.start, |index| index + 1)
    }

    /// Takes a line out of the weave, and so out of every layer.
    pub fn erase(&mut self, index: usize) {
        self.erased.push(index);
    }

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
