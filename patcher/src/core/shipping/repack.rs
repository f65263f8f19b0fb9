//! Deflates the entries of a zip file again, to exactly the bytes that the build gave them.
//!
//! That relies on zlib giving the same bytes in every version, as it has since 1.2. We compile our own
//! copy, and a test installs a pack of an earlier release. Were the bytes ever to differ, the install
//! would stop at the file's hash.

use std::io::{Read, Write};

use serde::{Deserialize, Serialize};

use super::damaged;
use super::format::take_value;
use super::limit::{self, DEEPEST_ZIP};
use crate::core::diagnostic::{Failure, Result};

/// zlib's levels, the commonest first. Level 0 is left out, since its bytes depend on buffer sizes.
pub const LEVELS: [u8; 9] = [6, 9, 1, 5, 7, 8, 2, 3, 4];

pub fn deflate(content: &[u8], level: u8) -> Vec<u8> {
    let mut encoder =
        flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::new(level.into()));
    let deflated = encoder.write_all(content).and_then(|()| encoder.finish());
    deflated.expect("writing to memory cannot fail")
}

/// `None` unless the bytes are one intact stream that holds at most `most`.
pub fn inflate(deflated: &[u8], most: u64) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    let mut decoder = flate2::bufread::DeflateDecoder::new(deflated).take(most + 1);
    decoder.read_to_end(&mut content).ok()?;
    (decoder.limit() > 0 && decoder.get_ref().get_ref().is_empty()).then_some(content)
}

/// The start or the end of a range that is to be deflated. Ranges nest as brackets do.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mark {
    /// How many bytes lie between the previous mark and this one.
    pub distance: u64,
    /// The level of the range that starts here. `None` ends a range.
    pub level: Option<u8>,
}

/// Passes bytes on to `emit`, and deflates the marked ranges on the way.
pub struct Repacker<'a, E> {
    emit: E,
    marks: &'a [u8],
    next: Option<Mark>,
    /// The level and the content so far of each range that has started and not ended.
    open: Vec<(u8, Vec<u8>)>,
    largest_entry: u64,
}

fn bad_mark() -> Failure {
    damaged("it describes a zip file wrongly")
}

impl<'a, E: FnMut(&[u8]) -> Result<()>> Repacker<'a, E> {
    pub fn new(mut marks: &'a [u8], largest_entry: u64, emit: E) -> Result<Self> {
        Ok(Self {
            emit,
            next: take_value(&mut marks)?,
            marks,
            open: Vec::new(),
            largest_entry,
        })
    }

    pub fn push(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some(mark) = &mut self.next {
            if mark.distance > bytes.len() as u64 {
                mark.distance -= bytes.len() as u64;
                break;
            }
            let ((before, after), level) = (bytes.split_at(mark.distance as usize), mark.level);
            self.pass_on(before)?;
            bytes = after;
            match level {
                Some(level) if LEVELS.contains(&level) && self.open.len() < DEEPEST_ZIP => {
                    self.open.push((level, Vec::new()))
                }
                Some(_) => return Err(bad_mark()),
                None => {
                    let (level, content) = self.open.pop().ok_or_else(bad_mark)?;
                    self.pass_on(&deflate(&content, level))?;
                }
            }
            self.next = take_value(&mut self.marks)?;
        }
        self.pass_on(bytes)
    }

    fn pass_on(&mut self, bytes: &[u8]) -> Result<()> {
        match self.open.last_mut() {
            Some((_, content)) if (content.len() + bytes.len()) as u64 > self.largest_entry => {
                Err(limit::exceeded())
            }
            Some((_, content)) => {
                content.extend_from_slice(bytes);
                Ok(())
            }
            None => (self.emit)(bytes),
        }
    }
}
