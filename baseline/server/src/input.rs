//! Where commands come from, and the signals that end them.

use std::io::{self, BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::thread::{self, Scope};

use encoding_rs_io::DecodeReaderBytesBuilder;
use world_engine::World;

use crate::output::Output;

const STOP: &str = "/stop";

/// The commands of `--run`, or else of the console. After a signal, the last is `/stop`.
pub struct Input {
    lines: mpsc::Receiver<io::Result<Option<String>>>,
    is_stopping: Arc<AtomicBool>,
    /// `true` for a signal, and `false` when the session is over.
    watcher: Sender<bool>,
}

impl Input {
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        world: &'scope World,
        output: &'scope Output,
        run: Vec<String>,
    ) -> Self {
        let (reader, lines) = mpsc::sync_channel(1);
        let (watcher, signals) = mpsc::channel();
        let is_stopping = Arc::new(AtomicBool::new(false));
        let (waker, alarm, was_signalled) =
            (reader.clone(), watcher.clone(), Arc::clone(&is_stopping));
        let handled = crate::signals::on_stop(move || {
            if was_signalled.swap(true, Ordering::SeqCst) {
                std::process::exit(1);
            }
            _ = alarm.send(true);
            // If the channel is full, the session has a line to wake it.
            _ = waker.try_send(Ok(None));
        });
        if let Err(cause) = handled {
            output.warn(format_args!(
                "a signal will end the server without a save: {cause}"
            ));
        }
        scope.spawn(move || {
            if signals.recv() == Ok(true) {
                world.interrupt();
                // At once, because a mod's command may never return. The last save reports a failure.
                if world.save().is_ok() {
                    output.note("saved, and stopping; a second signal ends the server at once");
                }
            }
        });
        // Nothing can wake a thread that reads the console, so it is left to end with the process.
        thread::spawn(move || feed(run, &reader));
        Self {
            lines,
            is_stopping,
            watcher,
        }
    }

    /// Once this has ended, it never waits for a line again.
    pub fn lines<'a>(&'a self, output: &'a Output) -> impl Iterator<Item = String> {
        let mut has_stopped = false;
        let next = move || {
            if has_stopped {
                return None;
            }
            let line = self.lines.recv().ok()?;
            has_stopped = self.is_stopping.load(Ordering::SeqCst);
            match line {
                _ if has_stopped => Some(STOP.to_owned()),
                Ok(line) => line,
                Err(cause) => {
                    output.fail(format_args!("cannot read the console: {cause}"));
                    None
                }
            }
        };
        std::iter::from_fn(next).fuse()
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        _ = self.watcher.send(false);
    }
}

/// Sends each line, and then `None`.
fn feed(run: Vec<String>, session: &SyncSender<io::Result<Option<String>>>) {
    let console = run.is_empty().then(console_lines).into_iter().flatten();
    let lines = run
        .into_iter()
        .map(Ok)
        .chain(console)
        .map(|line| line.map(Some));
    _ = lines
        .chain([Ok(None)])
        .try_for_each(|line| session.send(line));
}

/// The lines of standard input, which may be a file with a byte order mark or in UTF-16.
fn console_lines() -> impl Iterator<Item = io::Result<String>> {
    let text = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(io::stdin());
    BufReader::new(text)
        .split(b'\n')
        .flat_map(|line| match line {
            Ok(line) => String::from_utf8_lossy(&line)
                .split('\r')
                .map(|line| Ok(line.to_owned()))
                .collect(),
            Err(cause) => vec![Err(cause)],
        })
}
