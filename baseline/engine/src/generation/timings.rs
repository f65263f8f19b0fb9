//! Where generation spends its time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::chunk::Pass;

/// The work of generation since the world was opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timings {
    /// Each pass's name and its time, summed over the workers.
    pub passes: Vec<(&'static str, Duration)>,
    /// Columns that were finished.
    pub columns: u64,
}

/// The counters behind [`Timings`], shared by the workers.
#[derive(Debug, Default)]
pub struct Clock {
    nanos: [AtomicU64; Pass::ALL.len()],
    columns: AtomicU64,
}

impl Clock {
    pub fn time<T>(&self, pass: Pass, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.counter(pass)
            .fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    pub fn count_column(&self) {
        self.columns.fetch_add(1, Relaxed);
    }

    pub fn read(&self) -> Timings {
        let time = |pass| Duration::from_nanos(self.counter(pass).load(Relaxed));
        Timings {
            passes: Pass::ALL.map(|pass| (pass.name(), time(pass))).into(),
            columns: self.columns.load(Relaxed),
        }
    }

    fn counter(&self, pass: Pass) -> &AtomicU64 {
        &self.nanos[pass as usize - 1]
    }
}
