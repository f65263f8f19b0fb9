use crate::core::rebase::report::{Obsolete, Report, Settled};
use serde_json::json;

use super::tree::show_saved;
use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::ops::rebase::{self, Rebased};
use crate::ops::status::rebase_progress;
use crate::snapshot::setup::Setup;
use crate::workspace::routing::RoutingOptions;
use std::collections::BTreeMap;

/// Move the fork to a new baseline, merging each layer three ways
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher rebase --onto ../engine-2.0    move to the release in that folder
  patcher rebase --onto v2.0             move a git baseline to another revision
  patcher rebase                         move to whatever patcher.toml names now
  patcher rebase --onto v2.0 --dry-run   see what would conflict, and change nothing
  patcher rebase --continue              finish, once the conflicts are resolved")]
#[command(group(clap::ArgGroup::new("finish").args(["resume", "park"]).conflicts_with_all(["onto", "name", "abort"])))]
pub struct Args {
    /// The new baseline: a folder, a git revision or a crate's version
    #[arg(long, value_name = "SOURCE")]
    onto: Option<String>,
    /// The baseline to move, where there are several
    #[arg(long, value_name = "BASELINE")]
    name: Option<String>,
    /// Run the parent fork's programs, although they are new or have changed
    #[arg(long, conflicts_with_all = ["finish", "abort"])]
    trust: bool,
    /// Report what the rebase would do, and change nothing
    #[arg(long, conflicts_with_all = ["finish", "abort"])]
    dry_run: bool,
    /// Take the resolutions into their layers, and finish
    #[arg(long = "continue")]
    resume: bool,
    /// Finish now, and keep the unresolved conflicts as tracked files
    #[arg(long)]
    park: bool,
    /// Put the tree back as it was
    #[arg(long, conflicts_with_all = ["onto", "name"])]
    abort: bool,
    /// Send edits outside the conflicts to this layer
    #[arg(long, value_name = "NAME", requires = "finish")]
    layer: Option<String>,
    /// Send edits outside the conflicts that no layer owns to this one
    #[arg(long, value_name = "NAME", requires = "finish")]
    default_layer: Option<String>,
    /// Give each unmarked change a marker with this reason
    #[arg(long, value_name = "REASON", requires = "finish")]
    add_markers: Option<String>,
    /// Take lines that look like conflict markers for ordinary text
    #[arg(long, requires = "finish", conflicts_with = "park")]
    force: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        if self.abort {
            let saved = rebase::abort(&workspace)?;
            ui.say("Ended the rebase.");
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
            ui.say("The patches are made for this baseline already; `--onto` names another.");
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
            0 => "changes that need a marker".to_owned(),
            files => format!("{} in conflict", count(files, "file")),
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
            true => format!("The rebase would stop at {left}. Nothing was changed."),
            false => {
                format!("The rebase stopped at {left}; `patcher status` shows how far you are.")
            }
        });
    }
    let (written, removed) = (count(done.written.len(), "file"), done.removed.len());
    ui.say(match is_dry_run {
        true => format!("The rebase would write {written} in the layers, and remove {removed}. Nothing was changed."),
        false => format!("Moved the baseline, the lock and the tree; wrote {written} in the layers, and removed {removed}."),
    });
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
            "  settled  {path}:{line} (layer {layer}: {meaning})"
        ));
    }
    for Obsolete { path, line, layer } in &report.obsolete {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        ui.say(match path {
            Some(path) => format!(" obsolete  {path}{line} (layer {layer}: upstream has this change now)"),
            None => format!(" obsolete  layer {layer} has nothing left; `patcher layer remove {layer}` removes it"),
        });
    }
}

fn show_parked(ui: &Ui, parked: &[String]) {
    ui.field("parked", parked);
    parked
        .iter()
        .for_each(|file| ui.say(format!("   parked  {file}")));
    if !parked.is_empty() {
        ui.say("Each `.conflict` file says how to finish it; `patcher verify` fails until none is left.");
    }
}

/// Says how far a stopped rebase is, of which `open` files still have a conflict.
pub fn progress(open: usize) -> String {
    match open {
        0 => {
            "A rebase is under way, with no conflict left; `patcher rebase --continue` finishes it."
                .to_owned()
        }
        _ => format!(
            "A rebase is under way, with {} left to resolve.",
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
