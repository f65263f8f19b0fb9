//! Runs the commands of one stage in the scratch copy, and parses their output.

use super::cargo;
use super::output::OutputParser;
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::snapshot::settings::checks::Smoke;
use crate::sys::feedback::Feedback;
use crate::sys::process::Step;
use crate::sys::process::supervised::{Kind, Transcript};
use crate::workspace::build::launcher::{Launcher, Mishap};
use crate::workspace::build::plan::CheckPlan;

const SMOKE_FAILED: Code = Code::problem("smoke-failed");

pub struct Runner<'a> {
    launcher: Launcher<'a>,
    pub output: OutputParser<'a>,
}

impl<'a> Runner<'a> {
    /// `label` is the stage's name in messages, such as "layer `caves`".
    pub fn new(
        plan: &'a CheckPlan,
        label: &'a str,
        output: OutputParser<'a>,
        feedback: &'a Feedback,
    ) -> Self {
        let launcher = Launcher {
            root: output.root,
            environment: &plan.environment,
            label,
            feedback,
        };
        Self { launcher, output }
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
        let Self { launcher, output } = self;
        output.start_command(&step.folder);
        let with_json = cargo::with_json_messages(step.clone());
        let mishap = launcher.run(activity, &with_json, |line| output.parse_line(line))?;
        Ok(mishap.map(|mishap| launcher.failure(code, consequence, step, mishap)))
    }

    /// Does the smoke test: starts the built program with `step`, and waits for the phrases that
    /// `smoke` expects. Returns a diagnostic if the program cannot start, ends too early, prints a
    /// forbidden phrase or runs out of time.
    pub fn smoke(&self, step: &Step, smoke: &Smoke) -> Result<Option<Diagnostic>> {
        let mut transcript = Transcript::default();
        let mishap = match self.launcher.start("Starting", step, Kind::Console) {
            Err(error) => Some(Mishap::not_started(&error)),
            Ok(process) => super::smoke::wait_until_ready(smoke, process, &mut transcript)?
                .map(|cause| Mishap { cause, transcript }),
        };
        Ok(mishap.map(|mishap| {
            self.launcher
                .failure(SMOKE_FAILED, "fails its smoke test", step, mishap)
        }))
    }
}
