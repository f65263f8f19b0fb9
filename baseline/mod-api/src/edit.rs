//! Mining and placing, as handlers hear of them.

use crate::{Block, Pos};

/// What an edit does to its sphere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    /// Digs it out.
    Mine,
    /// Fills it with `rubble`.
    Place,
}

/// An edit that is about to be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// What it does.
    pub tool: Tool,
    /// The middle of its sphere.
    pub centre: Pos,
    /// The radius in blocks.
    pub radius: u32,
}

/// A handler's answer to an [`Edit`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The edit goes ahead, unless another handler cancels it.
    Allow,
    /// The edit fails, with this reason.
    Cancel(String),
}

/// A sphere that was dug out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mined {
    /// Its middle.
    pub centre: Pos,
    /// Its radius in blocks.
    pub radius: u32,
    /// Each block or fluid that went, with those that crumbled around the sphere.
    pub blocks: Vec<(Pos, Block)>,
}
