//! Tells a mod's patches as their author published them from those that an extract or a rebase has changed.

use std::path::PathBuf;

use crate::core::diagnostic::Result;
use crate::snapshot::mods::contents;
use crate::sys::scan::Listing;
use crate::sys::{Store, path, write};

const FOLDER: &str = "published-mods";

/// The file that exists once the patches among a mod's `files` were seen to come from its source. `None` without patches.
fn record_of(store: &Store, files: &Listing) -> Result<Option<PathBuf>> {
    let mut patches = files.clone();
    patches.retain(|path, _| path.folders().next() == Some(contents::PATCHES));
    if patches.is_empty() {
        return Ok(None);
    }
    Ok(Some(
        store.folder.join(FOLDER).join(contents::hash(&patches)?),
    ))
}

/// `files` are a mod's, as its source has them.
pub fn remember_as_published(store: &Store, files: &Listing) -> Result<()> {
    match record_of(store, files)? {
        Some(record) if !path::exists(&record) => {
            write::create_folders(&store.folder.join(FOLDER))?;
            write::replace(&record, Vec::new())
        }
        _ => Ok(()),
    }
}

/// Whether the patches among an installed mod's `files` may hold work that its source lacks.
pub fn is_in(store: &Store, files: &Listing) -> Result<bool> {
    Ok(record_of(store, files)?.is_some_and(|record| !path::exists(&record)))
}
