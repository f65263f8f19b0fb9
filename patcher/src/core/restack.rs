//! Rewrites a family for a stack whose layers were added, renamed, reordered, joined or removed.

use std::collections::BTreeMap;

use super::diagnostic::{Code, Failure, Result};
use super::excuses::{Cause, Excuses, Version};
use super::family::{Family, Group, OnMiss, Sources};
use super::folder::Folder;
use super::rewrite::{Rewritten, prove};
use super::rules::Rules;
use super::stack::{Layer, LayerId, LayerSet, Stack};

pub const DEPENDS: Code = Code::problem("layer-depends");

/// One layer of the new stack.
#[derive(Clone, Debug)]
pub struct Planned {
    pub folder: Folder,
    /// The layer that it continues; `None` for a new one.
    pub was: Option<Folder>,
    /// A layer that is squashed into it.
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

/// The name that a layer has in `plan`; `None` when it is removed.
pub fn new_name<'p>(plan: &'p [Planned], old: &str) -> Option<&'p str> {
    plan.iter()
        .find(|planned| planned.predecessors().any(|folder| folder.name() == old))
        .map(|planned| planned.folder.name())
}

/// The stack that `plan` makes of `old`, and where each old layer is in it.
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
        }
    }

    /// The result speaks of the layers of the new stack.
    pub fn family(&self, group: &Group, sources: &Sources) -> Result<Rewritten> {
        let (old, new) = (self.old, &self.new);
        let (before, fitting, unfit) = self.weave(sources)?;
        let mut family = before.clone();
        family.relabel(&self.mapping, &self.absorbed);
        for (&was, &is) in self
            .mapping
            .iter()
            .filter(|(was, is)| old.stack[**was].name != new.stack[**is].name)
        {
            family.rename_in_markers(&old.stack[was].name, &new.stack[is].name, new);
        }

        // Where two layers become one, the file of the one that stays is the one that is rewritten.
        let mut entries: Vec<_> = sources.entries.iter().collect();
        entries.sort_by_key(|((layer, _), _)| !self.absorbed.contains(*layer));
        let entries = entries.into_iter().filter_map(|((layer, name), file)| {
            Some(((*self.mapping.get(layer)?, name.clone()), file.clone()))
        });
        let mut stored = Sources {
            baseline: sources.baseline.clone(),
            entries: entries.collect(),
        };
        let (usable, shown) = (self.carried(&fitting), self.carried(self.shown));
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
        let unfit_mods = unfit
            .into_iter()
            .map(|layer| (self.mapping[&layer], file.clone()))
            .collect();
        Ok(Rewritten {
            entries: stored.entries,
            excuses,
            unfit_mods,
            ..Rewritten::default()
        })
    }

    /// Where `layers` are in the new stack.
    fn carried(&self, layers: &LayerSet) -> LayerSet {
        self.mapping
            .iter()
            .filter(|(was, _)| layers.contains(**was))
            .map(|(_, is)| *is)
            .collect()
    }

    /// The family with all the layers that can be carried over, those layers, and the mods that cannot.
    fn weave(&self, sources: &Sources) -> Result<(Family, LayerSet, Vec<LayerId>)> {
        let (stack, mut usable, mut unfit) = (&self.old.stack, self.old.stack.all(), Vec::new());
        loop {
            let family = Family::weave(sources, &usable, self.old, OnMiss::Skip);
            let failed = family.errors().next().map(|problem| problem.layer);
            let dependent = family.broken_dependency(stack, &self.new.stack, &self.mapping);
            let Some(layer) = failed.or(dependent.map(|(upper, ..)| upper)) else {
                return Ok((family, usable, unfit));
            };
            if !self.shown.contains(layer) {
                unfit.push(layer);
                usable = stack.without(&usable, layer);
            } else if let Some((upper, lower, path)) = dependent.filter(|_| failed.is_none()) {
                let (upper, lower) = (&stack[upper].name, &stack[lower].name);
                return Err(DEPENDS
                    .error(format!(
                        "`{upper}` builds on what `{lower}` does to `{path}`, and would no longer have it below"
                    ))
                    .in_file(self.old.tree_file(path))
                    .help("`patcher blame` shows the lines; undo that dependence in the tree, or squash the two")
                    .into());
            } else {
                return Err(Failure(family.diagnostics(self.shown, self.old)));
            }
        }
    }
}
