use super::ui::Ui;
use crate::core::diagnostic::Result;
use crate::ops::restore::restore;

/// Discard your edits of some files or lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher restore fork/src/light.rs              discard the edits of one file
  patcher restore fork/src/light.rs:40-60        or only those on these lines
  patcher restore --baseline fork/src/light.rs   put the vanilla text there, as an edit")]
pub struct Args {
    /// A file or folder of the tree, or FILE:FIRST-LAST for some of its lines
    #[arg(required = true, value_name = "PLACE")]
    places: Vec<String>,
    /// Put the baseline's text there; the next extract then drops the layers' changes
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
            (0, _) => "Nothing to restore there.",
            (_, false) => "`patcher undo` brings your edits back.",
            (_, true) => {
                "That is an edit: `patcher extract-patches` takes it into the layers, and `patcher undo` takes it back."
            }
        });
        ui.field("written", done.written);
        ui.field("removed", done.removed);
        Ok(())
    }
}
