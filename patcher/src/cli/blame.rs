use serde_json::json;

use super::ui::Ui;
use crate::core::crash;
use crate::core::diagnostic::{Result, USAGE, count};
use crate::core::place::Place;
use crate::ops::blame::{Author, blame};

/// Show each line of a file with the layer that wrote it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher blame fork/src/world.rs
  patcher blame fork/src/world.rs:40-60")]
pub struct Args {
    /// A file in the tree, or a range of its lines such as `fork/a.rs:10-20`
    file: String,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let setup = workspace.setup()?;
        let whole = || {
            USAGE
                .error(format!(
                    "`{}` is the whole tree, but `patcher blame` shows only one file",
                    self.file
                ))
                .help("pass the path of a file inside the tree")
        };
        let Place { path, lines: named } = setup.place(&ui.folder, &self.file)?;
        let path = path.ok_or_else(whole)?;
        let all = crash::working_on(|| self.file.clone(), || blame(&setup, &path))?;
        let first = named.as_ref().map_or(0, |named| named.start);
        if named.is_some() && first >= all.len() {
            let message = format!(
                "`{}` is past the end of the file, which has {}",
                self.file,
                count(all.len(), "line")
            );
            return Err(USAGE
                .error(message)
                .help("use the line numbers that the file has in the tree now")
                .into());
        }
        let lines = &all[first..named.map_or(all.len(), |named| named.end.min(all.len()))];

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
        let digits = (first + lines.len()).to_string().len();
        let mut objects = Vec::new();
        for (number, (author, line)) in (first + 1..).zip(lines) {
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
                .push(json!({ "line": number, "layer": layer, "edited": *author == Author::Tree, "text": text }));
        }
        ui.field("lines", objects);
        Ok(())
    }
}
