//! Mends patch files that an editor, a tool or a git merge damaged, and lets git merge them as code.

pub mod combine;
mod context_edit;
mod earlier;
mod hunk_match;
mod mend;
mod reading;
pub mod settings;
mod sparse_base;
#[cfg(test)]
mod tests;
mod transplant;

use serde::Serialize;

use self::earlier::Earlier;
pub use self::mend::{Fix, Mending};
use super::rewrite::Rewritten;
use crate::core::diagnostic::Diagnostic;
use crate::core::family::{Entries, Family, OnMiss, Sources};
use crate::core::file::File;
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::LayerId;
use crate::core::text;

#[derive(Debug, Serialize)]
pub struct Repaired {
    /// From the fork's folder.
    pub file: String,
    pub fixes: Vec<Fix>,
}

/// What a patch does to its file, however damaged its hunks are.
pub fn operation_of(patch: &[u8]) -> Option<Operation> {
    Patch::outline("", &text::lines(&mend::decoded(patch)))
        .ok()
        .map(|(header, _)| header.operation)
}

/// Goes from the bottom up, so that each patch is judged against mended layers.
/// What cannot be mended is among the diagnostics, and stops nothing else.
/// `history` gives the family's entries in earlier commits, newest first.
pub fn repair_family(
    original: &Sources,
    rules: &Rules,
    history: impl Fn() -> Vec<Entries>,
) -> (Rewritten, Vec<Repaired>) {
    let mut sources = original.clone();
    let weave = |sources: &Sources| Family::weave(sources, &rules.stack.all(), rules, OnMiss::Skip);
    let mut family = weave(&sources);
    let (mut repaired, mut refusals) = (Vec::new(), Vec::<(LayerId, Diagnostic)>::new());
    for ((layer, name), entry) in &original.entries {
        let (Some(target), Some(bytes)) = (name.patch_target(), entry.content.bytes()) else {
            continue;
        };
        let base = &rules.stack[*layer].base;
        let has_failed_below = refusals.iter().any(|(lower, _)| base.contains(*lower))
            || family
                .problems
                .iter()
                .any(|problem| base.contains(problem.layer) && spoils_text(&problem.diagnostic));
        let source = operation_of(bytes)
            .filter(|_| !has_failed_below)
            .and_then(|operation| {
                text_below(&family, &sources, rules, *layer, &target, &operation)
            });
        let Some(source) = source else { continue };
        let file = rules.layer_file(*layer, name);
        let mending = Mending {
            file: &file,
            target: &target,
            rule: rules.text.rule(&target),
            style: rules.diff,
            source: &source,
            has_layer_below: rules.stack.ids().any(|lower| base.contains(lower)),
        };
        let earlier = |entries: Entries| {
            let sources = Sources {
                baseline: original.baseline.clone(),
                entries,
            };
            let family = Family::weave(&sources, &rules.stack.through(*layer), rules, OnMiss::Skip);
            let patch = family
                .patches
                .get(&(*layer, target.clone()))
                .filter(|_| family.problems.is_empty())?
                .clone();
            Some(Earlier {
                source: text_below(&family, &sources, rules, *layer, &target, &patch.operation)?,
                patch,
            })
        };
        let merged = |refusal| {
            let merged = mending
                .has_layer_below
                .then(|| mending.merge(bytes, history().into_iter().filter_map(earlier)));
            merged
                .flatten()
                .map(|patch| Some((patch, vec![Fix::Merged])))
                .ok_or(refusal)
        };
        match mending.mend(bytes).or_else(merged) {
            Ok(None) => {}
            Ok(Some((mended, fixes))) => {
                sources.entries.insert(
                    (*layer, name.clone()),
                    File {
                        mode: entry.mode,
                        content: mended.into(),
                    },
                );
                family = weave(&sources);
                repaired.push(Repaired { file, fixes });
            }
            Err(failure) => refusals.extend(failure.0.into_iter().map(|refusal| (*layer, refusal))),
        }
    }

    // A refusal says more than the error that it could not remove, whose advice is to run this command.
    let is_explained = |problem: &Diagnostic| {
        refusals
            .iter()
            .any(|(_, refusal)| refusal.file == problem.file)
    };
    let remaining = family
        .problems
        .into_iter()
        .map(|problem| problem.diagnostic);
    let remaining: Vec<_> = remaining.filter(|problem| !is_explained(problem)).collect();
    let diagnostics = refusals
        .into_iter()
        .map(|(_, refusal)| refusal)
        .chain(remaining)
        .collect();
    (
        Rewritten {
            entries: sources.entries,
            diagnostics,
            ..Rewritten::default()
        },
        repaired,
    )
}

/// A patch with an unresolved merge still applies. Fitting the layers above around its markers
/// spares the user a second conflict inside the first.
fn spoils_text(problem: &Diagnostic) -> bool {
    problem.is_error() && !crate::core::family::is_held_conflict(problem)
}

/// The text that a patch of `layer` applies to: empty for a binary file, and `None` where the file is missing.
pub fn text_below(
    family: &Family,
    sources: &Sources,
    rules: &Rules,
    layer: LayerId,
    target: &TreePath,
    operation: &Operation,
) -> Option<Vec<u8>> {
    let base = &rules.stack[layer].base;
    let path = operation.source().unwrap_or(target);
    let file = match (operation, family.find(path, base)) {
        (Operation::Create, _) => return Some(Vec::new()),
        (_, Some(index)) => family.weaves[index].file_in(base).ok()?,
        (Operation::Copy(_), None) => sources.baseline.get(path)?.clone(),
        (_, None) => return None,
    };
    Some(file.text(rules.text.rule(target)).unwrap_or_default().body)
}
