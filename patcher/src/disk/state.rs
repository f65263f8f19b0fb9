//! What the tree was last generated from and to. An edit is a difference from this.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Store;
use super::pack::Span;
use super::sealed::Sealed;
use crate::model::file::{Digest, Mode};
use crate::model::path::TreePath;

/// Which layers and mods a bootstrap was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub upto: Option<String>,
    pub with: Vec<String>,
    pub without: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub mode: Mode,
    pub digest: Digest,
    /// Saving it with another BOM or other line ends is no edit.
    pub inherits_style: bool,
    /// `None` for a binary file, which is never merged and can be read from the baseline or its layer.
    pub packed: Option<Span>,
}

impl Record {
    pub fn is_same_file(&self, other: &Self) -> bool {
        (self.mode, self.digest) == (other.mode, other.digest)
    }
}

pub type Records = BTreeMap<TreePath, Record>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The tree's folder. The state says nothing about another.
    pub tree: String,
    pub selection: Selection,
    /// Of the inputs that generate exactly `files`; while it holds, nothing needs weaving.
    pub fingerprint: Option<Digest>,
    /// Those inputs gave no diagnostic.
    pub is_clean: bool,
    /// Hunks that failed stand in `files` as conflict markers.
    pub draws_conflicts: bool,
    pub files: Records,
    /// The baseline's version of each patched text file, for a rebase after its folder was overwritten.
    pub pristine: Records,
}

impl Sealed for State {
    const HEADER: &str = "patcher state 1\n";
}

impl State {
    pub fn path(store: &Store) -> PathBuf {
        store.folder.join("state")
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.files.values().chain(self.pristine.values())
    }
}
