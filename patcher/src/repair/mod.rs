//! Mends patch files that an editor, a tool or a git merge damaged, and lets git merge them as code.

mod home;
mod mend;
#[cfg(feature = "full")]
pub mod merge;
mod piece;
mod reading;

use rayon::prelude::*;
use serde::Serialize;

pub use self::mend::{Fix, Mending};
use crate::diagnostic::{Diagnostic, Result, collect_all};
use crate::disk::journal::Transaction;
use crate::disk::state::Selection;
use crate::fork::Fork;
use crate::fork::inputs::{Group, Inputs, LayerFile};
use crate::model::family::{Family, OnMiss, Sources};
use crate::model::file::File;
use crate::model::patch::{Operation, Patch, has_source_header};
use crate::model::path::TreePath;
use crate::model::rules::Rules;
use crate::model::stack::LayerId;
use crate::model::text;

#[derive(Debug, Serialize)]
pub struct Repaired {
    /// From the fork's folder.
    pub file: String,
    pub fixes: Vec<Fix>,
}

impl Fork<'_> {
    /// Mends what it can. What it cannot is reported as errors, and stops nothing else.
    pub fn repair(&self) -> Result<Vec<Repaired>> {
        crate::rebase::refuse_if_under_way(self)?;
        let inputs = self.inputs(&Selection::default())?;
        self.check_lock(&inputs)?;
        let transaction = Transaction::begin(&self.store)?;
        let families: Vec<_> =
            groups(&inputs)?.par_iter().map(|group| repair_family(&inputs, group, &transaction)).collect();
        let (repaired, problems): (Vec<_>, Vec<_>) = collect_all(families)?.into_iter().unzip();
        let mut repaired: Vec<Repaired> = repaired.into_iter().flatten().collect();
        if !repaired.is_empty() {
            transaction.commit(None)?;
        }
        problems.into_iter().flatten().for_each(|problem| self.feedback.report(problem));
        repaired.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(repaired)
    }
}

/// The patched families. The listing does not know what a rename or copy reads once its hunks are damaged.
fn groups(inputs: &Inputs) -> Result<Vec<Group>> {
    let mut links = Vec::new();
    for (target, files) in &inputs.layer_files {
        for LayerFile { entry, .. } in files.iter().filter(|file| file.name.patch_target().is_some()) {
            let file = entry.read()?;
            let operation = file.content.bytes().filter(|bytes| has_source_header(bytes)).and_then(operation_of);
            links.extend(operation.as_ref().and_then(Operation::source).map(|source| (target, source.clone())));
        }
    }
    let links: Vec<_> = links.iter().map(|(target, source)| (*target, source)).collect();
    Ok(inputs.groups(inputs.layer_files.keys(), &links))
}

fn operation_of(patch: &[u8]) -> Option<Operation> {
    Patch::outline("", &text::lines(&mend::decoded(patch))).ok().map(|(header, _)| header.operation)
}

/// Goes from the bottom up, so that each patch is judged against mended layers.
fn repair_family(
    inputs: &Inputs,
    group: &Group,
    transaction: &Transaction,
) -> Result<(Vec<Repaired>, Vec<Diagnostic>)> {
    let rules = &inputs.rules;
    let mut sources = inputs.sources(group)?;
    let original = sources.entries.clone();
    let weave = |sources: &Sources| Family::weave(sources, &rules.stack.all(), rules, OnMiss::Skip);
    let mut family = weave(&sources);
    let (mut repaired, mut refusals) = (Vec::new(), Vec::<(LayerId, Diagnostic)>::new());
    for ((layer, name), entry) in &original {
        let (Some(target), Some(bytes)) = (name.patch_target(), entry.content.bytes()) else { continue };
        let base = &rules.stack[*layer].base;
        let has_failed_below = refusals.iter().any(|(lower, _)| base.contains(*lower))
            || family.problems.iter().any(|problem| base.contains(problem.layer) && spoils_text(&problem.diagnostic));
        let source = operation_of(bytes)
            .filter(|_| !has_failed_below)
            .and_then(|operation| text_below(&family, &sources, rules, *layer, &target, &operation));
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
        match mending.mend(bytes) {
            Ok(None) => {}
            Ok(Some((mended, fixes))) => {
                sources.entries.insert((*layer, name.clone()), File { mode: entry.mode, content: mended.into() });
                family = weave(&sources);
                repaired.push(Repaired { file, fixes });
            }
            Err(failure) => refusals.extend(failure.0.into_iter().map(|refusal| (*layer, refusal))),
        }
    }
    inputs.stage_entries(&original, &sources.entries, Some(transaction))?;

    // A refusal says more than the error that it could not remove, whose advice is to run this command.
    let is_explained = |problem: &Diagnostic| refusals.iter().any(|(_, refusal)| refusal.file == problem.file);
    let remaining = family.problems.into_iter().map(|problem| problem.diagnostic);
    let remaining: Vec<_> = remaining.filter(|problem| !is_explained(problem)).collect();
    Ok((repaired, refusals.into_iter().map(|(_, refusal)| refusal).chain(remaining).collect()))
}

/// A patch with an unresolved merge still applies. Fitting the layers above around its markers
/// spares the user a second conflict inside the first.
fn spoils_text(problem: &Diagnostic) -> bool {
    problem.is_error() && problem.code != crate::model::family::UNMERGED_PATCH
}

/// The text that a patch of `layer` applies to: empty for a binary file, and `None` where the file is missing.
fn text_below(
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
