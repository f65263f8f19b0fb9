//! Folders in `.patcher` that last as long as one command, even if that is killed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::path::real_path;
use super::{Store, path, write};
use crate::core::diagnostic::{IoContext, Result};

/// How such a folder's name starts.
const PREFIX: &str = "revision-";
/// In it, the file that its command holds a lock on.
const IN_USE: &str = "in-use";

/// An empty folder, which is removed when this is dropped.
pub struct Scratch {
    pub folder: PathBuf,
    outer: PathBuf,
    in_use: Option<fs::File>,
}

impl Scratch {
    pub fn new(store: &Store) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let outer = store.writable_folder().join(format!(
            "{PREFIX}{}-{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        ));
        let (folder, marker) = (outer.join("files"), outer.join(IN_USE));
        write::create_folders(&folder)?;
        let in_use = fs::File::create(&marker)
            .and_then(|file| file.lock().map(|()| file))
            .cannot("lock", &marker)?;
        Ok(Self {
            folder: real_path(&folder),
            outer,
            in_use: Some(in_use),
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.in_use = None;
        write::discard(&self.outer);
    }
}

/// Whether `folder` lies in one of them, so that nothing about it is worth remembering.
pub fn holds(store: &Store, folder: &Path) -> bool {
    let first = folder
        .strip_prefix(&store.folder)
        .ok()
        .and_then(|below| below.iter().next());
    first.is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
}

/// A `verify` that is building has let go of the store, but not of its folder.
pub fn remove_abandoned(store: &Store) {
    for name in path::names_in(&store.folder)
        .unwrap_or_default()
        .iter()
        .filter(|name| name.starts_with(PREFIX))
    {
        let folder = store.folder.join(name);
        if fs::File::open(folder.join(IN_USE)).map_or(true, |marker| marker.try_lock().is_ok()) {
            write::discard(&folder);
        }
    }
}
