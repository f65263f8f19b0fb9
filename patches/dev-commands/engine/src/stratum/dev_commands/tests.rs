//! `/dev gencaves` beside generation and readers.

use std::thread;

use tempfile::{TempDir, tempdir};

use crate::blocks::{AIR, Blocks, GRANITE};
use crate::chunk::{ChunkAccess, ChunkStack, Heightmaps, LayerKind, Pass};
use crate::generation::Worker;
use crate::pos::{BlockPos, ColumnPos};
use crate::stratum::testing::{
    Plot, around, baseline_worker, lava_column, open_world, wait_until_blocked_on,
};
use crate::{DEFAULT_SEED, World};

/// From the unpatched engine: `--run "/pregen 3" --run "/dev gencaves 2" --run /hash`.
const INVERTED: &str = "19d34461ad641b9f84af9bb931e9905c";

fn generated_world(folder: &TempDir) -> World {
    let world = open_world(folder, DEFAULT_SEED, 2);
    world.pregen(3, |_| {}).unwrap();
    world
}

/// Runs `check` while `/dev gencaves 2` is held up in the middle of its columns.
fn during_gencaves(world: &World, check: impl FnOnce()) {
    let origin = world.column(ColumnPos::ORIGIN).unwrap();
    thread::scope(|scope| {
        let obstacle = origin.map.heights.read();
        let command = scope.spawn(|| world.invert_caves(None, 2).unwrap());
        assert!(wait_until_blocked_on(&origin.map.heights, &command));
        check();
        drop(obstacle);
    });
}

#[test]
fn the_version_names_the_layer() {
    assert!(crate::version_lines().concat().contains("dev-commands"));
}

#[test]
fn generation_during_gencaves_carves_ordinary_caves() {
    let folder = tempdir().unwrap();
    let world = generated_world(&folder);
    let carve = |worker: &mut Worker| {
        let plot = Plot::with_terrain(lava_column(), worker).carved_by(worker);
        plot.contents()
    };
    let ordinary = carve(&mut baseline_worker(DEFAULT_SEED));
    during_gencaves(&world, || {
        let mut workers = world.workers.try_lock().expect("generation is free");
        assert!(workers.iter_mut().all(|worker| carve(worker) == ordinary));
    });
}

#[test]
fn a_worker_copied_during_gencaves_is_not_inverted() {
    let folder = tempdir().unwrap();
    let world = generated_world(&folder);
    let mut copy = None;
    during_gencaves(&world, || {
        let workers = world.workers.try_lock().expect("generation is free");
        copy = Some(workers[0].caves.clone());
    });
    assert_eq!(copy.unwrap().fill, AIR);
}

#[test]
fn calls_take_turns_and_give_the_baselines_world() {
    let folder = tempdir().unwrap();
    let world = generated_world(&folder);
    thread::scope(|scope| {
        during_gencaves(&world, || {
            assert!(world.dev_workers.0.is_locked());
            scope.spawn(|| world.invert_caves(None, 2).unwrap());
        });
    });
    assert_eq!(world.hash().unwrap().to_string(), INVERTED);
}

#[test]
fn a_pregen_beside_gencaves_gives_the_same_world_as_one_after_it() {
    let folders = [tempdir().unwrap(), tempdir().unwrap()];
    let [beside, after] = folders.each_ref().map(|folder| {
        let world = open_world(folder, DEFAULT_SEED, 2);
        world.pregen(2, |_| {}).unwrap();
        world
    });
    thread::scope(|scope| {
        during_gencaves(&beside, || {
            let pregen = scope.spawn(|| beside.pregen(4, |_| {}).unwrap());
            while !beside.workers.is_locked() && !pregen.is_finished() {
                thread::yield_now();
            }
        });
    });
    after.invert_caves(None, 2).unwrap();
    after.pregen(4, |_| {}).unwrap();
    assert_eq!(beside.hash().unwrap(), after.hash().unwrap());
}

#[test]
fn a_live_chunk_does_not_change_under_its_reader() {
    let Plot { columns, .. } = Plot::empty(lava_column());
    let mut worker = Worker::new(DEFAULT_SEED);
    worker.caves.fill = GRANITE;
    let chunks = ChunkStack::default();
    let layer = chunks.subchunks[0].layer(LayerKind::Blocks);
    thread::scope(|scope| {
        let reader = layer.read();
        let carving = scope.spawn(|| {
            let (live, mut heights) = (ChunkAccess::Live(&chunks), Heightmaps::default());
            let (around, blocks) = (around(&columns), Blocks::built_in());
            worker.run(Pass::TerrainLate, live, &mut heights, around, &blocks);
        });
        assert!(wait_until_blocked_on(layer, &carving), "no lock was taken");
        assert!(!reader.is_allocated());
    });
    assert!(layer.read().palette.contains(&GRANITE));
}

#[test]
fn the_console_stands_at_the_origin() {
    for caller in [None, Some(BlockPos::new(5, 70, 5))] {
        let folder = tempdir().unwrap();
        let world = generated_world(&folder);
        assert_eq!(world.invert_caves(caller, 2).unwrap(), 13);
        assert_eq!(world.hash().unwrap().to_string(), INVERTED);
    }
}
