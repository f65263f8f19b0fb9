//! The shape that caves are made of.

use std::ops::Range;

use crate::pos::{ColumnPos, HEIGHT, InColumn, SIZE};

/// An upright ellipsoid, measured in blocks from the corner of some column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipsoid {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// Along `x` and `z`.
    pub radius: f32,
    /// Along `y`.
    pub half_height: f32,
}

/// A box of cells in a column.
#[derive(Clone, Debug)]
pub struct Bounds {
    pub x: Range<usize>,
    pub y: Range<usize>,
    pub z: Range<usize>,
}

impl Ellipsoid {
    /// The same shape, measured from `column` instead of `origin`.
    pub fn seen_from(self, origin: ColumnPos, column: ColumnPos) -> Self {
        Self {
            x: self.x + ((origin.x - column.x) * SIZE as i32) as f32,
            z: self.z + ((origin.z - column.z) * SIZE as i32) as f32,
            ..self
        }
    }

    pub fn grown(self, margin: f32) -> Self {
        Self {
            radius: self.radius + margin,
            half_height: self.half_height + margin,
            ..self
        }
    }

    /// The smallest box around the cells that it can hold in the column, above the bedrock.
    pub fn bounds(&self) -> Option<Bounds> {
        let span = |centre: f32, radius: f32, allowed: Range<usize>| {
            let (low, high) = (centre - radius, centre + radius);
            if high < allowed.start as f32 || low >= allowed.end as f32 {
                return None;
            }
            let start = (low.ceil() as usize).max(allowed.start);
            let end = (high as usize + 1).min(allowed.end);
            (start < end).then_some(start..end)
        };
        Some(Bounds {
            x: span(self.x, self.radius, 0..SIZE)?,
            z: span(self.z, self.radius, 0..SIZE)?,
            y: span(self.y, self.half_height, 1..HEIGHT)?,
        })
    }

    /// How much of the unit sphere the row at `y` and `z` leaves for `x`. None is left at 0 or less.
    pub fn room_in_row(&self, y: usize, z: usize) -> f32 {
        let dy = (y as f32 - self.y) / self.half_height;
        let dz = (z as f32 - self.z) / self.radius;
        1.0 - dy * dy - dz * dz
    }

    /// Whether it holds the cell at `x` of a row with this much `room`.
    pub fn holds(&self, x: usize, room: f32) -> bool {
        let dx = x as f32 - self.x;
        dx * dx < room * (self.radius * self.radius)
    }

    /// Visits its cells in the column until `found` says yes, and tells whether it did.
    pub fn any_cell(&self, mut found: impl FnMut(InColumn) -> bool) -> bool {
        let Some(bounds) = self.bounds() else {
            return false;
        };
        for y in bounds.y {
            for z in bounds.z.clone() {
                let room = self.room_in_row(y, z);
                if room <= 0.0 {
                    continue;
                }
                for x in bounds.x.clone() {
                    if self.holds(x, room) && found(InColumn::new(x, y, z)) {
                        return true;
                    }
                }
            }
        }
        false
    }

    pub fn for_each_cell(&self, mut visit: impl FnMut(InColumn)) {
        self.any_cell(|at| {
            visit(at);
            false
        });
    }
}
