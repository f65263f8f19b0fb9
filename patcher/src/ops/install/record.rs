//! What an install leaves in the game's folder, so that it can be replaced or removed.
//!
//! ```text
//! .patcher-install/record                    the files that were written, and what lay there before
//! .patcher-install/kept/game.dll.original    each file that was replaced
//! ```

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::diagnostic::{Code, Result};
use crate::core::file::Digest;
use crate::core::names::INSTALL_FOLDER;
use crate::core::path::TreePath;
use crate::sys::checksummed::Checksummed;
use crate::sys::{Store, read};

const BAD_RECORD: Code = Code::problem("bad-install-record");

pub const RECORD: &str = "record";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The fork's name.
    pub name: Option<String>,
    pub files: BTreeMap<TreePath, Installed>,
    /// The folders that the game did not have. They go with the last of their files.
    pub new_folders: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub digest: Digest,
    /// Whose file it replaced, if there was one.
    pub replaced: Option<Owner>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// With the digest that its file had.
    Game(Digest),
    Player,
}

impl Checksummed for Record {
    const HEADER: &str = "patcher install 1\n";
}

impl Record {
    /// Returns the record with the digest of its file, or `None` if no fork is installed.
    pub fn read(store: &Store) -> Result<Option<(Self, Digest)>> {
        let Some(bytes) = read::optional(&store.folder.join(RECORD))? else {
            return Ok(None);
        };
        let record = Self::unseal(&bytes).ok_or_else(|| {
            BAD_RECORD
                .error("the list of installed files is damaged, or was written by a newer patcher")
                .in_file(format!("{INSTALL_FOLDER}/{RECORD}"))
                .help(format!(
                    "try again with the newest installer. To remove the fork by hand instead, \
                     move the files in `{INSTALL_FOLDER}/kept` back into the game's folder, \
                     remove `.original` from the end of their names, and delete `{INSTALL_FOLDER}`"
                ))
        })?;
        Ok(Some((record, Digest::of(&bytes))))
    }
}
