//! `bootstrap --build`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Fork;
use crate::diagnostic::{Code, IoContext, Result, USAGE};
use crate::disk::state::Selection;
use crate::mods;

pub const BUILD_FAILED: Code = Code::problem("build-failed");

/// One command, and where it runs.
#[derive(Clone, Debug)]
pub struct Step {
    pub folder: PathBuf,
    /// The program, then its arguments.
    pub words: Vec<String>,
}

impl Step {
    pub fn command(&self) -> Command {
        let (folder, program) = (&self.folder, &self.words[0]);
        // A relative program is meant from the folder that it runs in.
        let mut command =
            Command::new(if program.contains(['/', '\\']) { folder.join(program) } else { program.into() });
        command.args(&self.words[1..]).current_dir(folder);
        command
    }
}

impl Fork<'_> {
    /// Where the build, the tests and the smoke run start.
    pub fn checks_folder(&self) -> PathBuf {
        self.root().join(self.settings.checks.dir.as_ref().unwrap_or(&self.settings.tree).as_str())
    }

    /// Builds the tree that `selection` generated, with the output on stderr. Other commands may run meanwhile.
    pub fn build(self, selection: &Selection) -> Result<()> {
        let (step, environment) = match mods::link(&self, selection)? {
            Some(plan) => (plan.build, plan.environment),
            None => (self.plain_build()?, Vec::new()),
        };
        drop(self);
        let mut command = step.command();
        let status = command.envs(environment).stdin(Stdio::null()).stdout(std::io::stderr()).status();
        let status = status.cannot("run", Path::new(command.get_program()))?;
        if status.success() {
            return Ok(());
        }
        Err(BUILD_FAILED
            .error(format!("`{}` failed with {status}", step.words.join(" ")))
            .help("its output stands above; the tree is up to date")
            .into())
    }

    fn plain_build(&self) -> Result<Step> {
        let folder = self.checks_folder();
        let words = self.settings.checks.build(&folder).ok_or_else(|| {
            USAGE
                .error("the fork does not say how it is built")
                .help("set `build` under `[checks]` in `patcher.toml`, as in `build = [\"make\"]`")
        })?;
        Ok(Step { folder, words })
    }
}
