//! Reports on all generated columns. They stream through the save and leave nothing loaded.

mod hash;
mod picture;
mod search;
mod stats;

pub use hash::WorldHash;
pub use picture::Closeup;
pub use stats::Stats;

use std::sync::Arc;

use crate::chunk::{ChunkStack, Column, Heightmaps};
use crate::error::{Error, Result};
use crate::parallel;
use crate::pos::ColumnPos;
use crate::world::World;

impl World {
    /// Maps the generated columns at `positions`, in order.
    fn survey<T: Send>(
        &self,
        positions: &[ColumnPos],
        look: impl Fn(&ChunkStack, &Heightmaps) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.survey_with(Self::peek_column, positions, look)
    }

    /// Like [`Self::survey`], with the columns that `read` gives.
    fn survey_with<T: Send>(
        &self,
        read: fn(&Self, ColumnPos) -> Result<Arc<Column>>,
        positions: &[ColumnPos],
        look: impl Fn(&ChunkStack, &Heightmaps) -> T + Sync,
    ) -> Result<Vec<T>> {
        let results = parallel::map(self.threads, positions, |&pos| {
            let column = read(self, pos)?;
            let heights = column.map.heights.read().clone();
            let chunks = column.chunks().ok_or(Error::NotGenerated)?;
            Ok(look(chunks, &heights))
        });
        results.into_iter().collect()
    }
}
