use std::path::PathBuf;

use serde_json::json;

use super::ui::Ui;
use crate::diagnostic::{Result, USAGE};
use crate::fork::inspect::Author;
use crate::model::path::TreePath;
use crate::settings::folder::real_path;

/// Show each line of a file with the layer that wrote it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher blame fork/src/world.rs")]
pub struct Args {
    /// A file of the tree
    file: PathBuf,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let fork = ui.fork()?;
        let file = real_path(&ui.path(&self.file));
        let inside = file.strip_prefix(real_path(&fork.tree_folder())).ok().and_then(|path| path.to_str());
        let path = inside
            .and_then(|path| TreePath::parse(&path.replace(std::path::MAIN_SEPARATOR, "/")).ok())
            .ok_or_else(|| {
                USAGE
                    .error(format!("`{}` is not in the tree", self.file.display()))
                    .help(format!("name a file in `{}/`, by its path from the current folder", fork.settings.tree))
            })?;
        let lines = fork.blame(&path)?;
        fn label(author: &Author) -> &str {
            match author {
                Author::Baseline => "",
                Author::Layer(name) => name,
                Author::Tree => "(edited)",
            }
        }
        let width = lines.iter().map(|(author, _)| label(author).chars().count()).max().unwrap_or(0);
        let digits = lines.len().to_string().len();
        let mut objects = Vec::new();
        for (number, (author, line)) in (1..).zip(&lines) {
            let text = String::from_utf8_lossy(line);
            let text = text.trim_end_matches(['\r', '\n']);
            ui.say(format!("{:width$} {number:>digits$} | {text}", label(author)));
            let layer = if let Author::Layer(name) = author { Some(name) } else { None };
            objects.push(json!({ "layer": layer, "edited": *author == Author::Tree, "text": text }));
        }
        ui.field("lines", objects);
        Ok(())
    }
}
