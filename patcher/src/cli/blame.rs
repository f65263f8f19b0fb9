use std::path::PathBuf;

use serde_json::json;

use super::ui::Ui;
use crate::core::crash;
use crate::core::diagnostic::{Result, USAGE};
use crate::ops::blame::{Author, blame};

/// Show each line of a file with the layer that wrote it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher blame fork/src/world.rs")]
pub struct Args {
    /// A file of the tree
    file: PathBuf,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let setup = workspace.setup()?;
        let whole = || {
            USAGE
                .error("this is the tree's folder")
                .help("name a file in it")
        };
        let path = setup
            .path_in_tree(&ui.folder, &self.file)?
            .ok_or_else(whole)?;
        let lines = crash::working_on(|| self.file.display().to_string(), || blame(&setup, &path))?;
        fn label(author: &Author) -> &str {
            match author {
                Author::Baseline => "",
                Author::Layer(name) => name,
                Author::Tree => "(edited)",
            }
        }
        let width = lines
            .iter()
            .map(|(author, _)| label(author).chars().count())
            .max()
            .unwrap_or(0);
        let digits = lines.len().to_string().len();
        let mut objects = Vec::new();
        for (number, (author, line)) in (1..).zip(&lines) {
            let text = String::from_utf8_lossy(line);
            let text = text.trim_end_matches(['\r', '\n']);
            ui.say(format!(
                "{:width$} {number:>digits$} | {text}",
                label(author)
            ));
            let layer = if let Author::Layer(name) = author {
                Some(name)
            } else {
                None
            };
            objects
                .push(json!({ "layer": layer, "edited": *author == Author::Tree, "text": text }));
        }
        ui.field("lines", objects);
        Ok(())
    }
}
