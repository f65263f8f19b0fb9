use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::core::repair::Fix;

/// Mend damaged, shifted or stale patch files where only one reading fits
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
            ui.say("Nothing to repair.");
        }
        ui.field("repaired", &repaired);
        Ok(())
    }
}

fn describe(fix: Fix) -> &'static str {
    match fix {
        Fix::Encoding => "converted from UTF-16",
        Fix::Bom => "removed a BOM",
        Fix::LineEnds => "changed line ends to LF",
        Fix::Prefixes => "put back missing prefixes",
        Fix::Counts => "corrected line counts",
        Fix::TrailingSpace => "took trailing spaces from the source (added lines stay as they are)",
        Fix::Shifted => "renumbered shifted hunks",
        Fix::Merged => "merged with a lower layer's change",
        Fix::Updated => "merged with the update of the baseline",
        Fix::StaleContext => "refreshed stale context",
    }
}
