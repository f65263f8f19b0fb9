use serde_json::json;

use super::tree;
use super::ui::Ui;
use crate::cli::ui::MOST_LINES;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::route::{Action, Routed};
use crate::ops::extract::extract;
use crate::workspace::Committed;
use crate::workspace::routing::{Extracted, RoutingOptions};

/// Turn your edits of the tree into patches, each in its layer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher extract-patches                          each change goes to the layer that owns it
  patcher extract-patches --default-layer light    and what no layer owns goes to `light`
  patcher extract-patches fork/src/a.rs:10-20      only the edits on these lines
  patcher extract-patches --add-markers \"faster\"   mark the changes that lack a marker")]
pub struct Args {
    /// Take only the edits there: a file, a folder, or lines as in `fork/a.rs:10-20`
    #[arg(value_name = "PLACE")]
    places: Vec<String>,
    #[command(flatten)]
    routing: RoutingArgs,
    /// Undo changes that only re-indent lines of the baseline
    #[arg(long)]
    drop_whitespace: bool,
    /// Extract although that may undo others' work, most of the tree is gone, or the text looks like conflict markers
    #[arg(long)]
    force: bool,
    /// Write nothing; exit 1 if there is anything to write
    #[arg(long)]
    check: bool,
}

#[derive(clap::Args)]
pub struct RoutingArgs {
    /// Send changes to this layer, unless a marker or a higher layer claims them
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// Send changes that nothing claims to this layer
    #[arg(long, value_name = "NAME")]
    default_layer: Option<String>,
    /// Give each unmarked change a marker with this reason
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
                "Your other edits stay in the tree: {}.",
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
            ui.say(format!("  ... {all} altogether; `--json` lists them."));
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
            "Nothing to write in the layers.".to_owned()
        }
        (0, 0) => "The layers already match the tree.".to_owned(),
        (written, 0) => format!("{wrote} {} in the layers.", count(written, "file")),
        (written, gone) => format!(
            "{wrote} {} in the layers, and {removed} {gone}.",
            count(written, "file")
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
        Action::Mode => format!("  {path}  run bit"),
        Action::Style => format!("  {path}  BOM or line ends"),
        Action::Added | Action::Deleted | Action::Replaced => {
            format!("  {path}  {}", kind_and_line(action).0)
        }
    }
}
