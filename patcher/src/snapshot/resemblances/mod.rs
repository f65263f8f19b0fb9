//! Finds the closed file of the game that a new file was copied from. Storing such a file whole in a
//! layer would publish the game's content.

mod binary;
mod text;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::Snapshot;
use crate::core::audit;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::file::{Digest, File};
use crate::core::likeness::FileList;
use crate::core::path::TreePath;
use crate::core::stack::LayerId;
use crate::sys::scan::Entry;

/// The results of [`Snapshot::find_resemblances`] so far, since each search reads the whole baseline.
pub type ResemblanceCache = Mutex<HashMap<CacheKey, Option<TreePath>>>;
type CacheKey = (String, Digest);

/// The result for a text file depends on its content and name; for a binary file, on its whole path.
fn cache_key((path, file): &(&TreePath, File)) -> CacheKey {
    let name = if file.is_binary() {
        path.as_str()
    } else {
        path.file_name()
    };
    (name.to_owned(), file.content.digest())
}

impl Snapshot {
    /// Returns, for each of `files`, the closed file of the game that holds at least half of its
    /// lines or bytes, if there is one.
    pub fn find_resemblances(&self, files: &FileList) -> Result<Vec<Option<TreePath>>> {
        let cache = || {
            self.resemblances
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let keys: Vec<_> = files.iter().map(cache_key).collect();
        for is_binary in [false, true] {
            let (new_keys, new_files): (Vec<_>, FileList) = (keys.iter().zip(files))
                .filter(|(key, (_, file))| {
                    file.is_binary() == is_binary && !cache().contains_key(key)
                })
                .map(|(key, file)| (key.clone(), file.clone()))
                .unzip();
            if new_files.is_empty() {
                continue;
            }
            let originals: Vec<_> = self
                .closed_files()
                .filter(|(_, entry)| entry.facts.is_binary == is_binary)
                .collect();
            let found = match originals[..] {
                [] => vec![None; new_files.len()],
                _ if is_binary => binary::search(&new_files, &originals)?,
                _ => text::search(&new_files, &originals, self)?,
            };
            cache().extend(new_keys.into_iter().zip(found));
        }
        Ok(keys.iter().map(|key| cache()[key].clone()).collect())
    }

    /// Returns the game's files that may not be published, including those that `remove` took out
    /// of the baseline.
    pub fn closed_files(&self) -> impl Iterator<Item = (&TreePath, &Entry)> {
        self.baseline
            .iter()
            .chain(self.removed.iter())
            .filter(|(path, _)| !self.rules.is_public(path))
    }

    /// Returns the error for the file that `layer` adds at `path`, half of which comes from the
    /// game's file `source`.
    pub fn leak_of(&self, layer: LayerId, path: &TreePath, source: &TreePath) -> Diagnostic {
        let (is_whole, is_removed) = (
            self.layer_file(layer, path).is_some(),
            !self.baseline.contains_key(source),
        );
        audit::resemblance(is_whole, layer, [path, source], is_removed, &self.rules)
    }
}
