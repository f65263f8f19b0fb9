//! Stands in for each command that a build without the feature `full` lacks.

use std::ffi::OsString;

use super::ui::Ui;
use crate::core::diagnostic::{Result, needs_full_build};

/// This command needs a patcher that was built with the Cargo feature `full`
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(hide = true, allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

pub type CompletionsArgs = Args;
pub type ManArgs = Args;

impl Args {
    pub fn run(&self, _: &Ui) -> Result<()> {
        Err(needs_full_build("this command"))
    }
}
