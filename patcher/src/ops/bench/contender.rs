//! One side once it is built: runs the benchmark in its copy, each time from the same state.

use std::time::Duration;

use super::readings::{Collector, Readings};
use super::report::SideFacts;
use super::sides::Side;
use crate::core::diagnostic::{Code, Result};
use crate::snapshot::settings::checks::bench::Bench;
use crate::sys::build_copy::saved::SavedCopy;
use crate::sys::build_copy::{BuildFolder, CopyName};
use crate::sys::feedback::Feedback;
use crate::sys::process::Step;
use crate::sys::process::supervised::{Kind, Process, ProcessEvent, Transcript};
use crate::workspace::build::clean::Built;
use crate::workspace::build::launcher::{Launcher, Mishap};
use crate::workspace::build::scratch_fork::Artefacts;

const RUN_FAILED: Code = Code::problem("bench-failed");
const BAD_OUTPUT: Code = Code::problem("bench-output");

pub struct Contender<'a> {
    side: &'a Side,
    folder: &'a BuildFolder,
    name: CopyName,
    feedback: &'a Feedback,
    built: Built<'a>,
    /// `None` once a run has changed a file that only a build can put back.
    saved: Option<SavedCopy>,
}

/// How a run ended.
enum Ending {
    Succeeded(Duration),
    /// The cause is worded to follow the command in a sentence.
    Failed(String),
    TimedOut,
}

impl<'a> Contender<'a> {
    pub fn build(
        side: &'a Side,
        folder: &'a BuildFolder,
        name: CopyName,
        feedback: &'a Feedback,
    ) -> Result<Self> {
        let built = side
            .build
            .run(folder, name, Artefacts::OnlyBuilt, feedback)?;
        Ok(Self {
            saved: Some(SavedCopy::of(&built.copy)?),
            side,
            folder,
            name,
            feedback,
            built,
        })
    }

    pub fn describe(&self) -> SideFacts {
        SideFacts {
            name: self.side.build.stage.label.clone(),
            commit: self.side.commit.clone(),
            uncommitted: self.side.has_uncommitted_changes,
            build: (self.built.plan.build.as_ref()).map(|step| step.words.clone()),
        }
    }

    /// Does run `number` of `total`, and undoes what it changed in the copy.
    pub fn run(&mut self, bench: &Bench, number: u32, total: u32) -> Result<Readings> {
        let Some(mut saved) = self.saved.take() else {
            self.feedback.notice(
                "Building again, because the last run changed files that Cargo had compiled",
            );
            *self = Self::build(self.side, self.folder, self.name, self.feedback)?;
            return self.run(bench, number, total);
        };
        let (readings, is_whole) = saved.undo_after(|| self.measure(bench, number, total))?;
        self.saved = is_whole.then_some(saved);
        Ok(readings)
    }

    fn measure(&self, bench: &Bench, number: u32, total: u32) -> Result<Readings> {
        let launcher = Launcher {
            root: &self.built.copy.root,
            environment: &self.built.plan.environment,
            label: &self.side.build.stage.label,
            feedback: self.feedback,
        };
        let step = Step {
            folder: self.built.checks_folder.clone(),
            words: bench.run.clone(),
        };
        let (mut collector, mut transcript) = (Collector::new(bench), Transcript::default());
        let ending = match launcher.start(&format!("Run {number} of {total}:"), &step, Kind::Timed)
        {
            Err(error) => Ending::Failed(Mishap::not_started(&error).cause),
            Ok(process) => watch(process, bench.timeout, |line| {
                collector.read(line);
                transcript.push(line);
            })?,
        };
        let (code, cause, help) = match ending {
            Ending::Succeeded(wall_time) => match collector.finish(wall_time) {
                Ok(readings) => return Ok(readings),
                Err(fault) => (BAD_OUTPUT, fault.cause, fault.help),
            },
            Ending::Failed(cause) => (
                RUN_FAILED,
                cause,
                "fix the problem, or correct `run` under `[checks.bench]`. The command starts in the same \
                 folder as the build, and is not run through a shell",
            ),
            Ending::TimedOut => (
                RUN_FAILED,
                format!("did not end within {} s", bench.timeout.as_secs_f64()),
                "make the program exit when the benchmark is done. If it needs more time, raise `timeout` \
                 under `[checks.bench]`",
            ),
        };
        let (consequence, mishap) = (
            format!("fails run {number} of its benchmark"),
            Mishap { cause, transcript },
        );
        let error = launcher.failure(code, &consequence, &step, mishap);
        Err(error.help(help).into())
    }
}

/// Gives each line that `process` prints to `read`, until it ends or is stopped at `timeout`.
fn watch(mut process: Process, timeout: Duration, mut read: impl FnMut(&str)) -> Result<Ending> {
    loop {
        let event = process.next()?;
        if let ProcessEvent::Line(line) = &event {
            read(line);
        }
        if process.wall_time() > timeout {
            read(&process.take_unfinished(|_| true).unwrap_or_default());
            return Ok(Ending::TimedOut);
        }
        match event {
            ProcessEvent::Exited(status) if status.success() => {
                return Ok(Ending::Succeeded(process.wall_time()));
            }
            ProcessEvent::Exited(status) => {
                return Ok(Ending::Failed(format!("ended with {status}")));
            }
            ProcessEvent::Line(_) | ProcessEvent::Quiet => {}
        }
    }
}
