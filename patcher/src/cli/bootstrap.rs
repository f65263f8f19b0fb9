use super::ui::Ui;
use crate::diagnostic::{Result, count};
use crate::disk::state::Selection;
use crate::fork::bootstrap::Options;

/// Make the tree match the baseline and the layers, keeping your edits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher bootstrap --build        from a clean checkout to a built fork
  patcher bootstrap --upto caves   the tree as one layer leaves it
  patcher bootstrap --with ores    try a mod that is disabled
  patcher bootstrap --conflicts    after a pull that clashes with your edits")]
pub struct Args {
    /// Then build the tree, with the mods that are applied
    #[arg(long)]
    build: bool,
    /// Apply the layers up to this one, and no mods
    #[arg(long, value_name = "LAYER", conflicts_with = "with")]
    upto: Option<String>,
    /// Apply this mod although it is disabled
    #[arg(long, value_name = "MOD")]
    with: Vec<String>,
    /// Leave this mod out although it is enabled
    #[arg(long, value_name = "MOD")]
    without: Vec<String>,
    /// Discard unextracted edits, after saving them under .patcher/
    #[arg(long)]
    force: bool,
    /// Write what applies, and conflict markers for the rest
    #[arg(long)]
    conflicts: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let fork = ui.fork()?;
        let selection = Selection { upto: self.upto.clone(), with: self.with.clone(), without: self.without.clone() };
        crate::mods::check_selection(&fork, &selection)?;
        let options = Options { selection, force: self.force, conflicts: self.conflicts };
        let done = fork.bootstrap(&options)?;
        let (tree, files) = (&fork.settings.tree, count(done.files, "file"));
        ui.say(match (done.written, done.removed) {
            (0, 0) => format!("Nothing to write in {tree}/ ({files})."),
            (written, 0) => format!("Wrote {written} of {files} in {tree}/."),
            (written, removed) => format!("Wrote {written} of {files} in {tree}/, and removed {removed}."),
        });
        if !done.kept.is_empty() {
            ui.say(format!("Kept your edits of {}; `patcher status` lists them.", count(done.kept.len(), "file")));
        }
        if let Some(folder) = &done.saved {
            ui.say(format!("Saved your edited files in {folder}/."));
        }
        ui.field("written", done.written);
        ui.field("removed", done.removed);
        ui.field("kept", &done.kept);
        ui.field("saved", &done.saved);
        if self.build && !ui.feedback.has_errors() {
            ui.flush();
            fork.build(&options.selection)?;
        }
        Ok(())
    }
}
