//! `/dev gencaves` beside generation and readers.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;

use tempfile::{TempDir, tempdir};

use crate::blocks::{AIR, BASALT, Blocks, GRANITE, LIMESTONE, SOIL};
use crate::chunk::{ChunkAccess, ChunkStack, Heightmaps, Layer, LayerKind, Pass};
use crate::generation::Worker;
use crate::mining::tests::wait_until_blocked_on;
use crate::pos::{BlockPos, ColumnPos, LocalPos, SIZE, VOLUME, footprint};
use crate::stratum::testing::{AT_PAUSE, Plot, around, baseline_worker, lava_column, open_world};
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
fn a_reader_never_sees_a_block_of_half_written_planes() {
    // Basalt has the index 0b00 and granite 0b11. With one plane written, a cell reads as one of the others.
    let chunks = ChunkStack::default();
    chunks.replace(LayerKind::Blocks, &[BASALT; VOLUME]);
    let layer = chunks.subchunks[0].layer(LayerKind::Blocks);
    layer.write().index_of(SOIL);
    layer.write().index_of(LIMESTONE);

    let (pauses, paused) = mpsc::channel();
    let (resumes, resumed) = mpsc::channel();
    let (mut seen, mut pause_count) = (BTreeSet::new(), 0);
    let mut read = |layer: &Layer| {
        seen.extend(
            (0..SIZE)
                .flat_map(|y| footprint().map(move |(x, z)| layer.get(LocalPos::new(x, y, z)))),
        );
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            AT_PAUSE.set(Some(Box::new(move || {
                pauses.send(()).map(|()| resumed.recv()).map(drop).unwrap()
            })));
            let (Plot { columns, .. }, mut worker) =
                (Plot::empty(lava_column()), Worker::new(DEFAULT_SEED));
            worker.caves.fill = GRANITE;
            let (live, mut heights) = (ChunkAccess::Live(&chunks), Heightmaps::default());
            worker.run(
                Pass::TerrainLate,
                live,
                &mut heights,
                around(&columns),
                &Blocks::built_in(),
            );
            AT_PAUSE.take();
        });
        for () in paused {
            pause_count += 1;
            // A reader that is kept out here reads once the write is whole.
            if let Some(layer) = layer.try_read() {
                read(&layer);
            }
            resumes.send(()).unwrap();
        }
    });
    read(&layer.read());
    assert!(pause_count >= 2);
    assert_eq!(seen, BTreeSet::from([BASALT, GRANITE]));
}

#[test]
fn gencaves_keeps_the_lava_of_the_chunks_that_it_cleared() {
    let folder = tempdir().unwrap();
    let world = generated_world(&folder);
    let lava = world.stats().unwrap().lava;
    assert_eq!(world.invert_caves(None, 3).unwrap(), 29);
    assert!(lava > 0);
    assert_eq!(world.stats().unwrap().lava, lava);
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
