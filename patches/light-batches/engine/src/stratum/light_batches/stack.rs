//! A lock-free stack of immutable batches, which frees them once they are drained.
//!
//! A drain unlinks all batches at once, but a snapshot that began earlier may still be reading them.
//! So snapshots are counted. A drain that finds none frees its batches. Otherwise it leaves them on a
//! second list, and the last snapshot to end frees them. Nobody ever waits.

use std::mem::ManuallyDrop;

// The loom tests compile this file with loom's atomics.
use super::atomic::{AtomicUsize, Ordering};
use super::list::{List, Taken};

/// Batches that any number of threads push, drain and read at once.
#[derive(Debug)]
pub struct ConcurrentStack<T> {
    waiting: List<T>,
    /// What was drained while a snapshot was being read.
    retired: List<Taken<T>>,
    /// The snapshots that are being read.
    readers: AtomicUsize,
}

impl<T> Default for ConcurrentStack<T> {
    fn default() -> Self {
        Self {
            waiting: List::default(),
            retired: List::default(),
            readers: AtomicUsize::new(0),
        }
    }
}

impl<T> ConcurrentStack<T> {
    pub fn push(&self, batch: T) {
        self.waiting.push(batch);
    }

    /// Shows `read` the batches that no other drain has taken, newest first, and frees them.
    pub fn drain(&self, read: impl FnMut(&T)) {
        // Should `read` panic, the batches are leaked, and not freed under a snapshot.
        let drained = ManuallyDrop::new(self.waiting.take());
        drained.items().for_each(read);
        let drained = ManuallyDrop::into_inner(drained);
        if self.has_readers() {
            self.retired.push(drained);
            self.free_retired();
        } else {
            drop(drained);
        }
    }

    /// Shows `read` the batches that are waiting now, newest first. Later pushes and drains do not affect it.
    pub fn snapshot(&self, read: impl FnMut(&T)) {
        self.readers.fetch_add(1, Ordering::AcqRel);
        // SAFETY: while this reader is counted, no batch that it could have reached is freed.
        unsafe { self.waiting.peek() }.for_each(read);
        if self.readers.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.free_retired();
        }
    }

    /// If this is false, nobody reads the batches that were unlinked before the call, and nobody will.
    ///
    /// It writes where a load might seem enough. That way a snapshot which starts later is ordered
    /// after the unlinking, and cannot find the old top.
    fn has_readers(&self) -> bool {
        self.readers.fetch_add(0, Ordering::AcqRel) > 0
    }

    /// Frees the retired batches, or leaves them to a snapshot that has not ended yet.
    fn free_retired(&self) {
        loop {
            let retired = self.retired.take();
            if retired.is_empty() || !self.has_readers() {
                return drop(retired);
            }
            retired.for_each(|drained| self.retired.push(drained));
            // The last snapshot may have ended while they were off the list, and found it empty.
            if self.has_readers() {
                return;
            }
        }
    }
}
