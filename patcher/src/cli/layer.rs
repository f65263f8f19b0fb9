use regex::bytes::Regex;
use serde_json::json;

use super::status::write_diff;
use super::ui::Ui;
use super::{extract, tree};
use crate::core::diagnostic::{Result, count};
use crate::core::patch::{ReadableDiff, Sign};
use crate::ops::layer;
use crate::ops::layer::{Listed, Position, Removal, Removed};
use crate::snapshot::setup::Setup;
use crate::workspace::routing::Extracted;

/// Of layers, in one sentence.
const MOST_NAMED: usize = 12;

/// Add, show, rename, reorder, remove or combine layers, and move changes between them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher layer new light --summary \"Lock-free light updates\"
  patcher layer show light --stat
  patcher layer take fork/src/cave.rs:40-52 --into caves
  patcher layer take --grep '(?i)cave' --into caves
  patcher layer move light --before caves
  patcher layer squash fixes --into caves")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an empty layer, which goes on top unless you choose a position
    New {
        /// The name of the new layer
        name: String,
        #[command(flatten)]
        position: PositionArgs,
        /// Describe the layer in one line, which is saved in its layer.toml
        #[arg(long, value_name = "TEXT")]
        summary: Option<String>,
    },
    /// List the layers in the order in which they are applied, lowest first
    List,
    /// Show a layer's description, followed by all of its changes as one diff
    Show {
        /// The layer to show
        name: String,
        /// Show only the changes in this file, folder or range of lines (such as `fork/a.rs:10-20`)
        #[arg(value_name = "PLACE")]
        places: Vec<String>,
        /// Show how many lines each file gains and loses, instead of the diff
        #[arg(long)]
        stat: bool,
    },
    /// Move some changes out of their layer and into another layer or mod
    Take {
        /// The file, folder or lines (such as `fork/a.rs:10-20`) whose changes you want to move
        #[arg(required_unless_present = "grep", value_name = "PLACE")]
        places: Vec<String>,
        /// Move only the changes that add or remove a line matching this regular expression
        #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
        grep: Option<Regex>,
        /// The layer or mod to move the changes into
        #[arg(long, value_name = "LAYER")]
        into: String,
        /// Move only the changes that are now in this layer
        #[arg(long, value_name = "LAYER")]
        from: Option<String>,
    },
    /// Rename a layer, and update its folder and the markers and settings that mention it
    Rename {
        /// The layer to rename
        name: String,
        /// The layer's new name
        new_name: String,
    },
    /// Move a layer to the top or to a position that you choose, and adjust the other layers' patches
    Move {
        /// The layer to move
        name: String,
        #[command(flatten)]
        position: PositionArgs,
    },
    /// Remove a layer, and adjust the patches of the layers above it
    Remove {
        /// The layer to remove
        name: String,
        /// Remove the layer even if it contains changes, after saving its files under .patcher/
        #[arg(long)]
        force: bool,
        /// Work like --force, and write conflict markers into the tree where other layers depend on
        /// the removed changes
        #[arg(long)]
        conflicts: bool,
    },
    /// Combine two layers by merging one into the other
    Squash {
        /// The layer to merge into another layer
        name: String,
        /// The layer that receives the changes [default: the layer below]
        #[arg(long, value_name = "LAYER")]
        into: Option<String>,
    },
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct PositionArgs {
    /// Put the layer directly below LAYER, so that it is applied earlier
    #[arg(long, value_name = "LAYER")]
    before: Option<String>,
    /// Put the layer directly above LAYER, so that it is applied later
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
            Action::Show { name, places, stat } => {
                return show(ui, &workspace.setup()?, name, places, *stat);
            }
            Action::Take {
                places,
                grep,
                into,
                from,
            } => {
                return layer::take(
                    workspace,
                    &ui.folder,
                    places,
                    grep.as_ref(),
                    into,
                    from.as_deref(),
                )
                .map(|done| show_taken(ui, &done, into));
            }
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
            Action::Remove {
                name,
                force,
                conflicts,
            } => {
                let removal = match (force, conflicts) {
                    (_, true) => Removal::DrawConflicts,
                    (true, false) => Removal::DropChanges,
                    (false, false) => Removal::OnlyIfEmpty,
                };
                let Removed { plan, saved, tree } = layer::remove(workspace, name, removal)?;
                if *conflicts {
                    tree::show_changes(ui, &tree, false);
                }
                saved.iter().for_each(|folder| {
                    ui.say(format!(
                        "Saved the layer's files in {folder}/. To get the layer back, run `patcher undo`."
                    ))
                });
                ui.field("saved", saved);
                plan
            }
        };
        let folders: Vec<&str> = plan.iter().map(|planned| planned.folder.as_str()).collect();
        ui.say(if folders.len() <= MOST_NAMED {
            format!("The layers are now {}.", folders.join(", "))
        } else {
            format!(
                "There are now {} layers. Run `patcher layer list` to see them.",
                folders.len()
            )
        });
        if !matches!(
            self.action,
            Action::New { .. }
                | Action::Move { .. }
                | Action::Remove {
                    conflicts: true,
                    ..
                }
        ) {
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

fn show_taken(ui: &Ui, done: &Extracted, into: &str) {
    extract::show_routed(ui, done, |from| format!("From {from} to {into}:"));
    ui.say(format!(
        "Moved {}. The code in the tree is the same as before.",
        count(done.routed.len(), "change")
    ));
    tree::show_changes(ui, &done.committed.tree, false);
}

fn show(ui: &Ui, setup: &Setup, name: &str, places: &[String], is_stat: bool) -> Result<()> {
    let (info, diffs) = layer::show(setup, name, &ui.folder, places)?;
    ui.say(format!("Layer:    {name}"));
    let requires = Some(info.requires.join(", ")).filter(|names| !names.is_empty());
    for (label, value) in [
        ("Author:", &info.author),
        ("Date:", &info.date),
        ("Requires:", &requires),
    ] {
        value
            .iter()
            .for_each(|value| ui.say(format!("{label:9} {value}")));
    }
    for text in [&info.summary, &info.notes].into_iter().flatten() {
        ui.say("");
        // Indented, so that no line of it reads as part of the diff.
        text.lines()
            .for_each(|line| ui.say(format!("    {line}").trim_end()));
    }
    ui.say("");
    let counts = |diff: &ReadableDiff| [Sign::Added, Sign::Removed].map(|sign| diff.count(sign));
    let whole: Vec<u8> = diffs.iter().flat_map(ReadableDiff::write).collect();
    if is_stat {
        let mut total = [0, 0];
        for diff in &diffs {
            let [added, removed] = counts(diff);
            ui.say(format!(
                "{:>6} {:>6}  {}",
                format!("+{added}"),
                format!("-{removed}"),
                diff.path
            ));
            total = [total[0] + added, total[1] + removed];
        }
        ui.say(format!(
            "{}, +{} -{}",
            count(diffs.len(), "file"),
            total[0],
            total[1]
        ));
    } else {
        write_diff(ui, &whole);
    }
    let files = diffs.iter().map(
        |diff| json!({ "path": diff.path, "added": counts(diff)[0], "removed": counts(diff)[1] }),
    );
    ui.field("files", files.collect::<Vec<_>>());
    ui.field("diff", String::from_utf8_lossy(&whole));
    for (field, value) in [
        ("summary", &info.summary),
        ("author", &info.author),
        ("date", &info.date),
        ("notes", &info.notes),
    ] {
        ui.field(field, value);
    }
    Ok(())
}
