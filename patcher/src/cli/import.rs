use std::path::PathBuf;

use serde_json::json;

use super::extract::{RoutingArgs, show};
use super::tree;
use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::exchange::apply::Incoming;
use crate::core::folder::Folder;
use crate::core::path::TreePath;
use crate::ops::import::WholeFork;
use crate::ops::import::{ImportedPatches, Options, read_squashed, with_likely_cause};
use crate::ops::import::{import_patches, import_tree, read_commits};
use crate::sys::git::log::Branch;
use crate::sys::path::with_slashes;
use crate::workspace::intake::files::{download_mailbox, read_mailbox, read_series};
use crate::workspace::routing::RoutingOptions;

/// Import changes from an edited copy of the tree, a quilt series, mail patches or git commits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher import tree ../edited           extract the edits that were made in that copy
  patcher import series debian/patches/series
  patcher import mailbox ../outgoing      add a layer for each mail in the folder
  patcher import git ../game v1.2..mine   add a layer for each commit
  patcher import git ../game v1.2..mine --squash NAME")]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Turn the edits in a copy of the tree into patches, as `extract-patches` does for the tree itself
    Tree {
        /// The folder with the edited copy
        #[arg(value_name = "DIR")]
        copy: PathBuf,
        #[command(flatten)]
        routing: RoutingArgs,
        /// Import even if doing so undoes changes in the layers, or if some lines look like
        /// conflict markers
        #[arg(long)]
        force: bool,
    },
    /// Add a layer for each patch of a quilt series
    Series {
        /// The series file, which lists the patches
        file: PathBuf,
        /// Remove this many leading parts from each path, unless the series file gives a number
        #[arg(short = 'p', value_name = "N", default_value_t = 1)]
        strip: usize,
        #[command(flatten)]
        layers: LayerArgs,
    },
    /// Add a layer for each mail patch in an mbox file or a folder
    Mailbox {
        /// The mbox file, the folder of patch files, or a URL to download the mail from
        path: PathBuf,
        /// Remove this many leading parts from each path
        #[arg(short = 'p', value_name = "N", default_value_t = 1)]
        strip: usize,
        #[command(flatten)]
        layers: LayerArgs,
    },
    /// Add a layer for each commit in a range, or a single layer for the whole range
    Git {
        /// The git repository that contains the commits
        repo: PathBuf,
        /// The commits to import, written as BASE..TIP, or as BASE for every commit after BASE
        range: String,
        /// Combine the commits into one layer with this name, and accept its changes without markers
        #[arg(long, value_name = "NAME")]
        squash: Option<String>,
        #[command(flatten)]
        layers: LayerArgs,
    },
}

#[derive(clap::Args)]
struct LayerArgs {
    /// Treat the paths in the patches as relative to this folder of the tree
    #[arg(long, value_name = "DIR", value_parser = |text: &str| TreePath::parse(Folder::new(text).as_str()).map_err(|why| format!("the path {why}")))]
    directory: Option<TreePath>,
    /// Add a marker comment with this reason to each change that needs one
    #[arg(long, value_name = "REASON")]
    add_markers: Option<String>,
    /// Import even if some of a patch's changes would be missing, or if it seems to be applied already
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let (mut branch, mut whole_fork) = (None, None);
        let (patches, layers) = match &self.source {
            Source::Tree {
                copy,
                routing,
                force,
            } => {
                let options = RoutingOptions {
                    force: *force,
                    ..routing.options()
                };
                show(
                    ui,
                    &import_tree(&workspace, &ui.path(copy), &with_slashes(copy), &options)?,
                    false,
                );
                return Ok(());
            }
            Source::Series {
                file,
                strip,
                layers,
            } => (
                read_series(&ui.path(file), &with_slashes(file), *strip)?,
                layers,
            ),
            Source::Mailbox {
                path,
                strip,
                layers,
            } => {
                let name = path.to_string_lossy();
                let mails = if name.starts_with("https://") || name.starts_with("http://") {
                    download_mailbox(&name, &workspace.store, &ui.feedback)?
                } else {
                    read_mailbox(&ui.path(path), &with_slashes(path), &ui.feedback)?
                };
                (
                    mails
                        .into_iter()
                        .map(|mail| Incoming {
                            strip: *strip,
                            ..mail
                        })
                        .collect(),
                    layers,
                )
            }
            Source::Git {
                repo,
                range,
                squash,
                layers,
            } => {
                let branch = branch.insert(Branch::open(&ui.path(repo), range)?);

                let patches = match squash {
                    Some(name) => {
                        let (patch, restyled) = read_squashed(branch, name, &ui.feedback)?;
                        let restyled = restyled
                            .into_iter()
                            .map(|path| path.mounted_at(layers.directory.as_ref()));
                        whole_fork = Some(WholeFork {
                            name: name.clone(),
                            restyled: restyled.collect(),
                        });
                        vec![patch]
                    }
                    None => read_commits(branch, &ui.feedback)?,
                };
                (patches, layers)
            }
        };
        let patches = patches.into_iter().map(|patch| Incoming {
            directory: layers.directory.clone(),
            ..patch
        });
        let options = Options {
            add_markers: layers.add_markers.as_deref(),
            force: layers.force,
            whole_fork,
        };
        let done =
            import_patches(&workspace, patches.collect(), &options).map_err(
                |failure| match &branch {
                    Some(branch) => with_likely_cause(failure, &workspace, branch),
                    None => failure,
                },
            );
        let ImportedPatches {
            layers: imported,
            tree: report,
            excuses,
            exact,
        } = done?;
        ui.say_some(
            imported
                .iter()
                .map(|layer| format!("{}  from {}", layer.folder, layer.source)),
            "layer",
        );
        ui.say(format!("Added {}.", count(imported.len(), "layer")));
        super::lock::say_excuses(ui, &excuses);
        if !exact.is_empty() {
            ui.say(format!(
                "The branch changed the line ends of {}, so the `exact` setting in patcher.toml \
                now keeps those line ends.",
                list_some(exact)
            ));
        }
        tree::show_changes(ui, &report, false);
        let layers = imported.iter().map(
            |layer| json!({ "name": layer.folder.name(), "folder": layer.folder.as_str(), "source": layer.source }),
        );
        ui.field("layers", layers.collect::<Vec<_>>());
        Ok(())
    }
}
