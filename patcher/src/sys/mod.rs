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
pub mod game_files;
#[cfg(feature = "full")]
pub mod git;
pub mod journal;
pub mod machine;
mod origin;
pub mod pack;
pub mod path;
pub mod process;
pub mod read;
mod read_only;
mod retry;
pub mod scan;
pub mod scratch;
pub mod spelling;
mod stamp;
pub mod state;
pub mod unpack;
pub mod walk;
#[cfg(feature = "full")]
pub mod web;
pub mod write;

use std::fs::{self, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use self::feedback::Feedback;
use self::fetched::Fetched;
use self::read_only::ReadOnly;
use crate::core::diagnostic::{IoContext, Result};
use crate::core::location::without_credentials;
use crate::core::names::{SETTINGS_FILE, STORE_FOLDER};
use crate::core::path::TreePath;

const LOCK: &str = "lock";
const GITIGNORE: &str = ".gitignore";
const BASELINES: &str = "baselines";

/// The fork's `.patcher` folder, locked against other commands for as long as this lives.
///
/// In a checkout that the user cannot write to, the store is [`read_only`].
pub struct Store {
    /// The fork's folder.
    pub root: PathBuf,
    /// `.patcher`, which may not exist if the store is read-only.
    pub folder: PathBuf,
    /// The name of `folder`.
    name: &'static str,
    /// Where this command puts the baselines that it fetches. To look one up, use
    /// [`Store::cached_baseline`].
    pub baseline_cache: PathBuf,
    pub fetched: Arc<Fetched>,
    /// Whether the file system stores executable bits.
    pub knows_run_bits: bool,
    kept: Arc<origin::Kept>,
    /// The addresses of the command line as they were typed, with any password.
    typed_addresses: Mutex<Vec<String>>,
    /// `None` if the store is read-only, and no command has created the lock file yet.
    lock: Option<fs::File>,
    read_only: Option<ReadOnly>,
}

impl Drop for Store {
    fn drop(&mut self) {
        self.fetched.finish();
    }
}

/// Creates `.patcher` and its lock file if need be, and opens that for writing.
fn create_lock(folder: &Path) -> io::Result<fs::File> {
    fs::create_dir_all(folder)?;
    open_lock(folder)
}

/// Opens the lock file in `folder` for writing, and creates it if need be.
fn open_lock(folder: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    options.create(true).write(true).truncate(false);
    options.open(folder.join(LOCK))
}

/// Locks `file`, and tells the user if that means waiting. NFS grants only a shared lock on a file
/// that is not open for writing, and that is enough to keep writers out.
fn wait_for_lock(file: &fs::File, is_shared: bool, feedback: &Feedback) -> io::Result<()> {
    let attempt = if is_shared {
        file.try_lock_shared()
    } else {
        file.try_lock()
    };
    match attempt {
        Ok(()) => Ok(()),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            feedback.notice("Waiting for another patcher command to finish");
            if is_shared {
                file.lock_shared()
            } else {
                file.lock()
            }
        }
    }
}

impl Store {
    /// Waits for any other command to end, and then finishes the transaction of a killed one. A
    /// read-only store cannot finish it, and fails instead.
    pub fn open(root: &Path, feedback: &Feedback) -> Result<Self> {
        Self::open_named(root, STORE_FOLDER, feedback)
    }

    /// Like [`Store::open`], with the folder `name` in place of `.patcher`. An install keeps its
    /// journal in such a store, whose `root` is the game's folder.
    pub fn open_named(root: &Path, name: &'static str, feedback: &Feedback) -> Result<Self> {
        let folder = root.join(name);
        let lock_path = folder.join(LOCK);
        let (lock, read_only) = match create_lock(&folder) {
            Err(error) if read_only::is_denial(&error) => {
                let lock = match fs::File::open(&lock_path) {
                    Err(error) if read::is_absence(&error) => None,
                    opened => Some(opened.cannot("open", &lock_path)?),
                };
                (lock, Some(ReadOnly::new(error)?))
            }
            created => (Some(created.cannot("open", &lock_path)?), None),
        };
        // Neither file is meant to be executable, but some file systems show every file as such.
        let metadata = match &lock {
            Some(lock) => {
                wait_for_lock(lock, read_only.is_some(), feedback).cannot("lock", &lock_path)?;
                lock.metadata()
            }
            None => fs::metadata(root.join(SETTINGS_FILE)),
        };
        let writable = read_only
            .as_ref()
            .map_or(&*folder, ReadOnly::temporary_folder);
        let store = Self {
            root: root.to_owned(),
            baseline_cache: writable.join(BASELINES),
            fetched: Arc::default(),
            kept: Arc::default(),
            typed_addresses: Mutex::default(),
            folder,
            name,
            knows_run_bits: cfg!(unix) && metadata.is_ok_and(|found| !read::has_run_bit(&found)),
            lock,
            read_only,
        };
        if store.is_writable() {
            store.hide_from_git()?;
            journal::recover(&store, feedback)?;
            scratch::remove_abandoned(&store);
        } else {
            journal::refuse_if_unfinished(&store)?;
        }
        Ok(store)
    }

    /// `.patcher` holds the game's text, so it must stay out of git whatever the fork's rules say.
    fn hide_from_git(&self) -> Result<()> {
        let gitignore = self.folder.join(GITIGNORE);
        if read::mode_and_size(&gitignore)?.is_none_or(|(_, size)| size == 0) {
            fs::write(&gitignore, "*\n").cannot("write", &gitignore)?;
        }
        Ok(())
    }

    /// Closes the store, and removes its folder if that holds only what opening it creates.
    pub fn remove_if_unused(self) {
        let (folder, own) = (self.folder.clone(), [GITIGNORE, LOCK]);
        let is_unused = |names: Vec<String>| names.iter().all(|name| own.contains(&name.as_str()));
        if path::names_in(&folder).is_ok_and(is_unused) {
            own.iter()
                .for_each(|name| drop(fs::remove_file(folder.join(name))));
            // Windows may keep the lock file, and so its folder, until it is closed.
            drop(self);
            let _ = fs::remove_dir(folder);
        }
    }

    pub fn is_writable(&self) -> bool {
        self.read_only.is_none()
    }

    /// Fails if the store is read-only, in which case its lock does not allow changing the fork.
    pub fn require_writable(&self) -> Result<()> {
        match &self.read_only {
            Some(read_only) => Err(read_only.denial()).cannot("write to", &self.folder),
            None => Ok(()),
        }
    }

    /// Returns the folder for this command's own files: `.patcher`, or a temporary folder if the
    /// store is read-only.
    fn writable_folder(&self) -> &Path {
        let read_only = self.read_only.as_ref();
        read_only.map_or(&self.folder, ReadOnly::temporary_folder)
    }

    /// Reports an error if there was no lock file to lock, and another command has started since.
    /// Every command with write access creates that file first. Call this after the last read.
    pub fn report_concurrent_writer(&self, feedback: &Feedback) {
        if self.lock.is_none() && path::exists(&self.folder.join(LOCK)) {
            let message =
                "another patcher command may have changed the fork while this one read it";
            feedback.report(
                journal::CHANGED
                    .error(message)
                    .help("run the command again"),
            );
        }
    }

    /// Writes a cache file in `.patcher`, or in a folder directly below. Failure is ignored,
    /// because it only makes the next command slower.
    pub fn save_cache(&self, path: &Path, bytes: Vec<u8>) {
        if self.is_writable() {
            if let Some(folder) = path.parent().filter(|&folder| folder != self.folder) {
                let _ = write::create_folders(folder);
            }
            let _ = write::replace(path, bytes);
        }
    }

    /// Returns the folders that may hold fetched baselines. A read-only store has two: its
    /// temporary one, and the one in `.patcher`.
    pub fn baseline_caches(&self) -> impl Iterator<Item = PathBuf> {
        let lasting = (!self.is_writable()).then(|| self.folder.join(BASELINES));
        [self.baseline_cache.clone()].into_iter().chain(lasting)
    }

    /// Returns the folder of the fetched baseline `name`, if a cache has it and may be trusted.
    pub fn cached_baseline(&self, name: &str) -> Option<PathBuf> {
        let mut folders = self.baseline_caches().map(|cache| cache.join(name));
        folders.find(|folder| self.fetched.is_hit(folder))
    }

    /// Reads the small file `name` that lies beside the fetched baselines, if a cache has it.
    pub fn cache_note(&self, name: &str) -> Option<Vec<u8>> {
        self.baseline_caches()
            .find_map(|cache| read::optional(&cache.join(name)).ok()?)
    }

    pub fn write_cache_note(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        write::create_folders(&self.baseline_cache)?;
        write::replace(&self.baseline_cache.join(name), bytes)
    }

    /// Returns `address` without any password or token, so that it can be stored. The fetches of
    /// this command still get the credentials.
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

    /// Whether the file system takes names that differ only in case for the same file.
    pub fn ignores_case(&self) -> bool {
        let known_file_in_capitals = match self.lock {
            Some(_) => self.folder.join(LOCK.to_uppercase()),
            None => self.root.join(SETTINGS_FILE.to_uppercase()),
        };
        known_file_in_capitals.exists()
    }

    /// Returns the current time by the file system's clock, which lags the system clock by up to
    /// one tick. It touches the lock file to find out, so a read-only store returns `None`.
    pub fn now(&self) -> Option<stamp::Stamp> {
        if !self.is_writable() {
            return None;
        }
        let lock = self.lock.as_ref()?;
        lock.set_modified(std::time::SystemTime::now()).ok()?;
        stamp::Stamp::of_open(lock)
    }

    /// Copies files into `folder`, at or below a [`Store::new_backup_folder`], and flushes them.
    pub fn back_up<'a>(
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

    /// Returns an unused folder name for files that would otherwise be lost, such as
    /// `.patcher/saved/3`.
    pub fn new_backup_folder(&self) -> String {
        let names = (1..).map(|number| format!("{STORE_FOLDER}/saved/{number}"));
        names
            .into_iter()
            .find(|name| !self.root.join(name).exists())
            .unwrap_or_default()
    }
}
