use std::path::PathBuf;

use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::folder::Folder;
use crate::ops::adopt::{Compared, Layout, ORIGINALS, Options, adopt};
use crate::sys::path;
use crate::sys::path::with_slashes;

/// Convert the patches of an existing fork in this folder, so that the patcher can manage them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher adopt --compare src/tModLoader
  patcher adopt --baseline decompiled --compare src/minecraft --tree src/minecraft
  patcher adopt --baseline Api=../api --baseline Game=decompiled --public Api

The fork can be laid out like Stratum, Paper, a Paper fork or tModLoader, or it can consist of
folders of mail patches, such as `git format-patch` writes.")]
pub struct Args {
    /// Write nothing unless the result matches this tree, which your old scripts generated (pass
    /// `.` to look for each project where the scripts put it)
    #[arg(long, value_name = "TREE")]
    compare: Option<PathBuf>,
    /// Use DIR as the game's unchanged source, and put its files in the tree's folder MOUNT (can be
    /// repeated)
    #[arg(long, value_name = "[MOUNT=]DIR")]
    baseline: Vec<String>,
    /// Get the game's unchanged source from this git repository
    #[arg(
        long,
        value_name = "URL",
        requires = "rev",
        conflicts_with = "baseline"
    )]
    git: Option<String>,
    /// The commit, tag or branch to use with --git
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// Declare that a baseline's source may be published, where NAME is the last part of its MOUNT
    /// or DIR
    #[arg(long, value_name = "NAME")]
    public: Vec<String>,
    /// The word in the fork's marker comments, if it is not the usual word for the layout (can be
    /// repeated)
    #[arg(long)]
    tag: Vec<String>,
    /// The folder to generate the tree in [default: fork]
    #[arg(long, value_name = "DIR")]
    tree: Option<String>,
    /// The kind of fork that this is, in case it is not detected correctly
    #[arg(long)]
    layout: Option<Layout>,
    /// The order of tModLoader's layers, lowest first, in case the patches' headers do not show it
    #[arg(long, value_name = "LAYERS", value_delimiter = ',')]
    order: Vec<String>,
    /// Make the tree a git repository, with one commit for each layer
    #[arg(long)]
    git_in_tree: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let options = Options {
            layout: self.layout,
            baselines: self.baseline.clone(),
            public: self.public.clone(),
            tags: self.tag.clone(),
            tree: self.tree.clone(),
            order: self.order.clone(),
            git_in_tree: self.git_in_tree,
            git: self.git.clone().zip(self.rev.clone()),
            compare: self
                .compare
                .as_ref()
                .map(|tree| (ui.path(tree), with_slashes(tree))),
        };
        let done = adopt(
            &path::enter(&ui.folder)?,
            &options,
            &ui.command,
            &ui.feedback,
        )?;
        let layers = list_some(done.layers.iter().map(Folder::name));
        ui.say(format!(
            "Adopted {}'s layout as {}: {layers}.",
            done.layout.name(),
            count(done.layers.len(), "layer")
        ));
        if !done.baselines.is_empty() {
            ui.say(format!(
                "The game's unchanged source is in {}.",
                list_some(&done.baselines)
            ));
        }
        if !done.passed_over.is_empty() {
            ui.say(format!(
                "Skipped the folders that are not layers: {}.",
                list_some(&done.passed_over)
            ));
        }
        ui.say(format!("Kept {} unchanged.", count(done.kept, "file")));
        if !done.set_aside.is_empty() {
            let (number, paths) = (
                count(done.set_aside.len(), "file"),
                list_some(&done.set_aside),
            );
            ui.say(format!(
                "Converted {number}: {paths}. The originals are in {ORIGINALS}/."
            ));
        }
        super::lock::say_excuses(ui, &done.excuses);
        ui.say(match done.compared {
            None => "The result was not compared with the old tree.".to_owned(),
            Some(Compared { files, restyled: 0 }) => format!(
                "Compared {}, and the result matches the old tree.",
                count(files, "file")
            ),
            Some(Compared { files, restyled }) => format!(
                "Compared {}, and the result has the same text as the old tree. In {restyled} of them, the \
                 byte order mark or line ends now follow the baseline instead.",
                count(files, "file")
            ),
        });
        ui.say("Next, run `patcher bootstrap`.");
        ui.field("layout", done.layout);
        ui.field(
            "layers",
            done.layers.iter().map(Folder::as_str).collect::<Vec<_>>(),
        );
        ui.field(
            "passed_over",
            done.passed_over
                .iter()
                .map(Folder::as_str)
                .collect::<Vec<_>>(),
        );
        ui.field("set_aside", done.set_aside);
        ui.field("compared", done.compared.map(|compared| compared.files));
        Ok(())
    }
}
