//! Writes many small git objects at once, as one pack. A file for each would take several times as long.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use foldhash::HashSet;
use git2::{Odb, OdbLookupFlags, Oid};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use super::unwritable;
use crate::core::diagnostic::Result;
use crate::core::exchange::description::GitTime;
use crate::core::file::Mode;

/// In bytes. It bounds the memory that a large baseline takes.
const LARGEST_PACK: usize = 32 << 20;
/// Setting up to compress takes longer than writing this many bytes as they are.
const WORTH_COMPRESSING: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId([u8; 20]);

/// With the numbers that a pack gives them.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

pub struct Objects<'r> {
    database: Odb<'r>,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    /// Also of those that are written already.
    ids: HashSet<ObjectId>,
    count: u32,
    bytes: Vec<u8>,
}

/// A git tree in memory, which writes again only the folders that changed.
#[derive(Default)]
pub struct GitFolder {
    /// A folder's name ends in a slash, which gives git's order.
    entries: BTreeMap<String, Node>,
    id: Option<ObjectId>,
}

enum Node {
    File(Mode, ObjectId),
    Folder(GitFolder),
}

pub struct CommitText {
    pub message: String,
    /// Name and address.
    pub author: (String, String),
    pub time: GitTime,
}

impl ObjectId {
    pub(super) fn oid(self) -> Oid {
        Oid::from_bytes(&self.0).expect("it has the length of an id")
    }
}

impl<'r> Objects<'r> {
    pub(super) fn new(database: Odb<'r>) -> Self {
        Self {
            database,
            pending: Mutex::default(),
        }
    }

    /// Whether the repository had it before.
    pub fn has(&self, id: ObjectId) -> bool {
        self.database
            .exists_ext(id.oid(), OdbLookupFlags::NO_REFRESH)
    }

    pub fn blob(&self, content: &[u8]) -> Result<ObjectId> {
        self.put(Kind::Blob, content)
    }

    pub fn commit(
        &self,
        top: &mut GitFolder,
        parent: Option<ObjectId>,
        text: &CommitText,
    ) -> Result<ObjectId> {
        let CommitText {
            message,
            author: (name, address),
            time: (seconds, minutes),
        } = text;
        let zone = format!(
            "{}{:02}{:02}",
            if *minutes < 0 { '-' } else { '+' },
            minutes.abs() / 60,
            minutes.abs() % 60
        );
        let person = format!("{name} <{address}> {} {zone}", seconds.max(&0));
        let parent = parent
            .map(|parent| format!("parent {}\n", parent.oid()))
            .unwrap_or_default();
        let commit = format!(
            "tree {}\n{parent}author {person}\ncommitter {person}\n\n{}",
            self.tree(top)?.oid(),
            message.replace('\0', " ")
        );
        self.put(Kind::Commit, commit.as_bytes())
    }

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
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        if pending.ids.insert(id) {
            pending.count += 1;
            pending.bytes.extend(packed);
        }
        if pending.bytes.len() > LARGEST_PACK {
            self.write_pack(&mut pending)?;
        }
        Ok(id)
    }

    pub fn finish(self) -> Result<()> {
        self.write_pack(&mut self.pending.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// libgit2 checks each object as it indexes them.
    fn write_pack(&self, pending: &mut Pending) -> Result<()> {
        let (count, bytes) = (
            std::mem::take(&mut pending.count),
            std::mem::take(&mut pending.bytes),
        );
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

/// An object as a pack holds it: its kind and size, seven bits to a byte, then its content as a zlib stream.
fn packed(kind: Kind, content: &[u8]) -> Vec<u8> {
    let (mut header, mut byte, mut size) = (
        Vec::new(),
        (kind as u8) << 4 | content.len() as u8 & 0x0f,
        content.len() >> 4,
    );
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

impl GitFolder {
    /// Without a `file`, removes the one at `path`, and the folders that this leaves empty.
    pub fn put(&mut self, path: &str, file: Option<(Mode, ObjectId)>) {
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
