//! A lock-free list that threads push onto one by one, and take all at once.
//!
//! Nothing is ever popped from the shared list, so a push never reads a node, and it does not matter
//! if the top is freed and its address used again before the push lands. For the same reason links
//! are plain addresses: a pointer would remember the node that was freed.

use std::marker::PhantomData;
use std::{iter, ptr};

// The loom tests compile this file with loom's atomics.
use super::atomic::{AtomicUsize, Ordering};

const EMPTY: usize = 0;

struct Node<T> {
    item: T,
    below: usize,
}

fn node_at<T>(address: usize) -> *mut Node<T> {
    ptr::with_exposed_provenance_mut(address)
}

/// The items from the node at `top` down.
///
/// # Safety
/// Those nodes must have been published to this thread, and must not be freed during `'a`.
unsafe fn items_from<'a, T: 'a>(top: usize) -> impl Iterator<Item = &'a T> {
    // SAFETY: a published node is never written again, and the caller keeps it alive.
    let node = |address| unsafe { node_at::<T>(address).as_ref() };
    iter::successors(node(top), move |above| node(above.below)).map(|node| &node.item)
}

#[derive(Debug)]
pub struct List<T> {
    top: AtomicUsize,
    /// Threads hand items over and share them, as they do through an `Arc`.
    items: PhantomData<std::sync::Arc<T>>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self {
            top: AtomicUsize::new(EMPTY),
            items: PhantomData,
        }
    }
}

impl<T> List<T> {
    pub fn push(&self, item: T) {
        let node = Box::into_raw(Box::new(Node { item, below: EMPTY }));
        let mut top = self.top.load(Ordering::Relaxed);
        loop {
            // SAFETY: no other thread knows `node` until the exchange succeeds.
            unsafe { (*node).below = top };
            let (published, retry) = (Ordering::Release, Ordering::Relaxed);
            match self
                .top
                .compare_exchange(top, node.expose_provenance(), published, retry)
            {
                Ok(_) => return,
                Err(newer) => top = newer,
            }
        }
    }

    /// Empties the list, and gives what it held.
    pub fn take(&self) -> Taken<T> {
        Taken {
            top: self.top.swap(EMPTY, Ordering::AcqRel),
            items: PhantomData,
        }
    }

    /// The items that are in the list now, newest first.
    ///
    /// # Safety
    /// Whoever takes them meanwhile must not drop them, or move them out, while they are read.
    pub unsafe fn peek(&self) -> impl Iterator<Item = &T> {
        // SAFETY: the load sees what the pushes wrote, and the caller keeps the nodes alive.
        unsafe { items_from(self.top.load(Ordering::Acquire)) }
    }
}

impl<T> Drop for List<T> {
    fn drop(&mut self) {
        drop(self.take());
    }
}

/// The nodes that were taken from a list. As an iterator it frees them one by one.
#[derive(Debug)]
pub struct Taken<T> {
    top: usize,
    items: PhantomData<T>,
}

impl<T> Taken<T> {
    pub fn is_empty(&self) -> bool {
        self.top == EMPTY
    }

    /// Newest first.
    pub fn items(&self) -> impl Iterator<Item = &T> {
        // SAFETY: only `next` frees these nodes, and it needs `&mut self`.
        unsafe { items_from(self.top) }
    }
}

impl<T> Iterator for Taken<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        // SAFETY: each node came from `Box::into_raw` and is in one `Taken`. See also `List::peek`.
        let node = (!self.is_empty()).then(|| unsafe { Box::from_raw(node_at::<T>(self.top)) })?;
        self.top = node.below;
        Some(node.item)
    }
}

impl<T> Drop for Taken<T> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
}
