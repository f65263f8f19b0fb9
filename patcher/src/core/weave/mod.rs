//! A weave is one file through all layers: every line that any layer had, with who added and
//! removed it.
//!
//! Suppose that the layer `wind` changes a line of the baseline, and `storms` adds a line below it:
//!
//! ```text
//! line          added by   removed by
//! tick();       baseline
//! speed = 1;    baseline   wind
//! speed = 2;    wind
//! thunder();    storms
//! ```
//!
//! A *view* is the file as some set of layers leaves it, and is a filter on that list. The view of
//! `wind` alone is `tick();` and `speed = 2;`. A layer's patch is the diff between the view of the
//! layers below it and the view that includes it. So after a change to a low layer, the patches of
//! the higher layers are simply written again.

mod lines;
mod splice;

pub use self::lines::{Line, Lines};
pub use self::splice::Splice;
use super::file::{Content, File, Mode};
use super::path::TreePath;
use super::stack::{LayerId, LayerSet};
use super::text::{TextRule, Unencodable};

/// One file, with everything that the layers do to it.
#[derive(Clone, Debug)]
pub struct Weave {
    /// The layer that adds the file; `None` for a file of the baseline.
    pub creator: Option<LayerId>,
    /// The path before any layer renames the file.
    pub path: TreePath,
    /// The mode before any layer changes it.
    pub mode: Mode,
    /// For a file that its creator stores as a patch against another file: the path of that file.
    pub copied_from: Option<TreePath>,
    /// How the file's bytes are decoded.
    pub rule: TextRule,
    pub body: Body,
    /// What the layers do to the file as a whole, in stack order.
    pub events: Vec<(LayerId, Event)>,
}

#[derive(Clone, Debug)]
pub enum Body {
    Text(Lines),
    /// A binary file or a link. To change one, a layer deletes its weave and creates another.
    Opaque(Content),
}

/// A change to a file other than to its lines.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Rename(TreePath),
    SetMode(Mode),
    Delete,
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

    /// Returns the file's path once `layers` are applied, or `None` if the file does not exist
    /// then.
    pub fn path_in(&self, layers: &LayerSet) -> Option<&TreePath> {
        let exists = self.creator.is_none_or(|layer| layers.contains(layer))
            && self.deleter(layers).is_none();
        exists.then(|| self.last_path(layers))
    }

    /// Like [`Weave::path_in`], but a deleted file keeps the last path that it had.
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

    /// For a disk without run bits, where a layer is known to clear this file's: concludes that the
    /// baseline's file has one. The layer's change would otherwise look like none, and be dropped.
    pub fn assume_run_bit(&mut self) {
        let is_mode_known = self.creator.is_some()
            || self
                .events
                .iter()
                .any(|(_, event)| matches!(event, Event::SetMode(_)));
        if !is_mode_known && self.mode == Mode::Regular {
            self.mode = Mode::Executable;
        }
    }

    /// Returns the lowest of `layers` that deletes the file.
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

    /// Adds an event of `layer`, keeping the events in stack order.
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

    /// Returns the file as `layers` leave it, in its own encoding and with its own line ends.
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

    /// Returns the decoded text as `layers` leave it, or `None` for a binary file or a link.
    pub fn body_in(&self, layers: &LayerSet) -> Option<Vec<u8>> {
        self.text().map(|text| text.body(&text.view(layers)))
    }

    /// Whether the BOM and line ends come from the baseline's file, or from the source of a copy.
    /// Patches do not record them then, so saving the file with others does not count as an edit.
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
