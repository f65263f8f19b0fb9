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

/// Check the patches as a reviewer would, from the pristine baseline in a scratch copy
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher verify                                         apply, check, build, test and start
  patcher verify --rev origin/topic --no-build           a stranger's change, running none of it
  patcher verify --strict --each-layer --format github   in CI

Verifying a revision runs its code with your rights, unless you pass --no-build.")]
pub struct Args {
    /// Verify this git revision, without a checkout. This runs its code, unless --no-build
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Skip the build, the tests and the smoke run
    #[arg(long)]
    no_build: bool,
    /// Build and test after each layer, and name the one that fails
    #[arg(long)]
    each_layer: bool,
    /// Fail on shifted hunks, trailing whitespace and new compiler warnings
    #[arg(long)]
    strict: bool,
    /// Print the report in this form
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a pull request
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
            .help("see the annotations, or the diagnostics in the log")
            .into()),
        None => Ok(()),
    }
}
