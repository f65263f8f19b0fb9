use super::ui::Ui;
use crate::core::diagnostic::Result;
use crate::sys::path;

/// Start a fork in this folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher init --baseline engine --tag MyFork")]
pub struct Args {
    /// The folder that holds the pristine source
    #[arg(long, value_name = "DIR")]
    baseline: String,
    /// Require a comment with this word on every change to a baseline file
    #[arg(long)]
    tag: Option<String>,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let root = path::enter(&ui.folder)?;
        crate::ops::init::init(
            &root,
            &self.baseline,
            self.tag.as_deref(),
            &ui.command,
            &ui.feedback,
        )?;
        ui.say("Wrote patcher.toml. Run `patcher bootstrap` to generate the tree in fork/.");
        Ok(())
    }
}
