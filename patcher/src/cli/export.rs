use std::path::{Path, PathBuf};

use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::ops::export;
use crate::ops::export::Alone;
use crate::sys::path;

/// Export the fork as a copy of the tree, a quilt series, mail patches or git commits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher export tree ../copy
  patcher export series ../game/patches/series   then, in ../game: quilt push -a
  patcher export mailbox ../mail                 then, on the baseline: git am ../mail/*.patch
  patcher export mailbox ../fix --layer fix --no-markers
  patcher export git ../history                  write the baseline and a commit for each layer")]
pub struct Args {
    #[command(subcommand)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Target {
    /// Write the baseline, with the layers applied, into a new folder
    Tree {
        /// The folder to create
        #[arg(value_name = "DIR")]
        copy: PathBuf,
    },
    /// Write a quilt series file, with one patch for each layer in the same folder
    Series {
        /// The series file to write, or the folder to write it into
        file: PathBuf,
    },
    /// Write a mail patch for each layer, named NNNN-layer.patch
    Mailbox {
        /// The folder to write the patches into
        dir: PathBuf,
        /// Export only this layer, as a patch against the unchanged game that you can send upstream
        #[arg(long)]
        layer: Option<String>,
        /// Leave the fork's marker comments out of the patch
        #[arg(long, requires = "layer")]
        no_markers: bool,
    },
    /// Write a git branch with one commit for each layer
    Git {
        /// The repository to write into, which can be new or already exist
        repo: PathBuf,
        /// The name of the new branch [default: `main` in a new repository, otherwise `patcher-export`]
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
                    "Wrote the branch `{}`, which has {commits} on top of the baseline's commit {:.10}.",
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
