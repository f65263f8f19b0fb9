//! What the history records about one command, which is enough to undo it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::core::file::{Digest, Identity};
use crate::core::names::STORE_FOLDER;
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::sys::checksummed::Checksummed;
use crate::sys::scan::Role;
use crate::sys::state::Record;

#[derive(Serialize, Deserialize)]
pub struct Operation {
    pub command: String,
    /// The changed files outside the tree.
    pub files: Vec<FileStep>,
    pub tree: Option<TreeSteps>,
    /// The saved contents that cannot be generated again, each with its file name in the entry's
    /// folder.
    pub kept: HashMap<Digest, String>,
}

impl Checksummed for Operation {
    const HEADER: &str = "patcher operation 1\n";
}

/// One file before and after; `None` where it does not exist.
#[derive(Serialize, Deserialize)]
pub struct Transition {
    pub path: TreePath,
    pub old: Option<Identity>,
    pub new: Option<Identity>,
}

/// A change to a file outside the tree.
#[derive(Serialize, Deserialize)]
pub struct FileStep {
    pub folder: String,
    pub role: Role,
    pub step: Transition,
}

/// The changes to the tree and to its state.
#[derive(Serialize, Deserialize)]
pub struct TreeSteps {
    pub folder: String,
    pub files: Vec<Transition>,
    /// `None` if the command left the state as it was.
    pub state: Option<StateBefore>,
}

/// The state before the command.
#[derive(Serialize, Deserialize)]
pub enum StateBefore {
    /// There was no tree.
    Empty,
    /// There was a tree, but no state.
    Lost,
    /// There was a state. `files` and `pristine` hold the records in which it differed from the new
    /// one.
    Differing {
        selection: Selection,
        draws_conflicts: bool,
        files: Vec<RecordStep>,
        pristine: Vec<RecordStep>,
    },
}

/// One record of the state, before and after the command.
#[derive(Serialize, Deserialize)]
pub struct RecordStep {
    pub path: TreePath,
    /// The pack may have been compacted since, so the position in `packed` is meaningless. It only
    /// tells whether the content was in the pack.
    pub old: Option<Record>,
    pub new: Option<Identity>,
}

impl FileStep {
    /// Returns the file's path relative to the fork's folder.
    pub fn name(&self) -> String {
        if self.folder == "." {
            self.step.path.to_string()
        } else {
            format!("{}/{}", self.folder, self.step.path)
        }
    }
}

impl Operation {
    /// Returns the changed files outside `.patcher`, relative to the fork's folder.
    pub fn changed_files(&self) -> Vec<String> {
        let outside = self
            .files
            .iter()
            .filter(|file| !file.folder.starts_with(STORE_FOLDER))
            .map(FileStep::name);
        let in_tree = self.tree.iter().flat_map(|tree| {
            tree.files
                .iter()
                .map(|step| format!("{}/{}", tree.folder, step.path))
        });
        outside.chain(in_tree).collect()
    }
}
