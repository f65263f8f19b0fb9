//! What the mods of one world see of it without reading a column.

use fastnoise_lite::FastNoiseLite;
use world_mod_api::{Block, Land, host};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::block_table::Names;
use super::shapes::Blueprint;
use crate::blocks::Blocks;
use crate::generation::Landscape;

/// Shared by all threads.
pub struct Lands {
    pub seed: i64,
    pub landscape: Landscape,
    pub names: Names,
    pub structures: Vec<Blueprint>,
}

/// The land as one mod sees it.
#[derive(Clone, Copy)]
pub struct ModLand<'a> {
    pub all: &'a Lands,
    pub blocks: &'a Blocks,
    pub owner: &'static str,
}

impl Land for ModLand<'_> {
    fn terrain_height(&self, x: i32, z: i32) -> i32 {
        self.all.landscape.height(x, z) as i32
    }

    fn noise(&self, x: f64, y: f64, z: f64) -> f64 {
        let seed = xxh3_64_with_seed(self.owner.as_bytes(), self.all.seed as u64);
        let mut noise = FastNoiseLite::with_seed((seed >> 34) as i32);
        noise.set_frequency(Some(1.0));
        // It is 0 at every whole coordinate, which is where mods would look first.
        let [x, y, z] = [x + 0.317, y + 0.571, z + 0.839].map(|n| n.clamp(-1e8, 1e8));
        noise.get_noise_3d(x, y, z).into()
    }

    fn find_block(&self, name: &str) -> Option<Block> {
        self.all.names.find(self.owner, name).map(host::block)
    }

    fn block_name(&self, block: Block) -> &str {
        &self.blocks.kind(host::block_id(block)).name
    }
}

/// Implements [`Land`] for a type with a field `land`.
macro_rules! land_by_field {
    ($view:ty) => {
        impl world_mod_api::Land for $view {
            fn terrain_height(&self, x: i32, z: i32) -> i32 {
                self.land.terrain_height(x, z)
            }

            fn noise(&self, x: f64, y: f64, z: f64) -> f64 {
                self.land.noise(x, y, z)
            }

            fn find_block(&self, name: &str) -> Option<world_mod_api::Block> {
                self.land.find_block(name)
            }

            fn block_name(&self, block: world_mod_api::Block) -> &str {
                self.land.block_name(block)
            }
        }
    };
}
pub(super) use land_by_field;
