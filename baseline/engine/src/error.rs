//! Everything that can go wrong, worded for the person at the console.

use std::io;
use std::path::PathBuf;

/// The result of an operation on a world.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation on a world failed, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The save holds bytes that the engine did not write.
    #[error("{path} is damaged: {cause}. Restore it from a backup, or use another world folder")]
    Damaged {
        /// The save file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A later release wrote the save.
    #[error(
        "{path} has save format {found}, and this engine reads up to {known}. Use a newer engine",
        known = crate::store::FORMAT
    )]
    NewerFormat {
        /// The save file.
        path: PathBuf,
        /// Its format version.
        found: u64,
    },
    /// Another process has the world open.
    #[error("{0} is open in another process. Stop that one first")]
    InUse(PathBuf),
    /// The world was created with a different seed from the one asked for.
    #[error(
        "this world has seed {saved}, not {asked}. Leave the seed out, or use another world folder"
    )]
    WrongSeed {
        /// The seed in the save.
        saved: i64,
        /// The seed in the options.
        asked: i64,
    },
    /// A file could not be read or written.
    #[error("cannot {action} {path}: {cause}")]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A save failed. The previous one is intact and the changes are still in memory.
    #[error("{0}. The changes stay in memory and go out with the next save")]
    NotSaved(Box<Error>),
    /// A number is outside what the operation accepts.
    #[error("{what} must be from {min} to {max}, not {value}")]
    OutOfRange {
        /// The number's name.
        what: &'static str,
        /// The number given.
        value: i64,
        /// The least allowed.
        min: i64,
        /// The most allowed.
        max: i64,
    },
    /// The operation needs columns that do not exist yet.
    #[error("no columns are generated there. Run /pregen first")]
    NotGenerated,
    /// The operation would change a world that lacks some of the mods that shaped it.
    #[error(
        "this world was shaped by mods that are not loaded: {0}. Put them in the world's `mods` \
         folder, or start with --accept-mods to go on without them"
    )]
    MissingMods(String),
    /// No edited cell has a surface in it.
    #[error("there is no surface to export. Run /mine or /place first")]
    NoSurface,
    /// [`World::interrupt`](crate::World::interrupt) was called.
    #[error("stopped after {done} of {total} columns. Run it again for the rest")]
    Interrupted {
        /// Columns finished.
        done: usize,
        /// Columns that were asked for.
        total: usize,
    },
    /// A mod has a mistake, has panicked, or has failed one of its commands.
    #[error("mod `{name}`: {problem}")]
    Mod {
        /// The mod's name.
        name: String,
        /// What went wrong, and where.
        problem: String,
    },
}

impl Error {
    pub(crate) fn of_mod(name: &str, problem: impl Into<String>) -> Self {
        Self::Mod {
            name: name.to_owned(),
            problem: problem.into(),
        }
    }

    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self::Io {
            action,
            path: path.into(),
            cause,
        }
    }
}

/// Passes `value` on if it is from `min` to `max`.
pub(crate) fn in_range(
    what: &'static str,
    value: impl Into<i64>,
    min: i32,
    max: i32,
) -> Result<i32> {
    let value = value.into();
    let (min, max) = (min.into(), max.into());
    if (min..=max).contains(&value) {
        Ok(value as i32)
    } else {
        Err(Error::OutOfRange {
            what,
            value,
            min,
            max,
        })
    }
}
