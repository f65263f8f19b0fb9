use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::ops::bisect::{Bisected, bisect};

/// Find the first layer that makes a command fail, using a separate copy of the fork
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher bisect -- cargo test caves
  patcher bisect -- sh -c '! grep -rq DEBUG src'")]
pub struct Args {
    /// The command to run in the copy of the tree, given as a program and its arguments
    #[arg(required = true, last = true, value_name = "COMMAND")]
    words: Vec<String>,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let Bisected { found, runs } = bisect(ui.workspace()?, &self.words)?;
        if let Some((layer, printed)) = &found {
            format!("With layer {layer}, {printed}")
                .lines()
                .for_each(|line| ui.say(line));
            ui.say(format!(
                "The command first fails with layer {layer}, which took {} to find. Run `patcher \
                layer show {layer}` to see that layer's changes.",
                count(runs, "run")
            ));
        }
        ui.field("layer", found.map(|(layer, _)| layer));
        ui.field("runs", runs);
        Ok(())
    }
}
