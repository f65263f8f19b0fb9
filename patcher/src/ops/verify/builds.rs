//! Builds, tests and starts the fork in a scratch copy: once for each stage.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checklist::{Check, Report};
use super::compiler::{
    Remark, {self},
};
use super::run::{CheckPlan, Run};
use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::folder::Folder;
use crate::core::path::TreePath;
use crate::core::stack::{LayerSet, Selection};
use crate::snapshot::files::Files;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::{Stage, StageKind};
use crate::snapshot::woven::Woven;
use crate::sys::Store;
use crate::sys::build_copy::{
    BuildCopy, BuildFolder, CopyContents, Keep, {self},
};
use crate::sys::feedback::Feedback;
use crate::sys::process::Step;
use crate::workspace::build::{BUILD_FAILED, link};

const TESTS_FAILED: Code = Code::problem("tests-failed");

pub struct Builds<'a> {
    woven: &'a Woven,
    feedback: &'a Feedback,
    /// With the tree and the checks' folder where a scratch copy has them.
    settings: Settings,
    tree: TreePath,

    /// The folder that is copied.
    root: PathBuf,
    /// Its tree, which is never read.
    real_tree: PathBuf,
    /// The working copy's `.patcher`.
    store: PathBuf,
}

impl<'a> Builds<'a> {
    pub fn new(setup: &Setup, woven: &'a Woven, feedback: &'a Feedback) -> Result<Self> {
        let mut settings = Settings::clone(&setup.settings);
        let real_tree = settings.tree.resolve(setup.root());
        // A tree that lies outside the fork's folder moves into the copy.
        let tree =
            TreePath::parse(settings.tree.as_str()).or_else(|_| TreePath::parse("outside-tree"));
        let tree = tree.expect("the second name is a plain one");
        settings.tree = Folder::new(tree.as_str());
        if let Some(dir) = &mut settings.checks.dir {
            let real = dir.resolve(setup.root());
            let in_tree = real
                .strip_prefix(&real_tree)
                .map(|rest| Path::new(tree.as_str()).join(rest));
            let inside = in_tree.or_else(|_| real.strip_prefix(setup.root()).map(Path::to_owned)).map_err(|_| {
                let message =
                    format!("the checks run in `{dir}`, which is outside the fork and so not in its scratch copy");
                setup.settings.document.error_near("dir", message).help("name the tree, or a folder in the fork's own")
            })?;
            *dir = Folder::new(&inside.to_string_lossy());
        }
        Ok(Self {
            woven,
            feedback,
            settings,
            tree,

            root: setup.root().to_owned(),
            real_tree,
            store: setup.files.store.folder.clone(),
        })
    }

    pub fn run(&self, stages: &[Stage], report: &mut Report) -> Result<()> {
        report.skip_builds("not set under [checks]");
        if !self.has_anything_to_run(stages) {
            return Ok(());
        }
        let place = BuildFolder::take(&self.store, self.feedback)?;
        let mut beside = build_copy::read_layout(
            &self.root,
            &self.settings.ignore,
            &[self.real_tree.clone(), place.folder.clone()],
        )?;
        beside.retain(|path, _| {
            let (path, tree) = (Path::new(path.as_str()), Path::new(self.tree.as_str()));
            !path.starts_with(tree) && !tree.starts_with(path)
        });

        let mut warnings = Vec::new();
        let mut is_fork_broken = false;
        for stage in stages {
            // A mod cannot be judged on a fork that does not build.
            if stage.kind == StageKind::Mods && is_fork_broken {
                break;
            }
            let (does_build, remarks) = self.check(stage, &place.copy("fork"), &beside, report)?;
            is_fork_broken |= stage.kind == StageKind::Fork && !does_build;
            warnings.push((stage, remarks));
        }
        if warnings.iter().any(|(_, remarks)| !remarks.is_empty()) {
            self.compare_warnings(warnings, &place.copy("baseline"), &beside, report)?;
        }
        if report.built.len() > 1 {
            report.describe(Check::Build, list_some(&report.built));
        } else if report.has_run(Check::Build) {
            report.describe(Check::Build, "");
        }
        Ok(())
    }

    fn has_anything_to_run(&self, stages: &[Stage]) -> bool {
        let checks = &self.settings.checks;
        let manifest = |path: &TreePath| path.file_name() == "Cargo.toml";
        let snapshot = &self.woven.snapshot;
        let folder = self
            .root
            .join(checks.dir.as_ref().unwrap_or(&self.settings.tree).as_str());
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
    ) -> Result<(CopyContents, CheckPlan)> {
        let mut layout = beside.clone();
        for (path, entry) in self.woven.unpatched() {
            layout.insert(self.tree.join(path), entry.unread()?);
        }
        layout.extend(
            self.woven
                .patched(&stage.shown)?
                .into_iter()
                .map(|(path, file)| (self.tree.join(&path), file)),
        );
        let Settings { checks, ignore, .. } = &self.settings;
        scratch.fill(
            &layout,
            &Keep {
                tree: &self.tree,
                always: &checks.cache,
                if_unchanged: ignore,
            },
        )?;

        let folder = scratch
            .root
            .join(checks.dir.as_ref().unwrap_or(&self.settings.tree).as_str());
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
            settings: Arc::new(self.settings.clone()),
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

    /// Says whether the stage builds, and gives its warnings.
    fn check(
        &self,
        stage: &Stage,
        scratch: &BuildCopy,
        beside: &CopyContents,
        report: &mut Report,
    ) -> Result<(bool, Vec<Remark>)> {
        let (layout, plan) = match self.prepare(stage, scratch, beside) {
            // A mod that cannot be linked is no reason to leave the others unchecked.
            Err(failure) if failure.is_the_forks() => {
                report.record(Check::Build, failure.0);
                return Ok((false, Vec::new()));
            }
            prepared => prepared?,
        };
        let mut run = Run::new(
            &plan,
            &stage.label,
            &scratch.root,
            &self.tree,
            self.feedback,
        );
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
        if outcomes.iter().all(|(_, failure)| failure.is_none()) {
            scratch.mark_passed(&layout)?;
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
            report.record(check, causes.into_iter().chain(failure));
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
        Ok((does_build, warnings))
    }

    /// Builds the baseline, in a copy of its own so that neither spoils the other's cache.
    fn compare_warnings(
        &self,
        warnings: Vec<(&Stage, Vec<Remark>)>,
        scratch: &BuildCopy,
        beside: &CopyContents,
        report: &mut Report,
    ) -> Result<()> {
        let (label, shown) = (
            "the baseline, for its warnings".to_owned(),
            LayerSet::default(),
        );
        let baseline = Stage {
            label,
            kind: StageKind::Baseline,
            selection: Selection::default(),
            shown,
        };
        let (layout, plan) = self.prepare(&baseline, scratch, beside)?;
        let mut run = Run::new(
            &plan,
            &baseline.label,
            &scratch.root,
            &self.tree,
            self.feedback,
        );
        let mut is_broken = false;
        if let Some(step) = &plan.build {
            is_broken |= run.command("Building", step, BUILD_FAILED, "")?.is_some();
        }
        let tests_warn = warnings
            .iter()
            .flat_map(|(_, remarks)| remarks)
            .any(|remark| remark.is_of_tests);
        for step in plan
            .tests
            .iter()
            .cloned()
            .map(without_running)
            .filter(|_| tests_warn)
        {
            is_broken |= run
                .command("Building the tests of", &step, BUILD_FAILED, "")?
                .is_some();
        }
        if !is_broken {
            scratch.mark_passed(&layout)?;
        }
        let mut known = HashMap::new();
        for remark in run.listener.finish() {
            *known
                .entry(remark.identity(self.woven, &baseline.shown))
                .or_insert(0) += 1;
        }
        report.describe(
            Check::Warnings,
            format!("the baseline has {}", known.values().sum::<usize>()),
        );

        for (stage, mut remarks) in warnings {
            let mut excuses = known.clone();
            // Of several alike, the ones on the baseline's own lines are the old ones.
            remarks
                .sort_by_cached_key(|remark| remark.is_on_a_layers_line(self.woven, &stage.shown));
            remarks.retain(|remark| {
                match excuses.get_mut(&remark.identity(self.woven, &stage.shown)) {
                    Some(left @ 1..) => {
                        *left -= 1;
                        false
                    }
                    _ => true,
                }
            });
            let diagnostics = remarks.iter().map(|remark| {
                let mut diagnostic = remark.diagnostic(self.woven, &stage.shown);
                diagnostic.notes.extend(
                    (report.built.len() > 1).then(|| format!("first seen with {}", stage.label)),
                );
                let doubt = "the baseline fails its own checks, so it may have this warning too";
                diagnostic.notes.extend(is_broken.then(|| doubt.to_owned()));
                diagnostic
            });
            report.record(Check::Warnings, diagnostics.collect::<Vec<_>>());
        }
        Ok(())
    }
}

/// The test command, made to only compile if it is Cargo's.
fn without_running(Step { folder, mut words }: Step) -> Step {
    if compiler::ask_for_json(&mut words)
        && !words
            .iter()
            .any(|word| word == "--no-run" || word == "--doc")
        && let Some(at) = words.iter().position(|word| word == "test")
    {
        words.insert(at + 1, "--no-run".to_owned());
    }
    Step { folder, words }
}
