use std::path::PathBuf;

use indicatif::DecimalBytes;
use serde_json::json;

use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::ops::ship::{Options, Shipped, ship};

/// Write a pack, which is one file that turns a player's copy of the game into the fork
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher ship tides.pack
  patcher ship tides.pack --game ~/games/sea --built fork/bin/Release
  patcher ship tides-setup.exe --installer --for patcher.exe

The pack contains only what differs from the game. Unless you pass --built, the fork is first
built in a clean copy, so edits that you have not extracted are not shipped.")]
pub struct Args {
    /// The pack or installer to write
    file: PathBuf,
    /// A folder or archive with the game as players have it [default: the `game` setting under
    /// `[ship]`]
    #[arg(long, value_name = "DIR")]
    game: Option<PathBuf>,
    /// Skip the build and ship the files in this folder, which must be laid out like the game's folder
    #[arg(long, value_name = "DIR")]
    built: Option<PathBuf>,
    /// Write an installer, which is a program that players can run without having the patcher
    #[arg(long)]
    installer: bool,
    /// Make the installer from this patcher executable, which can be for another operating system
    #[arg(long = "for", value_name = "PROGRAM", requires = "installer")]
    program: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let path = |given: &Option<PathBuf>| given.as_ref().map(|given| ui.path(given));
        let options = Options {
            output: ui.path(&self.file),
            game: path(&self.game),
            built: path(&self.built),
            is_installer: self.installer,
            program: path(&self.program),
        };
        let shipped = ship(ui.workspace()?, &options, &ui.feedback)?;
        self.say(ui, &shipped);

        let Shipped { manifest, .. } = &shipped;
        let files = manifest.files.iter().map(|(path, file)| {
            json!({
                "path": path,
                "size": file.size,
                "packed": file.body_size,
                "new": !manifest.game.contains_key(path),
                "recompressed": shipped.recompressed.contains(path),
            })
        });
        ui.field("size", shipped.size);
        ui.field("files", Vec::from_iter(files));
        ui.field("needs", Vec::from_iter(manifest.game.keys()));
        Ok(())
    }

    fn say(&self, ui: &Ui, shipped: &Shipped) {
        let Shipped { manifest, .. } = shipped;
        let lines = manifest.files.iter().map(|(path, file)| {
            let kind = if manifest.game.contains_key(path) {
                "changed"
            } else {
                "new    "
            };
            let (size, packed) = (DecimalBytes(file.size), DecimalBytes(file.body_size));
            format!("  {kind}  {path}  {size}, packed into {packed}")
        });
        ui.say_some(lines, "file");
        if shipped.unchanged > 0 {
            ui.say(format!(
                "Left out {} that the game already has.",
                count(shipped.unchanged, "file")
            ));
        }
        let only_read = Vec::from_iter(
            manifest
                .game
                .keys()
                .filter(|path| !manifest.files.contains_key(*path)),
        );
        if !only_read.is_empty() {
            ui.say(format!(
                "Players must also have the game's own {}.",
                list_some(only_read)
            ));
        }
        if !shipped.recompressed.is_empty() {
            ui.say(format!(
                "The install compresses {} again, so players get the same contents as your build has, but \
                 not the same bytes.",
                list_some(&shipped.recompressed)
            ));
        }
        let (file, size) = (self.file.display(), DecimalBytes(shipped.size));
        ui.say(match self.installer {
            true => {
                format!("Wrote {file} ({size}). Players run it, and it asks for the game's folder.")
            }
            false => format!("Wrote {file} ({size}). Players install it with `patcher install`."),
        });
    }
}
