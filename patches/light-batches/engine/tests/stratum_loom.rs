//! The light batches' stack under loom, which tries every interleaving. `scripts/loom.sh` runs this.

#[path = "../src/stratum/light_batches/stack.rs"]
mod stack;

use loom::alloc::Track;
use loom::cell::UnsafeCell;
use loom::sync::{Arc, atomic};
use loom::thread::{self, JoinHandle};

type Stack = stack::ConcurrentStack<Batch>;

/// Loom fails the test if one is leaked, or is read with no ordering after its write.
struct Batch(Track<UnsafeCell<u32>>);

fn batch(number: u32) -> Batch {
    Batch(Track::new(UnsafeCell::new(number)))
}

fn numbers<'a>(batches: impl Iterator<Item = &'a Batch>) -> Vec<u32> {
    // SAFETY: loom checks this access.
    let read = |batch: &Batch| batch.0.get_ref().with(|number| unsafe { *number });
    batches.map(read).collect()
}

fn stack_of(batches: &[u32]) -> Arc<Stack> {
    let stack = Stack::default();
    for &number in batches {
        stack.push(batch(number));
    }
    Arc::new(stack)
}

fn spawn<T: 'static>(stack: &Arc<Stack>, work: fn(&Stack) -> T) -> JoinHandle<T> {
    let stack = Arc::clone(stack);
    thread::spawn(move || work(&stack))
}

fn assert_each_once(mut drained: Vec<u32>, pushed: &[u32]) {
    drained.sort_unstable();
    assert_eq!(drained, pushed);
}

#[test]
fn two_pushers_and_a_drain_lose_nothing() {
    loom::model(|| {
        let stack = stack_of(&[]);
        let caves = spawn(&stack, |stack| stack.push(batch(1)));
        let vegetation = spawn(&stack, |stack| stack.push(batch(2)));
        let mut drained = numbers(stack.drain());
        caves.join().unwrap();
        vegetation.join().unwrap();
        drained.extend(numbers(stack.drain()));
        assert_each_once(drained, &[1, 2]);
    });
}

#[test]
fn two_drains_take_each_batch_once() {
    loom::model(|| {
        let stack = stack_of(&[1, 2]);
        let pusher = spawn(&stack, |stack| stack.push(batch(3)));
        let rival = spawn(&stack, |stack| numbers(stack.drain()));
        let mut drained = numbers(stack.drain());
        pusher.join().unwrap();
        drained.extend(rival.join().unwrap());
        drained.extend(numbers(stack.drain()));
        assert_each_once(drained, &[1, 2, 3]);
    });
}

#[test]
fn a_save_against_a_drain_sees_all_of_its_batches_or_none() {
    loom::model(|| {
        let stack = stack_of(&[1, 2]);
        let pusher = spawn(&stack, |stack| stack.push(batch(3)));
        let saver = spawn(&stack, |stack| numbers(stack.snapshot()));
        let mut drained = numbers(stack.drain());
        pusher.join().unwrap();
        let saved = saver.join().unwrap();
        assert!(
            matches!(saved[..], [] | [3] | [2, 1] | [3, 2, 1]),
            "{saved:?}"
        );
        drained.extend(numbers(stack.drain()));
        assert_each_once(drained, &[1, 2, 3]);
    });
}
