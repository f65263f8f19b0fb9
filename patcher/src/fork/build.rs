//! `bootstrap --build`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::Fork;
use crate::diagnostic::{Code, IoContext, Result, USAGE};
use crate::disk::state::Selection;
use crate::mods::{self, Step};

const BUILD_FAILED: Code = Code::problem("build-failed");

impl Fork<'_> {
    /// Where the build, the tests and the smoke run start.
    pub fn checks_folder(&self) -> PathBuf {
        self.root().join(self.settings.checks.dir.as_ref().unwrap_or(&self.settings.tree).as_str())
    }

    /// Builds the tree that `selection` generated, with the output on stderr. Other commands may run meanwhile.
    pub fn build(self, selection: &Selection) -> Result<()> {
        let (Step { folder, words }, environment) = match mods::link(&self, selection)? {
            Some(plan) => (plan.build, plan.environment),
            None => (self.plain_build()?, Vec::new()),
        };
        drop(self);
        // A relative program is meant from the folder that it runs in.
        let program = if words[0].contains('/') { folder.join(&words[0]) } else { PathBuf::from(&words[0]) };
        let status = Command::new(&program)
            .args(&words[1..])
            .current_dir(&folder)
            .envs(environment)
            .stdin(Stdio::null())
            .stdout(std::io::stderr())
            .status();
        let status = status.cannot("run", &program)?;
        if status.success() {
            return Ok(());
        }
        Err(BUILD_FAILED
            .error(format!("`{}` failed with {status}", words.join(" ")))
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
