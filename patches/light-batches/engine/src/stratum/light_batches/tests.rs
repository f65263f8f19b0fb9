//! Light batches in the engine. `tests/stratum_loom.rs` has the stack's interleavings.

use std::sync::{Barrier, mpsc};
use std::thread;

use tempfile::{TempDir, tempdir};

use super::*;
use crate::blocks::{Blocks, GRANITE, LAVA};
use crate::chunk::{ChunkAccess, LayerKind, Pass};
use crate::generation::Worker;
use crate::mining::tests::set_block;
use crate::pos::{ColumnPos, InColumn, SIZE, footprint};
use crate::store::column_format;
use crate::stratum::testing::{AT_PAUSE, Plot, lava_column, open_world, sorted};
use crate::{DEFAULT_SEED, World, WorldHash};

const SOURCES: [BlockPos; 3] = [
    BlockPos::new(1, 2, 3),
    BlockPos::new(4, 5, 6),
    BlockPos::new(7, 8, 9),
];

fn column_with_a_batch_for_each_source() -> Column {
    let column = Column::empty(ColumnPos::ORIGIN);
    for source in SOURCES {
        schedule(&column, &[source]);
    }
    column
}

/// With one thread, so that the same worker meets every column again.
fn world_with_radius(folder: &TempDir, radius: u32) -> World {
    let world = open_world(folder, DEFAULT_SEED, 1);
    world.pregen(radius, |_| {}).unwrap();
    world
}

fn hash_after(radius: u32, commands: impl FnOnce(&World)) -> WorldHash {
    let folder = tempdir().unwrap();
    let world = world_with_radius(&folder, radius);
    commands(&world);
    world.hash().unwrap()
}

#[test]
fn the_version_names_the_layer() {
    assert!(crate::version_lines().concat().contains("light-batches"));
}

#[test]
fn lava_in_a_workers_first_column_arrives_as_one_batch() {
    let plot = Plot::empty(lava_column()).carved_by(&mut Worker::new(DEFAULT_SEED));
    let cells = (0..SIZE).flat_map(|y| footprint().map(move |(x, z)| InColumn::new(x, y, z)));
    let lava = cells.filter(|&at| plot.chunks.get(LayerKind::Fluids, at) == LAVA);
    let lava = sorted(lava.map(|at| lava_column().block(at)).collect());
    assert!(!lava.is_empty());

    for column in &plot.columns {
        let mut expected = lava.clone();
        expected.retain(|&source| column.is_in_reach_of(source));
        let mut batches = 0;
        column.map.light_updates.0.snapshot(|_| batches += 1);
        assert_eq!(batches, usize::from(!expected.is_empty()));
        assert_eq!(sorted(column.map.drain_light_updates()), expected);
    }
}

#[test]
fn caves_and_vegetation_of_neighbours_push_to_one_map_chunk_at_once() {
    let updates_after = |threads: usize| {
        let columns: Vec<_> = ColumnPos::ORIGIN.square(4).map(Column::empty).collect();
        let find = |pos| columns.iter().find(|column| column.pos == pos).unwrap();
        let in_step = Barrier::new(threads);
        let generate = |thread: usize| {
            let (mut worker, blocks) = (Worker::new(DEFAULT_SEED), Blocks::built_in());
            // The second thread is one pass behind, so its caves meet the first one's vegetation.
            (0..thread).for_each(|_| _ = in_step.wait());
            let positions = ColumnPos::ORIGIN.square(3).take(48);
            for pos in positions.skip(thread).step_by(threads) {
                let mut plot = Plot::with_terrain(pos, &mut worker);
                let neighbours: Vec<_> = pos.square(1).map(find).collect();
                let around = Neighbourhood {
                    columns: neighbours.try_into().unwrap(),
                };
                for pass in [Pass::TerrainLate, Pass::Vegetation] {
                    in_step.wait();
                    let chunks = ChunkAccess::Unpublished(&mut plot.chunks);
                    worker.run(pass, chunks, &mut plot.heights, around, &blocks);
                }
            }
            (thread + 1..threads).for_each(|_| _ = in_step.wait());
        };
        thread::scope(|scope| {
            for thread in 0..threads {
                scope.spawn(move || generate(thread));
            }
        });
        let drain = |column: &Column| sorted(column.map.drain_light_updates());
        let updates: Vec<_> = columns.iter().map(drain).collect();
        assert!(columns.iter().all(|column| drain(column).is_empty()));
        updates
    };
    let alone = updates_after(1);
    assert!(alone.concat().len() > 100);
    assert!(updates_after(2) == alone);
}

#[test]
fn a_drain_and_a_push_go_through_a_save_and_leave_its_snapshot_whole() {
    let late = BlockPos::new(9, 9, 9);
    for held_at in 0..SOURCES.len() {
        let column = column_with_a_batch_for_each_source();
        let ((pauses, paused), (resumes, resumed)) = (mpsc::channel(), mpsc::channel());
        let (saved, drained) = thread::scope(|scope| {
            let save = scope.spawn(|| {
                AT_PAUSE.set(Some(Box::new(move || {
                    pauses.send(()).map(|()| resumed.recv()).map(drop).unwrap()
                })));
                let saved = column.map.pending_light_updates();
                AT_PAUSE.take();
                saved
            });
            let mut drained = Vec::new();
            for (read, ()) in paused.iter().enumerate() {
                if read == held_at {
                    drained = column.map.drain_light_updates();
                    schedule(&column, &[late]);
                }
                resumes.send(()).unwrap();
            }
            (save.join().unwrap(), drained)
        });
        assert_eq!(sorted(saved), SOURCES, "held at source {held_at}");
        assert_eq!(sorted(drained), SOURCES);
        assert_eq!(column.map.drain_light_updates(), [late]);
    }
}

#[test]
fn relighting_again_and_again_keeps_no_memory() {
    let folder = tempdir().unwrap();
    let world = world_with_radius(&folder, 3);
    let relight = || set_block(&world, BlockPos::new(-28, 14, 44), GRANITE);
    relight();
    let allocated = allocation_counter::measure(|| (0..5).for_each(|_| relight()));
    assert!(world.stats().unwrap().lava > 0);
    assert_eq!(allocated.bytes_current, 0);
}

#[test]
fn a_save_stores_one_flat_list_and_takes_nothing_away() {
    let column = column_with_a_batch_for_each_source();
    let (pass, count) = ([0], [3, 0, 0, 0]);
    let expected = [&pass[..], &count, &[1, 2, 3, 4, 5, 6, 7, 8, 9]].concat();
    assert_eq!(column_format::encode(&column), expected);
    assert_eq!(sorted(column.map.drain_light_updates()), SOURCES);
}

#[test]
fn a_stored_list_moves_onto_the_stack() {
    let bytes = column_format::encode(&column_with_a_batch_for_each_source());
    let column = column_format::decode(ColumnPos::ORIGIN, &bytes).unwrap();
    assert_eq!(column.map.drain_light_updates(), SOURCES);
    assert_eq!(column.map.drain_light_updates(), []);
}

#[test]
fn light_reaches_columns_that_were_unloaded_and_reloaded() {
    let in_steps = hash_after(0, |world| {
        for radius in 1..=3 {
            world.unload().unwrap();
            world.pregen(radius, |_| {}).unwrap();
        }
    });
    assert_eq!(in_steps, hash_after(3, |_| {}));
}

#[test]
fn light_reaches_regenerated_columns() {
    let regenerated = hash_after(3, |world| _ = world.regenerate(3, |_| {}).unwrap());
    assert_eq!(regenerated, hash_after(3, |_| {}));
}

#[test]
fn a_second_gencaves_is_lit_like_the_first() {
    let invert = |world: &World| _ = world.invert_caves(None, 3).unwrap();
    let twice = hash_after(3, |world| {
        invert(world);
        world.unload().unwrap();
        invert(world);
    });
    assert_eq!(twice, hash_after(3, invert));
}
