//! A fingerprint of a world's contents.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use crate::blocks::Blocks;
use crate::chunk::{ChunkStack, Column, Heightmaps, Layer, LayerKind};
use crate::error::{Error, Result};
use crate::mining::cell::State;
use crate::pos::{AREA, ColumnPos};
use crate::store::cells;
use crate::world::World;

/// Equal for worlds with equal contents, however they came about. It displays as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorldHash(u128);

impl fmt::Display for WorldHash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl World {
    /// Hashes the contents of all generated columns and edited cells.
    pub fn hash(&self) -> Result<WorldHash> {
        let positions = Vec::from_iter(self.generated_columns()?);
        let digests = self.survey_with(Self::column_to_hash, &positions, |chunks, heights| {
            hash_column(chunks, heights, &self.blocks)
        })?;
        let mut hasher = Xxh3Default::new();
        for (pos, digest) in positions.iter().zip(digests) {
            hasher.update(&pos.x.to_le_bytes());
            hasher.update(&pos.z.to_le_bytes());
            hasher.update(&digest.to_le_bytes());
        }
        self.for_each_cell(|cell| {
            let place = [cell.pos.x, cell.pos.y, cell.pos.z];
            hasher.update(place.map(i32::to_le_bytes).as_flattened());
            hasher.update(&cells::encode(&cell.data.read(), State::plain));
        })?;
        Ok(WorldHash(hasher.digest128()))
    }

    /// A column as the save has it, unless it has changed since. Loading would bring an older save's
    /// edits into its blocks, and such a world must keep its hash until it changes.
    fn column_to_hash(&self, pos: ColumnPos) -> Result<Arc<Column>> {
        // A save clears the columns' marks before it has written them.
        let no_save = self.saving.lock();
        let loaded = self.columns.lock().get(&pos).cloned();
        let changed = loaded.filter(|column| column.map.is_modified());
        drop(no_save);
        let column = match changed {
            None => self.store.column(pos)?.map(Arc::new),
            changed => changed,
        };
        column.ok_or(Error::NotGenerated)
    }
}

fn hash_column(chunks: &ChunkStack, heights: &Heightmaps, blocks: &Blocks) -> u128 {
    let mut hasher = Xxh3Default::new();
    hasher.update(heights.ground.as_flattened());
    hasher.update(heights.surface.as_flattened());
    for subchunk in &chunks.subchunks {
        for kind in LayerKind::ALL {
            let label = |value: u16| match kind {
                LayerKind::Light => value.to_le_bytes().to_vec(),
                _ => blocks.kind(value).name.as_bytes().to_vec(),
            };
            hasher.update(&hash_layer(&subchunk.layer(kind).read(), label).to_le_bytes());
        }
    }
    hasher.digest128()
}

/// Sums a hash of each value's label and cells, so that neither the order of the palette nor its
/// unused entries count.
fn hash_layer(layer: &Layer, label: impl Fn(u16) -> Vec<u8>) -> u128 {
    let mut sum = 0u128;
    // Blocks that an alias has merged are listed twice.
    for &value in BTreeSet::from_iter(&layer.palette)
        .into_iter()
        .filter(|&&value| value != 0)
    {
        let cells = layer.cells_where(|other| other == value);
        if cells != [0; AREA] {
            let mut hasher = Xxh3Default::new();
            hasher.update(cells.map(u32::to_le_bytes).as_flattened());
            hasher.update(&label(value));
            sum = sum.wrapping_add(hasher.digest128());
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pos::LocalPos;

    #[test]
    fn a_layer_hashes_by_its_cells_and_not_by_its_history() {
        let hash_after = |writes: &[(usize, u16)]| {
            let mut layer = Layer::default();
            for &(x, value) in writes {
                layer.set(LocalPos::new(x, 0, 0), value);
            }
            hash_layer(&layer, |value| value.to_le_bytes().to_vec())
        };
        let plain = hash_after(&[(0, 1), (1, 2)]);
        assert_eq!(plain, hash_after(&[(1, 9), (1, 2), (0, 1)]));
        assert_ne!(plain, hash_after(&[(0, 2), (1, 1)]));
        assert_eq!(hash_after(&[]), hash_after(&[(3, 4), (3, 0)]));
    }
}
