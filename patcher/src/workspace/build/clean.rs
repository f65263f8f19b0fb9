//! Builds a selection of layers and mods in one of the clean copies that `verify` uses.
//!
//! ```text
//! let build = CleanBuild::of(&setup, &selection, "the fork")?;   needs the workspace
//! drop(workspace);                                               other commands may run again
//! let folder = build.fork.lock_build_folder(feedback)?;          waits for another build
//! let built = build.run(&folder, name, artefacts, feedback)?;    valid while `folder` lives
//! ```

use std::marker::PhantomData;
use std::path::PathBuf;

use super::BUILD_FAILED;
use super::launcher::Launcher;
use super::plan::CheckPlan;
use super::scratch_fork::{Artefacts, ScratchFork};
use crate::core::diagnostic::Result;
use crate::core::stack::{LayerSet, Selection};
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::snapshot::stages::Stage;
use crate::snapshot::woven::Woven;
use crate::sys::build_copy::{BuildCopy, BuildFolder, CopyName};
use crate::sys::feedback::Feedback;

/// All that a build needs, so that it can run after the workspace is closed.
pub struct CleanBuild {
    pub woven: Woven,
    pub fork: ScratchFork,
    pub stage: Stage,
}

/// A copy in which the build has succeeded. It cannot outlive the lock on its build folder.
pub struct Built<'lock> {
    /// The copy's `root` stands for the fork's folder.
    pub copy: BuildCopy,
    /// The folder in which the commands under `[checks]` start.
    pub checks_folder: PathBuf,
    /// Its `build` is the command that ran, or `None` if the fork has none.
    pub plan: CheckPlan,
    _lock: PhantomData<&'lock BuildFolder>,
}

impl CleanBuild {
    /// Prepares to build the layers and mods that `selection` applies. `label` names them in
    /// messages such as "the fork does not build".
    pub fn of(setup: &Setup, selection: &Selection, label: &str) -> Result<Self> {
        let snapshot = setup.snapshot(selection)?;
        let shown = snapshot.shown.clone();
        Self::of_layers(setup, snapshot, shown, label)
    }

    /// Like [`CleanBuild::of`], for the `shown` layers of a snapshot that is already loaded. Fails
    /// if the baseline does not match the lock, or one of those layers does not apply.
    pub fn of_layers(
        setup: &Setup,
        mut snapshot: Snapshot,
        shown: LayerSet,
        label: &str,
    ) -> Result<Self> {
        snapshot.check_lock()?;
        snapshot.shown = shown.clone();
        let woven = Woven::new(snapshot, setup.files.feedback)?;
        woven.require_applied()?;
        Ok(Self {
            stage: Stage::of(&woven.rules().stack, shown, label),
            fork: ScratchFork::new(setup)?,
            woven,
        })
    }

    /// Fills the copy `name` and runs the build in it, with the mods linked if there are any. A
    /// build that fails is an error with its output.
    pub fn run<'lock>(
        &self,
        folder: &'lock BuildFolder,
        name: CopyName,
        artefacts: Artefacts,
        feedback: &Feedback,
    ) -> Result<Built<'lock>> {
        let Self { woven, fork, stage } = self;
        let (copy, beside) = (folder.copy(name), fork.files_beside_tree(folder)?);
        fork.fill(&copy, &beside, woven, &stage.shown, artefacts)?;
        let plan = CheckPlan::new(fork, stage, &copy, feedback)?;
        let launcher = Launcher {
            root: &copy.root,
            environment: &plan.environment,
            label: &stage.label,
            feedback,
        };
        if let Some(step) = &plan.build
            && let Some(mishap) = launcher.run("Building", step, |_| true)?
        {
            let error = launcher.failure(BUILD_FAILED, "does not build", step, mishap);
            return Err(error.into());
        }
        Ok(Built {
            checks_folder: fork.settings.checks_folder(&copy.root),
            copy,
            plan,
            _lock: PhantomData,
        })
    }
}
