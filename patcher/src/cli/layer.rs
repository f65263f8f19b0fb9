use serde_json::json;

use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::ops::layer;
use crate::ops::layer::{Listed, Position};
use crate::snapshot::setup::Setup;

/// Add, list, rename, reorder, remove or join layers
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher layer new light --summary \"Lock-free light updates\"
  patcher layer move light --before caves
  patcher layer squash fixes --into caves")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an empty layer, by default on top
    New {
        name: String,
        #[command(flatten)]
        position: PositionArgs,
        /// One line for its layer.toml
        #[arg(long, value_name = "TEXT")]
        summary: Option<String>,
    },
    /// List the layers, lowest first
    List,
    /// Rename a layer's folder, and the markers and settings that name it
    Rename { name: String, new_name: String },
    /// Move a layer, by default to the top, and refit the others
    Move {
        name: String,
        #[command(flatten)]
        position: PositionArgs,
    },
    /// Remove a layer, and refit those above it
    Remove {
        name: String,
        /// Drop the changes that it holds, after saving its files under .patcher/
        #[arg(long)]
        force: bool,
    },
    /// Join a layer's changes to another's
    Squash {
        name: String,
        /// The layer that takes them [default: the one below]
        #[arg(long, value_name = "LAYER")]
        into: Option<String>,
    },
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct PositionArgs {
    /// Put it directly below this layer
    #[arg(long, value_name = "LAYER")]
    before: Option<String>,
    /// Put it directly above this layer
    #[arg(long, value_name = "LAYER")]
    after: Option<String>,
}

impl PositionArgs {
    fn position(&self) -> Position<'_> {
        self.before
            .as_deref()
            .map(Position::Before)
            .or(self.after.as_deref().map(Position::After))
            .unwrap_or(Position::Top)
    }
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = &ui.workspace()?;
        let plan = match &self.action {
            Action::List => return list(ui, &workspace.setup()?),
            Action::New {
                name,
                position,
                summary,
            } => layer::new(workspace, name, &position.position(), summary.as_deref())?,
            Action::Rename { name, new_name } => layer::rename(workspace, name, new_name)?,
            Action::Move { name, position } => {
                layer::reorder(workspace, name, &position.position())?
            }
            Action::Squash { name, into } => layer::squash(workspace, name, into.as_deref())?,
            Action::Remove { name, force } => {
                let (plan, saved) = layer::remove(workspace, name, *force)?;
                saved.iter().for_each(|folder| {
                    ui.say(format!(
                        "Saved the layer's files in {folder}/; `patcher undo` brings it back."
                    ))
                });
                ui.field("saved", saved);
                plan
            }
        };
        let folders: Vec<&str> = plan.iter().map(|planned| planned.folder.as_str()).collect();
        ui.say(format!("The layers are now {}.", folders.join(", ")));
        if !matches!(self.action, Action::New { .. } | Action::Move { .. }) {
            ui.say("Run `patcher bootstrap` to bring the tree up to date.");
        }
        ui.field(
            "layers",
            plan.iter()
                .map(|planned| json!({ "name": planned.folder.name(), "folder": planned.folder.as_str() }))
                .collect::<Vec<_>>(),
        );
        Ok(())
    }
}

fn list(ui: &Ui, setup: &Setup) -> Result<()> {
    let layers = layer::list(setup)?;
    let width = layers
        .iter()
        .map(|layer| layer.folder.name().chars().count())
        .max()
        .unwrap_or(0);
    let mut objects = Vec::new();
    for Listed {
        folder,
        files,
        info,
        is_default,
    } in layers
    {
        let flags = [(is_default, "[default] "), (info.frozen, "[frozen] ")]
            .map(|(is_set, flag)| if is_set { flag } else { "" })
            .concat();
        let summary = info.summary.as_deref().unwrap_or_default();
        ui.say(
            format!(
                "{:width$}  {:>9}  {flags}{summary}",
                folder.name(),
                count(files, "file")
            )
            .trim_end(),
        );
        objects.push(json!({
            "name": folder.name(), "folder": folder.as_str(), "files": files, "summary": info.summary,
            "requires": info.requires, "frozen": info.frozen, "default": is_default,
        }));
    }
    ui.field("layers", objects);
    Ok(())
}
