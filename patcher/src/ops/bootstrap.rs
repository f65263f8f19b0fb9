//! `bootstrap`: makes the tree match the baseline and the layers, and keeps the user's edits.

use std::collections::BTreeSet;

use crate::core::diagnostic::{Failure, Result};
use crate::core::family::dependence::DEPENDS;
use crate::core::folder::Folder;
use crate::core::names::LAYER_FILE;
use crate::core::stack::{Layer, Selection};
use crate::snapshot::woven::Woven;
use crate::snapshot::{Snapshot, mods};
use crate::workspace::draft::Draft;
use crate::workspace::working_copy::{Loaded, Purpose};
use crate::workspace::{Intent, TreePlan, TreeReport, Workspace, patched_crates};

pub struct Options {
    pub selection: Selection,
    /// Discard edits, after saving them.
    pub force: bool,
    /// Write what applies, and conflict markers for the rest.
    pub conflicts: bool,
    /// Fetch or make the baselines again, whatever the cache has.
    pub refetch: bool,
}

/// Returns the tree's folder and what was done to it. With `options.conflicts` it writes the tree
/// despite conflicts, and reports them as errors.
pub fn bootstrap(workspace: &Workspace, options: &Options) -> Result<(Folder, TreeReport)> {
    if options.refetch {
        workspace.store.fetched.distrust_the_cache();
    }
    let intent = Intent {
        selection: Some(options.selection.clone()),
        ..Intent::default()
    };
    let ((settings, unchanged), committed) = workspace.transact(intent, |draft| {
        let setup = draft.setup()?;
        mods::check_selection(&setup, &options.selection)?;
        let unchanged = report_if_unchanged(draft, options)?;
        if unchanged.is_none() {
            check_baseline(draft)?;
            if options
                .selection
                .without
                .iter()
                .any(|name| setup.settings.has_layer(name))
            {
                refuse_dependents(draft)?;
            }
            draft.plan_tree(TreePlan::Update {
                force: options.force,
                conflicts: options.conflicts,
            });
        }
        Ok((setup.settings, unchanged))
    })?;
    if !workspace.feedback.has_errors() {
        for fault in patched_crates::unused(&workspace.store.root, &settings) {
            workspace.feedback.report(fault.tolerated());
        }
    }
    Ok((settings.tree.clone(), unchanged.unwrap_or(committed.tree)))
}

/// Returns the report for a tree that needs no work, because it was generated from the same inputs
/// without diagnostics. Otherwise returns `None`.
fn report_if_unchanged(draft: &mut Draft, options: &Options) -> Result<Option<TreeReport>> {
    let working = match draft.load_unless_up_to_date(Purpose::Compare)? {
        Loaded::UpToDate { files, .. } => {
            return Ok(Some(TreeReport {
                files,
                ..TreeReport::default()
            }));
        }
        Loaded::WorkingCopy(working) => working,
    };
    let Some(state) = &working.state else {
        return Ok(None);
    };
    let has_same_inputs = working.is_current
        && working.snapshot.lock.is_some()
        && state.selection == options.selection;
    if options.force || !has_same_inputs || !state.is_clean {
        return Ok(None);
    }
    let kept = working.edited(&state.files)?.into_iter().cloned().collect();
    Ok(Some(TreeReport {
        files: state.files.len(),
        kept,
        ..TreeReport::default()
    }))
}

/// Fails if an applied layer depends on one that `--without` leaves out. The error names all layers
/// that would have to be left out too.
fn refuse_dependents(draft: &mut Draft) -> Result<()> {
    let (setup, snapshot) = (draft.setup()?, draft.snapshot()?);
    let woven = Woven::new(Snapshot::clone(&snapshot), draft.feedback())?;
    let (rules, stack, shown) = (&snapshot.rules, &snapshot.rules.stack, &snapshot.shown);
    let (mut needs, mut errors) = (BTreeSet::new(), Vec::new());
    for (_, family) in &woven.families {
        needs.extend(
            family
                .dependences(stack)
                .into_iter()
                .map(|found| (found.upper, found.lower)),
        );
        errors.extend(family.missing_layer_errors(shown, rules));
    }
    for upper in stack
        .ids()
        .filter(|&layer| shown.contains(layer) && !stack[layer].is_mod)
    {
        let Layer { name, folder, .. } = &stack[upper];
        for lower in setup
            .files
            .layer_info(folder)?
            .requires
            .iter()
            .filter_map(|name| stack.find(name))
        {
            needs.insert((upper, lower));
            let error = DEPENDS.error(format!(
                "layer `{name}` requires layer `{}`, which is left out",
                stack[lower].name
            ));
            errors.extend(
                (!shown.contains(lower)).then(|| error.in_file(format!("{folder}/{LAYER_FILE}"))),
            );
        }
    }
    // `needs` is sorted by the upper layer, so one pass also finds the indirect dependents.
    let mut dependents = BTreeSet::new();
    for (upper, lower) in needs {
        if shown.contains(upper) && (!shown.contains(lower) || dependents.contains(&lower)) {
            dependents.insert(upper);
        }
    }
    let flags: Vec<_> = dependents
        .into_iter()
        .map(|layer| format!("--without {}", stack[layer].name))
        .collect();
    let help = format!(
        "add `{}` to also leave out everything that depends on the layers that you left out",
        flags.join(" ")
    );
    Failure::unless_empty(errors.into_iter().map(|error| error.help(&help)).collect())
}

/// Fails for a baseline that is a submodule and is not checked out. Before a first bootstrap, also
/// warns of `ignore` rules that hide some of the game's source.
fn check_baseline(draft: &mut Draft) -> Result<()> {
    let (setup, working) = (draft.setup()?, draft.working()?);
    working.snapshot.require_submodules(setup.root())?;
    if working.tree.is_empty() {
        draft.warn_of(working.snapshot.hidden_sources());
    }
    Ok(())
}
