//! Results go to standard output; errors and progress to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

/// Prints, and remembers whether anything failed.
///
/// Write errors are ignored: a closed pipe must not keep the world from being saved.
#[derive(Debug, Default)]
pub struct Output {
    failed: AtomicBool,
}

impl Output {
    pub fn say(&self, line: impl Display) {
        let _ = writeln!(io::stdout(), "{line}");
    }

    pub fn note(&self, line: impl Display) {
        let _ = writeln!(io::stderr(), "{line}");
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
