use std::path::PathBuf;

use indicatif::DecimalBytes;
use serde_json::json;

use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::ops::ship::{Options, Shipped, ship};

/// Write a pack that turns a player's copy of the game into the fork
///
/// The pack holds only what differs from the game. Unless you pass `--built`, the fork is first built
/// in a clean copy, as `verify` does, so edits that you have not extracted are not shipped.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher ship tides.pack
  patcher ship tides.pack --game ~/games/sea --built fork/bin/Release
  patcher ship tides-setup.exe --installer --for patcher.exe")]
pub struct Args {
    /// The file to write
    file: PathBuf,
    /// The game as players have it: a folder or an archive. The default is `game` under `[ship]`
    #[arg(long, value_name = "DIR")]
    game: Option<PathBuf>,
    /// Ship this finished build, which is laid out as the game is, and build nothing
    #[arg(long, value_name = "DIR")]
    built: Option<PathBuf>,
    /// Write one program that installs the pack and needs nothing else
    #[arg(long)]
    installer: bool,
    /// Make the installer from this build of the patcher, which may be for another system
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
                "Players get the same entries as your build has, but compressed anew, in {}.",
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
