//! The thread that saves in the background: on a timer, and on request.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::Duration;

use world_engine::{Saved, World};

use crate::output::Output;

/// A handle on the thread, which ends once this is dropped and all requests are served.
pub struct Saver {
    requests: Sender<()>,
}

impl Saver {
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        world: &'scope World,
        output: &'scope Output,
        autosave: Option<Duration>,
    ) -> Self {
        let (requests, inbox) = mpsc::channel();
        scope.spawn(move || {
            loop {
                match inbox.recv_timeout(autosave.unwrap_or(Duration::MAX)) {
                    Ok(()) => match world.save() {
                        Ok(saved) => output.say(describe(saved)),
                        Err(error) => output.fail(format_args!("/save async: {error}")),
                    },
                    Err(RecvTimeoutError::Timeout) => {
                        if let Err(error) = world.save() {
                            output.note(format_args!("warning: autosave: {error}"));
                        }
                    }
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self { requests }
    }

    pub fn request(&self) {
        self.requests
            .send(())
            .expect("the thread outlives its handle");
    }
}

pub fn describe(saved: Saved) -> String {
    format!("saved {} columns and {} cells", saved.columns, saved.cells)
}
