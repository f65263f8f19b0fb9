//! Cuts one ellipsoid out of a column.

use super::ellipsoid::Ellipsoid;
use crate::blocks::{AIR, BlockId, LAVA};
use crate::chunk::LayerKind;
use crate::generation::Site;

/// Carved cells below this height fill with lava.
pub const LAVA_LEVEL: usize = 12;
/// The thickness of the wall that stays between a cave and a fluid.
pub const FLUID_MARGIN: f32 = 1.0;

/// Turns the cells of `ellipsoid` into `fill`, unless it would touch a fluid. That includes the
/// lava of earlier ellipsoids, so their order matters.
pub fn carve(site: &mut Site, ellipsoid: Ellipsoid, fill: BlockId) {
    if ellipsoid.bounds().is_none() || touches_fluid(site, ellipsoid) {
        return;
    }
    ellipsoid.for_each_cell(|at| {
        site.chunks.set(LayerKind::Blocks, at, fill);
        if at.y < LAVA_LEVEL {
            site.chunks.set(LayerKind::Fluids, at, LAVA);
            site.schedule_light(at);
        }
    });
}

fn touches_fluid(site: &mut Site, ellipsoid: Ellipsoid) -> bool {
    let with_wall = ellipsoid.grown(FLUID_MARGIN);
    with_wall.any_cell(|at| site.chunks.get(LayerKind::Fluids, at) != AIR)
}
