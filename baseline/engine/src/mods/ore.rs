//! Veins of ore, as a pass on the mod API.

use std::ops::RangeInclusive;

use world_mod_api::{Block, Column, Pos, Random};

use crate::pos::{ColumnPos, SIZE};

pub struct Ore {
    pub block: Block,
    pub replaces: Vec<Block>,
    /// The mean number of veins that start in a column.
    pub veins: f32,
    /// The steps of each vein's random walk.
    pub size: i32,
    pub heights: RangeInclusive<i32>,
}

impl Ore {
    /// Draws the neighbours' veins too, so that veins cross borders.
    pub fn generate(&self, column: &mut dyn Column) {
        for neighbour in ColumnPos::ORIGIN.square(1) {
            let mut random = column.neighbour_random(neighbour.x, neighbour.z);
            for _ in 0..(self.veins + random.float(0.0..1.0)) as u32 {
                self.draw_vein(column, neighbour.corner().into(), &mut random);
            }
        }
    }

    fn draw_vein(&self, column: &mut dyn Column, corner: Pos, random: &mut Random) {
        let (lowest, highest) = (*self.heights.start(), *self.heights.end());
        let mut pos = Pos::new(
            corner.x + random.below(SIZE) as i32,
            random.between(lowest, highest),
            corner.z + random.below(SIZE) as i32,
        );
        for _ in 0..self.size {
            if column
                .get(pos)
                .is_some_and(|old| self.replaces.contains(&old))
            {
                column.set(pos, self.block);
            }
            let step = if random.one_in(2) { 1 } else { -1 };
            match random.below(3) {
                0 => pos.x += step,
                1 => pos.y = (pos.y + step).clamp(lowest, highest),
                _ => pos.z += step,
            }
        }
    }
}
