//! The bytes of a pack, in version 1.
//!
//! ```text
//! pack    = "patcher pack 1\n", each file's body, frame(manifest), trailer
//! trailer = the manifest's offset (8 bytes), BLAKE3 of all before it (32), the pack's size (8), "patcher pack end"
//! body    = frame(marks), any number of segments
//! segment = frame(excerpts), frame(steps), frame(gaps), frame(changes), frame(literals)
//! frame   = a size as a varint, and so many bytes of zstd; no bytes at all for empty content
//! ```
//!
//! Values are in postcard's encoding, and the trailer's numbers are little-endian. An installer is a
//! patcher with a pack appended, which is why a pack is found from its end. The first line, the size
//! and the last words stay in every version, so that an older patcher can say what it has been given.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::limit::{self, Budget, LARGEST_BUFFER};
use super::{BAD_PACK, damaged};
use crate::core::diagnostic::{Failure, IoContext, LIMIT, Result};
use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::core::portability::files_in_the_way;

const ANY_VERSION: &[u8] = b"patcher pack ";
const HEADER: &[u8] = b"patcher pack 1\n";
const LAST_WORDS: &[u8; 16] = b"patcher pack end";
const TRAILER_SIZE: u64 = 8 + 32 + 8 + 16;
/// The highest level at which zstd needs no more than 8 MiB to decompress.
const ZSTD_LEVEL: i32 = 19;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The fork's name, for messages.
    pub name: Option<String>,
    /// The game's files that the pack replaces or draws on. The player must have exactly these.
    pub game: BTreeMap<TreePath, GameFile>,
    /// The files that the pack writes.
    pub files: BTreeMap<TreePath, PackedFile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameFile {
    pub size: u64,
    pub digest: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackedFile {
    pub is_executable: bool,
    pub size: u64,
    pub digest: Digest,
    /// The game's files that its excerpts lie in.
    pub sources: Vec<TreePath>,
    /// The bodies follow each other in the order of their paths.
    pub body_size: u64,
}

/// Returns the pack. `bodies` are those of the manifest's files, in order.
pub fn assemble(manifest: &Manifest, bodies: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut encoded = Vec::new();
    push_value(&mut encoded, manifest);
    assemble_encoded(&encoded, bodies)
}

/// Like [`assemble`], for a manifest that is already encoded, or only claims to be.
pub fn assemble_encoded(manifest: &[u8], bodies: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut pack = HEADER.to_vec();
    bodies.into_iter().for_each(|body| pack.extend(body));
    let manifest_offset = pack.len() as u64;
    push_frame(&mut pack, manifest);
    pack.extend(manifest_offset.to_le_bytes());
    let digest = Digest::of(&pack);
    pack.extend(digest.as_bytes());
    let size = pack.len() + 8 + LAST_WORDS.len();
    pack.extend((size as u64).to_le_bytes());
    pack.extend(LAST_WORDS);
    pack
}

/// Returns the offset of the pack that `file` ends with, if it ends with one.
pub fn find_pack(file: &mut (impl Read + Seek)) -> io::Result<Option<u64>> {
    let end = file.seek(SeekFrom::End(0))?;
    if end < TRAILER_SIZE {
        return Ok(None);
    }
    file.seek(SeekFrom::End(-8 - LAST_WORDS.len() as i64))?;
    let size = u64::from_le_bytes(read_array(file)?);
    let is_pack = read_array(file)? == *LAST_WORDS && size >= HEADER.len() as u64 + TRAILER_SIZE;
    Ok(end.checked_sub(size).filter(|_| is_pack))
}

fn read_array<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// A pack whose checksum and manifest have been checked.
pub struct Pack<R> {
    pub manifest: Manifest,
    pub bodies: Bodies<R>,
    size: u64,
}

/// Reads the bodies of a pack's files.
pub struct Bodies<R> {
    file: R,
    /// For the error if the file cannot be read.
    location: PathBuf,
    offsets: BTreeMap<TreePath, u64>,
}

impl<R: Read + Seek> Pack<R> {
    /// `file` is a pack or an installer, and `location` its path.
    pub fn open(mut file: R, location: &Path) -> Result<Self> {
        let start = find_pack(&mut file).cannot("read", location)?;
        let mut header = Vec::new();
        file.seek(SeekFrom::Start(start.unwrap_or(0)))
            .and_then(|_| file.by_ref().take(32).read_to_end(&mut header))
            .cannot("read", location)?;
        let start = match start {
            _ if !header.starts_with(ANY_VERSION) => return Err(no_pack()),
            None => return Err(damaged("its end is missing")),
            Some(_) if !header.starts_with(HEADER) => return Err(newer_pack()),
            Some(start) => start,
        };
        let size = file.seek(SeekFrom::End(0)).cannot("read", location)? - start;
        let manifest_offset = read_trailer(&mut file, start, size)
            .cannot("read", location)?
            .ok_or_else(|| damaged("its checksum is wrong"))?;
        let manifest_size = (size - TRAILER_SIZE)
            .checked_sub(manifest_offset)
            .ok_or_else(|| damaged("it has no list of files"))?;
        let mut frames = Frames::at(&mut file, location, start + manifest_offset, manifest_size)?;
        let encoded = frames.next(&mut Budget::unlimited())?;
        let manifest: Manifest = postcard::from_bytes(&encoded).map_err(|error| match error {
            postcard::Error::SerdeDeCustom => outside(),
            _ => damaged("its list of files cannot be read"),
        })?;
        manifest.check()?;
        let (mut offsets, mut offset) = (BTreeMap::new(), HEADER.len() as u64);
        for (path, packed) in &manifest.files {
            offsets.insert(path.clone(), start.saturating_add(offset));
            offset = offset.saturating_add(packed.body_size);
        }
        if offset != manifest_offset {
            return Err(damaged("its contents do not match its list of files"));
        }
        let location = location.to_owned();
        Ok(Self {
            manifest,
            size,
            bodies: Bodies {
                file,
                location,
                offsets,
            },
        })
    }

    /// Fails if the files are past the limit. The caller checks that the game's files have the sizes
    /// that the manifest gives them.
    pub fn budget(&self) -> Result<Budget> {
        let game = self.manifest.game.values().map(|file| file.size);
        let files = self.manifest.files.values().map(|file| file.size);
        Budget::new(
            self.size,
            game.fold(0, u64::saturating_add),
            files.fold(0, u64::saturating_add),
        )
    }
}

/// Returns the manifest's offset in the pack at `start`, or `None` if the checksum is wrong.
fn read_trailer(file: &mut (impl Read + Seek), start: u64, size: u64) -> io::Result<Option<u64>> {
    let mut hasher = blake3::Hasher::new();
    file.seek(SeekFrom::Start(start))?;
    hasher.update_reader(file.by_ref().take(size - TRAILER_SIZE))?;
    let manifest_offset = read_array(file)?;
    let is_intact = hasher.update(&manifest_offset).finalize() == read_array::<32>(file)?;
    Ok(is_intact.then(|| u64::from_le_bytes(manifest_offset)))
}

impl Manifest {
    fn check(&self) -> Result<()> {
        // An install adds endings such as `.original` to a name, and looks at each folder above it.
        let is_too_long = |path: &&TreePath| {
            path.file_name().len() > 230
                || path.as_str().len() > 1024
                || path.folders().count() > 64
        };
        if let Some(path) = self.files.keys().chain(self.game.keys()).find(is_too_long) {
            let error = LIMIT.error(format!("the path `{path:.300}` is too long for a pack"));
            let error = error.note(
                "a file name can have at most 230 bytes, and a path at most 1,024 bytes \
                 and 64 folders",
            );
            return Err(error.help("report this to the fork's authors").into());
        }
        let mut sources = self.files.values().flat_map(|file| &file.sources);
        if !sources.all(|source| self.game.contains_key(source)) {
            return Err(damaged(
                "it uses a game file that is missing from its list of files",
            ));
        }
        match files_in_the_way(&self.files).first() {
            Some((file, _)) => Err(damaged(&format!("`{file}` is both a file and a folder"))),
            None => Ok(()),
        }
    }
}

fn no_pack() -> Failure {
    let error = BAD_PACK.error("this file is not a pack");
    error
        .help(
            "specify a file that `patcher ship` wrote. If you downloaded this file, download \
             it again",
        )
        .into()
}

fn newer_pack() -> Failure {
    let error = BAD_PACK.error("this pack was made by a newer version of patcher");
    error
        .help("get the newest version of patcher, and install the pack with it")
        .into()
}

fn outside() -> Failure {
    let error = BAD_PACK.error(
        "the pack refers to a file that is outside the game's folder, or whose \
         name this system does not allow",
    );
    error
        .help("do not use this pack, and tell the fork's authors")
        .into()
}

impl<R: Read + Seek> Bodies<R> {
    /// `path` and `packed` come from the pack's manifest.
    pub(super) fn of(&mut self, path: &TreePath, packed: &PackedFile) -> Result<Frames<'_, R>> {
        Frames::at(
            &mut self.file,
            &self.location,
            self.offsets[path],
            packed.body_size,
        )
    }
}

/// Reads frames that follow each other.
pub(super) struct Frames<'a, R> {
    rest: io::Take<&'a mut R>,
    location: &'a Path,
}

impl<'a, R: Read + Seek> Frames<'a, R> {
    fn at(file: &'a mut R, location: &'a Path, offset: u64, size: u64) -> Result<Self> {
        file.seek(SeekFrom::Start(offset))
            .cannot("read", location)?;
        Ok(Self {
            rest: file.take(size),
            location,
        })
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.limit() == 0
    }

    /// Returns the content of the next frame.
    pub fn next(&mut self, budget: &mut Budget) -> Result<Vec<u8>> {
        let broken = || damaged("a part of it cannot be decompressed");
        let (size, _): (u64, _) =
            postcard::from_io((&mut self.rest, &mut [][..])).map_err(|_| broken())?;
        if size == 0 {
            return Ok(Vec::new());
        }
        if size > self.rest.limit() {
            return Err(broken());
        }
        let mut compressed = vec![0; size as usize];
        self.rest
            .read_exact(&mut compressed)
            .cannot("read", self.location)?;
        let claimed = zstd::zstd_safe::get_frame_content_size(&compressed);
        let claimed = claimed.ok().flatten().ok_or_else(broken)?;
        if claimed > LARGEST_BUFFER as u64 {
            return Err(limit::exceeded());
        }
        budget.spend(claimed)?;
        zstd::bulk::decompress(&compressed, claimed as usize).map_err(|_| broken())
    }
}

pub fn push_frame(bytes: &mut Vec<u8>, content: &[u8]) {
    let compressed = match content {
        [] => Vec::new(),
        _ => zstd::bulk::compress(content, ZSTD_LEVEL).expect("zstd compresses any bytes"),
    };
    push_value(bytes, &(compressed.len() as u64));
    bytes.extend(compressed);
}

pub(super) fn push_value(bytes: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, bytes).expect("a pack holds nothing that postcard refuses");
}

/// Takes the first of the values that [`push_value`] has put into `rest`. `None` if none is left.
pub(super) fn take_value<T: DeserializeOwned>(rest: &mut &[u8]) -> Result<Option<T>> {
    if rest.is_empty() {
        return Ok(None);
    }
    let (value, after) =
        postcard::take_from_bytes(rest).map_err(|_| damaged("a number in it is cut off"))?;
    *rest = after;
    Ok(Some(value))
}
