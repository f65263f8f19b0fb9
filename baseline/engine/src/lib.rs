//! A headless voxel world: generation, light, saves and pictures.
//!
//! Everything starts from a [`World`], which any number of threads may share.

mod blocks;
mod chunk;
mod error;
mod generation;
mod light;
mod mining;
mod mods;
mod panics;
mod parallel;
mod pos;
mod random;
mod store;
mod survey;
mod version;
mod world;

pub use error::{Error, Result};
pub use generation::Timings;
pub use mods::{Mod, ModCommand, with_mods_from};
pub use pos::BlockPos;
#[doc(hidden)]
pub use store::SaveStage;
pub use survey::{Closeup, Stats, WorldHash};
pub use version::version_lines;
pub use world::{Changes, DEFAULT_SEED, Options, Progress, Saved, World};
