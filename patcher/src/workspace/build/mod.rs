//! Builds the tree, or the program that links it with its mods: in place for `bootstrap --build`,
//! and in a scratch copy for the commands that need a [`clean`] build.

pub mod clean;
pub mod launcher;
pub mod link;
pub mod plan;
pub mod recipe;
pub mod root_pattern;
pub mod scratch_fork;
pub mod template;
pub mod unextracted;

use std::path::Path;

use super::Workspace;
use crate::core::diagnostic::{Code, IoContext, Result, USAGE};
use crate::core::stack::Selection;
use crate::snapshot::setup::Setup;
use crate::sys::process::{Step, run_visibly};

pub const BUILD_FAILED: Code = Code::problem("build-failed");

impl Workspace<'_> {
    /// Builds the tree that `selection` generated, and shows the output on stderr. If there are
    /// mods to link, it runs `check` and then `build` under `[mods]` instead.
    ///
    /// It closes the workspace before it runs a command, so other commands can use the fork
    /// meanwhile.
    pub fn build(self, selection: &Selection) -> Result<()> {
        let setup = self.setup()?;
        let (check, build, environment) = match link::link(&setup, selection)? {
            Some(plan) => (plan.check, plan.build, plan.environment),
            None => (None, plain_build(&setup)?, Vec::new()),
        };
        drop(setup);
        drop(self);
        let check = check.map(|check| {
            (
                check,
                "The program from the last successful build has not been replaced",
            )
        });
        for (step, state) in check
            .into_iter()
            .chain([(build, "The tree itself is up to date")])
        {
            let mut command = step.command();
            let status = run_visibly(command.envs(environment.clone()));
            let status = status.cannot("run", Path::new(command.get_program()))?;
            if !status.success() {
                return Err(BUILD_FAILED
                    .error(format!("`{}` failed with {status}", step.words.join(" ")))
                    .help(format!(
                        "look for the cause in the command's output above. {state}"
                    ))
                    .into());
            }
        }
        Ok(())
    }
}

/// Returns the build command of `[checks]`, for a fork that links no mods.
fn plain_build(setup: &Setup) -> Result<Step> {
    let folder = setup.checks_folder();
    let words = setup.settings.checks.build(&folder).ok_or_else(|| {
        USAGE
            .error("`patcher.toml` does not say how to build the fork")
            .help("set `build` under `[checks]` in `patcher.toml`, as in `build = [\"make\"]`")
    })?;
    Ok(Step { folder, words })
}
