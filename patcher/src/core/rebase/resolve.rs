//! Extracts what the user did in the tree during a rebase. Each resolution goes to the layer that
//! conflicted, and any other edit is routed as `extract-patches` would.
//!
//! The rebased layers generate our side of every conflict, so a resolution is an edit of that.
//! Ordinary routing takes one `--layer` for all edits, so the edits are extracted in steps, one for
//! each destination.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::conflict::{ConflictedFile, Span};
use super::old_text;
use crate::core::diagnostic::Result;
use crate::core::diff::{self, Change};
use crate::core::edit;
use crate::core::excuses::Excuses;
use crate::core::family::{Group, Sources};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rewrite::{Rewrite, Rewritten};
use crate::core::route::{Choices, Edits};
use crate::core::stack::{LayerId, Stack};

/// Where a change to a conflicted file goes. The steps are extracted in this type's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Destination {
    /// The change resolves a conflict of this layer alone, and is sent to it as with `--layer`.
    Layer(LayerId),
    /// The change is in a conflict of several layers, or outside all conflicts. It is routed as
    /// usual, with this layer as the default.
    OwnerOr(LayerId),
}

pub struct Resolver<'a> {
    /// The options for the edits that resolve no conflict.
    pub rewrite: Rewrite<'a>,
    /// `--default-layer`, if the user passed it. It is preferred to a layer that conflicted.
    pub chosen_fallback: Option<LayerId>,
    pub conflicts: BTreeMap<&'a TreePath, &'a ConflictedFile>,
}

impl Resolver<'_> {
    /// Routes `edits` into the layers of one family, and returns the layers' new files.
    ///
    /// `merged` has the rebased layers, with our side of every conflict. `edits` has the files that
    /// the user wants instead.
    pub fn family(&self, group: &Group, merged: &Sources, edits: &Edits) -> Result<Rewritten> {
        let Rewrite {
            rules,
            choices,
            add_markers,
            ..
        } = self.rewrite;
        let (steps, rest) = self.split_into_steps(group, edits)?;
        let (mut sources, mut done) = (merged.clone(), Rewritten::default());

        // Frozen layers are rebased like any other, so they have to take their resolutions too.
        let unfrozen = rules.with_frozen(|_, _| false);
        for (destination, edits) in &steps {
            let (layer, fallback) = match *destination {
                Destination::Layer(layer) => (Some(layer), Some(layer)),
                Destination::OwnerOr(layer) => {
                    (choices.layer, self.chosen_fallback.or(Some(layer)))
                }
            };
            let choices = &Choices {
                layer,
                fallback,
                ..choices.clone()
            };
            let step = Rewrite {
                rules: &unfrozen,
                choices,
                add_markers: None,
                ..self.rewrite
            }
            .family(&sources, edits)?;
            sources.entries = step.entries;
            done.routed.extend(step.routed);
            done.unfit_mods.extend(step.unfit_mods);
        }
        // Our side of a conflict removes upstream's lines, so nearly every resolution leaves the change with fewer
        // lines. In an extract that would end its excuse. Here it does so only if a line is new.
        done.excuses = Excuses::carried_over_merge(merged, &sources, rules);

        if !rest.files.is_empty() || add_markers.is_some() {
            let conflicted = group
                .iter()
                .find_map(|path| rules.stack.find(&self.conflicts.get(path)?.layers[0]));
            let fallback = self.chosen_fallback.or(conflicted).or(choices.fallback);
            let (rules, choices) = (
                &rules.amended(&done.excuses),
                &Choices {
                    fallback,
                    ..choices.clone()
                },
            );
            let step = Rewrite {
                rules,
                choices,
                ..self.rewrite
            }
            .family(&sources, &rest)?;
            sources.entries = step.entries;
            done.routed.extend(step.routed);
            done.excuses.extend(step.excuses);
            done.unfit_mods.extend(step.unfit_mods);
        }
        for conflict in group.iter().filter_map(|path| self.conflicts.get(path)) {
            let warnings = old_text::warnings(conflict, [merged, &sources], &choices.shown, rules);
            done.diagnostics.extend(warnings);
        }
        Ok(Rewritten {
            entries: sources.entries,
            ..done
        })
    }

    /// Splits the family's `edits` into one step for each destination of a resolution, and the
    /// rest.
    ///
    /// A conflicted file can be in several steps. The last of them has the user's file exactly. A
    /// file that the user moved goes with the rest, even if it conflicted.
    fn split_into_steps(
        &self,
        group: &Group,
        edits: &Edits,
    ) -> Result<(BTreeMap<Destination, Edits>, Edits)> {
        let mut steps = BTreeMap::<Destination, Edits>::new();
        let mut rest = Edits::default();
        for path in group {
            let Some(file) = edits.files.get(path) else {
                continue;
            };
            let mut moves = edits.moved_from.iter();
            let is_moved = moves.any(|(to, from)| to == path || from == path);
            let mut last_step = &mut rest;
            if !is_moved && let Some(conflict) = self.conflicts.get(path) {
                for (destination, version) in self.versions(conflict, file.as_ref())? {
                    last_step = steps.entry(destination).or_default();
                    last_step.files.insert(path.clone(), version);
                }
            }
            last_step.files.insert(path.clone(), file.clone());
            if let Some(from) = edits.moved_from.get(path) {
                last_step.moved_from.insert(path.clone(), from.clone());
            }
            if let Some(source) = edits.resembles.get(path) {
                last_step.resembles.insert(path.clone(), source.clone());
            }
        }
        Ok((steps, rest))
    }

    /// Returns the versions of a file that lead from our side of `conflict` to `resolved`. Each has
    /// the changes of one more destination than the version before it.
    ///
    /// If the user resolved one conflict of `wind` and one of `storms`, the first version has only
    /// the resolution for `wind`, and the second has both. A conflict over the whole file, or a
    /// file that the user deleted or that is not text, gives a single version for the lowest layer
    /// that conflicted.
    fn versions(
        &self,
        conflict: &ConflictedFile,
        resolved: Option<&File>,
    ) -> Result<Vec<(Destination, Option<File>)>> {
        let rules = self.rewrite.rules;
        let lowest = rules.stack.named(&conflict.layers[0])?;
        let all_at_once = || vec![(Destination::Layer(lowest), resolved.cloned())];
        let [our_text, resolved_text] = [conflict.ours.as_ref(), resolved]
            .map(|file| file?.text(rules.text.rule(&conflict.path)));
        let (Some(spans), Some(our_text), Some(resolved), Some(resolved_text)) =
            (&conflict.spans, our_text, resolved, resolved_text)
        else {
            return Ok(all_at_once());
        };
        let (old, new) = (our_text.lines(), resolved_text.lines());
        let changes = diff::changes(&our_text.body, &resolved_text.body);
        let destinations: Vec<Destination> = changes
            .iter()
            .map(|change| {
                destination(spans, change, &rules.stack).unwrap_or(Destination::OwnerOr(lowest))
            })
            .collect();
        let mut versions = Vec::new();
        for &step in BTreeSet::from_iter(&destinations) {
            let so_far = changes
                .iter()
                .zip(&destinations)
                .filter(|(_, destination)| **destination <= step);
            let body = edit::apply_runs(&old, &new, so_far.map(|(change, _)| change));
            let Ok(bytes) = resolved_text.with_body(body).encode() else {
                return Ok(all_at_once());
            };
            let file = File {
                mode: resolved.mode,
                content: bytes.into(),
            };
            versions.push((step, Some(file)));
        }
        Ok(versions)
    }
}

/// Chooses the destination of `change` by the conflicts nearest to it. `None` if there are no
/// `spans`, or the nearest name no layer that exists.
///
/// A change that overlaps or touches the conflicts of just one layer resolves them. With a conflict
/// of `wind` on lines 5 to 7, a change to line 6 or 8 goes to `wind`. A change to line 20 is routed
/// as usual, and only goes to `wind` if no layer owns it.
fn destination(spans: &[Span], change: &Change, stack: &Stack) -> Option<Destination> {
    // 0 if the change overlaps the span, 1 if it touches it, and 1 more for each line between them.
    let distance = |span: &Range<usize>| {
        let above = (span.start + 1).saturating_sub(change.old.end);
        let below = (change.old.start + 1).saturating_sub(span.end);
        above.max(below)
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
        Destination::OwnerOr(lowest)
    })
}
