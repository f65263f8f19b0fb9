//! Takes what was done in the tree during a rebase into the layers: each resolution into the layer
//! that conflicted, and any other edit as `extract-patches` would.

use std::collections::{BTreeMap, BTreeSet};

use super::conflict::{ConflictedFile, Span};
use crate::core::diagnostic::Result;
use crate::core::diff::{
    Change, {self},
};
use crate::core::edit;
use crate::core::family::{Group, Sources};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rewrite::{Rewrite, Rewritten};
use crate::core::route::{Choices, Edits};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, Stack};

/// Where some of a file's changes go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Destination {
    /// They resolve a conflict of this layer alone.
    Layer(LayerId),
    /// They lie in a conflict of several layers, or near one. This one gets what no layer owns.
    Owner(LayerId),
}

pub struct Resolver<'a> {
    /// For the edits that resolve no conflict.
    pub rewrite: Rewrite<'a>,
    /// The layer that the user named for what no layer owns.
    pub chosen_fallback: Option<LayerId>,
    pub conflicts: BTreeMap<&'a TreePath, &'a ConflictedFile>,
}

impl Resolver<'_> {
    /// `merged` has the layers with every conflict settled our way, and `edits` the files that the user wants instead.
    /// It extracts in steps: one for each destination of the resolutions, and one for the rest.
    pub fn family(&self, group: &Group, merged: &Sources, edits: &Edits) -> Result<Rewritten> {
        let Rewrite {
            rules,
            choices,
            add_markers,
            ..
        } = self.rewrite;
        let (mut steps, mut rest) = (BTreeMap::<Destination, Edits>::new(), Edits::default());
        for (path, file) in group
            .iter()
            .filter_map(|path| edits.files.get_key_value(path))
        {
            let is_moved = edits
                .moved_from
                .iter()
                .any(|(to, from)| to == path || from == path);
            let stages = match self.conflicts.get(path).filter(|_| !is_moved) {
                Some(conflict) => self.stages(conflict, file.as_ref())?,
                None => Vec::new(),
            };
            let mut last = &mut rest;
            for (destination, stage) in stages {
                last = steps.entry(destination).or_default();
                last.files.insert(path.clone(), stage);
            }
            last.files.insert(path.clone(), file.clone());
            last.moved_from.extend(
                edits
                    .moved_from
                    .get(path)
                    .map(|from| (path.clone(), from.clone())),
            );
            last.resembles.extend(
                edits
                    .resembles
                    .get(path)
                    .map(|source| (path.clone(), source.clone())),
            );
        }

        let (mut sources, mut done) = (merged.clone(), Rewritten::default());
        let mut extract =
            |rules: &Rules, choices: &Choices, edits: &Edits, add_markers| -> Result<()> {
                let rules = &rules.amended(&done.excuses);
                let step = Rewrite {
                    rules,
                    choices,
                    add_markers,
                    ..self.rewrite
                }
                .family(&sources, edits)?;
                sources.entries = step.entries;
                done.excuses.extend(step.excuses);
                done.unfit_mods.extend(step.unfit_mods);
                Ok(())
            };
        // A frozen layer has to move with the rest, so it takes its resolutions too.
        let thawed = rules.with_frozen(|_, _| false);
        for (destination, edits) in &steps {
            let (layer, fallback) = match *destination {
                Destination::Layer(layer) => (Some(layer), Some(layer)),
                Destination::Owner(layer) => (choices.layer, self.chosen_fallback.or(Some(layer))),
            };
            extract(
                &thawed,
                &Choices {
                    layer,
                    fallback,
                    ..choices.clone()
                },
                edits,
                None,
            )?;
        }
        if !rest.files.is_empty() || add_markers.is_some() {
            let conflicted = group
                .iter()
                .find_map(|path| rules.stack.find(&self.conflicts.get(path)?.layers[0]));
            let fallback = self.chosen_fallback.or(conflicted).or(choices.fallback);
            extract(
                rules,
                &Choices {
                    fallback,
                    ..choices.clone()
                },
                &rest,
                add_markers,
            )?;
        }
        Ok(Rewritten {
            entries: sources.entries,
            ..done
        })
    }

    /// The file on its way from our side of the conflict to `resolved`, one destination's changes at a time.
    fn stages(
        &self,
        conflict: &ConflictedFile,
        resolved: Option<&File>,
    ) -> Result<Vec<(Destination, Option<File>)>> {
        let rules = self.rewrite.rules;
        let lowest = rules.stack.named(&conflict.layers[0])?;
        let at_once = || vec![(Destination::Layer(lowest), resolved.cloned())];
        let [ours, text] = [conflict.ours.as_ref(), resolved]
            .map(|file| file?.text(rules.text.rule(&conflict.path)));
        let (Some(spans), Some(ours), Some(resolved), Some(text)) =
            (&conflict.spans, ours, resolved, text)
        else {
            return Ok(at_once());
        };
        let (old, new) = (ours.lines(), text.lines());
        let changes = diff::changes(&ours.body, &text.body);
        let destinations: Vec<Destination> = changes
            .iter()
            .map(|change| {
                destination(spans, change, &rules.stack).unwrap_or(Destination::Owner(lowest))
            })
            .collect();
        let stages = destinations
            .iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|&reached| {
                let runs = changes
                    .iter()
                    .zip(&destinations)
                    .filter(|(_, destination)| **destination <= reached);
                let body = edit::apply_runs(&old, &new, runs.map(|(run, _)| run));
                let content = text.with_body(body).encode().ok()?.into();
                Some((
                    reached,
                    Some(File {
                        mode: resolved.mode,
                        content,
                    }),
                ))
            });
        Ok(stages.collect::<Option<_>>().unwrap_or_else(at_once))
    }
}

/// By the spans that are nearest to the change. `None` if no span is known.
fn destination(spans: &[Span], change: &Change, stack: &Stack) -> Option<Destination> {
    // 0 for lines in the span, 1 for lines or a gap that touch it, and so on.
    let distance = |span: &std::ops::Range<usize>| {
        (span.start + 1)
            .saturating_sub(change.old.end)
            .max((change.old.start + 1).saturating_sub(span.end))
    };
    let least = spans.iter().map(|span| distance(&span.lines)).min()?;
    let nearest = spans.iter().filter(|span| distance(&span.lines) == least);
    let layers: BTreeSet<LayerId> = nearest
        .flat_map(|span| span.layers.iter().filter_map(|name| stack.find(name)))
        .collect();
    let lowest = *layers.first()?;
    Some(if least <= 1 && layers.len() == 1 {
        Destination::Layer(lowest)
    } else {
        Destination::Owner(lowest)
    })
}
