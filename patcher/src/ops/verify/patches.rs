//! The checks that run none of the fork's code.

use rayon::prelude::*;

use super::checklist::{Check, Report};
use crate::core::diagnostic::Severity;
use crate::core::diagnostic::{Diagnostic, Result, count};
use crate::core::excuses::Fingerprints;
use crate::core::family::UNLIKE_THE_AUTHORS;
use crate::core::likeness::FileList;
use crate::core::path::TreePath;
use crate::core::{audit, likeness};
use crate::snapshot::stages::Stage;
use crate::snapshot::woven::Woven;

pub fn check(woven: &Woven, stages: &[Stage], report: &mut Report) -> Result<()> {
    let rules = woven.rules();
    let problems = woven
        .families
        .iter()
        .flat_map(|(_, family)| &family.problems);
    let (shifted, problems): (Vec<_>, Vec<_>) = problems
        .map(|problem| problem.diagnostic.clone())
        .partition(|problem| problem.code == crate::core::family::SHIFTED);
    let (quoting, mut problems): (Vec<_>, Vec<_>) = problems
        .into_iter()
        .partition(|problem| problem.code == audit::LEAK);
    for problem in problems
        .iter_mut()
        .filter(|problem| UNLIKE_THE_AUTHORS.contains(&problem.code))
    {
        problem.severity = Severity::Error;
    }
    report.record(
        Check::Leaks,
        quoting
            .into_iter()
            .map(|leak| leak.with_severity(Severity::Error)),
    );
    report.record(Check::Apply, problems);
    for stage in stages {
        report.record(Check::Apply, tree_problems(woven, stage));
    }
    let entries = woven.snapshot.layer_files.values().map(Vec::len).sum();
    let layers = rules.stack.ids().count();
    report.describe(
        Check::Apply,
        format!("{} in {}", count(entries, "file"), count(layers, "layer")),
    );

    if report.has_failed(Check::Apply) && shifted.is_empty() {
        report.describe(Check::Extract, "not run, because the patches do not apply");
    } else {
        let rewrites: Vec<_> = woven
            .families
            .par_iter()
            .flat_map_iter(|(sources, family)| {
                audit::rewrites(sources, family, rules)
                    .into_iter()
                    .map(|(_, error)| error)
            })
            .collect();
        report.record(Check::Extract, shifted.into_iter().chain(rewrites));
    }
    markers(woven, report);
    let excused = |fingerprints: &Fingerprints| fingerprints.values().map(Vec::len).sum::<usize>();
    if let unmarked @ 1.. = excused(&rules.excuses.unmarked)
        && rules.excuses_markers()
    {
        let remark = format!(
            "the lock excuses {} that the fork inherited",
            count(unmarked, "unmarked change")
        );
        report.narrow(
            Check::Markers,
            "Every new change that needs a marker has one",
            remark,
        );
    }
    if let lines @ 1.. = excused(&rules.excuses.whitespace) {
        let remark = format!(
            "the lock excuses {} that the fork inherited",
            count(lines, "line")
        );
        report.narrow(
            Check::Whitespace,
            "No newly added line ends in whitespace",
            remark,
        );
    }
    report.record(Check::Leaks, leaks(woven)?);
    report.record(
        Check::Whitespace,
        woven
            .families
            .iter()
            .flat_map(|(sources, family)| audit::whitespace(sources, family, rules)),
    );
    Ok(())
}

/// What keeps the stage's tree from being written, although each patch applies.
fn tree_problems(woven: &Woven, stage: &Stage) -> Vec<Diagnostic> {
    let clashes = woven
        .families
        .iter()
        .flat_map(|(_, family)| family.clashes(&stage.shown, woven.rules()));
    let problems = match woven.patched(&stage.shown) {
        Err(failure) => failure.0,
        Ok(patched) => {
            let paths = patched
                .keys()
                .chain(woven.unpatched().map(|(path, _)| path));
            woven
                .snapshot
                .path_problems(&paths.map(|path| (path.clone(), ())).collect())
        }
    };
    clashes.chain(problems).collect()
}

fn markers(woven: &Woven, report: &mut Report) {
    let (rules, shown) = (woven.rules(), &woven.snapshot.shown);
    if rules.markers.is_none() {
        return report.describe(Check::Markers, "the settings have no [markers]");
    }
    // Lines are numbered as in a bootstrapped tree; those of a disabled mod, as in a tree with that mod.
    let disabled = rules.stack.ids().filter(|&layer| !shown.contains(layer));
    let views = [(None, shown.clone())]
        .into_iter()
        .chain(disabled.map(|layer| (Some(layer), rules.stack.through(layer))));
    for (only, view) in views {
        let found = woven
            .families
            .par_iter()
            .flat_map_iter(|(_, family)| family.violations(&view, rules));
        let violations: Vec<_> = found
            .filter(|violation| only.is_none_or(|layer| layer == violation.layer))
            .collect();
        for violation in &violations {
            let Diagnostic {
                file: Some(file),
                line: Some(line),
                ..
            } = &violation.diagnostic
            else {
                continue;
            };
            let origin = woven.trace(&violation.finding.path, *line, &view);
            report
                .origins
                .extend(origin.map(|origin| ((file.clone(), Some(*line)), origin.location)));
        }
        report.record(
            Check::Markers,
            violations.into_iter().map(|violation| violation.diagnostic),
        );
    }
}

fn leaks(woven: &Woven) -> Result<Vec<Diagnostic>> {
    let rules = woven.rules();
    let leak = |layer, path: &TreePath, message| {
        audit::leak(
            woven.snapshot.layer_file(layer, path).is_some(),
            layer,
            path,
            message,
            rules,
        )
    };
    let (mut leaks, mut added, mut authors, mut deleted) =
        (Vec::new(), FileList::new(), Vec::new(), FileList::new());
    for (sources, family) in &woven.families {
        leaks.extend(
            audit::shadows(sources, family, rules)
                .into_iter()
                .map(|(_, leak)| leak),
        );
        let gone = family.weaves.iter().filter(|weave| {
            audit::is_vanilla(weave, rules)
                && weave.copied_from.is_none()
                && weave.path_in(&woven.layers()).is_none()
        });
        deleted.extend(gone.map(|weave| (&weave.path, sources.baseline[&weave.path].clone())));
        for (layer, weave) in audit::whole_files(family, rules) {
            if let Ok(file) = weave.file_in(&rules.stack.through(layer)) {
                added.push((&weave.path, file));
                authors.push(layer);
            }
        }
    }
    let moves = likeness::find_moves(&deleted, &added, &rules.text, &likeness::Measure::default());
    for (((path, _), layer), source) in added
        .iter()
        .zip(authors)
        .zip(woven.snapshot.find_resemblances(&added)?)
    {
        if let Some(source) = source {
            leaks.push(woven.snapshot.leak_of(layer, path, &source));
        } else if let Some(source) = moves.get(*path) {
            // A short file can be copied in one extract and its source deleted in the next, so this is no error.
            let moved = leak(
                layer,
                path,
                format!("this whole file is the baseline's `{source}` in a new place"),
            );
            leaks.push(moved.with_severity(Severity::Warning));
        }
    }
    Ok(leaks)
}
