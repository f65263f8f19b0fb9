//! Runs the mods' generation passes.

use std::sync::Arc;

use world_mod_api::{Block, Column, Pos, Shape, host};
use xxhash_rust::xxh3::xxh3_64;

use super::land::{Lands, ModLand, land_by_field};
use super::ore::Ore;
use super::scatter::Scatter;
use super::shapes::Bounds;
use super::{Mods, guarded};
use crate::blocks::{AIR, layer_of};
use crate::chunk::LayerKind;
use crate::error::{Error, Result};
use crate::generation::Site;
use crate::pos::{BlockPos, ColumnPos, HEIGHT, InColumn, SIZE};
use crate::random::Random;

/// What a pass does. Those from data stay data, which a later mod can change.
pub enum Work {
    Code(host::Pass),
    Ore(Ore),
    Scatter(Scatter),
}

pub struct ModPass {
    pub owner: &'static str,
    pub name: String,
    purpose: u64,
    pub work: Work,
}

/// Picks a pass's random streams. It comes from the names, so other mods make no difference.
pub fn purpose_of(owner: &str, name: &str) -> u64 {
    xxh3_64(format!("{owner}:{name}").as_bytes())
}

impl ModPass {
    pub fn new(owner: &'static str, name: &str, work: Work) -> Self {
        Self {
            owner,
            name: name.to_owned(),
            purpose: purpose_of(owner, name),
            work,
        }
    }

    fn run(&self, lands: &Lands, site: &mut Site) -> Result<()> {
        let ColumnPos { x, z } = site.pos();
        let land = ModLand {
            all: lands,
            blocks: site.blocks,
            owner: self.owner,
        };
        let mut column = ColumnView {
            site,
            land,
            purpose: self.purpose,
        };
        let mut random = column.neighbour_random(0, 0);
        let task = || format!("the pass `{}` on column {x} {z}", self.name);
        let outcome = guarded(self.owner, task, || {
            match &self.work {
                Work::Code(run) => return run(&mut column, &mut random),
                Work::Ore(ore) => ore.generate(&mut column),
                Work::Scatter(scatter) => scatter.generate(&mut column),
            }
            Ok(())
        })?;
        outcome.map_err(|problem| Error::of_mod(self.owner, format!("{problem}, in {}", task())))
    }
}

/// One worker's view of the mods' passes.
#[derive(Default)]
pub struct ModPasses {
    loaded: Option<(Arc<Lands>, Arc<[ModPass]>)>,
    failure: Option<Error>,
}

impl ModPasses {
    pub fn new(mods: &Mods) -> Self {
        Self {
            loaded: Some((Arc::clone(&mods.lands), Arc::clone(&mods.passes))),
            failure: None,
        }
    }

    pub fn generate(&mut self, site: &mut Site) {
        if let Some((lands, passes)) = &self.loaded {
            self.failure = passes
                .iter()
                .try_for_each(|pass| pass.run(lands, site))
                .err();
        }
    }

    /// Fails if a pass failed on the last column, which must then be thrown away.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// A column as one pass of a mod sees it. It keeps the heightmaps and the light right.
struct ColumnView<'a, 'site> {
    site: &'a mut Site<'site>,
    land: ModLand<'a>,
    purpose: u64,
}

land_by_field!(ColumnView<'_, '_>);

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

    fn draw(&mut self, shape: Shape) {
        let (land, corner) = (self.land, self.corner());
        let span =
            |start: i32, length: usize| i64::from(start)..=i64::from(start) + length as i64 - 1;
        let clip = Bounds([span(corner.x, SIZE), span(0, HEIGHT), span(corner.z, SIZE)]);
        land.draw(shape, corner, &clip, |pos, block| {
            let pos = Pos::new(pos.x - corner.x, pos.y, pos.z - corner.z);
            // Clearing a site mostly meets air that is air already.
            if block != Block::AIR || self.get(pos) != Some(Block::AIR) {
                self.set(pos, block);
            }
        });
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
            self.land.all.seed,
            self.purpose,
            x.wrapping_add(dx),
            z.wrapping_add(dz),
        )
    }
}
