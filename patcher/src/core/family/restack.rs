//! Adapts a family to a stack whose layers were reordered, renamed, joined or removed.

use std::collections::BTreeMap;

use super::Family;
use super::dependence::Dependence;
use crate::core::diagnostic::Result;
use crate::core::rules::Rules;
use crate::core::same_code::Allowed;
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::text;
use crate::core::weave::Weave;

/// Each layer's id in the new stack, by its id in the old one. A layer that is not listed is
/// removed.
type Mapping = BTreeMap<LayerId, LayerId>;

impl Family {
    /// Returns the places where a layer builds on another that the `new` stack removes, or no
    /// longer has in that layer's base.
    ///
    /// A layer that deletes a file must also stay above the layers that change it, but those may be
    /// removed.
    pub fn broken_dependences(
        &self,
        old: &Stack,
        new: &Stack,
        mapping: &Mapping,
    ) -> Vec<Dependence> {
        let deletions = self
            .deletions_after_changes(old)
            .into_iter()
            .filter(|found| mapping.contains_key(&found.lower));
        let all = self.dependences(old).into_iter().chain(deletions);
        let broken =
            all.filter(
                |found| match (mapping.get(&found.upper), mapping.get(&found.lower)) {
                    (Some(&upper), Some(&lower)) => !new.sees(upper, lower),
                    (upper, _) => upper.is_some(),
                },
            );
        broken.collect()
    }

    /// Replaces every layer id in the family by its new one, and drops all the work of removed
    /// layers.
    ///
    /// If two layers become one and both have a patch for a file, the patch of the layer in
    /// `absorbed` moves to [`Family::former_patches`], and the other is kept.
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

    /// Replaces the layer name `old` with `new` in all markers that layers added:
    /// `// Tides(old): why` becomes `// Tides(new): why`.
    pub fn rename_in_markers(&mut self, old: &str, new: &str, rules: &Rules) -> Result<()> {
        for weave in &mut self.weaves {
            for layer in weave.layers() {
                weave.rename_in_markers(layer, |_, name| name == old, new, rules)?;
            }
        }
        Ok(())
    }
}

impl Weave {
    /// Replaces the layer name with `new` in some of the markers on lines that `layer` added, and
    /// returns whether there were any. `is_outdated` picks them, given the line's index in the
    /// weave and the name.
    ///
    /// Fails if the text turns out to have changed in any other way.
    pub fn rename_in_markers(
        &mut self,
        layer: LayerId,
        is_outdated: impl Fn(usize, &str) -> bool,
        new: &str,
        rules: &Rules,
    ) -> Result<bool> {
        let through = rules.stack.through(layer);
        let path = self.last_path(&through).clone();
        let Some((markers, text)) = rules.markers.as_ref().zip(self.text_mut()) else {
            return Ok(false);
        };
        let view = text.view(&through);
        let body = text.body(&view);
        let starts = text::starts_of(&text::lines(&body));
        let mut has_renamed = false;
        // Backwards, so that renaming one marker does not move an earlier one on the same line.
        for marker in markers.scan(&path, &body).all.into_iter().rev() {
            let index = view[marker.line];
            let Some((name, range)) = marker.layer else {
                continue;
            };
            if !is_outdated(index, &name) || text.lines[index].added_by != Some(layer) {
                continue;
            }
            let line_start = starts[marker.line];
            let mut line = text.get(index).to_vec();
            line.splice(
                range.start - line_start..range.end - line_start,
                new.bytes(),
            );
            text.set(index, &line);
            has_renamed = true;
        }
        if has_renamed {
            let renaming = Allowed {
                layer_name: Some(new),
                ..Allowed::default()
            };
            renaming.check_text(&path, &body, &text.body(&view), rules)?;
        }
        Ok(has_renamed)
    }
}
