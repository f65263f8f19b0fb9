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
            "patcher.lock now excuses {} with a missing or faulty marker, so only new marker problems \
             are errors.",
            count(unmarked, "change")
        ));
    }
    if spaces > 0 {
        ui.say(format!(
            "patcher.lock now excuses {} with trailing whitespace, so `patcher verify` reports \
             only new trailing whitespace.",
            count(spaces, "line")
        ));
    }
}
