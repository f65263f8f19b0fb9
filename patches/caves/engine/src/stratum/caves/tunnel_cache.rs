//! The tunnels of recently used origins, in a fixed amount of memory.
//!
//! Tunnels are kept as they were traced, relative to their origin, so every column computes the
//! same coordinates from them as the baseline does.

use std::collections::VecDeque;
use std::ops::Range;

use crate::generation::caves::ellipsoid::Ellipsoid;
use crate::generation::caves::trace::trace;
use crate::pos::{ColumnPos, SIZE};

/// Origins wrap around a square of this side, which is wider than a tile with its range.
const SIDE: i32 = 32;
/// The ellipsoids that are ruled out together. A step is one block, so a run spans few columns.
const RUN_LENGTH: usize = 16;
/// About 2.6 MB: a little more than the tunnels of a full square need on average.
const MAX_RUNS: usize = 8192;
/// Room for the longest cave that is at all likely.
const TRACED_CAPACITY: usize = 8192;

pub struct TunnelCache {
    seed: i64,
    entries: Vec<Option<Entry>>,
    /// The runs of all entries, oldest first.
    runs: VecDeque<Run>,
    /// How many runs have been evicted: the number of the oldest that is left.
    evicted: u64,
    traced: Vec<Ellipsoid>,
}

/// The caves that start in one origin.
#[derive(Clone)]
struct Entry {
    origin: ColumnPos,
    /// The numbers of its runs.
    runs: Range<u64>,
    reach: Reach,
}

/// Consecutive ellipsoids of one origin.
struct Run {
    reach: Reach,
    length: usize,
    ellipsoids: [Ellipsoid; RUN_LENGTH],
}

/// A rectangle around some ellipsoids, as `[x, z]` in blocks from their origin's corner.
#[derive(Clone, Copy)]
struct Reach {
    low: [f32; 2],
    high: [f32; 2],
}

impl Reach {
    fn around(ellipsoids: &[Ellipsoid]) -> Self {
        let (mut low, mut high) = ([f32::INFINITY; 2], [f32::NEG_INFINITY; 2]);
        for ellipsoid in ellipsoids {
            // The extra block is far more than rounding can add when a column shifts it.
            let radius = ellipsoid.radius + 1.0;
            for (axis, centre) in [ellipsoid.x, ellipsoid.z].into_iter().enumerate() {
                low[axis] = low[axis].min(centre - radius);
                high[axis] = high[axis].max(centre + radius);
            }
        }
        Self { low, high }
    }

    fn meets_column_at(self, corner: [f32; 2]) -> bool {
        (0..2).all(|axis| {
            self.high[axis] >= corner[axis] && self.low[axis] < corner[axis] + SIZE as f32
        })
    }
}

impl TunnelCache {
    pub fn new(seed: i64) -> Self {
        Self {
            seed,
            entries: vec![None; (SIDE * SIDE) as usize],
            runs: VecDeque::with_capacity(MAX_RUNS),
            evicted: 0,
            traced: Vec::with_capacity(TRACED_CAPACITY),
        }
    }

    pub fn seed(&self) -> i64 {
        self.seed
    }

    /// Visits the ellipsoids of `origin` that may reach `column`, in order and measured from it.
    pub fn for_each_near(
        &mut self,
        origin: ColumnPos,
        column: ColumnPos,
        mut visit: impl FnMut(Ellipsoid),
    ) {
        let entry = self.entry(origin);
        let corner = [column.x - origin.x, column.z - origin.z].map(|n| (n * SIZE as i32) as f32);
        if !entry.reach.meets_column_at(corner) {
            return;
        }
        for number in entry.runs {
            let run = &self.runs[(number - self.evicted) as usize];
            if run.reach.meets_column_at(corner) {
                for ellipsoid in &run.ellipsoids[..run.length] {
                    visit(ellipsoid.seen_from(origin, column));
                }
            }
        }
    }

    fn entry(&mut self, origin: ColumnPos) -> Entry {
        let slot = (origin.z.rem_euclid(SIDE) * SIDE + origin.x.rem_euclid(SIDE)) as usize;
        if let Some(entry) = &self.entries[slot]
            && entry.origin == origin
            && (entry.runs.is_empty() || entry.runs.start >= self.evicted)
        {
            return entry.clone();
        }
        let entry = self.trace(origin);
        self.entries[slot] = Some(entry.clone());
        entry
    }

    fn trace(&mut self, origin: ColumnPos) -> Entry {
        self.traced.clear();
        trace(self.seed, origin, &mut self.traced);
        let first = self.evicted + self.runs.len() as u64;
        for part in self.traced.chunks(RUN_LENGTH) {
            // Never a run of this origin, whose entry is about to be read.
            if self.runs.len() >= MAX_RUNS && self.evicted < first {
                self.runs.pop_front();
                self.evicted += 1;
            }
            let mut ellipsoids = [part[0]; RUN_LENGTH];
            ellipsoids[..part.len()].copy_from_slice(part);
            self.runs.push_back(Run {
                reach: Reach::around(part),
                length: part.len(),
                ellipsoids,
            });
        }
        Entry {
            origin,
            runs: first..self.evicted + self.runs.len() as u64,
            reach: Reach::around(&self.traced),
        }
    }
}
