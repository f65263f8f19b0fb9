//! The checks that only read the patches, and run none of the fork's code: whether they apply,
//! whether an extract would leave them as they are, and their marker comments, leaks and
//! whitespace.

use rayon::prelude::*;

use super::checklist::{Check, Detail, Note, Report};
use crate::core::diagnostic::{Diagnostic, Result, Severity};
use crate::core::excuses::Fingerprints;
use crate::core::family::{SHIFTED, UNLIKE_THE_AUTHORS};
use crate::core::likeness::FileList;
use crate::core::path::TreePath;
use crate::core::{audit, likeness};
use crate::snapshot::stages::Stage;
use crate::snapshot::woven::Woven;

pub fn check(woven: &Woven, stages: &[Stage], report: &mut Report) -> Result<()> {
    let rules = woven.rules();
    let shifted = check_apply(woven, stages, report);
    check_extract(woven, shifted, report);
    check_markers(woven, report);
    note_excuses(woven, report);
    report.record(Check::Leaks, leaks(woven)?);
    let families = woven.families.iter();
    let whitespace =
        families.flat_map(|(sources, family)| audit::whitespace(sources, family, rules));
    report.record(Check::Whitespace, whitespace);
    Ok(())
}

/// Records the problems that were found while the patches were applied, and those that would keep
/// the tree of any of the `stages` from being written. Leaks count against their own check. Returns
/// the warnings about hunks that apply at another line than they state, which belong to
/// [`check_extract`].
fn check_apply(woven: &Woven, stages: &[Stage], report: &mut Report) -> Vec<Diagnostic> {
    let (mut shifted, mut leaks, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for problem in woven
        .families
        .iter()
        .flat_map(|(_, family)| &family.problems)
    {
        let diagnostic = problem.diagnostic.clone();
        if diagnostic.code == SHIFTED {
            shifted.push(diagnostic);
        } else if diagnostic.code == audit::LEAK {
            leaks.push(diagnostic.with_severity(Severity::Error));
        } else if UNLIKE_THE_AUTHORS.contains(&diagnostic.code) {
            problems.push(diagnostic.with_severity(Severity::Error));
        } else {
            problems.push(diagnostic);
        }
    }
    report.record(Check::Leaks, leaks);
    report.record(Check::Apply, problems);
    for stage in stages {
        report.record(Check::Apply, tree_problems(woven, stage));
    }
    let applied = Detail::Applied {
        files: woven.snapshot.layer_files.values().map(Vec::len).sum(),
        layers: woven.rules().stack.ids().count(),
    };
    report.set_detail(Check::Apply, applied);
    shifted
}

/// Reports the `shifted` hunks, and the other files of the layers that an extract would rewrite.
fn check_extract(woven: &Woven, shifted: Vec<Diagnostic>, report: &mut Report) {
    if report.has_failed(Check::Apply) && shifted.is_empty() {
        return report.set_detail(Check::Extract, Detail::PatchesDoNotApply);
    }
    let rewrites: Vec<_> = woven
        .families
        .par_iter()
        .flat_map_iter(|(sources, family)| audit::rewrites(sources, family, woven.rules()))
        .map(|(_, error)| error)
        .collect();
    report.record(Check::Extract, shifted.into_iter().chain(rewrites));
}

/// Notes how many inherited faults `patcher.lock` excuses, since the checks pass over those.
fn note_excuses(woven: &Woven, report: &mut Report) {
    let rules = woven.rules();
    let count = |fingerprints: &Fingerprints| fingerprints.values().map(Vec::len).sum::<usize>();
    if let changes @ 1.. = count(&rules.excuses.unmarked)
        && rules.excuses_markers()
    {
        report.set_note(Check::Markers, Note::ExcusedUnmarkedChanges(changes));
    }
    if let lines @ 1.. = count(&rules.excuses.whitespace) {
        report.set_note(Check::Whitespace, Note::ExcusedWhitespace(lines));
    }
}

/// Returns the errors that would keep the stage's tree from being written even if each patch
/// applies, such as two mods that change the same line, or paths that collide.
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

/// Reports the changes that break the rules under `[markers]`, in enabled and disabled mods too.
fn check_markers(woven: &Woven, report: &mut Report) {
    let (rules, shown) = (woven.rules(), &woven.snapshot.shown);
    if rules.markers.is_none() {
        return report.set_detail(Check::Markers, Detail::MarkersNotSet);
    }
    // Line numbers should match the user's tree, so the enabled layers are checked in that view.
    // Each disabled mod is checked in a view that includes it.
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

/// Finds vanilla source that a layer stores as a whole file instead of as a patch:
///
/// ```text
/// baseline/a.c   layer/a.c                                     error: it replaces the file
/// baseline/a.c   layer/b.c, mostly the text of a.c             error: it is a copy
/// baseline/a.c   layer/b.c, a short a.c that a layer deletes   warning: it was moved
/// ```
///
/// A short file has too few lines to be recognised as a copy. Files of a public baseline are no leak.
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
    let mut leaks = Vec::new();
    let mut deleted = FileList::new();
    let (mut added, mut authors) = (FileList::new(), Vec::new());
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
            // This is only a warning, because extracts can produce it: one stores the copy of a
            // short file whole, and the next deletes the original.
            let moved = leak(
                layer,
                path,
                format!(
                    "this file is the baseline's `{source}` moved to a new path, and the layer contains all of its text"
                ),
            );
            leaks.push(moved.with_severity(Severity::Warning));
        }
    }
    Ok(leaks)
}
