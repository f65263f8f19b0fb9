//! Makes the tree match the baseline and the layers, keeping what was edited in it.

use std::collections::BTreeSet;

use crate::core::diagnostic::{Failure, Result};
use crate::core::family::dependence::DEPENDS;
use crate::core::folder::Folder;
use crate::core::names::LAYER_FILE;
use crate::core::stack::{Layer, Selection};
use crate::snapshot::woven::Woven;
use crate::snapshot::{Snapshot, mods};
use crate::workspace::draft::Draft;
use crate::workspace::glance::{Look, Need};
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

/// Also gives the tree's folder. With `options.conflicts` it succeeds despite conflicts, which it reports as errors.
pub fn bootstrap(workspace: &Workspace, options: &Options) -> Result<(Folder, TreeReport)> {
    if options.refetch {
        workspace.store.fetched.distrust_the_cache();
    }
    let intent = Intent {
        selection: Some(options.selection.clone()),
        ..Intent::default()
    };
    let ((settings, settled), committed) = workspace.transact(intent, |draft| {
        let setup = draft.setup()?;
        mods::check_selection(&setup, &options.selection)?;
        let settled = settled(draft, options)?;
        if settled.is_none() {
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
        Ok((setup.settings, settled))
    })?;
    if !workspace.feedback.has_errors() {
        patched_crates::unused(&workspace.store.root, &settings)
            .into_iter()
            .for_each(|fault| workspace.feedback.report(fault.tolerated()));
    }
    Ok((settings.tree.clone(), settled.unwrap_or(committed.tree)))
}

/// What there is to say if the tree was generated from these very inputs, and needs no work.
fn settled(draft: &mut Draft, options: &Options) -> Result<Option<TreeReport>> {
    let working = match draft.look(Need::Everything)? {
        Look::AtRest(files) => {
            return Ok(Some(TreeReport {
                files,
                ..TreeReport::default()
            }));
        }
        Look::Busy(working) => working,
    };
    let is_current = working.is_current && working.snapshot.lock.is_some() && !options.force;
    let state = working
        .state
        .as_ref()
        .filter(|state| is_current && state.is_clean && state.selection == options.selection);
    let Some(state) = state else { return Ok(None) };
    let kept = working.edited(&state.files)?.into_iter().cloned().collect();
    Ok(Some(TreeReport {
        files: state.files.len(),
        kept,
        ..TreeReport::default()
    }))
}

/// Fails if a layer that is applied builds on one that is left out, and says what else would have to go.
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
        errors.extend(family.without_ground(shown, rules));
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
                "layer `{name}` requires `{}`, which is left out",
                stack[lower].name
            ));
            errors.extend(
                (!shown.contains(lower)).then(|| error.in_file(format!("{folder}/{LAYER_FILE}"))),
            );
        }
    }
    // From the bottom up, so one pass finds them all.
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
        "to leave out all that builds on it too, add `{}`",
        flags.join(" ")
    );
    Failure::unless_empty(errors.into_iter().map(|error| error.help(&help)).collect())
}

/// Looks for what would leave a new tree without some of the game's files.
fn check_baseline(draft: &mut Draft) -> Result<()> {
    let (setup, working) = (draft.setup()?, draft.working()?);
    working.snapshot.require_submodules(setup.root())?;
    if working.tree.is_empty() {
        draft.warn_of(working.snapshot.hidden_sources());
    }
    Ok(())
}
