//! From a line of the tree to the line of a layer's file that made it.

use super::woven::Woven;
use crate::core::family::Family;
use crate::core::patch::{Hunk, Sign};
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::weave::{Lines, Weave};

/// A file, from the fork's folder, and a line of it.
pub type FileLine = (String, Option<usize>);

#[derive(Debug)]
pub struct Culprit {
    pub layer: LayerId,
    pub location: FileLine,
    /// The layer wrote that very line. Otherwise it is the baseline's, and this is the change nearest to it.
    pub is_exact: bool,
}

impl Woven {
    /// `line` counts from 1, in the tree that `shown` makes. `None` when no layer changes the file's text.
    pub fn trace(&self, path: &TreePath, line: usize, shown: &LayerSet) -> Option<Culprit> {
        let family = self.family(path)?;
        let weave = &family.weaves[family.find(path, shown)?];
        let text = weave.text()?;
        let view = text.view(shown);
        let wanted = view
            .get(line.saturating_sub(1))
            .or(view.last())
            .copied()
            .unwrap_or(0);
        let (index, layer, sign) = nearest_change(text, wanted, shown)?;
        let location = self.locate(family, weave, index, layer, sign)?;
        Some(Culprit {
            layer,
            location,
            is_exact: index == wanted,
        })
    }

    /// Where `layer` adds or removes the weave's line `index`.
    fn locate(
        &self,
        family: &Family,
        weave: &Weave,
        index: usize,
        layer: LayerId,
        sign: Sign,
    ) -> Option<FileLine> {
        let (rules, text) = (self.rules(), weave.text()?);
        let through = rules.stack.through(layer);
        let path = weave.last_path(&through);
        let Some(patch) = family.patches.get(&(layer, path.clone())) else {
            return Some((
                rules.layer_file(layer, path),
                Some(text.line_number(index, &through)),
            ));
        };
        // The layer can have several lines of this text; they come in the same order in the weave and the patch.
        let is_twin = |&other: &usize| {
            let line = &text.lines[other];
            let is_ours = if sign == Sign::Added {
                line.added_by == Some(layer)
            } else {
                line.removed_by.contains(&layer)
            };
            is_ours && text.get(other) == text.get(index)
        };
        let mut hunks: Vec<&Hunk> = patch.hunks.iter().collect();
        hunks.sort_by_key(|hunk| hunk.old_start);
        let lines = hunks.into_iter().flat_map(Hunk::lines);
        let mut twins = lines.filter(|line| {
            line.sign == sign && line.text.trim_ascii() == text.get(index).trim_ascii()
        });
        let line = twins
            .nth((0..index).filter(is_twin).count())
            .map(|line| line.patch_line + 1);
        Some((rules.layer_file(layer, &path.patch_name()), line))
    }
}

/// The line closest to the weave's line `index` that one of `shown` adds or removes.
pub fn nearest_change(
    text: &Lines,
    index: usize,
    shown: &LayerSet,
) -> Option<(usize, LayerId, Sign)> {
    let change_at = |at: usize| {
        let line = text
            .lines
            .get(at)
            .filter(|line| line.was_added_within(shown))?;
        let remover = line.removed_by.iter().find(|&&layer| shown.contains(layer));
        remover
            .map(|&layer| (at, layer, Sign::Removed))
            .or(line.added_by.map(|layer| (at, layer, Sign::Added)))
    };
    (0..=text.lines.len().max(index)).find_map(|distance| {
        index
            .checked_sub(distance)
            .and_then(change_at)
            .or_else(|| change_at(index + distance))
    })
}
