//! Brings the edits of an older save into its blocks.
//!
//! Up to format 3, mining and placing changed only the cells. A column of such a save gets their
//! edits each time that it is read, until it changes and is saved in today's format. Its light
//! stays as it was until an edit nearby has it lit anew.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::cell::{Cell, CellData, CellPos, SIDE, State, offsets};
use crate::blocks::{AIR, RUBBLE};
use crate::chunk::{Column, LayerKind};
use crate::error::Result;
use crate::pos::{BlockPos, HEIGHT};
use crate::world::World;

impl World {
    /// `column` must have just been read, so that nobody else sees it yet.
    pub(crate) fn apply_old_edits(&self, column: &Column) -> Result<()> {
        let Some(chunks) = column.chunks().filter(|_| column.has_old_format) else {
            return Ok(());
        };
        let mut shafts = BTreeSet::new();
        for cell in cells_from(column.pos.corner()) {
            let Some(data) = self.store.cell(cell)? else {
                continue;
            };
            for (voxel, offset) in offsets(SIDE).enumerate() {
                let (state, pos) = (data.states[voxel], cell.block(offset));
                let Some(at) = column.pos.locate(pos).filter(|_| state != State::Natural) else {
                    continue;
                };
                let was_solid = self
                    .blocks
                    .kind(chunks.get(LayerKind::Blocks, at))
                    .is_solid();
                match state {
                    State::Cracked if was_solid => continue,
                    _ if data.hit_points[voxel] > 0 => chunks.put(at, RUBBLE),
                    // Rock that was mined may since have come into the thin fringe of a placed sphere.
                    _ if state == State::Mined || was_solid => {
                        column
                            .chunk(pos.level())
                            .set(LayerKind::Blocks, pos.local(), AIR);
                    }
                    _ => continue,
                }
                shafts.insert((at.x, at.z));
            }
        }
        for (x, z) in shafts {
            chunks.measure(x, z, &self.blocks, &mut column.map.heights.write());
        }
        Ok(())
    }

    /// Gives the new cell at `pos` the border samples that its neighbours already have.
    ///
    /// Those differ from what the blocks give where an older engine regenerated a column beside a
    /// hole: it took them from the blocks without the hole.
    pub(super) fn take_over_borders(
        &self,
        pos: CellPos,
        data: &mut CellData,
        loaded: &HashMap<CellPos, Arc<Cell>>,
    ) -> Result<()> {
        for [x, y, z] in offsets(3).map(|offset| offset.map(|n| n as i32 - 1)) {
            let other = CellPos {
                x: pos.x + x,
                y: pos.y + y,
                z: pos.z + z,
            };
            let theirs = match loaded.get(&other) {
                Some(cell) => Some(cell.data.read().densities),
                None => self.store.cell(other)?.map(|saved| saved.densities),
            };
            let Some(theirs) = theirs else { continue };
            for (density, offset) in data.densities.iter_mut().zip(offsets(SIDE + 1)) {
                if let Some(index) = other.sample_at(pos.block(offset)) {
                    *density = theirs[index];
                }
            }
        }
        Ok(())
    }
}

/// The cells of the column that has this corner: two by two at each level.
fn cells_from(corner: BlockPos) -> impl Iterator<Item = CellPos> {
    let (CellPos { x, z, .. }, _) = CellPos::of(corner);
    (0..(HEIGHT / SIDE) as i32).flat_map(move |y| {
        [(x, z), (x + 1, z), (x, z + 1), (x + 1, z + 1)].map(|(x, z)| CellPos { x, y, z })
    })
}
