use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::ops::mods::scaffold::{self, Created, Start};
use crate::ops::mods::sync::{self, Aim};
use crate::ops::mods::upkeep::{self, Description};
use crate::ops::mods::{add, remove};
use crate::snapshot::mods::contents::Holding;
use crate::snapshot::setup::Setup;
use crate::workspace::Workspace;

const TAKE_EFFECT: &str = "Run `patcher bootstrap --build` to apply this change.";

/// Create, install, enable and disable mods, which are optional add-ons to the fork
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher mod new lamps             start a mod, which `patcher bootstrap --build` then builds
  patcher mod enable ores           enable a mod and the mods that it depends on
  patcher mod pack lamps            write lamps-0.1.0.zip, which you can share
  patcher mod add lamps-0.1.0.zip   install that archive in another fork
  patcher mod sync                  install the mods that mods/mods.toml lists")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start a new mod from the template in the fork's `scaffold` setting
    New {
        /// The name of the new mod
        name: String,
        /// Start an empty mod to extract patches into, which is the default if the fork has no template
        #[arg(long)]
        patch: bool,
        /// Start a script mod from the template in the fork's `script_scaffold` setting
        #[arg(long, conflicts_with = "patch")]
        script: bool,
    },
    /// List every mod, with what it contains and whether it is enabled
    List,
    /// Enable mods, along with the mods that they depend on
    Enable {
        /// The mods to enable
        #[arg(required = true, value_name = "MOD")]
        names: Vec<String>,
    },
    /// Disable mods, along with the mods that depend on them
    Disable {
        /// The mods to disable
        #[arg(required = true, value_name = "MOD")]
        names: Vec<String>,
    },
    /// Write a mod into a zip archive, which is identical every time for the same files
    Pack {
        /// The mod to pack
        #[arg(value_name = "MOD")]
        name: String,
        /// The archive to write, or the folder to write NAME-VERSION.zip into
        #[arg(long, short, value_name = "PATH", default_value = ".")]
        output: PathBuf,
    },
    /// Install a mod, without running any of its code
    Add {
        /// The folder, zip or tar archive, or git URL to install the mod from
        source: String,
        /// Replace an installed mod that has the same name, after saving a copy under .patcher/
        #[arg(long)]
        replace: bool,
    },
    /// Install the exact versions of the mods that mods/mods.toml lists
    Sync {
        /// Also replace patches that you have changed, after saving a copy under .patcher/
        #[arg(long)]
        force: bool,
    },
    /// Update mods to the version that is now at the source listed in mods/mods.toml
    Update {
        /// The mods to update [default: all]
        #[arg(value_name = "MOD")]
        names: Vec<String>,
        /// Also replace patches that you have changed, after saving a copy under .patcher/
        #[arg(long)]
        force: bool,
    },
    /// Delete mods and remove them from mods/mods.toml, after saving a copy under .patcher/
    Remove {
        /// The mods to delete
        #[arg(required = true, value_name = "MOD")]
        names: Vec<String>,
    },
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = &ui.workspace()?;
        let setup = &workspace.setup()?;
        match &self.action {
            Action::New {
                name,
                patch,
                script,
            } => {
                let start = if *script {
                    Start::ScriptScaffold
                } else if *patch || setup.settings.mods.scaffold.is_none() {
                    Start::Empty
                } else {
                    Start::Scaffold
                };
                new(ui, workspace, name, start)
            }
            Action::List => list(ui, setup),
            Action::Enable { names } => switch(ui, workspace, names, true),
            Action::Disable { names } => switch(ui, workspace, names, false),
            #[cfg(not(feature = "full"))]
            Action::Pack { .. } => Err(crate::core::diagnostic::needs_full_build("packing a mod")),
            #[cfg(feature = "full")]
            Action::Pack { name, output } => {
                let packed = crate::ops::mods::pack::pack(setup, name, &ui.path(output))?;
                let archive = crate::sys::path::with_slashes(
                    packed.archive.components().collect::<PathBuf>(),
                );
                ui.say(format!(
                    "Packed {} into {archive}.",
                    count(packed.files, "file")
                ));
                ui.field("archive", archive);
                Ok(())
            }
            Action::Add { source, replace } => install(ui, workspace, source, *replace),
            Action::Sync { force } => bring(ui, workspace, &[], Aim::Recorded, *force),
            Action::Update { names, force } => bring(ui, workspace, names, Aim::Newest, *force),
            Action::Remove { names } => {
                let saved = remove::remove(workspace, names)?;
                ui.say(format!("Removed {}.", names.join(", ")));
                saved.iter().for_each(|folder| {
                    ui.say(format!("Saved a copy of the removed files in {folder}/."))
                });
                ui.say(TAKE_EFFECT);
                ui.field("removed", names);
                ui.field("saved", saved);
                Ok(())
            }
        }
    }
}

fn new(ui: &Ui, workspace: &Workspace, name: &str, start: Start) -> Result<()> {
    let Created { files, enabled } = scaffold::create(workspace, name, start)?;
    files
        .iter()
        .for_each(|file| ui.say(format!("Wrote {file}")));
    for other in &enabled {
        ui.say(format!(
            "Enabled {other} too, because the new mod depends on it."
        ));
    }
    ui.say(if start != Start::Empty {
        "Run `patcher bootstrap --build` to build the fork with the new mod.".to_owned()
    } else {
        format!("Run `patcher bootstrap`, edit the tree, then run `patcher extract-patches --layer {name}`.")
    });
    ui.field("written", files);
    Ok(())
}

fn list(ui: &Ui, setup: &Setup) -> Result<()> {
    let mods = upkeep::list(setup)?;
    let cells = |each: &Description| {
        let state = if each.enabled { "enabled" } else { "disabled" };
        [
            each.name.clone(),
            version(each),
            state.to_owned(),
            holdings(&each.holds),
            each.summary.clone().unwrap_or_default(),
        ]
    };
    let rows: Vec<_> = mods.iter().map(cells).collect();
    let widths =
        [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for [cells @ .., summary] in &rows {
        let padded: String = cells
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        let summary: Vec<_> = summary.split_whitespace().collect();
        ui.say(format!("{padded}{}", summary.join(" ")).trim_end());
    }
    if mods.is_empty() {
        ui.say(
            "The fork has no mods. Run `patcher mod new NAME` to start a mod, or `patcher mod add \
            SOURCE` to install one.",
        );
    }
    ui.field("mods", mods);
    Ok(())
}

fn switch(ui: &Ui, workspace: &Workspace, names: &[String], enabled: bool) -> Result<()> {
    let changed = upkeep::switch(workspace, names, enabled)?;
    let (verb, reason) = if enabled {
        ("Enabled", "because a mod that you enabled depends on it")
    } else {
        ("Disabled", "because it depends on a mod that you disabled")
    };
    for name in &changed {
        ui.say(if names.contains(name) {
            format!("{verb} {name}.")
        } else {
            format!("{verb} {name} too, {reason}.")
        });
    }
    ui.say(if changed.is_empty() {
        "Nothing needed to change."
    } else {
        TAKE_EFFECT
    });
    ui.field("changed", changed);
    Ok(())
}

fn install(ui: &Ui, workspace: &Workspace, source: &str, replace: bool) -> Result<()> {
    let add::Added {
        description: added,
        saved,
    } = add::add(workspace, source, &ui.path(Path::new(source)), replace)?;
    if let Some(folder) = &saved {
        ui.say(format!("Saved the previous version in {folder}/."));
    }
    ui.say(format!(
        "Installed {} {}, which contains {}.",
        added.name,
        version(&added),
        holdings(&added.holds)
    ));
    warn_of_trust(ui, &added.holds);
    ui.say(if added.enabled {
        "The mod is enabled. Run `patcher bootstrap --build` to build the fork with it.".to_owned()
    } else {
        format!(
            "The mod is disabled. Run `patcher mod enable {}` to turn it on.",
            added.name
        )
    });
    ui.field("mod", added);
    ui.field("saved", saved);
    Ok(())
}

fn warn_of_trust(ui: &Ui, holds: &[Holding]) {
    if holds.contains(&Holding::Code) || holds.contains(&Holding::Patches) {
        ui.say("Once you build a mod, its code and patches can do anything that your user account can. \
            Build only mods that you trust.");
    }
}

fn bring(ui: &Ui, workspace: &Workspace, names: &[String], aim: Aim, force: bool) -> Result<()> {
    let changes = sync::bring(workspace, names, aim, force)?;
    for change in &changes {
        let (name, to, holds) = (&change.name, &change.to, holdings(&change.holds));
        let from = change.from.as_ref().unwrap_or(to);
        let done = match change.direction() {
            None => format!("Installed {name} {to}"),
            Some(Ordering::Greater) => format!("Updated {name} from {from} to {to}"),
            Some(Ordering::Less) => format!("Downgraded {name} from {from} to {to}"),
            Some(Ordering::Equal) => format!("Replaced the files of {name} {to}"),
        };
        ui.say(format!("{done}, which contains {holds}."));
        change
            .saved
            .iter()
            .for_each(|folder| ui.say(format!("Saved the previous version in {folder}/.")));
    }
    warn_of_trust(
        ui,
        &Vec::from_iter(changes.iter().flat_map(|change| change.holds.clone())),
    );
    ui.say(if changes.is_empty() {
        "Nothing needed to change."
    } else {
        TAKE_EFFECT
    });
    ui.field("changed", changes);
    Ok(())
}

fn version(each: &Description) -> String {
    each.version
        .as_ref()
        .map_or("?".to_owned(), ToString::to_string)
}

fn holdings(holds: &[Holding]) -> String {
    let kinds: Vec<_> = holds.iter().map(|kind| kind.name()).collect();
    if kinds.is_empty() {
        "nothing".to_owned()
    } else {
        kinds.join(", ")
    }
}
