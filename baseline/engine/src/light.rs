//! Sunlight and block light.
//!
//! A column computes only its own light, from all the sources in reach and its neighbours' blocks.
//! The order in which columns are lit therefore makes no difference.

use crate::blocks::{Blocks, MAX_LIGHT};
use crate::chunk::{ChunkStack, Column, LayerKind, Neighbourhood};
use crate::pos::{AREA, BlockPos, HEIGHT, InColumn, SIZE, footprint};

/// How far beyond a column the flood fill looks.
const MARGIN: usize = MAX_LIGHT as usize;
const WINDOW: usize = SIZE + 2 * MARGIN;

const STEPS: [(i32, i32, i32); 6] = [
    (1, 0, 0),
    (-1, 0, 0),
    (0, 1, 0),
    (0, -1, 0),
    (0, 0, 1),
    (0, 0, -1),
];

/// The block light in a value of the light layer.
pub fn block_light(value: u16) -> u8 {
    (value & 0xf) as u8
}

fn sunlight_value(level: u8) -> u16 {
    u16::from(level) << 4
}

/// One worker's scratch space for lighting columns.
#[derive(Clone, Debug)]
pub struct Lighter {
    /// The new light layers of the column.
    values: Vec<u16>,
    /// Block light in and around the column; all dark between columns.
    window: Vec<u8>,
    /// The cells that the flood fill has reached, by level.
    reached: [Vec<BlockPos>; MAX_LIGHT as usize + 1],
}

impl Lighter {
    pub fn new() -> Self {
        Self {
            values: vec![0; AREA * HEIGHT],
            window: vec![0; WINDOW * WINDOW * HEIGHT],
            reached: Default::default(),
        }
    }

    /// Drains the centre column's scheduled updates and replaces its light.
    pub fn light(&mut self, around: Neighbourhood, blocks: &Blocks) {
        let column = around.centre();
        let chunks = column.chunks().expect("only shaped columns are lit");
        self.shine_sun(column, chunks, blocks);
        for source in column.map.drain_light_updates() {
            // The source may have gone since it was scheduled, so ask the world.
            let glow_in = |kind| blocks.kind(around.get(kind, source)).glow;
            let level = glow_in(LayerKind::Blocks).max(glow_in(LayerKind::Fluids));
            if self.would_brighten(column, source, level) {
                self.brighten(column, source, level);
            }
        }
        self.flood(around, blocks);
        self.collect_block_light(column);
        chunks.replace(LayerKind::Light, &self.values);
    }

    fn shine_sun(&mut self, column: &Column, chunks: &ChunkStack, blocks: &Blocks) {
        let surface = column.map.heights.read().surface;
        let highest = usize::from(*surface.as_flattened().iter().max().unwrap_or(&0));
        let (below, sky) = self.values.split_at_mut((highest + 1) * AREA);
        below.fill(0);
        sky.fill(sunlight_value(MAX_LIGHT));
        for (x, z) in footprint() {
            let mut level = MAX_LIGHT;
            for y in (0..=highest).rev() {
                let at = InColumn::new(x, y, z);
                if y <= usize::from(surface[z][x]) {
                    let opacity_in = |kind| blocks.kind(chunks.get(kind, at)).opacity;
                    let lost = opacity_in(LayerKind::Blocks).max(opacity_in(LayerKind::Fluids));
                    level = level.saturating_sub(lost);
                }
                if level == 0 {
                    break;
                }
                below[at.index()] = sunlight_value(level);
            }
        }
    }

    /// Spreads the brightest cells first, so that each cell is settled once.
    fn flood(&mut self, around: Neighbourhood, blocks: &Blocks) {
        let column = around.centre();
        for level in (2..=MAX_LIGHT).rev() {
            for index in 0..self.reached[usize::from(level)].len() {
                let from = self.reached[usize::from(level)][index];
                for (dx, dy, dz) in STEPS {
                    let to = BlockPos::new(from.x + dx, from.y + dy, from.z + dz);
                    if self.would_brighten(column, to, level - 1)
                        && !blocks.kind(around.get(LayerKind::Blocks, to)).is_solid()
                    {
                        self.brighten(column, to, level - 1);
                    }
                }
            }
        }
    }

    /// Whether `level` at `pos` is an improvement that could still matter to `column`.
    fn would_brighten(&self, column: &Column, pos: BlockPos, level: u8) -> bool {
        (0..HEIGHT as i32).contains(&pos.y)
            && column.distance_from(pos) < i32::from(level)
            && self.window[window_index(column, pos)] < level
    }

    fn brighten(&mut self, column: &Column, pos: BlockPos, level: u8) {
        self.window[window_index(column, pos)] = level;
        self.reached[usize::from(level)].push(pos);
    }

    /// Moves the column's share of the window into `values`, and darkens the window again.
    fn collect_block_light(&mut self, column: &Column) {
        for pos in self.reached.iter_mut().flat_map(|cells| cells.drain(..)) {
            let level = std::mem::take(&mut self.window[window_index(column, pos)]);
            if let Some(at) = column.pos.locate(pos) {
                self.values[at.index()] |= u16::from(level);
            }
        }
    }
}

fn window_index(column: &Column, pos: BlockPos) -> usize {
    let corner = column.pos.corner();
    let x = (pos.x - corner.x + MARGIN as i32) as usize;
    let z = (pos.z - corner.z + MARGIN as i32) as usize;
    (pos.y as usize * WINDOW + z) * WINDOW + x
}

/// Finds every cell of `column` that gives off light.
pub fn sources_in(column: &Column, blocks: &Blocks) -> Vec<BlockPos> {
    let mut sources = Vec::new();
    let subchunks = column.chunks().into_iter().flat_map(|c| &c.subchunks);
    for (level, subchunk) in subchunks.enumerate() {
        for kind in [LayerKind::Blocks, LayerKind::Fluids] {
            let layer = subchunk.layer(kind).read();
            let glowing = layer.cells_where(|id| blocks.kind(id).glow > 0);
            for (row, &cells) in glowing.iter().enumerate().filter(|(_, cells)| **cells != 0) {
                let (y, z) = (level * SIZE + row / SIZE, row % SIZE);
                let xs = (0..SIZE).filter(|x| cells >> x & 1 == 1);
                sources.extend(xs.map(|x| column.pos.block(InColumn::new(x, y, z))));
            }
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blocks::{GRANITE, LAVA, WATER};
    use crate::chunk::Heightmaps;
    use crate::pos::ColumnPos;

    /// Lights the origin column of a world that holds only `cells`, and reads it at `probes`.
    fn light_at(cells: &[(LayerKind, BlockPos, u16)], probes: &[BlockPos]) -> Vec<u16> {
        let columns: Vec<_> = ColumnPos::ORIGIN.square(1).map(Column::empty).collect();
        for column in &columns {
            let surface = [[100; SIZE]; SIZE];
            let heights = Heightmaps {
                surface,
                ..Heightmaps::default()
            };
            column.publish(ChunkStack::default(), heights);
        }
        let around = Neighbourhood {
            columns: std::array::from_fn(|index| &columns[index]),
        };
        for &(kind, pos, id) in cells {
            let column = columns.iter().find(|c| c.pos == pos.column()).unwrap();
            column.chunk(pos.level()).set(kind, pos.local(), id);
            around.centre().map.schedule_light(pos);
        }
        Lighter::new().light(around, &Blocks::built_in());
        let read = |&pos| around.get(LayerKind::Light, pos);
        probes.iter().map(read).collect()
    }

    #[test]
    fn block_light_crosses_borders_and_goes_around_rock() {
        let cells = [
            (LayerKind::Fluids, BlockPos::new(-2, 5, 9), LAVA),
            (LayerKind::Blocks, BlockPos::new(1, 5, 9), GRANITE),
        ];
        let probes = [0, 1, 2, 9, 10].map(|x| BlockPos::new(x, 5, 9));
        let levels: Vec<_> = light_at(&cells, &probes)
            .into_iter()
            .map(block_light)
            .collect();
        assert_eq!(levels, [12, 0, 8, 1, 0]);
    }

    #[test]
    fn sunlight_fades_in_water_and_stops_at_rock() {
        let cells = [
            (LayerKind::Fluids, BlockPos::new(3, 50, 3), WATER),
            (LayerKind::Blocks, BlockPos::new(3, 48, 3), GRANITE),
        ];
        let probes = [255, 51, 50, 49, 48, 47].map(|y| BlockPos::new(3, y, 3));
        let expected = [15, 15, 13, 13, 0, 0].map(sunlight_value);
        assert_eq!(light_at(&cells, &probes), expected);
    }
}
