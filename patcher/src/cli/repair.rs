use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::core::repair::Fix;

/// Fix patch files that are damaged or out of date, where the correct fix is certain
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher repair                      after an editor or a script touched the patches
  git merge topic && patcher repair   after a merge that changed a lower layer or the baseline")]
pub struct Args {}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let repaired = crate::ops::repair::repair(&ui.workspace()?)?;
        let lines = repaired.iter().map(|patch| {
            let done: Vec<&str> = patch.fixes.iter().copied().map(describe).collect();
            format!("{}: {}", patch.file, done.join(", "))
        });
        ui.say_some(lines, "file");
        if !repaired.is_empty() {
            ui.say(format!("Repaired {}.", count(repaired.len(), "file")));
        } else if !ui.feedback.has_errors() {
            ui.say("There is nothing to repair.");
        }
        ui.field("repaired", &repaired);
        Ok(())
    }
}

fn describe(fix: Fix) -> &'static str {
    match fix {
        Fix::Encoding => "converted from UTF-16",
        Fix::Bom => "removed a byte order mark",
        Fix::LineEnds => "changed line ends to LF",
        Fix::Prefixes => "put back the missing prefixes of hunk lines",
        Fix::Counts => "corrected line counts",
        Fix::TrailingSpace => "matched trailing spaces to the source (added lines are unchanged)",
        Fix::Shifted => "corrected the line numbers of hunks",
        Fix::Merged => "merged with a lower layer's change",
        Fix::Updated => "merged with the update of the baseline",
        Fix::StaleContext => "updated context lines that were out of date",
    }
}
