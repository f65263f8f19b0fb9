//! The buffered path against the baseline's code, and its known faults.

use tempfile::tempdir;

use super::batch::CellBatch;
use super::rows::{Strip, for_each_strip};
use super::*;
use crate::DEFAULT_SEED;
use crate::blocks::{AIR, BASALT, GRANITE, WATER};
use crate::chunk::{AbsentChunk, ChunkData, Layer, Pass, Subchunk};
use crate::generation::Worker;
use crate::generation::caves::trace::trace;
use crate::pos::{ColumnPos, InColumn, LocalPos, VOLUME};
use crate::random::Random;
use crate::stratum::testing::{Plot, baseline_worker, lava_column, open_world, sorted};

/// The cells `x` = 0 and 1 of the first row on level 5.
const STRIP: Strip = Strip {
    y: 5,
    z: 0,
    rows: [0b11, 0, 0, 0, 0, 0, 0, 0],
};

fn batch() -> CellBatch {
    let mut batch = CellBatch::default();
    batch.add(&STRIP);
    batch
}

/// The blocks of the two cells in [`STRIP`], and of the one beside them.
fn blocks_in(chunk: &dyn ChunkData) -> [BlockId; 3] {
    [0, 1, 2].map(|x| chunk.get(LayerKind::Blocks, LocalPos::new(x, STRIP.y, 0)))
}

fn solid_basalt() -> Subchunk {
    let mut chunk = Subchunk::default();
    *chunk.layer_mut(LayerKind::Blocks) = Layer::pack(&[BASALT; VOLUME]);
    chunk
}

fn assert_carves_like_the_baseline(
    worker: &mut Worker,
    seed: i64,
    columns: impl IntoIterator<Item = ColumnPos>,
) {
    let mut baseline = baseline_worker(seed);
    for pos in columns {
        let carve = |worker: &mut Worker| Plot::with_terrain(pos, worker).carved_by(worker);
        let (ours, theirs) = (carve(worker), carve(&mut baseline));
        assert!(ours.contents() == theirs.contents(), "seed {seed}, {pos:?}");
    }
}

#[test]
fn the_version_names_the_layer() {
    assert!(crate::version_lines().concat().contains("caves"));
}

#[test]
fn the_hash_is_the_baselines_on_any_seed_and_thread_count() {
    // From the unpatched engine: `--seed N --run "/pregen 3" --run /hash`.
    let known = [
        (DEFAULT_SEED, 1, "5497cf6fc7f723b86607e7eeb88e4c95"),
        (-5, 3, "644bea7e7424ed8a7c2ec703425a2101"),
        (42, 6, "2b7a99dcd96a3f842b4af94c3fd61e3f"),
    ];
    for (seed, threads, hash) in known {
        let folder = tempdir().unwrap();
        let world = open_world(&folder, seed, threads);
        world.pregen(3, |_| {}).unwrap();
        assert_eq!(world.hash().unwrap().to_string(), hash, "seed {seed}");
    }
}

#[test]
fn scattered_columns_come_out_as_the_baseline_carves_them() {
    for seed in [0, 7, i64::MIN] {
        let mut random = Random::at(seed, 0, 0, 0);
        let mut anywhere = || random.below(2000) as i32 - 1000;
        let columns: Vec<_> = (0..50).map(|_| (anywhere(), anywhere())).collect();
        let columns = columns.into_iter().map(|(x, z)| ColumnPos::new(x, z));
        assert_carves_like_the_baseline(&mut Worker::new(seed), seed, columns);
    }
}

#[test]
fn strips_hold_exactly_the_baselines_cells() {
    let mut random = Random::at(1, 0, 0, 0);
    for round in 0..3000 {
        // Half are on a grid of half blocks, which puts many cells exactly on the surface.
        let mut number = |range| match random.float(range) {
            number if round % 2 == 0 => (2.0 * number).round() / 2.0,
            number => number,
        };
        let ellipsoid = Ellipsoid {
            x: number(-8.0..40.0),
            y: number(-4.0..260.0),
            z: number(-8.0..40.0),
            radius: number(1.0..12.0),
            half_height: number(1.0..8.0),
        };
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        ellipsoid.for_each_cell(|at| theirs.push(at.index()));
        if let Some(bounds) = ellipsoid.bounds() {
            for_each_strip(ellipsoid, &bounds, |strip| {
                strip.for_each_cell(|at| ours.push(at.index()));
            });
        }
        assert!(sorted(ours) == theirs, "{ellipsoid:?}");
    }
}

#[test]
fn lava_survives_the_flush_that_allocates_its_subchunks_blocks() {
    let mut workers = [Worker::new(DEFAULT_SEED), baseline_worker(DEFAULT_SEED)];
    let [ours, theirs] = workers.each_mut().map(|worker| {
        worker.caves.fill = GRANITE;
        Plot::empty(lava_column()).carved_by(worker)
    });
    assert!(ours.has_lava());
    assert!(ours.contents() == theirs.contents());
}

#[test]
fn a_batch_gives_a_layer_its_first_palette() {
    let mut chunk = Subchunk::default();
    chunk.fill_unlocked(&batch(), GRANITE);
    assert_eq!(blocks_in(&chunk), [GRANITE, GRANITE, AIR]);
    assert!(!chunk.layer_mut(LayerKind::Fluids).is_allocated());
    assert!(!chunk.layer_mut(LayerKind::Light).is_allocated());
}

#[test]
fn air_can_be_the_first_value_that_a_batch_writes() {
    let mut empty = Subchunk::default();
    empty.fill_unlocked(&batch(), AIR);
    assert!(!empty.layer_mut(LayerKind::Blocks).is_allocated());

    let mut rock = solid_basalt();
    rock.fill_unlocked(&batch(), AIR);
    assert_eq!(blocks_in(&rock), [AIR, AIR, BASALT]);
}

#[test]
fn every_kind_of_chunk_takes_a_batch_and_keeps_the_rest() {
    let (mut present, mut absent) = (solid_basalt(), AbsentChunk);
    let corner = LocalPos::new(0, 0, 0);
    present.set(LayerKind::Fluids, corner, WATER);
    present.set(LayerKind::Light, corner, 9);
    for chunk in [&mut present as &mut dyn ChunkData, &mut absent] {
        chunk.fill_unlocked(&batch(), GRANITE);
    }
    assert_eq!(blocks_in(&absent), [AIR; 3]);
    assert_eq!(blocks_in(&present), [GRANITE, GRANITE, BASALT]);
    let kept = LayerKind::ALL.map(|kind| present.get(kind, corner));
    assert_eq!(kept, [BASALT, WATER, 9]);
}

#[test]
fn a_buffer_is_flushed_once() {
    let mut buffer = CarveBuffer::default();
    let mut plot = Plot::empty(ColumnPos::ORIGIN);
    buffer.record(&STRIP);
    for block in [GRANITE, BASALT] {
        plot.with_site(|site| buffer.flush(&mut site.chunks, block));
    }
    let blocks = blocks_in(&plot.chunks.subchunks[0]);
    assert_eq!(blocks, [GRANITE, GRANITE, AIR]);
}

#[test]
fn nothing_leaks_into_the_next_column() {
    let columns = lava_column().square(2);
    assert_carves_like_the_baseline(&mut Worker::new(DEFAULT_SEED), DEFAULT_SEED, columns);
}

#[test]
fn heightmaps_follow_a_cave_that_breaks_the_surface() {
    let mut plot = Plot::with_terrain(ColumnPos::ORIGIN, &mut Worker::new(DEFAULT_SEED));
    plot.chunks.replace(LayerKind::Fluids, &[]);
    let ground = plot.heights.ground[16][16];
    let pit = Ellipsoid {
        x: 16.0,
        y: ground.into(),
        z: 16.0,
        radius: 3.5,
        half_height: 3.5,
    };
    let mut cutter = Cutter::default();
    plot.with_site(|site| {
        cutter.begin(site);
        cutter.cut(site, pit);
        cutter.finish(site, AIR);
    });
    assert_eq!(plot.heights.ground[16][16], ground - 4);
}

#[test]
fn a_copy_of_a_generator_has_buffers_of_its_own() {
    let mut original = Worker::new(DEFAULT_SEED);
    let buffer = &mut original.caves.carver.as_mut().unwrap().cutter.buffer;
    buffer.record(&Strip { y: 0, ..STRIP });

    let mut copy = Worker::new(DEFAULT_SEED);
    copy.caves = original.caves.clone();
    assert_carves_like_the_baseline(&mut copy, DEFAULT_SEED, [ColumnPos::ORIGIN]);
    // No cave reaches the bedrock, so this hole is the one that the original still held.
    let plot = Plot::with_terrain(ColumnPos::ORIGIN, &mut original).carved_by(&mut original);
    let corner = InColumn::new(0, 0, 0);
    assert_eq!(plot.chunks.get(LayerKind::Blocks, corner), AIR);
}

#[test]
fn the_cache_stays_right_and_allocates_nothing_as_it_evicts() {
    let mut cache = TunnelCache::new(3);
    let mut cached = Vec::with_capacity(10_000);
    let mut check = |origin: ColumnPos| {
        let column = ColumnPos::new(origin.x + 1, origin.z);
        cached.clear();
        let allocations = allocation_counter::measure(|| {
            cache.for_each_near(origin, column, |ellipsoid| cached.push(ellipsoid));
        });
        assert_eq!(allocations.count_total, 0);
        cached.retain(|ellipsoid| ellipsoid.bounds().is_some());

        let mut traced = Vec::new();
        trace(3, origin, &mut traced);
        let traced = traced.iter().map(|cave| cave.seen_from(origin, column));
        let expected = traced.filter(|ellipsoid| ellipsoid.bounds().is_some());
        assert!(expected.eq(cached.iter().copied()), "{origin:?}");
    };
    // The long row evicts the runs of the square, whose other rows keep their slots.
    ColumnPos::ORIGIN.square(4).for_each(&mut check);
    (0..4000).for_each(|x| check(ColumnPos::new(x, 0)));
    ColumnPos::ORIGIN.square(4).for_each(&mut check);
}

#[test]
fn a_warm_worker_allocates_nothing_of_its_own() {
    let mut worker = Worker::new(DEFAULT_SEED);
    let mut dry_columns = 0;
    for pos in (0..80).map(|n| ColumnPos::new(7 * n, -3 * n)) {
        // What a column stores is not the worker's, so its palettes get their air beforehand.
        let mut plot = Plot::with_terrain(pos, &mut worker);
        for subchunk in &mut plot.chunks.subchunks {
            subchunk.layer_mut(LayerKind::Blocks).index_of(AIR);
        }
        let allocations = allocation_counter::measure(|| plot.run(Pass::TerrainLate, &mut worker));
        if plot.has_lava() {
            // Its fluids layer, and the light updates of up to nine map chunks.
            assert!(allocations.count_total < 100, "{allocations:?}");
        } else {
            assert_eq!(allocations.count_total, 0, "{pos:?}");
            dry_columns += 1;
        }
    }
    assert!(dry_columns > 20, "{dry_columns}");
}
