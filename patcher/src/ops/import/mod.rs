//! Takes an edited copy of the tree into the layers, or patches into new ones.

mod commits;
mod tree;

pub use self::commits::{read_commits, read_squashed};
pub use self::tree::import_tree;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, USAGE, count, list_some};
use crate::core::exchange::apply::{CHECK_BASE, Incoming, MISFIT};
use crate::core::excuses::Excuses;
use crate::core::folder::Folder;
use crate::core::markers::Level;
use crate::core::names::{LAYER_FILE, MODS_FOLDER, SETTINGS_FILE};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, Selection};
use crate::sys::git::log::Branch;
use crate::sys::path;
use crate::workspace::draft::Draft;
use crate::workspace::intake::{Intake, layer_names, without_empty};
use crate::workspace::layer_plan::PATCHES;
use crate::workspace::routing::RoutingOptions;
use crate::workspace::{Committed, Intent, TreePlan, TreeReport, Workspace, working_copy};

const UNMARKED: Code = Code::problem("import-unmarked");

/// A layer that a patch became.
pub struct Imported {
    pub folder: Folder,
    pub source: String,
}

/// Writes the layers together with the tree, which keeps its edits as it does after a pull.
fn import<T>(
    workspace: &Workspace,
    selection: Option<Selection>,
    change: impl FnOnce(&mut Draft) -> Result<T>,
) -> Result<(T, Committed)> {
    let intent = Intent {
        selection,
        explain_violations: Some(explain_unmarked),
        ..Intent::default()
    };
    let imported = workspace.transact(intent, |draft| {
        draft.working()?;
        draft.plan_tree(TreePlan::Update {
            force: false,
            conflicts: false,
        });
        change(draft)
    });
    let with_own_help = |problem: Diagnostic| match problem.code {
        working_copy::CLASH => {
            problem.help("nothing was imported: extract or undo your edit, then import again")
        }
        _ => problem,
    };
    imported.map_err(|failure| failure.map(with_own_help))
}

pub struct Options<'a> {
    /// Gives each unmarked change a marker with this reason.
    pub add_markers: Option<&'a str>,
    /// See [`Intake::force`].
    pub force: bool,
    /// The patch is a whole fork that moves in. Its layer must get the name that it has, and the lock excuses
    /// its unmarked changes and trailing white space.
    pub is_a_fork: bool,
}

pub struct ImportedPatches {
    pub layers: Vec<Imported>,
    pub tree: TreeReport,
    pub excuses: Excuses,
}

/// Puts a layer for each patch on top of the fork's own.
pub fn import_patches(
    workspace: &Workspace,
    patches: Vec<Incoming>,
    options: &Options,
) -> Result<ImportedPatches> {
    let Options {
        add_markers,
        force,
        is_a_fork,
    } = *options;
    let mut excuses = Excuses::default();
    let selection = Selection {
        upto: None,
        ..working_copy::last_selection(&workspace.setup()?)
    };
    let (imported, committed) = import(workspace, Some(selection), |draft| {
        let patches = without_empty(patches, workspace.feedback);
        if patches.is_empty() {
            return Err(USAGE
                .error("there is no change to import")
                .help("check the path or the range")
                .into());
        }
        RoutingOptions {
            add_markers: add_markers.map(str::to_owned),
            ..RoutingOptions::default()
        }
        .choices(&*draft.snapshot()?)?;
        if let Some(name) = patches[0].message.layer.as_deref().filter(|_| is_a_fork) {
            draft.setup()?.plan_new_layers(&[name])?;
        }
        let (present, folders) = add_layers(draft, &patches)?;
        let layers: Vec<LayerId> = draft.snapshot()?.rules.stack.ids().skip(present).collect();

        let (mut intake, progress) = (
            Intake::new(draft),
            workspace.feedback.progress("Importing", patches.len()),
        );
        intake.force = force;
        for (&layer, patch) in layers.iter().zip(&patches) {
            intake.add_patch(layer, patch)?;
            progress.inc(1);
        }
        intake.fail_on_errors()?;
        add_markers.map_or(Ok(()), |reason| intake.add_markers(layers[0], reason))?;
        if is_a_fork {
            excuses = excuse_inherited_faults(draft)?;
        }
        Ok(folders
            .into_iter()
            .zip(patches)
            .map(|(folder, patch)| Imported {
                folder,
                source: patch.source,
            })
            .collect())
    })?;
    Ok(ImportedPatches {
        layers: imported,
        tree: committed.tree,
        excuses,
    })
}

/// Records in the lock the unmarked changes and trailing white space that the layers now have, so that only
/// new ones are reported. That takes the marker level `new`, which is set unless the settings name a level.
fn excuse_inherited_faults(draft: &mut Draft) -> Result<Excuses> {
    let settings = draft.setup()?.settings;
    // A new lock would accept a changed baseline too.
    draft.snapshot()?.check_lock()?;
    if settings.markers.is_some() {
        let edited = settings.document.edited(|document| {
            if let Some(markers) = document["markers"].as_table_like_mut() {
                markers.entry("level").or_insert(toml_edit::value("new"));
            }
        })?;
        draft.put_document(".", SETTINGS_FILE, Some(edited))?;
    }
    let lock = draft.snapshot()?.proven_lock(draft.feedback())?;
    draft.put_lock(&lock)?;
    Ok(lock.excuses())
}

/// Adds to the `failure` of an import from `branch` its likely cause, if there is one: the baseline is
/// another commit of upstream than the branch stands on.
pub fn with_likely_cause(mut failure: Failure, workspace: &Workspace, branch: &Branch) -> Failure {
    let cause = || {
        let setup = workspace.setup().ok()?;
        let [baseline] = &setup.settings.baselines[..] else {
            return None;
        };
        let (ours, theirs) = (
            setup.known_commit(&baseline.source)?,
            branch.upstream_of(branch.tip())?.to_string(),
        );
        let error = MISFIT.error(format!(
            "the branch stands on commit {theirs:.10}, and the baseline is commit {ours:.10}"
        ));
        let help = format!(
            "if the branch is the fork, set `rev = \"{theirs}\"` in `patcher.toml`, run `patcher rebase`, and import again"
        );
        (ours != theirs
            && setup
                .settings
                .layers
                .iter()
                .all(|layer| !setup.holds_files(layer)))
        .then(|| error.help(help))
    };
    if failure.is_the_forks()
        && failure
            .0
            .iter()
            .any(|error| error.help.as_deref() == Some(CHECK_BASE))
    {
        failure.0.splice(..0, cause());
    }
    failure
}

/// Adds an empty layer for each patch. Gives the number of layers below them, and their folders.
fn add_layers(draft: &mut Draft, patches: &[Incoming]) -> Result<(usize, Vec<Folder>)> {
    let setup = draft.setup()?;
    let present: Vec<Folder> = setup
        .plan_new_layers(&[])?
        .into_iter()
        .map(|planned| planned.folder)
        .collect();
    let is_lone = present != setup.settings.layers;
    let parent = present.last().map_or(PATCHES, |top| top.parent());
    let names = layer_names(patches, |name| {
        present
            .iter()
            .any(|folder| folder.name().eq_ignore_ascii_case(name))
            || path::exists(&setup.root().join(MODS_FOLDER).join(name))
            || !is_lone && path::exists(&setup.root().join(parent).join(name))
    });
    let plan = setup.plan_new_layers(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
    draft.add_layers(&plan)?;
    let folders: Vec<Folder> = plan
        .into_iter()
        .skip(present.len())
        .map(|planned| planned.folder)
        .collect();
    for (folder, patch) in folders.iter().zip(patches) {
        draft.put_document(
            folder.as_str(),
            LAYER_FILE,
            Some(patch.message.info.to_toml()),
        )?;
    }
    Ok((present.len(), folders))
}

/// Others' patches rarely bear our markers. At level `new` they come in, as `patcher lock` can only excuse them then.
fn explain_unmarked(mut violations: Vec<Diagnostic>, rules: &Rules) -> Vec<Diagnostic> {
    let number = count(violations.len(), "marker violation");
    match rules.markers.as_ref().map(|markers| markers.level).filter(|_| !violations.is_empty()) {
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
