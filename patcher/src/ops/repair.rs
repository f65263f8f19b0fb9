//! Mends damaged patch files.

use std::sync::{Mutex, PoisonError};

use crate::core::diagnostic::Result;
use crate::core::family::Group;
use crate::core::patch::{Operation, has_source_header};
use crate::core::repair::{Repaired, operation_of, repair_family};
use crate::snapshot::{LayerFile, Snapshot};
use crate::workspace::{Guard, Intent, Workspace};

/// What it cannot mend is reported as errors, and stops nothing else.
pub fn repair(workspace: &Workspace) -> Result<Vec<Repaired>> {
    let repaired = Mutex::new(Vec::new());
    workspace.transact(Intent::on_layers(&[Guard::Proof]), |draft| {
        let snapshot = draft.snapshot()?;
        draft.rewrite("Repairing", &groups(&snapshot)?, |_, sources| {
            let (rewritten, of_family) = repair_family(sources, &snapshot.rules);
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

/// The patched families. The listing does not know what a rename or copy reads once its hunks are damaged.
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
