//! The logic of moving the layers to a new baseline, one family at a time. *Upstream* is whoever
//! made the new baseline.
//!
//! A [family](crate::core::family) is one file, or several that renames and copies connect, and its
//! *group* is the set of their paths. Each file is held as a [weave](crate::core::weave), which
//! lists its lines through all layers. The *shown* layers are those that the tree is generated
//! with.
//!
//! 1. `moves` finds the files that upstream moved.
//! 2. `replay` merges each layer's changes with upstream's, and `merge` turns the result into new
//!    patches.
//! 3. `draw` writes conflict markers for what did not merge. `conflict` describes such a file, and
//!    `report` lists what was decided without the user.
//! 4. `resolve` routes the user's resolutions to the layers, and `park` puts unresolved conflicts
//!    aside. `sides` resolves a conflict by taking one side, and `remembered` as the user did before.
//!    `old_text` warns of a layer that a resolution could not reach.

pub mod conflict;
mod draw;
pub mod merge;
pub mod moves;
mod old_text;
pub mod park;
pub mod remembered;
mod replay;
pub mod report;
pub mod resolve;
pub mod sides;
#[cfg(test)]
mod tests;
