//! Finds the old side's baseline again after an update has overwritten it.
//!
//! Git does not have a closed game's folder, so both sides of a review read the one on disk. After
//! `rebase --onto`, that is the new version. The history still has the files that the rebase
//! replaced, so that it can be undone.

use std::collections::HashMap;

use crate::snapshot::Snapshot;
use crate::snapshot::lock::Lock;
use crate::sys::Store;
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::history::Log;

/// Returns `snapshot` on the baseline that its lock describes, if every file is found with the
/// lock's hash, either on disk or in the history.
pub fn restore(snapshot: &Snapshot, store: &Store) -> Option<Snapshot> {
    let lock = Lock::parse(snapshot.lock.as_ref()?).ok()?;
    let mut replaced = HashMap::new();
    for logged in Log::read(store).ok()?.0 {
        let Some(operation) = logged.load(store) else {
            continue;
        };
        for file in operation
            .files
            .iter()
            .filter(|file| file.role == Role::Baseline)
        {
            let (path, old) = (&file.step.path, file.step.old);
            if let Some(entry) =
                old.and_then(|old| logged.kept(store, &operation, old.digest, path, Role::Baseline))
            {
                replaced.insert(hash(&entry), entry);
            }
        }
    }

    let (mut baseline, mut paths_by_baseline) = (Listing::new(), Vec::new());
    for locked in &lock.baselines {
        let mut paths = Vec::new();
        for (path, wanted) in locked.mounted_files() {
            let on_disk = snapshot
                .baseline
                .get(&path)
                .filter(|entry| hash(entry) == wanted);
            baseline.insert(path.clone(), on_disk.or(replaced.get(wanted))?.clone());
            paths.push(path);
        }
        paths_by_baseline.push(paths);
    }
    let mut restored = snapshot.with_baseline(baseline);
    restored.baseline_paths = paths_by_baseline.into();
    Some(restored)
}

fn hash(entry: &Entry) -> String {
    entry.facts.normalised().short()
}
