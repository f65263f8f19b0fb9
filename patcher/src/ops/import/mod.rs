//! Takes an edited copy of the tree into the layers, or patches into new ones.

mod commits;
mod tree;
mod whole_fork;

pub use self::commits::{read_commits, read_squashed};
pub use self::tree::import_tree;
use crate::core::diagnostic::{Code, Diagnostic, Result, USAGE, count, list_some};
use crate::core::exchange::apply::Incoming;
use crate::core::excuses::Excuses;
use crate::core::folder::Folder;
use crate::core::markers::Level;
use crate::core::names::{LAYER_FILE, MODS_FOLDER};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, Selection};
use crate::sys::path;
use crate::workspace::draft::Draft;
use crate::workspace::intake::{Intake, layer_names, without_empty};
use crate::workspace::layer_plan::PATCHES;
use crate::workspace::routing::RoutingOptions;
use crate::workspace::{Committed, Intent, TreePlan, TreeReport, Workspace, working_copy};

pub use self::whole_fork::{WholeFork, with_likely_cause};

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
        working_copy::CLASH => problem.help(
            "extract your edit with `patcher extract-patches`, or discard it with \
             `patcher restore`, then import again. Nothing has been imported",
        ),
        _ => problem,
    };
    imported.map_err(|failure| failure.map(with_own_help))
}

pub struct Options<'a> {
    /// Gives each unmarked change a marker with this reason.
    pub add_markers: Option<&'a str>,
    /// See [`Intake::force`].
    pub force: bool,
    /// Set if the patch is a whole fork that moves in.
    pub whole_fork: Option<WholeFork>,
}

pub struct ImportedPatches {
    pub layers: Vec<Imported>,
    pub tree: TreeReport,
    pub excuses: Excuses,
    /// The files that were added to the setting `exact`.
    pub exact: Vec<TreePath>,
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
        ref whole_fork,
    } = *options;
    let (mut excuses, mut exact) = (Excuses::default(), Vec::new());
    let selection = Selection {
        upto: None,
        ..working_copy::last_selection(&workspace.setup()?)
    };
    let (imported, committed) = import(workspace, Some(selection), |draft| {
        let patches = without_empty(patches, workspace.feedback);
        if patches.is_empty() {
            return Err(USAGE
                .error("there are no changes to import")
                .help("check the path or the range of commits that you gave")
                .into());
        }
        RoutingOptions {
            add_markers: add_markers.map(str::to_owned),
            ..RoutingOptions::default()
        }
        .choices(&*draft.snapshot()?)?;
        if let Some(fork) = whole_fork {
            // Other layers get a free name, but this one must get the name that the user gave.
            draft.setup()?.plan_new_layers(&[&fork.name])?;
            exact = whole_fork::keep_line_ends(draft, &fork.restyled)?;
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
        if whole_fork.is_some() {
            excuses = whole_fork::excuse_inherited_faults(draft, layers[0])?;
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
        exact,
    })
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
    let number = count(violations.len(), "marker problem");
    match rules.markers.as_ref().map(|markers| markers.level).filter(|_| !violations.is_empty()) {
        Some(Level::Error) => violations.push(UNMARKED.error(format!(
            "nothing was imported, because the layers would have {number}"
        )).help(
            "pass `--add-markers REASON` to give each unmarked change a marker. To accept the \
             changes as they are, set `level = \"new\"` under `[markers]` in `patcher.toml`, \
             import again, and run `patcher lock`",
        )),
        Some(Level::New) => {
            let places = violations.iter().filter_map(|found| Some(format!("{}:{}", found.file.as_ref()?, found.line?)));
            let warning = UNMARKED.warning(format!("the layers now have {number}, so \
                `patcher bootstrap` and `patcher verify` will fail"));
            let help = "run `patcher lock` to accept these changes as they are. To give them \
                markers instead, run `patcher extract-patches --add-markers REASON`";
            violations = vec![warning.note(list_some(places)).help(help)];
        }
        Some(Level::Warn) | None => {}
    }
    violations
}
