//! A baseline that is one commit of a git repository.

use std::path::PathBuf;

use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::Result;
use crate::core::location::{is_commit_id, without_credentials};
use crate::core::names::SETTINGS_FILE;
use crate::sys::git::fetch::{FetchError, FetchedCommit, Remote};

/// Fetches the commit `pinned`, or else the one that `rev` names. Returns its id, and the cache folder
/// with its files.
pub fn fetch(
    fetcher: &Fetcher,
    location: &str,
    rev: &str,
    pinned: Option<&str>,
) -> Result<(String, PathBuf)> {
    let store = fetcher.store;
    let name = |commit: &str| format!("git-{commit}");
    let pinned = pinned
        .or(is_commit_id(rev).then_some(rev))
        .map(str::to_ascii_lowercase);
    if let Some(commit) = &pinned
        && let Some(folder) = store.cached_baseline(&name(commit))
    {
        return Ok((commit.clone(), folder));
    }
    let fetched = find(fetcher, location, rev, pinned.as_deref(), false)?;
    let folder = cache::folder(fetcher, &name(&fetched.id()), |folder, _| {
        fetched.unpack(folder, &without_credentials(location))
    })?;
    Ok((fetched.id(), folder))
}

/// Brings the commit `pinned`, or else the one that `rev` names, to this machine. With `needs_history`, its
/// ancestors come too.
pub fn find(
    fetcher: &Fetcher,
    location: &str,
    rev: &str,
    pinned: Option<&str>,
    needs_history: bool,
) -> Result<FetchedCommit> {
    let Fetcher {
        store,
        root,
        feedback,
        ..
    } = *fetcher;
    fetcher.require_access()?;
    let source = without_credentials(location);
    let mirror = store
        .baseline_cache
        .join(format!("mirror-{}", cache::key([&*source])));
    let remote = Remote {
        location: &store.with_credentials(&fetcher.expand(location)?),
        rev,
        pinned,
        root,
        logins: fetcher.logins(),
        needs_history,
        mirror,
        store,
        feedback,
    };
    remote.fetch().map_err(|why| match why {
        FetchError::Local(failure) => failure,
        FetchError::Source { cause, help } => {
            let error = FETCH_FAILED
                .error(format!("cannot fetch {source}: {cause}"))
                .in_file(SETTINGS_FILE);
            fetcher.explain_access(error.help(help)).into()
        }
    })
}
