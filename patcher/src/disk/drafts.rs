//! Files that layers are about to hold, kept on disk so that they read like any other input.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::scan::{Entry, Facts, Role};
use super::{Store, write};
use crate::diagnostic::{IoContext, Result};
use crate::model::file::File;
use crate::model::path::TreePath;

/// Files are numbered, not named, so no path or link in a patch can lead out of the folder.
pub struct Drafts {
    folder: PathBuf,
    count: AtomicUsize,
}

impl Drafts {
    pub fn new(store: &Store) -> Result<Self> {
        let folder = store.folder.join("drafts");
        write::remove_all(&folder)?;
        write::create_folders(&folder).map(|()| Self { folder, count: AtomicUsize::new(0) })
    }

    /// `name` is the one that the file will have in its layer.
    pub fn entry(&self, name: &TreePath, file: &File) -> Result<Entry> {
        let location = self.folder.join(self.count.fetch_add(1, Ordering::Relaxed).to_string());
        write::create(&location, file)?;
        let facts = match file.content.bytes() {
            Some(bytes) => Facts::of(bytes, Role::Layer, name.patch_target().is_some()),
            None => Facts::of_binary(file.content.digest()),
        };
        let size = std::fs::symlink_metadata(&location).cannot("inspect", &location)?.len();
        Ok(Entry { location, mode: file.mode, size, facts })
    }
}

impl Drop for Drafts {
    fn drop(&mut self) {
        let _ = write::remove_all(&self.folder);
    }
}
