//! `.patcher/state`: the record of how the tree was last generated. An edit is a difference from
//! this record.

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

/// One generated file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub mode: Mode,
    pub digest: Digest,
    /// Whether the file takes its BOM and line ends from the game's file, so that changing only
    /// those is not an edit.
    pub inherits_style: bool,
    /// Where the content lies in the pack. `None` for a binary file that can be read from the
    /// baseline or a layer.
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

/// Whether `a` and `b` have the same paths, contents and modes.
pub fn same_files(a: &Records, b: &Records) -> bool {
    a.len() == b.len()
        && a.iter()
            .zip(b)
            .all(|((a_path, a), (b_path, b))| a_path == b_path && a.identity() == b.identity())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The tree's folder. The state is ignored if the settings name another.
    pub tree: String,
    pub selection: Selection,
    /// The fingerprint of the inputs that generate exactly `files`. While it matches, no patch has
    /// to be applied.
    pub fingerprint: Option<Digest>,
    /// Whether those inputs gave no diagnostic.
    pub is_clean: bool,
    /// Whether hunks that did not apply were written into `files` as conflicts.
    pub draws_conflicts: bool,
    #[serde(deserialize_with = "in_bulk")]
    pub files: Records,
    /// The baseline's version of each patched file. A rebase needs it once the baseline's folder
    /// has been overwritten.
    #[serde(deserialize_with = "in_bulk")]
    pub pristine: Records,
}

impl Checksummed for State {
    const HEADER: &str = "patcher state 1\n";
}

/// Builds the map from all its sorted pairs at once, which is much faster than inserting each.
fn in_bulk<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Records, D::Error> {
    Vec::<(TreePath, Record)>::deserialize(deserializer).map(Records::from_iter)
}

/// The first fields of a [`State`], which can be decoded without the records. Both must keep the
/// same order of fields.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StateHeader {
    pub tree: String,
    pub selection: Selection,
    pub fingerprint: Option<Digest>,
    pub is_clean: bool,
    pub draws_conflicts: bool,
    /// The number of files, which postcard stores at the start of [`State::files`].
    pub files: usize,
}

impl Checksummed for StateHeader {
    const HEADER: &str = State::HEADER;
}

impl State {
    /// Returns how hunks that do not apply were handled, so that generating the tree again gives
    /// the same files.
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
        let heading = StateHeader::unseal(&state.seal());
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
            Some(StateHeader {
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
