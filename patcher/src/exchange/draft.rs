//! A fork as it will be: its layers change here, in a scratch folder, before anything is staged.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::apply::{Files, Incoming};
use crate::diagnostic::{Code, Diagnostic, Failure, Result, collect_all, list_some};
use crate::disk::drafts::Drafts;
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::Entry;
use crate::fork::Fork;
use crate::fork::inputs::{Group, Inputs};
use crate::fork::origins;
use crate::fork::restack::{Planned, restacked};
use crate::fork::rewrite::Rewrite;
use crate::fork::tree::Survey;
use crate::model::excuses::Excuses;
use crate::model::family::{Family, OnMiss, changed_entries};
use crate::model::file::{Digest, File};
use crate::model::path::TreePath;
use crate::model::route::{Choices, Edits, Routed};
use crate::model::rules::Rules;
use crate::model::stack::{LayerId, LayerSet};
use crate::settings::folder::Folder;
use crate::settings::layer::{self, LayerInfo};

pub const SKIPPED: Code = Code::problem("import-skipped");

pub struct Draft<'a> {
    pub fork: &'a Fork<'a>,
    pub survey: Survey,
    drafts: Drafts,
    has_amended_lock: bool,
    /// What did not fit. The draft goes on without it, so that one run reports it all.
    pub misfits: Vec<Diagnostic>,
    /// The files that lack something for that reason.
    pub spoiled: BTreeSet<TreePath>,
    /// Those that the layer in hand adds to them.
    spoiling: Vec<TreePath>,
    /// The layers' files that were changed, each with what it was.
    pub changed: BTreeMap<(LayerId, TreePath), Option<Digest>>,
}

impl<'a> Draft<'a> {
    pub fn new(fork: &'a Fork<'a>, survey: Survey) -> Result<Self> {
        Ok(Self {
            fork,
            survey,
            drafts: Drafts::new(&fork.store)?,
            has_amended_lock: false,
            misfits: Vec::new(),
            spoiled: BTreeSet::new(),
            spoiling: Vec::new(),
            changed: BTreeMap::new(),
        })
    }

    pub fn inputs(&self) -> &Inputs {
        &self.survey.inputs
    }

    /// Makes `plan` the fork's own layers, below its mods, and gives their ids. It keeps every layer that has files.
    pub fn set_layers(&mut self, plan: &[Planned]) -> Result<Vec<LayerId>> {
        let inputs = &mut self.survey.inputs;
        let old = &inputs.rules.stack;
        crate::settings::check_layer_count(plan.len() + old.ids().filter(|&layer| old[layer].is_mod).count())?;
        let (stack, new_ids) = restacked(old, plan);
        let layers: Vec<LayerId> = stack.ids().take(plan.len()).collect();
        let shown = new_ids.iter().filter(|(old, _)| inputs.shown.contains(**old)).map(|(_, new)| new);
        inputs.shown = shown.chain(&layers).copied().collect();
        inputs.layer_files.values_mut().flatten().for_each(|file| file.layer = new_ids[&file.layer]);
        inputs.rules.stack = stack;
        Ok(layers)
    }

    /// Puts a file into a layer as it is, or takes one out.
    pub fn set_entry(&mut self, layer: LayerId, name: TreePath, entry: Option<Entry>) {
        let old = self.inputs().layer_file(layer, &name).map(|entry| entry.facts.digest);
        self.changed.entry((layer, name.clone())).or_insert(old);
        self.survey.inputs.apply(vec![(layer, name, entry)]);
    }

    /// Those of `paths` that exist in a view.
    pub fn files<'p>(&'p self, paths: impl IntoIterator<Item = &'p TreePath>, view: &LayerSet) -> Result<Files> {
        let (files, errors) = self.what_fits(paths, view)?;
        Failure::unless_empty(errors).map(|()| files)
    }

    /// [`Draft::files`] without the hunks that fail, and their errors.
    pub fn what_fits<'p>(
        &'p self,
        paths: impl IntoIterator<Item = &'p TreePath>,
        view: &LayerSet,
    ) -> Result<(Files, Vec<Diagnostic>)> {
        let (inputs, rules) = (self.inputs(), &self.inputs().rules);
        let family = |group: &Group| {
            let family = Family::weave(&inputs.sources(group)?, view, rules, OnMiss::Skip);
            Ok((family.files(view, rules)?, family.diagnostics(view, rules)))
        };
        let families = collect_all(inputs.groups(paths, &[]).par_iter().map(family).collect::<Vec<_>>())?;
        let (files, diagnostics): (Vec<_>, Vec<_>) = families.into_iter().unzip();
        let files = files.into_iter().flatten().map(|(path, generated)| (path, generated.file)).collect();
        Ok((files, diagnostics.into_iter().flatten().filter(Diagnostic::is_error).collect()))
    }

    /// Notes an error of the layer in hand, which leaves `paths` other than they should be.
    pub fn misfit<'p>(&mut self, mut error: Diagnostic, paths: impl IntoIterator<Item = &'p TreePath>) {
        let first = self.spoiling.len();
        self.spoiling.extend(paths.into_iter().cloned());
        if self.spoiling[first..].iter().any(|path| self.spoiled.contains(path)) {
            error = error.note("an earlier patch failed on this file, and may be the cause");
        }
        self.misfits.push(error);
    }

    /// Ends a layer: from here on, its misfits may be the cause of others.
    pub fn spoil_misfits(&mut self) {
        self.spoiled.extend(self.spoiling.drain(..));
    }

    /// Makes misfits of a failure, unless it is one that no patch is to blame for.
    pub fn go_on_after<'p, T>(
        &mut self,
        outcome: Result<T>,
        paths: impl IntoIterator<Item = &'p TreePath> + Clone,
    ) -> Result<Option<T>> {
        match outcome {
            Err(failure) if failure.0.iter().all(|error| error.code.exit == 1) => {
                failure.0.into_iter().for_each(|error| self.misfit(error, paths.clone()));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    pub fn require_fit(&mut self) -> Result<()> {
        Failure::unless_empty(std::mem::take(&mut self.misfits))
    }

    /// Makes a patch the content of `layer`.
    pub fn add_patch(&mut self, layer: LayerId, incoming: &Incoming) -> Result<()> {
        let Some(diffs) = self.go_on_after(incoming.locate(), [])? else { return Ok(()) };
        let (rules, feedback) = (&self.inputs().rules, self.fork.feedback);
        let is_ignored = |path: &TreePath| self.fork.settings.ignore.covers(path);
        let (ignored, diffs): (Vec<_>, Vec<_>) = diffs.into_iter().partition(|diff| diff.paths().any(is_ignored));
        if !ignored.is_empty() {
            let paths = list_some(ignored.iter().filter_map(|diff| diff.paths().last()));
            let warning = SKIPPED.warning(format!("changes to files under `ignore` are left out: {paths}"));
            feedback.report(warning.in_file(&incoming.source).help("to keep them, change `ignore` before you import"));
        }
        let before = self.files(diffs.iter().flat_map(|diff| diff.paths()), &rules.stack[layer].base)?;
        let (edits, diagnostics) = incoming.apply(&diffs, &before, &rules.text);
        for (diagnostic, diff) in diagnostics {
            if diagnostic.is_error() {
                self.misfit(diagnostic, diff.paths());
            } else if !diff.paths().any(|path| self.spoiled.contains(path)) {
                feedback.report(diagnostic);
            }
        }
        self.spoil_misfits();
        self.add_edits(layer, edits)
    }

    /// Sends `edits` of the tree as `layer` leaves it to that layer alone, whatever their markers say.
    pub fn add_edits(&mut self, layer: LayerId, edits: Edits) -> Result<()> {
        let rules = Rules { markers: None, ..self.frozen_below(layer) };
        let choices = Choices { shown: rules.stack.through(layer), layer: Some(layer), ..Choices::default() };
        let rewrite =
            Rewrite { rules: &rules, choices: &choices, on_miss: OnMiss::Skip, add_markers: None, force: true };
        self.route(edits, &rewrite, Some(layer)).map(drop)
    }

    /// Marks the unmarked changes of the layers from `lowest` up.
    pub fn add_markers(&mut self, lowest: LayerId, reason: &str) -> Result<()> {
        let rules = self.frozen_below(lowest);
        let choices = Choices { shown: self.inputs().shown.clone(), ..Choices::default() };
        let rewrite =
            Rewrite { rules: &rules, choices: &choices, on_miss: OnMiss::Skip, add_markers: Some(reason), force: true };
        self.rewrite(&self.inputs().patched_groups(), &Edits::default(), &rewrite, Some(lowest)).map(drop)
    }

    fn frozen_below(&self, lowest: LayerId) -> Rules {
        self.inputs().rules.with_frozen(|layer, is_frozen| is_frozen || layer < lowest)
    }

    /// Routes `edits` as an extract does, finding moves and copies. Layers below `lowest` keep their bytes.
    pub fn route(&mut self, mut edits: Edits, rewrite: &Rewrite, lowest: Option<LayerId>) -> Result<Vec<Routed>> {
        let inputs = self.inputs();
        let before = self.files(edits.files.keys(), &rewrite.choices.shown)?;
        edits.files.retain(|path, file| before.get(path) != file.as_ref());
        let (files, moves) = (&edits.files, &mut edits.moved_from);
        let is_gone = |path: &TreePath| files.get(path).is_some_and(Option::is_none);
        let mut sources = BTreeSet::new();
        moves.retain(|new, old| !before.contains_key(new) && is_gone(old) && sources.insert(old.clone()));

        let present = files.iter().filter_map(|(path, file)| Some((path, file.clone()?)));
        let added: origins::Files = present.filter(|(path, _)| !before.contains_key(*path)).collect();
        let unexplained: origins::Files =
            added.iter().filter(|(path, _)| !moves.contains_key(*path)).cloned().collect();
        let deleted = before.iter().filter(|(path, _)| is_gone(path) && !sources.contains(*path));
        moves.extend(inputs.find_moves(&deleted.map(|(path, file)| (path, file.clone())).collect(), &unexplained));
        let resemblances = added.iter().map(|(path, _)| (*path).clone()).zip(inputs.find_resemblances(&added)?);
        // A moved file is stored against its old self.
        edits.resembles = resemblances.filter(|(path, _)| lowest.is_none() || !moves.contains_key(path)).collect();

        let copies = edits.resembles.iter().filter_map(|(path, source)| Some((path, source.as_ref()?)));
        let links: Vec<_> = edits.moved_from.iter().chain(copies).collect();
        self.rewrite(&inputs.groups(edits.files.keys(), &links), &edits, rewrite, lowest)
    }

    fn rewrite(
        &mut self,
        groups: &[Group],
        edits: &Edits,
        rewrite: &Rewrite,
        lowest: Option<LayerId>,
    ) -> Result<Vec<Routed>> {
        let inputs = self.inputs();
        let family = |group: &Group| {
            let sources = inputs.sources(group)?;
            let edits = Edits {
                files: within(&edits.files, group),
                moved_from: within(&edits.moved_from, group),
                resembles: within(&edits.resembles, group),
            };
            let rewritten = rewrite.family(&sources, &edits)?;
            Ok((sources.entries, rewritten))
        };
        let (mut routed, mut excuses) = (Vec::new(), Excuses::default());
        for (old, new) in collect_all(groups.par_iter().map(family).collect::<Vec<_>>())? {
            for key @ (layer, name) in
                changed_entries(&old, &new.entries).into_iter().filter(|(layer, _)| Some(*layer) >= lowest)
            {
                let entry = new.entries.get(key).map(|file| self.drafts.entry(name, file)).transpose()?;
                self.set_entry(*layer, name.clone(), entry);
            }
            // The rest is found again when the finished draft is generated.
            let is_news = |found: &Diagnostic| ["mod-unfit", "style-not-kept"].contains(&found.code.name);
            new.diagnostics.into_iter().filter(is_news).for_each(|warning| self.fork.feedback.report(warning));
            routed.extend(new.routed);
            excuses.extend(new.excuses);
        }
        self.has_amended_lock |= self.survey.inputs.amend_excuses(excuses)?;
        Ok(routed)
    }

    /// Stages every change to the layers, and lists the files written and those removed.
    pub fn stage(&self, transaction: &Transaction) -> Result<(Vec<String>, Vec<String>)> {
        let (inputs, mut written, mut removed) = (self.inputs(), Vec::new(), Vec::new());
        for ((layer, name), &old) in &self.changed {
            let new = inputs.layer_file(*layer, name).map(Entry::read).transpose()?;
            if old.is_some() || new.is_some() {
                let folder = &inputs.rules.stack[*layer].folder;
                transaction.stage(&Change { folder, path: name, old, new: new.as_ref(), is_precious: true })?;
                if new.is_some() { &mut written } else { &mut removed }.push(inputs.rules.layer_file(*layer, name));
            }
        }
        if self.has_amended_lock {
            crate::fork::stage_kept_file(
                transaction,
                self.fork.root(),
                ".",
                crate::fork::lockfile::FILE,
                inputs.lock.clone(),
            )?;
        }
        Ok((written, removed))
    }
}

/// Stages the `layer.toml` of a new layer.
pub fn stage_info(transaction: &Transaction, folder: &Folder, info: &LayerInfo) -> Result<()> {
    let (path, file) = (TreePath::parse(layer::FILE).expect("it is a plain name"), File::regular(info.to_toml()));
    transaction.stage(&Change { folder: folder.as_str(), path: &path, old: None, new: Some(&file), is_precious: true })
}

fn within<T: Clone>(map: &BTreeMap<TreePath, T>, group: &Group) -> BTreeMap<TreePath, T> {
    group.iter().filter_map(|path| Some((path.clone(), map.get(path)?.clone()))).collect()
}
