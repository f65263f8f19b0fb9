//! Starts commands in a scratch copy, and turns their failures into diagnostics.

use std::io;
use std::path::{Path, PathBuf};

use super::root_pattern::RootPattern;
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::sys::build_copy;
use crate::sys::feedback::Feedback;
use crate::sys::process::supervised::{Kind, Process, Transcript};
use crate::sys::process::{self, Step};

pub struct Launcher<'a> {
    /// The top folder of the scratch copy.
    pub root: &'a Path,
    /// Variables that are set for every command.
    pub environment: &'a [(&'static str, PathBuf)],
    /// The name in messages of what the copy holds, such as "layer `caves`".
    pub label: &'a str,
    pub feedback: &'a Feedback,
}

/// Why a command failed, and what it printed.
pub struct Mishap {
    /// Worded to follow the command in a sentence, such as "ended with exit status: 1".
    pub cause: String,
    pub transcript: Transcript,
}

impl Mishap {
    pub fn not_started(error: &io::Error) -> Self {
        Self {
            cause: format!("could not be started: {error}"),
            transcript: Transcript::default(),
        }
    }
}

impl Launcher<'_> {
    /// Starts `step`, after a notice such as "Building the fork", where `activity` is "Building".
    pub fn start(&self, activity: &str, step: &Step, kind: Kind) -> io::Result<Process> {
        self.feedback.notice(&format!("{activity} {}", self.label));
        let mut command = step.command();
        build_copy::confine(&mut command, self.root);
        command.envs(self.environment.iter().cloned());
        if kind == Kind::Build {
            process::ask_for_plain_messages(&mut command);
        }
        Process::start(command, kind)
    }

    /// Runs `step` to its end, and returns `None` if it succeeds. `is_shown` gets each line of its
    /// output, and says whether that line belongs in the transcript.
    pub fn run(
        &self,
        activity: &str,
        step: &Step,
        is_shown: impl FnMut(&str) -> bool,
    ) -> Result<Option<Mishap>> {
        let (status, transcript) = match self.start(activity, step, Kind::Build) {
            Ok(process) => process.finish(is_shown)?,
            Err(error) => return Ok(Some(Mishap::not_started(&error))),
        };
        Ok((!status.success()).then(|| Mishap {
            cause: format!("ended with {status}"),
            transcript,
        }))
    }

    /// Returns an error such as "the fork does not build: `make` ended with ...", where
    /// `consequence` is "does not build". The paths in it are relative to the copy.
    pub fn failure(
        &self,
        code: Code,
        consequence: &str,
        step: &Step,
        Mishap { cause, transcript }: Mishap,
    ) -> Diagnostic {
        let root = RootPattern::new(self.root);
        code.error(format!(
            "{} {consequence}: `{}` {cause}",
            self.label,
            root.remove(&step.words.join(" "))
        ))
        .note(root.remove(&transcript.into_note()))
        .help(format!(
            "fix the cause of the failure, or correct the command under `[checks]` in \
             `patcher.toml`. The command ran in {}",
            step.folder.display()
        ))
    }
}
