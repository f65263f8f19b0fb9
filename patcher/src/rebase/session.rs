//! One rebase, worked out up to the point where it either stops at conflicts or is committed.
//! `--continue` works out the very same again, and adds what the tree holds by then.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::conflict::Conflict;
use super::former::Former;
use super::park::{self, Parker, Parking};
use super::plan::{Plan, Planner};
use super::record::{self, Record, Shelf};
use super::resolve::{Resolver, Wanted};
use super::target::Target;
use super::{Rebased, STALE, unresolved};
use crate::diagnostic::{Diagnostic, Failure, Result, list_some};
use crate::disk::drafts::Drafts;
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::{Entry, Listing};
use crate::disk::state::{Records, Selection, State};
use crate::fork::extract::{LayerChange, Options};
use crate::fork::generate::{Generation, Library};
use crate::fork::inputs::Inputs;
use crate::fork::lockfile::{self, Lock};
use crate::fork::tree::Survey;
use crate::fork::{Fork, stage_kept_file};
use crate::model::excuses::Excuses;
use crate::model::family::{Generated, MOD_CLASH, OnMiss};
use crate::model::file::File;
use crate::model::path::TreePath;

/// Where a rebase comes from and goes to.
pub struct Route<'a> {
    pub fork: &'a Fork<'a>,
    /// Of the fork as the settings name it.
    pub survey: Survey,
    pub selection: Selection,
    pub old_lock: Lock,
    pub former: Former,
    pub target: Option<Target>,
    /// One for each baseline of the settings.
    pub baselines: Vec<Listing>,
    pub drafts: Drafts,
}

pub struct Session<'a> {
    route: Route<'a>,
    plan: Plan,
    lock: Lock,
}

/// The fork as it would be with some changes to the layers.
struct Prospect {
    changes: Vec<LayerChange>,
    inputs: Inputs,
    generation: Generation,
}

fn errors(diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).cloned().collect()
}

impl<'a> Session<'a> {
    pub fn plan(route: Route<'a>) -> Result<Self> {
        let Route { fork, former, drafts, .. } = &route;
        let new = fork.inputs_on(route.baselines.clone(), &route.selection)?;
        let plan = Planner { former, new: &new, drafts }.plan(fork.feedback)?;
        let mut lock = fork.lock_for(&new).with_excuses(plan.excuses.clone());
        route.target.iter().try_for_each(|target| target.pin(fork, &mut lock))?;
        Ok(Self { route, plan, lock })
    }

    fn conflicts(&self) -> impl Iterator<Item = &Conflict> {
        self.plan.conflicts.iter().map(|(conflict, _)| conflict)
    }

    fn library<'s>(&'s self, prospect: &'s Prospect) -> Library<'s> {
        Library { inputs: &prospect.inputs, pack: &self.route.survey.pack }
    }

    /// Fails unless the layers apply after the merge and `resolutions`.
    fn prospect(&self, (resolutions, excuses): (Vec<LayerChange>, Excuses)) -> Result<Prospect> {
        let Route { fork, baselines, selection, survey, .. } = &self.route;
        let changes = [self.plan.changes.clone(), resolutions].concat();
        let mut inputs = fork.inputs_on(baselines.clone(), selection)?;
        inputs.apply(changes.clone());
        inputs.lock = Some(self.lock.to_toml());
        inputs.rules.excuses = self.lock.excuses();
        inputs.amend_excuses(excuses)?;
        let generation = fork.generate(Library { inputs: &inputs, pack: &survey.pack }, OnMiss::Skip)?;
        let problems = errors(&generation.problems).into_iter();
        let explained = problems.map(|problem| match problem.note("it would be so on the new baseline") {
    clash if clash.code == MOD_CLASH => clash.help(
        "disable one of the two, bootstrap and rebase again; then mend it from `patcher bootstrap --conflicts --with MOD`",
    ),
    problem => problem,
});
        Failure::unless_empty(explained.collect())?;
        Ok(Prospect { changes, inputs, generation })
    }

    /// The merged tree with the conflicts drawn in it.
    fn drawn(&self, merged: &Prospect) -> Result<Records> {
        let mut records = merged.generation.files.clone();
        for (path, file) in self.conflicts().flat_map(|conflict| &conflict.drawn) {
            let inherits_style = records.get(path).is_some_and(|record| record.inherits_style);
            records
                .insert(path.clone(), self.library(merged).record(&Generated { file: file.clone(), inherits_style })?);
        }
        Ok(records)
    }

    /// `before` is the state that an abort goes back to.
    pub fn start(self, before: State) -> Result<Rebased> {
        let merged = self.prospect(Default::default())?;
        if self.plan.conflicts.is_empty() && errors(&merged.generation.violations).is_empty() {
            return self.commit(merged, BTreeMap::new());
        }
        let Route { fork, survey, .. } = &self.route;
        let (files, rules) = (self.drawn(&merged)?, &merged.inputs.rules);
        let (replaced, created): (Vec<_>, Vec<_>) =
            survey.unlike(&files).into_iter().partition(|path| survey.tree.contains_key(*path));
        replaced.par_iter().try_for_each(|path| Shelf::Tree.put(fork, path, &survey.tree[*path].read()?))?;
        let pristine = before.pristine.clone();
        let record = Record {
            target: self.route.target.clone(),
            conflicts: self.conflicts().map(|conflict| conflict.summary.clone()).collect(),
            before,
            created: created.into_iter().cloned().collect(),
        };
        let transaction = Transaction::begin(&fork.store)?;
        Record::stage(Some(&record), fork, &transaction)?;
        self.stage_tree(&merged, &files, &transaction)?;
        let state = State {
            tree: rules.tree.clone(),
            selection: self.route.selection.clone(),
            files,
            pristine,
            ..State::default()
        };
        transaction.commit(Some((state, &survey.pack)))?;

        let conflicts = self
            .conflicts()
            .filter_map(|conflict| conflict.summary.error(conflict.drawn.first().map(|(_, file)| file), true, rules));
        let names: BTreeSet<String> =
            self.conflicts().map(|conflict| rules.tree_file(&conflict.summary.path)).collect();
        let unmarked = errors(&merged.generation.violations)
            .into_iter()
            .filter(|violation| violation.file.as_ref().is_none_or(|file| !names.contains(file)))
            .map(|violation| violation.help("put the marker right in the tree, then run `patcher rebase --continue`"));
        self.plan
            .warnings
            .iter()
            .cloned()
            .chain(conflicts)
            .chain(unmarked)
            .for_each(|found| fork.feedback.report(found));
        let conflicts = record.conflicts.into_iter().map(|conflict| conflict.path).collect();
        Ok(Rebased { conflicts, moved: self.plan.moves, ..Rebased::default() })
    }

    /// Finishes with what the tree holds. With `parks`, conflicts that are still there are kept for later.
    pub fn resume(self, options: &Options, parks: bool) -> Result<Rebased> {
        let Route { fork, survey, drafts, .. } = &self.route;
        let merged = self.prospect(Default::default())?;
        let drawn = self.drawn(&merged)?;
        require_same(survey.state.as_ref().map(|state| &state.files), &drawn)?;
        let summaries: Vec<_> = self.conflicts().map(|conflict| conflict.summary.clone()).collect();
        let open = unresolved(&summaries, &survey.tree, &merged.inputs.rules)?;
        if !parks && !options.force {
            Failure::unless_empty(open.values().cloned().collect())?;
        }

        let edited = survey.edited(&drawn)?;
        let companions: BTreeSet<_> = summaries.iter().filter_map(|summary| summary.companion.as_ref()).collect();
        let paths = edited.iter().copied().chain(summaries.iter().map(|summary| &summary.path));
        let mut wanted: Wanted = paths
            .filter(|path| !companions.contains(path))
            .map(|path| Ok((path.clone(), survey.tree.get(path).map(Entry::read).transpose()?)))
            .collect::<Result<_>>()?;
        let parkers =
            self.plan.conflicts.iter().filter(|(conflict, _)| parks && open.contains_key(&conflict.summary.path));
        let parkers: BTreeMap<&TreePath, Parker> = parkers
            .map(|(conflict, group)| {
                (&conflict.summary.path, Parker { conflict, group, old: &self.route.former.inputs })
            })
            .collect();
        let mut parked: BTreeMap<&TreePath, Parking> = BTreeMap::new();
        let mut set_back = BTreeSet::new();
        for (&path, parker) in &parkers {
            let parking = wanted[path].as_ref().and_then(|current| parker.lines(current));
            set_back.extend(parking.is_none().then_some(path));
            parked.insert(path, parking.map_or_else(|| parker.whole(), Ok)?);
        }

        let resolver = Resolver {
            library: self.library(&merged),
            merged: &merged.generation.files,
            conflicts: self.conflicts().map(|conflict| (&conflict.summary.path, conflict)).collect(),
            options,
            drafts,
        };
        let resolved = loop {
            wanted.extend(parked.iter().map(|(&path, parking)| (path.clone(), parking.file.clone())));
            let resolved = self.prospect(resolver.resolve(fork, &wanted)?)?;
            // What merged may make no sense alone, as when a block lost its start marker. Then all of the file waits.
            let violations = errors(&resolved.generation.violations);
            let is_broken = |path: &&TreePath| {
                let name = Some(merged.inputs.rules.tree_file(path));
                !set_back.contains(path) && violations.iter().any(|violation| violation.file == name)
            };
            let broken: Vec<&TreePath> = parked.keys().copied().filter(is_broken).collect();
            if broken.is_empty() {
                Failure::unless_empty(violations)?;
                break resolved;
            }
            for path in broken {
                set_back.insert(path);
                parked.insert(path, parkers[path].whole()?);
            }
        };
        let discarded = edited.into_iter().filter(|path| set_back.contains(path) || companions.contains(path));
        let saved = fork.save(survey, discarded.collect())?;
        let kept = parked.into_values().flat_map(|parking| parking.kept).collect();
        Ok(Rebased { saved, ..self.commit(resolved, kept)? })
    }

    fn stage_tree(&self, prospect: &Prospect, files: &Records, transaction: &Transaction) -> Result<()> {
        let (survey, library) = (&self.route.survey, self.library(prospect));
        survey.unlike(files).into_par_iter().try_for_each(|path| {
            match files.get(path).and_then(|new| library.file(new)) {
                Some(file) => survey.stage(transaction, path, Some(&file), false),
                None => survey.stage_update(transaction, path, files),
            }
        })
    }

    /// Changes the baseline or the settings, the lock, the layers and the tree in one step.
    fn commit(&self, mut prospect: Prospect, parked: BTreeMap<TreePath, File>) -> Result<Rebased> {
        let Route { fork, survey, former, .. } = &self.route;
        let transaction = Transaction::begin(&fork.store)?;
        let mut done = Rebased { is_finished: true, moved: self.plan.moves.clone(), ..Rebased::default() };
        let changes: BTreeMap<_, _> = prospect.changes.iter().map(|(layer, name, new)| ((*layer, name), new)).collect();
        for ((layer, path), new) in changes {
            let old = former.inputs.layer_file(layer, path);
            let identity = |entry: &Entry| (entry.mode, entry.facts.digest);
            if old.map(identity) == new.as_ref().map(identity) {
                continue;
            }
            let (rules, new) = (&prospect.inputs.rules, new.as_ref().map(Entry::read).transpose()?);
            let (folder, old) = (&rules.stack[layer].folder, old.map(|entry| entry.facts.digest));
            transaction.stage(&Change { folder, path, old, new: new.as_ref(), is_precious: true })?;
            if new.is_some() { &mut done.written } else { &mut done.removed }.push(rules.layer_file(layer, path));
        }
        for (path, file) in &parked {
            transaction.stage(&Change { folder: park::FOLDER, path, old: None, new: Some(file), is_precious: true })?;
            done.parked.push(format!("{}/{path}", park::FOLDER));
        }
        if let Some(target) = &self.route.target {
            target.stage(fork, &survey.inputs.baseline, &transaction)?;
        }
        stage_kept_file(&transaction, fork.root(), ".", lockfile::FILE, prospect.inputs.lock.clone())?;
        Record::stage(None, fork, &transaction)?;
        self.stage_tree(&prospect, &prospect.generation.files, &transaction)?;

        let (is_clean, warnings) = (prospect.generation.is_clean(), prospect.generation.take_diagnostics());
        let state = State {
            tree: prospect.inputs.rules.tree.clone(),
            selection: self.route.selection.clone(),
            fingerprint: Some(fork.fingerprint(&prospect.inputs)),
            is_clean,
            draws_conflicts: false,
            files: prospect.generation.files,
            pristine: prospect.generation.pristine,
        };
        transaction.commit(Some((state, &survey.pack)))?;
        let _ = record::clear(fork);
        self.plan.warnings.iter().cloned().chain(warnings).for_each(|warning| fork.feedback.report(warning));
        Ok(done)
    }
}

/// The user resolved what the rebase wrote. Against any other merge, that would undo someone's work.
fn require_same(written: Option<&Records>, drawn: &Records) -> Result<()> {
    let help = "undo that change; or run `patcher rebase --abort`, which saves your resolutions, and start again";
    let Some(written) = written else {
        return Err(STALE.error("the tree that the rebase wrote, or the record of it, is gone").help(help).into());
    };
    let differs = |path: &&TreePath| !written.get(*path).zip(drawn.get(*path)).is_some_and(|(a, b)| a.is_same_file(b));
    let differing: BTreeSet<&TreePath> = written.keys().chain(drawn.keys()).filter(differs).collect();
    if differing.is_empty() {
        return Ok(());
    }
    let error = STALE.error("the baseline, the layers or the settings have changed since the rebase began");
    Err(error.note(format!("the merge now differs in {}", list_some(differing))).help(help).into())
}
