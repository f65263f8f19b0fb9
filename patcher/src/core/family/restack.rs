//! Carries a family over to a stack whose layers were reordered, renamed, joined or removed.

use std::collections::BTreeMap;

use super::Family;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::text;
use crate::core::weave::{Event, Lines, Weave};

/// Where each layer is in the new stack; a layer that is absent is removed.
type Mapping = BTreeMap<LayerId, LayerId>;

impl Family {
    /// The first case of a layer that builds on another which it would no longer have below it.
    pub fn broken_dependency(
        &self,
        old: &Stack,
        new: &Stack,
        mapping: &Mapping,
    ) -> Option<(LayerId, LayerId, &TreePath)> {
        let is_broken =
            |&(upper, lower): &(LayerId, LayerId)| match (mapping.get(&upper), mapping.get(&lower))
            {
                (Some(&upper), Some(&lower)) => !new.sees(upper, lower),
                (upper, _) => upper.is_some(),
            };
        self.weaves.iter().find_map(|weave| {
            let (upper, lower) = dependencies(weave, old)
                .into_iter()
                .find(is_broken)
                .or_else(|| {
                    // A file can be deleted whatever became of the layers that changed it, but not before they do.
                    let deleter = weave
                        .events
                        .iter()
                        .find(|(_, event)| *event == Event::Delete)?
                        .0;
                    let changers = weave
                        .layers()
                        .into_iter()
                        .filter(|layer| mapping.contains_key(layer) && old.sees(deleter, *layer));
                    changers.map(|changer| (deleter, changer)).find(is_broken)
                })?;
            Some((upper, lower, weave.last_path(&old[upper].base)))
        })
    }

    /// Where two layers become one and both patch a file, the patch of the `absorbed` one gives way.
    pub fn relabel(&mut self, mapping: &Mapping, absorbed: &LayerSet) {
        let survives =
            |layer: Option<LayerId>| layer.is_none_or(|layer| mapping.contains_key(&layer));
        self.weaves.retain(|weave| survives(weave.creator));
        for weave in &mut self.weaves {
            weave.creator = weave.creator.map(|layer| mapping[&layer]);
            weave.events = weave
                .events
                .drain(..)
                .filter_map(|(layer, event)| Some((*mapping.get(&layer)?, event)))
                .collect();
            weave.events.sort_by_key(|(layer, _)| *layer);
            let Some(text) = weave.text_mut() else {
                continue;
            };
            text.lines.retain(|line| survives(line.added_by));
            for line in &mut text.lines {
                line.added_by = line.added_by.map(|layer| mapping[&layer]);
                line.removed_by = line
                    .removed_by
                    .iter()
                    .filter_map(|layer| mapping.get(layer).copied())
                    .collect();
            }
        }
        let mut patches: Vec<_> = std::mem::take(&mut self.patches).into_iter().collect();
        patches.sort_by_key(|((layer, _), _)| !absorbed.contains(*layer));
        for ((layer, path), patch) in patches {
            let Some(key) = mapping.get(&layer).map(|&new| (new, path)) else {
                continue;
            };
            self.former_patches.extend(
                self.patches
                    .insert(key.clone(), patch)
                    .map(|former| (key, former)),
            );
        }
    }

    /// Makes the layers' markers that name `old` name `new`.
    pub fn rename_in_markers(&mut self, old: &str, new: &str, rules: &Rules) {
        let Some(markers) = &rules.markers else {
            return;
        };
        for weave in &mut self.weaves {
            for layer in weave.layers() {
                let through = rules.stack.through(layer);
                let path = weave.last_path(&through).clone();
                let Some(text) = weave.text_mut() else {
                    continue;
                };
                let view = text.view(&through);
                let body = text.body(&view);
                let lines = text::lines(&body);
                // From the right, so that two on one line do not shift each other.
                for marker in markers.scan(&path, &body).all.into_iter().rev() {
                    let index = view[marker.line];
                    let Some((_, name)) = marker.layer.filter(|(name, _)| {
                        name == old && text.lines[index].added_by == Some(layer)
                    }) else {
                        continue;
                    };
                    let line_start: usize =
                        lines[..marker.line].iter().map(|line| line.len()).sum();
                    let mut line = text.get(index).to_vec();
                    line.splice(name.start - line_start..name.end - line_start, new.bytes());
                    text.set(index, &line);
                }
            }
        }
    }
}

/// Pairs of a layer and one whose work on this file it needs.
fn dependencies(weave: &Weave, stack: &Stack) -> Vec<(LayerId, LayerId)> {
    let mut pairs: Vec<_> = weave
        .creator
        .into_iter()
        .flat_map(|creator| {
            weave
                .layers()
                .into_iter()
                .map(move |layer| (layer, creator))
        })
        .collect();
    if let Some(text) = weave.text() {
        for (index, line) in text.lines.iter().enumerate() {
            let Some(adder) = line.added_by else { continue };
            pairs.extend(line.removed_by.iter().map(|&remover| (remover, adder)));
            if index == 0 || text.lines[index - 1].added_by != Some(adder) {
                pairs
                    .extend(writer_around(text, index, adder, stack).map(|writer| (adder, writer)));
            }
        }
    }
    pairs
}

/// The layer that wrote the lines on both sides of one that `adder` inserted.
fn writer_around(text: &Lines, index: usize, adder: LayerId, stack: &Stack) -> Option<LayerId> {
    let base = &stack[adder].base;
    let above = text.lines[..index]
        .iter()
        .rfind(|line| line.shows_in(base))?
        .added_by?;
    (text.lines[index..]
        .iter()
        .find(|line| line.shows_in(base))?
        .added_by
        == Some(above))
    .then_some(above)
}
