//! Which blocks of a column the mods have set since it was generated.

use std::collections::BTreeMap;

use crate::pos::{InColumn, SIZE};

/// The places where a mod's command or handler has changed the block. Generating the column again
/// would not bring those blocks back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SetByMods {
    /// By row, which is `y * 32 + z`: one bit for each `x`.
    pub rows: BTreeMap<u16, u32>,
    /// Whether the column was once saved in format 3 or older, which kept no such record.
    pub is_incomplete: bool,
}

impl SetByMods {
    pub fn insert(&mut self, at: InColumn) {
        *self.rows.entry((at.y * SIZE + at.z) as u16).or_default() |= 1 << at.x;
    }

    pub fn count(&self) -> usize {
        self.rows
            .values()
            .map(|row| row.count_ones() as usize)
            .sum()
    }
}
