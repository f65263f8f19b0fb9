//! Saves that are damaged, or in use.

mod common;

use std::fs;

use common::{open, pregen};
use tempfile::tempdir;
use world_engine::{Error, Options, World};

#[test]
fn damage_is_reported_or_harmless_and_the_file_is_left_alone() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    pregen(&world, 0);
    world.save().unwrap();
    let hash = world.hash().unwrap();
    drop(world);

    let path = folder.path().join("world.redb");
    let whole = fs::read(&path).unwrap();
    let cuts = [0, 5, 400, 4096, whole.len() / 2].map(|length| whole[..length].to_vec());
    let offsets = (0..320).step_by(7).chain((0..whole.len()).step_by(2049));
    let flips = offsets.map(|offset| {
        let mut bytes = whole.clone();
        bytes[offset] ^= 0xa5;
        bytes
    });

    let mut refused = 0;
    for bytes in cuts.into_iter().chain(flips) {
        fs::write(&path, &bytes).unwrap();
        match World::open(folder.path(), &Options::default()) {
            Ok(world) => assert_eq!(world.hash().unwrap(), hash),
            Err(error) => {
                assert!(matches!(error, Error::Damaged { .. }), "{error}");
                assert!(fs::read(&path).unwrap() == bytes, "written to: {error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn a_world_opens_once_at_a_time() {
    let folder = tempdir().unwrap();
    let _first = open(&folder);
    let second = World::open(folder.path(), &Options::default());
    assert!(matches!(second, Err(Error::InUse(_))));
}

#[test]
fn only_changes_are_saved() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    pregen(&world, 0);
    assert!(world.save().unwrap().columns >= 9);
    assert_eq!(world.save().unwrap().columns, 0);
}
