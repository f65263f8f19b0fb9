use super::ui::Ui;
use crate::core::diagnostic::Result;
use crate::ops::restore::restore;

/// Discard the edits that you have not extracted from some files or lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher restore fork/src/light.rs              discard your edits in one file
  patcher restore fork/src/light.rs:40-60        discard only the edits on these lines
  patcher restore --baseline fork/src/light.rs   go back to the game's own version of the file")]
pub struct Args {
    /// The file, folder or lines (such as `fork/a.rs:10-20`) to restore in the tree
    #[arg(required = true, value_name = "PLACE")]
    places: Vec<String>,
    /// Restore the game's unchanged text, so that the next extract removes the layers' changes there
    #[arg(long)]
    baseline: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let done = restore(&ui.workspace()?, &ui.folder, &self.places, self.baseline)?;
        let restored = done.written.iter().map(|path| format!(" restored  {path}"));
        let removed = done.removed.iter().map(|path| format!("  removed  {path}"));
        ui.say_some(restored.chain(removed), "file");
        ui.say(match (done.written.len() + done.removed.len(), self.baseline) {
            (0, _) => "There is nothing to restore there.",
            (_, false) => "To get your edits back, run `patcher undo`.",
            (_, true) => {
                "Restored the baseline's text in the tree. Run `patcher extract-patches` to update the \
                 layers to match. To reverse this, run `patcher undo`."
            }
        });
        ui.field("written", done.written);
        ui.field("removed", done.removed);
        Ok(())
    }
}
