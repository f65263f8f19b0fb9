//! The result of `verify`: the status and diagnostics of each check. `cli/verify` puts it into words.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::core::diagnostic::{Diagnostic, Failure, Gravity, Severity};
use crate::core::folder::Folder;
use crate::core::path::TreePath;
use crate::snapshot::trace::FileLine;

/// The warnings that `--strict` turns into errors.
const STRICT: [&str; 6] = [
    super::builds::WARNINGS_CUT_OFF.name,
    super::committed::UNCHECKED.name,
    crate::workspace::patched_crates::UNUSED.name,
    crate::core::family::SHIFTED.name,
    crate::core::audit::WHITESPACE.name,
    super::builds::NEW_WARNING.name,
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
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckStatus {
    Passed,
    Warned { warnings: usize },
    Failed { errors: usize },
    Skipped,
}

/// What a check covered, or why it was skipped.
#[derive(Clone, Debug)]
pub enum Detail {
    /// The number of files in all layers and mods, and the number of those layers and mods.
    Applied {
        files: usize,
        layers: usize,
    },
    /// The labels of the stages that were built, if there are several.
    Built(Vec<String>),
    /// The text that the smoke test waited for.
    Started {
        ready: String,
    },
    NoBuildFlag,
    PatchesDoNotApply,
    BuildFailed,
    CommandNotSet,
    MarkersNotSet,
}

impl Detail {
    fn is_reason_to_skip(&self) -> bool {
        !matches!(
            self,
            Self::Applied { .. } | Self::Built(_) | Self::Started { .. }
        )
    }
}

/// A fact that the reader needs in order to interpret a check's status, whether it passed or not.
#[derive(Clone, Debug)]
pub enum Note {
    /// These files of the user's tree have edits that are in no layer, and so were not verified.
    UnextractedEdits(Vec<TreePath>),
    /// The user's tree could not be searched for such edits.
    UnreadableTree,
    /// `patcher.lock` excuses this many inherited changes that lack a marker.
    ExcusedUnmarkedChanges(usize),
    /// `patcher.lock` excuses this many inherited lines that end in whitespace.
    ExcusedWhitespace(usize),
    /// Git tracks a closed baseline itself, in these places.
    BaselinesCommitted(Vec<Folder>),
    /// Git tracks these binary files, which a closed baseline's programs read.
    InputsCommitted(Vec<String>),
    AllBaselinesPublic,
    NoWarnings,
    /// The number of compiler warnings in each build, new or not.
    WarningCounts {
        fork: usize,
        baseline: usize,
    },
}

/// One line of the checklist.
#[derive(Debug)]
pub struct Item<'a> {
    pub check: Check,
    pub status: CheckStatus,
    pub detail: Option<&'a Detail>,
    pub note: Option<&'a Note>,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The commit that was verified; `None` for the user's checkout.
    pub revision: Option<String>,
    /// The labels of the stages that were built, in order.
    pub built: Vec<String>,
    /// Maps a diagnostic's line in the tree to the line of the layer's file that it comes from. The
    /// tree is not committed, so an annotation on a pull request has to point at the layer.
    pub origins: HashMap<FileLine, FileLine>,
    /// Has an entry, which may be empty, for each check that has run.
    findings: BTreeMap<Check, Vec<Diagnostic>>,
    details: BTreeMap<Check, Detail>,
    notes: BTreeMap<Check, Note>,
    /// Errors that ended the run early and belong to no check, such as unreadable settings.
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

    /// Marks `check` as run and adds its `diagnostics`. Several stages can find the same fault, so a
    /// diagnostic with the file, line and message of an earlier one is dropped.
    pub(super) fn record(
        &mut self,
        check: Check,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) {
        if self
            .details
            .get(&check)
            .is_some_and(Detail::is_reason_to_skip)
        {
            self.details.remove(&check);
        }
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

    /// Adds `note` to the last diagnostic of `check`, unless it is already there.
    pub(super) fn annotate_last(&mut self, check: Check, note: &str) {
        if let Some(found) = self.findings.get_mut(&check)
            && let Some(last) = found.last_mut()
            && last.notes.iter().all(|old| old != note)
        {
            last.notes.push(note.to_owned());
        }
    }

    pub(super) fn set_detail(&mut self, check: Check, detail: Detail) {
        self.details.insert(check, detail);
    }

    pub(super) fn set_note(&mut self, check: Check, note: Note) {
        self.notes.insert(check, note);
    }

    /// Sets the reason why the build, warnings, tests and smoke checks have not run.
    pub(super) fn skip_build_checks(&mut self, reason: Detail) {
        for check in Check::OF_BUILDS {
            self.set_detail(check, reason.clone());
        }
    }

    /// Records the errors that ended the run early. A fault of the fork counts against the build
    /// check once a build has started, and against the apply check before that. Others are fatal.
    pub(super) fn stop(&mut self, failure: Failure) {
        let (problems, fatal): (Vec<_>, Vec<_>) = failure
            .0
            .into_iter()
            .partition(|error| error.code.gravity == Gravity::Problem);
        if !problems.is_empty() {
            let check = if self.built.is_empty() {
                Check::Apply
            } else {
                Check::Build
            };
            self.record(check, problems);
        }
        self.fatal.extend(fatal);
    }

    pub(super) fn has_run(&self, check: Check) -> bool {
        self.status(check) != CheckStatus::Skipped
    }

    pub(super) fn has_failed(&self, check: Check) -> bool {
        matches!(self.status(check), CheckStatus::Failed { .. })
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.findings.values().flatten().chain(&self.fatal)
    }

    /// Returns an item for every check, or none at all if a fatal error ended the run.
    pub fn checklist(&self) -> Vec<Item<'_>> {
        if !self.fatal.is_empty() {
            return Vec::new();
        }
        let checks = Check::OF_PATCHES.into_iter().chain(Check::OF_BUILDS);
        let items = checks.map(|check| Item {
            check,
            status: self.status(check),
            detail: self.details.get(&check),
            note: self.notes.get(&check),
        });
        items.collect()
    }

    fn status(&self, check: Check) -> CheckStatus {
        let Some(found) = self.findings.get(&check) else {
            return CheckStatus::Skipped;
        };
        match found.iter().filter(|found| found.is_error()).count() {
            0 if found.is_empty() => CheckStatus::Passed,
            0 => CheckStatus::Warned {
                warnings: found.len(),
            },
            errors => CheckStatus::Failed { errors },
        }
    }
}
