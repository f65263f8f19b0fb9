//! The `dev-commands` layer: `/dev gencaves` without touching the generation workers.
//!
//! The command changes what its generator carves with, so it must never run on one that generation
//! uses. It writes to live chunks, so its batches are flushed under the layer's lock.

#[cfg(test)]
mod tests;

use parking_lot::{Mutex, MutexGuard};

use crate::generation::Worker;

/// The workers of the dev commands. They take no memory until the first command.
#[derive(Default)]
pub struct DevWorkers(Mutex<Vec<Worker>>);

impl DevWorkers {
    /// Waits for the command before. The first worker carves, and all of them relight.
    pub fn lock(&self, seed: i64, threads: usize) -> MutexGuard<'_, Vec<Worker>> {
        let mut workers = self.0.lock();
        workers.resize_with(threads, || Worker::new(seed));
        workers
    }
}
