//! Makes the tree match the baseline and the layers, keeping what was edited in it.

use crate::core::diagnostic::Result;
use crate::core::folder::Folder;
use crate::core::stack::Selection;
use crate::snapshot::mods;
use crate::workspace::draft::Draft;
use crate::workspace::glance::Look;
use crate::workspace::{Intent, TreePlan, TreeReport, Workspace};

pub struct Options {
    pub selection: Selection,
    /// Discard edits, after saving them.
    pub force: bool,
    /// Write what applies, and conflict markers for the rest.
    pub conflicts: bool,
}

/// Also gives the tree's folder. With `options.conflicts` it succeeds despite conflicts, which it reports as errors.
pub fn bootstrap(workspace: &Workspace, options: &Options) -> Result<(Folder, TreeReport)> {
    let intent = Intent {
        selection: Some(options.selection.clone()),
        ..Intent::default()
    };
    let ((folder, settled), committed) = workspace.transact(intent, |draft| {
        let setup = draft.setup()?;
        mods::check_selection(&setup, &options.selection)?;
        let settled = settled(draft, options)?;
        if settled.is_none() {
            draft.plan_tree(TreePlan::Update {
                force: options.force,
                conflicts: options.conflicts,
            });
        }
        Ok((setup.settings.tree.clone(), settled))
    })?;
    Ok((folder, settled.unwrap_or(committed.tree)))
}

/// What there is to say if the tree was generated from these very inputs, and needs no work.
fn settled(draft: &mut Draft, options: &Options) -> Result<Option<TreeReport>> {
    let working = match draft.look()? {
        Look::AtRest(heading) => {
            return Ok(Some(TreeReport {
                files: heading.files,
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
