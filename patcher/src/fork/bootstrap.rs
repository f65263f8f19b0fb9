//! Makes the tree match the baseline and the layers, keeping what was edited in it.

use std::collections::BTreeMap;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Fork;
use super::generate::{Generation, files_in_the_way};
use super::glance::Look;
use super::new_tree::NewTree;
use super::tree::{Outcome, Survey};
use crate::diagnostic::{Code, Diagnostic, Failure, Result, list_some};
use crate::disk::journal::Transaction;
use crate::disk::state::{Records, Selection, State};

use crate::model::family::OnMiss;
use crate::model::file::File;
use crate::model::path::TreePath;

pub const STATE_LOST: Code = Code::problem("state-lost");

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub selection: Selection,
    /// Discard edits, after saving them.
    pub force: bool,
    /// Write what applies, and conflict markers for the rest.
    pub conflicts: bool,
}

#[derive(Debug, Default)]
pub struct Bootstrapped {
    /// How many files the layers generate.
    pub files: usize,
    pub written: usize,
    pub removed: usize,
    /// Unextracted edits that are still in the tree.
    pub kept: Vec<TreePath>,
    /// Where discarded edits were saved.
    pub saved: Option<String>,
}

impl Fork<'_> {
    /// With `options.conflicts` it succeeds despite conflicts, which it reports as errors.
    pub fn bootstrap(&self, options: &Options) -> Result<Bootstrapped> {
        crate::rebase::refuse_if_under_way(self)?;
        let selection = Some(options.selection.clone());
        let mut survey = match self.look(selection)? {
            Look::AtRest(heading) => return Ok(Bootstrapped { files: heading.files, ..Bootstrapped::default() }),
            Look::Surveyed(survey) => *survey,
        };
        let is_settled = |state: &&State| {
            survey.is_current && state.is_clean && state.selection == options.selection && survey.inputs.lock.is_some()
        };
        if let Some(state) = survey.state.as_ref().filter(is_settled).filter(|_| !options.force) {
            let kept = survey.edited(&state.files)?.into_iter().cloned().collect();
            return Ok(Bootstrapped { files: state.files.len(), kept, ..Bootstrapped::default() });
        }

        let on_miss = if options.conflicts { OnMiss::DrawConflict } else { OnMiss::Skip };
        let transaction = Transaction::begin(&self.store)?;
        let new_tree = NewTree::begin(self, &transaction)?;
        let write_early = |path: &TreePath, file: &File| new_tree.iter().for_each(|tree| tree.offer(path, file));
        let generate = || self.generate_with(survey.library(), on_miss, &write_early);
        let (locked, generation) = rayon::join(|| self.check_lock(&survey.inputs), generate);
        let mut generation = locked.and(generation)?;
        self.stage_missing_lock(&mut survey.inputs, &transaction)?;
        if survey.state.is_none() {
            survey.assume_modes(&generation.files);
        }
        let done = self.install(&survey, &mut generation, options, transaction, new_tree);
        survey.discard();
        done
    }

    /// Commits `transaction` together with the changes that bring the tree to `generation`.
    pub fn install(
        &self,
        survey: &Survey,
        generation: &mut Generation,
        options: &Options,
        transaction: Transaction,
        new_tree: Option<NewTree>,
    ) -> Result<Bootstrapped> {
        let (is_clean, draws_conflicts) = (generation.is_clean(), !generation.drawn.is_empty());
        let lacks_something = generation.problems.iter().any(Diagnostic::is_error);
        for drawn in &mut generation.drawn {
            drawn.help =
                Some("the tree has conflict markers there: resolve them, then run `patcher extract-patches`".into());
        }
        let mut diagnostics = generation.take_diagnostics();
        if !options.conflicts {
            self.feedback.sift(std::mem::take(&mut diagnostics))?;
        }
        let current = &generation.files;
        let mut done = Bootstrapped { files: current.len(), ..Bootstrapped::default() };
        let generated = survey.state.as_ref().map_or(current, |state| &state.files);
        let outcomes = if options.force || survey.tree.is_empty() {
            done.saved = self.save(survey, survey.edited(generated)?)?;
            survey.unlike(current).into_iter().map(|path| (path.clone(), Outcome::Update)).collect()
        } else {
            survey.reconcile(generated, current)?
        };
        done.kept = outcomes
            .iter()
            .filter(|(_, outcome)| !matches!(outcome, Outcome::Update))
            .map(|(path, _)| path.clone())
            .collect();
        if survey.state.is_none() && !done.kept.is_empty() {
            diagnostics
                .into_iter()
                .chain([left_alone(&done.kept)])
                .for_each(|diagnostic| self.feedback.report(diagnostic));
            return transaction.commit(None).map(|()| done);
        }

        let clashes = outcomes.values().filter_map(|outcome| match outcome {
            Outcome::Clash(clash, _) => Some(Diagnostic::clone(clash)),
            _ => None,
        });
        if options.conflicts {
            diagnostics.extend(
                clashes.map(|clash| clash.help("settle the file in the tree, then run `patcher extract-patches`")),
            );
        } else {
            Failure::unless_empty(clashes.collect())?;
        }
        Failure::unless_empty(files_in_the_way(&paths_after(survey, current, &outcomes), &survey.inputs))?;
        done.removed = outcomes
            .iter()
            .filter(|(path, outcome)| matches!(outcome, Outcome::Update) && !current.contains_key(*path))
            .count();
        done.written =
            outcomes.values().filter(|outcome| !matches!(outcome, Outcome::Keep | Outcome::Clash(_, None))).count()
                - done.removed;
        let progress = self.feedback.progress("Writing", outcomes.len());
        match new_tree {
            Some(new_tree) => new_tree.complete(survey, current, &progress)?,
            None => stage_changes(survey, current, &outcomes, &transaction, &progress)?,
        }
        drop(progress);

        let state = State {
            tree: survey.inputs.rules.tree.clone(),
            selection: options.selection.clone(),
            fingerprint: (!lacks_something).then(|| self.fingerprint(&survey.inputs)),
            is_clean,
            draws_conflicts,
            files: std::mem::take(&mut generation.files),
            pristine: std::mem::take(&mut generation.pristine),
        };
        transaction.commit(Some((state, &survey.pack)))?;
        diagnostics.into_iter().for_each(|diagnostic| self.feedback.report(diagnostic));
        Ok(done)
    }

    /// Copies those of `paths` that the tree has to a new folder under `.patcher`, and names it.
    pub fn save(&self, survey: &Survey, paths: Vec<&TreePath>) -> Result<Option<String>> {
        let edited: Vec<_> = paths.into_iter().filter_map(|path| survey.tree.get_key_value(path)).collect();
        if edited.is_empty() {
            return Ok(None);
        }
        let folder = self.store.new_rescue_folder();
        self.store.rescue(&folder, edited).map(|()| Some(folder))
    }
}

fn stage_changes(
    survey: &Survey,
    current: &Records,
    outcomes: &BTreeMap<TreePath, Outcome>,
    transaction: &Transaction,
    progress: &ProgressBar,
) -> Result<()> {
    outcomes.par_iter().inspect(|_| progress.inc(1)).try_for_each(|(path, outcome)| match outcome {
        Outcome::Update => survey.stage_update(transaction, path, current),
        Outcome::Merge(file) | Outcome::Clash(_, Some(file)) => survey.stage(transaction, path, Some(file), true),
        Outcome::Keep | Outcome::Clash(_, None) => Ok(()),
    })
}

fn paths_after(survey: &Survey, current: &Records, outcomes: &BTreeMap<TreePath, Outcome>) -> BTreeMap<TreePath, ()> {
    let stays = |path: &&TreePath| match outcomes.get(*path) {
        None | Some(Outcome::Update) => current.contains_key(*path),
        Some(_) => survey.tree.contains_key(*path),
    };
    current.keys().chain(outcomes.keys()).filter(stays).map(|path| (path.clone(), ())).collect()
}

fn left_alone(edited: &[TreePath]) -> Diagnostic {
    STATE_LOST
        .warning("the tree differs from the patches, and there is no record of how it was made; it is left as it is")
        .note(format!("it differs in {}", list_some(edited)))
        .help("run `patcher extract-patches` if these are your edits, or `patcher bootstrap --force` to set them aside")
}
