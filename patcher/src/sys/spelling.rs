//! Names on a disk that ignores case, as those of Windows and macOS do.
//!
//! Such a disk opens `Gui/a.rs` when it is asked for `GUI/a.rs`, and puts a new `GUI/b.rs` into
//! `Gui`. To the patcher, and to a teammate on Linux, these are different paths.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::path::{is_taken, names_in};
use super::write;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::core::portability::windows_objection;

/// Finds how the disk spells names. Each folder is listed once.
#[derive(Default)]
pub struct Spellings(HashMap<PathBuf, BTreeSet<String>>);

impl Spellings {
    fn names_in(&mut self, folder: &Path) -> Result<&mut BTreeSet<String>> {
        Ok(match self.0.entry(folder.to_owned()) {
            Entry::Occupied(listed) => listed.into_mut(),
            Entry::Vacant(place) => place.insert(names_in(folder)?.into_iter().collect()),
        })
    }

    /// Returns the name that the disk takes `name` in `folder` for, if that has another case.
    fn other_spelling(&mut self, folder: &Path, name: &str) -> Result<Option<String>> {
        let names = self.names_in(folder)?;
        if names.contains(name) || !is_taken(&folder.join(name)) {
            return Ok(None);
        }
        let lowercase = name.to_lowercase();
        Ok(names
            .iter()
            .find(|other| other.to_lowercase() == lowercase)
            .cloned())
    }

    /// Whether the disk has `path`, or a folder above it, in another case below `top`.
    pub fn differs(&mut self, top: &Path, path: &TreePath) -> Result<bool> {
        let mut folder = top.to_owned();
        for name in path.as_str().split('/') {
            if self.other_spelling(&folder, name)?.is_some() {
                return Ok(true);
            }
            folder.push(name);
        }
        Ok(false)
    }

    /// Renames the file `path` below `top`, and the folders above it, to that very spelling.
    pub fn correct(&mut self, top: &Path, path: &TreePath) -> Result<()> {
        let mut folder = top.to_owned();
        for name in path.as_str().split('/') {
            if let Some(other) = self.other_spelling(&folder, name)? {
                // Some disks take a rename of case alone for one that has nothing to do.
                write::rename(&folder.join(&other), &folder.join(name_in_between(name)))?;
                write::rename(&folder.join(name_in_between(name)), &folder.join(name))?;
                self.0.remove(&folder);
            }
            folder.push(name);
        }
        Ok(())
    }
}

/// The name that a file or folder has while its case changes. It is the same for both spellings.
fn name_in_between(name: &str) -> String {
    format!(
        "{}.patcher-new",
        Digest::of(name.to_lowercase().as_bytes()).short()
    )
}

/// Finishes a [`Spellings::correct`] of `path`, in whichever case, that was interrupted.
pub fn finish_correction(top: &Path, path: &TreePath) -> Result<()> {
    let mut folder = top.to_owned();
    for name in path.as_str().split('/') {
        let in_between = folder.join(name_in_between(name));
        folder.push(name);
        if is_taken(&in_between) {
            write::rename(&in_between, &folder)?;
        }
    }
    Ok(())
}

/// The files and folders that are being written into a folder that was empty.
#[derive(Default)]
pub struct NewNames(HashSet<String>);

impl NewNames {
    /// Notes that `path` is about to be written below `top`. Fails if the disk would take it for another
    /// path. The error completes the sentence "the file …".
    pub fn claim(&mut self, top: &Path, path: &TreePath) -> std::result::Result<(), String> {
        if cfg!(windows)
            && let Some(why) = windows_objection(path)
        {
            return Err(format!("cannot be created on Windows: {why}"));
        }
        for part in path.folders().chain([path.as_str()]) {
            if self.0.contains(part) {
                continue;
            }
            if is_taken(&top.join(part)) {
                let lowercase = part.to_lowercase();
                let twin = self
                    .0
                    .iter()
                    .find(|other| other.to_lowercase() == lowercase);
                let twin = twin.map_or("an earlier file or folder".to_owned(), |twin| {
                    format!("`{twin}`")
                });
                return Err(format!(
                    "collides with {twin}, because this disk treats their names as the same"
                ));
            }
            self.0.insert(part.to_owned());
        }
        Ok(())
    }
}
