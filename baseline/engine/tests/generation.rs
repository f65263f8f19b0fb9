//! The world depends on the seed alone.

mod common;

use std::thread;

use common::{open, open_with, pregen};
use tempfile::tempdir;
use world_engine::{BlockPos, Error};

#[test]
fn the_default_world_never_changes() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    assert_eq!(pregen(&world, 3), 29);
    assert_eq!(
        world.hash().unwrap().to_string(),
        "5497cf6fc7f723b86607e7eeb88e4c95"
    );
    let stats = world.stats().unwrap();
    assert!(stats.air_below_ground > 10_000, "{stats:?}");
    assert!(stats.lava > 100 && stats.lit > stats.lava, "{stats:?}");
}

#[test]
fn the_hash_follows_the_seed_and_not_the_threads() {
    let hash = |seed, threads| {
        let folder = tempdir().unwrap();
        let world = open_with(&folder, seed, threads);
        pregen(&world, 3);
        world.hash().unwrap()
    };
    assert_eq!(hash(-5, 1), hash(-5, 7));
    assert_eq!(hash(6, 2), hash(6, 3));
    assert_ne!(hash(-5, 2), hash(6, 2));
}

#[test]
fn an_area_split_over_runs_is_the_same_area() {
    let (whole, split) = (tempdir().unwrap(), tempdir().unwrap());
    for radius in [0, 1, 3, 4] {
        let world = open(&split);
        pregen(&world, radius);
        world.save().unwrap();
    }
    let world = open(&whole);
    pregen(&world, 4);
    assert_eq!(open(&split).hash().unwrap(), world.hash().unwrap());
}

#[test]
fn saves_beside_generation_change_nothing() {
    let (quiet, busy) = (tempdir().unwrap(), tempdir().unwrap());
    let world = open(&busy);
    thread::scope(|scope| {
        let generating = scope.spawn(|| pregen(&world, 4));
        while !generating.is_finished() {
            world.unload().unwrap();
        }
    });
    // No last save: whichever one came last must be a sound place to go on from.
    drop(world);
    let hashes = [open(&quiet), open(&busy)].map(|world| {
        pregen(&world, 5);
        world.hash().unwrap()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_large_area_is_unloaded_as_it_finishes_and_surveys_load_nothing() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    assert_eq!(pregen(&world, 10), 317);
    assert!(world.loaded_columns() < 100, "{}", world.loaded_columns());
    let hash = world.hash().unwrap();

    world.unload().unwrap();
    assert_eq!(world.hash().unwrap(), hash);
    assert_eq!(world.stats().unwrap().columns, 317);
    assert_eq!(pregen(&world, 10), 0);
    assert_eq!(world.loaded_columns(), 0);
    assert_eq!(world.timings().columns, 317);
}

#[test]
fn inverted_caves_are_repeatable_and_regeneration_undoes_them() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    assert!(matches!(
        world.invert_caves(None, 1),
        Err(Error::NotGenerated)
    ));
    pregen(&world, 4);
    let natural = world.hash().unwrap();
    world.unload().unwrap();

    assert_eq!(world.invert_caves(None, 2).unwrap(), 13);
    let inverted = world.hash().unwrap();
    assert_ne!(inverted, natural);
    let name = |x, y| world.block_name(BlockPos::new(x, y, 0)).unwrap();
    let mut names: Vec<_> = (-64..96)
        .flat_map(|x| (12..256).map(move |y| name(x, y)))
        .collect();
    names.sort_unstable();
    names.dedup();
    assert_eq!(names, ["air", "granite"]);

    world.unload().unwrap();
    assert_eq!(world.hash().unwrap(), inverted);
    world.invert_caves(None, 2).unwrap();
    assert_eq!(world.hash().unwrap(), inverted);

    world.regenerate(2, |_| {}).unwrap();
    world.unload().unwrap();
    assert_eq!(world.hash().unwrap(), natural);
}

#[test]
fn regeneration_at_the_edge_keeps_the_light_of_later_columns() {
    let folders = [tempdir().unwrap(), tempdir().unwrap()];
    let [plain, redone] = folders.each_ref().map(open);
    pregen(&redone, 2);
    redone.regenerate(2, |_| {}).unwrap();
    pregen(&redone, 4);
    pregen(&plain, 4);
    assert_eq!(plain.hash().unwrap(), redone.hash().unwrap());
}
