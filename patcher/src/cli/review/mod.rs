//! `patcher review`: its arguments, its JSON, and the choice of output format.

mod html;
mod page_data;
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

/// Show how the generated code changed between two revisions, by layer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher review                                      what your extracted work changes
  patcher review main...topic --html review.html      a pull request, side by side
  patcher review v1 v2 --stat --format markdown       the files, and none of their source

It runs none of a revision's code.")]
pub struct Args {
    /// The old git revision; or A...B, for B against its merge base with A
    #[arg(value_name = "A", default_value = "HEAD")]
    old: String,
    /// The new revision [default: the working copy's layers]
    #[arg(value_name = "B")]
    new: Option<String>,
    /// List the files with their numbers of lines, and show no source
    #[arg(long)]
    stat: bool,
    /// Print the review in this form
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the review to this file, as one page that needs no other
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Let the page show all of each file as context, also of a baseline that is not public
    #[arg(long, requires = "html", conflicts_with = "stat")]
    whole_files: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a pull request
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
        if ui.json {
            ui.field("layers", layers(&review));
            ui.field("update", update(&review));
        }
        match (self.format, &self.html) {
            (Some(Format::Markdown), _) => ui.write(text::markdown(&review).as_bytes()),
            (None, Some(file)) => ui.say(format!(
                "Wrote {}: {}",
                file.display(),
                wording::summary(&review)
            )),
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
