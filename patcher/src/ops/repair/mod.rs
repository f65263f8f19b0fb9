//! Mends damaged patch files.

#[cfg(feature = "full")]
mod across_update;
#[cfg(feature = "full")]
mod committed;
#[cfg(feature = "full")]
mod crossings;

use std::sync::{Mutex, PoisonError};

#[cfg(feature = "full")]
use self::committed::committed;
use crate::core::diagnostic::Result;
use crate::core::family::Group;
use crate::core::patch::{Operation, has_source_header};
use crate::core::repair::{Repaired, operation_of, repair_family};
use crate::snapshot::{LayerFile, Snapshot};
use crate::workspace::{Guard, Intent, Workspace};

/// Repairs every patch that can be repaired, and reports the others as errors.
pub fn repair(workspace: &Workspace) -> Result<Vec<Repaired>> {
    let repaired = Mutex::new(Vec::new());
    // The proof is waived so that the patches that can be repaired are written even if others cannot.
    workspace.transact(Intent::on_layers(&[Guard::Proof]), |draft| {
        #[cfg(feature = "full")]
        {
            let groups = groups(&*draft.snapshot()?)?;
            *repaired.lock().unwrap_or_else(PoisonError::into_inner) =
                across_update::merge_again(draft, &groups)?;
        }
        let (setup, snapshot) = (draft.setup()?, draft.snapshot()?);
        let root = setup.root();
        draft.rewrite("Repairing", &groups(&snapshot)?, |group, sources| {
            let (rewritten, of_family) = repair_family(sources, &snapshot.rules, || {
                committed(root, &snapshot, group)
            })?;
            repaired
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(of_family);
            Ok(rewritten)
        })
    })?;
    let mut repaired = repaired
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    repaired.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(repaired)
}

/// The light build cannot read commits, so it cannot tell whether they would repair the patch.
#[cfg(not(feature = "full"))]
fn committed(
    root: &std::path::Path,
    _: &Snapshot,
    _: &Group,
) -> Result<Vec<crate::core::family::Entries>> {
    if !crate::sys::process::git::is_in_repository(root) {
        return Ok(Vec::new());
    }
    Err(crate::core::diagnostic::needs_full_build(
        "repairing a patch from git's history",
    ))
}

/// The families that have patches. The source of a rename or copy is read from its header here,
/// because the snapshot misses it when the hunks do not parse.
fn groups(snapshot: &Snapshot) -> Result<Vec<Group>> {
    let mut links = Vec::new();
    for (target, files) in &snapshot.layer_files {
        for LayerFile { entry, .. } in files
            .iter()
            .filter(|file| file.name.patch_target().is_some())
        {
            let file = entry.read()?;
            let operation = file
                .content
                .bytes()
                .filter(|bytes| has_source_header(bytes))
                .and_then(operation_of);
            links.extend(
                operation
                    .as_ref()
                    .and_then(Operation::source)
                    .map(|source| (target, source.clone())),
            );
        }
    }
    let links: Vec<_> = links
        .iter()
        .map(|(target, source)| (*target, source))
        .collect();
    Ok(snapshot.groups(snapshot.layer_files.keys(), &links))
}
