//! Runs the commands, and ends only once the world is saved.

use std::thread;
use std::time::Duration;

use world_engine::{Error, World};

use crate::output::Output;
use crate::session::{End, Session};

/// The time between tries to save, when no command can come any more.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// Runs `lines` until `/stop` or their end, and saves. If that save fails, the server stays up.
///
/// The exception is a batch of `--run` commands that simply ends. Its caller has the commands to run
/// again, and waits for an exit code.
pub fn run_until_saved(
    world: &World,
    output: &Output,
    autosave: Option<Duration>,
    mut lines: impl Iterator<Item = String>,
    is_batch: bool,
) {
    let mut gives_up = is_batch;
    loop {
        let end =
            thread::scope(|scope| Session::new(scope, world, output, autosave).run(&mut lines));
        let cause = match world.save() {
            Ok(_) => return,
            Err(Error::NotSaved(cause)) => *cause,
            Err(other) => other,
        };
        if end == End::Stopped {
            output.fail(format_args!(
                "/stop: {cause}. The server stays up with its changes; mend that, and stop it again"
            ));
            gives_up = false;
            world.resume();
        } else if gives_up {
            return output.fail(format_args!(
                "{cause}. The world stays as it was last saved"
            ));
        } else {
            output.fail(format_args!(
                "{cause}. No more commands can come, so the server exits once it has saved. \
                 To end it without its changes, press Ctrl-C twice"
            ));
            while world.save().is_err() {
                thread::sleep(RETRY_INTERVAL);
            }
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use world_engine::{BlockPos, Options};

    use super::*;

    /// Places a block and runs `commands`, on a disk that is full for the first `failures` saves.
    /// Gives the errors, the block as it was saved, and the number of saved columns.
    fn on_a_full_disk(failures: usize, commands: &[&str], is_batch: bool) -> (String, String, u64) {
        let folder = tempfile::tempdir().unwrap();
        let open = || World::open(folder.path(), &Options::default()).unwrap();
        let (world, output, saves) = (open(), Output::recording(), AtomicUsize::new(0));
        world.set_save_hook(move |_| match saves.fetch_add(1, SeqCst) < failures {
            true => Err(io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        });
        let lines = ["/pregen 0", "/place 9 150 9 2"].iter().chain(commands);
        run_until_saved(
            &world,
            &output,
            None,
            lines.map(|&line| line.to_owned()),
            is_batch,
        );
        drop(world);
        let world = open();
        let block = world
            .block_name(BlockPos::new(9, 150, 9))
            .unwrap()
            .to_owned();
        (
            output.recorded().unwrap_err(),
            block,
            world.stats().unwrap().columns,
        )
    }

    #[test]
    fn a_stop_that_cannot_save_leaves_the_server_up_with_its_edits() {
        let (errors, block, columns) =
            on_a_full_disk(1, &["/stop", "/pregen 1", "/stop", "/pregen 2"], false);
        assert!(
            errors.contains("The server stays up with its changes"),
            "{errors}"
        );
        assert_eq!((&*block, columns), ("rubble", 5));
    }

    #[test]
    fn a_server_that_can_get_no_more_commands_exits_once_it_has_saved() {
        assert_eq!(on_a_full_disk(1, &[], false).1, "rubble");
        assert_eq!(on_a_full_disk(2, &["/stop"], true).1, "rubble");
    }

    #[test]
    fn a_batch_that_cannot_save_fails() {
        let (errors, block, _) = on_a_full_disk(1, &[], true);
        assert!(
            errors.ends_with("The world stays as it was last saved"),
            "{errors}"
        );
        assert_eq!(block, "air");
    }
}
