//! The `caves` layer: the baseline's caves, cell for cell, in a fraction of the time.
//!
//! Tunnels are traced once and cached. Each ellipsoid becomes bit masks of whole rows, which are
//! tested against the column's fluids and collected in a buffer. The buffer is written to the bit
//! planes once, at the end of the column.

mod batch;
#[cfg(test)]
mod bench;
mod buffer;
mod fluid_map;
mod rows;
#[cfg(test)]
mod tests;
mod tunnel_cache;

use std::fmt;

use crate::blocks::{BlockId, LAVA};
use crate::chunk::{ChunkAccess, LayerKind};
use crate::generation::Site;
use crate::generation::caves::RANGE;
use crate::generation::caves::carve::{FLUID_MARGIN, LAVA_LEVEL};
use crate::generation::caves::ellipsoid::Ellipsoid;
pub use batch::BatchWrite;
use buffer::CarveBuffer;
use fluid_map::FluidMap;
use tunnel_cache::TunnelCache;

/// One worker's buffered cave generator. It allocates all that it needs when it is made.
pub struct Carver {
    tunnels: TunnelCache,
    cutter: Cutter,
}

impl Carver {
    pub fn new(seed: i64) -> Self {
        Self {
            tunnels: TunnelCache::new(seed),
            cutter: Cutter::default(),
        }
    }

    /// Whether the buffered path can write to these chunks.
    pub fn accepts(site: &Site) -> bool {
        matches!(site.chunks, ChunkAccess::Unpublished(_))
    }

    /// Turns the caves of the column into `fill`.
    pub fn generate(&mut self, site: &mut Site, fill: BlockId) {
        let column = site.pos();
        self.cutter.begin(site);
        // In the baseline's order, because earlier lava cancels later ellipsoids.
        for origin in column.square(RANGE) {
            let cut = |ellipsoid| self.cutter.cut(site, ellipsoid);
            self.tunnels.for_each_near(origin, column, cut);
        }
        self.cutter.finish(site, fill);
    }
}

/// A copy starts with buffers of its own, all empty.
impl Clone for Carver {
    fn clone(&self) -> Self {
        Self::new(self.tunnels.seed())
    }
}

impl fmt::Debug for Carver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Carver").finish_non_exhaustive()
    }
}

/// Cuts ellipsoids out of one column at a time.
#[derive(Default)]
struct Cutter {
    buffer: CarveBuffer,
    fluids: FluidMap,
}

impl Cutter {
    fn begin(&mut self, site: &Site) {
        self.fluids.load(site.chunks.stack());
    }

    /// Buffers the blocks of `ellipsoid`, unless it would touch a fluid. Lava is written at once.
    fn cut(&mut self, site: &mut Site, ellipsoid: Ellipsoid) {
        let Some(bounds) = ellipsoid.bounds() else {
            return;
        };
        if self.fluids.touches(ellipsoid.grown(FLUID_MARGIN)) {
            return;
        }
        rows::for_each_strip(ellipsoid, &bounds, |strip| {
            self.buffer.record(strip);
            if strip.y < LAVA_LEVEL {
                self.fluids.add(strip);
                strip.for_each_cell(|at| {
                    site.chunks.set(LayerKind::Fluids, at, LAVA);
                    site.schedule_light(at);
                });
            }
        });
    }

    fn finish(&mut self, site: &mut Site, fill: BlockId) {
        // Lowering the heightmaps reads the blocks, so it must come second.
        self.buffer.flush(&mut site.chunks, fill);
        site.lower_heightmaps();
    }
}
