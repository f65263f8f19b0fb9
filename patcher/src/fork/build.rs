//! `bootstrap --build`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::Fork;
use crate::diagnostic::{Code, IoContext, Result, USAGE};

const BUILD_FAILED: Code = Code::problem("build-failed");

impl Fork<'_> {
    /// Where the build, the tests and the smoke run start.
    pub fn checks_folder(&self) -> PathBuf {
        self.root().join(self.settings.checks.dir.as_ref().unwrap_or(&self.settings.tree).as_str())
    }

    /// Runs the build with its output on stderr. Other commands may run meanwhile.
    pub fn build(self) -> Result<()> {
        let folder = self.checks_folder();
        let words = self.settings.checks.build(&folder).ok_or_else(|| {
            USAGE
                .error("the fork does not say how it is built")
                .help("set `build` under `[checks]` in `patcher.toml`, as in `build = [\"make\"]`")
        })?;
        drop(self);
        // A relative program is meant from the folder that it runs in.
        let program = if words[0].contains('/') { folder.join(&words[0]) } else { PathBuf::from(&words[0]) };
        let status = Command::new(&program)
            .args(&words[1..])
            .current_dir(&folder)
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
}
