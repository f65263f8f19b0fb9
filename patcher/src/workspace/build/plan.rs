//! Decides which commands build, test and start a scratch copy of the fork.

use std::path::PathBuf;
use std::sync::Arc;

use super::link;
use super::scratch_fork::ScratchFork;
use crate::core::diagnostic::Result;
use crate::snapshot::files::Files;
use crate::snapshot::settings::checks::Smoke;
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::{Stage, StageKind};
use crate::sys::Store;
use crate::sys::build_copy::BuildCopy;
use crate::sys::feedback::Feedback;
use crate::sys::process::Step;

/// The commands that check one stage.
pub struct CheckPlan {
    /// Variables that are set for every command.
    pub environment: Vec<(&'static str, PathBuf)>,
    pub build: Option<Step>,
    pub tests: Vec<Step>,
    pub smoke: Option<(Step, Smoke)>,
}

impl CheckPlan {
    /// Returns the commands for `scratch`, which must already hold the files of `stage`. If the
    /// stage has mods, this also generates the program that links them.
    pub fn new(
        fork: &ScratchFork,
        stage: &Stage,
        scratch: &BuildCopy,
        feedback: &Feedback,
    ) -> Result<Self> {
        let checks = &fork.settings.checks;
        let folder = fork.settings.checks_folder(&scratch.root);
        let step = |words| Step {
            folder: folder.clone(),
            words,
        };
        let mut plan = Self {
            environment: Vec::new(),
            build: checks.build(&folder).map(step),
            tests: checks.test(&folder).map(step).into_iter().collect(),
            smoke: checks
                .smoke
                .clone()
                .map(|smoke| (step(smoke.run.clone()), smoke)),
        };
        if stage.kind == StageKind::Mods {
            plan.link_mods(fork, stage, scratch, feedback)?;
        }
        Ok(plan)
    }

    /// Generates the program that links the stage's mods, and replaces the commands with those
    /// under `[mods]`. If the fork has no template for such a program, this fails when a mod has
    /// code, and otherwise does nothing.
    fn link_mods(
        &mut self,
        fork: &ScratchFork,
        stage: &Stage,
        scratch: &BuildCopy,
        feedback: &Feedback,
    ) -> Result<()> {
        let store = Store::open(&scratch.root, feedback)?;
        let copy = Setup {
            files: Files::new(&store, feedback),
            settings: Arc::new(fork.settings.clone()),
        };
        let Some(linked) = link::build_plan(&copy, &stage.selection)? else {
            return Ok(());
        };
        // If the user has set `CARGO_TARGET_DIR`, the plan names that folder. Stay in the copy instead.
        let confine = |path: PathBuf| {
            if path.starts_with(&scratch.root) {
                path
            } else {
                copy.checks_folder().join("target")
            }
        };
        self.environment = linked
            .environment
            .into_iter()
            .map(|(name, path)| (name, confine(path)))
            .collect();
        self.build = Some(linked.build);
        self.tests = linked.tests;
        if let Some(((step, _), run)) = self.smoke.as_mut().zip(linked.run) {
            *step = run;
        }
        Ok(())
    }
}
