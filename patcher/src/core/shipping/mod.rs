//! Packs, which turn a player's copy of the game into the fork without holding the game's bytes.
//!
//! Each file that the fork adds or changes goes through three steps, and an install reverses them.
//!
//! 1. If the file is a zip or a jar, its changed entries are inflated in place (`zips.rs`), since a
//!    small change alters all of an entry's compressed bytes. *Marks* say which ranges to deflate again.
//! 2. The result is cut into *segments*. For each, `game_index.rs` finds the *excerpts* of the game
//!    that share bytes with it, in whatever file or entry they lie.
//! 3. The segment is stored as a delta from those excerpts (`delta.rs`).
//!
//! An install holds one segment's excerpts in memory at a time, and knows nothing of the zip format.

pub mod decode;
mod delta;
pub mod encode;
pub mod excerpt;
pub mod format;
pub mod game_index;
pub mod limit;
mod repack;
#[cfg(test)]
mod tests;
mod zips;

use crate::core::diagnostic::{Code, Failure};

pub const BAD_PACK: Code = Code::problem("bad-pack");

/// `cause` completes the sentence "the pack is damaged: …".
fn damaged(cause: &str) -> Failure {
    BAD_PACK
        .error(format!("the pack is damaged: {cause}"))
        .help("download the pack again. If that does not help, tell the fork's authors")
        .into()
}
