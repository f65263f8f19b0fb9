//! Runs the mods' generation passes.

use std::sync::Arc;

use world_mod_api::{Block, Column, Pos, host};
use xxhash_rust::xxh3::xxh3_64;

use super::{Mods, guarded};
use crate::blocks::{AIR, layer_of};
use crate::chunk::LayerKind;
use crate::error::{Error, Result};
use crate::generation::Site;
use crate::pos::{BlockPos, ColumnPos, InColumn};
use crate::random::Random;

pub struct ModPass {
    pub owner: &'static str,
    pub name: String,
    /// Picks its random streams. It comes from the names, so other mods make no difference.
    purpose: u64,
    run: host::Pass,
}

impl ModPass {
    pub fn new(owner: &'static str, name: &str, run: host::Pass) -> Self {
        Self {
            owner,
            name: name.to_owned(),
            purpose: xxh3_64(format!("{owner}:{name}").as_bytes()),
            run,
        }
    }
}

/// One worker's view of the mods' passes.
#[derive(Default)]
pub struct ModPasses {
    seed: i64,
    passes: Vec<Arc<ModPass>>,
    failure: Option<Error>,
}

impl ModPasses {
    pub fn new(seed: i64, mods: &Mods) -> Self {
        Self {
            seed,
            passes: mods.passes.clone(),
            failure: None,
        }
    }

    pub fn generate(&mut self, site: &mut Site) {
        let ColumnPos { x, z } = site.pos();
        let run = |pass: &Arc<ModPass>| {
            let (seed, purpose) = (self.seed, pass.purpose);
            let mut column = ColumnView {
                site,
                seed,
                purpose,
            };
            let mut random = column.neighbour_random(0, 0);
            let task = || format!("the pass `{}` on column {x} {z}", pass.name);
            guarded(pass.owner, task, || (pass.run)(&mut column, &mut random))
        };
        self.failure = self.passes.iter().try_for_each(run).err();
    }

    /// Fails if a pass panicked on the last column, which must then be thrown away.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// A column as one pass of a mod sees it. It keeps the heightmaps and the light right.
struct ColumnView<'a, 'site> {
    site: &'a mut Site<'site>,
    seed: i64,
    purpose: u64,
}

fn inside(pos: Pos) -> Option<InColumn> {
    ColumnPos::ORIGIN.locate(BlockPos::from(pos))
}

impl Column for ColumnView<'_, '_> {
    fn corner(&self) -> Pos {
        self.site.pos().corner().into()
    }

    fn get(&mut self, pos: Pos) -> Option<Block> {
        let at = inside(pos)?;
        Some(host::block(
            match self.site.chunks.get(LayerKind::Fluids, at) {
                AIR => self.site.chunks.get(LayerKind::Blocks, at),
                fluid => fluid,
            },
        ))
    }

    fn set(&mut self, pos: Pos, block: Block) {
        let Some(at) = inside(pos) else {
            return;
        };
        let (site, id) = (&mut *self.site, host::block_id(block));
        for layer in [LayerKind::Blocks, LayerKind::Fluids] {
            site.chunks
                .set(layer, at, if layer == layer_of(id) { id } else { AIR });
        }
        if site.blocks.kind(id).glow > 0 {
            site.schedule_light(at);
        }
        // Up to the new block, then down again if that is no ground or is air.
        for heights in [&mut site.heights.ground, &mut site.heights.surface] {
            heights[at.z][at.x] = heights[at.z][at.x].max(at.y as u8);
        }
        site.lower_heights_at(at.x, at.z);
    }

    fn is_solid(&mut self, pos: Pos) -> bool {
        inside(pos).is_some_and(|at| self.site.is_solid(at))
    }

    fn ground(&self, x: i32, z: i32) -> Option<i32> {
        let at = inside(Pos::new(x, 0, z))?;
        Some(self.site.heights.ground[at.z][at.x].into())
    }

    fn neighbour_random(&self, dx: i32, dz: i32) -> Random {
        let ColumnPos { x, z } = self.site.pos();
        Random::at(
            self.seed,
            self.purpose,
            x.wrapping_add(dx),
            z.wrapping_add(dz),
        )
    }
}
