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

/// Measure the fork against its baseline, or a change against its base, in clean copies
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher bench                                  the baseline against the fork
  patcher bench --layer caves                    the layers below `caves` against those up to it
  patcher bench main...topic --format markdown   a branch against its base, for a pull request

It runs the command under [checks.bench] in patcher.toml, and stops a run after that table's
timeout, which is 600 s by default. Measuring a revision runs its code with your rights.")]
pub struct Args {
    /// The old git revision; or A...B, for B against its merge base with A. This runs their code
    #[arg(value_name = "A")]
    old: Option<String>,
    /// The new revision [default: the working copy's layers]
    #[arg(value_name = "B")]
    new: Option<String>,
    /// Compare the layers below this one with those up to it
    #[arg(long, conflicts_with = "old")]
    layer: Option<String>,
    /// Run each side this often, whatever the settings say
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_RUNS)))]
    runs: Option<u32>,
    /// Print the report in this form
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a pull request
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
