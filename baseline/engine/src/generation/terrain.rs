//! The Terrain pass: rock strata, soil and the sea.

use std::array;

use super::Site;
use super::landscape::{self, Landscape, SEA_LEVEL};
use crate::blocks::{AIR, BASALT, BEDROCK, BlockId, GRANITE, GRASS, LIMESTONE, SOIL, WATER};
use crate::chunk::LayerKind;
use crate::pos::{AREA, SIZE, footprint};

const SOIL_DEPTH: usize = 4;

pub struct TerrainGenerator {
    landscape: Landscape,
    profiles: Vec<Profile>,
    values: Vec<BlockId>,
}

/// The ground at one `(x, z)`, from the bottom up.
struct Profile {
    basalt_top: usize,
    granite_top: usize,
    ground: usize,
    cover: BlockId,
}

impl Profile {
    fn block(&self, y: usize) -> BlockId {
        match y {
            0 => BEDROCK,
            _ if y > self.ground => AIR,
            _ if y < self.ground && y + SOIL_DEPTH > self.ground && self.cover == GRASS => SOIL,
            _ if y + SOIL_DEPTH > self.ground => self.cover,
            _ if y <= self.basalt_top => BASALT,
            _ if y <= self.granite_top => GRANITE,
            _ => LIMESTONE,
        }
    }

    fn fluid(&self, y: usize) -> BlockId {
        if y > self.ground && y <= SEA_LEVEL {
            WATER
        } else {
            AIR
        }
    }
}

impl TerrainGenerator {
    pub fn new(seed: i64) -> Self {
        Self {
            landscape: Landscape::new(seed),
            profiles: Vec::with_capacity(AREA),
            values: Vec::new(),
        }
    }

    pub fn generate(&mut self, site: &mut Site) {
        self.survey(site);
        let grounds = || self.profiles.iter().map(|profile| profile.ground);
        let (lowest, highest) = (grounds().min().unwrap_or(0), grounds().max().unwrap_or(0));
        self.fill(site, LayerKind::Blocks, highest, Profile::block);
        if lowest < SEA_LEVEL {
            self.fill(site, LayerKind::Fluids, SEA_LEVEL, Profile::fluid);
        }
    }

    /// Works out the profiles and the heightmaps.
    fn survey(&mut self, site: &mut Site) {
        let corner = site.pos().corner();
        let world = |x: usize, z: usize| (corner.x + x as i32, corner.z + z as i32);
        // One more row and column, for slopes.
        let heights: [[f32; SIZE + 1]; SIZE + 1] = array::from_fn(|z| {
            array::from_fn(|x| {
                let (x, z) = world(x, z);
                self.landscape.height(x, z)
            })
        });
        self.profiles.clear();
        for (x, z) in footprint() {
            let (world_x, world_z) = world(x, z);
            let fold = self.landscape.fold(world_x, world_z);
            let height = heights[z][x];
            let ground = height as usize;
            self.profiles.push(Profile {
                basalt_top: (26.0 + 5.0 * fold) as usize,
                granite_top: (0.7 * height - 4.0 * fold) as usize,
                ground,
                cover: landscape::cover(height, heights[z][x + 1], heights[z + 1][x], fold),
            });
            site.heights.ground[z][x] = ground as u8;
            site.heights.surface[z][x] = ground.max(SEA_LEVEL) as u8;
        }
    }

    /// Fills one kind of layer in the subchunks up to the one that holds `top`.
    fn fill(
        &mut self,
        site: &mut Site,
        kind: LayerKind,
        top: usize,
        value: impl Fn(&Profile, usize) -> BlockId,
    ) {
        self.values.clear();
        for y in 0..=top {
            let level = self.profiles.iter().map(|profile| value(profile, y));
            self.values.extend(level);
        }
        let levels = (top + 1).next_multiple_of(SIZE);
        self.values.resize(levels * AREA, AIR);
        site.chunks.stack().replace(kind, &self.values);
    }
}
