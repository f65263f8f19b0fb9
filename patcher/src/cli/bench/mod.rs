//! `patcher bench`: its arguments, its JSON, and the choice of output format.

mod table;
mod text;

use serde_json::{Value, json};

use super::ui::Ui;
use crate::core::diagnostic::Result;
use crate::ops::bench::report::Measure;
use crate::ops::bench::statistics::Summary;
use crate::ops::bench::{Comparison, bench};
use crate::snapshot::settings::checks::bench::MOST_RUNS;

/// Run a benchmark in clean copies to compare the fork with the game, or two versions of the fork
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher bench                                  compare the fork with the unchanged game
  patcher bench --layer caves                    measure the effect of the layer `caves`
  patcher bench main...topic --format markdown   measure a branch for a pull request

The benchmark is the command under [checks.bench] in patcher.toml. A run is stopped after the
timeout that is set there, which is 600 seconds by default. Measuring a revision runs its code
with your user account's permissions.")]
pub struct Args {
    /// The old git revision, or A...B to compare B with the commit where it branched from A (this
    /// runs the code of both revisions)
    #[arg(value_name = "A")]
    old: Option<String>,
    /// The new git revision [default: the layers as they are on disk]
    #[arg(value_name = "B")]
    new: Option<String>,
    /// Compare the fork just before this layer is applied with the fork just after
    #[arg(long, conflicts_with = "old")]
    layer: Option<String>,
    /// Run each version this many times, instead of the number in patcher.toml
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_RUNS)))]
    runs: Option<u32>,
    /// Print the report in this format
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Markdown to paste into a pull request
    Markdown,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let comparison = match (&self.old, &self.layer) {
            (Some(old), _) => Comparison::Revisions {
                old,
                new: self.new.as_deref(),
            },
            (None, Some(layer)) => Comparison::Layer(layer),
            (None, None) => Comparison::Fork,
        };
        let report = bench(ui.workspace()?, &comparison, self.runs)?;
        ui.field("command", &report.command);
        ui.field("settings_of", &report.settings_of);
        ui.field("before", &report.sides.before);
        ui.field("after", &report.sides.after);
        ui.field("machine", &report.machine);
        ui.field("measures", Vec::from_iter(report.measures.iter().map(json)));
        ui.field("same", &report.same);
        match self.format {
            Some(Format::Markdown) => ui.write(text::markdown(&report).as_bytes()),
            None => text::plain(&report).iter().for_each(|line| ui.say(line)),
        }
        Ok(())
    }
}

fn json(measure: &Measure) -> Value {
    let summary = Summary::of(measure);
    json!({
        "name": measure.name,
        "before": measure.runs.before,
        "after": measure.runs.after,
        "mean": summary.mean,
        "deviation": summary.deviation,
        "ratio": summary.ratio,
        "within_noise": summary.is_within_noise,
    })
}
