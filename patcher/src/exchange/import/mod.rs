//! Takes an edited copy of the tree into the layers, or patches into new ones.

mod commits;
mod files;

use std::collections::BTreeSet;
use std::path::Path;

pub use commits::read_commits;
pub use files::{mail_files, read_mailbox, read_series};

pub use super::apply::Incoming;
use super::description;
use super::draft::{Draft, SKIPPED, stage_info};
use crate::diagnostic::{Code, Diagnostic, Failure, Result, USAGE, count, list_some};
use crate::disk::journal::Transaction;
use crate::disk::scan::Entry;
use crate::disk::state::Selection;
use crate::feedback::Feedback;
use crate::fork::extract::{Extracted, Options};
use crate::fork::layers::check_name;
use crate::fork::new_tree::NewTree;
use crate::fork::restack::Planned;
use crate::fork::rewrite::Rewrite;

use crate::fork::{Fork, bootstrap};
use crate::model::family::OnMiss;
use crate::model::markers::Level;
use crate::model::route::{Action, Edits, Routed};
use crate::settings::MODS_FOLDER;
use crate::settings::folder::Folder;

const UNMARKED: Code = Code::problem("import-unmarked");
const UNDOES: Code = Code::problem("import-undoes");

/// A layer that a patch became.
pub struct Imported {
    pub folder: Folder,
    pub source: String,
}

impl Fork<'_> {
    /// Routes the differences between `copy` and what the layers make. `name` is the copy as the user wrote it.
    pub fn import_tree(&self, copy: &Path, name: &str, options: &Options) -> Result<Extracted> {
        crate::rebase::refuse_if_under_way(self)?;
        let edits = self.edits_in(copy, name, options.force)?;
        let mut draft = Draft::new(self, self.survey(None)?)?;
        let (rules, choices) = (draft.inputs().rules.clone(), self.choices(draft.inputs(), options)?);
        let add_markers = options.add_markers.as_deref();
        let rewrite =
            Rewrite { rules: &rules, choices: &choices, on_miss: OnMiss::Skip, add_markers, force: options.force };
        let routed = draft.route(edits, &rewrite, None)?;

        // A copy that was never generated from these layers lacks their work, and looks like its undoing.
        let takes_back = |routed: &&Routed| {
            routed.undoes && !matches!(routed.action, Action::Lines { .. } | Action::Replaced | Action::Style)
        };
        let undone: BTreeSet<_> = routed
            .iter()
            .filter(takes_back)
            .filter(|_| !options.force)
            .map(|routed| (&routed.path, routed.layer))
            .collect();
        let errors = undone.into_iter().map(|(path, layer)| {
            let error = UNDOES.error(format!("`{name}` lacks work of layer `{}` in `{path}`", rules.stack[layer].name));
            error
                .in_file(rules.tree_file(path))
                .help("edit a copy from `patcher export tree`; or pass `--force` to undo that work")
        });
        Failure::unless_empty(errors.collect())?;

        let transaction = Transaction::begin(&self.store)?;
        let (written, removed) = draft.stage(&transaction)?;
        self.finish_import(&mut draft, transaction)?;
        Ok(Extracted { stack: rules.stack, routed, written, removed })
    }

    fn edits_in(&self, copy: &Path, name: &str, force: bool) -> Result<Edits> {
        let mut survey = self.survey(None)?;
        self.check_lock(&survey.inputs)?;
        let generated = self.generate_whole(&survey)?.files;
        survey.tree = self.scan_copy(copy, name)?;
        if !force && !generated.is_empty() && !survey.tree.keys().any(|path| generated.contains_key(path)) {
            let error = UNDOES.error(format!("`{name}` has none of the tree's files"));
            return Err(error.help("name the folder that stands for the top of the tree").into());
        }
        survey.assume_modes(&generated);
        let files = survey.edited(&generated)?.into_iter().map(|path| {
            let file = survey.tree.get(path).map(Entry::read).transpose()?;
            Ok((path.clone(), file))
        });
        Ok(Edits { files: files.collect::<Result<_>>()?, ..Edits::default() })
    }

    /// Puts a layer for each patch on top of the fork's own.
    pub fn import_patches(&self, patches: Vec<Incoming>, add_markers: Option<&str>) -> Result<Vec<Imported>> {
        crate::rebase::refuse_if_under_way(self)?;
        let patches = without_empty(patches, self.feedback);
        if patches.is_empty() {
            return Err(USAGE.error("there is no change to import").help("check the path or the range").into());
        }
        let selection = Selection { upto: None, ..self.last_selection() };
        let mut draft = Draft::new(self, self.survey(Some(selection))?)?;
        self.check_lock(draft.inputs())?;
        self.choices(draft.inputs(), &Options { add_markers: add_markers.map(str::to_owned), ..Options::default() })?;

        let present: Vec<Folder> = self.plan_new_layers(&[])?.into_iter().map(|planned| planned.folder).collect();
        let is_lone = present != self.settings.layers;
        let parent = present.last().map_or("patches", |top| top.parent());
        let names = layer_names(&patches, |name| {
            present.iter().any(|folder| folder.name().eq_ignore_ascii_case(name))
                || self.root().join(MODS_FOLDER).join(name).exists()
                || !is_lone && self.root().join(parent).join(name).exists()
        });
        let plan = self.plan_new_layers(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
        let layers = draft.set_layers(&plan)?.split_off(present.len());
        let progress = self.feedback.progress("Importing", patches.len());
        for (&layer, patch) in layers.iter().zip(&patches) {
            draft.add_patch(layer, patch)?;
            progress.inc(1);
        }
        drop(progress);
        draft.require_fit()?;
        if let Some(reason) = add_markers {
            draft.add_markers(layers[0], reason)?;
        }

        let transaction = Transaction::begin(&self.store)?;
        self.stage_new_layers(&transaction, &plan)?;
        // Moving a lone layer refits the mods too, but only the draft knows what they have to fit.
        let stack = &draft.inputs().rules.stack;
        stack.ids().filter(|&layer| stack[layer].is_mod).for_each(|layer| transaction.withdraw(&stack[layer].folder));
        draft.stage(&transaction)?;
        let mut imported = Vec::new();
        for (Planned { folder, .. }, patch) in plan.into_iter().skip(present.len()).zip(patches) {
            stage_info(&transaction, &folder, &patch.message.info)?;
            imported.push(Imported { folder, source: patch.source });
        }
        self.finish_import(&mut draft, transaction).map(|()| imported)
    }

    /// Commits the layers together with the tree, which keeps its edits as it does after a pull.
    fn finish_import(&self, draft: &mut Draft, transaction: Transaction) -> Result<()> {
        let survey = &mut draft.survey;
        let mut generation = self.generate_whole(survey)?;
        let level = survey.inputs.rules.markers.as_ref().map(|markers| markers.level);
        generation.violations = explain_unmarked(std::mem::take(&mut generation.violations), level);
        self.stage_missing_lock(&mut survey.inputs, &transaction)?;
        let options = bootstrap::Options { selection: survey.selection.clone(), ..bootstrap::Options::default() };
        let with_own_help = |problem: Diagnostic| match problem.code.name {
            "edit-clash" => problem.help("nothing was imported: extract or undo your edit, then import again"),
            _ => problem,
        };
        let new_tree = NewTree::begin(self, &transaction)?;
        let installed = self.install(survey, &mut generation, &options, transaction, new_tree);
        installed.map(drop).map_err(|failure| Failure(failure.0.into_iter().map(with_own_help).collect()))
    }
}

/// Others' patches rarely bear our markers. At level `new` they come in, as `patcher lock` can only excuse them then.
fn explain_unmarked(mut violations: Vec<Diagnostic>, level: Option<Level>) -> Vec<Diagnostic> {
    let number = count(violations.len(), "marker violation");
    match level.filter(|_| !violations.is_empty()) {
        Some(Level::Error) => violations.push(UNMARKED.error(format!("nothing was imported, because of {number}")).help(
            "pass `--add-markers REASON`; or set `level = \"new\"` under `[markers]`, import again, and run `patcher lock`",
        )),
        Some(Level::New) => {
            let places = violations.iter().filter_map(|found| Some(format!("{}:{}", found.file.as_ref()?, found.line?)));
            let warning = UNMARKED.warning(format!("the layers now have {number}, which `bootstrap` and `verify` refuse"));
            let help = "run `patcher lock` to let them be, or `patcher extract-patches --add-markers REASON`";
            violations = vec![warning.note(list_some(places)).help(help)];
        }
        Some(Level::Warn) | None => {}
    }
    violations
}

/// Leaves out submodules, cover letters and empty commits, and says so.
pub fn without_empty(mut patches: Vec<Incoming>, feedback: &Feedback) -> Vec<Incoming> {
    for patch in &mut patches {
        for diff in patch.message.diffs.extract_if(.., |diff| diff.is_submodule) {
            let name = diff.new.name.or(diff.old.name).unwrap_or_default();
            let path = name.splitn(patch.strip + 1, '/').last().unwrap_or_default();
            feedback.report(submodule_left_out(path).at(&patch.source, diff.line));
        }
    }
    for empty in patches.extract_if(.., |patch| patch.message.diffs.is_empty()) {
        let warning = SKIPPED.warning(format!("`{}` holds no diff, and gets no layer", empty.title));
        feedback
            .report(warning.at(empty.source, empty.message.line).help("a cover letter or an empty commit needs none"));
    }
    patches
}

/// A name for each patch's layer that no other has.
pub fn layer_names(patches: &[Incoming], is_taken: impl Fn(&str) -> bool) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for patch in patches {
        let exported = patch.message.layer.clone().filter(|name| check_name(name).is_ok());
        let stem = exported.unwrap_or_else(|| description::slug(&patch.title));
        let is_free = |name: &String| {
            check_name(name).is_ok() && !is_taken(name) && !names.iter().any(|other| other.eq_ignore_ascii_case(name))
        };
        let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        names.extend(candidates.find(is_free));
    }
    names
}

fn submodule_left_out(path: &str) -> Diagnostic {
    SKIPPED
        .warning(format!("the submodule `{path}` is left out"))
        .help("make it a `[[baseline]]` of its own, with a `mount`")
}
