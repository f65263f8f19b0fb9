//! One segment as its difference from the game's bytes.
//!
//! The matches come from `qbsdiff`. They need not be exact, which suits programs: when code moves,
//! the addresses in it change, and mostly by the same amount. A layer's binary patch cannot say that,
//! since git's format has only exact copies.
//!
//! We store the matches in our own way, because bsdiff's files are packed with bzip2, which is slow to
//! read. Most matched bytes are unchanged, so only the others are listed.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::damaged;
use super::format::{push_value, take_value};
use super::limit::LONGEST_SEGMENT;
use crate::core::diagnostic::{Failure, Result};

/// Takes `matched` bytes of the old ones and then `literal` new ones, and then moves `jump` bytes
/// forwards or backwards in the old ones.
#[derive(Serialize, Deserialize)]
pub struct Step {
    pub matched: usize,
    pub literal: usize,
    pub jump: i64,
}

#[derive(Default)]
pub struct Delta {
    /// Each a [`Step`].
    pub steps: Vec<u8>,
    /// For each matched byte that changes, how many unchanged ones come before it.
    pub gaps: Vec<u8>,
    /// What to add to each of those bytes.
    pub changes: Vec<u8>,
    pub literals: Vec<u8>,
}

impl Delta {
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let mut delta = Self::default();
        let (mut old_at, mut rest, mut gap) = (0_usize, new, 0_usize);
        for step in find_steps(old, new) {
            let (matched, after) = rest.split_at(step.matched);
            for (new_byte, old_byte) in matched.iter().zip(&old[old_at..]) {
                if new_byte == old_byte {
                    gap += 1;
                } else {
                    push_value(&mut delta.gaps, &std::mem::take(&mut gap));
                    delta.changes.push(new_byte.wrapping_sub(*old_byte));
                }
            }
            delta.literals.extend(&after[..step.literal]);
            rest = &after[step.literal..];
            old_at = (old_at + step.matched).wrapping_add_signed(step.jump as isize);
            push_value(&mut delta.steps, &step);
        }
        delta
    }

    /// Gives the new bytes to `emit`, piece by piece.
    pub fn apply(&self, old: &[u8], mut emit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        const PIECE: usize = 128 << 10;
        let (mut steps, mut literals) = (&self.steps[..], &self.literals[..]);
        let mut changes = PendingChanges::new(self)?;
        let (mut old_at, mut room) = (0_usize, LONGEST_SEGMENT);
        let mut piece = Vec::new();
        while let Some(step) = take_value::<Step>(&mut steps)? {
            let matched = old.get(old_at..).and_then(|rest| rest.get(..step.matched));
            let literal = literals.split_off(..step.literal);
            let (matched, literal) = matched.zip(literal).ok_or_else(misfit)?;
            room = room
                .checked_sub(matched.len() + literal.len())
                .ok_or_else(misfit)?;
            for part in matched.chunks(PIECE) {
                let start = piece.len();
                piece.extend_from_slice(part);
                changes.apply_to(&mut piece[start..])?;
                if piece.len() >= PIECE {
                    emit(&piece)?;
                    piece.clear();
                }
            }
            if literal.len() < PIECE && piece.len() < PIECE {
                piece.extend_from_slice(literal);
            } else {
                emit(&piece).and_then(|()| emit(literal))?;
                piece.clear();
            }
            old_at = (old_at + matched.len()).wrapping_add_signed(step.jump as isize);
        }
        emit(&piece)
    }
}

fn misfit() -> Failure {
    damaged("one of its binary changes does not fit the game's files")
}

/// The changes that are still to be made.
struct PendingChanges<'a> {
    gaps: &'a [u8],
    amounts: &'a [u8],
    /// How many matched bytes come before the next change.
    next: Option<usize>,
}

impl<'a> PendingChanges<'a> {
    fn new(delta: &'a Delta) -> Result<Self> {
        let mut gaps = &delta.gaps[..];
        Ok(Self {
            next: take_value(&mut gaps)?,
            gaps,
            amounts: &delta.changes,
        })
    }

    /// `matched` are the next matched bytes.
    fn apply_to(&mut self, mut matched: &mut [u8]) -> Result<()> {
        while let Some(gap) = self.next {
            if gap >= matched.len() {
                self.next = Some(gap - matched.len());
                break;
            }
            let amount = self.amounts.split_off_first().ok_or_else(misfit)?;
            matched[gap] = matched[gap].wrapping_add(*amount);
            matched = &mut matched[gap + 1..];
            self.next = take_value(&mut self.gaps)?;
        }
        Ok(())
    }
}

fn find_steps(old: &[u8], new: &[u8]) -> Vec<Step> {
    let step = |matched, literal, jump| Step {
        matched,
        literal,
        jump,
    };
    if old.is_empty() {
        return vec![step(0, new.len(), 0)];
    }
    // Most segments of a large file are unchanged, and need no search.
    if let Some(start) = memchr::memmem::find(old, new) {
        return vec![step(0, 0, start as i64), step(new.len(), 0, 0)];
    }
    let mut patch = Vec::new();
    qbsdiff::Bsdiff::new(old, new)
        .parallel_scheme(qbsdiff::ParallelScheme::Never)
        .compression_level(1)
        .compare(&mut patch)
        .expect("writing to memory cannot fail");
    // After a header of 32 bytes, a bsdiff file has a bzip2 stream with three numbers for each step.
    let mut numbers = Vec::new();
    bzip2::bufread::BzDecoder::new(&patch[32..])
        .read_to_end(&mut numbers)
        .expect("qbsdiff writes valid bzip2");
    // Each is little-endian, with its sign in the highest bit.
    let number = |bytes: &[u8; 8]| match i64::from_le_bytes(*bytes) {
        value @ 0.. => value,
        value => -(value & i64::MAX),
    };
    let triples = numbers.as_chunks::<8>().0.as_chunks::<3>().0.iter();
    triples
        .map(|[matched, literal, jump]| {
            step(
                number(matched) as usize,
                number(literal) as usize,
                number(jump),
            )
        })
        .collect()
}
