//! Builds, tests and starts the fork in a scratch copy: once for each stage.

use std::path::PathBuf;
use std::sync::Arc;

use super::checklist::{Check, Report};
use super::listener::{self, Listener};
use super::remark::Remark;
use super::run::{CheckPlan, Run};
use super::warnings::{BaselineWarnings, Heard, Ledger};
use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::path::TreePath;
use crate::core::stack::{LayerSet, Selection};
use crate::snapshot::files::Files;
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::{Stage, StageKind};
use crate::snapshot::woven::Woven;
use crate::sys::Store;
use crate::sys::build_copy::{BuildCopy, CopyContents};
use crate::sys::feedback::Feedback;
use crate::sys::process::Step;
use crate::workspace::build::scratch_fork::{Products, ScratchFork};
use crate::workspace::build::{BUILD_FAILED, link};
use crate::workspace::patched_crates;

pub const CUT_OFF: Code = Code::problem("warnings-cut-off");
const TESTS_FAILED: Code = Code::problem("tests-failed");

pub struct Builds<'a> {
    woven: &'a Woven,
    feedback: &'a Feedback,
    fork: ScratchFork,
}

impl<'a> Builds<'a> {
    pub fn new(setup: &Setup, woven: &'a Woven, feedback: &'a Feedback) -> Result<Self> {
        Ok(Self {
            woven,
            feedback,
            fork: ScratchFork::new(setup)?,
        })
    }

    pub fn run(&self, stages: &'a [Stage], report: &mut Report) -> Result<()> {
        report.skip_builds("not set under [checks]");
        if !self.has_anything_to_run(stages) {
            return Ok(());
        }
        let (place, beside) = self.fork.take_place(self.feedback)?;
        let scratch = place.copy("fork");
        let kept = Ledger::of(&scratch, &self.woven.snapshot)?;
        let products = if kept.is_some() {
            Products::Reuse
        } else {
            Products::Discard
        };
        let mut ledger = kept.unwrap_or_else(|| Ledger::new(&self.woven.snapshot));
        ledger.provoke(&scratch)?;
        let before = report.clone();
        let mut heard = self.check_all(stages, products, &scratch, &beside, report)?;
        if heard.has_passed && !ledger.is_met_by(&heard) {
            self.feedback.notice("A new warning of the last run was not repeated; building afresh, to be sure that it is gone");
            *report = before;
            heard = self.check_all(stages, Products::Discard, &scratch, &beside, report)?;
        }
        let hidden = ledger.hidden_from(&heard);
        if !hidden.is_empty() {
            report.record(Check::Warnings, hidden);
        }
        // What is remembered of the baseline may excuse a warning, but only a build may call one new.
        if !heard.beyond(&ledger.baseline).is_empty() {
            ledger.baseline =
                self.baseline_warnings(heard.has_any_of_tests(), &place.copy("baseline"), &beside)?;
        }
        heard.report(&ledger.baseline, report);
        ledger.save(&heard, &self.fork.tree, &scratch)?;
        if report.built.len() > 1 {
            report.describe(Check::Build, list_some(&report.built));
        } else if report.has_run(Check::Build) {
            report.describe(Check::Build, "");
        }
        Ok(())
    }

    fn check_all(
        &self,
        stages: &'a [Stage],
        mut products: Products,
        scratch: &BuildCopy,
        beside: &CopyContents,
        report: &mut Report,
    ) -> Result<Heard<'a>> {
        let mut heard = Heard::new(self.woven);
        let (mut is_fork_broken, mut blamed) = (false, None);
        for stage in stages {
            // A mod cannot be judged on a fork that does not build.
            if stage.kind == StageKind::Mods && is_fork_broken {
                break;
            }
            // Nor a layer on one that fails.
            if stage.kind == StageKind::Layer && blamed.is_some() {
                continue;
            }
            let known = blamed.filter(|_| stage.kind == StageKind::Fork);
            let prepared = self.prepare(stage, scratch, beside, products);
            let (failed, remarks) = match prepared {
                // A mod that cannot be linked is no reason to leave the others unchecked.
                Err(failure) if failure.is_the_forks() => {
                    report.record(Check::Build, failure.0);
                    (Some(Check::Build), Vec::new())
                }
                prepared => {
                    products = Products::Reuse;
                    let prepared = prepared?;
                    heard.builds(&prepared.0);
                    self.check(stage, known, scratch, prepared, report)?
                }
            };
            blamed = blamed.or(failed.filter(|_| stage.kind == StageKind::Layer));
            is_fork_broken |= stage.kind == StageKind::Fork && failed == Some(Check::Build);
            heard.has_passed &= failed.is_none();
            heard.add(stage, remarks);
        }
        Ok(heard)
    }

    fn has_anything_to_run(&self, stages: &[Stage]) -> bool {
        let checks = &self.fork.settings.checks;
        let manifest = |path: &TreePath| path.file_name() == "Cargo.toml";
        let snapshot = &self.woven.snapshot;
        let folder = self.fork.settings.checks_folder(&self.fork.root);
        checks.smoke.is_some()
            || checks.build(&folder).or(checks.test(&folder)).is_some()
            || snapshot
                .baseline
                .keys()
                .chain(snapshot.layer_files.keys())
                .any(manifest)
            || stages.iter().any(|stage| stage.kind == StageKind::Mods)
    }

    /// Fills `scratch` with the stage's tree and what lies `beside` it.
    fn prepare(
        &self,
        stage: &Stage,
        scratch: &BuildCopy,
        beside: &CopyContents,
        products: Products,
    ) -> Result<(CopyContents, CheckPlan)> {
        let layout = self
            .fork
            .fill(scratch, beside, self.woven, &stage.shown, products)?;
        let checks = &self.fork.settings.checks;
        let folder = self.fork.settings.checks_folder(&scratch.root);
        let step = |words| Step {
            folder: folder.clone(),
            words,
        };
        let mut plan = CheckPlan {
            environment: Vec::new(),
            build: checks.build(&folder).map(step),
            tests: checks.test(&folder).map(step).into_iter().collect(),
            smoke: checks
                .smoke
                .clone()
                .map(|smoke| (step(smoke.run.clone()), smoke)),
        };
        if stage.kind == StageKind::Mods {
            self.link_mods(stage, scratch, &mut plan)?;
        }
        Ok((layout, plan))
    }

    fn link_mods(&self, stage: &Stage, scratch: &BuildCopy, plan: &mut CheckPlan) -> Result<()> {
        let store = Store::open(&scratch.root, self.feedback)?;
        let copy = Setup {
            files: Files::new(&store, self.feedback),
            settings: Arc::new(self.fork.settings.clone()),
        };
        let Some(linked) = link::build_plan(&copy, &stage.selection)? else {
            return Ok(());
        };
        // The user's environment can point the plan at a build folder of their own.
        let confine = |path: PathBuf| {
            if path.starts_with(&scratch.root) {
                path
            } else {
                copy.checks_folder().join("target")
            }
        };
        plan.environment = linked
            .environment
            .into_iter()
            .map(|(name, path)| (name, confine(path)))
            .collect();
        (plan.build, plan.tests) = (Some(linked.build), linked.tests);
        if let Some(((step, _), run)) = plan.smoke.as_mut().zip(linked.run) {
            *step = run;
        }
        Ok(())
    }

    /// Gives the first check that the stage fails, and its warnings. A lower layer has been blamed for failing `known`.
    fn check(
        &self,
        stage: &Stage,
        known: Option<Check>,
        scratch: &BuildCopy,
        (layout, plan): (CopyContents, CheckPlan),
        report: &mut Report,
    ) -> Result<(Option<Check>, Vec<Remark>)> {
        if stage.kind == StageKind::Fork && plan.build.is_some() {
            report.record(
                Check::Build,
                patched_crates::unused(&scratch.root, &self.fork.settings),
            );
        }
        let listener = Listener::new(&scratch.root, &self.fork.tree, &layout);
        let mut run = Run::new(&plan, &stage.label, listener, self.feedback);
        let mut outcomes = Vec::new();
        if let Some(step) = &plan.build {
            report.built.push(stage.label.clone());
            outcomes.push((
                Check::Build,
                run.command("Building", step, BUILD_FAILED, "does not build")?,
            ));
        }
        let does_build = outcomes.iter().all(|(_, failure)| failure.is_none());
        run.listener.is_testing = true;
        for step in plan.tests.iter().filter(|_| does_build) {
            outcomes.push((
                Check::Tests,
                run.command("Testing", step, TESTS_FAILED, "fails its tests")?,
            ));
        }
        if let Some((step, smoke)) = plan
            .smoke
            .as_ref()
            .filter(|_| does_build && stage.kind != StageKind::Layer)
        {
            outcomes.push((Check::Smoke, run.smoke(step, smoke)?));
            report.describe(Check::Smoke, format!("it printed `{}`", smoke.ready));
        }
        let failed = outcomes
            .iter()
            .find(|(_, failure)| failure.is_some())
            .map(|(check, _)| *check);
        if failed.is_none() {
            scratch.mark_passed(&layout)?;
        }

        if run.listener.is_cut_off {
            let warning = CUT_OFF.warning(
                "the compiler shows only its first warnings, so a new one may be among the others",
            );
            report.record(
                Check::Warnings,
                [
                    warning
                        .help("raise its limit in the build, as with javac's `-Xmaxwarns 100000`"),
                ],
            );
        }
        let (errors, warnings): (Vec<_>, Vec<_>) = run
            .listener
            .finish()
            .into_iter()
            .partition(|remark| remark.is_error);
        let mut errors: Vec<_> = errors
            .iter()
            .map(|error| error.diagnostic(self.woven, &stage.shown))
            .collect();
        for (check, failure) in outcomes {
            // What reads like an error in the output of a command that succeeded is none.
            let causes = if failure.is_some() {
                std::mem::take(&mut errors)
            } else {
                Vec::new()
            };
            let unchecked = "the layers above it were not checked one by one";
            let failure = failure.map(|failure| {
                if stage.kind == StageKind::Layer {
                    failure.note(unchecked)
                } else {
                    failure
                }
            });
            if Some(check) == known && failure.is_some() {
                report.annotate(check, "the whole fork fails this check too");
            } else {
                report.record(check, causes.into_iter().chain(failure));
            }
            if check != Check::Smoke {
                report.describe(check, "");
            }
        }
        let unreached = [
            (Check::Warnings, true),
            (Check::Tests, !plan.tests.is_empty()),
            (Check::Smoke, plan.smoke.is_some()),
        ];
        for (check, _) in unreached
            .into_iter()
            .filter(|&(_, is_set)| is_set && !does_build)
        {
            if !report.has_run(check) {
                report.describe(check, "not run, because it does not build");
            }
        }
        if plan.build.is_some() && does_build {
            report.record(Check::Warnings, []);
            report.describe(Check::Warnings, "");
        }
        Ok((failed, warnings))
    }

    /// Builds the baseline afresh, in a copy of its own so that neither spoils the other's cache.
    fn baseline_warnings(
        &self,
        with_tests: bool,
        scratch: &BuildCopy,
        beside: &CopyContents,
    ) -> Result<BaselineWarnings> {
        let baseline = Stage {
            label: "the baseline, for its warnings".to_owned(),
            kind: StageKind::Baseline,
            selection: Selection::default(),
            shown: LayerSet::default(),
        };
        let (layout, plan) = self.prepare(&baseline, scratch, beside, Products::Discard)?;
        let listener = Listener::new(&scratch.root, &self.fork.tree, &layout);
        let mut run = Run::new(&plan, &baseline.label, listener, self.feedback);
        let mut is_broken = false;
        if let Some(step) = &plan.build {
            is_broken |= run.command("Building", step, BUILD_FAILED, "")?.is_some();
        }
        run.listener.is_testing = true;
        for step in plan
            .tests
            .iter()
            .cloned()
            .map(without_running)
            .filter(|_| with_tests)
        {
            is_broken |= run
                .command("Building the tests of", &step, BUILD_FAILED, "")?
                .is_some();
        }
        if !is_broken {
            scratch.mark_passed(&layout)?;
        }
        let remarks = run.listener.finish();
        let warnings = remarks.iter().filter(|remark| !remark.is_error);
        Ok(BaselineWarnings {
            all: warnings
                .map(|remark| remark.identity(self.woven, &baseline.shown))
                .collect(),
            is_broken,
        })
    }
}

/// The test command, made to only compile if it is Cargo's.
fn without_running(Step { folder, mut words }: Step) -> Step {
    if listener::ask_for_json(&mut words)
        && !words
            .iter()
            .any(|word| word == "--no-run" || word == "--doc")
        && let Some(at) = words.iter().position(|word| word == "test")
    {
        words.insert(at + 1, "--no-run".to_owned());
    }
    Step { folder, words }
}
