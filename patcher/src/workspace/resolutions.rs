//! Remembers how the user resolved the conflicts of a rebase, in `.patcher/resolutions`.
//!
//! These files are written outside the history, so `undo` and `rebase --abort` leave them alone. They
//! only save work, and a failure to write one does not stop a command.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::rebase_record::{self, RebaseRecord};
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::remembered::{Replayed, Resolution};
use crate::core::text::TextRule;
use crate::sys::Store;
use crate::sys::checksummed::Checksummed;
use crate::sys::path;

const FOLDER: &str = "resolutions";
/// How many resolutions are kept for one file. A team may try several versions of the game in turn.
const MOST_FOR_A_FILE: usize = 4;

/// The resolutions of one file, newest first.
#[derive(Default, Serialize, Deserialize)]
struct Remembered(Vec<Resolution>);

impl Checksummed for Remembered {
    const HEADER: &str = "patcher resolutions 1\n";
}

fn location(store: &Store, path: &TreePath) -> PathBuf {
    store
        .folder
        .join(FOLDER)
        .join(Digest::of(path.as_str().as_bytes()).to_string())
}

/// If a rebase is under way, saves what the tree now has in place of its conflicts.
pub(super) fn remember(workspace: &Workspace) {
    if rebase_record::is_under_way(&workspace.store) {
        let _ = try_to_remember(workspace);
    }
}

fn try_to_remember(workspace: &Workspace) -> Result<()> {
    let (store, setup) = (&workspace.store, workspace.setup()?);
    // Whoever clears the tree away has not chosen to delete each conflicted file.
    let names = path::names_in(&setup.tree_folder()).unwrap_or_default();
    if names.iter().all(|name| name.starts_with('.')) {
        return Ok(());
    }
    for conflict in RebaseRecord::read(store)?.conflicted_files(&setup.files)? {
        let (current, is_open) = rebase_record::in_tree(&conflict, &setup)?;
        let (rule, location) = (
            setup.settings.text.rule(&conflict.path),
            location(store, &conflict.path),
        );
        let Remembered(known) = Remembered::load(&location).unwrap_or_default();
        // The tree replaces what is known of these same conflicts, even if the user has opened them again.
        let others = known
            .iter()
            .filter(|earlier| !earlier.is_for(&conflict, rule))
            .cloned();
        let newest = Resolution::of(&conflict, current.as_ref(), is_open, rule);
        let all: Vec<_> = newest
            .into_iter()
            .chain(others)
            .take(MOST_FOR_A_FILE)
            .collect();
        if all != known {
            store.save_cache(&location, Remembered(all).seal());
        }
    }
    Ok(())
}

/// Applies to `conflict` the earlier resolution that resolves most of it, or the newest of several.
pub fn replay(store: &Store, conflict: &ConflictedFile, rule: TextRule) -> Option<Replayed> {
    let Remembered(known) = Remembered::load(&location(store, &conflict.path))?;
    let replayed = known
        .iter()
        .filter_map(|resolution| resolution.replay(conflict, rule));
    replayed.min_by_key(|replayed| Reverse(replayed.resolved))
}
