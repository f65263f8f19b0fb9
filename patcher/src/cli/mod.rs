//! The command line: one short file per command, each parsing, calling and rendering.

#![allow(
    clippy::disallowed_methods,
    reason = "it prints, and reads its environment"
)]

#[cfg(feature = "full")]
mod adopt;
mod bench;
mod bisect;
mod blame;
mod bootstrap;
#[cfg(feature = "full")]
mod export;
mod extract;
mod history;
#[cfg(feature = "full")]
mod import;
mod init;
#[cfg(feature = "full")]
mod install;
#[cfg(feature = "full")]
mod installer;
mod layer;
#[cfg(not(feature = "full"))]
mod light;
mod lock;
#[cfg(feature = "full")]
mod manuals;
mod merge_driver;
mod mods;
mod rebase;
pub mod render;
mod repair;
mod resolve;
mod restore;
#[cfg(feature = "full")]
mod review;
#[cfg(feature = "full")]
mod ship;
mod status;
mod tree;
pub mod ui;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Once;

use clap::Parser;

#[cfg(not(feature = "full"))]
use self::light as adopt;
#[cfg(not(feature = "full"))]
use self::light as export;
#[cfg(not(feature = "full"))]
use self::light as import;
#[cfg(not(feature = "full"))]
use self::light as manuals;
#[cfg(not(feature = "full"))]
use self::light as review;
#[cfg(not(feature = "full"))]
use self::light as install;
#[cfg(not(feature = "full"))]
use self::light as ship;
use self::ui::Ui;
use crate::core::crash;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::location::without_credentials;

/// Keep a fork of a game as layers of patches
#[derive(Parser)]
#[command(name = "patcher", version, max_term_width = 100)]
#[command(after_help = "\
The baseline is the game's unchanged source. Your changes to it are kept as patches, in one folder
for each feature, called a layer. The patcher applies the layers to the baseline to generate the
tree (usually fork/), which is where you edit and build.

Examples:
  patcher init --baseline engine --tag MyFork   start a fork of the source in engine/
  patcher bootstrap --build                     generate the tree and build it
  patcher extract-patches                       turn your edits of the tree into patches
  patcher verify                                check the patches as a reviewer would

Run `patcher COMMAND --help` to see a command's options and examples.

The exit status is 0 on success, 1 if the fork has a problem, and 2 if the command could not run.")]
struct Cli {
    /// Run as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 100)]
    folder: Option<PathBuf>,
    /// Print the result as one JSON object on standard output
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Args),
    Adopt(adopt::Args),
    Bootstrap(bootstrap::Args),
    ExtractPatches(extract::Args),
    Status(status::StatusArgs),
    Diff(status::DiffArgs),
    Blame(blame::Args),
    Restore(restore::Args),
    History(history::ListArgs),
    Undo(history::UndoArgs),
    Redo(history::RedoArgs),
    Lock(lock::Args),
    Verify(verify::Args),
    Bisect(bisect::Args),
    Bench(bench::Args),
    Review(review::Args),
    Repair(repair::Args),
    MergeDriver(merge_driver::Args),
    Rebase(rebase::Args),
    Resolve(resolve::Args),
    Import(import::Args),
    Export(export::Args),
    Ship(ship::Args),
    Install(install::Args),
    Layer(layer::Args),
    Mod(mods::Args),
    Completions(manuals::CompletionsArgs),
    Man(manuals::ManArgs),
}

impl Command {
    fn run(&self, ui: &Ui) -> Result<()> {
        match self {
            Self::Init(args) => args.run(ui),
            Self::Adopt(args) => args.run(ui),
            Self::Bootstrap(args) => args.run(ui),
            Self::ExtractPatches(args) => args.run(ui),
            Self::Status(args) => args.run(ui),
            Self::Diff(args) => args.run(ui),
            Self::Blame(args) => args.run(ui),
            Self::Restore(args) => args.run(ui),
            Self::History(args) => args.run(ui),
            Self::Undo(args) => args.run(ui),
            Self::Redo(args) => args.run(ui),
            Self::Lock(args) => args.run(ui),
            Self::Verify(args) => args.run(ui),
            Self::Bisect(args) => args.run(ui),
            Self::Bench(args) => args.run(ui),
            Self::Review(args) => args.run(ui),
            Self::Repair(args) => args.run(ui),
            Self::MergeDriver(args) => args.run(ui),
            Self::Rebase(args) => args.run(ui),
            Self::Resolve(args) => args.run(ui),
            Self::Import(args) => args.run(ui),
            Self::Export(args) => args.run(ui),
            Self::Ship(args) => args.run(ui),
            Self::Install(args) => args.run(ui),
            Self::Layer(args) => args.run(ui),
            Self::Mod(args) => args.run(ui),
            Self::Completions(args) => args.run(ui),
            Self::Man(args) => args.run(ui),
        }
    }
}

pub fn run(arguments: Vec<OsString>) -> u8 {
    keep_caught_panics_quiet();
    #[cfg(feature = "full")]
    if let Some(program) = crate::ops::install::own_pack() {
        return installer::run(&program, &arguments);
    }
    match Cli::try_parse_from(&arguments) {
        Ok(cli) => {
            let ui = Ui::new(
                cli.folder.unwrap_or_else(|| ".".into()),
                cli.json,
                command_line(&arguments),
            );
            let outcome = crash::catch(|| cli.command.run(&ui));
            ui.finish(outcome)
        }
        Err(error) => report_usage(&error, &arguments),
    }
}

/// Prints a mistake in the `arguments`, or the help that they ask for. Returns the exit status.
fn report_usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    if !error.use_stderr() {
        let _ = error.print();
        return 0;
    }
    if !arguments.iter().any(|argument| argument == "--json") {
        let _ = error.print();
        return ui::exit_status(USAGE);
    }
    let text = error.to_string();
    let message = text
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    let error = USAGE
        .error(message)
        .help("run `patcher --help` to see the commands and their options");
    Ui::new(".".into(), true, String::new()).finish(Err(error.into()))
}

/// A panic that becomes a diagnostic is not printed as well, unless `RUST_BACKTRACE` asks for that.
/// Any other panic goes to the hook of the program that calls us.
fn keep_caught_panics_quiet() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| {
            if !crash::take_note(info) || wants_backtrace {
                previous(info);
            }
        }));
    });
}

/// Without the program, the options that every command takes, and any password in an address.
fn command_line(arguments: &[OsString]) -> String {
    let (mut words, mut kept) = (
        arguments.iter().skip(1).map(|word| word.to_string_lossy()),
        Vec::new(),
    );
    while let Some(word) = words.next() {
        match &*word {
            "-C" => drop(words.next()),
            _ if word == "--json" || word.starts_with("-C") => {}
            _ if word.is_empty() || word.contains(char::is_whitespace) => {
                kept.push(format!("{word:?}"))
            }
            _ => kept.push(without_credentials(&word)),
        }
    }
    kept.join(" ")
}
