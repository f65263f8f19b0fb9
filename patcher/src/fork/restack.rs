//! Rewrites the layers for a changed stack, so that each keeps its changes.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::inputs::{Group, Inputs};
use super::rewrite::{mod_unfit, usable_without};
use super::{Fork, stage_kept_file};
use crate::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::disk::journal::{Change, Transaction};
use crate::disk::state::Selection;
use crate::model::excuses::{Cause, Excuses, Version};
use crate::model::family::{Entries, Family, OnMiss, Sources};
use crate::model::rules::Rules;
use crate::model::stack::{Layer, LayerId, LayerSet, Stack};
use crate::settings::folder::Folder;
use crate::settings::{layer, layer_list};

const DEPENDS: Code = Code::problem("layer-depends");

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
        Self { folder: folder.clone(), was: Some(folder.clone()), absorbs: None }
    }

    fn predecessors(&self) -> impl Iterator<Item = &Folder> {
        self.was.iter().chain(&self.absorbs)
    }
}

/// The name that a layer has in `plan`; `None` when it is removed.
pub fn new_name<'p>(plan: &'p [Planned], old: &str) -> Option<&'p str> {
    plan.iter()
        .find(|planned| planned.predecessors().any(|folder| folder.name() == old))
        .map(|planned| planned.folder.name())
}

struct Restack<'a> {
    inputs: &'a Inputs,
    /// With the new stack.
    rules: Rules,
    mapping: BTreeMap<LayerId, LayerId>,
    /// The old layers that are squashed into others.
    absorbed: LayerSet,
    transaction: &'a Transaction<'a>,
}

impl Fork<'_> {
    /// Stages the layers' files, their `layer.toml` and the settings as `plan` has them. The tree is left behind.
    pub fn stage_restack(&self, transaction: &Transaction, plan: &[Planned]) -> Result<()> {
        let mut inputs = self.inputs(&Selection::default())?;
        self.check_lock(&inputs)?;
        let (stack, mapping) = restacked(&inputs.rules.stack, plan);
        let absorbed =
            plan.iter().filter_map(|planned| inputs.rules.stack.find(planned.absorbs.as_ref()?.name())).collect();
        let restack =
            Restack { inputs: &inputs, rules: Rules { stack, ..inputs.rules.clone() }, mapping, absorbed, transaction };
        let outcomes: Vec<_> = inputs.patched_groups().par_iter().map(|group| restack.family(group)).collect();
        let (diagnostics, changed): (Vec<_>, Vec<_>) = collect_all(outcomes)?.into_iter().unzip();
        self.feedback.sift(diagnostics.concat())?;
        let mut excuses = Excuses::default();
        changed.into_iter().for_each(|of_family| excuses.extend(of_family));
        if inputs.amend_excuses(excuses)? {
            stage_kept_file(transaction, self.root(), ".", super::lockfile::FILE, inputs.lock)?;
        }
        self.stage_layer_infos(transaction, plan)?;
        self.stage_layer_list(transaction, plan)
    }

    /// Stages `layers` and `default_layer` in the settings.
    pub fn stage_layer_list(&self, transaction: &Transaction, plan: &[Planned]) -> Result<()> {
        let items: Vec<_> =
            plan.iter().map(|planned| (planned.was.as_ref().map(Folder::as_str), planned.folder.as_str())).collect();
        let edited = self.document.edited(|document| {
            layer_list::set_list(document, "layers", &items);
            if let Some(name) = self.settings.default_layer.as_deref() {
                layer_list::set_value(document, "default_layer", new_name(plan, name).unwrap_or(plan[0].folder.name()));
            }
        })?;
        stage_kept_file(transaction, self.root(), ".", crate::settings::FILE, Some(edited))
    }

    /// Each `layer.toml` follows its layer, with `requires` checked and in the new names.
    fn stage_layer_infos(&self, transaction: &Transaction, plan: &[Planned]) -> Result<()> {
        for old in self.settings.layers.iter().filter(|old| !plan.iter().any(|planned| planned.folder == **old)) {
            stage_kept_file(transaction, self.root(), old.as_str(), layer::FILE, None)?;
        }
        for (index, planned) in plan.iter().enumerate() {
            let infos = collect_all(planned.predecessors().map(|folder| self.layer_info(folder.as_str())))?;
            let mut requires: Vec<(Option<&str>, &str)> = Vec::new();
            for old in infos.iter().flat_map(|info| &info.requires) {
                let name = new_name(plan, old)
                    .filter(|name| plan[..=index].iter().any(|below| below.folder.name() == *name))
                    .ok_or_else(|| {
                        let error = DEPENDS.error(format!(
                            "layer `{}` requires `{old}`, which would no longer be below it",
                            planned.folder.name()
                        ));
                        error
                            .in_file(format!("{}/{}", planned.folder, layer::FILE))
                            .help("drop it from `requires` first, if it is not needed")
                    })?;
                if name != planned.folder.name() && !requires.iter().any(|(_, known)| *known == name) {
                    requires.push((Some(old), name));
                }
            }
            let documents = collect_all(
                planned.predecessors().map(|folder| self.read_document(&format!("{folder}/{}", layer::FILE))),
            )?;
            let Some((own, document)) =
                infos.iter().zip(&documents).find_map(|(info, document)| Some((info, document.as_ref()?)))
            else {
                continue;
            };
            // What described the absorbed layer lives on in the notes.
            let absorbed = infos
                .iter()
                .filter(|info| !std::ptr::eq(*info, own))
                .flat_map(|info| [&info.summary, &info.notes, &info.author]);
            let notes: Vec<&str> = [&own.notes].into_iter().chain(absorbed).filter_map(Option::as_deref).collect();
            let edited = document.edited(|document| {
                if !own.requires.iter().eq(requires.iter().map(|(_, name)| name)) {
                    layer_list::set_list(document, "requires", &requires);
                }
                if notes.len() > own.notes.iter().len() {
                    layer_list::set_value(document, "notes", notes.join("\n\n"));
                }
            })?;
            stage_kept_file(transaction, self.root(), planned.folder.as_str(), layer::FILE, Some(edited))?;
        }
        Ok(())
    }
}

/// The stack that `plan` makes of `old`, and where each old layer is in it.
pub fn restacked(old: &Stack, plan: &[Planned]) -> (Stack, BTreeMap<LayerId, LayerId>) {
    let (mut stack, mut mapping) = (Stack::default(), BTreeMap::new());
    for planned in plan {
        let layer = Layer {
            name: planned.folder.name().to_owned(),
            folder: planned.folder.to_string(),
            base: stack.all(),
            is_mod: false,
            frozen: planned.was.as_ref().and_then(|was| old.find(was.name())).is_some_and(|was| old[was].frozen),
        };
        let id = stack.push(layer);
        mapping.extend(planned.predecessors().filter_map(|folder| Some((old.find(folder.name())?, id))));
    }
    let fork = stack.all();
    for layer in old.ids().filter(|&layer| old[layer].is_mod) {
        let dependencies = old.ids().filter(|&other| old[other].is_mod && old[layer].base.contains(other));
        let base = dependencies.fold(fork.clone(), |base, other| base.with(mapping[&other]));
        mapping.insert(layer, stack.push(Layer { base, ..old[layer].clone() }));
    }
    (stack, mapping)
}

impl Restack<'_> {
    /// Gives marker violations and warnings, and the records of the lock that change.
    fn family(&self, group: &Group) -> Result<(Vec<Diagnostic>, Excuses)> {
        let (old, new) = (&self.inputs.rules, &self.rules);
        let sources = self.inputs.sources(group)?;
        let mut diagnostics = Vec::new();
        let mut usable = old.stack.all();
        let mut family = loop {
            let family = Family::weave(&sources, &usable, old, OnMiss::Skip);
            let failed =
                family.problems.iter().find(|problem| problem.diagnostic.is_error()).map(|problem| problem.layer);
            let dependent = family.broken_dependency(&old.stack, &new.stack, &self.mapping);
            let Some(layer) = failed.or(dependent.map(|(upper, ..)| upper)) else { break family };
            if !self.inputs.shown.contains(layer) {
                diagnostics.push(mod_unfit(
                    &old.stack[layer].name,
                    &old.tree_file(group.first().expect("a group has a path")),
                ));
                usable = usable_without(&usable, layer, &old.stack);
            } else if let Some((upper, lower, path)) = dependent.filter(|_| failed.is_none()) {
                let (upper, lower) = (&old.stack[upper].name, &old.stack[lower].name);
                let error = DEPENDS.error(format!(
                    "`{upper}` builds on what `{lower}` does to `{path}`, and would no longer have it below"
                ));
                return Err(error
                    .in_file(old.tree_file(path))
                    .help("`patcher blame` shows the lines; undo that dependence in the tree, or squash the two")
                    .into());
            } else {
                return Err(Failure(family.diagnostics(&self.inputs.shown, old)));
            }
        };
        let (before, old_layers) = (family.clone(), usable.clone());
        family.relabel(&self.mapping, &self.absorbed);
        for (&was, &is) in self.mapping.iter().filter(|(was, is)| old.stack[**was].name != new.stack[**is].name) {
            family.rename_in_markers(&old.stack[was].name, &new.stack[is].name, new);
        }
        let carried = |layers: &LayerSet| -> LayerSet {
            self.mapping.iter().filter(|(was, _)| layers.contains(**was)).map(|(_, is)| *is).collect()
        };
        let (usable, shown) = (carried(&usable), carried(&self.inputs.shown));
        let mut entries: Vec<_> = sources.entries.iter().collect();
        entries.sort_by_key(|((layer, _), _)| !self.absorbed.contains(*layer));
        let entries = entries
            .into_iter()
            .filter_map(|((layer, name), file)| Some(((*self.mapping.get(layer)?, name.clone()), file.clone())));
        let mut stored = Sources { baseline: sources.baseline.clone(), entries: entries.collect() };
        stored.entries = family.store(&stored, &usable, new)?;

        let wanted = family.files(&shown, new)?.into_iter().map(|(path, generated)| (path, generated.file)).collect();
        let (proof, _) = super::rewrite::prove(&stored, &usable, &shown, &wanted, new)?;
        let excuses = Excuses::carried(
            Version { family: &before, sources: &sources, layers: &old_layers, rules: old },
            Version { family: &proof, sources: &stored, layers: &usable, rules: new },
            Cause::Restacking,
        );
        let mut new = std::borrow::Cow::Borrowed(new);
        if !excuses.is_empty() {
            new.to_mut().excuses.amend(excuses.clone());
        }
        diagnostics.extend(proof.violations(&shown, &new).into_iter().map(|violation| violation.diagnostic));
        self.stage(&sources.entries, &stored.entries).map(|()| (diagnostics, excuses))
    }

    fn stage(&self, old: &Entries, new: &Entries) -> Result<()> {
        let mut files = BTreeMap::new();
        for ((layer, name), file) in old {
            files.insert((self.inputs.rules.stack[*layer].folder.as_str(), name), (Some(file), None));
        }
        for ((layer, name), file) in new {
            files.entry((self.rules.stack[*layer].folder.as_str(), name)).or_insert((None, None)).1 = Some(file);
        }
        files.into_iter().filter(|(_, (old, new))| old != new).try_for_each(|((folder, path), (old, new))| {
            self.transaction.stage(&Change {
                folder,
                path,
                old: old.map(|file| file.content.digest()),
                new,
                is_precious: true,
            })
        })
    }
}
