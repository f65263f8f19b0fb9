//! Turns the layers' clashes into one conflict for each file, as the tree shows it. Pure.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::carry::{Carried, Clash, ClashCause, ClashExtent};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::diff::{
    Change, {self},
};
use crate::core::family::unencodable;
use crate::core::file::File;
use crate::core::merge::{Labels, draw_conflict, is_conflict_marker};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{
    Text, push_lines, {self},
};

const CONFLICT: Code = Code::problem("rebase-conflict");

pub const DIVIDER: &[u8] = b"=======\n";

/// What it takes to say whether a conflict is resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConflictSummary {
    pub path: TreePath,
    pub layers: Vec<String>,
    pub reason: String,
    /// Where no markers can be drawn, this file stands beside the one in conflict until that is settled.
    pub companion: Option<TreePath>,
    /// How many lines of the two sides look like conflict markers.
    innocent: usize,
}

pub struct Conflict {
    pub summary: ConflictSummary,
    /// The lowest that conflicts.
    pub layer: LayerId,
    /// What the tree gets, at the path and the companion's.
    pub drawn: Vec<(TreePath, File)>,
    /// The file if upstream has its way entirely.
    pub upstream: Option<File>,
    /// `None` when the conflict is about the whole file.
    pub lines: Option<Disputed>,
}

/// A text with every conflict settled our way.
pub struct Disputed {
    pub ours: Text,
    pub spans: Vec<DisputedSpan>,
}

pub struct DisputedSpan {
    pub ours: Range<usize>,
    /// From the lowest up.
    pub layers: Vec<LayerId>,
    base: Vec<u8>,
    theirs: Vec<u8>,
}

impl ClashCause {
    fn reason(self) -> &'static str {
        match self {
            Self::Lines(dispute) => dispute.reason(),
            Self::BothAdded => "upstream added a file of the same name",
            Self::UpstreamDeleted => "upstream deleted the file",
            Self::SourceDeleted => "upstream deleted the file that this one is a copy of",
            Self::WeDeleted => "upstream changed a file that the fork deletes",
            Self::NotText => "upstream changed the file too, and it is not text",
        }
    }
}

fn looks_like_marker(line: &[u8]) -> bool {
    is_conflict_marker(line) || line == DIVIDER
}

fn count_markers(body: &[u8]) -> usize {
    text::lines(body)
        .into_iter()
        .filter(|line| looks_like_marker(line))
        .count()
}

impl ConflictSummary {
    /// The error to report, unless the conflict is resolved in `file`, the tree's file at its path.
    pub fn error(
        &self,
        file: Option<&File>,
        has_companion: bool,
        rules: &Rules,
    ) -> Option<Diagnostic> {
        let name = rules.tree_file(&self.path);
        let error = CONFLICT.error(format!(
            "`{}` conflicts in {}: {}",
            self.path,
            self.whose(),
            self.reason
        ));
        if let Some(companion) = self.companion.as_ref().map(TreePath::file_name) {
            let help = format!(
                "leave the file as you want it and remove `{companion}`, which holds upstream's side; then run `patcher rebase --continue`"
            );
            return has_companion.then(|| error.in_file(name).help(help));
        }
        let text = file?.text(rules.text.rule(&self.path))?;
        if count_markers(&text.body) <= self.innocent {
            return None;
        }
        let lines = text.lines();
        let first = lines
            .iter()
            .position(|line| line.starts_with(b"<<<<<<< layer"));
        let first = first.or_else(|| lines.iter().position(|line| looks_like_marker(line)))?;
        let help = "resolve the markers or delete the file, then run `patcher rebase --continue`; or `--park` or `--abort`";
        Some(
            error
                .quoting(&name, &lines, first, "the first conflict")
                .help(help),
        )
    }

    pub fn whose(&self) -> String {
        whose(&self.layers)
    }
}

fn whose(layers: &[String]) -> String {
    format!(
        "{} {}",
        if layers.len() == 1 { "layer" } else { "layers" },
        layers.join(", ")
    )
}

struct ConflictDrawing<'a> {
    carried: &'a Carried,
    shown: &'a LayerSet,
    rules: &'a Rules,
    path: &'a TreePath,
    clashes: Vec<&'a Clash>,
}

impl Carried {
    pub fn conflicts(&self, shown: &LayerSet, rules: &Rules) -> Result<Vec<Conflict>> {
        let mut by_path: BTreeMap<&TreePath, Vec<&Clash>> = BTreeMap::new();
        for clash in &self.clashes {
            by_path
                .entry(self.family.weaves[clash.weave].last_path(shown))
                .or_default()
                .push(clash);
        }
        let drawings = by_path.into_iter().map(|(path, clashes)| ConflictDrawing {
            carried: self,
            shown,
            rules,
            path,
            clashes,
        });
        drawings.map(|drawing| drawing.conflict()).collect()
    }
}

impl ConflictDrawing<'_> {
    fn conflict(&self) -> Result<Conflict> {
        let (family, rule) = (&self.carried.family, self.rules.text.rule(self.path));
        let index = family.find(self.path, self.shown);
        let ours = family
            .files(self.shown, self.rules)?
            .remove(self.path)
            .map(|generated| generated.file);
        let is_whole = |clash: &&&Clash| {
            matches!(clash.extent, ClashExtent::File { .. }) || Some(clash.weave) != index
        };
        let whole = self.clashes.iter().rfind(is_whole);
        let main = whole.unwrap_or(&self.clashes[0]);
        let origin = self.carried.origins.get(&main.weave);
        let upstream = match &main.extent {
            ClashExtent::File { theirs } => theirs.clone(),
            ClashExtent::Lines { .. } => origin.map(|origin| origin.new.clone()),
        };
        let mut layers: Vec<LayerId> = self.clashes.iter().map(|clash| clash.layer).collect();
        layers.sort_unstable();
        layers.dedup();
        let summary = ConflictSummary {
            path: self.path.clone(),
            layers: self.names(&layers),
            reason: main.cause.reason().to_owned(),
            companion: None,
            innocent: 0,
        };
        let mut conflict = Conflict {
            summary,
            layer: layers[0],
            drawn: Vec::new(),
            upstream,
            lines: None,
        };

        let texts = [&ours, &conflict.upstream].map(|side| {
            side.as_ref()
                .map_or(Some(Text::default()), |file| file.text(rule))
        });
        // In an `exact` file, a BOM or UTF-16 would end up in the middle of the markers.
        let is_drawable = |text: &Text| !text::has_utf16_bom(&text.body);
        let (Some(model), [Some(our_text), Some(their_text)]) = (
            ours.as_ref().or(conflict.upstream.as_ref()),
            texts.map(|text| text.filter(is_drawable)),
        ) else {
            return Ok(self.with_companion(conflict, ours));
        };
        let spans = if whole.is_none() {
            let old_text = origin.map(|origin| {
                origin
                    .old
                    .as_ref()
                    .and_then(|old| old.text(rule))
                    .unwrap_or_default()
            });
            self.spans(
                main.weave,
                &our_text.body,
                old_text.as_ref().map(|old| (old, &their_text)),
            )
        } else {
            vec![DisputedSpan {
                ours: 0..our_text.crs.len(),
                layers,
                base: Vec::new(),
                theirs: their_text.body.clone(),
            }]
        };
        let theirs: usize = spans.iter().map(|span| count_markers(&span.theirs)).sum();
        conflict.summary.innocent = count_markers(&our_text.body) + theirs;
        let style = if ours.is_some() {
            &our_text
        } else {
            &their_text
        };
        let drawn = style.with_body(self.draw(&our_text, &spans)).encode();
        let drawn = drawn.map_err(|error| unencodable(&self.rules.tree_file(self.path), &error))?;
        conflict.drawn.push((
            self.path.clone(),
            File {
                mode: model.mode,
                content: drawn.into(),
            },
        ));
        conflict.lines = whole.is_none().then_some(Disputed {
            ours: our_text,
            spans,
        });
        Ok(conflict)
    }

    fn names(&self, layers: &[LayerId]) -> Vec<String> {
        layers
            .iter()
            .map(|&layer| self.rules.stack[layer].name.clone())
            .collect()
    }

    fn with_companion(&self, mut conflict: Conflict, ours: Option<File>) -> Conflict {
        let name = TreePath::parse(&format!("{}.upstream-side", self.path))
            .expect("a longer name is as valid");
        let note = || {
            File::regular(
                "Upstream has no such file. Keep ours or delete it, then remove this one.\n",
            )
        };
        conflict
            .drawn
            .extend(ours.map(|ours| (self.path.clone(), ours)));
        conflict
            .drawn
            .push((name.clone(), conflict.upstream.clone().unwrap_or_else(note)));
        conflict.summary.companion = Some(name);
        conflict
    }

    fn draw(&self, ours: &Text, spans: &[DisputedSpan]) -> Vec<u8> {
        let (lines, mut body, mut at) = (ours.lines(), Vec::new(), 0);
        for span in spans {
            let labels = Labels {
                ours: &whose(&self.names(&span.layers)),
                base: "old baseline",
                theirs: "new baseline",
            };
            let (base, theirs) = (text::lines(&span.base), text::lines(&span.theirs));
            push_lines(&mut body, &lines[at..span.ours.start]);
            push_lines(
                &mut body,
                &[&draw_conflict(
                    &lines[span.ours.clone()],
                    &base,
                    &theirs,
                    &labels,
                )],
            );
            at = span.ours.end;
        }
        push_lines(&mut body, &lines[at..]);
        body
    }

    /// Where the clashes lie in `top`, the text with all shown layers. No two overlap.
    fn spans(&self, weave: usize, top: &[u8], origin: Option<(&Text, &Text)>) -> Vec<DisputedSpan> {
        let mut spans = Vec::new();
        for clashes in self.clashes.chunk_by(|a, b| a.layer == b.layer) {
            let layer = clashes[0].layer;
            let body = self.carried.family.weaves[weave]
                .body_in(&self.rules.stack.through(layer))
                .unwrap_or_default();
            let (lines, above) = (text::lines(&body), diff::changes(&body, top));
            for clash in clashes {
                let ClashExtent::Lines { ours, base, theirs } = &clash.extent else {
                    continue;
                };
                // A higher layer's change may reach across the clash's edge. Then all three sides grow.
                let Change { old: wide, new } = project(&above, ours, false);
                let widened = |side: &[u8]| {
                    let mut body = lines[wide.start..ours.start].concat();
                    push_lines(&mut body, &text::lines(side));
                    push_lines(&mut body, &lines[ours.end..wide.end]);
                    body
                };
                spans.push(DisputedSpan {
                    ours: new,
                    layers: vec![layer],
                    base: widened(base),
                    theirs: widened(theirs),
                });
            }
        }
        loop {
            spans.sort_by_key(|span| (span.ours.start, span.ours.end));
            let Some(at) = spans
                .windows(2)
                .position(|pair| overlap(&pair[0].ours, &pair[1].ours))
            else {
                return spans;
            };
            let other = spans.remove(at + 1);
            spans[at].absorb(other, top, origin);
        }
    }
}

fn overlap(above: &Range<usize>, below: &Range<usize>) -> bool {
    above.end > below.start || above.end == below.start && (above.is_empty() || below.is_empty())
}

impl DisputedSpan {
    /// Each layer saw another text below it, so the joint conflict is drawn against the baselines themselves.
    fn absorb(&mut self, other: Self, top: &[u8], origin: Option<(&Text, &Text)>) {
        self.layers.extend(other.layers);
        self.layers.sort_unstable();
        self.layers.dedup();
        self.ours.end = self.ours.end.max(other.ours.end);
        let Some((old, new)) = origin else { return };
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
