//! How much a pack may ask for. It is a stranger's file, and a few bytes can claim any size.

use crate::core::diagnostic::{Failure, LIMIT, Result};

/// The most bytes that one segment gives.
pub const LONGEST_SEGMENT: usize = 16 << 20;
/// The most bytes of the game that one segment draws on, and the largest size of a frame's content.
pub const LARGEST_BUFFER: usize = 64 << 20;
/// The largest entry of a zip file that is inflated. It is held in memory whole.
pub const LARGEST_ENTRY: u64 = 1 << 30;
/// How deep zip files may lie in each other. A jar in a jar has the depth 2.
pub const DEEPEST_ZIP: usize = 3;

/// What an install may still do.
pub struct Budget {
    /// The most that all files together may measure.
    most_bytes: u64,
    /// How many more bytes may be read, inflated or put together on the way.
    work: u64,
}

impl Budget {
    /// Inflated entries are larger than the files that they end up in.
    const WORK_PER_BYTE: u64 = 16;

    /// `game_size` is that of the game's files that the pack needs. Fails if files of `total_size`
    /// are past the limit.
    pub fn new(pack_size: u64, game_size: u64, total_size: u64) -> Result<Self> {
        let most_bytes = (256_u64 << 20)
            .saturating_add(pack_size.saturating_mul(100))
            .saturating_add(game_size.saturating_mul(4));
        if total_size > most_bytes {
            return Err(exceeded());
        }
        Ok(Self {
            most_bytes,
            work: most_bytes.saturating_mul(Self::WORK_PER_BYTE),
        })
    }

    /// For making a pack, where every number is our own.
    pub(super) fn unlimited() -> Self {
        Self {
            most_bytes: u64::MAX,
            work: u64::MAX,
        }
    }

    pub(super) fn largest_entry(&self) -> u64 {
        self.most_bytes.min(LARGEST_ENTRY)
    }

    pub(super) fn spend(&mut self, bytes: u64) -> Result<()> {
        self.work = self.work.checked_sub(bytes).ok_or_else(exceeded)?;
        Ok(())
    }
}

pub(super) fn exceeded() -> Failure {
    LIMIT
        .error("unpacking this pack would exceed the size limit")
        .note("the limit is 256 MiB, plus 100 times the pack's size, plus 4 times the size of the game's files that it needs")
        .help("ask the fork's authors for a pack without files of that size")
        .into()
}
