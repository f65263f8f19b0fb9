use crate::core::rebase::report::{Obsolete, Report, Settled};
use serde_json::json;

use super::tree::show_saved;
use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::core::rebase::conflict::whose;
use crate::ops::rebase::{self, Rebased};
use crate::ops::status::rebase_progress;
use crate::snapshot::setup::Setup;
use crate::workspace::routing::RoutingOptions;
use std::collections::BTreeMap;

/// Move the fork to a new version of the game, merging the update with each layer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher rebase --onto ../engine-2.0    move to the release in that folder
  patcher rebase --onto v2.0             move a git baseline to another revision
  patcher rebase                         move to the baseline that is now set in patcher.toml
  patcher rebase --onto v2.0 --dry-run   see what would conflict, and change nothing
  patcher rebase --continue              finish, once the conflicts are resolved")]
#[command(group(clap::ArgGroup::new("finish").args(["resume", "park"]).conflicts_with_all(["onto", "name", "abort"])))]
pub struct Args {
    /// The new version of the game, given as a git revision, a crate's version, or a folder
    /// whose files will replace the files in the baseline's folder
    #[arg(long, value_name = "SOURCE")]
    onto: Option<String>,
    /// The name of the baseline to update, if the fork has several
    #[arg(long, value_name = "BASELINE")]
    name: Option<String>,
    /// Allow the parent fork's programs to run even though they are new or have changed
    #[arg(long, conflicts_with_all = ["finish", "abort"])]
    trust: bool,
    /// Report what the rebase would do, and change nothing
    #[arg(long, conflicts_with_all = ["finish", "abort"])]
    dry_run: bool,
    /// Finish the rebase, saving each resolved conflict in its layer
    #[arg(long = "continue")]
    resume: bool,
    /// Finish now with upstream's side of each unresolved conflict, and save your side in
    /// rebase-parked/ to resolve later
    #[arg(long)]
    park: bool,
    /// Cancel the rebase, and put the tree back as it was
    #[arg(long, conflicts_with_all = ["onto", "name"])]
    abort: bool,
    /// Put the edits that you made outside the conflicts into this layer
    #[arg(long, value_name = "NAME", requires = "finish")]
    layer: Option<String>,
    /// Use this layer for any edit outside the conflicts that does not belong to a layer yet
    #[arg(long, value_name = "NAME", requires = "finish")]
    default_layer: Option<String>,
    /// Add a marker comment with this reason to each change that needs one
    #[arg(long, value_name = "REASON", requires = "finish")]
    add_markers: Option<String>,
    /// Treat lines that look like conflict markers as ordinary text
    #[arg(long, requires = "finish", conflicts_with = "park")]
    force: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        if self.abort {
            let saved = rebase::abort(&workspace)?;
            ui.say("Cancelled the rebase.");
            show_saved(ui, saved.as_deref());
        } else if self.resume || self.park {
            let options = RoutingOptions {
                layer: self.layer.clone(),
                default_layer: self.default_layer.clone(),
                add_markers: self.add_markers.clone(),
                force: self.force,
                ..RoutingOptions::default()
            };
            show(ui, &rebase::resume(&workspace, &options, self.park)?, false);
        } else if let Some(done) = rebase::start(
            &workspace,
            &rebase::Options {
                onto: self.onto.as_deref(),
                from: &ui.folder,
                name: self.name.as_deref(),
                trust: self.trust,
                is_dry_run: self.dry_run,
            },
        )? {
            show(ui, &done, self.dry_run);
        } else {
            ui.say("The patches are already made for this baseline. To move to another version, pass `--onto SOURCE`.");
            fields(
                ui,
                &Rebased {
                    is_finished: true,
                    ..Rebased::default()
                },
            );
        }
        Ok(())
    }
}

fn fields(ui: &Ui, done: &Rebased) {
    ui.field("finished", done.is_finished);
    ui.field("conflicts", &done.conflicts);
    ui.field("remembered", &done.remembered);
    ui.field("moved", &done.moved);
    let settled = done.report.settled.iter().map(
        |Settled {
             path,
             line,
             rule,
             layer,
             ..
         }| { json!({ "path": path, "line": line, "rule": rule, "layer": layer }) },
    );
    ui.field("settled", settled.collect::<Vec<_>>());
    ui.field("obsolete", &done.report.obsolete);
    ui.field(
        "followed",
        done.report
            .followed
            .iter()
            .cloned()
            .collect::<BTreeMap<_, _>>(),
    );
    ui.field("written", &done.written);
    ui.field("removed", &done.removed);
    ui.field("parked", &done.parked);
    ui.field("saved", &done.saved);
}

fn show(ui: &Ui, done: &Rebased, is_dry_run: bool) {
    fields(ui, done);
    ui.say_some(
        done.moved
            .iter()
            .map(|(from, to)| format!("    moved  {from} -> {to}")),
        "move",
    );
    show_report(ui, &done.report);
    if !done.is_finished {
        let left = match done.conflicts.len() {
            0 => "some changes need a marker".to_owned(),
            files => format!("of conflicts in {}", count(files, "file")),
        };
        ui.say_some(
            done.conflicts
                .iter()
                .map(|path| match done.remembered.contains(path) {
                    true => format!(" conflict  {path} (with your earlier resolution)"),
                    false => format!(" conflict  {path}"),
                }),
            "file",
        );
        return ui.say(match is_dry_run {
            true => format!("The rebase would stop because {left}. Nothing was changed."),
            false => {
                format!("The rebase stopped because {left}. Run `patcher status` to see what is left to do.")
            }
        });
    }
    let resolved = done.resolved.iter();
    ui.say_some(
        resolved.map(|(path, layers)| format!(" resolved  {path} (in {})", whose(layers))),
        "file",
    );
    if let Some(folder) = &done.overwritten {
        ui.say(match is_dry_run {
            true => format!(
                "The rebase would replace the files in {folder}/ with the new version of the game."
            ),
            false => format!("Replaced the files in {folder}/ with the new version of the game."),
        });
    }
    let (written, removed) = (
        count(done.written.len(), "file"),
        count(done.removed.len(), "file"),
    );
    ui.say(match is_dry_run {
        true => format!("The rebase would write {written} and remove {removed} in the layers. Nothing was changed."),
        false => format!("Updated patcher.lock and the tree for the new baseline. Wrote {written} and removed \
            {removed} in the layers."),
    });
    if !done.resolved.is_empty() {
        ui.say(
            "Before you commit, run `patcher review` to see whether a resolution lost a change.",
        );
    }
    show_parked(ui, &done.parked);
    show_saved(ui, done.saved.as_deref());
}

fn show_report(ui: &Ui, report: &Report) {
    for (copy, source) in &report.followed {
        ui.say(format!(
            " followed  {copy} got upstream's changes to {source}, of which it is a copy"
        ));
    }
    for Settled {
        path,
        line,
        meaning,
        layer,
        ..
    } in &report.settled
    {
        ui.say(format!(
            "   merged  {path}:{line} (layer {layer}: {meaning})"
        ));
    }
    for Obsolete { path, line, layer } in &report.obsolete {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        ui.say(match path {
            Some(path) => {
                format!(" obsolete  {path}{line} (layer {layer}: upstream has this change now)")
            }
            None => format!(
                " obsolete  layer {layer} has no changes left (to remove it, run `patcher layer \
                remove {layer}`)"
            ),
        });
    }
}

fn show_parked(ui: &Ui, parked: &[String]) {
    ui.field("parked", parked);
    parked
        .iter()
        .for_each(|file| ui.say(format!("   parked  {file}")));
    if !parked.is_empty() {
        ui.say("These conflicts are parked, which means that they were saved to resolve later. Each \
            `.conflict` file explains what to do. `patcher verify` fails until all of the parked files are gone.");
    }
}

/// Says how far a stopped rebase is, of which `open` files still have a conflict.
pub fn progress(open: usize) -> String {
    match open {
        0 => {
            "A rebase is in progress, and no conflicts are left. Run `patcher rebase --continue` to finish it."
                .to_owned()
        }
        _ => format!(
            "A rebase is in progress, with {} left to resolve.",
            count(open, "file")
        ),
    }
}

/// Adds a rebase's conflicts to `status`. Says whether that is all there is to say.
pub fn show_status(ui: &Ui, setup: &Setup) -> Result<bool> {
    show_parked(ui, &setup.files.parked()?);
    let Some(progress) = rebase_progress(setup)? else {
        return Ok(false);
    };
    let mut conflicts = Vec::new();
    for (conflict, is_resolved) in &progress.conflicts {
        let word = if *is_resolved { "resolved" } else { "conflict" };
        ui.say(format!(
            "{word:>9}  {} ({}: {})",
            conflict.path,
            conflict.whose(),
            conflict.reason
        ));
        conflicts.push(
            json!({ "path": conflict.path, "layers": conflict.layers, "resolved": is_resolved }),
        );
    }
    ui.say(self::progress(
        progress
            .conflicts
            .iter()
            .filter(|(_, is_resolved)| !is_resolved)
            .count(),
    ));
    let edits: Vec<_> = progress
        .edits
        .iter()
        .map(|(path, kind)| json!({ "path": path, "kind": kind }))
        .collect();
    ui.field("rebase", json!({ "conflicts": conflicts }));
    ui.field("edits", edits);
    ui.field("behind", false);
    Ok(true)
}
