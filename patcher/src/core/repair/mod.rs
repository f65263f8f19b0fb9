//! Repairs patch files that an editor, a tool or a git merge damaged, and merges patches for git.
//!
//! `patcher repair` enters at [`repair_family`]. For each patch, `mend` undoes changes of encoding
//! and line ends, and `hunk` places each hunk by the first of these means that works:
//!
//! 1. The hunk matches in full, perhaps on another line.
//! 2. It matches once lost prefixes and wrong counts are put right (`interpret`).
//! 3. Each of its edits is found by what is left of the context (`context_edit`).
//!
//! If a hunk is still without a place, `history` merges the patch, with a merge base from git.
//!
//! Before all that, `remerge` mends the merge of a branch from before an update of the baseline.
//!
//! A patch's *text below*, or `source`, is its file as the baseline and the lower layers leave it.
//! A hunk is *stale* if that text has changed around it since it was written. A line's *prefix* is
//! the space, `+` or `-` that starts it in a hunk.
//!
//! The merge driver enters at [`combine`] for a patch, and at [`settings`] for `patcher.toml`.

pub mod combine;
mod context_edit;
mod history;
mod hunk;
mod interpret;
mod known_text;
mod mend;
mod relocate;
#[cfg(feature = "full")]
pub mod remerge;
pub mod settings;
#[cfg(test)]
mod tests;

use serde::Serialize;

use self::history::CommittedPatch;
pub use self::mend::{Fix, Mending};
use super::rewrite::Rewritten;
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::family::{Entries, Family, OnMiss, Sources, is_held_conflict};
use crate::core::file::File;
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::LayerId;
use crate::core::text;

pub const NEEDS_CHECK: Code = Code::problem("merge-needs-check");

#[derive(Debug, Serialize)]
pub struct Repaired {
    /// The patch's path from the fork's folder.
    pub file: String,
    pub fixes: Vec<Fix>,
}

/// Reads from a patch's header what it does to its file, however damaged its hunks are.
pub fn operation_of(patch: &[u8]) -> Option<Operation> {
    Patch::outline("", &text::lines(&mend::decoded(patch)))
        .ok()
        .map(|(header, _)| header.operation)
}

/// Repairs the patches of one [`Family`] from the lowest layer up, so that each is judged against
/// repaired layers. A patch that cannot be repaired is reported in the diagnostics, and the patches
/// above it are left alone.
///
/// `history` returns the files that the layers held for the family in earlier commits, newest
/// first. It is called only for a patch that nothing else repairs, and its error is the only one
/// that this function returns.
pub fn repair_family(
    original: &Sources,
    rules: &Rules,
    history: impl Fn() -> Result<Vec<Entries>>,
) -> Result<(Rewritten, Vec<Repaired>)> {
    let mut sources = original.clone();
    let weave = |sources: &Sources| Family::weave(sources, &rules.stack.all(), rules, OnMiss::Skip);
    let mut family = weave(&sources);
    let mut repaired = Vec::new();
    let mut refusals = Vec::<(LayerId, Diagnostic)>::new();
    for ((layer, name), entry) in &original.entries {
        let (Some(target), Some(bytes)) = (name.patch_target(), entry.content.bytes()) else {
            continue;
        };
        let base = &rules.stack[*layer].base;
        let has_failed_below = refusals.iter().any(|(lower, _)| base.contains(*lower))
            || family.problems.iter().any(|problem| {
                base.contains(problem.layer) && makes_text_unreliable(&problem.diagnostic)
            });
        if has_failed_below {
            continue;
        }
        let Some(source) = operation_of(bytes).and_then(|operation| {
            text_below(&family, &sources, rules, *layer, &target, &operation)
        }) else {
            continue;
        };
        let file = rules.layer_file(*layer, name);
        let mending = Mending {
            file: &file,
            target: &target,
            rule: rules.text.rule(&target),
            style: rules.diff,
            source: &source,
            has_layer_below: rules.stack.ids().any(|lower| base.contains(lower)),
        };
        let mut outcome = mending.mend(bytes);
        if outcome.is_err()
            && let Ok(patch) = Patch::parse(&file, bytes, mending.rule)
        {
            let committed = history()?.into_iter().filter_map(|entries| {
                let baseline = original.baseline.clone();
                committed_patch(&Sources { baseline, entries }, rules, *layer, &target)
            });
            if let Some(merged) = mending.merge(patch, committed) {
                outcome = Ok(Some((merged, vec![Fix::Merged])));
            }
        }
        match outcome {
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

    // A refusal replaces the weave's own error about that file, which only advises running `repair`.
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
    let rewritten = Rewritten {
        entries: sources.entries,
        diagnostics,
        ..Rewritten::default()
    };
    Ok((rewritten, repaired))
}

/// The patch that `layer` has for `target` in one commit's `sources`, if it applied there.
fn committed_patch(
    sources: &Sources,
    rules: &Rules,
    layer: LayerId,
    target: &TreePath,
) -> Option<CommittedPatch> {
    let family = Family::weave(sources, &rules.stack.through(layer), rules, OnMiss::Skip);
    if !family.problems.is_empty() {
        return None;
    }
    let patch = family.patches.get(&(layer, target.clone()))?.clone();
    Some(CommittedPatch {
        source: text_below(&family, sources, rules, layer, target, &patch.operation)?,
        patch,
    })
}

/// Whether a layer with this problem leaves a text that the patches above must not be fitted to.
///
/// A patch that holds conflict markers still applies, so it does not count. Fitting the layers
/// above around its markers spares the user a second conflict inside the first.
fn makes_text_unreliable(problem: &Diagnostic) -> bool {
    problem.is_error() && !is_held_conflict(problem)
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
