//! Makes the fork's files from their bodies and the game.

use std::io::{Read, Seek};

use super::damaged;
use super::delta::Delta;
use super::excerpt::{ExcerptReader, Game};
use super::format::{Bodies, PackedFile, take_value};
use super::limit::Budget;
use super::repack::Repacker;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::path::TreePath;

pub struct Decoder<R, G> {
    bodies: Bodies<R>,
    reader: ExcerptReader<G>,
    budget: Budget,
}

impl<R: Read + Seek, G: Game> Decoder<R, G> {
    pub fn new(bodies: Bodies<R>, game: G, budget: Budget) -> Self {
        Self {
            bodies,
            reader: ExcerptReader::new(game),
            budget,
        }
    }

    /// Gives the content of the pack's file `path` to `emit`, piece by piece. Fails unless that has the
    /// size and the hash that `packed` states, and never emits more than that size.
    pub fn decode(
        &mut self,
        path: &TreePath,
        packed: &PackedFile,
        mut emit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        /// Setting zlib up for an entry takes about as long as copying this much. A mark has 2 bytes or more.
        const COST_PER_BYTE_OF_MARKS: u64 = 4 << 10;
        let wrong_result = || {
            damaged(&format!(
                "`{path}` does not come out the same as the file that the fork built"
            ))
        };
        let (mut frames, budget) = (self.bodies.of(path, packed)?, &mut self.budget);
        let marks = frames.next(budget)?;
        budget.spend(marks.len() as u64 * COST_PER_BYTE_OF_MARKS)?;

        let (mut hasher, mut missing) = (blake3::Hasher::new(), packed.size);
        let mut repacker = Repacker::new(&marks, budget.largest_entry(), |piece| {
            missing = missing
                .checked_sub(piece.len() as u64)
                .ok_or_else(wrong_result)?;
            hasher.update(piece);
            emit(piece)
        })?;
        let mut old = Vec::new();
        while !frames.is_at_end() {
            let listed = frames.next(budget)?;
            let mut excerpts = &listed[..];
            old.clear();
            while let Some(excerpt) = take_value(&mut excerpts)? {
                self.reader
                    .read(&packed.sources, &excerpt, &mut old, budget)?;
            }
            let delta = Delta {
                steps: frames.next(budget)?,
                gaps: frames.next(budget)?,
                changes: frames.next(budget)?,
                literals: frames.next(budget)?,
            };
            delta.apply(&old, |piece| {
                budget.spend(piece.len() as u64)?;
                repacker.push(piece)
            })?;
        }
        drop(repacker);
        if missing == 0 && Digest::from(hasher.finalize()) == packed.digest {
            Ok(())
        } else {
            Err(wrong_result())
        }
    }
}
