//! Takes an edited copy of the tree into the layers.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::family::OnMiss;
use crate::core::route::{Action, Routed};
use crate::snapshot::Snapshot;
use crate::workspace::Workspace;
use crate::workspace::exported_copies::{self, Base};
use crate::workspace::intake::list_copy;
use crate::workspace::routing::{Extracted, RoutingOptions, find_origins};
use crate::workspace::working_copy::WorkingCopy;
use crate::workspace::working_copy::clashes;

const UNDOES: Code = Code::problem("import-undoes");

/// Routes the differences between the copy in `folder` and what the layers make. `name` is the folder as the user wrote it.
pub fn import_tree(
    workspace: &Workspace,
    folder: &Path,
    name: &str,
    options: &RoutingOptions,
) -> Result<Extracted> {
    let ((stack, routed, left_out), mut committed) = super::import(workspace, None, |draft| {
        let (setup, working) = (draft.setup()?, draft.working()?);
        let (snapshot, blobs) = (&working.snapshot, working.blobs());
        let generation = blobs.generate(OnMiss::Skip, workspace.feedback)?;
        generation.require_applied()?;
        let generated = &generation.files;
        let base = match options.force {
            true => Base::Known(generated.clone()),
            false => exported_copies::base_of(folder, &workspace.store, blobs, generated)?,
        };
        let base_files = match &base {
            Base::Known(files) => files,
            Base::Unlabelled => generated,
            Base::Other => {
                let error = UNDOES.error(format!(
                    "`{name}` was exported from a different version of the layers, which this \
                     checkout does not know, so your edits to it cannot be identified"
                ));
                let help = "import it in the checkout that exported it, or in a checkout of the \
                    commit that it was exported from, and merge the result with git. To treat \
                    every difference from the current layers as an edit, pass `--force`";
                return Err(error.help(help).into());
            }
        };
        let listed = list_copy(&setup, folder, name, blobs, base_files)?;
        let copy = WorkingCopy::of_copy(
            &setup,
            listed.files,
            Arc::clone(snapshot),
            Arc::clone(&working.pack),
            generated,
        );
        if !options.force
            && !generated.is_empty()
            && !copy.tree.keys().any(|path| generated.contains_key(path))
        {
            let error = UNDOES.error(format!("`{name}` contains none of the tree's files"));
            return Err(error
                .help("give the folder that corresponds to the top folder of the tree")
                .into());
        }

        let outcomes = copy.reconcile(base_files, generated, blobs)?;
        Failure::unless_empty(
            clashes(&outcomes)
                .into_iter()
                .map(|clash| in_copy(clash, snapshot, name))
                .collect(),
        )?;
        let edits = copy.wanted(&outcomes);
        let choices = options.choices(snapshot)?;
        let rewrite = options.rewrite(&snapshot.rules, &choices, OnMiss::Skip);
        let taken = draft.route(
            &edits,
            &find_origins(blobs, generated, &edits)?,
            false,
            |_, sources, edits| rewrite.family(sources, edits),
        )?;
        if matches!(base, Base::Unlabelled) {
            refuse_changes_to_layers(snapshot, name, &taken.routed)?;
        }
        Ok((snapshot.rules.stack.clone(), taken.routed, listed.left_out))
    })?;
    committed.tree.left_out = left_out;
    Ok(Extracted {
        stack,
        routed,
        committed,
    })
}

/// Rewords the clash of an edit in the tree as one in the copy `name`.
fn in_copy(clash: Diagnostic, snapshot: &Snapshot, name: &str) -> Diagnostic {
    let tree = format!("{}/", snapshot.rules.tree);
    let path = clash
        .file
        .as_deref()
        .and_then(|file| file.strip_prefix(&tree));
    let file = format!(
        "{}/{}",
        name.trim_end_matches('/'),
        path.unwrap_or_default()
    );
    let error = UNDOES.error(
        "the copy and the layers have both changed this file since the export, and the changes \
         conflict",
    );
    Diagnostic {
        line: clash.line,
        ..error
    }
    .in_file(file)
    .help(
        "make a new copy with `patcher export tree`, and repeat your edit there. To import this \
         copy anyway, pass `--force`, which undoes every change in the layers that the copy does \
         not have",
    )
}

/// In a copy of unknown age, another text in a layer's lines may be an edit or an earlier version.
fn refuse_changes_to_layers(snapshot: &Snapshot, name: &str, routed: &[Routed]) -> Result<()> {
    let mut errors = BTreeMap::new();
    for Routed {
        path,
        layer,
        action,
        ..
    } in routed.iter().filter(|routed| routed.undoes)
    {
        let line = match *action {
            Action::Style => continue,
            Action::Lines { line, .. } => Some(line),
            _ => None,
        };
        let rules = &snapshot.rules;
        let error = UNDOES
            .error(format!(
                "importing `{name}` would overwrite changes that layer `{}` makes to `{path}`",
                rules.stack[*layer].name
            ))
            .in_file(rules.tree_file(path))
            .note(
                "patcher cannot tell when the copy was made, so the copy may just be older than \
                 those changes",
            )
            .help(
                "make your edits in a copy from `patcher export tree`. If the differences really \
                 are your edits, pass `--force` to import them",
            );
        errors
            .entry((path, *layer))
            .or_insert(Diagnostic { line, ..error });
    }
    Failure::unless_empty(errors.into_values().collect())
}
