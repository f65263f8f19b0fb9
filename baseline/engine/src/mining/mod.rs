//! Smooth mining: density cells over the blocks, edited by spheres and meshed in the background.
//!
//! An edit changes the cells and the blocks together. The cells add what blocks cannot tell: the
//! smooth surface, and how worn each voxel is. Where there is no cell, the blocks give the densities.

pub mod cell;
mod edit;
mod export;
mod glb;
mod held;
mod march;
mod natural;
mod old_edits;
mod remesher;
#[cfg(test)]
pub mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::error::Result;
use crate::pos::ColumnPos;
use crate::world::World;
use cell::{Cell, CellPos};
pub use held::HeldCells;
use remesher::Remesher;

/// The loaded cells of a world, and the jobs on them.
pub struct Mining {
    /// Every edit and meshing job shares this. Whoever holds it exclusively has let the jobs in
    /// flight finish, and sees all cells agree on their borders.
    pub(crate) jobs: Arc<RwLock<()>>,
    /// A cell stays loaded while anyone else holds its `Arc`.
    pub(crate) cells: Mutex<HashMap<CellPos, Arc<Cell>>>,
    remesher: Remesher,
}

impl Mining {
    pub fn new(threads: usize) -> Self {
        let jobs = Arc::default();
        Self {
            remesher: Remesher::start(threads.div_ceil(2), &jobs),
            cells: Mutex::default(),
            jobs,
        }
    }

    /// Frees the cells that are saved and not in use.
    pub fn unload(&self) {
        let _paused = self.jobs.write();
        let mut cells = self.cells.lock();
        cells.retain(|_, cell| Arc::strong_count(cell) > 1 || cell.is_modified());
    }
}

impl World {
    /// How many density cells are in memory.
    pub fn loaded_cells(&self) -> usize {
        self.mining.cells.lock().len()
    }

    /// Loads a cell, or makes it from the blocks.
    fn cell(&self, pos: CellPos) -> Result<Arc<Cell>> {
        let mut cells = self.mining.cells.lock();
        if let Some(cell) = cells.get(&pos) {
            return Ok(Arc::clone(cell));
        }
        let data = match self.store.cell(pos)? {
            Some(saved) => saved,
            None => {
                let mut natural = self.natural_cell(pos)?;
                self.take_over_borders(pos, &mut natural, &cells)?;
                natural
            }
        };
        let cell = Arc::new(Cell::new(pos, data));
        cells.insert(pos, Arc::clone(&cell));
        Ok(cell)
    }

    /// A cell that is saved or loaded. It does not stay loaded for this.
    fn peek_cell(&self, pos: CellPos) -> Result<Option<Arc<Cell>>> {
        let cells = self.mining.cells.lock();
        match cells.get(&pos) {
            Some(cell) => Ok(Some(Arc::clone(cell))),
            None => Ok(self
                .store
                .cell(pos)?
                .map(|data| Arc::new(Cell::new(pos, data)))),
        }
    }

    /// A cell that is saved or loaded, which stays loaded.
    fn known_cell(&self, pos: CellPos) -> Result<Option<Arc<Cell>>> {
        let mut cells = self.mining.cells.lock();
        if !cells.contains_key(&pos)
            && let Some(saved) = self.store.cell(pos)?
        {
            cells.insert(pos, Arc::new(Cell::new(pos, saved)));
        }
        Ok(cells.get(&pos).cloned())
    }

    /// How many edited cells lie in the `wanted` columns.
    pub(crate) fn edited_cells_in(&self, wanted: impl Fn(ColumnPos) -> bool) -> Result<usize> {
        let mut count = 0;
        self.for_each_cell(|cell| count += usize::from(wanted(cell.pos.column())))?;
        Ok(count)
    }

    /// Every cell that is saved or loaded. The caller must have paused the jobs.
    fn known_cells(&self) -> Result<BTreeSet<CellPos>> {
        let mut positions = self.store.cell_positions()?;
        positions.extend(self.mining.cells.lock().keys());
        Ok(positions)
    }

    /// Shows `visit` every edited cell in order, all as of one moment, and leaves none loaded.
    pub(crate) fn for_each_cell(&self, mut visit: impl FnMut(&Cell)) -> Result<()> {
        let _paused = self.mining.jobs.write();
        for pos in self.known_cells()? {
            let cell = self.peek_cell(pos)?;
            if let Some(cell) = cell.filter(|cell| cell.data.read().is_edited) {
                visit(&cell);
            }
        }
        Ok(())
    }
}
