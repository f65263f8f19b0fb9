//! Finds mods that cannot be applied together.
//!
//! A *mod* is a layer that is an add-on to the fork. Two mods are *independent* if neither has the
//! other in its base, the layers that it was written against. They may change different lines of
//! one file, but they clash in these cases:
//!
//! - Both remove or replace the same line, or one inserts between two lines that the other removes.
//! - One deletes or replaces a file that the other changes, or both rename it.
//! - Both put a file at the same path.

use super::Family;
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::weave::{Event, Lines, Weave};

pub const CLASH: Code = Code::problem("mod-clash");

struct ClashFinder<'a> {
    layers: &'a LayerSet,
    rules: &'a Rules,
    found: Vec<Diagnostic>,
}

impl Family {
    /// Returns an error for each reason why `layers` cannot be applied together: two of them clash,
    /// or one builds on a layer that is left out.
    pub fn clashes(&self, layers: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let mut finder = ClashFinder {
            layers,
            rules,
            found: self.missing_layer_errors(layers, rules),
        };
        for (index, weave) in self.weaves.iter().enumerate() {
            let mods = finder.mods_touching(weave);
            if mods.len() > 1 {
                finder.check_file_events(weave, &mods);
                finder.check_lines(weave);
            }
            finder.check_path(weave, &self.weaves[..index]);
        }
        finder.found
    }
}

impl ClashFinder<'_> {
    /// Returns the mods among the layers that do anything to the file.
    fn mods_touching(&self, weave: &Weave) -> Vec<LayerId> {
        let stack = &self.rules.stack;
        // Mods come last in the stack. Without any, the lines need not be scanned.
        if stack.ids().next_back().is_none_or(|top| !stack[top].is_mod) {
            return Vec::new();
        }
        let mut mods = weave.layers();
        mods.retain(|&layer| self.layers.contains(layer) && stack[layer].is_mod);
        mods
    }

    /// Reports each of the `earlier` weaves that ends up at the same path as `weave`.
    fn check_path(&mut self, weave: &Weave, earlier: &[Weave]) {
        let layers = self.layers;
        let Some(path) = weave.path_in(layers) else {
            return;
        };
        let top_layer = |weave: &Weave| weave.layers().into_iter().rfind(|&by| layers.contains(by));
        for other in earlier {
            if other.path_in(layers) == Some(path)
                && let Some(pair) = top_layer(other).zip(top_layer(weave))
            {
                self.found
                    .push(self.error(pair, "both put a file at", path));
            }
        }
    }

    fn are_independent(&self, a: LayerId, b: LayerId) -> bool {
        let stack = &self.rules.stack;
        self.layers.contains(a) && self.layers.contains(b) && !stack.sees(a, b) && !stack.sees(b, a)
    }

    fn error(&self, (a, b): (LayerId, LayerId), what: &str, path: &TreePath) -> Diagnostic {
        let (a, b) = (&self.rules.stack[a].name, &self.rules.stack[b].name);
        CLASH
            .error(format!("the mods `{a}` and `{b}` {what} `{path}`"))
            .in_file(self.rules.tree_file(path))
            .help(format!(
                "disable one of the mods, for example with `patcher mod disable {b}`. If you are \
                 a mod's author, make it depend on the other mod, or list the other mod under \
                 `conflicts`"
            ))
    }

    /// Reports a mod that deletes or replaces the file while an independent one of `mods` changes
    /// it, or two independent mods that both rename it. A mod may rename a file whose lines another
    /// changes.
    fn check_file_events(&mut self, weave: &Weave, mods: &[LayerId]) {
        let renames = |layer| {
            weave
                .events
                .iter()
                .any(|(by, event)| *by == layer && matches!(event, Event::Rename(_)))
        };
        let clash = weave.events.iter().find_map(|(layer, event)| {
            let other = mods.iter().find(|&&other| {
                self.are_independent(*layer, other)
                    && (*event == Event::Delete
                        || matches!(event, Event::Rename(_)) && renames(other))
            })?;
            Some((*layer, *other))
        });
        if let Some(pair) = clash {
            self.found.push(self.error(
                pair,
                "cannot be used together, because the first one deletes, replaces or moves",
                weave.last_path(self.layers),
            ));
        }
    }

    /// Reports independent mods that change the same lines, once for each stretch of such lines.
    fn check_lines(&mut self, weave: &Weave) {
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
                    "this is the file without either mod",
                ));
            }
            previous = pairs;
        }
    }

    /// Returns the pairs of independent mods that both remove or replace the line at `index`.
    fn removed_twice(&self, text: &Lines, index: usize) -> Vec<(LayerId, LayerId)> {
        let removers = &text.lines[index].removed_by;
        let pairs = removers
            .iter()
            .flat_map(|&a| removers.iter().map(move |&b| (a, b)));
        pairs
            .filter(|&(a, b)| a < b && self.are_independent(a, b))
            .collect()
    }

    /// If a mod inserted the line at `index` between two lines that an independent mod removes,
    /// returns the two mods.
    ///
    /// ```text
    /// open();     removed by the mod `quiet`
    /// log();      inserted by the mod `trace`, and would be left on its own
    /// close();    removed by the mod `quiet`
    /// ```
    fn inserted_among_removed(&self, text: &Lines, index: usize) -> Option<(LayerId, LayerId)> {
        let adder = text.lines[index]
            .added_by
            .filter(|&layer| self.rules.stack[layer].is_mod && !text.lines[index].is_replacement)?;
        let base = &self.rules.stack[adder].base;
        let above = text.lines[..index]
            .iter()
            .rfind(|line| line.shows_in(base))?;
        let below = text.lines[index..]
            .iter()
            .find(|line| line.shows_in(base))?;
        let remover = above.removed_by.iter().find(|&&layer| {
            self.are_independent(adder, layer) && below.removed_by.contains(&layer)
        })?;
        Some((adder, *remover))
    }
}
