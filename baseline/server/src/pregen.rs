//! Generation as the console reports it, in the foreground or on a thread of its own.

use std::cell::Cell;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use world_engine::{Error, Progress, Result, World};

use crate::mod_commands;
use crate::output::Output;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub struct Generator<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    world: &'scope World,
    output: &'scope Output,
    background: Cell<Option<ScopedJoinHandle<'scope, ()>>>,
}

impl<'scope, 'env> Generator<'scope, 'env> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        world: &'scope World,
        output: &'scope Output,
    ) -> Self {
        Self {
            scope,
            world,
            output,
            background: Cell::default(),
        }
    }

    /// Waits for the generation in the background. Two at once would both count the same columns.
    pub fn wait(&self) {
        if let Some(thread) = self.background.take() {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }

    pub fn pregen(&self, radius: u32) -> Result<()> {
        self.wait();
        pregen(self.world, self.output, radius)
    }

    pub fn pregen_in_background(&self, radius: u32) {
        self.wait();
        let Self { world, output, .. } = *self;
        self.background.set(Some(self.scope.spawn(move || {
            match pregen(world, output, radius) {
                Ok(()) => {}
                Err(stopped @ Error::Interrupted { .. }) => {
                    output.note(format_args!("/pregen {radius} async: {stopped}"))
                }
                Err(error) => output.fail(format_args!("/pregen {radius} async: {error}")),
            }
            mod_commands::report_failures(world, output);
        })));
    }

    /// The caller must have waited for the generation in the background.
    pub fn regenerate(&self, radius: u32) -> Result<()> {
        let count = self.world.regenerate(radius, progress(self.output))?;
        self.output.say(format_args!("regenerated {count} columns"));
        Ok(())
    }
}

fn pregen(world: &World, output: &Output, radius: u32) -> Result<()> {
    let count = world.pregen(radius, progress(output))?;
    output.say(format_args!("generated {count} columns"));
    Ok(())
}

fn progress(output: &Output) -> impl FnMut(Progress) {
    let mut last = Instant::now();
    move |Progress { done, total }| {
        if last.elapsed() >= PROGRESS_INTERVAL || done == total {
            last = Instant::now();
            let percent = 100 * done / total;
            output.note(format_args!("{done} of {total} columns ({percent}%)"));
        }
    }
}
