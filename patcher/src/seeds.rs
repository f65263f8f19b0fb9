//! The seeds of the property tests. The tests in `tests/` include this file too.

use std::ops::Range;

/// The seeds that a property test runs: `usual` of them from 0, unless the variables `SEEDS` and
/// `FIRST_SEED` give another number or start.
#[allow(clippy::disallowed_methods)]
pub fn seeds(usual: u64) -> Range<u64> {
    let number = |name| Some(std::env::var(name).ok()?.parse().expect(name));
    let first = number("FIRST_SEED").unwrap_or(0);
    first..first + number("SEEDS").unwrap_or(usual)
}
