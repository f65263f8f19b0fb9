//! The edge: files, processes, git and the network. Nothing outside this module touches them.

#![allow(clippy::disallowed_methods)]

#[cfg(feature = "full")]
pub mod archive;
pub mod build_copy;
pub mod checksummed;
pub mod fault;
pub mod feedback;
pub mod fetched;
#[cfg(feature = "full")]
pub mod git;
pub mod journal;
mod origin;
pub mod pack;
pub mod path;
pub mod process;
pub mod read;
pub mod scan;
pub mod scratch;
pub mod state;
pub mod unpack;
pub mod walk;
#[cfg(feature = "full")]
pub mod web;
pub mod write;

use std::fs::{
    TryLockError, {self},
};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::core::diagnostic::{IoContext, Result};
use crate::core::location::without_credentials;
use crate::core::names::STORE_FOLDER;
use crate::core::path::TreePath;
use crate::sys::feedback::Feedback;
use crate::sys::fetched::Fetched;
use std::sync::{Mutex, PoisonError};

/// The fork's `.patcher` folder, held by one command at a time.
pub struct Store {
    /// The fork's folder.
    pub root: PathBuf,
    pub folder: PathBuf,
    /// Where fetched baselines are kept.
    pub baseline_cache: PathBuf,
    pub fetched: Arc<Fetched>,
    /// Whether this file system can tell files that run from those that do not.
    pub knows_run_bits: bool,
    kept: Arc<origin::Kept>,
    /// The addresses of the command line as they were typed.
    typed_addresses: Mutex<Vec<String>>,
    lock: fs::File,
}

impl Drop for Store {
    fn drop(&mut self) {
        self.fetched.settle();
    }
}

impl Store {
    /// Waits for any other command, then finishes what a killed one left half done.
    pub fn open(root: &Path, feedback: &Feedback) -> Result<Self> {
        let folder = root.join(STORE_FOLDER);
        fs::create_dir_all(&folder).cannot("create", &folder)?;
        let path = folder.join("lock");
        let lock = fs::File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(&path)
            .cannot("open", &path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                feedback.notice("Waiting for another patcher command to finish");
                lock.lock().cannot("lock", &path)?;
            }
            Err(TryLockError::Error(error)) => return Err(error).cannot("lock", &path),
        }
        // It holds the game's text, so it hides itself from git whatever the fork's own rules say.
        let gitignore = folder.join(".gitignore");
        if read::mode_and_size(&gitignore)?.is_none_or(|(_, size)| size == 0) {
            fs::write(&gitignore, "*\n").cannot("write", &gitignore)?;
        }
        // The lock file was created without a run bit; some file systems show one on everything.
        let knows_run_bits =
            cfg!(unix) && !read::has_run_bit(&lock.metadata().cannot("inspect", &path)?);
        let store = Self {
            root: root.to_owned(),
            baseline_cache: folder.join("baselines"),
            fetched: Arc::default(),
            kept: Arc::default(),
            typed_addresses: Mutex::default(),
            folder,
            knows_run_bits,
            lock,
        };
        journal::recover(&store, feedback)?;
        scratch::remove_abandoned(&store);
        Ok(store)
    }

    /// The address as it may be stored. Any password or token in it serves only this command's fetches.
    pub fn set_credentials_aside(&self, address: &str) -> String {
        let mut typed = self
            .typed_addresses
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        typed.push(address.to_owned());
        without_credentials(address)
    }

    /// The reverse of [`Store::set_credentials_aside`].
    #[cfg(feature = "full")]
    pub fn with_credentials(&self, address: &str) -> String {
        let typed = self
            .typed_addresses
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let found = typed
            .iter()
            .find(|typed| without_credentials(typed) == address);
        found.map_or(address, String::as_str).to_owned()
    }

    pub fn ignores_case(&self) -> bool {
        self.folder.join("LOCK").exists()
    }

    /// The file system's own idea of now, which lags the system clock by up to one tick.
    pub fn now(&self) -> Option<walk::Stamp> {
        self.lock.set_modified(std::time::SystemTime::now()).ok()?;
        walk::Stamp::of("", &self.lock.metadata().ok()?)
    }

    /// Copies files into `folder`, at or below a [`Store::new_rescue_folder`], and flushes them.
    pub fn rescue<'a>(
        &self,
        folder: &str,
        files: impl IntoIterator<Item = (&'a TreePath, &'a scan::Entry)>,
    ) -> Result<()> {
        let copies = files.into_iter().map(|(path, entry)| {
            let copy = self.root.join(folder).join(path.as_str());
            write::create_with_folders(&copy, &entry.read()?).map(|()| copy)
        });
        write::sync_all(copies.collect::<Result<_>>()?)
    }

    /// A new folder for files that would otherwise be lost, as people should be told of it.
    pub fn new_rescue_folder(&self) -> String {
        let names = (1..).map(|number| format!("{STORE_FOLDER}/saved/{number}"));
        names
            .into_iter()
            .find(|name| !self.root.join(name).exists())
            .unwrap_or_default()
    }
}
