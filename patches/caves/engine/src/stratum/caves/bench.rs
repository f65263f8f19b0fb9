//! What each technique contributes to the cave pass. `scripts/bench/engine.sh` runs this.

use std::time::{Duration, Instant};

use super::*;
use crate::DEFAULT_SEED;
use crate::blocks::AIR;
use crate::generation::Worker;
use crate::generation::caves::carve::carve;
use crate::generation::caves::trace::trace;
use crate::pos::ColumnPos;
use crate::stratum::testing::Plot;

/// How the cells of an ellipsoid are tested and written.
#[derive(Clone, Copy, PartialEq)]
enum Cutting {
    BlockByBlock,
    /// Tested one by one, and written through the buffer.
    Buffered,
    RowMasks,
}

/// Each has a name, a way of cutting, and either the tunnel cache or none.
const VARIANTS: [(&str, Cutting, bool); 5] = [
    ("block by block", Cutting::BlockByBlock, false),
    ("buffer", Cutting::Buffered, false),
    ("buffer and row masks", Cutting::RowMasks, false),
    ("tunnel cache", Cutting::BlockByBlock, true),
    ("all three", Cutting::RowMasks, true),
];

fn run_pass(carver: &mut Carver, site: &mut Site, cutting: Cutting, is_cached: bool) {
    let (column, cutter) = (site.pos(), &mut carver.cutter);
    if cutting == Cutting::RowMasks {
        cutter.begin(site);
    }
    let mut cut = |ellipsoid| match cutting {
        Cutting::BlockByBlock => carve(site, ellipsoid, AIR),
        Cutting::Buffered => buffer_cell_by_cell(&mut cutter.buffer, site, ellipsoid),
        Cutting::RowMasks => cutter.cut(site, ellipsoid),
    };
    let mut traced = Vec::with_capacity(4096);
    for origin in column.square(RANGE) {
        if is_cached {
            carver.tunnels.for_each_near(origin, column, &mut cut);
        } else {
            trace(DEFAULT_SEED, origin, &mut traced);
            for ellipsoid in traced.drain(..) {
                cut(ellipsoid.seen_from(origin, column));
            }
        }
    }
    cutter.finish(site, AIR);
}

fn buffer_cell_by_cell(buffer: &mut CarveBuffer, site: &mut Site, ellipsoid: Ellipsoid) {
    let is_wet = |at| site.chunks.get(LayerKind::Fluids, at) != AIR;
    if ellipsoid.bounds().is_none() || ellipsoid.grown(FLUID_MARGIN).any_cell(is_wet) {
        return;
    }
    ellipsoid.for_each_cell(|at| {
        buffer.record_cell(at);
        if at.y < LAVA_LEVEL {
            site.chunks.set(LayerKind::Fluids, at, LAVA);
            site.schedule_light(at);
        }
    });
}

/// Prints the time of each variant, all on the same columns, which must come out the same.
fn compare(title: &str, columns: &[ColumnPos]) {
    let mut terrain = Worker::new(DEFAULT_SEED);
    let mut carvers = VARIANTS.map(|_| Carver::new(DEFAULT_SEED));
    let mut times = VARIANTS.map(|_| Duration::ZERO);
    for &pos in columns {
        let mut expected = None;
        for (index, (name, cutting, is_cached)) in VARIANTS.into_iter().enumerate() {
            let mut plot = Plot::with_terrain(pos, &mut terrain);
            let start = Instant::now();
            plot.with_site(|site| run_pass(&mut carvers[index], site, cutting, is_cached));
            times[index] += start.elapsed();
            let expected = expected.get_or_insert_with(|| plot.contents());
            assert!(plot.contents() == *expected, "{name} differs at {pos:?}");
        }
    }
    for ((name, ..), time) in VARIANTS.into_iter().zip(times) {
        let micros = time.as_secs_f64() * 1e6 / columns.len() as f64;
        let ratio = times[0].div_duration_f64(time);
        println!("| {title} | {name} | {micros:.0} | {ratio:.2} |");
    }
}

#[test]
#[ignore = "a benchmark"]
fn cave_techniques() {
    println!("| columns | technique | µs per column | times as fast |\n|---|---|--:|--:|");
    let tiles = (0..4).flat_map(|tile| ColumnPos::new(17 * tile, 0).square(8));
    compare("4 tiles of 17 × 17", &Vec::from_iter(tiles));
    let scattered = (0..400).map(|n| ColumnPos::new(n % 20 * 13, n / 20 * 13));
    compare("400 scattered", &Vec::from_iter(scattered));
}
