//! The checks that run the fork's code: the build, its warnings, the tests and the smoke test.
//!
//! They run once for each *stage*, which is one selection of layers and mods. All stages take turns
//! in one scratch copy of the fork, so each build recompiles only what differs from the previous one.

mod cargo;
mod formats;
mod message;
mod output;
mod runner;
mod smoke;
mod warnings;

use self::message::BuildMessage;
use self::output::OutputParser;
use self::runner::Runner;
use self::warnings::{BaselineWarnings, RunWarnings, WarningCache};
use super::checklist::{Check, Detail, Report};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::path::TreePath;
use crate::core::stack::{LayerSet, Selection};
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::{Stage, StageKind};
use crate::snapshot::woven::Woven;
use crate::sys::build_copy::{BuildCopy, CopyContents, CopyName};
use crate::sys::feedback::Feedback;
use crate::workspace::build::BUILD_FAILED;
use crate::workspace::build::plan::CheckPlan;
use crate::workspace::build::scratch_fork::{Artefacts, ScratchFork};
use crate::workspace::patched_crates;

pub const NEW_WARNING: Code = Code::problem("new-warning");
pub const WARNINGS_CUT_OFF: Code = Code::problem("warnings-cut-off");
const TESTS_FAILED: Code = Code::problem("tests-failed");

pub struct Builds<'a> {
    woven: &'a Woven,
    feedback: &'a Feedback,
    fork: ScratchFork,
}

/// What the commands of one stage did.
struct StageResult {
    /// For each command that ran, in order: its check, and an error if the command failed.
    commands: Vec<(Check, Option<Diagnostic>)>,
    errors: Vec<BuildMessage>,
    warnings: Vec<BuildMessage>,
    /// A compiler said that it printed only some of its warnings.
    are_warnings_cut_off: bool,
}

impl StageResult {
    fn first_failure(&self) -> Option<Check> {
        let failed = self.commands.iter().find(|(_, error)| error.is_some());
        failed.map(|(check, _)| *check)
    }
}

impl<'a> Builds<'a> {
    pub fn new(setup: &Setup, woven: &'a Woven, feedback: &'a Feedback) -> Result<Self> {
        Ok(Self {
            woven,
            feedback,
            fork: ScratchFork::new(setup)?,
        })
    }

    /// Checks every stage, compares the warnings with the baseline's, and adds the results to `report`.
    pub fn run(&self, stages: &'a [Stage], report: &mut Report) -> Result<()> {
        report.skip_build_checks(Detail::CommandNotSet);
        if !self.has_anything_to_run(stages) {
            return Ok(());
        }
        let build_folder = self.fork.lock_build_folder(self.feedback)?;
        let outside_tree = self.fork.files_beside_tree(&build_folder)?;
        let scratch = build_folder.copy(CopyName::Fork);
        let (mut cache, artefacts) =
            WarningCache::load(&scratch, &self.woven.snapshot, &outside_tree)?;
        cache.force_recompilation(&scratch)?;
        let before = report.clone();
        let mut warnings = self.check_stages(stages, artefacts, &scratch, &outside_tree, report)?;
        if artefacts == Artefacts::Reuse
            && warnings.all_stages_passed
            && !cache.missing_from(&warnings).is_empty()
        {
            self.feedback.notice(
                "A new warning from the last run did not appear again. Building from \
                scratch to make sure that it is gone",
            );
            *report = before;
            warnings =
                self.check_stages(stages, Artefacts::Discard, &scratch, &outside_tree, report)?;
        }
        let hidden = cache.hidden_by_external_cache(&warnings);
        if !hidden.is_empty() {
            report.record(Check::Warnings, hidden);
        }
        // The cached warnings of the baseline may be incomplete, for example if its tests were not
        // compiled. So the baseline is built again before any warning is reported as new.
        if !warnings.new_against(&cache.baseline).is_empty() {
            let copy = build_folder.copy(CopyName::Baseline);
            cache.baseline =
                self.baseline_warnings(warnings.any_from_tests(), &copy, &outside_tree)?;
        }
        warnings.report(&cache.baseline, report);
        cache.save(&warnings, &self.fork.tree, &scratch)?;
        if report.built.len() > 1 {
            report.set_detail(Check::Build, Detail::Built(report.built.clone()));
        }
        Ok(())
    }

    /// Checks the stages in order, and returns their warnings. `artefacts` says whether to reuse
    /// the build output of earlier runs; a stage may always reuse that of the stage before it.
    ///
    /// Once a layer's stage fails, those of the higher layers are skipped, but the whole fork is
    /// still checked. If the whole fork does not build, the mods are skipped.
    fn check_stages(
        &self,
        stages: &'a [Stage],
        mut artefacts: Artefacts,
        scratch: &BuildCopy,
        outside_tree: &CopyContents,
        report: &mut Report,
    ) -> Result<RunWarnings<'a>> {
        let mut warnings = RunWarnings::new(self.woven);
        // The check that a layer below the top one has failed.
        let mut layer_failure = None;
        for stage in stages {
            // The layers above a failing layer would fail too. Only the whole fork is still checked.
            if stage.kind == StageKind::Layer && layer_failure.is_some() {
                continue;
            }
            let failure = match self.prepare(stage, scratch, outside_tree, artefacts) {
                // If one mod cannot be linked, the other mods are still checked.
                Err(failure) if failure.is_the_forks() => {
                    report.record(Check::Build, failure.0);
                    Some(Check::Build)
                }
                prepared => {
                    artefacts = Artefacts::Reuse;
                    let (contents, plan) = prepared?;
                    let result = self.run_commands(stage, scratch, &contents, &plan, report)?;
                    self.record_commands(stage, &result, layer_failure, report);
                    record_coverage(&plan, &result, report);
                    let failure = result.first_failure();
                    warnings.add(stage, &contents, result.warnings);
                    failure
                }
            };
            warnings.all_stages_passed &= failure.is_none();
            match stage.kind {
                StageKind::Layer => layer_failure = failure,
                // Only mods follow, and no mod can build on a fork that does not.
                StageKind::Fork if failure == Some(Check::Build) => break,
                _ => {}
            }
        }
        Ok(warnings)
    }

    /// Whether the settings name a command, a `Cargo.toml` may imply one, or there is a mod to link.
    fn has_anything_to_run(&self, stages: &[Stage]) -> bool {
        let checks = &self.fork.settings.checks;
        let is_manifest = |path: &TreePath| path.file_name() == "Cargo.toml";
        let snapshot = &self.woven.snapshot;
        let folder = self.fork.settings.checks_folder(&self.fork.root);
        checks.smoke.is_some()
            || checks.build(&folder).or(checks.test(&folder)).is_some()
            || snapshot
                .baseline
                .keys()
                .chain(snapshot.layer_files.keys())
                .any(is_manifest)
            || stages.iter().any(|stage| stage.kind == StageKind::Mods)
    }

    /// Fills `scratch` with the stage's tree and the fork's other files, `outside_tree`. Returns the
    /// files that the copy now holds, and the commands to run in it.
    fn prepare(
        &self,
        stage: &Stage,
        scratch: &BuildCopy,
        outside_tree: &CopyContents,
        artefacts: Artefacts,
    ) -> Result<(CopyContents, CheckPlan)> {
        let contents =
            self.fork
                .fill(scratch, outside_tree, self.woven, &stage.shown, artefacts)?;
        let plan = CheckPlan::new(&self.fork, stage, scratch, self.feedback)?;
        Ok((contents, plan))
    }

    /// Runs the stage's build and, unless that fails, its tests and its smoke test. A stage that ends
    /// below the top layer gets no smoke test.
    fn run_commands(
        &self,
        stage: &Stage,
        scratch: &BuildCopy,
        contents: &CopyContents,
        plan: &CheckPlan,
        report: &mut Report,
    ) -> Result<StageResult> {
        if stage.kind == StageKind::Fork && plan.build.is_some() {
            report.record(
                Check::Build,
                patched_crates::unused(&scratch.root, &self.fork.settings),
            );
        }
        let output = OutputParser::new(&scratch.root, &self.fork.tree, contents);
        let mut runner = Runner::new(plan, &stage.label, output, self.feedback);
        let mut commands = Vec::new();
        if let Some(step) = &plan.build {
            report.built.push(stage.label.clone());
            let error = runner.command("Building", step, BUILD_FAILED, "does not build")?;
            commands.push((Check::Build, error));
        }
        if commands.iter().all(|(_, error)| error.is_none()) {
            if !plan.tests.is_empty() || plan.smoke.is_some() {
                scratch.mark_played()?;
            }
            runner.output.is_testing = true;
            for step in &plan.tests {
                let error = runner.command("Testing", step, TESTS_FAILED, "fails its tests")?;
                commands.push((Check::Tests, error));
            }
            if let Some((step, smoke)) = &plan.smoke
                && stage.kind != StageKind::Layer
            {
                commands.push((Check::Smoke, runner.smoke(step, smoke)?));
                let ready = smoke.ready.clone();
                report.set_detail(Check::Smoke, Detail::Started { ready });
            }
        }
        if commands.iter().all(|(_, error)| error.is_none()) {
            scratch.mark_passed(contents)?;
        }
        let are_warnings_cut_off = runner.output.are_warnings_cut_off;
        let messages = runner.output.finish().into_iter();
        let (errors, warnings) = messages.partition(|message| message.is_error);
        Ok(StageResult {
            commands,
            errors,
            warnings,
            are_warnings_cut_off,
        })
    }

    /// Records each command under its check. `layer_failure` is the check that a lower layer has
    /// failed: if the whole fork fails it too, that is a note on the layer's error and no second error.
    fn record_commands(
        &self,
        stage: &Stage,
        result: &StageResult,
        layer_failure: Option<Check>,
        report: &mut Report,
    ) {
        // Compiler errors are listed with the first command that failed. If none failed, they were
        // only output that looks like an error.
        let errors = result.errors.iter();
        let mut causes = errors.map(|error| error.diagnostic(self.woven, &stage.shown));
        for (check, error) in result.commands.iter().cloned() {
            let Some(mut error) = error else {
                report.record(check, []);
                continue;
            };
            if stage.kind == StageKind::Layer {
                error = error.note("the layers above this layer were not checked one by one");
            }
            let causes: Vec<_> = causes.by_ref().collect();
            if stage.kind == StageKind::Fork && layer_failure == Some(check) {
                report.annotate_last(check, "the whole fork fails this check too");
            } else {
                report.record(check, causes.into_iter().chain([error]));
            }
        }
    }

    /// Builds the baseline without any layer, and returns its warnings. `scratch` is a second copy,
    /// so that the baseline and the fork do not invalidate each other's build cache.
    fn baseline_warnings(
        &self,
        with_tests: bool,
        scratch: &BuildCopy,
        outside_tree: &CopyContents,
    ) -> Result<BaselineWarnings> {
        let baseline = Stage {
            label: "the baseline, for its warnings".to_owned(),
            kind: StageKind::Baseline,
            selection: Selection::default(),
            shown: LayerSet::default(),
        };
        let (contents, plan) =
            self.prepare(&baseline, scratch, outside_tree, Artefacts::Discard)?;
        let output = OutputParser::new(&scratch.root, &self.fork.tree, &contents);
        let mut runner = Runner::new(&plan, &baseline.label, output, self.feedback);
        let mut is_broken = false;
        if let Some(step) = &plan.build {
            is_broken |= runner
                .command("Building", step, BUILD_FAILED, "")?
                .is_some();
        }
        if with_tests {
            scratch.mark_played()?;
            runner.output.is_testing = true;
            for step in plan.tests.iter().cloned().map(cargo::without_running_tests) {
                let error = runner.command("Building the tests of", &step, BUILD_FAILED, "")?;
                is_broken |= error.is_some();
            }
        }
        if !is_broken {
            scratch.mark_passed(&contents)?;
        }
        let messages = runner.output.finish();
        let warnings = messages.iter().filter(|message| !message.is_error);
        Ok(BaselineWarnings {
            all: warnings
                .map(|warning| warning.key(self.woven, &baseline.shown))
                .collect(),
            is_broken,
        })
    }
}

/// Adds a warning to `report` if the compiler cut its list of warnings short. If the build failed,
/// it marks the checks of warnings, tests and the smoke test as skipped, unless an earlier stage ran
/// them. If the build passed, it records that the warnings were checked.
fn record_coverage(plan: &CheckPlan, result: &StageResult, report: &mut Report) {
    if result.are_warnings_cut_off {
        let warning = WARNINGS_CUT_OFF
            .warning(
                "the compiler shows only its first warnings, so a new one may be among the others",
            )
            .help("raise the compiler's limit on warnings in your build, for example with javac's `-Xmaxwarns 100000`");
        report.record(Check::Warnings, [warning]);
    }
    if result.first_failure() == Some(Check::Build) {
        for (check, is_set) in [
            (Check::Warnings, true),
            (Check::Tests, !plan.tests.is_empty()),
            (Check::Smoke, plan.smoke.is_some()),
        ] {
            if is_set && !report.has_run(check) {
                report.set_detail(check, Detail::BuildFailed);
            }
        }
    } else if plan.build.is_some() {
        report.record(Check::Warnings, []);
    }
}
