//! What `verify` found, check by check.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::core::diagnostic::{Diagnostic, Failure, Gravity, Severity, count};
use crate::snapshot::trace::FileLine;

/// The warnings that `--strict` makes errors.
const STRICT: [&str; 6] = [
    super::builds::CUT_OFF.name,
    super::committed::UNCHECKED.name,
    crate::workspace::patched_crates::UNUSED.name,
    crate::core::family::SHIFTED.name,
    crate::core::audit::WHITESPACE.name,
    super::remark::NEW_WARNING.name,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Apply,
    Extract,
    Markers,
    Leaks,
    Whitespace,
    Build,
    Warnings,
    Tests,
    Smoke,
}

impl Check {
    const OF_PATCHES: [Self; 5] = [
        Self::Apply,
        Self::Extract,
        Self::Markers,
        Self::Leaks,
        Self::Whitespace,
    ];
    const OF_BUILDS: [Self; 4] = [Self::Build, Self::Warnings, Self::Tests, Self::Smoke];

    fn claim(self) -> &'static str {
        match self {
            Self::Apply => "The patches apply",
            Self::Extract => "The patches are as an extract writes them",
            Self::Markers => "Every change that needs a marker has one",
            Self::Leaks => "No vanilla source is committed",
            Self::Whitespace => "No added line ends in whitespace",
            Self::Build => "It builds",
            Self::Warnings => "No warning is new against the baseline",
            Self::Tests => "The tests pass",
            Self::Smoke => "It starts",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Passed,
    Warned,
    Failed,
    Skipped,
}

/// One line of the checklist.
#[derive(Debug, Serialize)]
pub struct Item {
    pub name: Check,
    /// What a pass means.
    pub claim: &'static str,
    pub status: CheckStatus,
    /// For people; may be empty.
    pub detail: String,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The commit that was verified; `None` for the working copy.
    pub revision: Option<String>,
    /// The labels of the trees that were built, in order.
    pub built: Vec<String>,
    /// For places in the tree, which is not committed, the place in a layer that stands for them.
    pub origins: HashMap<FileLine, FileLine>,
    /// A check has an entry once it has run.
    findings: BTreeMap<Check, Vec<Diagnostic>>,
    details: BTreeMap<Check, String>,
    remarks: BTreeMap<Check, String>,
    /// For the checks that covered less than their usual claim.
    claims: BTreeMap<Check, &'static str>,
    /// What ended the run early without being any check's fault.
    fatal: Vec<Diagnostic>,
    strict: bool,
}

impl Report {
    pub(super) fn new(strict: bool) -> Self {
        Self {
            strict,
            ..Self::default()
        }
    }

    /// Notes that `check` ran, and adds what it has not found before.
    pub(super) fn record(
        &mut self,
        check: Check,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) {
        let found = self.findings.entry(check).or_default();
        let key = |one: &Diagnostic| (one.line, one.file.clone(), one.message.clone());
        let mut seen: HashSet<_> = found.iter().map(key).collect();
        for mut diagnostic in diagnostics {
            if self.strict && STRICT.contains(&diagnostic.code.name) {
                diagnostic.severity = Severity::Error;
            }
            if seen.insert(key(&diagnostic)) {
                found.push(diagnostic);
            }
        }
    }

    /// Adds to the last finding of `check`.
    pub(super) fn annotate(&mut self, check: Check, note: &str) {
        if let Some(last) = self
            .findings
            .get_mut(&check)
            .and_then(|found| found.last_mut())
            .filter(|last| last.notes.iter().all(|old| old != note))
        {
            last.notes.push(note.to_owned());
        }
    }

    /// What a pass covered, or why the check did not run.
    pub(super) fn describe(&mut self, check: Check, detail: impl Into<String>) {
        self.details.insert(check, detail.into());
    }

    /// What a reader should know of a check that ran, whatever it found.
    pub(super) fn remark(&mut self, check: Check, remark: impl Into<String>) {
        self.remarks.insert(check, remark.into());
    }

    /// Has the checklist claim less than usual for `check`, and say why.
    pub(super) fn narrow(&mut self, check: Check, claim: &'static str, remark: String) {
        self.claims.insert(check, claim);
        self.remark(check, remark);
    }

    pub(super) fn skip_builds(&mut self, why: &str) {
        Check::OF_BUILDS
            .into_iter()
            .for_each(|check| self.describe(check, why));
    }

    pub(super) fn stop(&mut self, failure: Failure) {
        let (problems, fatal): (Vec<_>, Vec<_>) = failure
            .0
            .into_iter()
            .partition(|error| error.code.gravity == Gravity::Problem);
        if !problems.is_empty() {
            self.record(
                if self.built.is_empty() {
                    Check::Apply
                } else {
                    Check::Build
                },
                problems,
            );
        }
        self.fatal.extend(fatal);
    }

    pub(super) fn has_run(&self, check: Check) -> bool {
        self.findings.contains_key(&check)
    }

    pub(super) fn has_failed(&self, check: Check) -> bool {
        self.findings
            .get(&check)
            .is_some_and(|found| found.iter().any(Diagnostic::is_error))
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.findings.values().flatten().chain(&self.fatal)
    }

    /// Empty when the run could not be finished.
    pub fn checklist(&self) -> Vec<Item> {
        let checks = Check::OF_PATCHES.into_iter().chain(Check::OF_BUILDS);
        checks
            .filter(|_| self.fatal.is_empty())
            .map(|check| self.item(check))
            .collect()
    }

    fn item(&self, name: Check) -> Item {
        let detail = self.details.get(&name).cloned();
        let claim = self.claims.get(&name).copied().unwrap_or(name.claim());
        let Some(found) = self.findings.get(&name) else {
            return Item {
                name,
                claim,
                status: CheckStatus::Skipped,
                detail: detail.unwrap_or_else(|| "not run".to_owned()),
            };
        };
        let (status, detail) = match found
            .iter()
            .filter(|diagnostic| diagnostic.is_error())
            .count()
        {
            0 if found.is_empty() => (CheckStatus::Passed, detail.unwrap_or_default()),
            0 => (CheckStatus::Warned, count(found.len(), "warning")),
            errors => (CheckStatus::Failed, count(errors, "error")),
        };
        let parts = [&detail].into_iter().chain(self.remarks.get(&name));
        let parts: Vec<&str> = parts
            .map(String::as_str)
            .filter(|part| !part.is_empty())
            .collect();
        Item {
            name,
            claim,
            status,
            detail: parts.join("; "),
        }
    }

    pub fn verdict(&self) -> &'static str {
        match (
            self.diagnostics().any(Diagnostic::is_error),
            self.diagnostics().next(),
        ) {
            (true, _) => "Verification failed",
            (false, Some(_)) => "Verified, with warnings",
            (false, None) => "Verified",
        }
    }

    /// The checklist for a terminal or a log.
    pub fn lines(&self) -> Vec<String> {
        let line = |item: Item| {
            let word = match item.status {
                CheckStatus::Passed => "ok",
                CheckStatus::Warned => "warn",
                CheckStatus::Failed => "FAIL",
                CheckStatus::Skipped => "skip",
            };
            let detail = if item.detail.is_empty() {
                String::new()
            } else {
                format!(": {}", item.detail)
            };
            format!("{word:>4}  {}{detail}", item.claim)
        };
        let verdict = self
            .fatal
            .is_empty()
            .then(|| format!("{}.", self.verdict()));
        self.checklist()
            .into_iter()
            .map(line)
            .chain(verdict)
            .collect()
    }
}
