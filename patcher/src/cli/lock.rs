use super::ui::Ui;
use crate::diagnostic::{Result, count};

/// Accept the baseline as it is now, if every patch still applies
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher lock && patcher bootstrap")]
pub struct Args {}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let lock = ui.fork()?.lock()?;
        for baseline in &lock.baselines {
            ui.say(format!("Locked `{}`: {}.", baseline.name, count(baseline.files.len(), "file")));
        }
        let unmarked: usize = lock.unmarked.values().map(Vec::len).sum();
        if unmarked > 0 {
            ui.say(format!("Recorded {}; only new ones are errors.", count(unmarked, "marker violation")));
        }
        Ok(())
    }
}
