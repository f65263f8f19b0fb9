//! Moves changes from their layers to another, by relabelling them in the weave. The tree's code stays the same.

mod lines;
mod search;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::diagnostic::{Result, USAGE};
use super::excuses::{Excuses, Version};
use super::family::dependence::{Dependence, Enclosed, enclosed, needs_of_writers};
use super::family::{Family, OnMiss, Sources};
use super::path::TreePath;
use super::place::{self, Place};
use super::rewrite::Rewritten;
use super::rewrite::proof::prove;
use super::rewrite::unfit_mods::{Broken, Fitted, without_unfit_mods};
use super::route::{Action, Routed};
use super::rules::Rules;
use super::same_code::Allowed;
use super::stack::{LayerId, LayerSet};
use super::weave::{Event, Weave};
use regex::bytes::Regex;

pub struct Take<'a> {
    pub rules: &'a Rules,
    /// The layers that the tree was generated with.
    pub shown: &'a LayerSet,
    pub places: &'a [Place],
    /// The text in the tree of each file whose lines are named. It may hold edits.
    pub texts: &'a BTreeMap<TreePath, Vec<u8>>,
    /// If set, only the changes with a line that matches move.
    pub pattern: Option<&'a Regex>,
    pub into: LayerId,
    /// Without one, the changes of all layers move.
    pub from: Option<LayerId>,
}

impl Take<'_> {
    /// `routed` has each change with the layer that it leaves, and `amended` the files whose markers are renamed.
    pub fn family(&self, sources: &Sources) -> Result<Rewritten> {
        let (rules, shown) = (self.rules, self.shown);
        let Fitted {
            family: before,
            layers,
            unfit_mods,
            value: (mut family, moved, amended),
        } = without_unfit_mods(sources, shown, rules, OnMiss::Skip, |family| {
            self.attempt(family)
        })?;
        if moved.is_empty() {
            return Ok(Rewritten {
                entries: sources.entries.clone(),
                ..Rewritten::default()
            });
        }
        if let Some(change) = moved
            .iter()
            .find(|change| rules.stack[change.layer].frozen && self.from.is_none())
        {
            let name = &rules.stack[change.layer].name;
            let error = USAGE.error(format!(
                "one of these changes belongs to layer `{name}`, which is frozen"
            ));
            return Err(error
                .in_file(rules.tree_file(&change.path))
                .help(format!(
                    "pass `--from {name}` to move changes out of that layer anyway"
                ))
                .into());
        }
        let wanted = family.plain_files(shown, rules)?;
        let renaming = Allowed {
            layer_name: Some(&rules.stack[self.into].name),
            ..Allowed::default()
        };
        renaming.check_all(&before.plain_files(shown, rules)?, &wanted, rules)?;
        self.hand_over_patches(&mut family, &moved);
        let stored = Sources {
            baseline: sources.baseline.clone(),
            entries: family.store(sources, &layers, rules)?,
        };
        let proof = prove(&stored, &layers, shown, &wanted, rules)?;
        let old = Version {
            family: &before,
            sources,
            layers: &layers,
            rules,
        };
        let excuses = Excuses::carried_whole(
            old,
            Version {
                family: &proof,
                sources: &stored,
                ..old
            },
            &layers,
        );
        let file = rules.tree_file(&moved[0].path);
        Ok(Rewritten {
            entries: stored.entries,
            excuses,
            unfit_mods: unfit_mods
                .into_iter()
                .map(|(layer, _)| (layer, file.clone()))
                .collect(),
            amended,
            diagnostics: self.broad_changes(&family, &moved),
            routed: moved,
            ..Rewritten::default()
        })
    }

    fn attempt(&self, before: &Family) -> Result<(Attempt, Broken)> {
        let (mut family, mut moved, mut renamed, mut broken) =
            (before.clone(), Vec::new(), Vec::new(), Vec::new());
        for (index, weave) in family.weaves.iter_mut().enumerate() {
            let (first, path) = (moved.len(), weave.last_path(self.shown).clone());
            let old = match (self.named_lines(weave), self.pattern) {
                (Some(ranges), _) if ranges.is_empty() => continue,
                (ranges, Some(pattern)) => {
                    self.take_matching(weave, pattern, ranges.as_deref(), &mut moved)?
                }
                (None, None) => self.take_whole(weave, &mut moved),
                (Some(ranges), None) => self.take_lines(weave, &ranges, &mut moved)?,
            };
            if moved.len() == first {
                continue;
            }
            broken.extend(self.newly_broken(&old, weave, index));
            let stack = &self.rules.stack;
            let names_old_layer = |line: usize, name: &str| {
                let writer = old.text().and_then(|text| text.lines[line].added_by);
                writer.is_some_and(|writer| writer != self.into && stack[writer].name == name)
            };
            if weave.rename_in_markers(
                self.into,
                names_old_layer,
                &stack[self.into].name,
                self.rules,
            )? {
                renamed.push(path);
            }
        }
        let help = "move the related lines as well, or choose a layer between the two. Run \
            `patcher blame` to see which layer wrote each line";
        let errors = family.dependence_errors(
            broken,
            "which would no longer be below it",
            self.shown,
            self.rules,
        );
        let errors = errors
            .into_iter()
            .map(|(layer, error)| (layer, error.help(help)));
        Ok(((family, moved, renamed), errors.collect()))
    }

    fn is_source(&self, layer: LayerId) -> bool {
        layer != self.into
            && self.shown.contains(layer)
            && self.from.is_none_or(|from| from == layer)
    }

    /// The lines of the shown view that the places name; `None` for all of the file, with what happens to it as a whole.
    fn named_lines(&self, weave: &Weave) -> Option<Vec<Range<usize>>> {
        let path = weave.last_path(self.shown);
        let here = self
            .places
            .iter()
            .filter(|place| place.holds(path) || place.lines.is_none() && place.holds(&weave.path));
        let ranges: Vec<_> = here
            .map(|place| place.lines.clone())
            .collect::<Option<_>>()?;
        let Some((text, body)) = weave
            .path_in(self.shown)
            .and_then(|path| self.texts.get(path))
            .zip(weave.body_in(self.shown))
        else {
            return Some(Vec::new());
        };
        let ranges = place::before_edits(&body, text, &ranges);
        let is_all = ranges
            .iter()
            .any(|range| *range == (0..super::text::lines(&body).len()));
        (!is_all || weave.creator.is_none()).then_some(ranges)
    }

    /// Gives the weave as it was.
    fn take_whole(&self, weave: &mut Weave, moved: &mut Vec<Routed>) -> Weave {
        let (old, path) = (weave.clone(), weave.last_path(self.shown).clone());
        let mut note = |layer, action| {
            moved.push(Routed {
                path: path.clone(),
                layer,
                action,
                undoes: false,
            })
        };
        if let Some(creator) = weave
            .creator
            .as_mut()
            .filter(|creator| self.is_source(**creator))
        {
            note(std::mem::replace(creator, self.into), Action::Added);
        }
        for (layer, event) in weave
            .events
            .iter_mut()
            .filter(|(layer, _)| self.is_source(*layer))
        {
            let action = match event {
                Event::Rename(_) => Action::Moved {
                    from: old.last_path(&self.rules.stack[*layer].base).clone(),
                },
                Event::SetMode(_) => Action::Mode,
                Event::Delete => Action::Deleted,
            };
            note(std::mem::replace(layer, self.into), action);
        }
        weave.events.sort_by_key(|(layer, _)| *layer);
        for layer in old
            .layers()
            .into_iter()
            .filter(|&layer| self.is_source(layer))
        {
            let Some((text, was)) = weave.text_mut().zip(old.text()) else {
                break;
            };
            for part in lines::changes_of(was, layer, &self.rules.stack) {
                if old.creator != Some(layer) {
                    note(layer, part.action(was, self.shown));
                }
                part.relabel(text, layer, self.into);
            }
        }
        old
    }

    /// The dependences of `old` that `new` does not meet. The two differ only in their labels.
    fn newly_broken(&self, old: &Weave, new: &Weave, weave: usize) -> Vec<Dependence> {
        let (stack, mut needs) = (&self.rules.stack, needs_of_writers(new));
        if let Some((was, deleter)) = old.deleter(&stack.all()).zip(new.deleter(&stack.all())) {
            let was_below = |layer: &LayerId| *layer == self.into || stack.sees(was, *layer);
            needs.extend(
                new.layers()
                    .into_iter()
                    .filter(was_below)
                    .map(|layer| (deleter, layer, None)),
            );
        }
        if let Some((was, text)) = old.text().zip(new.text()) {
            for Enclosed { lines, between } in enclosed(was, stack) {
                // One neighbour is enough to say where it belongs.
                let lower = between
                    .map(|index| text.lines[index].added_by)
                    .into_iter()
                    .min()
                    .flatten();
                needs.extend(
                    lines.filter_map(|index| {
                        Some((text.lines[index].added_by?, lower?, Some(index)))
                    }),
                );
            }
        }
        let broken = needs
            .into_iter()
            .filter(|&(upper, lower, _)| !stack.sees(upper, lower));
        broken
            .map(|(upper, lower, line)| Dependence {
                upper,
                lower,
                weave,
                line,
            })
            .collect()
    }

    /// The changes stay drawn as they were, and a patch that is emptied passes on its description.
    fn hand_over_patches(&self, family: &mut Family, moved: &[Routed]) {
        let (givers, left): (BTreeSet<_>, _) = (
            moved.iter().map(|change| change.layer).collect(),
            family.layers(),
        );
        for ((layer, path), patch) in family
            .patches
            .iter()
            .filter(|((layer, _), _)| givers.contains(layer))
        {
            let mut patch = patch.clone();
            if left.contains(layer) {
                patch.description.clear();
            }
            family
                .former_patches
                .push(((self.into, path.clone()), patch));
        }
    }
}

/// The relabelled family, what moved, and the files in which markers were renamed.
type Attempt = (Family, Vec<Routed>, Vec<TreePath>);
