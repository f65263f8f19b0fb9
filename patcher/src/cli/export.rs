use std::path::{Path, PathBuf};

use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::ops::export;
use crate::ops::export::Alone;
use crate::sys::path;

/// Write the fork out as a tree, a quilt series, mail patches or git commits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher export tree ../copy
  patcher export series ../game/patches/series   then, in ../game: quilt push -a
  patcher export mailbox ../mail                 then, on the baseline: git am ../mail/*.patch
  patcher export mailbox ../fix --layer fix --no-markers
  patcher export git ../history                  the baseline, and a commit for each layer")]
pub struct Args {
    #[command(subcommand)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Target {
    /// Write the files that the layers make into a new folder
    Tree {
        #[arg(value_name = "DIR")]
        copy: PathBuf,
    },
    /// Write a quilt series, and beside it a patch for each layer
    Series { file: PathBuf },
    /// Write a mail patch for each layer, named NNNN-layer.patch
    Mailbox {
        dir: PathBuf,
        /// Write only this layer, against the bare baseline, as for a pull request upstream
        #[arg(long)]
        layer: Option<String>,
        /// Leave the fork's marker comments out of it
        #[arg(long, requires = "layer")]
        no_markers: bool,
    },
    /// Write a branch with a commit for each layer, into a new repository or one that exists
    Git {
        repo: PathBuf,
        /// The new branch [default: `main` in a new repository, else `patcher-export`]
        branch: Option<String>,
    },
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let patches = |folder: &Path, series: Option<&str>, alone: Option<Alone>| {
            let names = export::export_patches(&workspace, folder, series, alone)?;
            ui.say_some(names.iter().cloned(), "file");
            ui.say(format!("Exported {}.", count(names.len(), "layer")));
            ui.field("patches", names);
            Ok(())
        };
        match &self.target {
            Target::Tree { copy } => {
                let files = export::export_tree(&workspace, &ui.path(copy))?;
                ui.say(format!(
                    "Wrote {} to {}.",
                    count(files, "file"),
                    copy.display()
                ));
                ui.field("files", files);
                Ok(())
            }
            Target::Series { file } => {
                let path = ui.path(file);
                let is_folder = path::is_folder(&path)
                    || file.to_string_lossy().ends_with(std::path::is_separator);
                match path.parent().zip(path.file_name()).filter(|_| !is_folder) {
                    Some((folder, name)) => patches(folder, Some(&name.to_string_lossy()), None),
                    None => patches(&path, Some("series"), None),
                }
            }
            Target::Mailbox {
                dir,
                layer,
                no_markers,
            } => {
                let alone = layer.as_deref().map(|layer| Alone {
                    layer,
                    without_markers: *no_markers,
                });
                patches(&ui.path(dir), None, alone)
            }
            Target::Git { repo, branch } => {
                let branch = export::export_commits(&workspace, &ui.path(repo), branch.as_deref())?;
                let commits = count(branch.commits.len(), "commit");
                ui.say(format!(
                    "Wrote branch `{}`: {commits} on the baseline, {:.10}.",
                    branch.name, branch.base
                ));
                ui.field("branch", branch.name);
                ui.field("base", branch.base);
                ui.field("commits", branch.commits);
                Ok(())
            }
        }
    }
}
