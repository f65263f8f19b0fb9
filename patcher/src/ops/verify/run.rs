//! Runs one stage's commands in its scratch copy.

use std::io;
use std::path::PathBuf;

use super::listener::{self, Listener};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::snapshot::settings::checks::Smoke;
use crate::sys::build_copy;
use crate::sys::feedback::Feedback;
use crate::sys::process;
use crate::sys::process::Step;
use crate::sys::process::supervised::Kind;
use crate::sys::process::supervised::{Process, ProcessEvent, Transcript};

const SMOKE_FAILED: Code = Code::problem("smoke-failed");

/// How one stage is checked.
pub struct CheckPlan {
    pub environment: Vec<(&'static str, PathBuf)>,
    pub build: Option<Step>,
    pub tests: Vec<Step>,
    pub smoke: Option<(Step, Smoke)>,
}

pub struct Run<'a> {
    plan: &'a CheckPlan,
    label: &'a str,
    feedback: &'a Feedback,
    pub listener: Listener<'a>,
}

impl<'a> Run<'a> {
    pub fn new(
        plan: &'a CheckPlan,
        label: &'a str,
        listener: Listener<'a>,
        feedback: &'a Feedback,
    ) -> Self {
        Self {
            plan,
            label,
            feedback,
            listener,
        }
    }

    /// Runs `step` to its end. If it fails, gives an error that says that the stage `fails`.
    pub fn command(
        &mut self,
        doing: &str,
        step: &Step,
        code: Code,
        fails: &str,
    ) -> Result<Option<Diagnostic>> {
        self.listener.start_in(&step.folder);
        let mut spoken = step.clone();
        listener::ask_for_json(&mut spoken.words);
        let mut transcript = Transcript::default();
        let fault = match self.start(doing, &spoken, Kind::Build) {
            Err(error) => Some(format!("could not be started: {error}")),
            Ok(mut process) => loop {
                match process.next()? {
                    ProcessEvent::Line(line) if self.listener.hear(&line) => transcript.push(&line),
                    ProcessEvent::Line(_) | ProcessEvent::Quiet => {}
                    ProcessEvent::Exited(status) => {
                        break (!status.success()).then(|| format!("ended with {status}"));
                    }
                }
            },
        };
        Ok(fault.map(|fault| self.failure(code, fails, step, &fault, transcript)))
    }

    pub fn smoke(&self, step: &Step, smoke: &Smoke) -> Result<Option<Diagnostic>> {
        let mut transcript = Transcript::default();
        let fault = match self.start("Starting", step, Kind::Console) {
            Err(error) => Some(format!("could not be started: {error}")),
            Ok(process) => super::smoke::watch(smoke, process, &mut transcript)?,
        };
        Ok(fault.map(|fault| {
            self.failure(
                SMOKE_FAILED,
                "fails its smoke run",
                step,
                &fault,
                transcript,
            )
        }))
    }

    fn start(&self, doing: &str, step: &Step, kind: Kind) -> io::Result<Process> {
        self.feedback.notice(&format!("{doing} {}", self.label));
        let mut command = step.command();
        build_copy::confine(&mut command, self.listener.root);
        command.envs(self.plan.environment.iter().cloned());
        if kind == Kind::Build {
            process::ask_for_plain_messages(&mut command);
        }
        Process::start(command, kind)
    }

    fn failure(
        &self,
        code: Code,
        fails: &str,
        step: &Step,
        fault: &str,
        transcript: Transcript,
    ) -> Diagnostic {
        code.error(format!(
            "{} {fails}: `{}` {fault}",
            self.label,
            self.listener.relative(&step.words.join(" "))
        ))
        .note(self.listener.relative(&transcript.into_note()))
        .help(format!(
            "mend the cause, or the command under `[checks]`; it ran in {}",
            step.folder.display()
        ))
    }
}
