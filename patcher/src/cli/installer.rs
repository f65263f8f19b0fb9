//! The command line of a patcher that has a pack at its end. It installs that pack, and does nothing else.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Parser;

use super::install::{fork_name, run_install, run_remove};
use super::ui::Ui;
use crate::core::crash;
use crate::core::diagnostic::{IoContext, Result, USAGE};
use crate::core::printable::{one_line, shell_word};
use crate::ops::install;
use crate::sys::{path, process};

/// Install a fork into your copy of the game, or remove it again
#[derive(Parser)]
#[command(max_term_width = 100)]
struct Installer {
    /// The game's folder, which the program asks for if you leave it out
    folder: Option<PathBuf>,
    /// Remove the fork, and put back the files that it replaced
    #[arg(long)]
    remove: bool,
    /// Print the result as one JSON object on standard output
    #[arg(long)]
    json: bool,
}

/// `program` is this program's file. Returns the exit status.
pub fn run(program: &Path, arguments: &[OsString]) -> u8 {
    let status = match Installer::try_parse_from(arguments) {
        Ok(installer) => {
            let ui = Ui::new(PathBuf::new(), installer.json, String::new());
            let typed = arguments
                .first()
                .map(|name| shell_word(&name.to_string_lossy()));
            let outcome = crash::catch(|| installer.run(&ui, program, &typed.unwrap_or_default()));
            ui.finish(outcome)
        }
        Err(error) => super::report_usage(&error, arguments),
    };
    if process::has_own_window() {
        let _ = ask("Press Enter to close this window.");
    }
    status
}

impl Installer {
    /// `typed` is how the player started this program.
    fn run(&self, ui: &Ui, program: &Path, typed: &str) -> Result<()> {
        let pack = install::open(program)?;
        let (mut is_removal, name) = (self.remove, fork_name(&pack.manifest.name));
        let folder = match &self.folder {
            Some(folder) => folder.clone(),
            None => {
                ui.feedback.notice(&one_line(&format!(
                    "This program installs {name} into your copy of the game, or removes it again."
                )));
                let is_game = |folder: &Path| {
                    install::has_fork(folder)
                        || install::looks_like_the_game(&pack.manifest, folder)
                };
                let folder =
                    ask_for_folder(program.parent().filter(|folder| is_game(folder)), is_game)?;
                is_removal = is_removal || install::has_fork(&folder) && wants_removal(name)?;
                folder
            }
        };
        match is_removal {
            true => run_remove(ui, &folder),
            false => run_install(ui, pack, &folder, typed),
        }
    }
}

/// Fails if there is nobody to answer.
fn ask(question: &str) -> Result<String> {
    let _ = write!(io::stderr(), "{} ", one_line(question));
    let mut answer = String::new();
    if io::stdin()
        .read_line(&mut answer)
        .cannot("read", Path::new("your answer"))?
        == 0
    {
        let _ = writeln!(io::stderr());
        let error = USAGE.error("the question was not answered, so nothing was changed");
        return Err(error
            .help("run this program again, and type the game's folder after the program's name")
            .into());
    }
    Ok(answer.trim().to_owned())
}

/// `default` is the folder that this program lies in, if the game seems to be there too.
fn ask_for_folder(default: Option<&Path>, is_game: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let mut question = match default {
        Some(folder) => format!(
            "Where is the game? Press Enter for {}, or type another folder:",
            folder.display()
        ),
        None => {
            "Where is the game? Type its folder, or drag the folder into this window:".to_owned()
        }
    };
    loop {
        let answer = ask(&question)?;
        let found = match answer.as_str() {
            "" => default.map(Path::to_owned),
            _ => readings(&answer).find(|folder| path::is_folder(folder)),
        };
        let problem = match found {
            Some(folder) if is_game(&folder) => return Ok(folder),
            Some(_) => "The game is not in that folder.",
            None => "That is not a folder.",
        };
        question = format!("{problem} Type the game's folder, or press Ctrl-C to stop:");
    }
}

/// Returns the paths that `answer` may mean. Terminals quote a dragged folder in different ways:
///
/// ```text
/// "C:\My Games"    '/home/me/My Games'    /Users/me/My\ Games
/// ```
fn readings(answer: &str) -> impl Iterator<Item = PathBuf> {
    let readings = [
        answer.to_owned(),
        answer.trim_matches(['"', '\'']).to_owned(),
        answer.replace('\\', ""),
    ];
    readings
        .into_iter()
        .map(|text| path::expand(&text).unwrap_or(text).into())
}

fn wants_removal(name: &str) -> Result<bool> {
    loop {
        let question = format!(
            "A fork is already installed there. Type i to replace it with {name}, or r to remove it:"
        );
        match ask(&question)?.to_lowercase().as_str() {
            "i" | "install" => return Ok(false),
            "r" | "remove" => return Ok(true),
            _ => {}
        }
    }
}
