//! Decides which compiler warnings are new, that is, which ones the baseline does not have.
//!
//! Most build tools print a warning only while they compile its file, so a second `verify` would see
//! no warning and pass. [`WarningCache`] prevents that by remembering the new warnings between runs:
//!
//! ```text
//! run 1   make warns about a.c                    the warning is reported and remembered
//! run 2   a.c gets a new modification time, and
//!         - make warns again                      the warning is reported again
//!         - make does not warn                    the artefacts are discarded, and make runs again:
//!           - no warning, and a file has changed  the warning is mended
//!           - no warning, and no file has changed a cache such as Gradle's hides it; it is reported
//! ```

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::NEW_WARNING;
use super::message::{BuildMessage, WarningKey};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::path::TreePath;
use crate::ops::verify::checklist::{Check, Note, Report};
use crate::snapshot::Snapshot;
use crate::snapshot::stages::{Stage, StageKind};
use crate::snapshot::woven::Woven;
use crate::sys::build_copy::{self, BuildCopy, CopyContents};
use crate::workspace::build::recipe::recipe;
use crate::workspace::build::scratch_fork::Artefacts;

/// The version of the stored [`WarningCache`].
const FORMAT: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
pub struct BaselineWarnings {
    pub all: Vec<WarningKey>,
    /// A command failed on the baseline, so the list may be incomplete.
    pub is_broken: bool,
}

/// The warnings that the stages of this run printed.
pub struct RunWarnings<'a> {
    woven: &'a Woven,
    by_stage: Vec<(&'a Stage, Vec<(WarningKey, BuildMessage)>)>,
    /// For each stage, a digest of all files in the scratch copy.
    input_digests: Vec<String>,
    /// If a command failed, it may have stopped before it printed all of its warnings.
    pub all_stages_passed: bool,
}

impl<'a> RunWarnings<'a> {
    pub fn new(woven: &'a Woven) -> Self {
        Self {
            woven,
            by_stage: Vec::new(),
            input_digests: Vec::new(),
            all_stages_passed: true,
        }
    }

    /// Adds the `warnings` of a stage that built the files `contents`.
    pub fn add(
        &mut self,
        stage: &'a Stage,
        contents: &CopyContents,
        mut warnings: Vec<BuildMessage>,
    ) {
        self.input_digests.push(build_copy::digest_of(contents));
        // Warnings on vanilla lines go first, so that `new_against` takes those for the old ones.
        warnings.sort_by_cached_key(|warning| warning.is_on_added_line(self.woven, &stage.shown));
        let keyed = warnings
            .into_iter()
            .map(|warning| (warning.key(self.woven, &stage.shown), warning));
        self.by_stage.push((stage, keyed.collect()));
    }

    fn all(&self) -> impl Iterator<Item = &(WarningKey, BuildMessage)> {
        self.by_stage.iter().flat_map(|(_, warnings)| warnings)
    }

    pub fn any_from_tests(&self) -> bool {
        self.all().any(|(_, warning)| warning.is_from_tests)
    }

    /// Returns each stage's new warnings. Warnings with equal keys are counted, and the surplus is new:
    ///
    /// ```text
    /// baseline   a.c:10: unused variable 'i'
    /// fork       a.c:14: unused variable 'i'   old: a vanilla line that a layer has shifted
    ///            a.c:3:  unused variable 'i'   new: a layer added this line
    /// ```
    pub fn new_against(
        &self,
        baseline: &BaselineWarnings,
    ) -> Vec<(&Stage, &WarningKey, &BuildMessage)> {
        let mut new = Vec::new();
        for (stage, warnings) in &self.by_stage {
            let mut unmatched: HashMap<&WarningKey, usize> = HashMap::new();
            for key in &baseline.all {
                *unmatched.entry(key).or_default() += 1;
            }
            for (key, warning) in warnings {
                match unmatched.get_mut(key) {
                    Some(left @ 1..) => *left -= 1,
                    _ => new.push((*stage, key, warning)),
                }
            }
        }
        new
    }

    /// Adds the number of warnings to `report`, and a diagnostic for each new one.
    pub fn report(&self, baseline: &BaselineWarnings, report: &mut Report) {
        // Without a warning to compare, the baseline was not built, so there is no count for it.
        if self.all().next().is_none() {
            return report.set_note(Check::Warnings, Note::NoWarnings);
        }
        let fork = self
            .by_stage
            .iter()
            .find(|(stage, _)| stage.kind == StageKind::Fork);
        let counts = Note::WarningCounts {
            fork: fork.map_or(0, |(_, warnings)| warnings.len()),
            baseline: baseline.all.len(),
        };
        report.set_note(Check::Warnings, counts);
        let mut diagnostics = Vec::new();
        for (stage, _, warning) in self.new_against(baseline) {
            let mut diagnostic = warning.diagnostic(self.woven, &stage.shown);
            if report.built.len() > 1 {
                diagnostic.notes.push(format!(
                    "this warning first appeared when building {}",
                    stage.label
                ));
            }
            if baseline.is_broken {
                let doubt = "the baseline fails its own checks, so it may have this warning too";
                diagnostic.notes.push(doubt.to_owned());
            }
            diagnostics.push(diagnostic);
        }
        // Only a build that succeeded passes this check. A failed one may not have reached every warning.
        if !diagnostics.is_empty() {
            report.record(Check::Warnings, diagnostics);
        }
    }
}

/// A new warning of an earlier run, and the path of its file in the scratch copy, if it names one.
type KnownWarning = (WarningKey, Option<TreePath>);

/// The warnings that one run of `verify` remembers for the next. It is stored beside the scratch copy.
#[derive(Deserialize, Serialize)]
pub struct WarningCache {
    format: u32,
    /// A digest of the baseline, the commands and their scripts. The cache is ignored once one changes.
    key: String,
    pub baseline: BaselineWarnings,
    /// The new warnings that an incremental build would not print again, and that are not known to be mended.
    #[serde(rename = "owed")]
    outstanding: Vec<KnownWarning>,
    /// The digests of the files that each stage of the last run built. Empty if that run failed.
    #[serde(rename = "inputs")]
    input_digests: Vec<String>,
}

impl WarningCache {
    fn new(snapshot: &Snapshot, outside_tree: &CopyContents) -> Self {
        Self {
            format: FORMAT,
            key: recipe(snapshot, outside_tree),
            baseline: BaselineWarnings::default(),
            outstanding: Vec::new(),
            input_digests: Vec::new(),
        }
    }

    /// Reads the cache that the last run left, or starts one if that is missing, damaged or out of
    /// date. Also returns what to do with the artefacts in `scratch`.
    ///
    /// An incremental build can omit warnings, so artefacts are reused only if the cache says which.
    /// It does not once another command has built in the copy. Its warnings still count then, since
    /// a cache outside the copy may hide them from any later build.
    pub fn load(
        scratch: &BuildCopy,
        snapshot: &Snapshot,
        outside_tree: &CopyContents,
    ) -> Result<(Self, Artefacts)> {
        let new = Self::new(snapshot, outside_tree);
        let stored = scratch
            .read_warning_cache()?
            .and_then(|(bytes, is_current)| {
                let cache = serde_json::from_slice::<Self>(&bytes).ok()?;
                (cache.format == FORMAT && cache.key == new.key).then_some((cache, is_current))
            });
        Ok(match stored {
            Some((cache, true)) => (cache, Artefacts::Reuse),
            Some((cache, false)) => (cache, Artefacts::Discard),
            None => (new, Artefacts::Discard),
        })
    }

    /// Deletes the files with outstanding warnings from the scratch copy. Filling the copy writes
    /// them again with a new modification time, which makes most build tools recompile them.
    pub fn force_recompilation(&self, scratch: &BuildCopy) -> Result<()> {
        self.outstanding
            .iter()
            .filter_map(|(_, file)| file.as_ref())
            .try_for_each(|file| scratch.remove_file(file))
    }

    /// Returns the outstanding warnings that are not among the new warnings of `run`. Each of them
    /// has either been mended, or is in a file that was not recompiled.
    pub fn missing_from(&self, run: &RunWarnings) -> Vec<&KnownWarning> {
        let repeated: HashSet<_> = run
            .new_against(&self.baseline)
            .into_iter()
            .map(|(_, key, _)| key)
            .collect();
        let outstanding = self.outstanding.iter();
        outstanding
            .filter(|(key, _)| !repeated.contains(key))
            .collect()
    }

    /// Returns a diagnostic for each warning about a file that is missing from `run` although no file
    /// has changed. It cannot have been mended, so a cache outside the scratch copy must be hiding it.
    pub fn hidden_by_external_cache(&self, run: &RunWarnings) -> Vec<Diagnostic> {
        if !run.all_stages_passed || self.input_digests != run.input_digests {
            return Vec::new();
        }
        let hidden = self.missing_from(run).into_iter().filter_map(|(key, file)| {
            let warning = NEW_WARNING.warning(&key.text).in_file(file.as_ref()?);
            Some(warning
                .note("an earlier build of the same files gave this warning. This build did not, so the \
                    build tool seems to keep a cache of its own")
                .help("fix the warning, and turn off the build tool's cache in the command under `[checks]`"))
        });
        hidden.collect()
    }

    /// Adds the new warnings of `run`, drops those that `run` proves mended, and stores the cache.
    /// `tree` is the tree's path in the scratch copy.
    ///
    /// Cargo's warnings are not added, since it prints them again even when it recompiles nothing.
    pub fn save(mut self, run: &RunWarnings, tree: &TreePath, scratch: &BuildCopy) -> Result<()> {
        if run.all_stages_passed {
            // This run printed every warning that is left, except those that an external cache hides.
            let is_unchanged = self.input_digests == run.input_digests;
            self.outstanding
                .retain(|(_, file)| is_unchanged && file.is_some());
            self.input_digests.clone_from(&run.input_digests);
        } else {
            // A failed run proves no warning mended, so all are kept. They no longer belong to one
            // known set of files.
            self.input_digests.clear();
        }
        let mut listed: HashSet<_> = self
            .outstanding
            .iter()
            .map(|(key, _)| key.clone())
            .collect();
        for (_, key, warning) in run.new_against(&self.baseline) {
            if !warning.is_replayed && listed.insert(key.clone()) {
                let file = warning.locations.first().map(|location| {
                    if location.is_in_tree {
                        tree.join(&location.path)
                    } else {
                        location.path.clone()
                    }
                });
                self.outstanding.push((key.clone(), file));
            }
        }
        scratch.write_warning_cache(
            serde_json::to_vec(&self).expect("strings and lists are valid JSON"),
        )
    }
}
