//! The copies of a fork in which `verify` and other commands build. They outlive the run, so that
//! the next build is incremental.
//!
//! They lie in the user's cache folder. Inside the fork, build tools would find the checkout's
//! workspace, configuration and repository in the folders above.

pub mod saved;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use super::open_lock;
use super::path::{canonical, real_path, tree_path};
use crate::core::diagnostic::{IoContext, Result};
use crate::core::file::{Content, Digest, File, Mode};
use crate::core::path::{Patterns, TreePath};
use crate::sys::feedback::Feedback;
use crate::sys::write::FileDate;
use crate::sys::{STORE_FOLDER, read, write};

/// A file in a build folder that holds the path of the fork's [`POINTER`] file.
const OWNER: &str = "owner";
/// A file in `.patcher` that holds the path of the fork's build folder. Once this file is gone, the
/// build folder is deleted.
const POINTER: &str = "verify-place";
/// The folders in which Cargo notices stale files itself. It never removes the programs that it
/// links beside them, so we do.
const CARGO_CACHES: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];

/// Each of these would make Cargo build in the user's folder instead of the copy.
const REDIRECTING_VARIABLES: [&str; 3] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
];

/// Keeps a command that runs in the copy at `root` from reaching the user's files by accident.
pub fn confine(command: &mut Command, root: &Path) {
    for name in REDIRECTING_VARIABLES {
        command.env_remove(name);
    }
    super::process::git::hide_repositories(command, root.parent().unwrap_or(root));
}

/// The files that a copy should hold, by their paths in it.
pub type CopyContents = BTreeMap<TreePath, File>;

/// One of a fork's two copies. Each has its own build cache.
#[derive(Clone, Copy)]
pub enum CopyName {
    Fork,
    /// Holds what the fork is compared with, which is usually the baseline.
    Baseline,
}

/// One fork's scratch copies, held by one run at a time.
pub struct BuildFolder {
    pub folder: PathBuf,
    _lock: fs::File,
}

fn user_cache() -> Option<PathBuf> {
    let variable = |name: &str| {
        std::env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let usual = || match std::env::consts::OS {
        "windows" => variable("LOCALAPPDATA"),
        "macos" => Some(variable("HOME")?.join("Library/Caches")),
        _ => Some(variable("HOME")?.join(".cache")),
    };
    let folder = variable("XDG_CACHE_HOME")
        .or_else(usual)?
        .join("patcher")
        .join("verify");
    fs::create_dir_all(&folder)
        .ok()
        .map(|()| real_path(&folder))
}

impl BuildFolder {
    /// Creates and locks the fork's build folder. `store` is the fork's `.patcher`, which holds the
    /// build folder if the user has no cache folder.
    pub fn take(store: &Path, feedback: &Feedback) -> Result<Self> {
        let name = Digest::of(store.as_os_str().as_encoded_bytes()).short();
        let shared = user_cache()
            .inspect(|cache| remove_abandoned(cache))
            .map(|cache| cache.join(name));
        let folder = shared
            .filter(|folder| fs::create_dir_all(folder).is_ok())
            .unwrap_or_else(|| store.join("verify"));
        write::create_folders(&folder)?;
        let lock = open_lock(&folder).cannot("lock", &folder)?;
        if lock.try_lock().is_err() {
            feedback.notice(
                "Waiting for another command that builds this fork, such as `patcher verify`",
            );
            lock.lock().cannot("lock", &folder)?;
        }
        let pointer = store.join(POINTER);
        write::replace(&pointer, folder.to_string_lossy().as_bytes().to_vec())?;
        write::replace(
            &folder.join(OWNER),
            pointer.to_string_lossy().as_bytes().to_vec(),
        )?;
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    pub fn copy(&self, name: CopyName) -> BuildCopy {
        let name = match name {
            CopyName::Fork => "fork",
            CopyName::Baseline => "baseline",
        };
        BuildCopy {
            root: self.folder.join(name),
            stamp: self.folder.join(format!("{name}.passed")),
            saved: self.folder.join(format!("{name}.saved")),
            recipe: self.folder.join(format!("{name}.recipe")),
            warning_cache: self.folder.join(format!("{name}.note")),
            played: self.folder.join(format!("{name}.played")),
            older_warning_cache: self.folder.join(format!("{name}.older-note")),
        }
    }
}

/// Deletes the build folders of forks that are gone, or whose `.patcher` was deleted.
fn remove_abandoned(cache: &Path) {
    for folder in fs::read_dir(cache)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        if fs::read_to_string(folder.join(OWNER)).is_ok_and(|pointer| !Path::new(&pointer).exists())
            && let Ok(lock) = open_lock(&folder)
            && lock.try_lock().is_ok()
        {
            write::discard(&folder);
            // Windows may keep the lock file, and so its folder, until it is closed.
            drop(lock);
            let _ = fs::remove_dir(&folder);
        }
    }
}

/// Lists the files in the fork's folder, except for ignored files, `skipped` paths, `.patcher` and
/// tagged cache folders.
pub fn read_layout(root: &Path, ignore: &Patterns, skipped: &[PathBuf]) -> Result<CopyContents> {
    let mut found = Vec::new();
    let mut walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.map_err(std::io::Error::from).cannot("list", root)?;
        let kind = entry.file_type();
        let is_left_out = |path: &TreePath| {
            path.file_name() == STORE_FOLDER
                || ignore.matches(path.as_str(), kind.is_dir())
                || skipped.iter().any(|skipped| skipped == entry.path())
                || kind.is_dir() && entry.path().join("CACHEDIR.TAG").is_file()
        };
        match tree_path(entry.relative_path()).filter(|path| !is_left_out(path)) {
            None if kind.is_dir() => walk.skip_current_dir(),
            Some(path) if kind.is_file() || kind.is_symlink() => {
                found.push((path, entry.into_path()))
            }
            _ => {}
        }
    }
    found
        .into_par_iter()
        .map(|(path, location)| Ok((path, read_file(&location, root)?)))
        .collect()
}

fn read_file(location: &Path, root: &Path) -> Result<File> {
    let metadata = fs::symlink_metadata(location).cannot("inspect", location)?;
    if metadata.is_symlink() {
        // From the copy, a relative link that leaves the fork would lead nowhere.
        let target = match canonical(location) {
            Ok(real) if !real.starts_with(root) => real.into_os_string().into_encoded_bytes(),
            _ => read::bytes(location, Mode::Link, 0)?,
        };
        return Ok(File {
            mode: Mode::Link,
            content: target.into(),
        });
    }
    let mode = if read::has_run_bit(&metadata) {
        Mode::Executable
    } else {
        Mode::Regular
    };
    let digest = read::stream(location, |_| Ok(())).cannot("read", location)?;
    Ok(File {
        mode,
        content: Content::Streamed {
            source: location.to_owned(),
            digest,
        },
    })
}

/// One copy of the fork.
#[derive(Clone)]
pub struct BuildCopy {
    pub root: PathBuf,
    /// A file with the digest of the copy's contents, written once they have passed their checks.
    stamp: PathBuf,
    /// A file with the [`Keep::recipe`] of the copy's artefacts. Without it, none is trusted.
    recipe: PathBuf,
    /// A file that exists if more than a build has run since the artefacts were last discarded.
    played: PathBuf,
    /// The folder in which a [`saved::SavedCopy`] keeps its duplicates.
    saved: PathBuf,
    /// A file in which the last `verify` recorded facts about its artefacts.
    warning_cache: PathBuf,
    /// Filling the copy moves `warning_cache` here, since it no longer describes the artefacts.
    older_warning_cache: PathBuf,
}

/// Which artefacts of an earlier build are kept.
pub struct Keep<'a> {
    /// The tree's path in the copy. For files in the tree, the patterns are relative to it.
    pub tree: &'a TreePath,
    pub always: &'a Patterns,
    /// These are kept only if no source has changed, since tools other than Cargo may miss a
    /// change.
    pub if_unchanged: &'a Patterns,
    /// Says how the next build is made. Neither list keeps artefacts that were made otherwise.
    pub recipe: &'a str,
}

pub fn digest_of(contents: &CopyContents) -> String {
    let mut hasher = blake3::Hasher::new();
    for (path, file) in contents {
        hasher
            .update(path.as_str().as_bytes())
            .update(&[0, file.mode as u8])
            .update(file.content.digest().as_bytes());
    }
    hasher.finalize().to_string()
}

/// Whether Cargo builds in `folder`, as it does in `target/release`.
fn is_cargo_profile(folder: &Path) -> bool {
    folder.join(CARGO_CACHES[0]).is_dir()
}

/// Removes the output of the fork's build scripts. Cargo never empties `OUT_DIR`, so code that an
/// earlier script generated would still compile.
fn remove_generated_code(caches: &[PathBuf], contents: &CopyContents) -> Result<()> {
    let package_name = |file: &File| {
        let bytes = match &file.content {
            Content::Bytes(bytes) => bytes.to_vec(),
            Content::Streamed { source, .. } => fs::read(source).ok()?,
        };
        let manifest: toml::Table = String::from_utf8_lossy(&bytes).parse().ok()?;
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    };
    let manifests = contents
        .iter()
        .filter(|(path, _)| path.file_name() == "Cargo.toml");
    let packages: BTreeSet<String> = manifests
        .filter_map(|(_, file)| package_name(file))
        .collect();
    for folder in caches.iter().filter(|folder| folder.ends_with("build")) {
        for entry in fs::read_dir(folder).cannot("list", folder)?.flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .rsplit_once('-')
                .is_some_and(|(name, _)| packages.contains(name))
            {
                write::remove_all(&entry.path())?;
            }
        }
    }
    Ok(())
}

impl BuildCopy {
    /// Makes the copy hold `contents` and the artefacts to `keep`, and nothing else. Files that are
    /// already right keep their times. `patched` has the paths that the layers change.
    pub fn fill(
        &self,
        contents: &CopyContents,
        patched: &BTreeSet<TreePath>,
        keep: &Keep,
    ) -> Result<()> {
        let is_unchanged = read::optional(&self.stamp)?
            .is_some_and(|stamp| stamp == digest_of(contents).as_bytes());
        let has_same_recipe =
            read::optional(&self.recipe)?.is_some_and(|recipe| recipe == keep.recipe.as_bytes());
        write::remove(&self.stamp)?;
        if self.warning_cache.is_file() {
            write::rename(&self.warning_cache, &self.older_warning_cache)?;
        }
        // A command that was killed leaves this behind.
        write::remove_all(&self.saved)?;
        if self.root.is_symlink() {
            write::remove(&self.root)?;
        }
        write::create_folders(&self.root)?;
        let is_kept = |path: &TreePath, is_folder: bool| {
            let in_tree = path
                .as_str()
                .strip_prefix(keep.tree.as_str())
                .and_then(|rest| rest.strip_prefix('/'));
            let matches =
                |patterns: &Patterns| patterns.matches(in_tree.unwrap_or(path.as_str()), is_folder);
            // In Cargo's folder only its caches stay, and not what a smoke test saved there.
            let is_cargos = || {
                self.root
                    .join(path.as_str())
                    .join(".rustc_info.json")
                    .is_file()
            };
            has_same_recipe
                && (matches(keep.always)
                    || is_unchanged && matches(keep.if_unchanged) && !is_cargos())
        };
        let folders: BTreeSet<&str> = contents.keys().flat_map(TreePath::folders).collect();
        let mut caches = Vec::new();
        self.sweep(&self.root, contents, &folders, &is_kept, &mut caches)?;
        if !is_unchanged {
            remove_generated_code(&caches, contents)?;
        }
        write::replace(&self.recipe, keep.recipe.into())?;
        folders
            .iter()
            .try_for_each(|folder| write::create_folders(&self.root.join(folder)))?;
        let date = FileDate::now();
        // Links last: where case is ignored, one could stand in for a folder.
        let (links, files): (Vec<_>, Vec<_>) = contents
            .iter()
            .partition(|(_, file)| file.mode == Mode::Link);
        [files, links].into_iter().try_for_each(|batch| {
            batch.into_par_iter().try_for_each(|(path, file)| {
                self.put(path, file, date.in_tree(patched.contains(path)))
            })
        })
    }

    /// Call this before a test or the game runs in the copy. It may save a world among the artefacts.
    pub fn mark_played(&self) -> Result<()> {
        write::replace(&self.played, Vec::new())
    }

    pub fn was_played(&self) -> bool {
        self.played.exists()
    }

    /// Call this once the copy was filled without keeping any artefacts.
    pub fn mark_unplayed(&self) -> Result<()> {
        write::remove(&self.played)
    }

    pub fn mark_passed(&self, contents: &CopyContents) -> Result<()> {
        write::replace(&self.stamp, digest_of(contents).into_bytes())
    }

    /// Returns the last warning cache, and whether the copy is still as that run left it.
    pub fn read_warning_cache(&self) -> Result<Option<(Vec<u8>, bool)>> {
        Ok(match read::optional(&self.warning_cache)? {
            Some(bytes) => Some((bytes, true)),
            None => read::optional(&self.older_warning_cache)?.map(|bytes| (bytes, false)),
        })
    }

    pub fn write_warning_cache(&self, bytes: Vec<u8>) -> Result<()> {
        write::replace(&self.warning_cache, bytes)
    }

    /// Removes a file, so that the next [`BuildCopy::fill`] gives it a new time.
    pub fn remove_file(&self, path: &TreePath) -> Result<()> {
        let location = self.root.join(path.as_str());
        // A build may have left a link on the way to it.
        if real_path(&location) == location && location.is_file() {
            write::remove(&location)
        } else {
            Ok(())
        }
    }

    /// Removes what should not be in `folder`, and collects Cargo's cache folders in `caches`. It
    /// follows no link, and leaves none where `contents` needs a folder.
    fn sweep(
        &self,
        folder: &Path,
        contents: &CopyContents,
        folders: &BTreeSet<&str>,
        is_kept: &impl Fn(&TreePath, bool) -> bool,
        caches: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let has_caches = is_cargo_profile(folder);
        for entry in fs::read_dir(folder).cannot("list", folder)? {
            let entry = entry.cannot("list", folder)?;
            let (location, is_folder) = (
                entry.path(),
                entry.file_type().is_ok_and(|kind| kind.is_dir()),
            );
            let Some(path) = location.strip_prefix(&self.root).ok().and_then(tree_path) else {
                write::remove_all(&location)?;
                continue;
            };
            let is_cache = is_folder && has_caches && CARGO_CACHES.contains(&path.file_name());
            match (
                is_folder,
                contents.contains_key(&path),
                folders.contains(path.as_str()),
            ) {
                (true, _, true) => self.sweep(&location, contents, folders, is_kept, caches)?,
                (true, true, _) | (false, _, true) => write::remove_all(&location)?,
                (false, true, _) => {}
                _ if is_cache => caches.push(location),
                _ if is_kept(&path, is_folder) => {}
                (true, ..) => {
                    self.sweep(&location, contents, folders, is_kept, caches)?;
                    // It stays if it holds a cache.
                    let _ = fs::remove_dir(&location);
                }
                (false, ..) => write::remove(&location)?,
            }
        }
        Ok(())
    }

    fn put(&self, path: &TreePath, file: &File, date: FileDate) -> Result<()> {
        let location = self.root.join(path.as_str());
        if let Ok(metadata) = fs::symlink_metadata(&location) {
            let has_mode = metadata.is_symlink() == (file.mode == Mode::Link)
                && (metadata.is_symlink()
                    || !cfg!(unix)
                    || read::has_run_bit(&metadata) == (file.mode == Mode::Executable));
            if has_mode && read::digest_at(&location)? == Some(file.content.digest()) {
                return Ok(());
            }
            write::remove(&location)?;
        }
        write::create_dated(&location, file, date)
    }
}
