//! `patcher install`, and the reports that it shares with the installer. They are written for players.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use super::ui::Ui;
use crate::core::diagnostic::{Result, count, list_some};
use crate::core::names::INSTALL_FOLDER;
use crate::core::printable::shell_word;
use crate::core::shipping::format::Pack;
use crate::ops::install::{self, Report};

/// Install a pack from `patcher ship` into a copy of the game, or remove it again
#[derive(clap::Args)]
#[command(override_usage = "patcher install <PACK> <DIR>\n       patcher install --remove <DIR>")]
#[command(after_help = "Examples:
  patcher install tides.pack ~/games/sea
  patcher install --remove ~/games/sea

You do not need the fork's source or a compiler. The command checks the game's files first, and
then makes either all of its changes or none.")]
pub struct Args {
    /// A pack or an installer that `patcher ship` wrote
    #[arg(required_unless_present = "remove")]
    pack: Option<PathBuf>,
    /// The game's folder
    #[arg(required_unless_present = "remove")]
    dir: Option<PathBuf>,
    /// Remove the fork from this folder, and put back the files that it replaced
    #[arg(long, value_name = "DIR", conflicts_with = "pack")]
    remove: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        match (&self.pack, &self.dir, &self.remove) {
            (Some(pack), Some(folder), _) => run_install(
                ui,
                install::open(&ui.path(pack))?,
                &ui.path(folder),
                "patcher install",
            ),
            (.., folder) => run_remove(
                ui,
                &ui.path(folder.as_ref().expect("clap requires one of the two")),
            ),
        }
    }
}

pub fn fork_name(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("the fork")
}

/// `program` is the command that, with `--remove`, undoes the install.
pub fn run_install(
    ui: &Ui,
    pack: Pack<impl Read + Seek>,
    folder: &Path,
    program: &str,
) -> Result<()> {
    let report = install::install(pack, folder, &ui.feedback)?;
    let (name, folder, changes) = (
        fork_name(&report.name),
        report.folder.display(),
        &report.changes,
    );
    ui.say(format!(
        "Found the game in {folder}. The files that {name} needs are the right version."
    ));
    say_files(ui, &report);
    if !changes.kept_aside.is_empty() {
        ui.say(format!(
            "Your own {} was in the way. It is kept in `{INSTALL_FOLDER}`, and comes back when you remove {name}.",
            list_some(&changes.kept_aside)
        ));
    }
    let is_unchanged = [&changes.written, &changes.restored, &changes.removed]
        .iter()
        .all(|files| files.is_empty());
    ui.say(match (report.had_fork, is_unchanged) {
        _ if !changes.left.is_empty() => format!(
            "Installed {name}, except for {} listed above.",
            count(changes.left.len(), "file")
        ),
        (true, true) => format!("You already have this version of {name}."),
        (true, false) => match report
            .old_name
            .as_ref()
            .filter(|_| report.old_name != report.name)
        {
            Some(other) => format!("Installed {name} in place of {other}."),
            None => format!("Installed {name} in place of the version that you had."),
        },
        (false, _) => format!("Installed {name}."),
    });
    ui.say(format!(
        "To get the plain game back, run: {program} --remove {}",
        shell_word(&folder.to_string())
    ));
    Ok(())
}

pub fn run_remove(ui: &Ui, folder: &Path) -> Result<()> {
    let report = install::remove(folder, &ui.feedback)?;
    let (name, folder) = (fork_name(&report.old_name), report.folder.display());
    say_files(ui, &report);
    ui.say(match report.changes.left.len() {
        _ if !report.had_fork => format!("No fork is installed in {folder} any more."),
        0 => format!("Removed {name}. The game in {folder} is as it was before."),
        left => format!(
            "Removed {name} from {folder}, except for {} listed above.",
            count(left, "file")
        ),
    });
    Ok(())
}

fn say_files(ui: &Ui, report: &Report) {
    let changes = &report.changes;
    let kinds = [
        ("wrote   ", &changes.written),
        ("restored", &changes.restored),
        ("removed ", &changes.removed),
    ];
    let lines = kinds
        .into_iter()
        .flat_map(|(verb, paths)| paths.iter().map(move |path| format!("  {verb}  {path}")));
    ui.say_some(lines, "file");
    ui.field("name", report.name.as_ref().or(report.old_name.as_ref()));
    ui.field("files", changes);
}
