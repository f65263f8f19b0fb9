use std::path::PathBuf;

use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::folder::Folder;
use crate::ops::adopt::{Compared, Layout, ORIGINALS, Options, adopt};
use crate::sys::path;
use crate::sys::path::with_slashes;

/// Take over the fork in this folder from the scripts of Stratum, Paper, a Paper fork or tModLoader, or from folders of mail
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher adopt --compare src/tModLoader
  patcher adopt --baseline vanilla --compare src/minecraft --tree src/minecraft
  patcher adopt --baseline Api=../api --baseline Game=decompiled --public Api")]
pub struct Args {
    /// Write nothing unless the result is this tree, which the old scripts made; `.` finds each project where they left it
    #[arg(long, value_name = "TREE")]
    compare: Option<PathBuf>,
    /// The pristine source, and where it lands in the tree; repeat it for several
    #[arg(long, value_name = "[MOUNT=]DIR")]
    baseline: Vec<String>,
    /// The repository of the pristine source
    #[arg(
        long,
        value_name = "URL",
        requires = "rev",
        conflicts_with = "baseline"
    )]
    git: Option<String>,
    /// Its commit, tag or branch
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// A baseline whose text may be published, by the last part of its mount or folder
    #[arg(long, value_name = "NAME")]
    public: Vec<String>,
    /// The word in the fork's markers, if not the layout's own; repeat it for several
    #[arg(long)]
    tag: Vec<String>,
    /// Where the tree is to be generated [default: fork]
    #[arg(long, value_name = "DIR")]
    tree: Option<String>,
    /// The layout, if it is not detected rightly
    #[arg(long)]
    layout: Option<Layout>,
    /// tModLoader's layers, lowest first, if their headers do not tell
    #[arg(long, value_name = "LAYERS", value_delimiter = ',')]
    order: Vec<String>,
    /// Keep the tree a git repository, with a commit for each layer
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
                "The pristine source is in {}.",
                list_some(&done.baselines)
            ));
        }
        if !done.passed_over.is_empty() {
            ui.say(format!(
                "Passed over what is no layer: {}.",
                list_some(&done.passed_over)
            ));
        }
        ui.say(format!("Kept {} byte for byte.", count(done.kept, "file")));
        if !done.set_aside.is_empty() {
            let (number, paths) = (
                count(done.set_aside.len(), "file"),
                list_some(&done.set_aside),
            );
            ui.say(format!(
                "Converted {number}, whose originals are now in {ORIGINALS}/: {paths}."
            ));
        }
        super::lock::say_excuses(ui, &done.excuses);
        ui.say(match done.compared {
            None => "The result was not compared with the old tree.".to_owned(),
            Some(Compared { files, restyled: 0 }) => format!("The result is the old tree: {}.", count(files, "file")),
            Some(Compared { files, restyled }) => format!(
                "The result has the old tree's text: {}, {restyled} of them with the baseline's BOM or line ends instead.",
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
