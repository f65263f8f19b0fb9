//! Finds the changes that `layer take --grep` moves.

use std::ops::Range;

use regex::bytes::Regex;

use super::Take;
use super::lines::{Part, changes_of};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::diff;
use crate::core::family::Family;
use crate::core::path::TreePath;
use crate::core::place::Indivisible;
use crate::core::route::{Action, Routed};
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::without_end;
use crate::core::weave::{Lines, Weave};

const BROAD: Code = Code::problem("take-broad");

impl Take<'_> {
    /// Moves each change that adds or removes a line which matches `pattern`. With `ranges`, which count lines
    /// of the shown view, only the changes there count. Returns the weave as it was.
    ///
    /// A file that a layer adds or deletes is one change.
    pub(super) fn take_matching(
        &self,
        weave: &mut Weave,
        pattern: &Regex,
        ranges: Option<&[Range<usize>]>,
        moved: &mut Vec<Routed>,
    ) -> Result<Weave> {
        let old = weave.clone();
        let Some(was) = old.text() else {
            return Ok(old);
        };
        let matches = |index: &usize| pattern.is_match(without_end(was.get(*index)));

        let stack = &self.rules.stack;
        let added = old.creator.map(|layer| (layer, stack.through(layer)));
        let deleted = old
            .deleter(self.shown)
            .map(|layer| (layer, stack[layer].base.clone()));
        let has_match = |(layer, view): &(LayerId, LayerSet)| {
            ranges.is_none() && self.is_source(*layer) && was.view(view).iter().any(matches)
        };
        let whole = LayerSet::from_iter(
            added
                .into_iter()
                .chain(deleted)
                .filter(has_match)
                .map(|(layer, _)| layer),
        );
        for layer in whole.iter() {
            Take {
                from: Some(layer),
                ..*self
            }
            .take_whole(weave, moved);
        }

        let (path, view) = (old.last_path(self.shown), was.view(self.shown));
        for layer in old
            .layers()
            .into_iter()
            .filter(|&layer| self.is_source(layer) && !whole.contains(layer))
        {
            // In a file that the layer adds, named lines are all that there is to go by.
            if let Some(ranges) = ranges.filter(|_| old.creator == Some(layer)) {
                let named = ranges
                    .iter()
                    .filter(|range| view[(*range).clone()].iter().any(matches));
                return self.take_lines(weave, &Vec::from_iter(named.cloned()), moved);
            }
            for change in self.whole_changes(was, layer, path) {
                let indexes = || change.iter().flat_map(Part::indexes);
                if !indexes().any(|index| matches(&index)) {
                    continue;
                }
                if let Some((ranges, (first, last))) =
                    ranges.zip(indexes().min().zip(indexes().max()))
                {
                    let lines = view.partition_point(|&at| at < first)
                        ..view.partition_point(|&at| at <= last);
                    if !ranges.iter().any(|range| diff::collide(range, &lines)) {
                        continue;
                    }
                    if !lines
                        .clone()
                        .all(|line| ranges.iter().any(|range| range.contains(&line)))
                    {
                        return Err(Indivisible(lines)
                            .refusal(&self.rules.tree_file(path))
                            .into());
                    }
                }
                for part in change {
                    part.relabel(
                        weave.text_mut().expect("it is text, like its copy"),
                        layer,
                        self.into,
                    );
                    moved.push(Routed {
                        path: path.clone(),
                        layer,
                        action: part.action(was, self.shown),
                        undoes: false,
                    });
                }
            }
        }
        Ok(old)
    }

    /// Warns of each large change in `moved` that has only a few matching lines, such as a menu of all the fork's
    /// options of which one matches. `family` is the one after the move.
    pub(super) fn broad_changes(&self, family: &Family, moved: &[Routed]) -> Vec<Diagnostic> {
        const LARGE: usize = 40;
        const LINES_FOR_A_MATCH: usize = 20;
        let check = |Routed {
                         path,
                         layer,
                         action,
                         ..
                     }: &Routed| {
            let (pattern, text) = self
                .pattern
                .zip(family.weaves[family.find(path, self.shown)?].text())?;
            let view = text.view(self.shown);
            let (lines, numbers) = match *action {
                Action::Added if !pattern.is_match(path.file_name().as_bytes()) => {
                    (&view[..], String::new())
                }
                Action::Lines { line, added, .. } => (
                    view.get(line - 1..line - 1 + added)?,
                    format!(":{line}-{}", line + added - 1),
                ),
                _ => return None,
            };
            let matching = text
                .slices(lines)
                .iter()
                .filter(|line| pattern.is_match(without_end(line)))
                .count();
            let (file, from) = (self.rules.tree_file(path), &self.rules.stack[*layer].name);
            let warning = BROAD
                .warning(format!(
                    "these {} lines were moved together because they form one change, but the \
                     search matches only {matching} of them",
                    lines.len()
                ))
                .at(&file, text.line_number(*lines.first()?, self.shown))
                .help(format!(
                    "to move the change back, run \
                     `patcher layer take {file}{numbers} --into {from}`. You can also run \
                     `patcher undo` and try again, specifying the files or lines to search"
                ));
            (lines.len() >= LARGE && matching * LINES_FOR_A_MATCH < lines.len()).then_some(warning)
        };
        moved.iter().filter_map(check).collect()
    }

    /// Groups the runs of lines that `layer` changes as a reader would: those with only blank lines or
    /// brackets between them are one change, and so are those between a `start` and an `end` marker.
    fn whole_changes(&self, text: &Lines, layer: LayerId, path: &TreePath) -> Vec<Vec<Part>> {
        let stack = &self.rules.stack;
        let view = text.view(&stack.through(layer));
        let runs = Lines::changes(&text.view(&stack[layer].base), &view);
        let markers = self
            .rules
            .markers
            .as_ref()
            .map(|rules| rules.scan(path, &text.body(&view)))
            .unwrap_or_default();
        let is_in_own_block = |gap: Range<usize>| {
            markers
                .block_around(&gap)
                .is_some_and(|start| text.lines[view[start.line]].added_by == Some(layer))
        };

        let joined = diff::joined(&runs, &text.slices(&view));
        let changes = joined.chunk_by(|above, below| {
            is_in_own_block(above[above.len() - 1].new.end..below[0].new.start)
        });
        let mut parts = changes_of(text, layer, stack).into_iter();
        changes
            .map(|change| {
                parts
                    .by_ref()
                    .take(change.iter().map(|runs| runs.len()).sum())
                    .collect()
            })
            .collect()
    }
}
