//! Spreads a list of jobs over threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Maps `items` in order, on one thread for each of `states`.
pub fn map_with<S: Send, I: Sync, T: Send>(
    states: &mut [S],
    items: &[I],
    job: impl Fn(&mut S, &I) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = |state: &mut S| {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return done;
            };
            done.push((index, job(state, item)));
        }
    };
    let mut done: Vec<_> = thread::scope(|scope| {
        let busy = states.iter_mut().take(items.len());
        let threads: Vec<_> = busy.map(|state| scope.spawn(|| work(state))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|p| panic::resume_unwind(p)))
            .collect()
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Maps `items` in order, on up to `threads` threads.
pub fn map<I: Sync, T: Send>(threads: usize, items: &[I], job: impl Fn(&I) -> T + Sync) -> Vec<T> {
    map_with(&mut vec![(); threads], items, |(), item| job(item))
}
