//! Builds the tree, with the program that links its mods.

pub mod link;
pub mod template;

use std::path::Path;

use super::Workspace;
use crate::core::diagnostic::{Code, IoContext, Result, USAGE};
use crate::core::stack::Selection;
use crate::snapshot::setup::Setup;
use crate::sys::process::{Run, Step};

pub const BUILD_FAILED: Code = Code::problem("build-failed");

impl Workspace<'_> {
    /// Builds the tree that `selection` generated, with the output on stderr. Other commands may run meanwhile.
    pub fn build(self, selection: &Selection) -> Result<()> {
        let setup = self.setup()?;
        let (step, environment) = match link::link(&setup, selection)? {
            Some(plan) => (plan.build, plan.environment),
            None => (plain_build(&setup)?, Vec::new()),
        };
        drop(setup);
        drop(self);
        let mut command = step.command();
        let status = command.envs(environment).aloud();
        let status = status.cannot("run", Path::new(command.get_program()))?;
        if status.success() {
            return Ok(());
        }
        Err(BUILD_FAILED
            .error(format!("`{}` failed with {status}", step.words.join(" ")))
            .help("its output stands above; the tree is up to date")
            .into())
    }
}

fn plain_build(setup: &Setup) -> Result<Step> {
    let folder = setup.checks_folder();
    let words = setup.settings.checks.build(&folder).ok_or_else(|| {
        USAGE
            .error("the fork does not say how it is built")
            .help("set `build` under `[checks]` in `patcher.toml`, as in `build = [\"make\"]`")
    })?;
    Ok(Step { folder, words })
}
