//! Collects the conflicts that all layers have in one file, and writes them into that file with
//! conflict markers.
//!
//! Each layer's conflicts were found in the file as that layer leaves it. The user sees the file
//! with all layers applied, so they are moved to their place in that text, and joined where they
//! overlap.

use std::collections::BTreeMap;
use std::ops::Range;

use super::conflict::{ConflictedFile, NEW_BASELINE, OLD_BASELINE, Span, count_markers, whose};
use super::replay::{Extent, LayerConflict, RebasedFamily, UpstreamVersions};
use crate::core::conflict::{Conflict, Labels};
use crate::core::diagnostic::Result;
use crate::core::diff::{self, Adjacent, map_range};
use crate::core::family::{Group, unencodable};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{self, Text, push_lines};

/// The conflicts of all layers at one path, from the lowest layer up.
struct FileConflicts<'a> {
    carried: &'a RebasedFamily,
    shown: &'a LayerSet,
    rules: &'a Rules,
    path: &'a TreePath,
    conflicts: Vec<&'a LayerConflict>,
}

/// The content of one set of conflict markers.
struct Block {
    /// Our side, as lines of the file with all shown layers applied.
    ours: Range<usize>,
    /// The layers that conflict here, from the lowest up.
    layers: Vec<LayerId>,
    base: Vec<u8>,
    theirs: Vec<u8>,
}

impl RebasedFamily {
    /// Returns each file that has conflicts, as it is to be written to a tree of the layers
    /// `shown`: with conflict markers, or, if it cannot hold them, with upstream's version beside
    /// it. `group` has the paths of this family.
    pub fn conflicted_files(
        &self,
        group: &Group,
        shown: &LayerSet,
        rules: &Rules,
    ) -> Result<Vec<ConflictedFile>> {
        let mut by_path: BTreeMap<&TreePath, Vec<&LayerConflict>> = BTreeMap::new();
        for conflict in &self.conflicts {
            let path = self.family.weaves[conflict.weave].last_path(shown);
            by_path.entry(path).or_default().push(conflict);
        }
        let files = by_path.into_iter().map(|(path, conflicts)| FileConflicts {
            carried: self,
            shown,
            rules,
            path,
            conflicts,
        });
        files
            .map(|conflicts| conflicts.conflicted_file(group))
            .collect()
    }
}

impl FileConflicts<'_> {
    fn conflicted_file(&self, group: &Group) -> Result<ConflictedFile> {
        let whole = self.whole_file_conflict();
        let main = whole.unwrap_or(self.conflicts[0]);
        let versions = self.carried.upstream.get(&main.weave);
        let mut generated = self.carried.family.plain_files(self.shown, self.rules)?;
        let mut file = ConflictedFile {
            path: self.path.clone(),
            layers: self.names(&self.layers()),
            reason: whole.map_or_else(|| self.reasons(), |whole| whole.cause.to_string()),
            companion: None,
            marker_like_lines: 0,
            family: group.clone(),
            ours: generated.remove(self.path),
            upstream: match &main.extent {
                Extent::File { theirs } => theirs.clone(),
                Extent::Lines { .. } => versions.map(|versions| versions.new.clone()),
            },
            drawn: Vec::new(),
            spans: None,
        };
        let (Some(our_text), Some(their_text)) = (
            self.text_for_markers(file.ours.as_ref()),
            self.text_for_markers(file.upstream.as_ref()),
        ) else {
            return Ok(with_companion(file));
        };
        // The file with the markers gets our mode, encoding and line ends, or upstream's if we
        // delete it.
        let (mode, style) = match (&file.ours, &file.upstream) {
            (Some(ours), _) => (ours.mode, &our_text),
            (None, Some(theirs)) => (theirs.mode, &their_text),
            (None, None) => return Ok(with_companion(file)),
        };

        let blocks = if whole.is_some() {
            vec![Block {
                ours: 0..our_text.crs.len(),
                layers: self.layers(),
                base: Vec::new(),
                theirs: their_text.body.clone(),
            }]
        } else {
            let blocks = self.blocks(main.weave, &our_text.body);
            self.join_overlapping(blocks, versions, &our_text, &their_text)
        };
        let in_theirs = blocks.iter().map(|block| count_markers(&block.theirs));
        file.marker_like_lines = count_markers(&our_text.body) + in_theirs.sum::<usize>();
        let content = style
            .with_body(self.with_markers(&our_text, &blocks))
            .encode()
            .map_err(|error| unencodable(&self.rules.tree_file(self.path), &error))?
            .into();
        file.drawn.push((self.path.clone(), File { mode, content }));
        if whole.is_none() {
            let spans = blocks.into_iter().map(|block| Span {
                lines: block.ours,
                layers: self.names(&block.layers),
            });
            file.spans = Some(spans.collect());
        }
        Ok(file)
    }

    /// Returns the last conflict that has to be shown as one over the whole file, if any. That
    /// includes a conflict over some lines of a file that a higher layer deletes or replaces.
    fn whole_file_conflict(&self) -> Option<&LayerConflict> {
        let visible = self.carried.family.find(self.path, self.shown);
        self.conflicts.iter().copied().rfind(|conflict| {
            matches!(conflict.extent, Extent::File { .. }) || Some(conflict.weave) != visible
        })
    }

    /// Returns the text of one side, which is empty if the side has no file, or `None` if it cannot
    /// go between conflict markers. That is so for a binary file or a link, and for an `exact` file
    /// in UTF-16, whose bytes are not decoded.
    fn text_for_markers(&self, side: Option<&File>) -> Option<Text> {
        let Some(file) = side else {
            return Some(Text::default());
        };
        let text = file.text(self.rules.text.rule(self.path))?;
        (!text::has_utf16_bom(&text.body)).then_some(text)
    }

    /// Returns the layers that conflict, from the lowest up.
    fn layers(&self) -> Vec<LayerId> {
        let layers: LayerSet = self.conflicts.iter().map(|found| found.layer).collect();
        layers.iter().collect()
    }

    /// Lists the first few different causes of the conflicts, since the markers do not show them.
    fn reasons(&self) -> String {
        const MOST: usize = 4;
        let mut reasons: Vec<String> = Vec::new();
        for reason in self.conflicts.iter().map(|found| found.cause.to_string()) {
            if reasons.len() < MOST && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        let (reasons, higher) = (reasons.join("; "), self.higher_layers());
        if higher.is_empty() {
            return reasons;
        }
        format!(
            "{reasons}. Your side also includes changes that {} made to the conflicting lines",
            whose(&self.names(&higher))
        )
    }

    /// Returns the shown layers that replace or remove lines of a lower layer's conflict.
    fn higher_layers(&self) -> Vec<LayerId> {
        let mut removers = Vec::new();
        for conflicts in self
            .conflicts
            .chunk_by(|a, b| (a.layer, a.weave) == (b.layer, b.weave))
        {
            let LayerConflict { layer, weave, .. } = *conflicts[0];
            let Some(text) = self.carried.family.weaves[weave].text() else {
                continue;
            };
            let view = text.view(&self.rules.stack.through(layer));
            for conflict in conflicts {
                if let Extent::Lines { ours, .. } = &conflict.extent
                    && !ours.is_empty()
                {
                    // This range also has the higher layers' own lines, which others may replace in turn.
                    let end = view.get(ours.end).copied().unwrap_or(text.lines.len());
                    let lines = &text.lines[view[ours.start]..end];
                    let all = lines.iter().flat_map(|line| &line.removed_by).copied();
                    removers.extend(all.filter(|&by| by > layer && self.shown.contains(by)));
                }
            }
        }
        LayerSet::from_iter(removers).iter().collect()
    }

    fn names(&self, layers: &[LayerId]) -> Vec<String> {
        layers
            .iter()
            .map(|&layer| self.rules.stack[layer].name.clone())
            .collect()
    }

    /// Returns the text `ours` with each of `blocks` written as a conflict: our side, then the
    /// merge base, then upstream's side. The blocks must be sorted and must not overlap.
    fn with_markers(&self, ours: &Text, blocks: &[Block]) -> Vec<u8> {
        let (lines, mut body, mut at) = (ours.lines(), Vec::new(), 0);
        for block in blocks {
            let labels = Labels {
                ours: &whose(&self.names(&block.layers)),
                base: OLD_BASELINE,
                theirs: NEW_BASELINE,
            };
            let conflict = Conflict {
                ours: &lines[block.ours.clone()],
                base: &text::lines(&block.base),
                theirs: &text::lines(&block.theirs),
            };
            push_lines(&mut body, &lines[at..block.ours.start]);
            push_lines(&mut body, &[&conflict.draw(&labels)]);
            at = block.ours.end;
        }
        push_lines(&mut body, &lines[at..]);
        body
    }

    /// Returns a [`Block`] for each conflict, at its place in `final_text`. That is the text of the
    /// file at the index `weave`, with all shown layers applied. The blocks may overlap.
    ///
    /// If a higher layer's change reaches across the edge of a conflict, the block grows to cover
    /// that change. For example, `wind` conflicts on line 5, and `storms` replaces lines 5 and 6.
    /// Our side is then the replacement, and the other two sides get line 6 added.
    fn blocks(&self, weave: usize, final_text: &[u8]) -> Vec<Block> {
        let mut blocks = Vec::new();
        for conflicts in self.conflicts.chunk_by(|a, b| a.layer == b.layer) {
            let layer = conflicts[0].layer;
            let body = self.carried.family.weaves[weave]
                .body_in(&self.rules.stack.through(layer))
                .unwrap_or_default();
            let lines = text::lines(&body);
            let higher_changes = diff::changes(&body, final_text);
            for conflict in conflicts {
                let Extent::Lines { ours, base, theirs } = &conflict.extent else {
                    continue;
                };
                let wide = map_range(&higher_changes, ours, Adjacent::Exclude);
                let widened = |side: &[u8]| {
                    let mut body = lines[wide.old.start..ours.start].concat();
                    push_lines(&mut body, &text::lines(side));
                    push_lines(&mut body, &lines[ours.end..wide.old.end]);
                    body
                };
                blocks.push(Block {
                    base: widened(base),
                    theirs: widened(theirs),
                    ours: wide.new,
                    layers: vec![layer],
                });
            }
        }
        blocks
    }

    /// Sorts `blocks`, and joins those that overlap.
    ///
    /// Each layer had a different merge base and a different "theirs", so the sides of two blocks
    /// cannot just be put together. A joined block takes them from the old and the new baseline
    /// instead.
    fn join_overlapping(
        &self,
        mut blocks: Vec<Block>,
        versions: Option<&UpstreamVersions>,
        our_text: &Text,
        new_baseline: &Text,
    ) -> Vec<Block> {
        let rule = self.rules.text.rule(self.path);
        let old_baseline = versions.map(|versions| {
            let old = versions.old.as_ref();
            old.and_then(|old| old.text(rule)).unwrap_or_default()
        });
        loop {
            blocks.sort_by_key(|block| (block.ours.start, block.ours.end));
            let Some(at) = blocks
                .windows(2)
                .position(|pair| diff::collide(&pair[0].ours, &pair[1].ours))
            else {
                return blocks;
            };
            let other = blocks.remove(at + 1);
            let block = &mut blocks[at];
            block.layers.extend(other.layers);
            block.layers.sort_unstable();
            block.layers.dedup();
            block.ours.end = block.ours.end.max(other.ours.end);
            if let Some(old_baseline) = &old_baseline {
                block.take_sides_from_baselines(our_text, old_baseline, new_baseline);
            }
        }
    }
}

impl Block {
    /// Sets `theirs` and `base` to the lines of the `new` and the `old` baseline that correspond to
    /// our side. Our side grows to cover any difference from the new baseline that it touches.
    fn take_sides_from_baselines(&mut self, our_text: &Text, old: &Text, new: &Text) {
        let to_new = diff::changes(&our_text.body, &new.body);
        let theirs = map_range(&to_new, &self.ours, Adjacent::Include);
        let to_old = diff::changes(&new.body, &old.body);
        let base = map_range(&to_old, &theirs.new, Adjacent::Include);
        self.ours = theirs.old;
        self.theirs = new.lines()[theirs.new].concat();
        self.base = old.lines()[base.new].concat();
    }
}

/// Completes a conflict whose file cannot hold markers. The tree gets our version, and upstream's
/// beside it as `NAME.upstream-side`.
fn with_companion(mut file: ConflictedFile) -> ConflictedFile {
    let name = TreePath::parse(&format!("{}.upstream-side", file.path))
        .expect("a longer name is as valid");
    let note = || {
        File::regular(
            "Upstream has no version of the file in conflict. Keep or delete the \
             fork's version, then delete this note.\n",
        )
    };
    let ours = file.ours.clone().map(|ours| (file.path.clone(), ours));
    let theirs = (name.clone(), file.upstream.clone().unwrap_or_else(note));
    file.drawn = ours.into_iter().chain([theirs]).collect();
    file.companion = Some(name);
    file
}
