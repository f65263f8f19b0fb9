//! What a rebase keeps in `.patcher/rebase`. It is under way for as long as the record is there;
//! without that, the rest of the folder means nothing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::conflict::Summary;
use super::target::Target;
use crate::diagnostic::Result;
use crate::disk::journal::Transaction;
use crate::disk::scan::{Listing, Role, Scan};
use crate::disk::sealed::Sealed;
use crate::disk::state::State;
use crate::disk::write;
use crate::fork::{Fork, stage_kept_file};
use crate::model::file::File;
use crate::model::path::{Patterns, TreePath};

const FOLDER: &str = ".patcher/rebase";
const RECORD: &str = "record";

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub target: Option<Target>,
    pub conflicts: Vec<Summary>,
    /// The state to go back to.
    pub before: State,
    /// The paths that the tree lacked.
    pub created: Vec<TreePath>,
}

impl Sealed for Record {
    const HEADER: &str = "patcher rebase 1\n";
}

impl Record {
    pub fn path(fork: &Fork) -> PathBuf {
        fork.root().join(FOLDER).join(RECORD)
    }

    /// `None` ends the rebase.
    pub fn stage(record: Option<&Self>, fork: &Fork, transaction: &Transaction) -> Result<()> {
        stage_kept_file(transaction, fork.root(), FOLDER, RECORD, record.map(Self::seal))
    }
}

/// Files that a rebase sets aside, by their paths in the tree.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// Those of the old baseline that its folder no longer has.
    Old,
    /// Those in which the folder of `--onto` differs from the baseline's.
    New,
    /// Those of the tree that the rebase replaced.
    Tree,
}

impl Shelf {
    fn name(self) -> String {
        let part = match self {
            Self::Old => "old",
            Self::New => "new",
            Self::Tree => "tree",
        };
        format!("{FOLDER}/{part}")
    }

    pub fn put(self, fork: &Fork, path: &TreePath, file: &File) -> Result<()> {
        let location = fork.root().join(self.name()).join(path.as_str());
        write::remove_all(&location).and_then(|()| write::create_with_folders(&location, file))
    }

    pub fn list(self, fork: &Fork) -> Result<Listing> {
        let name = self.name();
        let scan = Scan {
            folder: &fork.root().join(&name),
            name: &name,
            role: Role::Baseline,
            mount: None,
            ignore: &Patterns::default(),
        };
        scan.run(&fork.store)
    }
}

/// Removes all that a rebase kept.
pub fn clear(fork: &Fork) -> Result<()> {
    write::remove_all(&fork.root().join(FOLDER))
}
