//! The wording of the checklist, which all output formats share.

use serde::Serialize;

use crate::core::diagnostic::{Diagnostic, count, list_some};
use crate::ops::verify::checklist::{Check, CheckStatus, Detail, Item, Note, Report};

/// One check in words. `--json` prints these fields.
#[derive(Serialize)]
pub struct CheckLine {
    name: Check,
    /// What is true if the check passes.
    pub claim: &'static str,
    #[serde(serialize_with = "status_name")]
    pub status: CheckStatus,
    /// May be empty.
    pub detail: String,
}

fn status_name<S: serde::Serializer>(status: &CheckStatus, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(match status {
        CheckStatus::Passed => "passed",
        CheckStatus::Warned { .. } => "warned",
        CheckStatus::Failed { .. } => "failed",
        CheckStatus::Skipped => "skipped",
    })
}

pub fn checks(report: &Report) -> Vec<CheckLine> {
    let lines = report.checklist().into_iter().map(|item| CheckLine {
        name: item.check,
        claim: claim(&item),
        status: item.status,
        detail: explanation(&item),
    });
    lines.collect()
}

pub fn verdict(report: &Report) -> &'static str {
    if report.diagnostics().any(Diagnostic::is_error) {
        "Verification failed"
    } else if report.diagnostics().next().is_some() {
        "Verified, with warnings"
    } else {
        "Verified"
    }
}

/// Returns the checklist and the verdict as plain text, or nothing if a fatal error ended the run.
pub fn plain_lines(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for check in checks(report) {
        let status = match check.status {
            CheckStatus::Passed => "ok",
            CheckStatus::Warned { .. } => "warn",
            CheckStatus::Failed { .. } => "FAIL",
            CheckStatus::Skipped => "skip",
        };
        let colon = if check.detail.is_empty() { "" } else { ": " };
        lines.push(format!(
            "{status:>4}  {}{colon}{}",
            check.claim, check.detail
        ));
    }
    if !lines.is_empty() {
        lines.push(format!("{}.", verdict(report)));
    }
    lines
}

/// Some notes mean that the check covered less than usual, so a pass has to claim less.
fn claim(item: &Item) -> &'static str {
    match (item.check, item.note) {
        (Check::Apply, _) => "The patches apply",
        (Check::Extract, _) => "The patches are in the form that extract-patches writes",
        (Check::Markers, Some(Note::ExcusedUnmarkedChanges(_))) => {
            "Every new change that needs a marker has one"
        }
        (Check::Markers, _) => "Every change that needs a marker has one",
        (Check::Leaks, Some(Note::BaselinesCommitted(_) | Note::InputsCommitted(_))) => {
            "The layers contain no closed source"
        }
        (Check::Leaks, _) => "No closed source is committed",
        (Check::Whitespace, Some(Note::ExcusedWhitespace(_))) => {
            "No newly added line ends in whitespace"
        }
        (Check::Whitespace, _) => "No added line ends in whitespace",
        (Check::Build, _) => "The fork builds",
        (Check::Warnings, _) => "No warning is new compared with the baseline",
        (Check::Tests, _) => "The tests pass",
        (Check::Smoke, _) => "The fork starts",
    }
}

/// Returns the text that follows the claim.
fn explanation(item: &Item) -> String {
    let result = match item.status {
        CheckStatus::Skipped => return item.detail.map_or_else(|| "not run".to_owned(), detail),
        CheckStatus::Passed => item.detail.map(detail),
        CheckStatus::Warned { warnings } => Some(count(warnings, "warning")),
        CheckStatus::Failed { errors } => Some(count(errors, "error")),
    };
    Vec::from_iter(result.into_iter().chain(item.note.map(note))).join("; ")
}

fn detail(detail: &Detail) -> String {
    match detail {
        Detail::Applied { files, layers } => {
            format!("{} in {}", count(*files, "file"), count(*layers, "layer"))
        }
        Detail::Built(stages) => list_some(stages),
        Detail::Started { ready } => format!("it printed `{ready}`"),
        Detail::NoBuildFlag => "not run, because of --no-build".to_owned(),
        Detail::PatchesDoNotApply => "not run, because the patches do not apply".to_owned(),
        Detail::BuildFailed => "not run, because the fork does not build".to_owned(),
        Detail::CommandNotSet => "patcher.toml has no command for this under [checks]".to_owned(),
        Detail::MarkersNotSet => "patcher.toml has no [markers] section".to_owned(),
    }
}

fn note(note: &Note) -> String {
    let excuses = |faults: String| format!("patcher.lock excuses {faults} that the fork inherited");
    match note {
        Note::UnextractedEdits(paths) => format!(
            "your edits of {} were not verified, because you have not extracted them",
            list_some(paths)
        ),
        Note::UnreadableTree => {
            "the tree cannot be read, so it may have edits that were not verified".to_owned()
        }
        Note::ExcusedUnmarkedChanges(changes) => excuses(count(*changes, "unmarked change")),
        Note::ExcusedWhitespace(lines) => excuses(count(*lines, "line")),
        Note::BaselinesCommitted(places) => format!(
            "git tracks the whole baseline in {}",
            list_some(places.iter().map(|place| format!("`{place}`")))
        ),
        Note::InputsCommitted(names) => format!(
            "the closed baseline is made from {}, which git tracks and which may not be yours to publish",
            list_some(names.iter().map(|name| format!("`{name}`")))
        ),
        Note::AllBaselinesPublic => "every baseline is public".to_owned(),
        Note::NoWarnings => "the build gave no warnings".to_owned(),
        Note::WarningCounts { fork, baseline } => {
            format!(
                "the fork's build gave {}, and the baseline's gave {baseline}",
                count(*fork, "warning")
            )
        }
    }
}
