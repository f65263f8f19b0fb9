//! Lists a folder's files with their digests, reading only those that changed since the last time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::read::{self, MAX_TEXT_BYTES, SMALL_BYTES};
use super::sealed::Sealed;
use super::walk::{Found, Stamp, Walk, hash};
use super::{Store, write};
use crate::diagnostic::{Result, collect_all};
use crate::model::file::{Content, Digest, File, Mode};
use crate::model::patch::{Patch, has_source_header};
use crate::model::path::{Patterns, TreePath};
use crate::model::text::{Text, TextRule};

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

/// Sorted by stamp.
#[derive(Default, Serialize, Deserialize)]
struct Cache(Vec<(Stamp, Facts)>);

impl Sealed for Cache {
    const HEADER: &str = "patcher scan 1\n";
}

impl Cache {
    fn get(&self, stamp: &Stamp) -> Option<&Facts> {
        Some(&self.0[self.0.binary_search_by(|(other, _)| other.cmp(stamp)).ok()?].1)
    }
}

impl Scan<'_> {
    /// A missing folder is an empty one.
    pub fn run(&self, store: &Store) -> Result<Listing> {
        self.walk(store)?.read(store)
    }
}

impl Walk {
    pub fn read(mut self, store: &Store) -> Result<Listing> {
        self.files.iter_mut().for_each(|files| files.sort_unstable_by(|a, b| a.path.cmp(&b.path)));
        let found: Vec<&Found> = self.files.iter().flatten().collect();
        let cache_path = store.folder.join("scans").join(format!("{:016x}", hash((&self.folder, self.role))));
        let cache = Cache::load(&cache_path).unwrap_or_default();
        let cached = |file: &Found| cache.get(file.stamp.as_ref()?);
        let known: Vec<Option<&Facts>> = found.iter().map(|file| cached(file)).collect();
        let misses: Vec<&Found> =
            found.iter().zip(&known).filter(|(_, facts)| facts.is_none()).map(|(file, _)| *file).collect();

        // Taken before the files are read, so that a write during the read cannot hide.
        let now = (!misses.is_empty()).then(|| store.now()).flatten();
        let mut read = collect_all(misses.par_iter().map(|file| self.inspect(file)).collect::<Vec<_>>())?.into_iter();
        let mut entries = Vec::with_capacity(found.len());
        entries.extend(found.iter().zip(known).filter_map(|(&file, facts)| {
            let facts = facts.cloned().or_else(|| read.next())?;
            Some((file.path.clone(), Entry { location: self.location(file), mode: file.mode, size: file.size, facts }))
        }));

        let settled = |file: &Found| file.stamp.filter(|stamp| now.is_some_and(|now| stamp.is_settled(&now)));
        // A few files are read again sooner than the whole cache is written.
        let saving: u64 = misses.iter().filter(|file| settled(file).is_some()).map(|file| file.size + 4096).sum();
        if saving > 64 * found.len() as u64 {
            let stamped = found.iter().zip(&entries);
            let mut fresh =
                Cache(stamped.filter_map(|(file, (_, entry))| Some((settled(file)?, entry.facts.clone()))).collect());
            fresh.0.sort_unstable_by_key(|(stamp, _)| *stamp);
            // Without the cache the next command is slower, and no less right.
            let _ = write::create_folders(&store.folder.join("scans"))
                .and_then(|()| write::replace(&cache_path, fresh.seal()));
        }
        drop(cache);
        Ok(entries.into_iter().collect())
    }

    fn below<'f>(&self, file: &'f Found) -> &'f str {
        &file.path.as_str()[self.mount_length..]
    }

    fn location(&self, file: &Found) -> PathBuf {
        let mut location = PathBuf::with_capacity(self.folder.as_os_str().len() + 1 + self.below(file).len());
        location.extend([self.folder.as_path(), Path::new(self.below(file))]);
        location
    }

    fn inspect(&self, file: &Found) -> Result<Facts> {
        let is_patch = self.role == Role::Layer && file.path.as_str().ends_with(".patch");
        let (location, name) = (self.location(file), || format!("{}/{}", self.name, self.below(file)));
        if is_patch && file.size > MAX_TEXT_BYTES {
            return Err(read::too_large(&name(), file.size));
        }
        if !is_patch
            && file.size > SMALL_BYTES
            && let Some(digest) = read::digest_if_binary(&location, &name(), file.size)?
        {
            return Ok(Facts::of_binary(digest));
        }
        Ok(Facts::of(&read::bytes(&location, file.mode, file.size)?, self.role, is_patch))
    }
}
