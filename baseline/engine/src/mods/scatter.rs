//! Puts a structure on the terrain here and there, as a pass on the mod API.

use std::ops::RangeInclusive;

use world_mod_api::{Column, Pos, Shape, Structure};

use crate::pos::SIZE;

pub struct Scatter {
    pub structure: Structure,
    /// The side, in columns, of the squares that hold at most one each.
    pub spacing: i32,
    pub chance: f32,
    /// Of the terrain under its middle.
    pub heights: RangeInclusive<i32>,
    /// How far the terrain at a corner may be above or below that.
    pub max_slope: i32,
    /// How many of its layers lie in the ground.
    pub sink: i32,
}

impl Scatter {
    /// Every column of a square comes to the same place and height, and draws its own part.
    pub fn generate(&self, column: &mut dyn Column) {
        let (corner, side) = (column.corner(), SIZE as i32);
        let [dx, dz] = [corner.x, corner.z].map(|n| -(n / side).rem_euclid(self.spacing));
        let mut random = column.neighbour_random(dx, dz);
        let (is_built, turns) = (random.float(0.0..1.0) < self.chance, random.below(4) as u8);
        let size = self.structure.size();
        let (width, depth) = if turns % 2 == 0 {
            (size.x, size.z)
        } else {
            (size.z, size.x)
        };
        let x = dx * side + random.between(0, self.spacing * side - width);
        let z = dz * side + random.between(0, self.spacing * side - depth);
        if !is_built || x >= side || z >= side || x + width <= 0 || z + depth <= 0 {
            return;
        }
        let height = |east: i32, south: i32| {
            column.terrain_height(corner.x + x + east, corner.z + z + south)
        };
        let ground = height(width / 2, depth / 2);
        let corners = [
            (0, 0),
            (width - 1, 0),
            (0, depth - 1),
            (width - 1, depth - 1),
        ];
        let is_level = corners
            .iter()
            .all(|&(east, south)| (height(east, south) - ground).abs() <= self.max_slope);
        if is_level && self.heights.contains(&ground) {
            let corner = Pos::new(x, ground + 1 - self.sink, z);
            column.draw(Shape::Structure {
                structure: self.structure,
                corner,
                turns,
            });
        }
    }
}
