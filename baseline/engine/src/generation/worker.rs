//! The state of one generation thread.

use super::caves::CaveGenerator;
use super::terrain::TerrainGenerator;
use super::vegetation::VegetationGenerator;
use super::{Clock, Site};
use crate::blocks::Blocks;
use crate::chunk::{ChunkAccess, ChunkStack, Heightmaps, Neighbourhood, Pass};
use crate::light::Lighter;
use crate::mods::ModPasses;

/// One generator for each pass, with its scratch space. A world keeps its workers while it is open.
pub struct Worker {
    terrain: TerrainGenerator,
    pub caves: CaveGenerator,
    vegetation: VegetationGenerator,
    pub mods: ModPasses,
    pub lighter: Lighter,
}

impl Worker {
    pub fn new(seed: i64) -> Self {
        Self {
            terrain: TerrainGenerator::new(seed),
            caves: CaveGenerator::new(seed),
            vegetation: VegetationGenerator::new(seed),
            mods: ModPasses::default(),
            lighter: Lighter::new(),
        }
    }

    /// Runs the passes before Light for the centre column, on chunks that nobody else sees yet.
    pub fn shape(
        &mut self,
        around: Neighbourhood,
        blocks: &Blocks,
        clock: &Clock,
    ) -> (ChunkStack, Heightmaps) {
        let mut chunks = ChunkStack::default();
        let mut heights = Heightmaps::default();
        for pass in [Pass::Terrain, Pass::TerrainLate, Pass::Vegetation] {
            let access = ChunkAccess::Unpublished(&mut chunks);
            clock.time(pass, || {
                self.run(pass, access, &mut heights, around, blocks)
            });
        }
        (chunks, heights)
    }

    /// Runs one pass for the centre column.
    pub fn run<'a>(
        &'a mut self,
        pass: Pass,
        chunks: ChunkAccess<'a>,
        heights: &'a mut Heightmaps,
        around: Neighbourhood<'a>,
        blocks: &'a Blocks,
    ) {
        let mut site = Site {
            chunks,
            heights,
            around,
            blocks,
        };
        match pass {
            Pass::Terrain => self.terrain.generate(&mut site),
            Pass::TerrainLate => self.caves.generate(&mut site),
            Pass::Vegetation => {
                self.vegetation.generate(&mut site);
                self.mods.generate(&mut site);
            }
            Pass::Light => self.lighter.light(around, blocks),
        }
    }
}
