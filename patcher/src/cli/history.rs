use super::tree::show_saved;
use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::ops::history;
use crate::ops::history::Described;
use crate::workspace::Workspace;
use crate::workspace::history::Direction;

/// List the patcher commands that changed something, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher history --json")]
pub struct ListArgs {}

/// Undo the latest command that is not undone yet, keeping the edits that you made after it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  patcher undo && patcher extract-patches --layer light   extract into another layer"
)]
pub struct UndoArgs {
    /// Overwrite any edits that are in the way, after saving a copy under .patcher/
    #[arg(long)]
    force: bool,
}

/// Redo the command that you last undid
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher redo")]
pub struct RedoArgs {
    /// Overwrite any edits that are in the way, after saving a copy under .patcher/
    #[arg(long)]
    force: bool,
}

fn open(ui: &Ui) -> Result<Workspace<'_>> {
    Workspace::open(&history::find_root(&ui.folder)?, &ui.command, &ui.feedback)
}

impl ListArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let operations = history::list(&open(ui)?)?;
        let digits = operations
            .first()
            .map_or(0, |newest| newest.id.to_string().len());
        for Described {
            id,
            command,
            files,
            undone,
            of,
        } in &operations
        {
            let of = of.map(|of| format!(" of {of}")).unwrap_or_default();
            let undone = if *undone { ", undone" } else { "" };
            ui.say(format!(
                "{id:>digits$}  {command}{of}  ({}{undone})",
                count(files.len(), "file")
            ));
        }
        if operations.is_empty() {
            ui.say("No command has changed anything yet.");
        }
        ui.field("operations", operations);
        Ok(())
    }
}

impl UndoArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        take_back(ui, Direction::Undo, self.force, "Undid", "redo")
    }
}

impl RedoArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        take_back(ui, Direction::Redo, self.force, "Redid", "undo")
    }
}

fn take_back(ui: &Ui, direction: Direction, force: bool, did: &str, opposite: &str) -> Result<()> {
    let (done, saved) = history::take_back(&open(ui)?, direction, force)?;
    ui.say(format!(
        "{did} `{}`. To reverse this, run `patcher {opposite}`.",
        done.command
    ));
    if !done.files.is_empty() {
        ui.say(format!(
            "That command had changed {}: {}.",
            count(done.files.len(), "file"),
            list_some(&done.files)
        ));
    }
    show_saved(ui, saved.as_deref());
    ui.field("operation", done);
    Ok(())
}
