use std::path::PathBuf;

use super::ui::Ui;
use crate::core::crash;
use crate::core::diagnostic::Result;
use crate::ops::merge_driver;
use crate::ops::merge_driver::Handover;

/// Let git merge two versions of a patch by merging the code that they produce
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher merge-driver --install     set it up, once in each clone
  patcher merge-driver %O %A %B %P   git runs this for you during a merge")]
pub struct Args {
    /// Register the merge driver in this repository's git config and the fork's .gitattributes
    #[arg(long, conflicts_with = "base")]
    install: bool,
    /// The common ancestor's version of the patch (git's %O)
    #[arg(required_unless_present = "install")]
    base: Option<PathBuf>,
    /// Our version of the patch, which is overwritten with the result (git's %A)
    #[arg(required_unless_present = "install")]
    ours: Option<PathBuf>,
    /// Their version of the patch (git's %B)
    #[arg(required_unless_present = "install")]
    theirs: Option<PathBuf>,
    /// The path of the patch in the repository (git's %P)
    #[arg(required_unless_present = "install")]
    path: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let (Some(base), Some(ours), Some(theirs), Some(path)) =
            (&self.base, &self.ours, &self.theirs, &self.path)
        else {
            return install(ui);
        };
        let files = Handover {
            versions: [base, ours, theirs].map(|version| ui.path(version)),
            path: ui.path(path),
        };
        let name = path.to_string_lossy();
        let merged_as = crash::working_on(
            || name.to_string(),
            || merge_driver::run(&files, &name, &ui.feedback),
        )?;
        ui.field("merged_as", merged_as);
        Ok(())
    }
}

fn install(ui: &Ui) -> Result<()> {
    let driver = merge_driver::install(&ui.workspace()?)?;
    ui.say("Git now merges this fork's patches as code.");
    ui.say("Commit .gitattributes, and run `patcher merge-driver --install` once in every other clone.");
    ui.field("driver", driver);
    Ok(())
}
