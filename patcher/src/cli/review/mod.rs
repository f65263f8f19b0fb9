mod colours;
mod html;
mod text;

use std::path::PathBuf;

use super::status::write_diff;
use super::ui::Ui;
use crate::core::diagnostic::Result;
use crate::ops::review::{self};
use crate::sys::write;

/// Show how the generated code changed between two revisions, by layer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher review HEAD                                 what your extracted work changes
  patcher review main...topic --html review.html      a pull request, side by side
  patcher review v1 v2 --stat --format markdown       the files, and none of their source

It runs none of a revision's code.")]
pub struct Args {
    /// The old git revision; or A...B, for B against its merge base with A
    #[arg(value_name = "A")]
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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a pull request
    Markdown,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let mut review = review::review(&ui.workspace()?.setup()?, &self.old, self.new.as_deref())?;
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
        ui.field("layers", &review.layers);
        match (self.format, &self.html) {
            (Some(Format::Markdown), _) => ui.write(text::markdown(&review).as_bytes()),
            (None, Some(file)) => ui.say(format!("Wrote {}: {}", file.display(), review.summary())),
            (None, None) => write_diff(ui, text::plain(&review).as_bytes()),
        }
        Ok(())
    }
}
