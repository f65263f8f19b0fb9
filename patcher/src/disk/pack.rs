//! The text of generated files, in one file that only grows. It is the base of three-way merges,
//! and keeps a large fork out of memory while a command decides what to write.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::state::{Record, State};
use super::{Store, write};
use crate::diagnostic::{IoContext, Result};
use crate::model::file::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    start: u64,
    length: u64,
}

pub struct Pack {
    path: PathBuf,
    inner: Mutex<Inner>,
}

struct Inner {
    file: fs::File,
    known: HashMap<Digest, Span>,
    end: u64,
}

impl Inner {
    fn read(&mut self, span: Span) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; span.length as usize];
        self.file.seek(SeekFrom::Start(span.start))?;
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn append(&mut self, bytes: &[u8], digest: Digest) -> io::Result<Span> {
        write::checkpoint()?;
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(bytes)?;
        let span = Span { start: self.end, length: bytes.len() as u64 };
        self.end += span.length;
        self.known.insert(digest, span);
        Ok(span)
    }
}

impl Pack {
    /// New text goes after the last that `state` refers to; what a failed command left there is overwritten.
    pub fn open(store: &Store, state: Option<&State>) -> Result<Self> {
        Self::at(store.folder.join("pack"), state)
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
        let known: HashMap<_, _> = records.filter_map(|record| Some((record.digest, record.packed?))).collect();
        let spans = state.into_iter().flat_map(State::records).filter_map(|record| record.packed);
        let end = spans.map(|span| span.start + span.length).max().unwrap_or(0);
        Ok(Self { path, inner: Mutex::new(Inner { file, known, end }) })
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, bytes: &[u8], digest: Digest) -> Result<Span> {
        let mut inner = self.inner();
        match inner.known.get(&digest).copied() {
            Some(span) if inner.read(span).is_ok_and(|stored| stored == bytes) => Ok(span),
            _ => inner.append(bytes, digest).cannot("write", &self.path),
        }
    }

    /// `None` when the record is not packed, or the pack is damaged.
    pub fn get(&self, record: &Record) -> Option<Vec<u8>> {
        let bytes = self.inner().read(record.packed?).ok()?;
        (Digest::of(&bytes) == record.digest).then_some(bytes)
    }

    /// Once most of the pack is old versions, writes the rest to `path` and points `state` there.
    pub fn compact_into(&self, state: &mut State, path: PathBuf) -> Result<bool> {
        const SLACK: u64 = 4 << 20;
        let live: u64 = state.records().filter_map(|record| record.packed).map(|span| span.length).sum();
        if self.inner().end <= 2 * live + SLACK {
            return Ok(false);
        }
        let compact = Self::at(path, None)?;
        for record in state.files.values_mut().chain(state.pristine.values_mut()) {
            record.packed = self.get(record).map(|bytes| compact.put(&bytes, record.digest)).transpose()?;
        }
        Ok(true)
    }
}
