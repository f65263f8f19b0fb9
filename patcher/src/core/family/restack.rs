//! Carries a family over to a stack whose layers were reordered, renamed, joined or removed.

use std::collections::BTreeMap;

use super::Family;
use super::dependence::Dependence;
use crate::core::diagnostic::Result;
use crate::core::rules::Rules;
use crate::core::same_code::Allowed;
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::text;
use crate::core::weave::Weave;

/// Where each layer is in the new stack; a layer that is absent is removed.
type Mapping = BTreeMap<LayerId, LayerId>;

impl Family {
    /// Where layers build on others that they would no longer have below them.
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
    /// Has those markers of `layer` name `new` that `is_outdated` picks, by index and name. Says whether there were any.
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
        let (starts, mut has_renamed) = (text::starts_of(&text::lines(&body)), false);
        // From the right, so that two on one line do not shift each other.
        for marker in markers.scan(&path, &body).all.into_iter().rev() {
            let index = view[marker.line];
            let Some((_, name)) = marker.layer.filter(|(name, _)| {
                is_outdated(index, name) && text.lines[index].added_by == Some(layer)
            }) else {
                continue;
            };
            let line_start = starts[marker.line];
            let mut line = text.get(index).to_vec();
            line.splice(name.start - line_start..name.end - line_start, new.bytes());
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
