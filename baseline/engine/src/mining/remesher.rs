//! Threads that mesh cells after they change.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::{Mutex, RwLock};

use super::cell::Cell;

/// A handle on the threads, which end when it is dropped.
pub struct Remesher {
    /// Weak, so that only a running job keeps its cell loaded, and a waiting one does not.
    queue: Sender<Weak<Cell>>,
}

impl Remesher {
    pub fn start(threads: usize, jobs: &Arc<RwLock<()>>) -> Self {
        let (queue, waiting) = mpsc::channel();
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..threads {
            let (waiting, jobs) = (Arc::clone(&waiting), Arc::clone(jobs));
            thread::spawn(move || work(&waiting, &jobs));
        }
        Self { queue }
    }

    pub fn enqueue(&self, cell: &Arc<Cell>) {
        if !cell.queued.swap(true, Ordering::AcqRel) {
            // Should the threads be gone, the cell is meshed when its mesh is asked for.
            let _ = self.queue.send(Arc::downgrade(cell));
        }
    }
}

fn work(waiting: &Mutex<Receiver<Weak<Cell>>>, jobs: &RwLock<()>) {
    loop {
        let Ok(cell) = waiting.lock().recv() else {
            return;
        };
        let _job = jobs.read();
        if let Some(cell) = cell.upgrade() {
            cell.queued.store(false, Ordering::Release);
            cell.mesh();
        }
    }
}
