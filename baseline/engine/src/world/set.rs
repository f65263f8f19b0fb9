//! Sets the blocks of a mod's command or handler in live columns.

use std::collections::{BTreeMap, BTreeSet};

use super::World;
use super::area::Area;
use crate::blocks::BlockId;
use crate::chunk::LayerKind;
use crate::error::Result;
use crate::pos::BlockPos;

impl World {
    /// Sets `blocks` in generated columns, with their heights, light and cells. No save sees some of
    /// that, or of what `together` does, without the rest.
    pub(crate) fn set_blocks(
        &self,
        blocks: &BTreeMap<BlockPos, BlockId>,
        together: impl FnOnce(),
    ) -> Result<()> {
        let _changing = self.changing.lock();
        let _no_meshing = self.mining.jobs.write();
        let changed = Vec::from_iter(BTreeSet::from_iter(blocks.keys().map(|pos| pos.column())));
        let area = Area::load(self, &changed)?;
        let cells = self.cells_touching(blocks.keys().copied())?;

        for (&pos, &block) in blocks {
            let column = area.column_of(pos);
            if let Some(at) = column
                .pos
                .locate(pos)
                .filter(|_| column.shown_at(pos) != block)
            {
                column.set_by_mods.lock().insert(at);
            }
        }
        area.put_blocks(self, blocks.iter().map(|(&pos, &block)| (pos, block)));
        self.follow_blocks(&cells, blocks, |pos| {
            area.column_of(pos).get(LayerKind::Blocks, pos)
        });
        together();
        Ok(())
    }
}
