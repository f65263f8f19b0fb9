//! What a command says of its changes to the tree.

use std::collections::BTreeSet;

use serde_json::json;

use super::ui::Ui;
use crate::core::diagnostic::{count, list_some};
use crate::core::path::TreePath;
use crate::workspace::TreeReport;
use crate::workspace::source_files::LeftOut;

/// For a command whose job is something else.
pub fn show_changes(ui: &Ui, report: &TreeReport, is_dry_run: bool) {
    let changed: BTreeSet<&TreePath> = report.written.iter().chain(&report.removed).collect();
    let (number, names) = (count(changed.len(), "file"), list_some(&changed));
    if is_dry_run && !changed.is_empty() {
        ui.say(format!("Would change {number} in the tree: {names}."));
    } else if !changed.is_empty() {
        ui.say(format!(
            "Changed {number} in the tree: {names}. To reverse the whole command, run `patcher undo`."
        ));
    }
    ui.field(
        "tree",
        json!({ "written": report.written, "removed": report.removed }),
    );
    show_lost(ui, if is_dry_run { &[] } else { &report.lost });
}

pub fn show_lost(ui: &Ui, lost: &[TreePath]) {
    if !lost.is_empty() {
        ui.say(format!(
            "Some text was removed from {}, because the layers were changed outside the patcher and no \
             longer contain it. If you still need that text, run `patcher undo` to get it back as an edit.",
            list_some(lost)
        ));
    }
    ui.field("lost", lost);
}

pub fn show_left_out(ui: &Ui, left_out: &LeftOut) {
    if !left_out.files.is_empty() {
        ui.say(format!(
            "Left out the files that are ignored or that an editor or a build made: {}. To extract such a \
             file from the tree anyway, run `patcher extract-patches FILE`.",
            list_some(&left_out.summary)
        ));
    }
    ui.field("left_out", &left_out.files);
}

/// Names the folder that holds the edited files which `--force` replaced, if there were any.
pub fn show_saved(ui: &Ui, folder: Option<&str>) {
    ui.field("saved", folder);
    if let Some(folder) = folder {
        ui.say(format!("Saved your edited files in {folder}/."));
    }
}
