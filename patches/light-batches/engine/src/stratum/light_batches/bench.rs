//! The stack beside the baseline's mutex, with all threads on the same nine map chunks.
//! `scripts/bench/engine.sh` runs this.

use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;

use super::*;
use crate::pos::{ColumnPos, InColumn, footprint};
use crate::stratum::testing::around;

const PASSES: usize = 2_000;
const RUNS: usize = 7;

#[derive(Clone, Copy)]
enum Way {
    /// The baseline's code.
    LockEachSource,
    LockEachBatch,
    Stack,
}

/// Runs `PASSES` passes that each schedule `sources`, and gives the wall-clock µs for one.
fn time(way: Way, threads: usize, sources: &[BlockPos]) -> f64 {
    let columns: Vec<_> = ColumnPos::ORIGIN.square(1).map(Column::empty).collect();
    let lists: [Mutex<Vec<BlockPos>>; 9] = Default::default();
    let targets = || columns.iter().zip(&lists);
    let pass = |collector: &mut LightCollector| match way {
        Way::LockEachSource => {
            for &source in sources {
                for (column, list) in targets().filter(|(column, _)| column.is_in_reach_of(source))
                {
                    list.lock().push(source);
                    column.map.mark_modified();
                }
            }
        }
        Way::LockEachBatch => {
            for (column, list) in targets() {
                let batch: Vec<_> = sources
                    .iter()
                    .copied()
                    .filter(|&source| column.is_in_reach_of(source))
                    .collect();
                list.lock().extend(batch);
                column.map.mark_modified();
            }
        }
        Way::Stack => {
            sources.iter().for_each(|&source| collector.collect(source));
            collector.flush(around(&columns));
        }
    };
    let in_step = Barrier::new(threads);
    let start = Instant::now();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                let mut collector = LightCollector::default();
                in_step.wait();
                (0..PASSES / threads).for_each(|_| pass(&mut collector));
            });
        }
    });
    let elapsed = start.elapsed();

    let held: usize = targets()
        .map(|(column, list)| column.map.drain_light_updates().len() + list.lock().len())
        .sum();
    let reached = |&source: &BlockPos| {
        columns
            .iter()
            .filter(|column| column.is_in_reach_of(source))
            .count()
    };
    assert_eq!(held, PASSES * sources.iter().map(reached).sum::<usize>());
    elapsed.as_secs_f64() * 1e6 / PASSES as f64
}

#[test]
#[ignore = "a benchmark"]
fn light_contention() {
    println!(
        "| sources in a pass | threads | baseline, µs | mutex with batches, µs | stack, µs | baseline ÷ stack |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    // Some glowcaps, and a lake of lava.
    for count in [4, 400] {
        let places = footprint()
            .step_by(1024 / count + 1)
            .chain(footprint())
            .take(count);
        let sources: Vec<_> = places
            .map(|(x, z)| ColumnPos::ORIGIN.block(InColumn::new(x, 9, z)))
            .collect();
        for threads in [1, 2, 8] {
            let ways = [Way::LockEachSource, Way::LockEachBatch, Way::Stack];
            let runs: Vec<_> = (0..RUNS)
                .map(|_| ways.map(|way| time(way, threads, &sources)))
                .collect();
            let [each, batch, stack] = [0, 1, 2].map(|way| {
                let mut times: Vec<_> = runs.iter().map(|run| run[way]).collect();
                times.sort_by(f64::total_cmp);
                times[RUNS / 2]
            });
            println!(
                "| {count} | {threads} | {each:.2} | {batch:.2} | {stack:.2} | {:.2} |",
                each / stack
            );
        }
    }
}
