//! What the tree was last generated from and to. An edit is a difference from this.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};

use super::Store;
use super::checksummed::Checksummed;
use super::pack::PackSpan;
use crate::core::family::OnMiss;
use crate::core::file::{Digest, Identity, Mode};
use crate::core::path::TreePath;
use crate::core::stack::Selection;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub mode: Mode,
    pub digest: Digest,
    /// Saving it with another BOM or other line ends is no edit.
    pub inherits_style: bool,
    /// `None` for a binary file, which is never merged and can be read from the baseline or its layer.
    pub packed: Option<PackSpan>,
}

impl Record {
    pub fn identity(&self) -> Identity {
        Identity {
            mode: self.mode,
            digest: self.digest,
        }
    }
}

pub type Records = BTreeMap<TreePath, Record>;

pub fn same_files(a: &Records, b: &Records) -> bool {
    a.len() == b.len()
        && a.iter()
            .zip(b)
            .all(|((a_path, a), (b_path, b))| a_path == b_path && a.identity() == b.identity())
}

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
    #[serde(deserialize_with = "in_bulk")]
    pub files: Records,
    /// The baseline's version of each patched text file, for a rebase after its folder was overwritten.
    #[serde(deserialize_with = "in_bulk")]
    pub pristine: Records,
}

impl Checksummed for State {
    const HEADER: &str = "patcher state 1\n";
}

/// A map is built far sooner from its sorted pairs than by inserting each.
fn in_bulk<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Records, D::Error> {
    Vec::<(TreePath, Record)>::deserialize(deserializer).map(Records::from_iter)
}

/// The start of a [`State`], which is read without the records that follow it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub tree: String,
    pub selection: Selection,
    pub fingerprint: Option<Digest>,
    pub is_clean: bool,
    pub draws_conflicts: bool,
    /// How many the tree was generated with.
    pub files: usize,
}

impl Checksummed for Heading {
    const HEADER: &str = State::HEADER;
}

impl State {
    /// What the tree was generated with, so that generating it again gives the same.
    pub fn on_miss(&self) -> OnMiss {
        if self.draws_conflicts {
            OnMiss::DrawConflict
        } else {
            OnMiss::Skip
        }
    }

    pub fn path(store: &Store) -> PathBuf {
        store.folder.join("state")
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.files.values().chain(self.pristine.values())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_is_the_start_of_a_state() {
        let record = Record {
            mode: Mode::Link,
            digest: Digest::of(b"a"),
            inherits_style: true,
            packed: None,
        };
        let state = State {
            tree: "tree".into(),
            selection: Selection {
                upto: Some("a".into()),
                with: vec!["b".into()],
                without: Vec::new(),
            },
            fingerprint: Some(Digest::of(b"b")),
            is_clean: true,
            files: (0..300)
                .map(|name| (TreePath::parse(&name.to_string()).unwrap(), record.clone()))
                .collect(),
            ..State::default()
        };
        let heading = Heading::unseal(&state.seal());
        assert_eq!(State::unseal(&state.seal()).as_ref(), Some(&state));
        let State {
            tree,
            selection,
            fingerprint,
            is_clean,
            draws_conflicts,
            ..
        } = state;
        assert_eq!(
            heading,
            Some(Heading {
                tree,
                selection,
                fingerprint,
                is_clean,
                draws_conflicts,
                files: 300
            })
        );
    }
}
