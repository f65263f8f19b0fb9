//! Layers that do not see each other, which only mods can be, must not change the same thing.

use super::Family;
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::weave::{Event, Lines, Weave};

pub const CLASH: Code = Code::problem("mod-clash");

struct Clashes<'a> {
    layers: &'a LayerSet,
    rules: &'a Rules,
    found: Vec<Diagnostic>,
}

impl Family {
    /// What keeps `layers` from being applied together.
    pub fn clashes(&self, layers: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let mut clashes = Clashes {
            layers,
            rules,
            found: self.without_ground(layers, rules),
        };
        for (index, weave) in self.weaves.iter().enumerate() {
            let touching = clashes.mods_touching(weave);
            if touching.len() > 1 {
                clashes.over_the_file(weave, &touching);
                clashes.over_lines(weave);
            }
            let Some(path) = weave.path_in(layers) else {
                continue;
            };
            for other in self.weaves[..index]
                .iter()
                .filter(|other| other.path_in(layers) == Some(path))
            {
                let [first, second] = [other, weave].map(|weave| {
                    weave
                        .layers()
                        .into_iter()
                        .rfind(|&layer| layers.contains(layer))
                });
                if let Some(pair) = first.zip(second) {
                    clashes
                        .found
                        .push(clashes.error(pair, "both put a file at", path));
                }
            }
        }
        clashes.found
    }
}

impl Clashes<'_> {
    fn mods_touching(&self, weave: &Weave) -> Vec<LayerId> {
        let is_shown_mod =
            |layer: &LayerId| self.layers.contains(*layer) && self.rules.stack[*layer].is_mod;
        if self
            .rules
            .stack
            .ids()
            .next_back()
            .is_none_or(|top| !self.rules.stack[top].is_mod)
        {
            return Vec::new();
        }
        weave.layers().into_iter().filter(is_shown_mod).collect()
    }

    fn independent(&self, a: LayerId, b: LayerId) -> bool {
        let stack = &self.rules.stack;
        self.layers.contains(a) && self.layers.contains(b) && !stack.sees(a, b) && !stack.sees(b, a)
    }

    fn error(&self, (a, b): (LayerId, LayerId), what: &str, path: &TreePath) -> Diagnostic {
        let (a, b) = (&self.rules.stack[a].name, &self.rules.stack[b].name);
        CLASH
            .error(format!("the mods `{a}` and `{b}` {what} `{path}`"))
            .in_file(self.rules.tree_file(path))
            .help(format!(
                "disable one, as in `patcher mod disable {b}`; an author can make one depend on the other, or list it under `conflicts`"
            ))
    }

    fn over_the_file(&mut self, weave: &Weave, touching: &[LayerId]) {
        let renames = |layer| {
            weave
                .events
                .iter()
                .any(|(by, event)| *by == layer && matches!(event, Event::Rename(_)))
        };
        let clash = weave.events.iter().find_map(|(layer, event)| {
            let other = touching.iter().find(|&&other| {
                self.independent(*layer, other)
                    && (*event == Event::Delete
                        || matches!(event, Event::Rename(_)) && renames(other))
            })?;
            Some((*layer, *other))
        });
        if let Some(pair) = clash {
            self.found.push(self.error(
                pair,
                "cannot both apply, as the first deletes, replaces or moves",
                weave.last_path(self.layers),
            ));
        }
    }

    fn over_lines(&mut self, weave: &Weave) {
        let Some(text) = weave.text() else { return };
        let mut previous = Vec::new();
        for index in 0..text.lines.len() {
            let mut pairs = self.removed_twice(text, index);
            pairs.extend(self.inserted_among_removed(text, index));
            for &pair in pairs.iter().filter(|pair| !previous.contains(*pair)) {
                // The lines as the two mods' authors saw them.
                let view = text.view(&self.rules.stack[pair.0].base);
                let path = weave.last_path(self.layers);
                let at = view.partition_point(|&shown| shown < index);
                let error = self.error(pair, "change the same lines of", path);
                self.found.push(error.quoting(
                    &self.rules.tree_file(path),
                    &text.slices(&view),
                    at,
                    "as it reads without the two",
                ));
            }
            previous = pairs;
        }
    }

    fn removed_twice(&self, text: &Lines, index: usize) -> Vec<(LayerId, LayerId)> {
        let removers = &text.lines[index].removed_by;
        let pairs = removers
            .iter()
            .flat_map(|&a| removers.iter().map(move |&b| (a, b)));
        pairs
            .filter(|&(a, b)| a < b && self.independent(a, b))
            .collect()
    }

    fn inserted_among_removed(&self, text: &Lines, index: usize) -> Option<(LayerId, LayerId)> {
        let adder = text.lines[index]
            .added_by
            .filter(|&layer| self.rules.stack[layer].is_mod && !text.lines[index].replaces)?;
        let base = &self.rules.stack[adder].base;
        let above = text.lines[..index]
            .iter()
            .rfind(|line| line.shows_in(base))?;
        let below = text.lines[index..]
            .iter()
            .find(|line| line.shows_in(base))?;
        let remover = above
            .removed_by
            .iter()
            .find(|&&layer| self.independent(adder, layer) && below.removed_by.contains(&layer))?;
        Some((adder, *remover))
    }
}
