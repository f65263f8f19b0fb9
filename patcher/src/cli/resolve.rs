use super::ui::Ui;
use crate::core::diagnostic::{Result, list_some};
use crate::core::rebase::sides::Side;
use crate::ops::resolve::{Action, resolve};

/// Resolve conflicts of a stopped rebase by taking the fork's side or upstream's
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher resolve fork/README.md --ours       keep the fork's side of each conflict in the file
  patcher resolve fork/src/a.c:120 --theirs   take upstream's side of the conflict at that line
  patcher resolve fork/src/a.c --reopen       bring the file's conflicts back")]
#[command(group(clap::ArgGroup::new("action").required(true)))]
pub struct Args {
    /// A file, a folder, or lines as in `fork/a.rs:10-20`
    #[arg(required = true, value_name = "PLACE")]
    places: Vec<String>,
    /// Take the fork's side of each conflict there, and keep what merged
    #[arg(long, group = "action")]
    ours: bool,
    /// Take upstream's side of each conflict there, and keep what merged
    #[arg(long, group = "action")]
    theirs: bool,
    /// Discard your edits of these files, and write their conflicts again
    #[arg(long, group = "action")]
    reopen: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let (action, did) = match (self.ours, self.theirs) {
            (true, _) => (Action::Take(Side::Ours), "Took the fork's side"),
            (_, true) => (Action::Take(Side::Theirs), "Took upstream's side"),
            _ => (Action::Reopen, "Brought back the conflicts"),
        };
        let done = resolve(&ui.workspace()?, &ui.folder, &self.places, action)?;
        ui.say(format!(
            "{did} in {}; `patcher undo` takes that back.",
            list_some(&done.files)
        ));
        ui.say(super::rebase::progress(done.open.len()));
        ui.field("files", done.files);
        ui.field("conflicts", done.open);
        Ok(())
    }
}
