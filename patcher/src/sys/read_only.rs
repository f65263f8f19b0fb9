//! Lets the commands that only read run in a checkout that they cannot write to.
//!
//! Such a command reads `.patcher` where that exists, and changes nothing in it. What it has to
//! write, such as a revision's files or a fetched baseline, goes to a temporary folder.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{path, write};
use crate::core::diagnostic::{IoContext, Result};

/// Whether `error` says that this user cannot write there, as opposed to a full or broken disk.
pub fn is_denial(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
    )
}

/// What a [`super::Store`] has instead of write access. Dropping it removes the temporary folder.
pub struct ReadOnly {
    /// The error from trying to write to `.patcher`.
    denial: io::Error,
    temporary_folder: PathBuf,
}

impl ReadOnly {
    pub fn new(denial: io::Error) -> Result<Self> {
        let random = RandomState::new().hash_one(std::process::id());
        let folder = std::env::temp_dir().join(format!("patcher-{random:016x}"));
        let builder = &mut fs::DirBuilder::new();
        // The folder will hold the game's text, which other users must not read.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        builder
            .create(&folder)
            .cannot("create the temporary folder", &folder)?;
        Ok(Self {
            denial,
            temporary_folder: path::real_path(&folder),
        })
    }

    pub fn denial(&self) -> io::Error {
        io::Error::new(self.denial.kind(), self.denial.to_string())
    }

    pub fn temporary_folder(&self) -> &Path {
        &self.temporary_folder
    }
}

impl Drop for ReadOnly {
    fn drop(&mut self) {
        let _ = write::remove_all(&self.temporary_folder);
    }
}
