//! The TerrainLate pass: caves.
//!
//! A column replays the tunnels of every origin column in range, and carves the parts that fall
//! inside it.

pub mod carve;
pub mod ellipsoid;
pub mod trace;

use super::Site;
use crate::blocks::{AIR, BlockId};
use ellipsoid::Ellipsoid;

/// How many columns away a tunnel can end.
pub const RANGE: i32 = 5;

/// One worker's cave generator.
#[derive(Clone, Debug)]
pub struct CaveGenerator {
    seed: i64,
    /// What carved cells become.
    pub fill: BlockId,
    /// The tunnels of the origin being replayed.
    tunnels: Vec<Ellipsoid>,
}

impl CaveGenerator {
    pub fn new(seed: i64) -> Self {
        Self {
            seed,
            fill: AIR,
            tunnels: Vec::new(),
        }
    }

    pub fn generate(&mut self, site: &mut Site) {
        let column = site.pos();
        for origin in column.square(RANGE) {
            self.tunnels.clear();
            trace::trace(self.seed, origin, &mut self.tunnels);
            for ellipsoid in &self.tunnels {
                carve::carve(site, ellipsoid.seen_from(origin, column), self.fill);
            }
        }
        site.lower_heightmaps();
    }
}
