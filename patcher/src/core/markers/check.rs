//! Checks each layer's changes for markers, and adds those that are missing.

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;

use super::insert::{CommentSigns, comment, comment_lines, comment_signs, usual_signs};
use super::{Level, MarkerKind, MarkerRules, Markers};
use crate::core::code::Syntax;
use crate::core::diagnostic::{Code, Diagnostic, Excerpt, Severity};
use crate::core::diff::{self, Change};
use crate::core::excuses::{Finding, Tally};
use crate::core::family::Family;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::weave::{Lines, Splice, Weave};

const MISSING: Code = Code::problem("marker-missing");
const UNMATCHED: Code = Code::problem("marker-unmatched");

/// A change without a marker, or a `start` or `end` marker without its partner.
#[derive(Clone, Debug)]
pub struct Violation {
    pub layer: LayerId,
    pub finding: Finding,
    pub diagnostic: Diagnostic,
    weave: usize,
    /// For a missing marker, the line of the layer's view above which one belongs.
    gap: Option<usize>,
}

/// The check of one layer's changes to one file.
struct LayerCheck<'a> {
    markers: &'a MarkerRules,
    rules: &'a Rules,
    shown: &'a LayerSet,
    layer: LayerId,
    weave: usize,
    path: &'a TreePath,
    syntax: &'static Syntax,
    text: &'a Lines,
    /// The view of the file below the layer.
    below: Vec<usize>,
    /// The view of the file with the layer applied.
    view: Vec<usize>,
    /// The view of `shown`, once a violation needs it.
    tree: OnceCell<Vec<usize>>,
}

impl Family {
    /// Every violation in the layers of `shown`, those that the lock excuses included.
    pub fn all_violations(&self, shown: &LayerSet, rules: &Rules) -> Vec<Violation> {
        let Some(markers) = &rules.markers else {
            return Vec::new();
        };
        let mut violations = Vec::new();
        for (index, weave) in self
            .weaves
            .iter()
            .enumerate()
            .filter(|(_, weave)| weave.creator.is_none())
        {
            let has_errors = |layer| {
                self.problems
                    .iter()
                    .any(|problem| problem.layer == layer && problem.diagnostic.is_error())
            };
            for layer in weave
                .layers()
                .into_iter()
                .filter(|&layer| shown.contains(layer) && !has_errors(layer))
            {
                violations.extend(
                    LayerCheck::new(markers, rules, shown, layer, index, weave)
                        .map(LayerCheck::violations)
                        .unwrap_or_default(),
                );
            }
        }
        violations
    }

    /// The violations that the lock does not excuse.
    pub fn violations(&self, shown: &LayerSet, rules: &Rules) -> Vec<Violation> {
        let mut violations = self.all_violations(shown, rules);
        let mut tally = Tally::new(&rules.excuses.unmarked);
        violations.retain(|violation| !rules.excuses_markers() || !tally.take(&violation.finding));
        violations
    }

    /// Puts a marker above each unmarked change where a comment is safe. Returns whether it added
    /// any.
    pub fn add_markers(&mut self, reason: &str, shown: &LayerSet, rules: &Rules) -> bool {
        let Some(markers) = &rules.markers else {
            return false;
        };
        let violations = self.violations(shown, rules);
        let mut added = false;
        // From the top layer down, so that the line numbers of the lower layers stay valid.
        for group in violations
            .chunk_by(|a, b| (a.weave, a.layer) == (b.weave, b.layer))
            .rev()
        {
            let Violation {
                layer,
                weave,
                finding: Finding { ref path, .. },
                ..
            } = group[0];
            let Some(text) = self.weaves[weave]
                .text_mut()
                .filter(|_| !rules.stack[layer].frozen)
            else {
                continue;
            };
            let through = rules.stack.through(layer);
            let body = text.body(&text.view(&through));

            let Some(syntax) = Syntax::of(path, &body) else {
                continue;
            };
            let words = format!("{}: {reason}", markers.tags[0]);
            let Some(comment) =
                comment_signs(syntax, path, &body).and_then(|signs| comment(syntax, signs, &words))
            else {
                continue;
            };
            let gaps = group.iter().filter_map(|violation| violation.gap);
            let mut lines = comment_lines(syntax, &body, gaps, &comment);
            let mut splice = Splice::new(text, &through, &rules.stack);
            // A higher layer may have put a string around the place, or a backslash before it.
            let own = rules.stack.own_layers();
            let with_own = shown.iter().chain(own.iter());
            for layers in [shown, &with_own.collect()] {
                keep_safe_with(layers, &splice, layer, syntax, &comment, &mut lines);
            }
            for (gap, line) in lines {
                splice.replace(layer, gap..gap, &[&line]);
                added = true;
            }
            splice.finish();
        }
        added
    }
}

/// Keeps those of the comment `lines`, which `layer` is about to splice in, whose place is also
/// safe in the text that `layers` make.
fn keep_safe_with(
    layers: &LayerSet,
    splice: &Splice,
    layer: LayerId,
    syntax: &Syntax,
    comment: &str,
    lines: &mut Vec<(usize, Vec<u8>)>,
) {
    let view = splice.text.view(layers);
    if view == splice.view {
        return;
    }
    let gap_there = |gap: usize| {
        let place = splice.insertion_point(layer, &(gap..gap));
        view.partition_point(|&index| index < place)
    };
    let gaps = lines.iter().map(|(gap, _)| gap_there(*gap));
    let safe = comment_lines(syntax, &splice.text.body(&view), gaps, comment);
    lines.retain(|(gap, _)| {
        safe.binary_search_by_key(&gap_there(*gap), |(gap, _)| *gap)
            .is_ok()
    });
}

impl<'a> LayerCheck<'a> {
    fn new(
        markers: &'a MarkerRules,
        rules: &'a Rules,
        shown: &'a LayerSet,
        layer: LayerId,
        index: usize,
        weave: &'a Weave,
    ) -> Option<Self> {
        let through = rules.stack.through(layer);
        let (path, text) = (weave.path_in(&through)?, weave.text()?);
        let view = text.view(&through);
        let syntax = Syntax::of(path, view.first().map_or(&[], |&first| text.get(first)))
            .filter(|_| !markers.exempt.covers(path))?;
        Some(Self {
            tree: OnceCell::new(),
            markers,
            rules,
            shown,
            layer,
            weave: index,
            path,
            syntax,
            text,
            below: text.view(&rules.stack[layer].base),
            view,
        })
    }

    fn violations(self) -> Vec<Violation> {
        let body = self.text.body(&self.view);
        let found = self.markers.scan_with(self.syntax, &body);
        let signs = LazyCell::new(|| comment_signs(self.syntax, self.path, &body));
        let runs = Lines::changes(&self.below, &self.view);
        let mut violations: Vec<_> = diff::joined(&runs, &self.text.slices(&self.view))
            .into_iter()
            .filter(|change| {
                !change.iter().any(|run| {
                    !found.on(&run.new).is_empty() || found.block_around(&run.new).is_some()
                })
            })
            .map(|change| self.missing(change, *signs))
            .collect();
        violations.extend(self.unmatched(&found));
        violations
    }

    /// Builds the violation for an unmarked change. `signs` is `None` if the patcher cannot write a
    /// marker in this file.
    fn missing(&self, change: &[Change], signs: Option<CommentSigns>) -> Violation {
        let tag = &self.markers.tags[0];
        let example = (signs.or(usual_signs(self.syntax)))
            .and_then(|signs| comment(self.syntax, signs, &format!("{tag}: why")))
            .unwrap_or_default();
        let otherwise = match signs {
            Some(_) => {
                "To have markers added for you, run \
                 `patcher extract-patches --add-markers REASON`"
            }
            None => {
                "If that is not a valid comment in this file, use a form that is valid, or \
                 list the file under `exempt` in the `[markers]` section of `patcher.toml`"
            }
        };
        let (label, advice) = if change.iter().all(|run| run.new.is_empty()) {
            (
                "lines were removed above this one",
                "where the lines were removed, leave a line with the comment",
            )
        } else {
            (
                "the change starts here",
                "at the end of a changed line, or on the line above it, add the comment",
            )
        };
        let error = MISSING
            .error(format!(
                "a change in layer `{}` has no `{tag}` marker",
                self.rules.stack[self.layer].name
            ))
            .help(format!("{advice} `{example}`. {otherwise}"));
        let side = |view: &[usize], range: &Range<usize>| self.text.body(&view[range.clone()]);
        let content: Vec<_> = change
            .iter()
            .flat_map(|run| [side(&self.below, &run.old), side(&self.view, &run.new)])
            .collect();
        let first = &change[0];
        let index = if first.new.is_empty() {
            self.below[first.old.start]
        } else {
            self.view[first.new.start]
        };
        self.violation(
            error,
            label,
            index,
            Finding::of_change(self.path, &content),
            Some(first.new.start),
        )
    }

    /// Reports each `start` or `end` without a partner, unless it was already unmatched below this
    /// layer.
    fn unmatched(&self, found: &Markers) -> Vec<Violation> {
        if found.unmatched.is_empty() {
            return Vec::new();
        }
        let before = self
            .markers
            .scan_with(self.syntax, &self.text.body(&self.below));
        let inherited: Vec<usize> = before
            .unmatched
            .iter()
            .map(|&index| self.below[before.all[index].line])
            .collect();
        let markers = found.unmatched.iter().map(|&index| &found.all[index]);
        let violations = markers
            .filter(|marker| !inherited.contains(&self.view[marker.line]))
            .map(|marker| {
                let (tag, index) = (&self.markers.tags[marker.tag], self.view[marker.line]);
                let (has, lacks) = if marker.kind == MarkerKind::Start {
                    ("start", "end")
                } else {
                    ("end", "start")
                };
                let error = UNMATCHED
                    .error(format!(
                        "this `{tag} {has}` marker has no matching `{tag} {lacks}` in layer `{}`",
                        self.rules.stack[self.layer].name
                    ))
                    .help(format!(
                        "add the missing `{tag} {lacks}`, or remove this marker. Both markers \
                         must be in the same layer"
                    ));
                self.violation(
                    error,
                    "this marker",
                    index,
                    Finding::of_line(self.path, self.text.get(index)),
                    None,
                )
            });
        violations.collect()
    }

    /// `index` is the weave's line to point at. People look for it in the tree, so it gets the
    /// tree's number.
    fn violation(
        &self,
        error: Diagnostic,
        label: &str,
        index: usize,
        finding: Finding,
        gap: Option<usize>,
    ) -> Violation {
        const NEARBY: usize = 3;
        let file = self.rules.tree_file(self.path);
        let tree = self.tree.get_or_init(|| self.text.view(self.shown));
        let before = tree.partition_point(|&at| at < index);
        let (line, above) = (before + 1, before.min(NEARBY));
        let nearby = &tree[before - above..tree.len().min(before + NEARBY)];
        let excerpt =
            Excerpt::around(&file, &self.text.slices(nearby), above, label).map(|excerpt| {
                Excerpt {
                    first_line: excerpt.first_line + line - 1 - above,
                    ..excerpt
                }
            });
        let severity = if self.markers.level == Level::Warn {
            Severity::Warning
        } else {
            Severity::Error
        };
        Violation {
            layer: self.layer,
            finding,
            diagnostic: error
                .at(file, line)
                .excerpt(excerpt)
                .with_severity(severity),
            weave: self.weave,
            gap,
        }
    }
}
