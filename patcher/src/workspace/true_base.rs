//! Finds the version that a tree was really generated as, so that an old file is not taken for an
//! edit.
//!
//! That version is the merge base for the tree's edits. It is usually the state that the last
//! command saved, with these exceptions:
//!
//! | what happened | the merge base |
//! |---|---|
//! | git checked out an older commit in the tree, or the state is gone | the generated commit that `HEAD` descends from |
//! | a killed command left the tree's repository behind, and git then restored a file | for that file, its version in that commit |
//! | the tree is a copy from `export tree` | what was exported; see [`super::exported_copies`] |
//! | a power cut emptied a file | for that file, the empty version; see [`crate::sys::write::is_untouched`] |
//!
//! This module handles the first two.

use super::generate::BlobStore;
use crate::core::diagnostic::Result;
use crate::snapshot::setup::Setup;
use crate::sys::state::State;

/// Rebuilds the state from the tree's git repository. Returns `None` if the `stored` state is
/// right, or the repository has no commit to go by.
#[cfg(feature = "full")]
pub fn from_repository(
    setup: &Setup,
    blobs: BlobStore,
    stored: Option<&State>,
) -> Result<Option<State>> {
    use crate::core::path::TreePath;
    use crate::sys::git::tree_repository::{HeadBase, TreeRepository};
    use crate::sys::read;
    use crate::sys::state::{Record, Records};

    let Some(repository) = TreeRepository::open(&setup.tree_folder()) else {
        return Ok(None);
    };
    let is_up_to_date = || {
        read::digest_at(&State::path(setup.files.store))
            .is_ok_and(|state| state.is_some_and(|state| repository.follows(state)))
    };
    let (commit, newer) = match repository.head_base()? {
        HeadBase::Current(_) if stored.is_some() && is_up_to_date() => return Ok(None),
        HeadBase::Current(commit) => (commit, stored),
        HeadBase::Older(commit) => (commit, None),
        HeadBase::Unborn => return Ok(None),
        HeadBase::Foreign => return Err(super::tree_git::foreign_history(setup).into()),
    };
    let mut files = Records::new();
    repository.each_file(commit, |name, file| {
        let path = str::from_utf8(name)
            .ok()
            .and_then(|name| TreePath::parse(name).ok());
        if let Some(path) = path {
            let record = blobs.record_at(&path, &file)?;
            files.insert(path, record);
        }
        Ok(())
    })?;
    // The commit is behind the state, so it counts only for the files that git has restored from it.
    if let Some(State { files: newer, .. }) = newer {
        let (committed, mut is_any_restored) =
            (std::mem::replace(&mut files, newer.clone()), false);
        for path in committed.keys().chain(newer.keys()) {
            let old = committed.get(path).map(Record::identity);
            if old != newer.get(path).map(Record::identity)
                && old == read::identity_at(&setup.tree_folder().join(path.as_str()))?
            {
                files.remove(path);
                files.extend(
                    committed
                        .get(path)
                        .map(|record| (path.clone(), record.clone())),
                );
                is_any_restored = true;
            }
        }
        if !is_any_restored {
            return Ok(None);
        }
    }
    Ok(Some(State {
        tree: setup.settings.tree.to_string(),
        selection: blobs.snapshot.selection.clone(),
        files,
        pristine: stored
            .map(|state| state.pristine.clone())
            .unwrap_or_default(),
        ..State::default()
    }))
}

#[cfg(not(feature = "full"))]
pub fn from_repository(_: &Setup, _: BlobStore, _: Option<&State>) -> Result<Option<State>> {
    Err(crate::core::diagnostic::needs_full_build("`git_in_tree`"))
}
