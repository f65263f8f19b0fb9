use super::tree;
use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::core::stack::Selection;
use crate::ops::bootstrap::{Options, bootstrap};

/// Make the tree match the baseline and the layers, keeping your edits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher bootstrap --build        from a clean checkout to a built fork
  patcher bootstrap --upto caves   the tree as one layer leaves it
  patcher bootstrap --without fog  all layers but one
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
    /// Leave out this layer, or this mod although it is enabled
    #[arg(long, value_name = "NAME")]
    without: Vec<String>,
    /// Discard unextracted edits, after saving them under .patcher/
    #[arg(long)]
    force: bool,
    /// Write what applies, and conflict markers for the rest
    #[arg(long)]
    conflicts: bool,
    /// Fetch the baselines, or run their programs, again
    #[arg(long)]
    refetch: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let workspace = ui.workspace()?;
        let selection = Selection {
            upto: self.upto.clone(),
            with: self.with.clone(),
            without: self.without.clone(),
        };

        let options = Options {
            selection,
            force: self.force,
            conflicts: self.conflicts,
            refetch: self.refetch,
        };
        let (folder, done) = bootstrap(&workspace, &options)?;
        let files = count(done.files, "file");
        ui.say(match (done.written.len(), done.removed.len()) {
            (0, 0) => format!("Nothing to write in {folder}/ ({files})."),
            (written, 0) => format!("Wrote {written} of {files} in {folder}/."),
            (written, removed) => {
                format!("Wrote {written} of {files} in {folder}/, and removed {removed}.")
            }
        });
        if !done.kept.is_empty() {
            ui.say(format!(
                "Kept your edits of {}; `patcher status` lists them.",
                count(done.kept.len(), "file")
            ));
        }
        if let Some(folder) = &done.saved {
            ui.say(format!(
                "Saved your edited files in {folder}/; `patcher undo` brings your edits back."
            ));
        }
        tree::show_lost(ui, &done.lost);
        ui.field("written", done.written.len());
        ui.field("removed", done.removed.len());
        ui.field("kept", &done.kept);
        ui.field("saved", &done.saved);
        if self.build && !ui.feedback.has_errors() {
            ui.flush();
            workspace.build(&options.selection)?;
        }
        Ok(())
    }
}
