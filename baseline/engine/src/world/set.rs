//! Sets blocks in live columns.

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
        let _no_saves = self.saving.lock();
        let _no_edits = self.mining.jobs.write();
        let changed = Vec::from_iter(BTreeSet::from_iter(blocks.keys().map(|pos| pos.column())));
        let area = Area::load(self, &changed)?;
        let cells = self.cells_touching(blocks.keys().copied())?;

        let _standstill = self.advancing.write();
        let mut shafts = BTreeSet::new();
        for (&pos, &block) in blocks {
            let column = &area.columns[&pos.column()];
            if let Some((chunks, at)) = column.chunks().zip(column.pos.locate(pos)) {
                chunks.put(at, block);
                shafts.insert((column.pos, at.x, at.z));
            }
        }
        for (pos, x, z) in shafts {
            let column = &area.columns[&pos];
            if let Some(chunks) = column.chunks() {
                chunks.measure(x, z, &self.blocks, &mut column.map.heights.write());
            }
        }
        self.follow_blocks(&cells, blocks, |pos| {
            area.columns[&pos.column()].get(LayerKind::Blocks, pos)
        });
        area.relight(self, &changed);
        together();
        Ok(())
    }
}
