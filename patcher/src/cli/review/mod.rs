//! `patcher review`: its arguments, its JSON, and the choice of output format.

mod html;
mod page_data;
mod pairing;
mod text;
mod word_diff;
mod wording;

use std::path::PathBuf;

use serde_json::{Value, json};

use super::status::write_diff;
use super::ui::Ui;
use crate::core::diagnostic::Result;
use crate::ops::review::changes::Review;
use crate::ops::review::{self, Extent};
use crate::sys::write;

/// Show how the code differs between two git revisions of the fork, layer by layer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher review                                    Compare your patches with the last commit
  patcher review main...topic --html review.html    Write a page for reviewing the branch `topic`
  patcher review v1 v2 --stat --format markdown     List the changed files, without any source

A review never runs code from the revisions that it compares.")]
pub struct Args {
    /// The old git revision. Write A...B to see what B has changed since it branched from A
    #[arg(value_name = "A", default_value = "HEAD")]
    old: String,
    /// The new git revision. Without it, the patches that are on disk now are the new side
    #[arg(value_name = "B")]
    new: Option<String>,
    /// List the changed files and count their changed lines, without showing any source
    #[arg(long)]
    stat: bool,
    /// Print the review in this format
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the review to this file, as a web page that works without a network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Put the whole of each changed file in the page, even if the game's source may not be published
    #[arg(long, requires = "html", conflicts_with = "stat")]
    whole_files: bool,
    /// The folder with the old version of the game, for reviewing an update of a game that git ignores
    #[arg(long, value_name = "DIR")]
    old_baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Markdown, for a comment on a pull request
    Markdown,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let extent = match self.html {
            Some(_) if self.whole_files => Extent::WholeFiles,
            Some(_) if !self.stat => Extent::Page,
            _ => Extent::Hunks,
        };
        let mut review = review::review(
            &ui.workspace()?.setup()?,
            &self.old,
            self.new.as_deref(),
            self.old_baseline
                .as_ref()
                .map(|folder| ui.path(folder))
                .as_deref(),
            extent,
        )?;
        if self.stat {
            review.drop_source();
        }
        if let Some(file) = &self.html {
            let path = ui.path(file);
            write::overwrite(&path, html::render(&review).as_bytes())?;
        }
        ui.field("old", &review.old);
        ui.field("new", &review.new);
        ui.field("baseline", &review.baseline);
        ui.field("settings_changed", review.settings_changed);
        ui.field("settings", &review.settings);
        if let Some(quoted) = &review.quoted {
            ui.field("quoted", quoted);
        }
        if ui.json {
            ui.field("layers", layers(&review));
            ui.field("update", update(&review));
        }
        match (self.format, &self.html) {
            (Some(Format::Markdown), _) => ui.write(text::markdown(&review).as_bytes()),
            (None, Some(file)) => {
                ui.say(format!(
                    "Wrote {}: {}",
                    file.display(),
                    wording::summary(&review)
                ));
                for sentence in wording::losses(&review)
                    .into_iter()
                    .map(|(_, sentence)| sentence)
                    .chain(wording::quoted(&review))
                {
                    ui.say(sentence);
                }
            }
            (None, None) => write_diff(ui, text::plain(&review).as_bytes()),
        }
        Ok(())
    }
}

/// Returns the JSON field `layers`: each layer's changed files.
fn layers(review: &Review) -> Vec<Value> {
    let changed = review.layers.iter().filter_map(|layer| {
        let files: Vec<_> = layer.files.iter().filter(|file| file.is_changed).collect();
        (!files.is_empty())
            .then(|| json!({ "name": layer.name, "mod": layer.is_mod, "files": files }))
    });
    changed.collect()
}

/// Returns the JSON field `update`: each file in which upstream's changes overlap a layer's.
fn update(review: &Review) -> Vec<Value> {
    let overlapping = review.layers.iter().flat_map(|layer| {
        let files = layer.files.iter().filter(|file| !file.overlaps.is_empty());
        files.map(|file| json!({ "layer": layer.name, "mod": layer.is_mod, "path": file.path, "places": file.overlaps }))
    });
    overlapping.collect()
}
