use serde_json::json;

use super::tree;
use super::ui::Ui;
use crate::cli::ui::MOST_LINES;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::route::{Action, Routed};
use crate::ops::extract::extract;
use crate::workspace::Committed;
use crate::workspace::routing::{Extracted, RoutingOptions};

/// Turn your edits in the tree into patches, putting each edit into the layer that it belongs to
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher extract-patches                          put each edit into the layer it belongs to
  patcher extract-patches --default-layer light    put edits that belong to no layer into `light`
  patcher extract-patches fork/src/a.rs:10-20      extract only the edits on these lines
  patcher extract-patches --add-markers \"faster\"   add any marker comments that are missing")]
pub struct Args {
    /// Extract only the edits in this file, folder or range of lines (such as `fork/a.rs:10-20`)
    #[arg(value_name = "PLACE")]
    places: Vec<String>,
    #[command(flatten)]
    routing: RoutingArgs,
    /// Discard changes that only alter the indentation of the baseline's lines
    #[arg(long)]
    drop_whitespace: bool,
    /// Extract even if doing so may undo other people's work, if most of the tree is missing, or if
    /// some lines look like conflict markers
    #[arg(long)]
    force: bool,
    /// Change nothing, and exit with status 1 if an extract would write anything
    #[arg(long)]
    check: bool,
}

#[derive(clap::Args)]
pub struct RoutingArgs {
    /// Put the changes into this layer, unless a marker specifies another layer or a higher layer
    /// wrote the lines
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// Use this layer for any change that does not belong to a layer yet
    #[arg(long, value_name = "NAME")]
    default_layer: Option<String>,
    /// Add a marker comment with this reason to each change that needs one
    #[arg(long, value_name = "REASON")]
    add_markers: Option<String>,
}

impl RoutingArgs {
    pub fn options(&self) -> RoutingOptions {
        RoutingOptions {
            layer: self.layer.clone(),
            default_layer: self.default_layer.clone(),
            add_markers: self.add_markers.clone(),
            ..RoutingOptions::default()
        }
    }
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let options = RoutingOptions {
            drop_whitespace: self.drop_whitespace,
            force: self.force,
            ..self.routing.options()
        };
        let done = extract(
            &ui.workspace()?,
            &options,
            (&ui.folder, &self.places),
            self.check,
        )?;
        show(ui, &done, self.check);
        let kept = &done.committed.tree.kept;
        if !kept.is_empty() {
            ui.say(format!(
                "Your other edits were not extracted, and are still in the tree: {}.",
                list_some(kept)
            ));
        }
        if !self.places.is_empty() {
            ui.field("kept", kept);
        }
        Ok(())
    }
}

/// Lists the changes under a `heading` for each layer's name.
pub fn show_routed(ui: &Ui, done: &Extracted, heading: impl Fn(&str) -> String) {
    let mut routed: Vec<&Routed> = done.routed.iter().collect();
    routed.sort_by_key(|routed| (routed.layer, &routed.path));
    // Each layer gets its heading and its count, however long the lists above it are.
    let by_layer: Vec<_> = routed.chunk_by(|a, b| a.layer == b.layer).collect();
    let share = if routed.len() > MOST_LINES {
        MOST_LINES / by_layer.len()
    } else {
        MOST_LINES
    };
    for changes in by_layer {
        ui.say(heading(&done.stack[changes[0].layer].name));
        changes
            .iter()
            .take(share)
            .for_each(|change| ui.say(describe(change)));
        if changes.len() > share {
            let files = changes.chunk_by(|a, b| a.path == b.path).count();
            let all = format!(
                "{} in {}",
                count(changes.len(), "change"),
                count(files, "file")
            );
            ui.say(format!(
                "  ... {all} altogether. Pass `--json` to see the whole list."
            ));
        }
    }
    if ui.json {
        let changes = routed.iter().map(|change| {
            let (kind, line) = kind_and_line(&change.action);
            json!({ "path": change.path, "layer": done.stack[change.layer].name, "kind": kind, "line": line })
        });
        ui.field("changes", changes.collect::<Vec<_>>());
    }
    ui.field("written", &done.committed.written);
    ui.field("removed", &done.committed.removed);
}

/// Says which change went to which layer.
pub fn show(ui: &Ui, done: &Extracted, is_dry_run: bool) {
    show_routed(ui, done, |name| format!("{name}:"));
    let (wrote, removed) = if is_dry_run {
        ("Would write", "remove")
    } else {
        ("Wrote", "removed")
    };
    let Committed {
        written,
        removed: dropped,
        tree,
        ..
    } = &done.committed;
    ui.say(match (written.len(), dropped.len()) {
        (0, 0) if !(tree.written.is_empty() && tree.removed.is_empty() && tree.kept.is_empty()) => {
            "There is nothing to write in the layers.".to_owned()
        }
        (0, 0) => "The layers already match the tree.".to_owned(),
        (written, 0) => format!("{wrote} {} in the layers.", count(written, "file")),
        (written, gone) => format!(
            "{wrote} {} and {removed} {} in the layers.",
            count(written, "file"),
            count(gone, "file")
        ),
    });
    tree::show_changes(ui, tree, is_dry_run);
    tree::show_left_out(ui, &tree.left_out);
}

fn kind_and_line(action: &Action) -> (&'static str, Option<usize>) {
    match action {
        Action::Lines { line, .. } => ("lines", Some(*line)),
        Action::Restored { line } => ("restored", Some(*line)),
        Action::Added => ("added", None),
        Action::Deleted => ("deleted", None),
        Action::Replaced => ("replaced", None),
        Action::Moved { .. } => ("moved", None),
        Action::Mode => ("mode", None),
        Action::Style => ("style", None),
    }
}

fn describe(Routed { path, action, .. }: &Routed) -> String {
    match action {
        Action::Lines {
            line,
            added,
            removed,
        } => format!("  {path}:{line}  +{added} -{removed}"),
        Action::Restored { line } => format!("  {path}:{line}  back to the baseline"),
        Action::Moved { from } => format!("  {path}  moved from {from}"),
        Action::Mode => format!("  {path}  executable bit"),
        Action::Style => format!("  {path}  byte order mark or line ends"),
        Action::Added | Action::Deleted | Action::Replaced => {
            format!("  {path}  {}", kind_and_line(action).0)
        }
    }
}
