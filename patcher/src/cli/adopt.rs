use super::ui::Ui;
use crate::diagnostic::{Result, USAGE};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

impl Args {
    pub fn run(&self, _ui: &Ui) -> Result<()> {
        Err(USAGE.error("this command is not built yet").into())
    }
}
