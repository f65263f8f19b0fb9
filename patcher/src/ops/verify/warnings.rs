//! Which warnings are new against the baseline, although a build that has its products repeats none.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::checklist::{Check, Report};
use super::remark::{Identity, NEW_WARNING, Remark};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::snapshot::stages::Stage;
use crate::snapshot::stages::StageKind;
use crate::snapshot::woven::Woven;
use crate::sys::build_copy::{self, BuildCopy, CopyContents};

const FORMAT: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
pub struct BaselineWarnings {
    pub all: Vec<Identity>,
    pub is_broken: bool,
}

/// The warnings of one run's stages.
pub struct Heard<'a> {
    woven: &'a Woven,
    by_stage: Vec<(&'a Stage, Vec<(Identity, Remark)>)>,
    /// Stands for the files that each stage built.
    inputs: Vec<String>,
    /// Every command ran to its end, so none kept a warning back.
    pub has_passed: bool,
}

impl<'a> Heard<'a> {
    pub fn new(woven: &'a Woven) -> Self {
        Self {
            woven,
            by_stage: Vec::new(),
            inputs: Vec::new(),
            has_passed: true,
        }
    }

    pub fn builds(&mut self, layout: &CopyContents) {
        self.inputs.push(build_copy::digest_of(layout));
    }

    pub fn add(&mut self, stage: &'a Stage, mut remarks: Vec<Remark>) {
        // Of several alike, the ones on the baseline's own lines are the old ones.
        remarks.sort_by_cached_key(|remark| remark.is_on_a_layers_line(self.woven, &stage.shown));
        let known = remarks
            .into_iter()
            .map(|remark| (remark.identity(self.woven, &stage.shown), remark));
        self.by_stage.push((stage, known.collect()));
    }

    fn all(&self) -> impl Iterator<Item = &(Identity, Remark)> {
        self.by_stage.iter().flat_map(|(_, warnings)| warnings)
    }

    pub fn has_any_of_tests(&self) -> bool {
        self.all().any(|(_, remark)| remark.is_of_tests)
    }

    /// Those that the baseline does not have as often.
    pub fn beyond(&self, baseline: &BaselineWarnings) -> Vec<(&Stage, &Identity, &Remark)> {
        let mut new = Vec::new();
        for (stage, warnings) in &self.by_stage {
            let mut excuses: HashMap<&Identity, usize> = HashMap::new();
            baseline
                .all
                .iter()
                .for_each(|old| *excuses.entry(old).or_default() += 1);
            for (identity, remark) in warnings {
                match excuses.get_mut(identity) {
                    Some(left @ 1..) => *left -= 1,
                    _ => new.push((*stage, identity, remark)),
                }
            }
        }
        new
    }

    pub fn report(&self, baseline: &BaselineWarnings, report: &mut Report) {
        let fork = self
            .by_stage
            .iter()
            .find(|(stage, _)| stage.kind == StageKind::Fork);
        let total = fork.map_or(0, |(_, warnings)| warnings.len());
        // The baseline is built only to excuse a warning.
        if self.all().next().is_none() {
            return report.remark(Check::Warnings, "the build gave none");
        }
        report.remark(
            Check::Warnings,
            format!(
                "the fork's build gave {total} in all, and the baseline's {}",
                baseline.all.len()
            ),
        );
        let diagnostics = self.beyond(baseline).into_iter().map(|(stage, _, remark)| {
            let mut diagnostic = remark.diagnostic(self.woven, &stage.shown);
            diagnostic.notes.extend(
                (report.built.len() > 1).then(|| format!("first seen with {}", stage.label)),
            );
            let doubt = "the baseline fails its own checks, so it may have this warning too";
            diagnostic
                .notes
                .extend(baseline.is_broken.then(|| doubt.to_owned()));
            diagnostic
        });
        report.record(Check::Warnings, diagnostics.collect::<Vec<_>>());
    }
}

/// What the products in a scratch copy would not say again. Without it, they are not used.
#[derive(Deserialize, Serialize)]
pub struct Ledger {
    format: u32,
    /// Stands for the baseline and the commands.
    key: String,
    pub baseline: BaselineWarnings,
    /// The new warnings, each with its file in the copy.
    owed: Vec<(Identity, Option<TreePath>)>,
    /// What the last run built, if it passed.
    inputs: Vec<String>,
}

impl Ledger {
    pub fn new(snapshot: &Snapshot) -> Self {
        let checks = &snapshot.settings.checks;
        let mut facts = format!("{:?}", (&checks.dir, &checks.build, &checks.test)).into_bytes();
        for (path, entry) in snapshot.baseline.iter() {
            facts.extend(path.as_str().as_bytes());
            facts.extend(entry.facts.digest.as_bytes());
        }
        Self {
            format: FORMAT,
            key: Digest::of(&facts).to_string(),
            baseline: BaselineWarnings::default(),
            owed: Vec::new(),
            inputs: Vec::new(),
        }
    }

    /// That of the copy's last run, if it still holds.
    pub fn of(scratch: &BuildCopy, snapshot: &Snapshot) -> Result<Option<Self>> {
        let ledger = scratch
            .note()?
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Ok(
            ledger
                .filter(|ledger| ledger.format == FORMAT && ledger.key == Self::new(snapshot).key),
        )
    }

    /// Has the files with new warnings written anew, which makes most tools compile them again.
    pub fn provoke(&self, scratch: &BuildCopy) -> Result<()> {
        self.owed
            .iter()
            .filter_map(|(_, file)| file.as_ref())
            .try_for_each(|file| scratch.forget(file))
    }

    /// The new warnings of the last run that are not new again. They may be mended, or only not compiled.
    fn unmet(&self, heard: &Heard) -> Vec<&(Identity, Option<TreePath>)> {
        let again: HashSet<_> = heard
            .beyond(&self.baseline)
            .into_iter()
            .map(|(_, identity, _)| identity)
            .collect();
        let is_unmet = |(identity, _): &&(Identity, _)| !again.contains(identity);
        self.owed.iter().filter(is_unmet).collect()
    }

    pub fn is_met_by(&self, heard: &Heard) -> bool {
        self.unmet(heard).is_empty()
    }

    /// A warning about a file is not mended while no file has changed: a cache outside the copy hides it.
    pub fn hidden_from(&self, heard: &Heard) -> Vec<Diagnostic> {
        if !heard.has_passed || self.inputs != heard.inputs {
            return Vec::new();
        }
        let hidden = self.unmet(heard).into_iter().filter_map(|(identity, file)| {
            let warning = NEW_WARNING.warning(&identity.text).in_file(file.as_ref()?);
            Some(warning
                .note("an earlier build of the same files gave this; the build tool seems to keep a cache of its own")
                .help("mend it, and turn that cache off in the command under `[checks]`"))
        });
        hidden.collect()
    }

    pub fn save(mut self, heard: &Heard, tree: &TreePath, scratch: &BuildCopy) -> Result<()> {
        if heard.has_passed {
            let is_same = self.inputs == heard.inputs;
            self.owed.retain(|(_, file)| is_same && file.is_some());
        }
        // After a failure, `owed` still holds warnings of other files.
        self.inputs = if heard.has_passed {
            heard.inputs.clone()
        } else {
            Vec::new()
        };
        let mut listed: HashSet<Identity> = self
            .owed
            .iter()
            .map(|(identity, _)| identity.clone())
            .collect();
        for (_, identity, remark) in heard.beyond(&self.baseline) {
            if !remark.is_repeated && listed.insert(identity.clone()) {
                let file = remark.spots.first().map(|spot| {
                    if spot.is_in_tree {
                        tree.join(&spot.path)
                    } else {
                        spot.path.clone()
                    }
                });
                self.owed.push((identity.clone(), file));
            }
        }
        scratch.leave_note(serde_json::to_vec(&self).expect("strings and lists are valid JSON"))
    }
}
