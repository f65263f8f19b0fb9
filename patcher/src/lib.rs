//! Keeps a fork of a game as layers of patches.
//!
//! The stable interface is the command line with its `--json` output. This library offers it to
//! Rust programs, such as an `xtask`, through [`run`].

#![warn(missing_docs)]

mod cli;
mod diagnostic;
mod disk;
mod exchange;
mod feedback;
mod fork;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod model;
mod mods;
mod rebase;
mod repair;
mod review;
mod settings;
mod sources;
mod verify;

use std::ffi::OsString;

/// Runs one `patcher` command line, the program's name first, and gives its exit status:
/// 0 when all is well, 1 when the fork has a problem, and 2 when the command could not run.
///
/// It prints to this process's stdout and stderr, and never changes its current folder.
///
/// ```
/// assert_eq!(patcher::run(["patcher", "--version"]), 0);
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    cli::run(arguments.into_iter().map(Into::into).collect())
}
