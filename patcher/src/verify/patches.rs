//! The checks that run none of the fork's code.

use rayon::prelude::*;

use super::checklist::{Check, Report};
use super::stages::Stage;
use super::woven::Woven;
use crate::diagnostic::{Code, Diagnostic, Result, count, list_some};
use crate::disk::state::{Record, Records};
use crate::fork::Fork;
use crate::fork::extract::OUT_OF_DATE;
use crate::fork::origins::Files;
use crate::model::excuses::{Tally, TrailingSpace, Version};
use crate::model::family::{Family, Sources, changed_entries};
use crate::model::file::{Digest, Mode};
use crate::model::path::TreePath;
use crate::model::rules::Rules;
use crate::model::stack::LayerId;
use crate::model::text::TextRule;
use crate::model::weave::Weave;

pub const WHITESPACE: Code = Code::problem("trailing-whitespace");
const LEAK: Code = Code::problem("vanilla-leak");

pub fn check(fork: &Fork, woven: &Woven, stages: &[Stage], report: &mut Report) -> Result<()> {
    let rules = woven.rules();
    let problems = woven.families.iter().flat_map(|(_, family)| &family.problems);
    let (shifted, problems): (Vec<_>, Vec<_>) = problems
        .map(|problem| problem.diagnostic.clone())
        .partition(|problem| problem.code == crate::model::family::SHIFTED);
    report.record(Check::Apply, problems);
    for stage in stages {
        report.record(Check::Apply, tree_problems(fork, woven, stage));
    }
    let entries = woven.inputs.layer_files.values().map(Vec::len).sum();
    let layers = rules.stack.ids().count();
    report.describe(Check::Apply, format!("{} in {}", count(entries, "file"), count(layers, "layer")));

    if report.has_failed(Check::Apply) && shifted.is_empty() {
        report.describe(Check::Extract, "not run, because the patches do not apply");
    } else {
        let rewrites: Vec<_> =
            woven.families.par_iter().flat_map_iter(|(sources, family)| rewrites(sources, family, rules)).collect();
        report.record(Check::Extract, shifted.into_iter().chain(rewrites));
    }
    markers(woven, report);
    report.record(Check::Leaks, leaks(woven)?);
    report.record(
        Check::Whitespace,
        woven.families.iter().flat_map(|(sources, family)| whitespace(sources, family, rules)),
    );
    Ok(())
}

/// What keeps the stage's tree from being written, although each patch applies.
fn tree_problems(fork: &Fork, woven: &Woven, stage: &Stage) -> Vec<Diagnostic> {
    let clashes = woven.families.iter().flat_map(|(_, family)| family.clashes(&stage.shown, woven.rules()));
    let problems = match woven.patched(&stage.shown) {
        Err(failure) => failure.0,
        Ok(patched) => {
            // Only the paths are looked at.
            let blank = Record { mode: Mode::Regular, digest: Digest::of(b""), inherits_style: false, packed: None };
            let paths = patched.keys().chain(woven.unpatched().map(|(path, _)| path));
            let records: Records = paths.map(|path| (path.clone(), blank.clone())).collect();
            fork.path_problems(&records, &woven.inputs)
        }
    };
    clashes.chain(problems).collect()
}

/// The entries that an extract would write anew, besides those that have a diagnostic of their own.
fn rewrites(sources: &Sources, family: &Family, rules: &Rules) -> Vec<Diagnostic> {
    if family.problems.iter().any(|problem| problem.diagnostic.is_error()) {
        return Vec::new();
    }
    let stored = match family.store(sources, &rules.stack.all(), rules) {
        Ok(stored) => stored,
        Err(failure) => return failure.0,
    };
    changed_entries(&sources.entries, &stored)
        .into_iter()
        .map(|(layer, name)| rules.layer_file(*layer, name))
        .filter(|file| !family.problems.iter().any(|problem| problem.diagnostic.file.as_ref() == Some(file)))
        .map(|file| {
            let error = OUT_OF_DATE.error("extracting would change this file").in_file(file);
            error.help("remove it, make its change in the tree, and run `patcher extract-patches`")
        })
        .collect()
}

fn markers(woven: &Woven, report: &mut Report) {
    let (rules, shown) = (woven.rules(), &woven.inputs.shown);
    if rules.markers.is_none() {
        return report.describe(Check::Markers, "the settings have no [markers]");
    }
    // Lines are numbered as in a bootstrapped tree; those of a disabled mod, as in a tree with that mod.
    let disabled = rules.stack.ids().filter(|&layer| !shown.contains(layer));
    let views =
        [(None, shown.clone())].into_iter().chain(disabled.map(|layer| (Some(layer), rules.stack.through(layer))));
    for (only, view) in views {
        let found = woven.families.par_iter().flat_map_iter(|(_, family)| family.violations(&view, rules));
        let violations: Vec<_> = found.filter(|violation| only.is_none_or(|layer| layer == violation.layer)).collect();
        for violation in &violations {
            let Diagnostic { file: Some(file), line: Some(line), .. } = &violation.diagnostic else { continue };
            let origin = woven.trace(&violation.finding.path, *line, &view);
            report.origins.extend(origin.map(|origin| ((file.clone(), Some(*line)), origin.location)));
        }
        report.record(Check::Markers, violations.into_iter().map(|violation| violation.diagnostic));
    }
}

fn leaks(woven: &Woven) -> Result<Vec<Diagnostic>> {
    let rules = woven.rules();
    let is_vanilla = |weave: &Weave| weave.creator.is_none() && weave.text().is_some() && !rules.is_public(&weave.path);
    let leak = |layer: LayerId, path: &TreePath, message: String| {
        let name = if woven.inputs.layer_file(layer, path).is_some() { path.clone() } else { path.patch_name() };
        LEAK.error(message).in_file(rules.layer_file(layer, &name)).help(
            "move it out of the layer, run `patcher bootstrap`, put it in the tree, and run `patcher extract-patches`",
        )
    };
    let (mut leaks, mut added, mut authors, mut deleted) = (Vec::new(), Files::new(), Vec::new(), Files::new());
    for (sources, family) in &woven.families {
        for weave in family.weaves.iter().filter(|weave| weave.text().is_some() && weave.copied_from.is_none()) {
            let Some(layer) = weave.creator else {
                let is_gone = is_vanilla(weave) && weave.path_in(&woven.layers()).is_none();
                deleted.extend(is_gone.then(|| (&weave.path, sources.baseline[&weave.path].clone())));
                continue;
            };
            let through = rules.stack.through(layer);
            let below = family.find(&weave.path, &rules.stack[layer].base).map(|index| &family.weaves[index]);
            match below.filter(|old| is_vanilla(old) && old.path_in(&through).is_none()) {
                Some(old) => leaks.push(leak(
                    layer,
                    &weave.path,
                    format!("this whole file shadows the baseline's `{}`", old.path),
                )),
                None => {
                    added.extend(weave.file_in(&through).ok().map(|file| (&weave.path, file)));
                    authors.resize(added.len(), layer);
                }
            }
        }
    }
    let moves = woven.inputs.find_moves(&deleted, &added);
    for (((path, _), layer), source) in added.iter().zip(authors).zip(woven.inputs.find_resemblances(&added)?) {
        if let Some(source) = source {
            leaks.push(leak(layer, path, format!("half or more of this whole file is the baseline's `{source}`")));
        } else if let Some(source) = moves.get(*path) {
            // A short file can be copied in one extract and its source deleted in the next, so this is no error.
            let moved = leak(layer, path, format!("this whole file is the baseline's `{source}` in a new place"));
            leaks.push(moved.with_severity(crate::diagnostic::Severity::Warning));
        }
    }
    Ok(leaks)
}

/// One warning for each entry that adds lines with a space or tab at their end, unless the lock excuses them.
fn whitespace(sources: &Sources, family: &Family, rules: &Rules) -> Vec<Diagnostic> {
    let all = rules.stack.all();
    let mut faulty = Version { family, sources, layers: &all, rules }.trailing_spaces();
    let mut tally = Tally::new(&rules.excuses.whitespace);
    faulty.retain(|space| !tally.take(&space.finding));
    let warnings = faulty.chunk_by(|a, b| (a.layer, a.name) == (b.layer, b.name)).map(|of_entry| {
        let TrailingSpace { layer, name, line: first, .. } = of_entry[0];
        let rule = if name.patch_target().is_some() { TextRule::Auto } else { rules.text.rule(name) };
        let text = sources.entries[&(layer, name.clone())].text(rule).unwrap_or_default();
        let warning = WHITESPACE
            .warning(format!("layer `{}` adds trailing whitespace", rules.stack[layer].name))
            .quoting(&rules.layer_file(layer, name), &text.lines(), first, "at the end of this line")
            .help("trim it in the tree, then run `patcher extract-patches`");
        let also = list_some(of_entry[1..].iter().map(|space| space.line + 1));
        if also.is_empty() { warning } else { warning.note(format!("also on lines {also}")) }
    });
    warnings.collect()
}
