//! Lists a folder's files with their metadata, without reading any.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::scan::{Role, Scan};
use super::stamp::Stamp;
use super::write;
use super::{Store, read};
use crate::core::diagnostic::{Code, IoContext, Result, collect_all};
use crate::core::file::Mode;
use crate::core::names::LAYER_FILE;
use crate::core::path::TreePath;
use std::sync::{Mutex, PoisonError};

const BAD_NAME: Code = Code::problem("bad-file-name");

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Found {
    pub path: TreePath,
    pub mode: Mode,
    pub size: u64,
    pub stamp: Option<Stamp>,
    /// See [`write::is_untouched`].
    was_emptied: bool,
}

/// The files found in a folder. [`Walk::read`] turns them into a listing with digests.
pub struct Walk {
    pub folder: PathBuf,
    pub(super) name: String,
    pub(super) role: Role,
    /// The folder's path in the tree, which is a prefix of each file's path.
    pub mount: Option<TreePath>,
    /// The files, in one sorted list for each folder.
    pub(super) files: Vec<Vec<Found>>,
    /// In a layer, the files and folders that `ignore` hides.
    ignored: Vec<PathBuf>,
    /// Whether the folder was not walked. [`Walk::read`] then returns the listing that an earlier
    /// command cached, or an empty one.
    pub is_skipped: bool,
}

impl Walk {
    pub fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.files.iter().flatten().map(|file| &file.path)
    }

    /// Returns the generated files that a power cut has left empty.
    pub fn emptied(&self) -> impl Iterator<Item = &TreePath> {
        let files = self.files.iter().flatten();
        files.filter(|file| file.was_emptied).map(|file| &file.path)
    }

    /// Returns the files of a layer that `ignore` hides, named as in diagnostics.
    pub fn ignored_files(&self) -> Vec<String> {
        let files =
            self.ignored
                .iter()
                .flat_map(|place| match place.is_dir() && !place.is_symlink() {
                    true => super::path::files_below(place)
                        .map(|below| place.join(below))
                        .collect(),
                    false => vec![place.clone()],
                });
        let below =
            files.filter_map(|file| super::path::tree_path(file.strip_prefix(&self.folder).ok()?));
        let mut names: Vec<_> = below.map(|path| format!("{}/{path}", self.name)).collect();
        names.sort();
        names
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&TreePath) -> bool) {
        for files in &mut self.files {
            files.retain(|file| is_wanted(&file.path));
        }
    }

    /// Feeds the stamps of all files to `hasher`. Returns `None` if a file has none.
    pub fn sign(&self, hasher: &mut blake3::Hasher) -> Option<()> {
        const BATCH: usize = 16 << 10;
        let mut bytes = self
            .files
            .iter()
            .map(Vec::len)
            .sum::<usize>()
            .to_le_bytes()
            .to_vec();
        for file in self.files.iter().flatten() {
            bytes.extend_from_slice(file.stamp?.numbers().map(u64::to_le_bytes).as_flattened());
            if bytes.len() >= BATCH {
                hasher.update(&bytes[..BATCH]);
                bytes.drain(..BATCH);
            }
        }
        hasher.update(&bytes);
        Some(())
    }

    /// Whether any file has a racy stamp, or none. See [`Stamp::is_racy`].
    pub fn is_racy(&self, now: &Stamp) -> bool {
        self.files
            .iter()
            .flatten()
            .any(|file| file.stamp.is_none_or(|stamp| stamp.is_racy(now)))
    }
}

impl Scan<'_> {
    /// Returns a stand-in for the walk of a baseline, whose listing will come from the cache. The
    /// caller must make sure that an outdated listing does no harm.
    pub fn skipped(&self) -> Walk {
        Walk {
            folder: self.folder.to_owned(),
            name: self.name.to_owned(),
            role: self.role,
            mount: self.mount.cloned(),
            files: Vec::new(),
            ignored: Vec::new(),
            is_skipped: true,
        }
    }

    /// Walks the folder. A missing folder counts as empty.
    pub fn walk(&self, store: &Store) -> Result<Walk> {
        let prefix = self
            .mount
            .map(|mount| format!("{mount}/"))
            .unwrap_or_default();

        let exists = self.folder.try_exists().cannot("inspect", self.folder)?;
        let ignored = Mutex::default();
        let files = if exists {
            self.walk_below(self.folder, prefix, store.knows_run_bits, &ignored)?
        } else {
            Vec::new()
        };
        Ok(Walk {
            files,
            ignored: ignored.into_inner().unwrap_or_else(PoisonError::into_inner),
            is_skipped: false,
            ..self.skipped()
        })
    }

    /// Walks `folder`, whose path in the tree is `path`, with a trailing slash. It inspects each
    /// file through the open folder, which is faster than by its full path, and walks subfolders in
    /// parallel.
    fn walk_below(
        &self,
        folder: &Path,
        mut path: String,
        knows_run_bits: bool,
        ignored: &Mutex<Vec<PathBuf>>,
    ) -> Result<Vec<Vec<Found>>> {
        let (mut files, mut folders, prefix) = (Vec::new(), Vec::new(), path.len());
        for entry in fs::read_dir(folder).cannot("list", folder)? {
            let entry = entry.cannot("list", folder)?;
            let name = entry.file_name();
            let kind = entry
                .file_type()
                .or_else(|error| Err(error).cannot("inspect", &entry.path()))?;
            path.truncate(prefix);
            path += &name.to_string_lossy();
            let is_special = !(kind.is_dir() || kind.is_file() || kind.is_symlink());
            if is_special || name.eq_ignore_ascii_case(".git") || path.ends_with(".patcher-new") {
                continue;
            }
            if self.is_ignored(&path, kind.is_dir()) {
                if self.role == Role::Layer {
                    ignored
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(entry.path());
                }
                continue;
            }
            let parsed = name
                .to_str()
                .ok_or("is not UTF-8")
                .and_then(|_| TreePath::parse(&path))
                .map_err(|why| {
                    let below = &path[self.mount.map_or(0, |mount| mount.as_str().len() + 1)..];
                    let error = BAD_NAME
                        .error(format!("this name {why}"))
                        .in_file(format!("{}/{below}", self.name));
                    error.help("rename it, or list it under `ignore` in `patcher.toml`")
                })?;
            if kind.is_dir() {
                folders.push((format!("{path}/"), entry.path()));
                continue;
            }
            if self.role == Role::Layer
                && path.ends_with(".patch")
                && read::is_apple_double(&entry.path())
            {
                continue;
            }
            let (metadata, stamp) = Stamp::inspect(&path, &entry)
                .or_else(|error| Err(error).cannot("inspect", &entry.path()))?;
            let mode = match (
                kind.is_symlink(),
                knows_run_bits && read::has_run_bit(&metadata),
            ) {
                (true, _) => Mode::Link,
                (false, true) => Mode::Executable,
                (false, false) => Mode::Regular,
            };
            files.push(Found {
                stamp,
                size: metadata.len(),
                was_emptied: metadata.len() == 0 && write::is_untouched(&metadata),
                path: parsed,
                mode,
            });
        }
        // Each folder's files are sorted here, where that runs in parallel, and only merged later.
        files.sort_unstable_by(|a: &Found, b| a.path.cmp(&b.path));
        folders.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let below = folders
            .into_par_iter()
            .map(|(path, folder)| self.walk_below(&folder, path, knows_run_bits, ignored));
        Ok([files]
            .into_iter()
            .chain(
                collect_all(below.collect::<Vec<_>>())?
                    .into_iter()
                    .flatten(),
            )
            .collect())
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        // `ignore` is meant for the tree, so it never hides a patch or a `layer.toml`.
        let is_ours = self.role == Role::Layer
            && !is_folder
            && (path.ends_with(".patch") || path == LAYER_FILE);
        !is_ours && self.ignore.matches(path, is_folder)
    }
}
