//! Runs the commands of one stage in the scratch copy, and turns a failure into a diagnostic.

use std::io;
use std::path::PathBuf;

use super::cargo;
use super::output::OutputParser;
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::snapshot::settings::checks::Smoke;
use crate::sys::build_copy;
use crate::sys::feedback::Feedback;
use crate::sys::process;
use crate::sys::process::Step;
use crate::sys::process::supervised::Kind;
use crate::sys::process::supervised::{Process, ProcessEvent, Transcript};

const SMOKE_FAILED: Code = Code::problem("smoke-failed");

/// The commands that check one stage.
pub struct CheckPlan {
    /// Variables that are set for every command.
    pub environment: Vec<(&'static str, PathBuf)>,
    pub build: Option<Step>,
    pub tests: Vec<Step>,
    pub smoke: Option<(Step, Smoke)>,
}

pub struct Runner<'a> {
    plan: &'a CheckPlan,
    /// The stage's name in messages, such as "layer `caves`".
    label: &'a str,
    feedback: &'a Feedback,
    pub output: OutputParser<'a>,
}

impl<'a> Runner<'a> {
    pub fn new(
        plan: &'a CheckPlan,
        label: &'a str,
        output: OutputParser<'a>,
        feedback: &'a Feedback,
    ) -> Self {
        Self {
            plan,
            label,
            feedback,
            output,
        }
    }

    /// Runs `step` to its end and parses its output. Returns a diagnostic with `code` if the
    /// command fails. `activity` and `consequence` go into the notice and the diagnostic:
    ///
    /// ```text
    /// Building the fork                               activity: "Building"
    /// the fork does not build: `make` ended with ...  consequence: "does not build"
    /// ```
    pub fn command(
        &mut self,
        activity: &str,
        step: &Step,
        code: Code,
        consequence: &str,
    ) -> Result<Option<Diagnostic>> {
        self.output.start_command(&step.folder);
        let with_json = cargo::with_json_messages(step.clone());
        let mut transcript = Transcript::default();
        let cause = match self.start(activity, &with_json, Kind::Build) {
            Err(error) => Some(format!("could not be started: {error}")),
            Ok(mut process) => loop {
                match process.next()? {
                    ProcessEvent::Line(line) if self.output.parse_line(&line) => {
                        transcript.push(&line)
                    }
                    ProcessEvent::Line(_) | ProcessEvent::Quiet => {}
                    ProcessEvent::Exited(status) => {
                        break (!status.success()).then(|| format!("ended with {status}"));
                    }
                }
            },
        };
        Ok(cause.map(|cause| self.failure(code, consequence, step, &cause, transcript)))
    }

    /// Does the smoke run: starts the built program with `step`, and waits for the phrases that
    /// `smoke` expects. Returns a diagnostic if the program cannot start, ends too early, prints a
    /// forbidden phrase or runs out of time.
    pub fn smoke(&self, step: &Step, smoke: &Smoke) -> Result<Option<Diagnostic>> {
        let mut transcript = Transcript::default();
        let cause = match self.start("Starting", step, Kind::Console) {
            Err(error) => Some(format!("could not be started: {error}")),
            Ok(process) => super::smoke::wait_until_ready(smoke, process, &mut transcript)?,
        };
        Ok(cause.map(|cause| {
            self.failure(
                SMOKE_FAILED,
                "fails its smoke run",
                step,
                &cause,
                transcript,
            )
        }))
    }

    fn start(&self, activity: &str, step: &Step, kind: Kind) -> io::Result<Process> {
        self.feedback.notice(&format!("{activity} {}", self.label));
        let mut command = step.command();
        build_copy::confine(&mut command, self.output.root);
        command.envs(self.plan.environment.iter().cloned());
        if kind == Kind::Build {
            process::ask_for_plain_messages(&mut command);
        }
        Process::start(command, kind)
    }

    fn failure(
        &self,
        code: Code,
        consequence: &str,
        step: &Step,
        cause: &str,
        transcript: Transcript,
    ) -> Diagnostic {
        code.error(format!(
            "{} {consequence}: `{}` {cause}",
            self.label,
            self.output.relative(&step.words.join(" "))
        ))
        .note(self.output.relative(&transcript.into_note()))
        .help(format!(
            "mend the cause, or the command under `[checks]`; it ran in {}",
            step.folder.display()
        ))
    }
}
