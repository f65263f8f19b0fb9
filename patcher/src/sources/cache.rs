//! The cache of fetched baselines. Each has a folder named after its commit, checksum or inputs. The
//! folder is filled under another name and then renamed, so it is never half written.

use std::path::{Path, PathBuf};

use super::Fetcher;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::sys::{path, write};

/// Prefixes of the folders that hold a program's output or a parent fork's tree.
pub const OF_COMMAND: &str = "command-";
pub const OF_FORK: &str = "fork-";

fn is_generated(name: &str) -> bool {
    [OF_COMMAND, OF_FORK]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Returns every cached output of a program or a parent fork.
pub fn cached_outputs(fetcher: &Fetcher) -> Vec<PathBuf> {
    let cache = &fetcher.store.baseline_cache;
    let names = path::names_in(cache).unwrap_or_default();
    names
        .iter()
        .filter(|name| is_generated(name))
        .map(|name| cache.join(name))
        .collect()
}

/// Hashes `parts` into a cache key.
pub fn key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let data: String = parts
        .into_iter()
        .map(|part| format!("{}:{part}", part.len()))
        .collect();
    Digest::of(data.as_bytes()).to_string()[..32].to_owned()
}

/// Returns the cache's folder `name`. On a miss, `fill` is called with an empty folder to write the
/// files to, and a scratch folder.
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
        .and_then(|()| {
            fetcher
                .store
                .fetched
                .admit(&files, &folder, is_generated(name))
        });
    let _ = write::remove_all(&scratch);
    filled.map(|()| folder)
}
