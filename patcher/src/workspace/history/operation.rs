//! What the history records of one command: enough to take it back.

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
    /// Everything outside the tree.
    pub files: Vec<FileStep>,
    pub tree: Option<TreeSteps>,
    /// The names, in the operation's folder, of the content that nothing can generate again.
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

#[derive(Serialize, Deserialize)]
pub struct FileStep {
    pub folder: String,
    pub role: Role,
    pub step: Transition,
}

#[derive(Serialize, Deserialize)]
pub struct TreeSteps {
    pub folder: String,
    pub files: Vec<Transition>,
    /// `None` if the record of how the tree was made stayed as it was.
    pub state: Option<StateBefore>,
}

#[derive(Serialize, Deserialize)]
pub enum StateBefore {
    /// There was no tree.
    Empty,
    /// There was a tree, and no record of it.
    Lost,
    /// It differed from the new one in these records.
    Differing {
        selection: Selection,
        draws_conflicts: bool,
        files: Vec<RecordStep>,
        pristine: Vec<RecordStep>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct RecordStep {
    pub path: TreePath,
    /// Its place in the pack is long gone, and says only whether it had one.
    pub old: Option<Record>,
    pub new: Option<Identity>,
}

impl FileStep {
    /// From the fork's folder.
    pub fn name(&self) -> String {
        if self.folder == "." {
            self.step.path.to_string()
        } else {
            format!("{}/{}", self.folder, self.step.path)
        }
    }
}

impl Operation {
    /// The user's files that it changed, by their paths from the fork's folder.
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
