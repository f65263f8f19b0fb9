//! Rewrites a family for a stack whose layers were added, renamed, reordered, joined or removed.

use std::collections::BTreeMap;

use super::diagnostic::Result;
use super::excuses::{Cause, Excuses, Version};
use super::family::{Family, Group, OnMiss, Sources};
use super::folder::Folder;
use super::rewrite::Rewritten;
use super::rewrite::proof::prove;
use super::rewrite::unfit_mods::{Fitted, without_unfit_mods};
use super::rules::Rules;
use super::stack::{Layer, LayerId, LayerSet, Stack};

/// One layer of the new stack.
#[derive(Clone, Debug)]
pub struct Planned {
    pub folder: Folder,
    /// The old layer that this one continues, or `None` for a new layer.
    pub was: Option<Folder>,
    /// An old layer that is squashed into this one.
    pub absorbs: Option<Folder>,
}

impl Planned {
    pub fn unchanged(folder: &Folder) -> Self {
        Self {
            folder: folder.clone(),
            was: Some(folder.clone()),
            absorbs: None,
        }
    }

    pub fn predecessors(&self) -> impl Iterator<Item = &Folder> {
        self.was.iter().chain(&self.absorbs)
    }
}

/// Returns the name that the layer `old` has in `plan`, or `None` if the plan removes it.
pub fn new_name<'p>(plan: &'p [Planned], old: &str) -> Option<&'p str> {
    plan.iter()
        .find(|planned| planned.predecessors().any(|folder| folder.name() == old))
        .map(|planned| planned.folder.name())
}

/// Returns the stack that `plan` makes of `old`, and the new id of each old layer that remains.
fn restacked(old: &Stack, plan: &[Planned]) -> (Stack, BTreeMap<LayerId, LayerId>) {
    let (mut stack, mut mapping) = (Stack::default(), BTreeMap::new());
    for planned in plan {
        let layer = Layer {
            name: planned.folder.name().to_owned(),
            folder: planned.folder.to_string(),
            base: stack.all(),
            is_mod: false,
            frozen: planned
                .was
                .as_ref()
                .and_then(|was| old.find(was.name()))
                .is_some_and(|was| old[was].frozen),
        };
        let id = stack.push(layer);
        mapping.extend(
            planned
                .predecessors()
                .filter_map(|folder| Some((old.find(folder.name())?, id))),
        );
    }
    let fork = stack.all();
    for layer in old.ids().filter(|&layer| old[layer].is_mod) {
        let dependencies = old
            .ids()
            .filter(|&other| old[other].is_mod && old[layer].base.contains(other));
        let base = dependencies.fold(fork.clone(), |base, other| base.with(mapping[&other]));
        mapping.insert(
            layer,
            stack.push(Layer {
                base,
                ..old[layer].clone()
            }),
        );
    }
    (stack, mapping)
}

pub struct Restack<'a> {
    old: &'a Rules,
    /// The layers and mods that are applied. Any other mod that no longer fits is left as it is.
    shown: &'a LayerSet,
    pub new: Rules,
    mapping: BTreeMap<LayerId, LayerId>,
    /// The old layers that are squashed into others.
    absorbed: LayerSet,
    /// A layer that is removed although others depend on it. Those get conflict markers.
    pub removed_with_conflicts: Option<LayerId>,
}

impl<'a> Restack<'a> {
    pub fn new(old: &'a Rules, shown: &'a LayerSet, plan: &[Planned]) -> Self {
        let (stack, mapping) = restacked(&old.stack, plan);
        let absorbed = plan
            .iter()
            .filter_map(|planned| old.stack.find(planned.absorbs.as_ref()?.name()))
            .collect();
        Self {
            old,
            shown,
            new: Rules {
                stack,
                ..old.clone()
            },
            mapping,
            absorbed,
            removed_with_conflicts: None,
        }
    }

    /// Rewrites one family for the new stack. The layer ids in the result are those of the new stack.
    pub fn family(&self, group: &Group, sources: &Sources) -> Result<Rewritten> {
        let (old, new) = (self.old, &self.new);
        let Fitted {
            family: before,
            layers: fitting,
            unfit_mods,
            value: mut family,
        } = self.weave(sources)?;
        family.relabel(&self.mapping, &self.absorbed);
        for (&was, &is) in self
            .mapping
            .iter()
            .filter(|(was, is)| old.stack[**was].name != new.stack[**is].name)
        {
            family.rename_in_markers(&old.stack[was].name, &new.stack[is].name, new)?;
        }

        // If two squashed layers both have a file, the target layer's comes last and so is the one to be updated.
        let mut entries: Vec<_> = sources.entries.iter().collect();
        entries.sort_by_key(|((layer, _), _)| !self.absorbed.contains(*layer));
        let entries = entries.into_iter().filter_map(|((layer, name), file)| {
            Some(((*self.mapping.get(layer)?, name.clone()), file.clone()))
        });
        let mut stored = Sources {
            baseline: sources.baseline.clone(),
            entries: entries.collect(),
        };
        let (usable, shown) = (self.in_new_stack(&fitting), self.in_new_stack(self.shown));
        stored.entries = family.store(&stored, &usable, new)?;

        let proof = prove(
            &stored,
            &usable,
            &shown,
            &family.plain_files(&shown, new)?,
            new,
        )?;
        let excuses = Excuses::carried(
            Version {
                family: &before,
                sources,
                layers: &fitting,
                rules: old,
            },
            Version {
                family: &proof,
                sources: &stored,
                layers: &usable,
                rules: new,
            },
            Cause::Restacking,
        );
        let file = old.tree_file(group.first().expect("a group has a path"));
        let unfit_mods = unfit_mods
            .into_iter()
            .map(|(layer, _)| (self.mapping[&layer], file.clone()))
            .collect();
        Ok(Rewritten {
            entries: stored.entries,
            excuses,
            unfit_mods,
            ..Rewritten::default()
        })
    }

    /// Returns the ids that the old `layers` have in the new stack.
    fn in_new_stack(&self, layers: &LayerSet) -> LayerSet {
        self.mapping
            .iter()
            .filter(|(was, _)| layers.contains(**was))
            .map(|(_, is)| *is)
            .collect()
    }

    /// Weaves the old stack, and fails if the new one would break a dependence between layers.
    /// The value is a copy of the family to relabel, with the conflicts of a removal drawn in it.
    fn weave(&self, sources: &Sources) -> Result<Fitted<Family>> {
        let stack = &self.old.stack;
        without_unfit_mods(sources, self.shown, self.old, OnMiss::Skip, |woven| {
            let mut family = woven.clone();
            if let Some(layer) = self.removed_with_conflicts {
                family.draw_removal(layer, self.shown, stack);
            }
            let broken = family.broken_dependences(stack, &self.new.stack, &self.mapping);
            let help = match self.removed_with_conflicts {
                Some(_) => {
                    "edit the tree so that the layer no longer depends on that change, or \
                     combine the two layers with `patcher layer squash`. `--conflicts` cannot \
                     show this case with conflict markers"
                }
                None if broken
                    .iter()
                    .all(|found| self.mapping.contains_key(&found.lower)) =>
                {
                    "move the other layer too, or use `patcher layer take` to move the dependent \
                     lines into the layer that they depend on"
                }
                None => {
                    "pass `--conflicts` to get conflict markers that you can resolve in the \
                     tree, or combine the two layers with `patcher layer squash`"
                }
            };
            let errors = family.dependence_errors(
                broken,
                "which would no longer be below it",
                self.shown,
                self.old,
            );
            let errors = errors
                .into_iter()
                .map(|(layer, error)| (layer, error.help(help)));
            Ok((family, errors.collect()))
        })
    }
}
