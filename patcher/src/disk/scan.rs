//! Lists a folder's files with their digests, reading only those that changed since the last time.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::read::{self, MAX_TEXT_BYTES, SMALL_BYTES};
use super::sealed::Sealed;
use super::{Store, write};
use crate::diagnostic::{Code, IoContext, Result, collect_all};
use crate::model::file::{Content, Digest, File, Mode};
use crate::model::patch::{Patch, has_source_header};
use crate::model::path::{Patterns, TreePath};
use crate::model::text::{Text, TextRule};

const BAD_NAME: Code = Code::problem("bad-file-name");

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Role {
    Baseline,
    Layer,
    Tree,
}

/// What reading a file tells.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub digest: Digest,
    pub is_binary: bool,
    /// For a baseline's text file, the digest without BOM and CRs, where that is another.
    normalised: Option<Digest>,
    /// For a patch, the file that it renames or copies.
    pub source: Option<TreePath>,
}

impl Facts {
    /// The same on every system's checkout.
    pub fn normalised(&self) -> Digest {
        self.normalised.unwrap_or(self.digest)
    }

    pub fn of(bytes: &[u8], role: Role, is_patch: bool) -> Self {
        let digest = Digest::of(bytes);
        let text =
            (role == Role::Baseline || memchr::memchr(0, bytes).is_some()).then(|| Text::decode(bytes, TextRule::Auto));
        let is_binary = matches!(text, Some(None)) && !is_patch;
        let normalised = text.flatten().filter(|text| text.body != bytes).map(|text| Digest::of(&text.body));
        let patch =
            (is_patch && has_source_header(bytes)).then(|| Patch::parse("", bytes, TextRule::Auto).ok()).flatten();
        Self { digest, is_binary, normalised, source: patch.and_then(|patch| patch.operation.source().cloned()) }
    }

    pub fn of_binary(digest: Digest) -> Self {
        Self { digest, is_binary: true, normalised: None, source: None }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub location: PathBuf,
    pub mode: Mode,
    pub size: u64,
    pub facts: Facts,
}

impl Entry {
    pub fn read(&self) -> Result<File> {
        let content = if self.facts.is_binary && self.size > SMALL_BYTES {
            Content::Streamed { source: self.location.clone(), digest: self.facts.digest }
        } else {
            read::bytes(&self.location, self.mode, self.size)?.into()
        };
        Ok(File { mode: self.mode, content })
    }
}

pub type Listing = BTreeMap<TreePath, Entry>;

pub struct Scan<'a> {
    pub folder: &'a Path,
    /// The folder as diagnostics name it.
    pub name: &'a str,
    pub role: Role,
    /// Put before each path.
    pub mount: Option<&'a TreePath>,
    pub ignore: &'a Patterns,
}

/// No write leaves all of these as they were: only the system sets the change time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stamp {
    path: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    /// `None` on systems that keep no change time; there every file is read.
    fn of(path: &str, metadata: &fs::Metadata) -> Option<Self> {
        cfg_select! {
            unix => {
                use std::os::unix::fs::MetadataExt;
                Some(Self {
                    path: hash(path),
                    inode: metadata.ino(),
                    size: metadata.len(),
                    modified: (metadata.mtime(), metadata.mtime_nsec()),
                    changed: (metadata.ctime(), metadata.ctime_nsec()),
                })
            }
            _ => { let _ = (path, metadata); None }
        }
    }

    /// Whether any write from `now` on must change the stamp. One in the same tick would not.
    fn is_settled(&self, now: &Self) -> bool {
        const COARSEST_TICK: i64 = 2;
        let (seconds, nanoseconds) = self.changed;
        let is_coarse = nanoseconds % 1_000_000 == 0;
        (if is_coarse { seconds + COARSEST_TICK } else { seconds }, nanoseconds) < now.changed
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Sorted by stamp.
#[derive(Default, Serialize, Deserialize)]
struct Cache(Vec<(Stamp, Facts)>);

impl Sealed for Cache {
    const HEADER: &str = "patcher scan 1\n";
}

struct Found {
    path: TreePath,
    location: PathBuf,
    mode: Mode,
    size: u64,
    stamp: Option<Stamp>,
}

impl Scan<'_> {
    /// A missing folder is an empty one.
    pub fn run(&self, store: &Store) -> Result<Listing> {
        let cache_path = store.folder.join("scans").join(format!("{:016x}", hash((self.folder, self.role))));
        let (cache, found) = rayon::join(|| Cache::load(&cache_path).unwrap_or_default(), || self.list(store));
        let found = found?;
        let cached =
            |file: &Found| Some(&cache.0[cache.0.binary_search_by_key(&file.stamp?, |(stamp, _)| *stamp).ok()?].1);
        let known: Vec<Option<&Facts>> = found.iter().map(cached).collect();
        let misses: Vec<&Found> =
            found.iter().zip(&known).filter(|(_, facts)| facts.is_none()).map(|(file, _)| file).collect();
        // Taken before the files are read, so that a write during the read cannot hide.
        let now = (!misses.is_empty()).then(|| Stamp::of("", &store.now()?)).flatten();
        let mut read = collect_all(misses.par_iter().map(|file| self.inspect(file)).collect::<Vec<_>>())?.into_iter();
        let facts: Vec<Facts> = known.into_iter().filter_map(|facts| facts.cloned().or_else(|| read.next())).collect();

        let is_settled = |stamp: &Stamp| now.is_some_and(|now| stamp.is_settled(&now));
        // A few files are read again sooner than the whole cache is written.
        let saving: u64 =
            misses.iter().filter(|file| file.stamp.as_ref().is_some_and(is_settled)).map(|file| file.size + 4096).sum();
        if saving > 64 * found.len() as u64 {
            let stamped = found
                .iter()
                .zip(&facts)
                .filter_map(|(file, facts)| Some((file.stamp.filter(is_settled)?, facts.clone())));
            let mut fresh = Cache(stamped.collect());
            fresh.0.sort_unstable_by_key(|(stamp, _)| *stamp);
            // Without the cache the next command is slower, and no less right.
            let _ = write::create_folders(&store.folder.join("scans"))
                .and_then(|()| write::replace(&cache_path, fresh.seal()));
        }
        let entries = found.into_iter().zip(facts);
        Ok(entries
            .map(|(Found { path, location, mode, size, .. }, facts)| (path, Entry { location, mode, size, facts }))
            .collect())
    }

    fn list(&self, store: &Store) -> Result<Vec<Found>> {
        if !self.folder.try_exists().cannot("inspect", self.folder)? {
            return Ok(Vec::new());
        }
        let prefix = self.mount.map(|mount| format!("{mount}/")).unwrap_or_default();
        self.list_below(self.folder, prefix, store.knows_run_bits)
    }

    /// Unlike a walk by paths, this inspects each file through its open folder, and takes folders in parallel.
    /// `path` is the folder's in the tree, with its last slash.
    fn list_below(&self, folder: &Path, mut path: String, knows_run_bits: bool) -> Result<Vec<Found>> {
        let (mut files, mut folders, prefix) = (Vec::new(), Vec::new(), path.len());
        for entry in fs::read_dir(folder).cannot("list", folder)? {
            let entry = entry.cannot("list", folder)?;
            let (name, location) = (entry.file_name(), entry.path());
            let kind = entry.file_type().cannot("inspect", &location)?;
            path.truncate(prefix);
            path += &name.to_string_lossy();
            let is_special = !(kind.is_dir() || kind.is_file() || kind.is_symlink());
            if is_special || name.eq_ignore_ascii_case(".git") || self.is_ignored(&path, kind.is_dir()) {
                continue;
            }
            let parsed = name.to_str().ok_or("is not UTF-8").and_then(|_| TreePath::parse(&path)).map_err(|why| {
                let error = BAD_NAME.error(format!("this name {why}")).in_file(self.name_of(&location));
                error.help("rename it, or list it under `ignore`")
            })?;
            if kind.is_dir() {
                folders.push((location, format!("{path}/")));
                continue;
            }
            let metadata = entry.metadata().cannot("inspect", &location)?;
            let mode = match (kind.is_symlink(), knows_run_bits && read::has_run_bit(&metadata)) {
                (true, _) => Mode::Link,
                (false, true) => Mode::Executable,
                (false, false) => Mode::Regular,
            };
            files.push(Found {
                stamp: Stamp::of(&path, &metadata),
                size: metadata.len(),
                path: parsed,
                location,
                mode,
            });
        }
        let below = folders.into_par_iter().map(|(folder, path)| self.list_below(&folder, path, knows_run_bits));
        files.extend(collect_all(below.collect::<Vec<_>>())?.into_iter().flatten());
        Ok(files)
    }

    fn name_of(&self, location: &Path) -> String {
        format!("{}/{}", self.name, location.strip_prefix(self.folder).unwrap_or(location).display())
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        // An ignore rule speaks of the tree: it hides no patch, and no `layer.toml`.
        let is_ours = self.role == Role::Layer
            && !is_folder
            && (path.ends_with(".patch") || path == crate::settings::layer::FILE);
        path.ends_with(".patcher-new") || !is_ours && self.ignore.matches(path, is_folder)
    }

    fn inspect(&self, file: &Found) -> Result<Facts> {
        let is_patch = self.role == Role::Layer && file.path.as_str().ends_with(".patch");
        let name = || self.name_of(&file.location);
        if is_patch && file.size > MAX_TEXT_BYTES {
            return Err(read::too_large(&name(), file.size));
        }
        if !is_patch
            && file.size > SMALL_BYTES
            && let Some(digest) = read::digest_if_binary(&file.location, &name(), file.size)?
        {
            return Ok(Facts::of_binary(digest));
        }
        Ok(Facts::of(&read::bytes(&file.location, file.mode, file.size)?, self.role, is_patch))
    }
}
