//! A baseline that is one commit of a git repository.

use std::path::PathBuf;

use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::Result;
use crate::core::location::{is_commit_id, without_credentials};
use crate::core::names::SETTINGS_FILE;
use crate::sys::git::fetch::{FetchError, Remote};

/// Fetches the commit `pinned`, or else the one that `rev` names. Returns its id, and the cache folder
/// with its files.
pub fn fetch(
    fetcher: &Fetcher,
    location: &str,
    rev: &str,
    pinned: Option<&str>,
) -> Result<(String, PathBuf)> {
    let Fetcher {
        store,
        root,
        feedback,
        ..
    } = *fetcher;
    let name = |commit: &str| format!("git-{commit}");
    let pinned = pinned
        .or(is_commit_id(rev).then_some(rev))
        .map(str::to_ascii_lowercase);
    if let Some(commit) = &pinned
        && let Some(folder) = store.cached_baseline(&name(commit))
    {
        return Ok((commit.clone(), folder));
    }
    fetcher.require_access()?;
    let source = without_credentials(location);
    let mirror = store
        .baseline_cache
        .join(format!("mirror-{}", cache::key([&*source])));
    let remote = Remote {
        location: &store.with_credentials(location),
        rev,
        pinned: pinned.as_deref(),
        root,
        logins: fetcher.logins(),
        mirror,
        store,
        feedback,
    };
    let fetched = remote.fetch().map_err(|why| match why {
        FetchError::Local(failure) => failure,
        FetchError::Source { cause, help } => {
            let error = FETCH_FAILED
                .error(format!("cannot fetch {source}: {cause}"))
                .in_file(SETTINGS_FILE);
            fetcher.explain_access(error.help(help)).into()
        }
    })?;
    let folder = cache::folder(fetcher, &name(&fetched.id()), |folder, _| {
        fetched.unpack(folder, &source)
    })?;
    Ok((fetched.id(), folder))
}
