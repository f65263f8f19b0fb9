//! The light batches' stack under loom, which explores its interleavings.
//! `scripts/checks/loom.sh` runs this.

#[path = "../src/stratum/light_batches/list.rs"]
mod list;
#[path = "../src/stratum/light_batches/stack.rs"]
mod stack;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic;
use loom::thread;

/// How often loom interrupts a thread that could go on, unless `LOOM_MAX_PREEMPTIONS` says otherwise.
/// Each one more takes about five times as long.
const PREEMPTIONS: usize = 3;

type Stack = stack::ConcurrentStack<Batch>;

thread_local! {
    /// The batches that are not freed. Loom runs all threads of a model on one real thread.
    static ALIVE: RefCell<BTreeSet<u32>> = const { RefCell::new(BTreeSet::new()) };
}

/// Loom fails the test unless each read of one is ordered after its making and before its freeing.
struct Batch(UnsafeCell<u32>);

// SAFETY: the cell is written only when it is made and dropped, and loom checks every access.
unsafe impl Sync for Batch {}

impl Batch {
    fn new(number: u32) -> Self {
        ALIVE.with_borrow_mut(|alive| alive.insert(number));
        Self(UnsafeCell::new(number))
    }

    fn number(&self) -> u32 {
        // SAFETY: loom checks this access.
        let number = self.0.with(|number| unsafe { *number });
        assert!(
            ALIVE.with_borrow(|alive| alive.contains(&number)),
            "a freed batch is read"
        );
        number
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // Loom cannot be asked any more once it has failed.
        if !std::thread::panicking() {
            // SAFETY: loom checks this access.
            let number = self.0.with_mut(|number| unsafe { *number });
            assert!(
                ALIVE.with_borrow_mut(|alive| alive.remove(&number)),
                "a batch is freed twice"
            );
        }
    }
}

/// What one thread does. It returns the batches that it got.
type Job = fn(&Stack) -> Vec<u32>;

const DRAIN: Job = |stack| {
    let mut numbers = Vec::new();
    stack.drain(|batch| numbers.push(batch.number()));
    numbers
};

const SAVE: Job = |stack| {
    let mut numbers = Vec::new();
    stack.snapshot(|batch| numbers.push(batch.number()));
    numbers
};

fn push<const NUMBER: u32>(stack: &Stack) -> Vec<u32> {
    stack.push(Batch::new(NUMBER));
    Vec::new()
}

/// Races `jobs` on a stack that holds `waiting`, and gives `check` what each got and what is left.
/// Once the jobs have ended, exactly the drained batches must have been freed.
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
        let mut model = loom::model::Builder::new();
        model.preemption_bound.get_or_insert(PREEMPTIONS);
        model.check(move || {
            let stack = Arc::new(Stack::default());
            waiting
                .iter()
                .for_each(|&number| stack.push(Batch::new(number)));
            let threads = order.map(|index| {
                let stack = Arc::clone(&stack);
                (index, thread::spawn(move || jobs[index](&stack)))
            });
            let mut results: [Vec<u32>; 3] = Default::default();
            for (index, thread) in threads {
                results[index] = thread.join().unwrap();
            }
            let (alive, left) = (ALIVE.with_borrow(Clone::clone), DRAIN(&stack));
            assert_eq!(
                alive,
                BTreeSet::from_iter(left.clone()),
                "a drained batch is kept"
            );
            assert!(
                ALIVE.with_borrow(BTreeSet::is_empty),
                "a drained batch is kept"
            );
            check(results, left);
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

#[test]
fn what_is_drained_under_two_saves_is_freed_after_both() {
    race(&[1, 2], [SAVE, SAVE, DRAIN], |[one, other, drained], _| {
        assert!(
            [one, other]
                .iter()
                .all(|saved| matches!(saved[..], [] | [2, 1]))
        );
        assert_eq!(drained, [2, 1]);
    });
}
