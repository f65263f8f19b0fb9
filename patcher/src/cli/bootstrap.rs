use super::tree;
use super::ui::Ui;
use crate::core::diagnostic::{Result, count};
use crate::core::stack::Selection;
use crate::ops::bootstrap::{Options, bootstrap};

/// Generate or update the tree from the baseline and the layers, keeping your edits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher bootstrap --build        generate the tree and build it
  patcher bootstrap --upto caves   apply only `caves` and the layers below it
  patcher bootstrap --without fog  apply every layer except `fog`
  patcher bootstrap --with ores    try a mod that is disabled
  patcher bootstrap --conflicts    resolve a pull that conflicts with your edits")]
pub struct Args {
    /// Build the tree afterwards, together with the mods that are applied
    #[arg(long)]
    build: bool,
    /// Apply only this layer and the layers below it, without any mods
    #[arg(long, value_name = "LAYER", conflicts_with = "with")]
    upto: Option<String>,
    /// Apply this mod even if it is disabled
    #[arg(long, value_name = "MOD")]
    with: Vec<String>,
    /// Leave out this layer or enabled mod
    #[arg(long, value_name = "NAME")]
    without: Vec<String>,
    /// Discard the edits that you have not extracted, after saving a copy under .patcher/
    #[arg(long)]
    force: bool,
    /// Write conflict markers into the tree where a patch or an edit conflicts, instead of stopping
    #[arg(long)]
    conflicts: bool,
    /// Download each baseline again, or rerun the program that generates it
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
            (0, 0) => format!("Nothing needed to be written in {folder}/, which has {files}."),
            (written, 0) => format!("Wrote {written} of {files} in {folder}/."),
            (written, removed) => {
                format!(
                    "Wrote {written} of {files} in {folder}/, and removed {}.",
                    count(removed, "file")
                )
            }
        });
        if !done.kept.is_empty() {
            ui.say(format!(
                "Kept your edits in {}. Run `patcher status` to list them.",
                count(done.kept.len(), "file")
            ));
        }
        if let Some(folder) = &done.saved {
            ui.say(format!(
                "Saved your edited files in {folder}/. To get your edits back, run `patcher undo`."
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
