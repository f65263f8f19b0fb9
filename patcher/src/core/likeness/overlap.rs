//! The one measure of how alike two pieces of code are, and the thresholds that are applied to it.
//!
//! Callers differ only in what they count: the words of a line, the lines of a file, or sampled
//! hashes of a binary file. An [`Overlap`] then answers two questions:
//!
//! - Is one an edited version of the other? That is [`Overlap::similarity`], which is symmetric.
//! - Was one taken from the other? That is [`is_half`] or [`is_most`], which ignore how much else
//!   the source contains.

use foldhash::HashSet;

use crate::core::code::{Token, TokenKind};

/// From this similarity on, code may be an edited version of other code. It is used where something
/// else, such as the position or the file name, already suggests that.
/// `kick(player)` and `kick(player, why, now, loudly)` score 0.57.
pub const EDITED: f32 = 0.5;

/// From this similarity on, two lines count as the same line reworded, wherever they are.
/// `feed(hen, 3)` and `feed(hen, 3, fast)` score 0.86; `feed(hen, 3)` and `feed(cow, 3)` only 0.67.
pub const REWORDED: f32 = 0.7;

/// Above this similarity, a function or type with a new name counts as an old one renamed, even if
/// most of its lines were edited.
pub const RENAMED: f32 = 0.8;

/// Whether `part` is at least half of `whole`.
pub fn is_half(part: usize, whole: usize) -> bool {
    2 * part >= whole
}

/// Whether `part` is more than half of `whole`.
pub fn is_most(part: usize, whole: usize) -> bool {
    2 * part > whole
}

/// How many distinct items two texts have in common, and how many each has.
pub struct Overlap {
    pub shared: usize,
    pub sizes: [usize; 2],
}

impl Overlap {
    pub fn of(one: &HashSet<&[u8]>, other: &HashSet<&[u8]>) -> Self {
        Self {
            shared: one.intersection(other).count(),
            sizes: [one.len(), other.len()],
        }
    }

    /// Twice the shared items divided by the items of both texts (the Dice coefficient): 0 if they
    /// share nothing, and 1 if they have the same items or are both empty.
    pub fn similarity(&self) -> f32 {
        match self.sizes[0] + self.sizes[1] {
            0 => 1.0,
            total => 2.0 * self.shared as f32 / total as f32,
        }
    }

    /// Whether the texts share something, and enough for one to be an edited version of the other.
    pub fn suggests_an_edit(&self) -> bool {
        self.shared > 0 && self.similarity() >= EDITED
    }

    /// Whether more than half of the `nth` text is in the other, or both are empty.
    pub fn is_most_of(&self, nth: usize) -> bool {
        is_most(self.shared, self.sizes[nth]) || self.sizes == [0, 0]
    }

    /// Whether at least half of the smaller text is in the larger one.
    pub fn is_half_of_the_smaller(&self) -> bool {
        is_half(self.shared, self.sizes[0].min(self.sizes[1]))
    }
}

/// The [`Overlap::similarity`] of two pieces of code by their words and literals. Punctuation is
/// ignored, since all code has it.
pub fn similarity(one: &[Token], other: &[Token]) -> f32 {
    let [one, other] = [one, other].map(|tokens| {
        let words = tokens.iter().filter(|token| token.kind != TokenKind::Sign);
        words.map(|token| token.text).collect()
    });
    Overlap::of(&one, &other).similarity()
}
