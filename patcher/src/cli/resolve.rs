use super::ui::Ui;
use crate::core::diagnostic::{Result, list_some};
use crate::core::rebase::sides::Side;
use crate::ops::resolve::resolve;

/// Resolve conflicts from a rebase or a git merge by keeping one side, which deletes the file if
/// that side has no such file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher resolve fork/README.md --ours       keep the fork's side of each conflict in the file
  patcher resolve fork/src/a.c:120 --theirs   keep upstream's side of the conflict at that line")]
#[command(group(clap::ArgGroup::new("side").required(true)))]
pub struct Args {
    /// The file, folder or lines (such as `fork/a.rs:10-20`) whose conflicts you want to resolve
    #[arg(required = true, value_name = "PLACE")]
    places: Vec<String>,
    /// Keep the first side of each conflict, which in a rebase is the fork's version
    #[arg(long, group = "side")]
    ours: bool,
    /// Keep the last side of each conflict, which in a rebase is upstream's version
    #[arg(long, group = "side")]
    theirs: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let side = if self.ours { Side::Ours } else { Side::Theirs };
        let done = resolve(&ui.workspace()?, &ui.folder, &self.places, side)?;
        let whose = match (done.is_in_rebase, self.ours) {
            (true, true) => "the fork's",
            (true, false) => "upstream's",
            (false, true) => "our",
            (false, false) => "their",
        };
        ui.say(format!(
            "Kept {whose} side in {}. To reverse this, run `patcher undo`.",
            list_some(&done.files)
        ));
        if !done.deleted.is_empty() {
            ui.say(format!(
                "Deleted {} from the tree, because that side has no such file.",
                list_some(&done.deleted)
            ));
        }
        ui.say(if done.is_in_rebase {
            super::rebase::progress(done.open.len())
        } else {
            super::status::conflicts_left(done.open.len())
        });
        ui.field("files", done.files);
        ui.field("conflicts", done.open);
        Ok(())
    }
}
