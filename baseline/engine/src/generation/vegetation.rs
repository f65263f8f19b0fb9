//! The Vegetation pass: trees on the surface, glowing plants in the caves.

use super::landscape::{self, Landscape};
use super::{Purpose, Site};
use crate::blocks::{BlockId, GLOWCAP, GRASS, LEAVES, LOG, NEEDLES};
use crate::chunk::LayerKind;
use crate::pos::{BlockPos, InColumn, SIZE};

/// The land is a grid of plots with this side, each with at most one tree.
const PLOT: i32 = 6;
/// How far leaves reach from the trunk.
const CROWN: i32 = 3;
/// The height around which pines take over.
const PINE_LINE: f32 = 116.0;
const GLOWCAP_TRIES: usize = 10;

pub struct VegetationGenerator {
    seed: i64,
    landscape: Landscape,
}

struct Tree {
    /// The highest block of the trunk.
    top: BlockPos,
    is_pine: bool,
}

impl VegetationGenerator {
    pub fn new(seed: i64) -> Self {
        Self {
            seed,
            landscape: Landscape::new(seed),
        }
    }

    pub fn generate(&self, site: &mut Site) {
        let corner = site.pos().corner();
        let plots = |start: i32| {
            (start - CROWN).div_euclid(PLOT)..=(start + SIZE as i32 + CROWN).div_euclid(PLOT)
        };
        for plot_z in plots(corner.z) {
            for tree in plots(corner.x).filter_map(|plot_x| self.tree_in(plot_x, plot_z)) {
                tree.grow_trunk(site);
                tree.grow_crown(site);
            }
        }
        self.plant_glowcaps(site);
    }

    fn tree_in(&self, plot_x: i32, plot_z: i32) -> Option<Tree> {
        let mut random = Purpose::Trees.random(self.seed, plot_x, plot_z);
        let x = plot_x * PLOT + random.below(PLOT as usize) as i32;
        let z = plot_z * PLOT + random.below(PLOT as usize) as i32;
        let land = &self.landscape;
        if random.float(0.0..1.0) >= land.forest(x, z) {
            return None;
        }
        let height = land.height(x, z);
        let (east, south) = (land.height(x + 1, z), land.height(x, z + 1));
        if landscape::cover(height, east, south, land.fold(x, z)) != GRASS {
            return None;
        }
        let is_pine = height + random.float(-9.0..9.0) > PINE_LINE;
        let trunk = if is_pine { 8 } else { 5 } + random.below(3) as i32;
        Some(Tree {
            top: BlockPos::new(x, height as i32 + trunk, z),
            is_pine,
        })
    }

    fn plant_glowcaps(&self, site: &mut Site) {
        let mut random = Purpose::Glowcaps.random(self.seed, site.pos().x, site.pos().z);
        for _ in 0..GLOWCAP_TRIES {
            let (x, z) = (random.below(SIZE), random.below(SIZE));
            let at = |y| InColumn::new(x, y, z);
            let start = random.below(site.heights.ground[z][x].into());
            let is_floor = |&y: &usize| site.is_empty(at(y)) && site.is_solid(at(y - 1));
            if let Some(y) = (1..start).rev().find(is_floor) {
                site.chunks.set(LayerKind::Blocks, at(y), GLOWCAP);
                site.schedule_light(at(y));
            }
        }
    }
}

impl Tree {
    fn grow_trunk(&self, site: &mut Site) {
        let Some(top) = site.pos().locate(self.top) else {
            return;
        };
        // Down to the real ground, which a cave may have lowered.
        for y in usize::from(site.heights.ground[top.z][top.x]) + 1..=top.y {
            place(site, InColumn { y, ..top }, LOG);
        }
    }

    fn grow_crown(&self, site: &mut Site) {
        // The squared radius of each level, from one above the trunk downwards.
        let (block, levels): (_, &[i32]) = if self.is_pine {
            (NEEDLES, &[0, 1, 2, 1, 5, 2, 8])
        } else {
            (LEAVES, &[2, 6, 10, 8])
        };
        for (y, &radius_squared) in (0..=self.top.y + 1).rev().zip(levels) {
            for dz in -CROWN..=CROWN {
                for dx in (-CROWN..=CROWN).filter(|dx| dx * dx + dz * dz <= radius_squared) {
                    let pos = BlockPos::new(self.top.x + dx, y, self.top.z + dz);
                    if let Some(at) = site.pos().locate(pos)
                        && site.is_empty(at)
                    {
                        place(site, at, block);
                    }
                }
            }
        }
    }
}

fn place(site: &mut Site, at: InColumn, block: BlockId) {
    site.chunks.set(LayerKind::Blocks, at, block);
    let surface = &mut site.heights.surface[at.z][at.x];
    *surface = (*surface).max(at.y as u8);
}
