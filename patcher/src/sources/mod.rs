//! Where a baseline's files come from. What is not a folder of the user's is fetched once, into the cache.

mod archive;
mod cache;
mod command;
mod git;
mod http;
mod package;

use std::path::PathBuf;

pub use self::archive::unpack;
pub use self::cache::Unpacker;
pub use self::command::cached_outputs;
pub use self::git::latest_commit;
pub use self::http::without_credentials;
use crate::diagnostic::{Code, Result};
use crate::fork::Fork;
use crate::settings::baseline::{Baseline, Source};

const FETCH_FAILED: Code = Code::fatal("fetch-failed");

/// A folder that holds the baseline.
pub fn folder_of(fork: &Fork, baseline: &Baseline) -> Result<PathBuf> {
    fetch(fork, &baseline.source, known_commit(fork, &baseline.source).as_deref())
}

/// The commit that a git source stands for, if that is settled without asking its repository.
pub fn known_commit(fork: &Fork, source: &Source) -> Option<String> {
    let Source::Git { location, rev } = source else { return None };
    git::known_commit(fork, location, rev)
}

/// A folder that holds `source`; for a git source, at `commit` if one is given.
pub fn fetch(fork: &Fork, source: &Source, commit: Option<&str>) -> Result<PathBuf> {
    match source {
        Source::Path(name) => {
            let folder = fork.root().join(name.as_str());
            if folder.is_dir() {
                return Ok(folder);
            }
            let error =
                fork.document.error_near(&format!("\"{name}\""), format!("the baseline `{name}` is not a folder"));
            Err(error.help("put the pristine source there, or correct `path`").into())
        }
        Source::Git { location, rev } => git::fetch(fork, location, rev, commit),
        Source::Archive { location, sha256 } => archive::fetch(fork, location, sha256),
        Source::Crate { name, version } => package::fetch(fork, name, version),
        Source::Command { words, inputs } => command::run(fork, words, inputs),
    }
}

/// Where on this machine a source is read from.
pub fn local_place(source: &Source) -> Option<&str> {
    match source {
        Source::Path(folder) => Some(folder.as_str()),
        Source::Git { location, .. } if !git::is_remote(location) => Some(location),
        Source::Archive { location, .. } if !http::is_url(location) => Some(location),
        _ => None,
    }
}
