//! A lock-free stack of immutable batches.
//!
//! It needs no memory reclamation, because no node is changed, unlinked or freed until the stack
//! is dropped. Each node knows its height, and a drain only raises the height up to which batches
//! count as taken. Drained batches therefore stay in memory until their column is unloaded.

use std::marker::PhantomData;
use std::{iter, ptr};

// The loom tests compile this file with loom's atomics.
use super::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// Batches that any number of threads push, drain and read at once.
#[derive(Debug)]
pub struct ConcurrentStack<T> {
    /// Null, or a node from `Box::into_raw` that lives as long as the stack.
    top: AtomicPtr<Node<T>>,
    /// The height of the highest batch that has been drained.
    drained: AtomicUsize,
    /// Threads hand batches over and share them, as they do through an `Arc`.
    batches: PhantomData<std::sync::Arc<T>>,
}

struct Node<T> {
    batch: T,
    /// 1 at the bottom.
    height: usize,
    below: *mut Node<T>,
}

impl<T> Default for ConcurrentStack<T> {
    fn default() -> Self {
        Self {
            top: AtomicPtr::new(ptr::null_mut()),
            drained: AtomicUsize::new(0),
            batches: PhantomData,
        }
    }
}

impl<T> ConcurrentStack<T> {
    pub fn push(&self, batch: T) {
        let node = Box::into_raw(Box::new(Node {
            batch,
            height: 0,
            below: ptr::null_mut(),
        }));
        let mut top = self.top.load(Ordering::Acquire);
        loop {
            // SAFETY: no other thread knows `node` until the exchange succeeds.
            unsafe {
                (*node).below = top;
                (*node).height = self.height_of(top) + 1;
            }
            let (published, seen) = (Ordering::Release, Ordering::Acquire);
            match self.top.compare_exchange(top, node, published, seen) {
                Ok(_) => return,
                Err(newer) => top = newer,
            }
        }
    }

    /// Takes the batches that no other drain has taken, newest first.
    pub fn drain(&self) -> impl Iterator<Item = &T> {
        let top = self.top.load(Ordering::Acquire);
        let floor = self
            .drained
            .fetch_max(self.height_of(top), Ordering::AcqRel);
        self.batches_above(floor, top)
    }

    /// The batches that are waiting now, newest first. Later pushes and drains do not affect it.
    pub fn snapshot(&self) -> impl Iterator<Item = &T> {
        let floor = self.drained.load(Ordering::Acquire);
        self.batches_above(floor, self.top.load(Ordering::Acquire))
    }

    fn batches_above(&self, floor: usize, top: *mut Node<T>) -> impl Iterator<Item = &T> {
        iter::successors(self.node(top), |node| self.node(node.below))
            .take_while(move |node| node.height > floor)
            .map(|node| &node.batch)
    }

    fn height_of(&self, node: *mut Node<T>) -> usize {
        self.node(node).map_or(0, |node| node.height)
    }

    /// `node` must have been loaded from `top` with `Acquire`, or lie below one that was.
    fn node(&self, node: *mut Node<T>) -> Option<&Node<T>> {
        // SAFETY: a published node is never written again, and is freed only by `drop`.
        unsafe { node.as_ref() }
    }
}

impl<T> Drop for ConcurrentStack<T> {
    fn drop(&mut self) {
        let mut next = self.top.load(Ordering::Acquire);
        while !next.is_null() {
            // SAFETY: each node came from `Box::into_raw`, is linked once, and has no reader left.
            next = unsafe { Box::from_raw(next) }.below;
        }
    }
}
