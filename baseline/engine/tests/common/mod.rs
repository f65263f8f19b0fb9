//! Shorthands for the tests.

use std::num::NonZeroUsize;

use tempfile::TempDir;
use world_engine::{DEFAULT_SEED, Options, World};

pub fn open(folder: &TempDir) -> World {
    open_with(folder, DEFAULT_SEED, 2)
}

pub fn open_with(folder: &TempDir, seed: i64, threads: usize) -> World {
    let options = Options {
        seed: Some(seed),
        threads: NonZeroUsize::new(threads),
        ..Options::default()
    };
    World::open(folder.path(), &options).unwrap()
}

pub fn pregen(world: &World, radius: u32) -> usize {
    world.pregen(radius, |_| {}).unwrap()
}
