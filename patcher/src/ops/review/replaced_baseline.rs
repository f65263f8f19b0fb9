//! Finds the old side's baseline again after an update has replaced it.
//!
//! Git does not have a closed game's folder, so both sides of a review read the one on disk, which
//! after an update is the new version. Whoever ran `rebase --onto` still has the replaced files in
//! the history. Anyone else can name a folder with the old version.

use std::collections::HashMap;
use std::path::Path;

use crate::core::diagnostic::Result;
use crate::snapshot::Snapshot;
use crate::snapshot::lock::Lock;
use crate::snapshot::setup::Setup;
use crate::sys::Store;
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::history::Log;

/// Returns `snapshot` on the baseline that its lock describes, if every file is found with the
/// lock's hash: on disk, in the history or in `old_folder`.
pub fn restore(
    snapshot: &Snapshot,
    working: &Setup,
    old_folder: Option<&Path>,
) -> Result<Option<Snapshot>> {
    let Some(Ok(lock)) = snapshot.lock.as_deref().map(Lock::parse) else {
        return Ok(None);
    };
    let mut replaced = in_history(working.files.store)?;
    let (mut baseline, mut paths_by_baseline) = (Listing::new(), Vec::new());
    for locked in &lock.baselines {
        if let Some(folder) = old_folder {
            let mount = locked.mount.as_ref();
            let mut listing =
                working.list(folder, &folder.to_string_lossy(), Role::Baseline, mount)?;
            working.replace(&locked.steps.replace, mount, &mut listing)?;
            replaced.extend(listing.into_values().map(|entry| (hash(&entry), entry)));
        }
        let mut paths = Vec::new();
        for (path, wanted) in locked.mounted_files() {
            let on_disk = snapshot
                .baseline
                .get(&path)
                .filter(|entry| hash(entry) == wanted);
            let Some(entry) = on_disk.or(replaced.get(wanted)) else {
                return Ok(None);
            };
            baseline.insert(path.clone(), entry.clone());
            paths.push(path);
        }
        paths_by_baseline.push(paths);
    }
    let mut restored = snapshot.with_baseline(baseline);
    restored.baseline_paths = paths_by_baseline.into();
    Ok(Some(restored))
}

/// Returns the baseline's files that commands have replaced, by their hashes.
fn in_history(store: &Store) -> Result<HashMap<String, Entry>> {
    let mut replaced = HashMap::new();
    for logged in Log::read(store)?.0 {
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
    Ok(replaced)
}

fn hash(entry: &Entry) -> String {
    entry.facts.normalised().short()
}
