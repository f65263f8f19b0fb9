//! Moves a family to a new baseline.
//!
//! `moves` follows the files that upstream moved, `merge` and `carry` merge each layer, `draw` shows what
//! did not merge as a `conflict`, `resolve` takes the resolutions in, and `park` keeps the rest for later.

mod carry;
pub mod conflict;
mod draw;
pub mod merge;
pub mod moves;
pub mod park;
pub mod report;
pub mod resolve;
#[cfg(test)]
mod tests;
