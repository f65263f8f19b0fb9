//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, value_parser};
use world_engine::Options;

/// A headless voxel world server. Type /help at its console for the commands.
#[derive(Debug, Parser)]
#[command(name = "world-server", version)]
pub struct Args {
    /// The world's folder, created if it is missing
    #[arg(long, value_name = "DIR", required_unless_present = "check")]
    pub world: Option<PathBuf>,

    /// Load every mod in this folder, each a folder or a zip file. Those in the world's `mods` folder always load
    #[arg(long, value_name = "DIR")]
    pub mods: Option<PathBuf>,

    /// Go on for good without the mods that shaped the world and are now missing
    #[arg(long, requires = "world")]
    accept_mods: bool,

    /// Only try the mods on a few columns of a temporary world, and report their mistakes
    #[arg(long, conflicts_with_all = ["world", "run"])]
    check: bool,

    /// The seed of a new world
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<i64>,

    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,

    /// The time between automatic saves; 0 turns them off
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    autosave: u32,

    /// Run this command instead of reading the console; may be repeated
    #[arg(long, value_name = "COMMAND")]
    pub run: Vec<String>,
}

impl Args {
    pub fn options(&self) -> Options {
        Options {
            seed: self.seed,
            threads: self.threads.and_then(|n| NonZeroUsize::new(n.into())),
            accepts_missing_mods: self.accept_mods,
        }
    }

    /// The world's own folder of mods, and that of `--mods` unless it is the same one.
    pub fn mod_folders(&self) -> Vec<PathBuf> {
        let own = self.world.as_ref().map(|world| world.join("mods"));
        let mut folders = Vec::from_iter(
            own.filter(|own| own.is_dir())
                .into_iter()
                .chain(self.mods.clone()),
        );
        folders.dedup_by_key(|folder| folder.canonicalize().ok());
        folders
    }

    pub fn autosave_interval(&self) -> Option<Duration> {
        (self.autosave > 0).then(|| Duration::from_secs(self.autosave.into()))
    }
}
