//! Counts what replacing columns would destroy.

use std::fmt;

use super::World;
use crate::error::Result;
use crate::parallel;
use crate::pos::ColumnPos;

/// What has been done to some columns since they were generated. It displays as a list for a sentence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The cells that mining and placing have reached.
    pub edited_cells: usize,
    /// The blocks that mods' commands and handlers have set.
    pub blocks_set: usize,
    /// The columns in which mods may have set more, under an older engine that kept no record.
    pub unrecorded_columns: usize,
}

impl Changes {
    /// Whether the columns are as they were generated.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (cells, blocks, columns) =
            (self.edited_cells, self.blocks_set, self.unrecorded_columns);
        let parts = [
            (cells, format!("{cells} edited cells")),
            (blocks, format!("{blocks} blocks that mods set")),
            (
                columns,
                format!("whatever mods set in {columns} columns of an older save"),
            ),
        ];
        let parts = parts.into_iter().filter(|(count, _)| *count > 0);
        f.write_str(&Vec::from_iter(parts.map(|(_, part)| part)).join(" and "))
    }
}

impl World {
    /// What [`Self::regenerate`] and [`Self::invert_caves`] would discard within `radius` of the origin.
    pub fn changes_within(&self, radius: u32) -> Result<Changes> {
        let is_within = |pos: ColumnPos| pos.is_within(radius.min(i16::MAX as u32) as i32);
        let mut changes = Changes {
            edited_cells: self.edited_cells_in(is_within)?,
            ..Changes::default()
        };
        let has_run_mods = self.has_run_mods()?;
        let mut positions = Vec::from_iter(self.generated_columns()?);
        positions.retain(|&pos| is_within(pos));
        let counts = parallel::map(self.threads, &positions, |&pos| -> Result<_> {
            let column = self.peek_column(pos)?;
            let set = column.set_by_mods.lock();
            Ok((set.count(), set.is_incomplete && has_run_mods))
        });
        for counted in counts {
            let (blocks, is_unrecorded) = counted?;
            changes.blocks_set += blocks;
            changes.unrecorded_columns += usize::from(is_unrecorded);
        }
        Ok(changes)
    }
}
