//! How a running operation reaches its user: warnings, notices and progress.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

use crate::core::diagnostic::{Diagnostic, Failure, Result};
use crate::core::printable::harmless;

/// The default is silent: it only collects diagnostics.
#[derive(Default)]
pub struct Feedback {
    diagnostics: Mutex<Vec<Diagnostic>>,
    talks: bool,
}

impl Feedback {
    pub fn on_stderr() -> Self {
        Self {
            talks: true,
            ..Self::default()
        }
    }

    /// Records a diagnostic without stopping. An error among them fails the command at its end.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics().push(diagnostic);
    }

    /// Records the warnings among `diagnostics`, and fails with the errors.
    pub fn sift(&self, diagnostics: Vec<Diagnostic>) -> Result<()> {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            diagnostics.into_iter().partition(Diagnostic::is_error);
        self.diagnostics().extend(warnings);
        Failure::unless_empty(errors)
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics().iter().any(Diagnostic::is_error)
    }

    pub fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.diagnostics())
    }

    /// Says at once why the command is about to take a while.
    pub fn notice(&self, text: &str) {
        if self.talks {
            let _ = writeln!(std::io::stderr(), "{}", harmless(text));
        }
    }

    /// A bar that shows only on a terminal, and clears itself when dropped.
    pub fn progress(&self, label: &str, total: usize) -> ProgressBar {
        if !self.talks {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{msg:>12} [{bar:30}] {pos}/{len}")
            .expect("the template is valid")
            .progress_chars("=> ");
        ProgressBar::new(total as u64)
            .with_style(style)
            .with_message(label.to_owned())
    }

    fn diagnostics(&self) -> MutexGuard<'_, Vec<Diagnostic>> {
        self.diagnostics
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
