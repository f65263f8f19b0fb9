//! Puts a built copy back as its build left it, after a program has run in it.
//!
//! The copy's files are duplicated once. After a run, what is new is removed, and what has changed
//! is copied back, so the cost of a run is a listing and the files that it touched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use super::{BuildCopy, is_cargo_profile};
use crate::core::diagnostic::{IoContext, Result};
use crate::sys::stamp::Stamp;
use crate::sys::{read, write};

/// Cargo's folders that hold gigabytes. They are not duplicated, since a program has no reason to
/// change them, and Cargo makes again what is missing from them.
const TOO_LARGE_TO_SAVE: [&str; 2] = ["deps", "incremental"];

/// A file, link or folder of the copy.
#[derive(PartialEq)]
struct Item {
    kind: fs::FileType,
    size: u64,
    modified: Option<SystemTime>,
    /// `None` if the disk has no stamps, or if a change might leave this one as it is.
    stamp: Option<Stamp>,
    is_saved: bool,
}

impl Item {
    fn is_unchanged(&self, now: &Self) -> bool {
        if self.kind.is_dir() {
            now.kind.is_dir()
        } else if self.is_saved {
            self.stamp.is_some() && self == now
        } else {
            // Cargo links its programs to these files, and each link changes the stamp.
            (self.kind, self.size, self.modified) == (now.kind, now.size, now.modified)
        }
    }
}

/// The state of a copy at one moment. While this lives, and after a kill, the copy has no recipe,
/// so no later build trusts the files that a run may have left in it.
pub struct SavedCopy {
    copy: BuildCopy,
    recipe: Option<Vec<u8>>,
    /// By their paths in the copy, so a folder comes before what it holds.
    items: BTreeMap<PathBuf, Item>,
    is_restored: bool,
}

impl SavedCopy {
    pub fn of(copy: &BuildCopy) -> Result<Self> {
        let recipe = read::optional(&copy.recipe)?;
        // The empty recipe matches none. Its time also tells which stamps are too young to rely on.
        write::replace(&copy.recipe, Vec::new())?;
        let clock = fs::File::open(&copy.recipe).ok();
        let now = clock.and_then(|file| Stamp::of_open(&file));
        let mut items = list(&copy.root)?;
        items.retain(|_, item| item.kind.is_dir() || item.kind.is_file() || item.kind.is_symlink());
        for item in items.values_mut() {
            let is_reliable = |stamp: &Stamp| now.is_some_and(|now| !stamp.is_racy(&now));
            item.stamp = item.stamp.filter(is_reliable);
        }
        let saved = Self {
            copy: copy.clone(),
            recipe,
            items,
            is_restored: true,
        };
        saved.duplicate_files().map(|()| saved)
    }

    fn duplicate_files(&self) -> Result<()> {
        let BuildCopy { root, saved, .. } = &self.copy;
        write::remove_all(saved)?;
        write::create_folders(saved)?;
        let (folders, files): (Vec<_>, Vec<_>) = (self.items.iter())
            .filter(|(_, item)| item.is_saved)
            .partition(|(_, item)| item.kind.is_dir());
        for (path, _) in folders {
            write::create_folders(&saved.join(path))?;
        }
        files
            .into_par_iter()
            .try_for_each(|(path, _)| write::copy_all(&root.join(path), &saved.join(path)))
    }

    /// Calls `work`, which may change the copy, and then puts the copy back. Also returns whether
    /// the copy is whole. If it is not, `work` changed one of Cargo's largest files, which is now
    /// missing, and the build has to run again.
    pub fn undo_after<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<(T, bool)> {
        self.is_restored = false;
        let outcome = work();
        let is_whole = self.restore();
        self.is_restored = is_whole.is_ok();
        Ok((outcome?, is_whole?))
    }

    fn restore(&self) -> Result<bool> {
        let BuildCopy { root, saved, .. } = &self.copy;
        write::create_folders(root)?;
        let mut unchanged = BTreeSet::new();
        for (path, now) in list(root)? {
            if (self.items.get(&path)).is_some_and(|item| item.is_unchanged(&now)) {
                unchanged.insert(path);
            } else {
                write::remove_all(&root.join(path))?;
            }
        }
        let mut is_whole = true;
        for (path, item) in (self.items.iter()).filter(|(path, _)| !unchanged.contains(*path)) {
            let location = root.join(path);
            if item.kind.is_dir() {
                write::create_folders(&location)?;
            } else if item.is_saved {
                write::copy_all(&saved.join(path), &location)?;
                // With a new time, a source file would make a command such as `cargo run` compile.
                // Windows refuses this, and its copies keep their times.
                if let Some(time) = item.modified.filter(|_| item.kind.is_file()) {
                    let _ = fs::File::open(&location).and_then(|file| file.set_modified(time));
                }
            } else {
                is_whole = false;
            }
        }
        Ok(is_whole)
    }
}

impl Drop for SavedCopy {
    fn drop(&mut self) {
        write::discard(&self.copy.saved);
        if let Some(recipe) = self.recipe.take().filter(|_| self.is_restored) {
            // If this fails, the next build only takes longer.
            let _ = write::replace(&self.copy.recipe, recipe);
        }
    }
}

/// Lists all that lies below `root`, and follows no link.
fn list(root: &Path) -> Result<BTreeMap<PathBuf, Item>> {
    let mut items = BTreeMap::new();
    let mut folders = vec![(PathBuf::new(), true)];
    while let Some((folder, is_saved)) = folders.pop() {
        let location = root.join(&folder);
        let is_cargos = is_cargo_profile(&location);
        for entry in fs::read_dir(&location).cannot("list", &location)? {
            let entry = entry.cannot("list", &location)?;
            let (metadata, stamp) = Stamp::inspect("", &entry).cannot("inspect", &entry.path())?;
            let name = entry.file_name();
            let is_large = is_cargos && TOO_LARGE_TO_SAVE.iter().any(|large| name == *large);
            let item = Item {
                kind: metadata.file_type(),
                size: metadata.len(),
                modified: metadata.modified().ok(),
                stamp,
                is_saved: is_saved && !is_large,
            };
            if item.kind.is_dir() {
                folders.push((folder.join(&name), item.is_saved));
            }
            items.insert(folder.join(name), item);
        }
    }
    Ok(items)
}
