//! The cache of fetched baselines: a folder for each, named after its content, that is whole or absent.

use std::path::{Path, PathBuf};

use super::Fetcher;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::sys::{path, write};

/// The names of the folders that programs and parent forks have filled start with these.
pub const OF_COMMAND: &str = "command-";
pub const OF_FORK: &str = "fork-";

fn is_made(name: &str) -> bool {
    [OF_COMMAND, OF_FORK]
        .iter()
        .any(|start| name.starts_with(start))
}

/// What any program or parent fork has made so far.
pub fn cached_outputs(fetcher: &Fetcher) -> Vec<PathBuf> {
    let cache = &fetcher.store.baseline_cache;
    let names = path::names_in(cache).unwrap_or_default();
    names
        .iter()
        .filter(|name| is_made(name))
        .map(|name| cache.join(name))
        .collect()
}

/// A name for the cache that depends on every one of `parts`.
pub fn key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let data: String = parts
        .into_iter()
        .map(|part| format!("{}:{part}", part.len()))
        .collect();
    Digest::of(data.as_bytes()).to_string()[..32].to_owned()
}

/// The cache's folder `name`. If it is not there yet, `fill` makes it in the first folder that it is given,
/// and may use the second as it likes.
pub fn folder(
    fetcher: &Fetcher,
    name: &str,
    fill: impl FnOnce(&Path, &Path) -> Result<()>,
) -> Result<PathBuf> {
    if let Some(folder) = fetcher.store.cached_baseline(name) {
        return Ok(folder);
    }
    fetcher.require_access()?;
    let folder = fetcher.store.baseline_cache.join(name);
    let scratch = fetcher.store.baseline_cache.join(format!("partial-{name}"));
    let files = scratch.join("files");
    write::remove_all(&scratch)?;
    let filled = write::create_folders(&files)
        .and_then(|()| fill(&files, &scratch))
        .and_then(|()| fetcher.store.fetched.admit(&files, &folder, is_made(name)));
    let _ = write::remove_all(&scratch);
    filled.map(|()| folder)
}
