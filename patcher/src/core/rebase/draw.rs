//! Gathers the conflicts of all layers in one file, and draws them as the tree shows them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::carry::{Carried, Extent, LayerConflict};
use super::conflict::{ConflictedFile, NEW_BASELINE, OLD_BASELINE, Span, count_markers, whose};
use crate::core::conflict::{Conflict, Labels};
use crate::core::diagnostic::Result;
use crate::core::diff::{self, Change};
use crate::core::family::{Group, unencodable};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{self, Text, push_lines};

/// One file with conflicts.
struct FileDrawing<'a> {
    carried: &'a Carried,
    shown: &'a LayerSet,
    rules: &'a Rules,
    path: &'a TreePath,
    conflicts: Vec<&'a LayerConflict>,
}

/// What goes between one set of markers.
struct Block {
    /// In the file with all layers.
    ours: Range<usize>,
    /// From the lowest up.
    layers: Vec<LayerId>,
    base: Vec<u8>,
    theirs: Vec<u8>,
}

impl Carried {
    /// `family` has the paths of the family that was carried.
    pub fn conflicted_files(
        &self,
        family: &Group,
        shown: &LayerSet,
        rules: &Rules,
    ) -> Result<Vec<ConflictedFile>> {
        let mut by_path: BTreeMap<&TreePath, Vec<&LayerConflict>> = BTreeMap::new();
        for conflict in &self.conflicts {
            let path = self.family.weaves[conflict.weave].last_path(shown);
            by_path.entry(path).or_default().push(conflict);
        }
        let drawings = by_path.into_iter().map(|(path, conflicts)| FileDrawing {
            carried: self,
            shown,
            rules,
            path,
            conflicts,
        });
        drawings.map(|drawing| drawing.file(family)).collect()
    }
}

impl FileDrawing<'_> {
    fn file(&self, group: &Group) -> Result<ConflictedFile> {
        let (family, rule) = (&self.carried.family, self.rules.text.rule(self.path));
        let index = family.find(self.path, self.shown);
        let whole = self.conflicts.iter().rfind(|conflict| {
            matches!(conflict.extent, Extent::File { .. }) || Some(conflict.weave) != index
        });
        let main = whole.unwrap_or(&self.conflicts[0]);
        let origin = self.carried.origins.get(&main.weave);
        let mut layers: Vec<LayerId> = self.conflicts.iter().map(|found| found.layer).collect();
        layers.sort_unstable();
        layers.dedup();
        let mut file = ConflictedFile {
            path: self.path.clone(),
            layers: self.names(&layers),
            reason: whole.map_or_else(|| self.reasons(), |whole| whole.cause.to_string()),
            companion: None,
            marker_like_lines: 0,
            family: group.clone(),
            ours: (family.files(self.shown, self.rules)?.remove(self.path))
                .map(|generated| generated.file),
            upstream: match &main.extent {
                Extent::File { theirs } => theirs.clone(),
                Extent::Lines { .. } => origin.map(|origin| origin.new.clone()),
            },
            drawn: Vec::new(),
            spans: None,
        };

        let texts = [&file.ours, &file.upstream].map(|side| {
            side.as_ref()
                .map_or(Some(Text::default()), |file| file.text(rule))
        });
        // In an `exact` file, a BOM or UTF-16 would end up in the middle of the markers.
        let is_drawable = |text: &Text| !text::has_utf16_bom(&text.body);
        let (Some(model), [Some(our_text), Some(their_text)]) = (
            file.ours.as_ref().or(file.upstream.as_ref()),
            texts.map(|text| text.filter(is_drawable)),
        ) else {
            return Ok(with_companion(file));
        };
        let blocks = if whole.is_none() {
            let old_text = origin.map(|origin| {
                let old = origin.old.as_ref();
                old.and_then(|old| old.text(rule)).unwrap_or_default()
            });
            let baselines = old_text.as_ref().map(|old| (old, &their_text));
            self.blocks(main.weave, &our_text.body, baselines)
        } else {
            vec![Block {
                ours: 0..our_text.crs.len(),
                layers,
                base: Vec::new(),
                theirs: their_text.body.clone(),
            }]
        };
        let theirs = blocks.iter().map(|block| count_markers(&block.theirs));
        file.marker_like_lines = count_markers(&our_text.body) + theirs.sum::<usize>();
        let style = match file.ours {
            Some(_) => &our_text,
            None => &their_text,
        };
        let drawn = style.with_body(self.draw(&our_text, &blocks)).encode();
        let drawn = drawn.map_err(|error| unencodable(&self.rules.tree_file(self.path), &error))?;
        let drawn = File {
            mode: model.mode,
            content: drawn.into(),
        };
        file.drawn.push((self.path.clone(), drawn));
        let spans = blocks.into_iter().map(|block| Span {
            lines: block.ours,
            layers: self.names(&block.layers),
        });
        file.spans = whole.is_none().then(|| spans.collect());
        Ok(file)
    }

    /// The first few causes that differ, since the markers do not say why they are there.
    fn reasons(&self) -> String {
        const MOST: usize = 4;
        let mut reasons: Vec<String> = Vec::new();
        for reason in self.conflicts.iter().map(|found| found.cause.to_string()) {
            if reasons.len() < MOST && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons.join("; ")
    }

    fn names(&self, layers: &[LayerId]) -> Vec<String> {
        layers
            .iter()
            .map(|&layer| self.rules.stack[layer].name.clone())
            .collect()
    }

    fn draw(&self, ours: &Text, blocks: &[Block]) -> Vec<u8> {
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

    /// Where the conflicts lie in `top`, the text with all shown layers. No two blocks overlap.
    fn blocks(&self, weave: usize, top: &[u8], baselines: Option<(&Text, &Text)>) -> Vec<Block> {
        let mut blocks = Vec::new();
        for conflicts in self.conflicts.chunk_by(|a, b| a.layer == b.layer) {
            let layer = conflicts[0].layer;
            let body = self.carried.family.weaves[weave]
                .body_in(&self.rules.stack.through(layer))
                .unwrap_or_default();
            let (lines, above) = (text::lines(&body), diff::changes(&body, top));
            for conflict in conflicts {
                let Extent::Lines { ours, base, theirs } = &conflict.extent else {
                    continue;
                };
                // A higher layer's change may reach across the conflict's edge. Then all three sides grow.
                let Change { old: wide, new } = project(&above, ours, false);
                let widened = |side: &[u8]| {
                    let mut body = lines[wide.start..ours.start].concat();
                    push_lines(&mut body, &text::lines(side));
                    push_lines(&mut body, &lines[ours.end..wide.end]);
                    body
                };
                blocks.push(Block {
                    ours: new,
                    layers: vec![layer],
                    base: widened(base),
                    theirs: widened(theirs),
                });
            }
        }
        loop {
            blocks.sort_by_key(|block| (block.ours.start, block.ours.end));
            let Some(at) = blocks
                .windows(2)
                .position(|pair| overlap(&pair[0].ours, &pair[1].ours))
            else {
                return blocks;
            };
            let other = blocks.remove(at + 1);
            blocks[at].absorb(other, top, baselines);
        }
    }
}

/// For a file that cannot hold markers: ours stays, and upstream's goes beside it.
fn with_companion(mut file: ConflictedFile) -> ConflictedFile {
    let name = TreePath::parse(&format!("{}.upstream-side", file.path))
        .expect("a longer name is as valid");
    let note = || {
        File::regular("Upstream has no such file. Keep ours or delete it, then remove this one.\n")
    };
    let ours = file.ours.clone().map(|ours| (file.path.clone(), ours));
    let theirs = (name.clone(), file.upstream.clone().unwrap_or_else(note));
    file.drawn = ours.into_iter().chain([theirs]).collect();
    file.companion = Some(name);
    file
}

fn overlap(above: &Range<usize>, below: &Range<usize>) -> bool {
    above.end > below.start || above.end == below.start && (above.is_empty() || below.is_empty())
}

impl Block {
    /// Each layer saw another text below it, so the joint conflict is drawn against the baselines themselves.
    fn absorb(&mut self, other: Self, top: &[u8], baselines: Option<(&Text, &Text)>) {
        self.layers.extend(other.layers);
        self.layers.sort_unstable();
        self.layers.dedup();
        self.ours.end = self.ours.end.max(other.ours.end);
        let Some((old, new)) = baselines else { return };
        let theirs = project(&diff::changes(top, &new.body), &self.ours, true);
        let base = project(&diff::changes(&new.body, &old.body), &theirs.new, true);
        self.ours = theirs.old;
        self.theirs = new.lines()[theirs.new].concat();
        self.base = old.lines()[base.new].concat();
    }
}

/// Widens `range`, on the old side of `changes`, to whole changes, and gives it on both sides.
fn project(changes: &[Change], range: &Range<usize>, takes_neighbours: bool) -> Change {
    let reach = usize::from(takes_neighbours);
    let above = changes.partition_point(|change| change.old.end + reach <= range.start);
    let end =
        above + changes[above..].partition_point(|change| change.old.start < range.end + reach);
    let within = &changes[above..end];
    let old = within
        .first()
        .map_or(range.start, |first| first.old.start.min(range.start))
        ..within
            .last()
            .map_or(range.end, |last| last.old.end.max(range.end));
    let shifted = |at: usize, passed: &[Change]| {
        passed
            .last()
            .map_or(at, |last| at - last.old.end + last.new.end)
    };
    Change {
        new: shifted(old.start, &changes[..above])..shifted(old.end, &changes[..end]),
        old,
    }
}
