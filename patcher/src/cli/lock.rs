use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::core::excuses::Excuses;

/// Update patcher.lock to match the current baseline, if every patch still applies
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher lock && patcher bootstrap")]
pub struct Args {}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let lock = crate::ops::lock::lock(&ui.workspace()?)?;
        for baseline in &lock.baselines {
            ui.say(format!(
                "Locked the baseline `{}`, which has {}.",
                baseline.name,
                count(baseline.files.len(), "file")
            ));
        }
        say_excuses(ui, &lock.excuses());
        Ok(())
    }
}

pub fn say_excuses(ui: &Ui, excuses: &Excuses) {
    let [unmarked, spaces] =
        [&excuses.unmarked, &excuses.whitespace].map(|all| all.values().map(Vec::len).sum());
    if unmarked > 0 {
        ui.say(format!(
            "The exceptions in patcher.lock cover {} with a missing or faulty marker. Only new marker \
             problems are errors.",
            count(unmarked, "change")
        ));
    }
    if spaces > 0 {
        ui.say(format!(
            "The exceptions in patcher.lock cover {} with trailing whitespace. `patcher verify` reports \
             only new trailing whitespace.",
            count(spaces, "line")
        ));
    }
}
