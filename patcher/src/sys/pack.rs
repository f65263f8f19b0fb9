//! The text of generated files, in one file that only grows. It is the base of three-way merges,
//! and keeps a large fork out of memory while a command decides what to write.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::{fs, io};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::state::{Record, State};
use super::{Store, fault};
use crate::core::diagnostic::{IoContext, Result};
use crate::core::file::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PackSpan {
    start: u64,
    length: u64,
}

pub struct Pack {
    path: PathBuf,
    /// `None` once a compacted pack is to take its place: Windows cannot always replace a file that is open.
    file: RwLock<Option<fs::File>>,
    /// What the pack held when it was opened; indexed only by a command that adds to it.
    inherited: Vec<(Digest, PackSpan)>,
    known: OnceLock<HashMap<Digest, PackSpan>>,
    tail: Mutex<Tail>,
    /// Held, shared, while a former tail is on its way to the file.
    writing: RwLock<()>,
}

/// The newest text, gathered because a few large writes cost far less than many small ones.
struct Tail {
    start: u64,
    bytes: Vec<u8>,
}

impl Tail {
    const FULL: usize = 256 << 10;

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// Reads and writes at a position need no lock, so every thread can use the pack at once.
fn read_at(file: &fs::File, span: PackSpan) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; span.length as usize];
    cfg_select! {
        unix => { std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, span.start)?; }
        // A short read fails the comparison that every caller makes.
        _ => { std::os::windows::fs::FileExt::seek_read(file, &mut bytes, span.start)?; }
    }
    Ok(bytes)
}

fn write_at(file: &fs::File, bytes: &[u8], start: u64) -> io::Result<()> {
    fault::checkpoint()?;
    cfg_select! {
        unix => { std::os::unix::fs::FileExt::write_all_at(file, bytes, start) }
        _ => {
            let written = std::os::windows::fs::FileExt::seek_write(file, bytes, start)?;
            if written == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
        }
    }
}

impl Pack {
    /// New text goes after the last that `state` refers to; what a failed command left there is overwritten.
    pub fn open(store: &Store, state: Option<&State>) -> Result<Self> {
        let path = store.writable_folder().join("pack");
        // A command that only reads may still add text, so in a read-only store it works on a copy.
        if !store.is_writable()
            && !path.exists()
            && let Ok(mut stored) = fs::File::open(store.folder.join("pack"))
        {
            fs::File::create_new(&path)
                .and_then(|mut copy| io::copy(&mut stored, &mut copy))
                .cannot("write", &path)?;
        }
        Self::at(path, state)
    }

    fn at(path: PathBuf, state: Option<&State>) -> Result<Self> {
        let file = fs::File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .cannot("open", &path)?;
        let records = state.into_iter().flat_map(State::records);
        let inherited: Vec<_> = records
            .filter_map(|record| Some((record.digest, record.packed?)))
            .collect();
        let start = inherited
            .iter()
            .map(|(_, span)| span.start + span.length)
            .max()
            .unwrap_or(0);
        let tail = Mutex::new(Tail {
            start,
            bytes: Vec::new(),
        });
        Ok(Self {
            path,
            file: Some(file).into(),
            inherited,
            known: OnceLock::new(),
            tail,
            writing: RwLock::default(),
        })
    }

    fn with_file<T>(&self, access: impl FnOnce(&fs::File) -> io::Result<T>) -> io::Result<T> {
        access(
            self.file
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .as_ref()
                .ok_or(io::ErrorKind::NotFound)?,
        )
    }

    fn tail(&self) -> MutexGuard<'_, Tail> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, bytes: &[u8], digest: Digest) -> Result<PackSpan> {
        let known = self
            .known
            .get_or_init(|| self.inherited.iter().copied().collect());
        let is_intact = |span: &&PackSpan| {
            self.with_file(|file| read_at(file, **span))
                .is_ok_and(|stored| stored == bytes)
        };
        if let Some(&span) = known.get(&digest).filter(is_intact) {
            return Ok(span);
        }
        let mut tail = self.tail();
        let span = PackSpan {
            start: tail.end(),
            length: bytes.len() as u64,
        };
        if tail.bytes.len() + bytes.len() <= Tail::FULL {
            let room = Tail::FULL - tail.bytes.len();
            tail.bytes.reserve_exact(room);
            tail.bytes.extend_from_slice(bytes);
            return Ok(span);
        }
        self.write_out(tail, bytes).map(|()| span)
    }

    /// Writes the tail and then `more`, while other threads fill the next tail.
    fn write_out(&self, mut tail: MutexGuard<Tail>, more: &[u8]) -> Result<()> {
        let next = Tail {
            start: tail.end() + more.len() as u64,
            bytes: Vec::new(),
        };
        let full = std::mem::replace(&mut *tail, next);
        let _writing = self.writing.read();
        drop(tail);
        let mut parts = [(&full.bytes[..], full.start), (more, full.end())]
            .into_iter()
            .filter(|(bytes, _)| !bytes.is_empty());
        self.with_file(|file| parts.try_for_each(|(bytes, start)| write_at(file, bytes, start)))
            .cannot("write", &self.path)
    }

    /// What lies at the record's place, which in a damaged pack is something else.
    pub fn get_unchecked(&self, record: &Record) -> Option<Vec<u8>> {
        let span = record.packed?;
        let tail = self.tail();
        let offset = span.start.checked_sub(tail.start);
        if let Some(bytes) = offset.and_then(|offset| {
            tail.bytes
                .get(offset as usize..)?
                .get(..span.length as usize)
        }) {
            return Some(bytes.to_vec());
        }
        drop(tail);
        // Waits for text that is on its way to the file.
        drop(self.writing.write());
        self.with_file(|file| read_at(file, span)).ok()
    }

    /// `None` when the record is not packed, or the pack is damaged.
    pub fn get(&self, record: &Record) -> Option<Vec<u8>> {
        let bytes = self.get_unchecked(record)?;
        (Digest::of(&bytes) == record.digest).then_some(bytes)
    }

    /// Writes what is still in memory. Once most of the pack is old versions, writes the rest to `path`,
    /// and points `state` there.
    pub fn finish(&self, state: &mut State, path: PathBuf) -> Result<()> {
        const SLACK: u64 = 4 << 20;
        let live: u64 = state
            .records()
            .filter_map(|record| record.packed)
            .map(|span| span.length)
            .sum();
        self.write_out(self.tail(), &[])?;
        if self.tail().end() <= 2 * live + SLACK {
            return Ok(());
        }
        let compact = Self::at(path, None)?;
        for record in state.files.values_mut().chain(state.pristine.values_mut()) {
            record.packed = self
                .get(record)
                .map(|bytes| compact.put(&bytes, record.digest))
                .transpose()?;
        }
        *self.file.write().unwrap_or_else(PoisonError::into_inner) = None;
        compact.write_out(compact.tail(), &[])
    }
}
