//! The thread that saves in the background: on a timer, and on request.
//!
//! The timer also frees the columns and cells that are saved and not in use. Nothing else would
//! free those that were only read, as by a script that scans the world.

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
                        if let Err(error) = unload(world) {
                            output.warn(format_args!("autosave: {error}"));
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

/// Saves, frees what is not in use, and hands that memory back to the system.
pub fn unload(world: &World) -> world_engine::Result<usize> {
    let count = world.unload()?;
    // By itself, glibc gives back only the top of its heap, which one small allocation can pin.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
    Ok(count)
}

pub fn describe(saved: Saved) -> String {
    format!("saved {} columns and {} cells", saved.columns, saved.cells)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use world_engine::{BlockPos, Options, SaveStage};

    use super::*;

    #[test]
    fn an_autosave_frees_what_was_only_read() {
        let folder = tempfile::tempdir().unwrap();
        let (world, output) = (
            World::open(folder.path(), &Options::default()).unwrap(),
            Output::recording(),
        );
        world.pregen(1, |_| {}).unwrap();
        world.unload().unwrap();
        world.block_name(BlockPos::new(0, 50, 0)).unwrap();
        assert_eq!(world.loaded_columns(), 1);

        let (stages, reached) = mpsc::channel();
        world.set_save_hook(move |stage| stages.send(stage).map_err(std::io::Error::other));
        thread::scope(|scope| {
            let _saver = Saver::start(scope, &world, &output, Some(Duration::from_nanos(1)));
            assert_eq!(reached.recv(), Ok(SaveStage::Encoding));
        });
        assert_eq!(world.loaded_columns(), 0);
    }
}
