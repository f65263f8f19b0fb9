use std::path::PathBuf;

use clap::CommandFactory;

use super::Cli;
use super::ui::Ui;
use crate::core::diagnostic::{IoContext, Result};

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  patcher completions bash > ~/.local/share/bash-completion/completions/patcher"
)]
pub struct CompletionsArgs {
    /// The shell that the script is for
    shell: clap_complete::Shell,
}

/// Write the man pages into a folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  patcher man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// The folder to write the pages into
    #[arg(value_name = "DIR")]
    output: PathBuf,
}

impl CompletionsArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "patcher", &mut script);
        ui.field("script", String::from_utf8_lossy(&script));
        ui.write(&script);
        Ok(())
    }
}

impl ManArgs {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let folder = ui.path(&self.output);
        crate::sys::write::create_folders(&folder)?;
        clap_mangen::generate_to(Cli::command(), &folder).cannot("write to", &folder)?;
        ui.say(format!("Wrote the man pages to {}.", self.output.display()));
        Ok(())
    }
}
