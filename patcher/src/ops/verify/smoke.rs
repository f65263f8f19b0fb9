//! Starts the built program, and waits for it to say that it is ready.

use std::collections::VecDeque;
use std::time::Instant;

use crate::core::diagnostic::Result;
use crate::snapshot::settings::checks::Smoke;
use crate::sys::process::supervised::{GRACE, Process, ProcessEvent, Transcript};

const BUFFERED: &str = "; it has no terminal here, so what it prints with C's `printf` stays in a buffer until `fflush`";

/// `None` when it passes; else what went wrong, to follow the command's name in a sentence.
#[expect(clippy::disallowed_methods, reason = "a timeout needs the clock")]
pub fn watch(
    smoke: &Smoke,
    mut process: Process,
    transcript: &mut Transcript,
) -> Result<Option<String>> {
    let started = Instant::now();
    let mut awaited: VecDeque<&String> = [&smoke.ready].into_iter().chain(&smoke.expect).collect();
    let mut input = None;
    let fault_in = |line: &str| smoke.fail.iter().find(|phrase| line.contains(*phrase));
    // Lines that were sent with nothing to expect get a moment to do harm.
    let mut lingers_since: Option<Instant> = None;
    loop {
        let line = match process.next()? {
            ProcessEvent::Line(line) => Some(line),
            ProcessEvent::Quiet => process.take_unfinished(|text| {
                fault_in(text).is_some()
                    || awaited.front().is_some_and(|phrase| text.contains(*phrase))
            }),
            ProcessEvent::Exited(status) => {
                return Ok(match awaited.front() {
                    Some(phrase) => {
                        Some(format!("ended with {status} before it printed `{phrase}`"))
                    }
                    None => (!status.success())
                        .then(|| format!("ended with {status} after it was sent its input")),
                });
            }
        };
        if let Some(line) = line {
            transcript.push(&line);
            if let Some(phrase) = fault_in(&line) {
                return Ok(Some(format!("printed `{phrase}`")));
            }
            let mut rest = line.as_str();
            while let Some((_, after)) = awaited.front().and_then(|phrase| rest.split_once(*phrase))
            {
                rest = after;
                awaited.pop_front();
                input.get_or_insert_with(|| {
                    process.send(smoke.send.iter().map(|line| format!("{line}\n")).collect())
                });
            }
        }
        match awaited.front() {
            Some(phrase) if started.elapsed() > smoke.timeout => {
                transcript.push(&process.take_unfinished(|_| true).unwrap_or_default());
                return Ok(Some(format!(
                    "did not print `{phrase}` within {} s{}",
                    smoke.timeout.as_secs_f64(),
                    if process.has_terminal { "" } else { BUFFERED }
                )));
            }
            Some(_) => {}
            None if smoke.send.is_empty() || !smoke.expect.is_empty() => return Ok(None),
            None if lingers_since.get_or_insert_with(Instant::now).elapsed() > GRACE => {
                return Ok(None);
            }
            None => input = None,
        }
    }
}
