//! Moves a family to a new baseline.
//!
//! `moves` follows the files that upstream moved, `merge` and `carry` merge each layer, `conflict` draws what
//! did not merge, `resolve` takes the resolutions in, and `park` keeps the rest for later.

mod carry;
pub mod conflict;
pub mod merge;
pub mod moves;
pub mod park;
pub mod report;
pub mod resolve;
#[cfg(test)]
mod tests;
