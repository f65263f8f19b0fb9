//! Keeps a fork of a game as layers of patches.
//!
//! The stable interface is the command line with its `--json` output. This library offers it to
//! Rust programs, such as an `xtask`, through [`run`].

#![warn(missing_docs)]
// `clippy.toml` lists what only `sys` may do.
#![warn(clippy::disallowed_macros, clippy::disallowed_methods)]
// What only the full build uses is left in place, and judged there.
#![cfg_attr(not(feature = "full"), allow(dead_code, unused_imports))]

mod cli;
mod core;
#[cfg(any(feature = "fuzzing", all(test, feature = "full")))]
#[doc(hidden)]
pub mod fuzz;
mod ops;
#[cfg(test)]
mod seeds;
mod snapshot;
mod sources;
mod sys;
mod workspace;

use std::ffi::OsString;

/// Runs one `patcher` command line, the program's name first, and gives its exit status:
/// 0 when all is well, 1 when the fork has a problem, and 2 when the command could not run.
/// A build without the feature `full` gives 3 for a command that needs it.
///
/// It prints to this process's stdout and stderr, and never changes its current folder.
///
/// ```
/// assert_eq!(patcher::run(["patcher", "--version"]), 0);
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    cli::run(arguments.into_iter().map(Into::into).collect())
}
