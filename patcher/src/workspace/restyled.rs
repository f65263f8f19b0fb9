//! A cache of the tree's files that differ from their generated versions only in BOM or line ends.
//!
//! Such a file is not edited, but its digest differs from the recorded one. Without this cache,
//! every command would have to read it again to find that out.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::core::file::Digest;
use crate::core::text::TextRule;
use crate::sys::checksummed::Checksummed;
use crate::sys::scan::Entry;
use crate::sys::state::Record;
use crate::sys::{Store, write};

/// Each digest is a [`key`] for two contents that read alike. That is a fact about the contents, so
/// it never goes out of date.
#[derive(Default, Serialize, Deserialize)]
struct Stored(Vec<Digest>);

impl Checksummed for Stored {
    const HEADER: &str = "patcher restyled 1\n";
}

pub struct Restyled {
    /// `None` in a read-only checkout.
    path: Option<PathBuf>,
    stored: HashSet<Digest>,
    /// The keys that this command has needed. Only these are saved, so the cache does not grow for
    /// ever.
    used: Mutex<HashSet<Digest>>,
}

fn key(record: &Record, entry: &Entry, rule: TextRule) -> Digest {
    let rule = format!("{rule:?}");
    Digest::of(
        &[
            record.digest.as_bytes(),
            entry.facts.digest.as_bytes(),
            rule.as_bytes(),
        ]
        .concat(),
    )
}

impl Restyled {
    pub fn load_from(store: &Store) -> Self {
        let path = store.folder.join("restyled");
        Self {
            stored: Stored::load(&path)
                .unwrap_or_default()
                .0
                .into_iter()
                .collect(),
            used: Mutex::default(),
            path: store.is_writable().then_some(path),
        }
    }

    fn used(&self) -> MutexGuard<'_, HashSet<Digest>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `entry` is known to differ from `record` only in BOM or line ends.
    pub fn contains(&self, record: &Record, entry: &Entry, rule: TextRule) -> bool {
        let key = key(record, entry, rule);
        let is_known = self.stored.contains(&key);
        if is_known {
            self.used().insert(key);
        }
        is_known
    }

    pub fn insert(&self, record: &Record, entry: &Entry, rule: TextRule) {
        self.used().insert(key(record, entry, rule));
    }

    /// Writes the cache if this command has added to it.
    pub fn save(&self) {
        let used = self.used();
        if let Some(path) = &self.path
            && !used.is_subset(&self.stored)
        {
            // A failure only makes the next command slower.
            let _ = write::replace(path, Stored(used.iter().copied().collect()).seal());
        }
    }
}
