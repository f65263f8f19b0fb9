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

/// Take in an edited copy of the tree, a quilt series, mail patches or git commits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher import tree ../edited           route its differences, as an extract does
  patcher import series debian/patches/series
  patcher import mailbox ../outgoing      a layer for each mail in the folder
  patcher import git ../game v1.2..mine   a layer for each commit
  patcher import git ../game v1.2..mine --squash NAME")]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Send the differences between a folder and the generated tree to the layers
    Tree {
        #[arg(value_name = "DIR")]
        copy: PathBuf,
        #[command(flatten)]
        routing: RoutingArgs,
        /// Import although that undoes the layers' work, or the text looks like conflict markers
        #[arg(long)]
        force: bool,
    },
    /// Add a layer for each patch of a quilt series
    Series {
        file: PathBuf,
        /// Drop this many leading parts of each path, where the series does not say
        #[arg(short = 'p', value_name = "N", default_value_t = 1)]
        strip: usize,
        #[command(flatten)]
        layers: LayerArgs,
    },
    /// Add a layer for each mail in an mbox, or in a folder of patch files
    Mailbox {
        path: PathBuf,
        /// Drop this many leading parts of each path
        #[arg(short = 'p', value_name = "N", default_value_t = 1)]
        strip: usize,
        #[command(flatten)]
        layers: LayerArgs,
    },
    /// Add a layer for each commit of a range, or one for all of them
    Git {
        repo: PathBuf,
        /// BASE..TIP, or BASE for all commits since it
        range: String,
        /// Take the sum of the commits as one layer of this name, and excuse its unmarked changes
        #[arg(long, value_name = "NAME")]
        squash: Option<String>,
        #[command(flatten)]
        layers: LayerArgs,
    },
}

#[derive(clap::Args)]
struct LayerArgs {
    /// The folder of the tree that the patches' paths start from
    #[arg(long, value_name = "DIR", value_parser = |text: &str| TreePath::parse(Folder::new(text).as_str()).map_err(|why| format!("the path {why}")))]
    directory: Option<TreePath>,
    /// Give each unmarked change a marker with this reason
    #[arg(long, value_name = "REASON")]
    add_markers: Option<String>,
    /// Import although a patch names a change that it lacks, or seems to be applied already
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
            ui.say(format!("The branch changed the line ends of {}, so `exact` in patcher.toml now lists them.", list_some(exact)));
        }
        tree::show_changes(ui, &report, false);
        let layers = imported.iter().map(
            |layer| json!({ "name": layer.folder.name(), "folder": layer.folder.as_str(), "source": layer.source }),
        );
        ui.field("layers", layers.collect::<Vec<_>>());
        Ok(())
    }
}
