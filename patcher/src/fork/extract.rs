//! Makes the layers match the tree.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Fork;
use super::bootstrap::STATE_LOST;
use super::glance::Look;
use super::inputs::{Group, Inputs, LayerFile, find_layer};
use super::rewrite::Rewrite;
use super::tree::{Outcome, Survey};
use crate::diagnostic::{Code, Diagnostic, Failure, Result, USAGE, collect_all, count, list_some};
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::{Entry, Facts};
use crate::disk::state::Records;
use crate::model::excuses::Excuses;
use crate::model::family::{Entries, changed_entries, target_of};
use crate::model::file::File;
use crate::model::path::TreePath;
use crate::model::route::{Choices, Edits, Routed};
use crate::model::stack::{LayerId, Stack};

const NO_TREE: Code = Code::problem("no-tree");
pub const OUT_OF_DATE: Code = Code::problem("patches-out-of-date");

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub layer: Option<String>,
    pub default_layer: Option<String>,
    /// The reason to give in markers that are missing.
    pub add_markers: Option<String>,
    pub drop_whitespace: bool,
    pub force: bool,
    /// Write nothing, and report an error if there is anything to write.
    pub check: bool,
}

#[derive(Debug, Default)]
pub struct Extracted {
    pub stack: Stack,
    pub routed: Vec<Routed>,
    /// Files of the layers, by their paths from the fork's folder.
    pub written: Vec<String>,
    pub removed: Vec<String>,
}

/// A file of a layer that changes; `None` removes it.
pub type LayerChange = (LayerId, TreePath, Option<Entry>);

/// One run, shared by the families.
struct Extraction<'a> {
    survey: &'a Survey,
    current: &'a Records,
    outcomes: &'a BTreeMap<TreePath, Outcome>,
    rewrite: Rewrite<'a>,
    /// Only moves and resemblances; each family adds its files.
    origins: Edits,
    /// `None` when nothing is to be written.
    transaction: Option<&'a Transaction<'a>>,
}

/// What is left to remember of a family.
#[derive(Default)]
struct Finished {
    changes: Vec<LayerChange>,
    files: Records,
    pristine: Records,
    routed: Vec<Routed>,
    excuses: Excuses,
    diagnostics: Vec<Diagnostic>,
}

impl Fork<'_> {
    pub fn extract(&self, options: &Options) -> Result<Extracted> {
        crate::rebase::refuse_if_under_way(self)?;
        // Only a survey can check the options, as they name layers.
        let has_no_options =
            options.layer.is_none() && options.default_layer.is_none() && options.add_markers.is_none();
        let mut survey = if has_no_options {
            let Look::Surveyed(survey) = self.look(None)? else { return Ok(Extracted::default()) };
            *survey
        } else {
            self.survey(None)?
        };
        let choices = self.choices(&survey.inputs, options)?;
        if survey.tree.is_empty() && !survey.inputs.baseline.is_empty() {
            let error = NO_TREE.error(format!("there is no tree in `{}` to extract from", self.settings.tree));
            return Err(error.help("run `patcher bootstrap`").into());
        }
        let has_state = survey.state.is_some();
        let mut state = survey.state.take().unwrap_or_default();
        let on_miss = state.on_miss();
        let mut generated = None;
        if !survey.is_current {
            self.check_lock(&survey.inputs)?;
            let generation = self.generate(survey.library(), on_miss)?;
            state.is_clean = generation.is_clean();
            Failure::unless_empty(generation.problems.into_iter().filter(Diagnostic::is_error).collect())?;
            generated = Some(std::mem::replace(&mut state.files, generation.files)).filter(|_| has_state);
            state.pristine = generation.pristine;
        }
        if !has_state {
            survey.assume_modes(&state.files);
        }
        let outcomes = survey.reconcile(generated.as_ref().unwrap_or(&state.files), &state.files)?;
        let clashes = outcomes.values().filter_map(|outcome| {
            if let Outcome::Clash(clash, _) = outcome { Some(Diagnostic::clone(clash)) } else { None }
        });
        Failure::unless_empty(clashes.collect())?;
        if outcomes.is_empty() && survey.is_current && state.is_clean {
            return Ok(Extracted::default());
        }

        let transaction = (!options.check).then(|| Transaction::begin(&self.store)).transpose()?;
        let rewrite = Rewrite {
            rules: &survey.inputs.rules,
            choices: &choices,
            on_miss,
            add_markers: options.add_markers.as_deref(),
            force: options.force,
        };
        let extraction = Extraction {
            survey: &survey,
            current: &state.files,
            outcomes: &outcomes,
            rewrite,
            origins: Edits::default(),
            transaction: transaction.as_ref(),
        };
        let (groups, finished) = extraction.run(self, state.is_clean)?;
        let adds_paths = finished.files.keys().any(|path| !state.files.contains_key(path));
        for path in groups.iter().flatten() {
            state.files.remove(path);
            state.pristine.remove(path);
        }
        let Finished { changes, files, pristine, routed, excuses, mut diagnostics } = finished;
        state.files.extend(files);
        state.pristine.extend(pristine);
        if adds_paths || !state.is_clean {
            diagnostics.extend(self.path_problems(&state.files, &survey.inputs));
        }
        if !has_state {
            diagnostics.extend(adoption(&routed, &survey.inputs, options.force));
        }
        state.is_clean = diagnostics.is_empty();
        self.feedback.sift(diagnostics)?;

        let extracted = self.summarise(&survey.inputs, &changes, routed, options.check);
        if let Some(transaction) = transaction {
            survey.inputs.apply(changes);
            if survey.inputs.amend_excuses(excuses)? {
                super::stage_kept_file(
                    &transaction,
                    self.root(),
                    ".",
                    super::lockfile::FILE,
                    survey.inputs.lock.clone(),
                )?;
            }
            (state.tree, state.draws_conflicts) = (self.settings.tree.to_string(), false);
            state.fingerprint = Some(self.fingerprint(&survey.inputs));
            transaction.commit(Some((state, &survey.pack)))?;
        }
        survey.discard();
        Ok(extracted)
    }

    pub fn choices(&self, inputs: &Inputs, options: &Options) -> Result<Choices> {
        let (stack, shown) = (&inputs.rules.stack, &inputs.shown);
        if let Some(reason) = &options.add_markers {
            if inputs.rules.markers.is_none() {
                return Err(USAGE
                    .error("`--add-markers` needs a tag")
                    .help("add a `[markers]` table with `tags` to `patcher.toml`")
                    .into());
            }
            if reason.trim().is_empty() || reason.contains(char::is_control) {
                return Err(USAGE
                    .error("the reason for `--add-markers` must be one line of text")
                    .help("say in a few words why the code changes")
                    .into());
            }
        }
        let named = |name: &Option<String>| {
            let layer = name.as_deref().map(|name| find_layer(stack, name)).transpose()?;
            match layer.filter(|&layer| !shown.contains(layer)) {
                Some(layer) => Err(Failure::from(
                    USAGE
                        .error(format!("the tree was generated without `{}`", stack[layer].name))
                        .help("run `patcher bootstrap` with it first"),
                )),
                None => Ok(layer),
            }
        };
        let own: Vec<LayerId> = stack.ids().filter(|&layer| shown.contains(layer) && !stack[layer].is_mod).collect();
        let preset = self
            .settings
            .default_layer
            .as_deref()
            .and_then(|name| stack.find(name))
            .filter(|layer| own.contains(layer));
        let implied = preset.or((own.len() == 1).then(|| own[0])).filter(|&layer| !stack[layer].frozen);
        Ok(Choices {
            shown: shown.clone(),
            layer: named(&options.layer)?,
            fallback: named(&options.default_layer)?.or(implied),
            drop_whitespace: options.drop_whitespace,
        })
    }

    fn summarise(&self, inputs: &Inputs, changes: &[LayerChange], routed: Vec<Routed>, check: bool) -> Extracted {
        let names = |is_written: bool| -> Vec<String> {
            changes
                .iter()
                .filter(|(.., entry)| entry.is_some() == is_written)
                .map(|(layer, name, _)| inputs.rules.layer_file(*layer, name))
                .collect()
        };
        let (written, removed) = (names(true), names(false));
        if check && !changes.is_empty() {
            let error = OUT_OF_DATE.error(format!("extracting would change {}", count(changes.len(), "file")));
            self.feedback
                .report(error.note(list_some(written.iter().chain(&removed))).help("run `patcher extract-patches`"));
        }
        Extracted { stack: inputs.rules.stack.clone(), routed, written, removed }
    }
}

/// Without the record of the last bootstrap, a teammate's change that the tree lacks looks like our undoing it.
fn adoption(routed: &[Routed], inputs: &Inputs, force: bool) -> Vec<Diagnostic> {
    let undone: BTreeSet<_> =
        routed.iter().filter(|routed| routed.undoes && !force).map(|routed| (&routed.path, routed.layer)).collect();
    let errors = undone.into_iter().map(|(path, layer)| {
        STATE_LOST
            .error(format!("extracting would undo work of layer `{}` in `{path}`", inputs.rules.stack[layer].name))
            .in_file(inputs.rules.tree_file(path))
            .note("there is no record of how the tree was made, so it may just be older than the patches")
            .help("look at `patcher diff`; then pass `--force`, or run `patcher bootstrap --force` to set the tree's version aside")
    });
    let warning = STATE_LOST.warning(
        "there is no record of how the tree was made, so every difference from the patches counts as your edit",
    );
    errors.chain((!routed.is_empty()).then_some(warning)).collect()
}

impl Extraction<'_> {
    /// Unless `is_clean`, families without edits are looked at too: they have something to renumber or report.
    fn run(mut self, fork: &Fork, is_clean: bool) -> Result<(Vec<Group>, Finished)> {
        let inputs = &self.survey.inputs;
        let edited: Vec<&TreePath> = self
            .outcomes
            .iter()
            .filter(|(_, outcome)| !matches!(outcome, Outcome::Update))
            .map(|(path, _)| path)
            .collect();
        let presence = edited.iter().map(|&path| (path, self.survey.tree.contains_key(path)));
        self.origins = self.survey.library().find_origins(self.current, presence, |path| self.edit(path))?;
        let resemblances = self.origins.resembles.iter().filter_map(|(path, source)| Some((path, source.as_ref()?)));
        let links: Vec<_> = self.origins.moved_from.iter().chain(resemblances).collect();
        let groups =
            inputs.groups(edited.iter().copied().chain(inputs.layer_files.keys().filter(|_| !is_clean)), &links);

        let progress = fork.feedback.progress("Extracting", groups.len());
        let results: Vec<_> = groups.par_iter().map(|group| self.family(group)).inspect(|_| progress.inc(1)).collect();
        let violations: Vec<_> = results
            .iter()
            .flatten()
            .flat_map(|finished| &finished.diagnostics)
            .filter(|problem| problem.is_error())
            .cloned()
            .collect();
        let families = collect_all(results).map_err(|failure| Failure([failure.0, violations].concat()))?;
        let mut whole = Finished::default();
        for family in families {
            whole.changes.extend(family.changes);
            whole.files.extend(family.files);
            whole.pristine.extend(family.pristine);
            whole.routed.extend(family.routed);
            whole.excuses.extend(family.excuses);
            whole.diagnostics.extend(family.diagnostics);
        }
        // The tree catches up with the layers in the same step, so that one state describes both.
        if let Some(transaction) = self.transaction {
            let grouped: BTreeSet<&TreePath> = groups.iter().flatten().collect();
            let outdated = self.outcomes.par_iter().filter(|(path, _)| !grouped.contains(path));
            outdated.try_for_each(|(path, _)| self.survey.stage_update(transaction, path, self.current))?;
        }
        Ok((groups, whole))
    }

    /// The file that the user wants at an edited path.
    fn edit(&self, path: &TreePath) -> Result<Option<File>> {
        match self.outcomes.get(path) {
            Some(Outcome::Merge(file)) => Ok(Some(file.clone())),
            _ => self.survey.tree.get(path).map(Entry::read).transpose(),
        }
    }

    fn family(&self, group: &Group) -> Result<Finished> {
        let (inputs, library) = (&self.survey.inputs, self.survey.library());
        let mut edits = Edits::default();
        for path in group.iter().filter(|path| !matches!(self.outcomes.get(*path), None | Some(Outcome::Update))) {
            edits.files.insert(path.clone(), self.edit(path)?);
            edits.moved_from.extend(self.origins.moved_from.get(path).map(|from| (path.clone(), from.clone())));
            edits.resembles.extend(self.origins.resembles.get(path).map(|source| (path.clone(), source.clone())));
        }
        let mut sources = inputs.sources(group)?;
        let rewritten = self.rewrite.family(&sources, &edits)?;
        let changes = inputs.stage_entries(&sources.entries, &rewritten.entries, self.transaction)?;
        for path in group {
            let is_stale = rewritten.amended.contains(path)
                || matches!(self.outcomes.get(path), Some(Outcome::Update | Outcome::Merge(_)));
            if let Some(transaction) = self.transaction.filter(|_| is_stale) {
                self.survey.stage(
                    transaction,
                    path,
                    rewritten.files.get(path).map(|generated| &generated.file),
                    true,
                )?;
            }
        }
        let files = rewritten
            .files
            .iter()
            .map(|(path, generated)| Ok((path.clone(), library.record(generated)?)))
            .collect::<Result<_>>()?;
        sources.entries = rewritten.entries;
        Ok(Finished {
            changes,
            files,
            pristine: library.pristine(&sources)?,
            routed: rewritten.routed,
            excuses: rewritten.excuses,
            diagnostics: rewritten.diagnostics,
        })
    }
}

impl Inputs {
    /// Stages what turns a family's `old` entries into `new`, and lists it.
    pub fn stage_entries(
        &self,
        old: &Entries,
        new: &Entries,
        transaction: Option<&Transaction>,
    ) -> Result<Vec<LayerChange>> {
        let changes = changed_entries(old, new).into_iter().map(|key @ (layer, name)| {
            let folder = &self.rules.stack[*layer].folder;
            let change = Change {
                folder,
                path: name,
                old: self.layer_file(*layer, name).map(|entry| entry.facts.digest),
                new: new.get(key),
                is_precious: true,
            };
            transaction.map_or(Ok(()), |transaction| transaction.stage(&change))?;
            let entry = change.new.map(|file| Entry {
                location: Default::default(),
                mode: file.mode,
                size: 0,
                facts: Facts::of_binary(file.content.digest()),
            });
            Ok((*layer, name.clone(), entry))
        });
        changes.collect()
    }

    /// Lists the layers as they will be after `changes`. That is enough for a fingerprint, not for reading them.
    pub fn apply(&mut self, changes: Vec<LayerChange>) {
        for (layer, name, entry) in changes {
            let files = self.layer_files.entry(target_of(&name)).or_default();
            files.retain(|file| (file.layer, &file.name) != (layer, &name));
            files.extend(entry.map(|entry| LayerFile { layer, name, entry }));
            files.sort_by(|a, b| (a.layer, &a.name).cmp(&(b.layer, &b.name)));
        }
    }
}
