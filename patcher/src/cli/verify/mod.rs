//! `patcher verify`: its arguments, and the choice of output format.

mod checklist;
mod github;
pub mod markdown;

use super::ui::Ui;
use crate::core::diagnostic::{Code, Result};
use crate::ops::verify::checklist::Report;
use crate::ops::verify::{self, Options};
use crate::sys::path;
use crate::workspace::find_root;

/// Check that the patches apply, build and pass the tests, using a clean copy of the fork
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher verify                                         run every check
  patcher verify --rev origin/topic --no-build           check a branch without running its code
  patcher verify --strict --each-layer --format github   check everything in CI

Verifying a revision runs its code with your user account's permissions, unless you pass
--no-build.")]
pub struct Args {
    /// Verify this git revision without checking it out, which runs its code unless you pass --no-build
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Check only the patches, and do not build, test or start the fork
    #[arg(long)]
    no_build: bool,
    /// Build and test after each layer, to find the first layer that fails
    #[arg(long)]
    each_layer: bool,
    /// Also fail on hunks with wrong line numbers, trailing whitespace and new compiler warnings
    #[arg(long)]
    strict: bool,
    /// Print the report in this format
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Markdown to paste into a pull request
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let options = Options {
            revision: self.rev.clone(),
            no_build: self.no_build,
            each_layer: self.each_layer,
            strict: self.strict,
        };
        let report = verify::verify(&ui.folder, &options, &ui.feedback);
        ui.field("revision", &report.revision);
        ui.field("checks", checklist::checks(&report));
        match self.format.filter(|_| !ui.json) {
            None => {
                for line in checklist::plain_lines(&report) {
                    ui.say(line);
                }
            }
            Some(Format::Markdown) => ui.write(markdown::render(&report).as_bytes()),
            Some(Format::Github) => return annotate(ui, &report),
        }
        for diagnostic in report.diagnostics() {
            ui.feedback.report(diagnostic.clone());
        }
        Ok(())
    }
}

/// Prints the report for GitHub Actions. Its runner also executes `::command` lines on stderr, and
/// diagnostics quote users' text, so they are printed only through [`github::render`], which
/// escapes them.
fn annotate(ui: &Ui, report: &Report) -> Result<()> {
    let root = find_root(&ui.folder).unwrap_or_default();
    let top = root
        .ancestors()
        .find(|folder| path::exists(&folder.join(".git")));
    let subfolder = top
        .and_then(|top| root.strip_prefix(top).ok())
        .unwrap_or(std::path::Path::new(""));
    ui.write(github::render(report, subfolder).as_bytes());
    let errors = report
        .diagnostics()
        .filter(|diagnostic| diagnostic.is_error());
    match errors
        .map(|error| error.code)
        .max_by_key(|code: &Code| code.gravity)
    {
        Some(code) => Err(code
            .error("verification failed")
            .help("read the annotations to see what failed. The log has each error in full")
            .into()),
        None => Ok(()),
    }
}
