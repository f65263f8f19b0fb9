use std::io::IsTerminal;
use std::path::PathBuf;

use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::printable::printable;
use crate::ops::status::Status;
use crate::sys::path::real_path;
use crate::workspace::working_copy::EditKind;

/// List the edits that you have not extracted, and say whether the tree is out of date
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher status --json")]
pub struct StatusArgs {}

/// Show the edits that you have not extracted, as a unified diff
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher diff fork/src")]
pub struct DiffArgs {
    /// Show only the edits in these files or folders of the tree
    paths: Vec<PathBuf>,
}

fn fields(ui: &Ui, status: &Status) {
    if ui.json {
        ui.field(
            "edits",
            status
                .edits
                .iter()
                .map(|(path, kind)| json!({ "path": path, "kind": kind }))
                .collect::<Vec<_>>(),
        );
        ui.field("behind", status.behind);
    }
}

/// The next step outside a rebase, where `open` files of the tree have conflict markers.
pub fn conflicts_left(open: usize) -> String {
    match open {
        0 => {
            "No conflicts are left. Run `patcher extract-patches` to update the patches.".to_owned()
        }
        _ => format!(
            "There are conflict markers in {}. Resolve the conflicts, then run `patcher extract-patches`.",
            count(open, "file")
        ),
    }
}

impl StatusArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let setup = workspace.setup()?;
        if super::rebase::show_status(ui, &setup)? {
            return Ok(());
        }
        let status = crate::ops::status::status(&setup)?;
        fields(ui, &status);
        let conflicts = status.conflicts()?;
        for path in &conflicts {
            ui.say(format!(" conflict  {path}"));
        }
        ui.field("conflicts", &conflicts);
        for (path, kind) in status
            .edits
            .iter()
            .filter(|(path, _)| !conflicts.contains(path))
        {
            let word = match kind {
                EditKind::Modified => "modified",
                EditKind::Added => "added",
                EditKind::Deleted => "deleted",
            };
            ui.say(format!("{word:>9}  {path}"));
        }
        ui.say(match status.edits.len() {
            _ if !conflicts.is_empty() => conflicts_left(conflicts.len()),
            0 if !status.has_tree => {
                "There is no tree yet. Run `patcher bootstrap` to generate it.".to_owned()
            }
            0 => "There are no edits to extract.".to_owned(),
            edits => {
                format!(
                    "You have edited {}. Run `patcher extract-patches` to turn the edits into patches.",
                    count(edits, "file")
                )
            }
        });
        super::tree::show_left_out(ui, &status.left_out());
        if status.behind && status.has_tree {
            ui.say("The tree is out of date. Run `patcher bootstrap` to update it, which keeps your edits.");
        }
        if let Some(layer) = &status.selection.upto {
            ui.say(format!(
                "The tree was generated with only the layers up to `{layer}`."
            ));
        }
        if !status.selection.without.is_empty() {
            ui.say(format!(
                "The tree was generated without {}.",
                list_some(&status.selection.without)
            ));
        }
        Ok(())
    }
}

impl DiffArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let setup = workspace.setup()?;
        let mut status = crate::ops::status::status(&setup)?;
        let tree = real_path(&setup.tree_folder());
        let wanted: Vec<_> = self
            .paths
            .iter()
            .map(|path| real_path(&ui.path(path)))
            .collect();
        status.edits.retain(|(path, _)| {
            wanted.is_empty()
                || wanted
                    .iter()
                    .any(|wanted| tree.join(path.as_str()).starts_with(wanted))
        });
        fields(ui, &status);
        let diff = status
            .edits
            .iter()
            .map(|(path, _)| status.diff(path, &ui.feedback))
            .collect::<Result<Vec<_>>>()?
            .concat();
        ui.field("diff", String::from_utf8_lossy(&diff));
        write_diff(ui, &diff);
        Ok(())
    }
}

/// Byte for byte into a pipe; on a terminal, in colour and with control characters disarmed.
pub fn write_diff(ui: &Ui, diff: &[u8]) {
    if !std::io::stdout().is_terminal() {
        return ui.write(diff);
    }
    let has_colour =
        anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    for line in String::from_utf8_lossy(diff).lines() {
        let style = match line.as_bytes().first() {
            _ if !has_colour => Style::new(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b' ') | None => Style::new(),
            Some(_) => Style::new().bold(),
        };
        ui.write(format!("{style}{}{style:#}\n", printable(line)).as_bytes());
    }
}
