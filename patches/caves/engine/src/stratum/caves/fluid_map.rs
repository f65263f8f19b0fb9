//! Where a column has fluids, as bit masks that an ellipsoid can be tested against.

use super::rows::{self, Strip};
use crate::blocks::AIR;
use crate::chunk::{ChunkStack, LayerKind};
use crate::generation::caves::ellipsoid::Ellipsoid;
use crate::pos::{HEIGHT, SIZE};

/// A copy of the fluids layers, for reading. Lava is written to both.
pub struct FluidMap {
    /// Indexed `[y][z]`, bit `x`.
    levels: Vec<[u32; SIZE]>,
    /// Whether each level may hold a fluid. The others are all zero.
    is_wet: [bool; HEIGHT],
}

impl Default for FluidMap {
    fn default() -> Self {
        Self {
            levels: vec![[0; SIZE]; HEIGHT],
            is_wet: [false; HEIGHT],
        }
    }
}

impl FluidMap {
    /// Forgets the last column, and reads this one.
    pub fn load(&mut self, chunks: &ChunkStack) {
        for (level, is_wet) in self.levels.iter_mut().zip(&mut self.is_wet) {
            if std::mem::take(is_wet) {
                *level = [0; SIZE];
            }
        }
        for (subchunk, bottom) in chunks.subchunks.iter().zip((0..).step_by(SIZE)) {
            let layer = subchunk.layer(LayerKind::Fluids).read();
            if layer.is_allocated() {
                let wet = layer.cells_where(|fluid| fluid != AIR);
                for (y, level) in (bottom..).zip(wet.as_chunks::<SIZE>().0) {
                    self.levels[y] = *level;
                    self.is_wet[y] = *level != [0; SIZE];
                }
            }
        }
    }

    pub fn add(&mut self, strip: &Strip) {
        strip.add_to(&mut self.levels[strip.y]);
        self.is_wet[strip.y] = true;
    }

    /// Whether any cell of `ellipsoid` holds a fluid.
    pub fn touches(&self, ellipsoid: Ellipsoid) -> bool {
        let Some(mut bounds) = ellipsoid.bounds() else {
            return false;
        };
        let mut wet_levels = bounds.y.filter(|&y| self.is_wet[y]);
        let Some(lowest) = wet_levels.next() else {
            return false;
        };
        bounds.y = lowest..wet_levels.next_back().unwrap_or(lowest) + 1;
        let mut touches = false;
        rows::for_each_strip(ellipsoid, &bounds, |strip| {
            touches |= strip.overlaps(&self.levels[strip.y]);
        });
        touches
    }
}
