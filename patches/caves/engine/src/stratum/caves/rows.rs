//! An ellipsoid as bit masks of rows, in the layout of the bit planes.

use std::array;

use crate::generation::caves::ellipsoid::{Bounds, Ellipsoid};
use crate::pos::{InColumn, SIZE};

/// The rows in a strip: enough for most tunnels, and a whole number of SIMD registers.
const ROWS: usize = 8;

/// Some cells of neighbouring rows on one level of a column.
pub struct Strip {
    pub y: usize,
    /// Of the first row.
    pub z: usize,
    /// Bit `x` of each row.
    pub rows: [u32; ROWS],
}

impl Strip {
    /// Adds its cells to `level`, the rows at its height.
    pub fn add_to(&self, level: &mut [u32; SIZE]) {
        for (word, row) in level[self.z..][..ROWS].iter_mut().zip(self.rows) {
            *word |= row;
        }
    }

    pub fn overlaps(&self, level: &[u32; SIZE]) -> bool {
        let pairs = level[self.z..][..ROWS].iter().zip(self.rows);
        pairs.fold(0, |common, (word, row)| common | word & row) != 0
    }

    pub fn for_each_cell(&self, mut visit: impl FnMut(InColumn)) {
        for (z, row) in (self.z..).zip(self.rows) {
            for x in set_bits(row) {
                visit(InColumn::new(x, self.y, z));
            }
        }
    }
}

/// The numbers of the bits that are set, upwards.
pub fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// Visits strips that together hold each cell of `ellipsoid` within `bounds` once.
///
/// Every cell gets the baseline's own test, so none on the edge can come out differently. The gain
/// is that the rows of a strip are tested side by side, with no branch.
#[inline]
pub fn for_each_strip(ellipsoid: Ellipsoid, bounds: &Bounds, mut visit: impl FnMut(&Strip)) {
    for first in bounds.z.clone().step_by(ROWS) {
        // The last strip moves back to stay inside the column, and blanks the rows that it repeats.
        let z = first.min(SIZE - ROWS);
        let wanted = first..bounds.z.end;
        let kept: [u32; ROWS] = array::from_fn(|row| all_or_none(wanted.contains(&(z + row))));
        for y in bounds.y.clone() {
            let rooms: [f32; ROWS] = array::from_fn(|row| ellipsoid.room_in_row(y, z + row));
            let mut rows = [0; ROWS];
            for x in bounds.x.clone() {
                for (row, room) in rows.iter_mut().zip(rooms) {
                    *row |= all_or_none(ellipsoid.holds(x, room)) & 1 << x;
                }
            }
            let rows = array::from_fn(|row| rows[row] & kept[row]);
            visit(&Strip { y, z, rows });
        }
    }
}

fn all_or_none(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}
