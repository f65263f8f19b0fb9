//! Seeded random numbers (SplitMix64). Worlds depend on every bit, so this never changes.

use std::ops::Range;

/// A stream of random numbers.
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    /// The stream that a world uses for one `purpose` at one place.
    #[doc(hidden)]
    #[inline]
    pub fn at(seed: i64, purpose: u64, x: i32, z: i32) -> Self {
        let mut random = Self(seed as u64);
        for part in [purpose, x as u64, z as u64] {
            random = Self(random.next_u64() ^ part);
        }
        random
    }

    /// 64 random bits.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    /// A whole number from 0 up to, but not including, `limit`, which must fit in 32 bits.
    #[inline]
    pub fn below(&mut self, limit: usize) -> usize {
        (((self.next_u64() >> 32) * limit as u64) >> 32) as usize
    }

    /// A whole number from `low` to `high`, both included.
    ///
    /// # Panics
    /// If `low` is above `high`.
    pub fn between(&mut self, low: i32, high: i32) -> i32 {
        assert!(low <= high, "there is no number from {low} to {high}");
        let choices = u64::from(high.abs_diff(low)) + 1;
        low.wrapping_add((((self.next_u64() >> 32) * choices) >> 32) as i32)
    }

    /// True once in `odds` times.
    #[inline]
    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// A number in `range`.
    #[inline]
    pub fn float(&mut self, range: Range<f32>) -> f32 {
        let unit = (self.next_u64() >> 40) as f32 / (1 << 24) as f32;
        range.start + unit * (range.end - range.start)
    }
}
