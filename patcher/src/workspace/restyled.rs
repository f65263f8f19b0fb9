//! Remembers the tree's files that were saved with another BOM or other line ends, and nothing else.
//!
//! They are no edits, but their digests are not the recorded ones. Every command would read them again to find that out.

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

/// Each digest stands for two contents that read alike by one rule, which stays true whatever happens to the fork.
#[derive(Default, Serialize, Deserialize)]
struct Stored(Vec<Digest>);

impl Checksummed for Stored {
    const HEADER: &str = "patcher restyled 1\n";
}

pub struct Restyled {
    /// `None` in a read-only checkout.
    path: Option<PathBuf>,
    stored: HashSet<Digest>,
    /// Those that this command has met, which are the ones worth keeping.
    met: Mutex<HashSet<Digest>>,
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
            met: Mutex::default(),
            path: store.is_writable().then_some(path),
        }
    }

    fn met(&self) -> MutexGuard<'_, HashSet<Digest>> {
        self.met.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `entry` is known to be the file of `record` in another style.
    pub fn contains(&self, record: &Record, entry: &Entry, rule: TextRule) -> bool {
        let key = key(record, entry, rule);
        let is_known = self.stored.contains(&key);
        if is_known {
            self.met().insert(key);
        }
        is_known
    }

    pub fn insert(&self, record: &Record, entry: &Entry, rule: TextRule) {
        self.met().insert(key(record, entry, rule));
    }

    pub fn save(&self) {
        let met = self.met();
        if let Some(path) = &self.path
            && !met.is_subset(&self.stored)
        {
            // Without it the next command is slower, and no less right.
            let _ = write::replace(path, Stored(met.iter().copied().collect()).seal());
        }
    }
}
