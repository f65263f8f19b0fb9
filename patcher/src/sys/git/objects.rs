//! Writes a line of commits, for `git_in_tree` and for `export git`.
//!
//! The objects are built in memory and handed to libgit2 as one pack. Its own calls write a file for
//! each object, which takes several times as long.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use foldhash::HashSet;
use git2::{Odb, OdbLookupFlags, Oid, Repository};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use super::unwritable;
use crate::core::diagnostic::Result;
use crate::core::exchange::description::{self, GitTime};
use crate::core::file::{File, Mode};
use crate::core::layer_info::LayerInfo;
use crate::core::path::TreePath;
use crate::sys::read;

/// A pack is written out once it has this many bytes, which bounds the memory that a large baseline takes.
const LARGEST_PACK: usize = 32 << 20;
/// Smaller blobs are stored uncompressed, since setting up the compressor would take longer than writing them.
const WORTH_COMPRESSING: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId([u8; 20]);

impl ObjectId {
    pub(super) fn oid(self) -> Oid {
        Oid::from_bytes(&self.0).expect("it has the length of an id")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.oid().fmt(formatter)
    }
}

/// A commit's message, author and date. The author is also the committer.
pub struct CommitText {
    pub message: String,
    /// Name and address.
    pub author: (String, String),
    pub time: Option<GitTime>,
}

impl CommitText {
    pub fn of_baseline() -> Self {
        Self::of_layer("Baseline", &LayerInfo::default())
    }

    /// The subject is the layer's summary, or else its `name`. Its notes are the body.
    pub fn of_layer(name: &str, info: &LayerInfo) -> Self {
        let mut message = description::subject(info, name) + "\n";
        if let Some(notes) = &info.notes {
            message.extend(["\n", notes.trim_end(), "\n"]);
        }
        let date = info.date.as_deref().and_then(description::parse_date);
        Self {
            message,
            author: description::name_and_address(info),
            time: date.as_ref().map(description::git_time),
        }
    }

    /// Returns what follows `author ` in a commit object. Without a time, it is dated 1970.
    fn signature(&self) -> String {
        let (name, address) = &self.author;
        let (seconds, minutes) = self.time.unwrap_or_default();
        format!(
            "{name} <{address}> {} {}{:02}{:02}",
            seconds.max(0),
            if minutes < 0 { '-' } else { '+' },
            minutes.abs() / 60,
            minutes.abs() % 60
        )
    }
}

/// Builds commits one on top of another. Call [`Self::set`] for each changed file and then
/// [`Self::commit`], and at the end [`Self::finish`]. No reference or index is touched.
pub struct CommitWriter<'r> {
    pack: PackWriter<'r>,
    /// The files of the next commit.
    top: GitFolder,
    /// The parent of the next commit.
    parent: Option<Oid>,
}

impl<'r> CommitWriter<'r> {
    pub(super) fn new(repository: &'r Repository) -> Result<Self> {
        Ok(Self {
            pack: PackWriter {
                database: repository.odb().map_err(unwritable)?,
                pending: Mutex::default(),
            },
            top: GitFolder::default(),
            parent: None,
        })
    }

    /// Whether the repository holds the object already.
    pub fn has(&self, id: ObjectId) -> bool {
        self.pack.has(id)
    }

    /// Stores a file's content. Several threads may call this at once.
    pub fn blob(&self, file: &File) -> Result<ObjectId> {
        let file = read::loaded(file)?;
        self.pack
            .put(Kind::Blob, file.content.bytes().unwrap_or_default())
    }

    /// Sets the mode and blob of `path` for the next commit, or with `None` deletes it.
    pub fn set(&mut self, path: &TreePath, file: Option<(Mode, ObjectId)>) {
        self.top.put(path.as_str(), file);
    }

    /// Stores `file`, and puts it at `path` for the next commit.
    pub fn add(&mut self, path: &TreePath, file: &File) -> Result<()> {
        self.set(path, Some((file.mode, self.blob(file)?)));
        Ok(())
    }

    /// If the existing `commit` has exactly the files set so far, makes it the next commit's parent
    /// and returns true.
    pub(super) fn continue_from(&mut self, commit: &git2::Commit) -> Result<bool> {
        let is_same = self.pack.tree(&mut self.top)?.oid() == commit.tree_id();
        if is_same {
            self.parent = Some(commit.id());
        }
        Ok(is_same)
    }

    pub fn commit(&mut self, text: &CommitText) -> Result<ObjectId> {
        let mut commit = format!("tree {}\n", self.pack.tree(&mut self.top)?);
        if let Some(parent) = self.parent {
            commit += &format!("parent {parent}\n");
        }
        let signature = text.signature();
        let message = text.message.replace('\0', " ");
        commit += &format!("author {signature}\ncommitter {signature}\n\n{message}");
        let id = self.pack.put(Kind::Commit, commit.as_bytes())?;
        self.parent = Some(id.oid());
        Ok(id)
    }

    /// Writes the objects that are still in memory. Until then no reference may point at them.
    pub fn finish(self) -> Result<()> {
        self.pack.write_pack(&mut self.pack.pending())
    }
}

/// An object's type, with its number in the pack format.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

/// Collects new objects, and writes them as packs.
struct PackWriter<'r> {
    database: Odb<'r>,
    pending: Mutex<Pending>,
}

/// The pack that is being filled.
#[derive(Default)]
struct Pending {
    /// The objects in this pack and in those written before it.
    ids: HashSet<ObjectId>,
    count: u32,
    bytes: Vec<u8>,
}

impl PackWriter<'_> {
    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has(&self, id: ObjectId) -> bool {
        self.database
            .exists_ext(id.oid(), OdbLookupFlags::NO_REFRESH)
    }

    /// Stores the tree objects of `folder` and of the folders below it that have changed.
    fn tree(&self, folder: &mut GitFolder) -> Result<ObjectId> {
        if let Some(id) = folder.id {
            return Ok(id);
        }
        let mut tree = Vec::new();
        for (name, node) in &mut folder.entries {
            let (mode, id) = match node {
                Node::File(mode, id) => (mode.git_octal(), *id),
                Node::Folder(below) => ("40000", self.tree(below)?),
            };
            for part in [
                mode.as_bytes(),
                b" ",
                name.trim_end_matches('/').as_bytes(),
                b"\0",
                &id.0,
            ] {
                tree.extend_from_slice(part);
            }
        }
        Ok(*folder.id.insert(self.put(Kind::Tree, &tree)?))
    }

    fn put(&self, kind: Kind, content: &[u8]) -> Result<ObjectId> {
        let name = match kind {
            Kind::Commit => "commit",
            Kind::Tree => "tree",
            Kind::Blob => "blob",
        };
        let id = ObjectId(
            Sha1::new_with_prefix(format!("{name} {}\0", content.len()))
                .chain_update(content)
                .finalize()
                .into(),
        );
        if self.has(id) {
            return Ok(id);
        }
        let packed = packed(kind, content);
        let mut pending = self.pending();
        if pending.ids.insert(id) {
            pending.count += 1;
            pending.bytes.extend(packed);
        }
        if pending.bytes.len() > LARGEST_PACK {
            self.write_pack(&mut pending)?;
        }
        Ok(id)
    }

    fn write_pack(&self, pending: &mut Pending) -> Result<()> {
        let count = std::mem::take(&mut pending.count);
        let bytes = std::mem::take(&mut pending.bytes);
        if count == 0 {
            return Ok(());
        }
        let header = [*b"PACK", 2_u32.to_be_bytes(), count.to_be_bytes()].concat();
        let checksum = Sha1::new_with_prefix(&header)
            .chain_update(&bytes)
            .finalize();
        let mut writer = self.database.packwriter().map_err(unwritable)?;
        let written = [&header[..], &bytes, &checksum]
            .into_iter()
            .try_for_each(|part| writer.write_all(part));
        written.map_err(|error| unwritable(git2::Error::from_str(&error.to_string())))?;
        writer.commit().map(drop).map_err(unwritable)
    }
}

/// Encodes an object for a pack: its type and size, seven bits to a byte, then its content as a zlib stream.
fn packed(kind: Kind, content: &[u8]) -> Vec<u8> {
    let mut header = Vec::new();
    let mut byte = (kind as u8) << 4 | content.len() as u8 & 0x0f;
    let mut size = content.len() >> 4;
    while size > 0 {
        header.push(byte | 0x80);
        (byte, size) = (size as u8 & 0x7f, size >> 7);
    }
    header.push(byte);
    let level = if kind == Kind::Blob && content.len() > WORTH_COMPRESSING {
        Compression::fast()
    } else {
        Compression::none()
    };
    let mut encoder = ZlibEncoder::new(header, level);
    encoder
        .write_all(content)
        .and_then(|()| encoder.finish())
        .expect("memory takes any write")
}

/// A git tree in memory.
#[derive(Default)]
struct GitFolder {
    /// A folder's name ends in a slash, which makes the map's order the one that git requires.
    entries: BTreeMap<String, Node>,
    /// The id of its tree object, until something below it changes.
    id: Option<ObjectId>,
}

enum Node {
    File(Mode, ObjectId),
    Folder(GitFolder),
}

impl GitFolder {
    /// Sets the file at `path`. `None` removes it, and any folder that this leaves empty.
    fn put(&mut self, path: &str, file: Option<(Mode, ObjectId)>) {
        self.id = None;
        let Some(slash) = path.find('/') else {
            match file {
                Some((mode, id)) => self.entries.insert(path.to_owned(), Node::File(mode, id)),
                None => self.entries.remove(path),
            };
            return;
        };
        let (name, rest) = path.split_at(slash + 1);
        if !self.entries.contains_key(name) {
            self.entries
                .insert(name.to_owned(), Node::Folder(Self::default()));
        }
        if let Some(Node::Folder(below)) = self.entries.get_mut(name) {
            below.put(rest, file);
            if below.entries.is_empty() {
                self.entries.remove(name);
            }
        }
    }
}
