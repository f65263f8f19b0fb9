//! The smoke test: watches the built program until it has printed that it is ready.

use std::collections::VecDeque;
use std::time::Instant;

use crate::core::diagnostic::Result;
use crate::snapshot::settings::checks::Smoke;
use crate::sys::process::supervised::{GRACE, Process, ProcessEvent, Transcript};

const BUFFERING_HINT: &str = ". The program has no terminal here, so anything that it prints with C's \
    `printf` stays in a buffer until it calls `fflush`";

/// Waits for `process` to print `ready`, sends it the `send` lines, and waits for each `expect`
/// phrase in turn. Returns `None` on success. Otherwise returns the reason, worded to follow the
/// command in a sentence, such as "printed `panic`".
#[expect(clippy::disallowed_methods, reason = "a timeout needs the clock")]
pub fn wait_until_ready(
    smoke: &Smoke,
    mut process: Process,
    transcript: &mut Transcript,
) -> Result<Option<String>> {
    let started = Instant::now();
    let mut awaited: VecDeque<&String> = [&smoke.ready].into_iter().chain(&smoke.expect).collect();
    // Dropping this closes the program's standard input.
    let mut input = None;
    let forbidden_phrase_in = |line: &str| smoke.fail.iter().find(|phrase| line.contains(*phrase));
    // If input is sent and no answer is expected, the program is watched for `GRACE` longer, in
    // case that input crashes it.
    let mut grace_started: Option<Instant> = None;
    loop {
        let line = match process.next()? {
            ProcessEvent::Line(line) => Some(line),
            // A prompt such as `Ready> ` has no newline, so the unfinished line is searched too.
            ProcessEvent::Quiet => process.take_unfinished(|text| {
                forbidden_phrase_in(text).is_some()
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
            if let Some(phrase) = forbidden_phrase_in(&line) {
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
                    if process.has_terminal {
                        ""
                    } else {
                        BUFFERING_HINT
                    }
                )));
            }
            Some(_) => {}
            None if smoke.send.is_empty() || !smoke.expect.is_empty() => return Ok(None),
            None if grace_started.get_or_insert_with(Instant::now).elapsed() > GRACE => {
                return Ok(None);
            }
            None => input = None,
        }
    }
}
