//! Lists a folder's files with their digests, reading only those that changed since the last time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::checksummed::Checksummed;
use super::origin::Origin;
use super::read::{self, MAX_TEXT_BYTES, SMALL_BYTES};
use super::stamp::Stamp;
use super::walk::{Found, Walk, hash};
use super::{Store, scratch};
use crate::core::diagnostic::{Result, collect_all};
use crate::core::file::{Content, Digest, File, Identity, Mode};
use crate::core::patch::{Patch, has_source_header};
use crate::core::path::{Patterns, TreePath};
use crate::core::text::{Text, TextRule};

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Role {
    Baseline,
    Layer,
    Tree,
}

/// What is learnt by reading a file, and cached under its stamp.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub digest: Digest,
    pub is_binary: bool,
    /// For a baseline's text file, the digest without BOM and CRs, if that differs from `digest`.
    normalised: Option<Digest>,
    /// For a patch, the file that it renames or copies.
    pub source: Option<TreePath>,
}

impl Facts {
    /// Returns a digest that does not depend on the line ends of a checkout.
    pub fn normalised(&self) -> Digest {
        self.normalised.unwrap_or(self.digest)
    }

    pub fn of(bytes: &[u8], role: Role, is_patch: bool) -> Self {
        let digest = Digest::of(bytes);
        let text = (role == Role::Baseline || memchr::memchr(0, bytes).is_some())
            .then(|| Text::decode(bytes, TextRule::Auto));
        let is_binary = matches!(text, Some(None)) && !is_patch;
        let normalised = text
            .flatten()
            .filter(|text| text.body != bytes)
            .map(|text| Digest::of(&text.body));
        let patch = (is_patch && has_source_header(bytes))
            .then(|| Patch::parse("", bytes, TextRule::Auto).ok())
            .flatten();
        Self {
            digest,
            is_binary,
            normalised,
            source: patch.and_then(|patch| patch.operation.source().cloned()),
        }
    }

    pub fn of_binary(digest: Digest) -> Self {
        Self {
            digest,
            is_binary: true,
            normalised: None,
            source: None,
        }
    }
}

/// A file that is known by its digest, and read when its content is needed.
#[derive(Clone, Debug)]
pub struct Entry {
    whereabouts: Whereabouts,
    pub mode: Mode,
    pub size: u64,
    pub facts: Facts,
}

#[derive(Clone, Debug)]
enum Whereabouts {
    Listed(Arc<Origin>, TreePath),
    OnDisk(PathBuf),
    /// The content is in memory, and not on disk yet.
    Held(Content),
}

impl Entry {
    /// For a file that is to be stored under `name`.
    pub fn new(file: File, name: &TreePath, role: Role) -> Self {
        let facts = match file.content.bytes() {
            Some(bytes) => Facts::of(
                bytes,
                role,
                role == Role::Layer && name.patch_target().is_some(),
            ),
            None => Facts::of_binary(file.content.digest()),
        };
        Self::held(file, facts)
    }

    /// For a file of the tree.
    pub fn of_tree(file: File) -> Self {
        let digest = file.content.digest();
        Self::with_digest(file, digest)
    }

    /// For a file of the tree whose digest is known.
    pub fn with_digest(file: File, digest: Digest) -> Self {
        let facts = Facts {
            is_binary: !file.is_text(),
            ..Facts::of_binary(digest)
        };
        Self::held(file, facts)
    }

    fn held(File { mode, content }: File, facts: Facts) -> Self {
        let size = content.bytes().map_or(0, |bytes| bytes.len() as u64);
        Self {
            whereabouts: Whereabouts::Held(content),
            mode,
            size,
            facts,
        }
    }

    /// The file or link at `location`, which is to be stored under `name`. `None` for nothing, or a folder.
    pub fn at(location: &Path, name: &TreePath, role: Role) -> Result<Option<Self>> {
        let Some((mode, size)) = read::mode_and_size(location)? else {
            return Ok(None);
        };
        let (facts, _) = inspect(location, || name.to_string(), mode, size, role)?;
        Ok(Some(Self {
            whereabouts: Whereabouts::OnDisk(location.to_owned()),
            mode,
            size,
            facts,
        }))
    }

    pub fn identity(&self) -> Identity {
        Identity {
            mode: self.mode,
            digest: self.facts.digest,
        }
    }

    /// Reads the file. A large binary file is not loaded, but streamed when it is used.
    pub fn read(&self) -> Result<File> {
        let is_large_binary = self.facts.is_binary && self.size > SMALL_BYTES;
        let content = match &self.whereabouts {
            Whereabouts::Held(content) => content.clone(),
            _ if is_large_binary && self.mode != Mode::Link => return self.unread(),
            Whereabouts::Listed(origin, path) => origin.read(path, self.identity(), self.size)?,
            Whereabouts::OnDisk(location) => read::bytes(location, self.mode, self.size)?.into(),
        };
        Ok(File {
            mode: self.mode,
            content,
        })
    }

    /// Returns the file without reading it, for copying. The copy fails if the file has changed
    /// since it was listed.
    pub fn unread(&self) -> Result<File> {
        let source = match &self.whereabouts {
            Whereabouts::Listed(origin, path) if self.mode != Mode::Link => origin.location(path),
            Whereabouts::OnDisk(location) if self.mode != Mode::Link => location.clone(),
            _ => return self.read(),
        };
        let digest = self.facts.digest;
        Ok(File {
            mode: self.mode,
            content: Content::Streamed { source, digest },
        })
    }
}

pub type Listing = BTreeMap<TreePath, Entry>;

#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub folder: &'a Path,
    /// The folder as diagnostics name it.
    pub name: &'a str,
    pub role: Role,
    /// The folder's path in the tree, which becomes a prefix of each file's path.
    pub mount: Option<&'a TreePath>,
    pub ignore: &'a Patterns,
}

/// The facts of the files in one folder, sorted by stamp.
#[derive(Default, Serialize, Deserialize)]
struct Cache(Vec<(Stamp, Facts)>);

impl Checksummed for Cache {
    const HEADER: &str = "patcher scan 1\n";
}

/// A baseline's listing as a command last found it. It saves the walk for a command that needs only
/// a few of the files.
#[derive(Serialize, Deserialize)]
struct CachedListing(Vec<(TreePath, Mode, u64, Facts)>);

impl Checksummed for CachedListing {
    const HEADER: &str = "patcher listing 1\n";
}

impl Cache {
    fn get(&self, stamp: &Stamp) -> Option<&Facts> {
        Some(
            &self.0[self
                .0
                .binary_search_by(|(other, _)| other.cmp(stamp))
                .ok()?]
            .1,
        )
    }
}

impl<'a> Scan<'a> {
    /// A scan that ignores nothing.
    pub fn of_all(folder: &'a Path, name: &'a str, role: Role) -> Self {
        static NOTHING: Patterns = Patterns::NONE;
        Self {
            folder,
            name,
            role,
            mount: None,
            ignore: &NOTHING,
        }
    }

    /// Walks and reads the folder. A missing folder counts as empty.
    pub fn run(&self, store: &Store) -> Result<Listing> {
        self.walk(store)?.read(store)
    }
}

impl Walk {
    /// Returns the listing of the walked files. It reads only those whose stamps are not in the
    /// scan cache, and updates the cache.
    pub fn read(self, store: &Store) -> Result<Listing> {
        let origin = Origin::new(
            &self.folder,
            self.mount.as_ref(),
            self.is_skipped,
            &store.kept,
        );
        let entry = |path: &TreePath, mode, size, facts| {
            let whereabouts = Whereabouts::Listed(Arc::clone(&origin), path.clone());
            (
                path.clone(),
                Entry {
                    whereabouts,
                    mode,
                    size,
                    facts,
                },
            )
        };
        let cache_path = store.folder.join("scans").join(format!(
            "{:016x}",
            hash((&self.folder, self.role, &self.mount))
        ));
        let listing_path = cache_path.with_extension("listing");
        if self.is_skipped {
            let files = CachedListing::load(&listing_path)
                .map_or_else(Vec::new, |listing| listing.0)
                .into_iter();
            return Ok(files
                .map(|(path, mode, size, facts)| entry(&path, mode, size, facts))
                .collect());
        }

        let mut found: Vec<&Found> = self.files.iter().flatten().collect();
        found.sort_by_key(|file| &file.path);
        let cache = Cache::load(&cache_path).unwrap_or_default();
        let cached = |file: &Found| cache.get(file.stamp.as_ref()?);
        let known: Vec<Option<&Facts>> = found.iter().map(|file| cached(file)).collect();
        let misses: Vec<&Found> = found
            .iter()
            .zip(&known)
            .filter(|(_, facts)| facts.is_none())
            .map(|(file, _)| *file)
            .collect();

        // This is taken before the files are read, so that a write during the read makes a stamp
        // racy.
        let now = (!misses.is_empty()).then(|| store.now()).flatten();
        let mut read = collect_all(
            misses
                .par_iter()
                .map(|file| self.inspect(file, &origin))
                .collect::<Vec<_>>(),
        )?
        .into_iter();
        let mut entries = Vec::with_capacity(found.len());
        entries.extend(found.iter().zip(known).filter_map(|(&file, facts)| {
            let facts = facts.cloned().or_else(|| read.next())?;
            Some(entry(&file.path, file.mode, file.size, facts))
        }));

        let safe_stamp = |file: &Found| {
            file.stamp
                .filter(|stamp| now.is_some_and(|now| !stamp.is_racy(&now)))
        };
        // Writing the cache pays only if it saves enough reading. Opening a file is priced at 4
        // KiB, and a cache entry at 64 bytes: one new file of 2 KiB is worth it among 50 files, but
        // not among 5,000.
        let saving: u64 = misses
            .iter()
            .filter(|file| safe_stamp(file).is_some())
            .map(|file| file.size + 4096)
            .sum();
        let is_lasting = || store.is_writable() && !scratch::holds(store, &self.folder);
        if saving > 64 * found.len() as u64 && is_lasting() {
            let stamped = found.iter().zip(&entries);
            let mut fresh = Cache(
                stamped
                    .filter_map(|(file, (_, entry))| Some((safe_stamp(file)?, entry.facts.clone())))
                    .collect(),
            );
            fresh.0.sort_unstable_by_key(|(stamp, _)| *stamp);
            store.save_cache(&cache_path, fresh.seal());
        }
        let has_changed = !misses.is_empty() || cache.0.len() != found.len();
        if self.role == Role::Baseline && (has_changed || !listing_path.exists()) && is_lasting() {
            let files = (entries.iter())
                .map(|(path, entry)| (path.clone(), entry.mode, entry.size, entry.facts.clone()));
            store.save_cache(&listing_path, CachedListing(files.collect()).seal());
        }
        drop(cache);
        Ok(entries.into_iter().collect())
    }

    fn inspect(&self, file: &Found, origin: &Origin) -> Result<Facts> {
        let name = || format!("{}/{}", self.name, file.path.below(self.mount.as_ref()));
        let (facts, content) = inspect(
            &origin.location(&file.path),
            name,
            file.mode,
            file.size,
            self.role,
        )?;
        if let Some(content) = content.filter(|_| !facts.is_binary) {
            origin.keep(&file.path, &content);
        }
        Ok(facts)
    }
}

/// Reads a file, and returns its facts and, unless it is a large binary file, its content. `name`
/// returns its name for diagnostics.
fn inspect(
    location: &Path,
    name: impl Fn() -> String,
    mode: Mode,
    size: u64,
    role: Role,
) -> Result<(Facts, Option<Content>)> {
    let is_patch = role == Role::Layer && name().ends_with(".patch");
    if is_patch && size > MAX_TEXT_BYTES {
        return Err(read::too_large(&name(), size));
    }
    if !is_patch
        && size > SMALL_BYTES
        && let Some(digest) = read::digest_if_binary(location, &name(), size)?
    {
        return Ok((Facts::of_binary(digest), None));
    }
    let bytes = read::bytes(location, mode, size)?;
    Ok((Facts::of(&bytes, role, is_patch), Some(bytes.into())))
}
