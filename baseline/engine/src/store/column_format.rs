//! A column as bytes.
//!
//! | field | form |
//! |---|---|
//! | pass reached | a byte: 0 for none, or else the pass plus 128 |
//! | light updates | a `u32` count, then `x: i8`, `y: u8`, `z: i8` from the column's corner |
//! | heightmaps, if a pass was reached | ground, then surface, 1,024 bytes each |
//! | layers, if a pass was reached | for each subchunk upwards: blocks, fluids, light |
//! | blocks that mods set, if a pass was reached | a byte, 1 if the list is incomplete; a `u32` count; then for each row its `u16` number and a `u32` mask |
//!
//! Formats 1 to 3 have neither the 128 nor the last field.
//!
//! A layer is a `u32` palette length, the `u16` palette, and its planes. Each level of a plane is a
//! `u32` mask of the rows that differ from the level below, then those differences.

use super::bytes::Reader;
use crate::chunk::{
    ChunkStack, Column, Heightmaps, Layer, LayerKind, MapChunk, Pass, Plane, SetByMods,
};
use crate::pos::{AREA, BlockPos, ColumnPos, SIZE};

/// Set in the first byte of a shaped column. A save can hold columns of several formats.
const FORMAT_4: u8 = 128;

pub fn encode(column: &Column) -> Vec<u8> {
    let mut out = vec![column.map.pass().map_or(0, |pass| pass as u8 | FORMAT_4)];

    let corner = column.pos.corner();
    let mut updates = column.map.pending_light_updates();
    updates.sort_unstable();
    updates.dedup();
    out.extend((updates.len() as u32).to_le_bytes());
    for pos in updates {
        out.extend([pos.x - corner.x, pos.y, pos.z - corner.z].map(|n| n as u8));
    }

    if let Some(chunks) = column.chunks() {
        let heights = column.map.heights.read().clone();
        out.extend(heights.ground.as_flattened());
        out.extend(heights.surface.as_flattened());
        for subchunk in &chunks.subchunks {
            for kind in LayerKind::ALL {
                encode_layer(&subchunk.layer(kind).read(), &mut out);
            }
        }
        encode_set_by_mods(&column.set_by_mods.lock(), &mut out);
    }
    out
}

/// Returns `None` for bytes that [`encode`] cannot have written.
pub fn decode(pos: ColumnPos, bytes: &[u8]) -> Option<Column> {
    let mut reader = Reader(bytes);
    let [first] = reader.array()?;
    let pass = match first {
        0 => None,
        _ => Some(
            Pass::ALL
                .into_iter()
                .find(|&pass| pass as u8 == first & !FORMAT_4)?,
        ),
    };

    let corner = pos.corner();
    let mut updates = Vec::new();
    for _ in 0..reader.u32()? {
        let [x, y, z] = reader.array()?;
        let (x, z) = (i32::from(x as i8), i32::from(z as i8));
        updates.push(BlockPos::new(corner.x + x, y.into(), corner.z + z));
    }

    let mut heights = Heightmaps::default();
    let mut chunks = pass.map(|_| ChunkStack::default());
    if let Some(chunks) = &mut chunks {
        for row in heights.ground.iter_mut().chain(&mut heights.surface) {
            *row = reader.array()?;
        }
        for subchunk in &mut chunks.subchunks {
            for kind in LayerKind::ALL {
                *subchunk.layer_mut(kind) = decode_layer(&mut reader)?;
            }
        }
    }

    let map = MapChunk::restore(pass, heights, updates.clone());
    let mut column = Column::new(pos, map, chunks);
    if first & FORMAT_4 != 0 {
        *column.set_by_mods.get_mut() = decode_set_by_mods(&mut reader)?;
    } else if column.is_generated() {
        column.has_old_format = true;
        column.set_by_mods.get_mut().is_incomplete = true;
    }
    let is_sound = updates.iter().all(|&source| column.is_in_reach_of(source));
    (is_sound && reader.is_finished()).then_some(column)
}

fn encode_set_by_mods(set: &SetByMods, out: &mut Vec<u8>) {
    out.push(set.is_incomplete.into());
    out.extend((set.rows.len() as u32).to_le_bytes());
    for (row, mask) in &set.rows {
        out.extend(row.to_le_bytes());
        out.extend(mask.to_le_bytes());
    }
}

fn decode_set_by_mods(reader: &mut Reader) -> Option<SetByMods> {
    let is_incomplete = reader.array()? != [0];
    let rows = (0..reader.u32()?).map(|_| reader.u16().zip(reader.u32()));
    Some(SetByMods {
        rows: rows.collect::<Option<_>>()?,
        is_incomplete,
    })
}

fn encode_layer(layer: &Layer, out: &mut Vec<u8>) {
    out.extend((layer.palette.len() as u32).to_le_bytes());
    out.extend(layer.palette.iter().flat_map(|value| value.to_le_bytes()));
    for plane in &layer.planes {
        let mut below = &[0; SIZE];
        for level in plane.as_chunks::<SIZE>().0 {
            let changed = || (0..SIZE).filter(|&z| level[z] != below[z]);
            out.extend(changed().fold(0u32, |mask, z| mask | 1 << z).to_le_bytes());
            for z in changed() {
                out.extend((level[z] ^ below[z]).to_le_bytes());
            }
            below = level;
        }
    }
}

fn decode_layer(reader: &mut Reader) -> Option<Layer> {
    let palette: Vec<_> = (0..reader.u32()?)
        .map(|_| reader.u16())
        .collect::<Option<_>>()?;
    let planes = (0..Layer::planes_for(palette.len())).map(|_| decode_plane(reader));
    let planes = planes.collect::<Option<_>>()?;
    Some(Layer { palette, planes })
}

fn decode_plane(reader: &mut Reader) -> Option<Plane> {
    let mut plane = [0; AREA];
    let mut rows = [0; SIZE];
    for level in plane.as_chunks_mut().0 {
        let mut changed = reader.u32()?;
        while changed != 0 {
            rows[changed.trailing_zeros() as usize] ^= reader.u32()?;
            changed &= changed - 1;
        }
        *level = rows;
    }
    Some(plane)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn sample() -> Column {
        let column = Column::empty(ColumnPos::new(-3, 2));
        column.publish(ChunkStack::default(), Heightmaps::default());
        let pos = BlockPos::new(-70, 200, 70);
        column
            .chunk(pos.level())
            .set(LayerKind::Fluids, pos.local(), 14);
        column.map.schedule_light(BlockPos::new(-99, 200, 100));
        column
    }

    #[test]
    fn cells_and_light_updates_survive() {
        let column = decode(sample().pos, &encode(&sample())).unwrap();
        assert_eq!(
            column.get(LayerKind::Fluids, BlockPos::new(-70, 200, 70)),
            14
        );
        assert_eq!(column.map.pass(), Some(Pass::Vegetation));
        assert_eq!(
            column.map.drain_light_updates(),
            [BlockPos::new(-99, 200, 100)]
        );
    }

    #[test]
    fn cut_records_are_refused_and_garbled_ones_never_panic() {
        let (pos, bytes) = (sample().pos, encode(&sample()));
        let mut random = Random::at(3, 0, 0, 0);
        for length in 0..bytes.len() {
            assert!(decode(pos, &bytes[..length]).is_none());
            let mut garbled = bytes.clone();
            garbled[length] = random.next_u64() as u8;
            decode(pos, &garbled);
        }
    }
}
