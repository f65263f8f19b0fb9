//! Many blocks in one call.

use crate::{Block, Pos};

/// A building from a data file, from [`Registry::structure`](crate::Registry::structure).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structure {
    pub(crate) index: usize,
    pub(crate) size: Pos,
}

impl Structure {
    /// How many blocks it measures along each axis, before it is turned.
    pub fn size(self) -> Pos {
        self.size
    }
}

/// What [`Column::draw`](crate::Column::draw) and [`World::draw`](crate::World::draw) take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A filled box.
    Box {
        /// One of its corner blocks.
        from: Pos,
        /// The opposite one.
        to: Pos,
        /// What it is made of.
        block: Block,
    },
    /// A filled sphere.
    Sphere {
        /// Its middle block.
        centre: Pos,
        /// Its radius in blocks.
        radius: u32,
        /// What it is made of.
        block: Block,
    },
    /// A building.
    Structure {
        /// Which one.
        structure: Structure,
        /// Its lowest north-west block, once it is turned.
        corner: Pos,
        /// Quarter turns, clockwise on a map.
        turns: u8,
    },
}
