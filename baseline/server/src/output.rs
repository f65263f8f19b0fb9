//! Results go to standard output; errors and progress to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

/// Prints, and remembers whether anything failed.
///
/// Write errors are ignored: a closed pipe must not keep the world from being saved.
#[derive(Debug, Default)]
pub struct Output {
    failed: AtomicBool,
    /// Takes the lines in place of the terminal.
    record: Option<Mutex<Record>>,
}

#[derive(Debug, Default)]
struct Record {
    results: Vec<String>,
    notes: Vec<String>,
}

impl Output {
    pub fn recording() -> Self {
        Self {
            record: Some(Mutex::default()),
            ..Self::default()
        }
    }

    /// The recorded results, or the errors if there were any.
    pub fn recorded(&self) -> Result<String, String> {
        let record = self.record().expect("the output is recording");
        if self.failed.load(Ordering::Relaxed) {
            Err(record.notes.join("\n"))
        } else {
            Ok(record.results.join("\n"))
        }
    }

    fn record(&self) -> Option<MutexGuard<'_, Record>> {
        self.record.as_ref()?.lock().ok()
    }

    pub fn say(&self, line: impl Display) {
        match self.record() {
            Some(mut record) => record.results.push(line.to_string()),
            None => _ = writeln!(io::stdout(), "{line}"),
        }
    }

    pub fn note(&self, line: impl Display) {
        match self.record() {
            Some(mut record) => record.notes.push(line.to_string()),
            None => _ = writeln!(io::stderr(), "{line}"),
        }
    }

    pub fn warn(&self, warning: impl Display) {
        self.note(format_args!("warning: {warning}"));
    }

    pub fn fail(&self, error: impl Display) {
        self.failed.store(true, Ordering::Relaxed);
        self.note(format_args!("error: {error}"));
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.failed.load(Ordering::Relaxed) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }
    }
}
