//! The light batches' stack under loom, which explores its interleavings.
//! `scripts/loom.sh` runs this.

#[path = "../src/stratum/light_batches/stack.rs"]
mod stack;

use std::sync::Arc;

use loom::alloc::Track;
use loom::cell::UnsafeCell;
use loom::sync::atomic;
use loom::thread;

type Stack = stack::ConcurrentStack<Batch>;

/// Loom fails the test if one is leaked, or is read with no ordering after its write.
struct Batch(Track<UnsafeCell<u32>>);

// SAFETY: the cell is written only when it is made, and loom checks every read.
unsafe impl Sync for Batch {}

fn batch(number: u32) -> Batch {
    Batch(Track::new(UnsafeCell::new(number)))
}

fn numbers<'a>(batches: impl Iterator<Item = &'a Batch>) -> Vec<u32> {
    // SAFETY: loom checks this access.
    let read = |batch: &Batch| batch.0.get_ref().with(|number| unsafe { *number });
    batches.map(read).collect()
}

/// What one thread does. It returns the batches that it got.
type Job = fn(&Stack) -> Vec<u32>;

const DRAIN: Job = |stack| numbers(stack.drain());
const SAVE: Job = |stack| numbers(stack.snapshot());

fn push<const NUMBER: u32>(stack: &Stack) -> Vec<u32> {
    stack.push(batch(NUMBER));
    Vec::new()
}

/// Races `jobs` on a stack that holds `waiting`, and gives `check` what each got and what is left.
fn race(waiting: &'static [u32], jobs: [Job; 3], check: fn([Vec<u32>; 3], Vec<u32>)) {
    // Loom remembers only the last load of an atomic, so it does not always move a push ahead of an
    // earlier thread's load. Starting the threads in every order makes up for that.
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        loom::model(move || {
            let stack = Arc::new(Stack::default());
            waiting.iter().for_each(|&number| stack.push(batch(number)));
            let threads = order.map(|index| {
                let stack = Arc::clone(&stack);
                (index, thread::spawn(move || jobs[index](&stack)))
            });
            let mut results: [Vec<u32>; 3] = Default::default();
            for (index, thread) in threads {
                results[index] = thread.join().unwrap();
            }
            check(results, DRAIN(&stack));
        });
    }
}

fn assert_each_once(drains: &[Vec<u32>], pushed: &[u32]) {
    let mut drained = drains.concat();
    drained.sort_unstable();
    assert_eq!(drained, pushed);
}

#[test]
fn two_pushers_and_a_drain_lose_nothing() {
    race(
        &[],
        [push::<1>, push::<2>, DRAIN],
        |[_, _, drained], left| {
            assert_each_once(&[drained, left], &[1, 2]);
        },
    );
}

#[test]
fn two_drains_take_each_batch_once() {
    race(
        &[1, 2],
        [push::<3>, DRAIN, DRAIN],
        |[_, one, other], left| {
            assert_each_once(&[one, other, left], &[1, 2, 3]);
        },
    );
}

#[test]
fn a_save_against_a_drain_sees_all_of_its_batches_or_none() {
    race(
        &[1, 2],
        [push::<3>, SAVE, DRAIN],
        |[_, saved, drained], left| {
            assert!(
                matches!(saved[..], [] | [3] | [2, 1] | [3, 2, 1]),
                "{saved:?}"
            );
            assert_each_once(&[drained, left], &[1, 2, 3]);
        },
    );
}
