//! Merges one layer's changes to a text file with upstream's, and records the result in the new
//! weave.

use super::layer::LayerRebase;
use super::{Extent, LayerConflict};
use crate::core::code::Syntax;
use crate::core::diff::Change;
use crate::core::merge::{Merge, RegionOutcome, Rule};
use crate::core::rebase::report::{Remark, RemarkKind};
use crate::core::stack::LayerSet;
use crate::core::weave::Splice;

impl LayerRebase<'_> {
    /// Merges the layer's change from `base` to `ours` into the new weave.
    ///
    /// `our_runs` are the runs of changed lines in the layer's patch. They are kept where possible,
    /// so that the patch changes little.
    pub fn merge_text(
        &mut self,
        new_index: usize,
        base: &[u8],
        ours: &[u8],
        our_runs: Option<Vec<Change>>,
    ) {
        let theirs = self.their_text(new_index);
        let syntax = Syntax::or_plain(self.new_weave(new_index).last_path(self.base));
        let markers = self.inputs.rules.markers.as_ref();
        let tags = markers.map_or(&[][..], |markers| &markers.tags);
        let merge = Merge::along([base, ours, &theirs], our_runs, syntax, tags);
        self.record_merge(new_index, &merge);
    }

    /// Returns the text of the new weave before the layer's changes are merged into it.
    pub fn their_text(&self, new_index: usize) -> Vec<u8> {
        let body = self
            .new_weave(new_index)
            .body_in(self.their_layers(new_index));
        body.unwrap_or_default()
    }

    /// Returns the layers whose view of the new weave is their side. That is the layer's base,
    /// except for a copy that the layer makes: all its lines count as added by the layer, so the
    /// base has none of them.
    fn their_layers(&self, new_index: usize) -> &LayerSet {
        if self.new_weave(new_index).creator == Some(self.layer) {
            &self.through
        } else {
            self.base
        }
    }

    /// Records the difference between their side and the result of `merge` as the layer's change.
    ///
    /// A region that conflicts gets our side, and a [`LayerConflict`]. A region gets a [`Remark`]
    /// if upstream has already made our change, or if a [`Rule`] resolved what git would have left
    /// as a conflict.
    pub fn record_merge(&mut self, new_index: usize, merge: &Merge) {
        let (layer, their_layers) = (self.layer, self.their_layers(new_index).clone());
        let Some(text) = self.result.family.weaves[new_index].text_mut() else {
            return;
        };
        let mut splice = Splice::new(text, &their_layers, &self.inputs.rules.stack);
        let mut add_remark = |line, kind| {
            self.result.remarks.push(Remark {
                weave: new_index,
                layer,
                line: Some(line),
                kind,
            })
        };
        // Where the previous region ended, in their text and in the result.
        let (mut their_end, mut result_end) = (0, 0);
        for (index, region) in merge.regions.iter().enumerate() {
            let base = &merge.base[region.base.clone()];
            let ours = &merge.ours[region.ours.clone()];
            let theirs = &merge.theirs[region.theirs.clone()];
            let result = region.merged().unwrap_or_else(|| ours.to_vec());
            let start = result_end + region.theirs.start - their_end;
            (their_end, result_end) = (region.theirs.end, start + result.len());
            if result != theirs {
                splice.replace(layer, region.theirs.clone(), &result);
            } else if ours != base
                && !region.is_conflict()
                && region.rule().is_none_or(|rule| rule == Rule::SameChange)
            {
                add_remark(start, RemarkKind::Obsolete);
            }
            if let Some(rule) = merge.rule_of(index) {
                add_remark(start, RemarkKind::ResolvedBy(rule));
            }
            if let RegionOutcome::Conflict(cause) = &region.outcome {
                self.result.conflicts.push(LayerConflict {
                    weave: new_index,
                    layer,
                    cause: cause.clone(),
                    extent: Extent::Lines {
                        ours: start..result_end,
                        base: base.concat(),
                        theirs: theirs.concat(),
                    },
                });
            }
        }
        splice.finish();
    }
}
