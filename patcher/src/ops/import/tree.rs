//! Takes an edited copy of the tree into the layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::family::OnMiss;
use crate::core::likeness;
use crate::core::path::TreePath;
use crate::core::route::{Action, Routed};
use crate::snapshot::Snapshot;
use crate::sys::Store;
use crate::sys::scan::Entry;
use crate::workspace::history::Since;
use crate::workspace::intake::list_copy;
use crate::workspace::routing::{Extracted, RoutingOptions, find_origins};
use crate::workspace::working_copy::WorkingCopy;
use crate::workspace::{Workspace, history};

const UNDOES: Code = Code::problem("import-undoes");

/// Routes the differences between the copy in `folder` and what the layers make. `name` is the folder as the user wrote it.
pub fn import_tree(
    workspace: &Workspace,
    folder: &Path,
    name: &str,
    options: &RoutingOptions,
) -> Result<Extracted> {
    let ((stack, routed), committed) = super::import(workspace, None, |draft| {
        let (setup, working) = (draft.setup()?, draft.working()?);
        let (snapshot, blobs) = (&working.snapshot, working.blobs());
        let generation = blobs.generate(OnMiss::Skip, workspace.feedback)?;
        generation.require_whole()?;
        let generated = &generation.files;
        let copy = WorkingCopy::of_copy(
            &setup,
            list_copy(&setup, folder, name)?,
            Arc::clone(snapshot),
            Arc::clone(&working.pack),
            generated,
        );
        if !options.force
            && !generated.is_empty()
            && !copy.tree.keys().any(|path| generated.contains_key(path))
        {
            let error = UNDOES.error(format!("`{name}` has none of the tree's files"));
            return Err(error
                .help("name the folder that stands for the top of the tree")
                .into());
        }

        let edits = copy.wanted(&copy.reconcile(generated, generated, blobs)?);
        let choices = options.choices(snapshot)?;
        let rewrite = options.rewrite(&snapshot.rules, &choices, OnMiss::Skip);
        let taken = draft.route(
            &edits,
            &find_origins(blobs, generated, &edits)?,
            false,
            |_, sources, edits| rewrite.family(sources, edits),
        )?;
        if !options.force {
            refuse_older_copy(&workspace.store, &copy, name, &taken.routed)?;
        }
        Ok((snapshot.rules.stack.clone(), taken.routed))
    })?;
    Ok(Extracted {
        stack,
        routed,
        committed,
    })
}

/// A copy that was made before some of the layers' work lacks that, and looks like its undoing.
/// An edit of a layer's lines passes only if it writes something that the file is not known to have had before.
fn refuse_older_copy(
    store: &Store,
    copy: &WorkingCopy,
    name: &str,
    routed: &[Routed],
) -> Result<()> {
    let (
        Snapshot {
            rules, baseline, ..
        },
        undoing,
    ) = (
        &*copy.snapshot,
        Vec::from_iter(routed.iter().filter(|routed| routed.undoes)),
    );
    let paths: BTreeSet<&TreePath> = undoing.iter().map(|routed| &routed.path).collect();
    let earlier = history::earlier_versions(store, Since::Ever, |path| paths.contains(path));
    let mut errors = BTreeMap::new();
    for Routed {
        path,
        layer,
        action,
        ..
    } in undoing
    {
        let mut known = earlier.get(path).cloned().unwrap_or_default();
        known.extend(baseline.get(path).map(Entry::read).transpose()?);
        let (file, rule) = (
            copy.tree.get(path).map(Entry::read).transpose()?,
            rules.text.rule(path),
        );
        let (takes_back, line) = match *action {
            Action::Style => (false, None),
            Action::Replaced => (
                file.is_some_and(|file| known.iter().any(|old| old.content == file.content)),
                None,
            ),
            Action::Lines {
                line,
                added,
                removed,
            } => {
                let text = file.and_then(|file| file.text(rule)).unwrap_or_default();
                let written: Vec<&[u8]> = text
                    .lines()
                    .into_iter()
                    .skip(line - 1)
                    .take(added)
                    .collect();
                (
                    removed > added || likeness::hold_lines(&known, &written, rule),
                    Some(line),
                )
            }
            _ => (true, None),
        };
        if takes_back {
            let error = UNDOES.error(format!(
                "`{name}` lacks work of layer `{}` in `{path}`",
                rules.stack[*layer].name
            ));
            let error = error.in_file(rules.tree_file(path)).help(
                "edit a new copy from `patcher export tree`; or pass `--force` to undo that work",
            );
            errors
                .entry((path, *layer))
                .or_insert(Diagnostic { line, ..error });
        }
    }
    Failure::unless_empty(errors.into_values().collect())
}
