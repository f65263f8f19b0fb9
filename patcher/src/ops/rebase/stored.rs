//! Saves the result of the merge while a rebase is stopped, and reads it back.
//!
//! `--continue` does not merge again, so a release with other merge rules can finish the rebase.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::merged::{self, Merged};
use super::target;
use crate::core::diagnostic::{Failure, Result, list_some};
use crate::core::family::{Entries, Group, target_of};
use crate::core::file::{Digest, File, Identity, Mode};
use crate::core::names::LOCK_FILE;
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rewrite::Rewritten;
use crate::snapshot::Snapshot;
use crate::snapshot::lock::Lock;
use crate::sys::scan::{Entry, Listing};
use crate::workspace::draft::Draft;
use crate::workspace::rebase_record::{
    LayerFiles, RebaseRecord, STALE, START_AGAIN, Shelf, StoredMerge, name_on_shelf, unshelve,
};

/// The error for a fork whose `files` have changed since the rebase stopped.
pub fn changed_meanwhile(files: impl IntoIterator<Item = impl Display>) -> Failure {
    STALE
        .error("the baseline, the layers or the settings have changed since the rebase began")
        .note(format!("the difference is in {}", list_some(files)))
        .help(format!(
            "undo that change. If you want to keep it, {START_AGAIN}"
        ))
        .into()
}

/// Puts the merged files on the shelf, and returns the description of the merge for the rebase's record.
pub fn store(
    draft: &mut Draft,
    merged: &Merged,
) -> Result<(StoredMerge, Vec<ConflictedFile<Identity>>)> {
    let (old, new) = (&draft.working()?.snapshot, &merged.snapshot);
    let mut shelf = Listing::new();
    let mut shelve = |file: File| {
        let identity = file.identity();
        // The mode is kept in the record, because not every file system can store it.
        let plain = File {
            mode: Mode::Regular,
            ..file
        };
        shelf.insert(name_on_shelf(identity), Entry::of_tree(plain));
        Ok(identity)
    };
    for file in new.layer_files.values().flatten() {
        let before = old.layer_file(file.layer, &file.name);
        if before.map(Entry::identity) != Some(file.entry.identity()) {
            shelve(file.entry.read()?)?;
        }
    }
    let conflicts = (merged.conflicts.iter().cloned())
        .map(|conflict| conflict.map_files(&mut shelve))
        .collect::<Result<_>>()?;
    Shelf::Merged.put(draft, shelf)?;
    let merge = StoredMerge {
        old_layers: layer_files(old),
        new_layers: layer_files(new),
        old_lock: old.lock.as_deref().map(Digest::of),
        new_lock: new.lock.clone().expect("a merge writes the lock"),
        moves: merged.moves.clone(),
        report: merged.report.clone(),
    };
    Ok((merge, conflicts))
}

/// Puts the stored merge into `draft`. Fails if the layers, the lock or the new baseline have changed since.
pub fn restore(draft: &mut Draft, record: &RebaseRecord, merge: &StoredMerge) -> Result<Merged> {
    if let Some(target) = &record.target {
        target::apply(draft, target)?;
    }
    let (unmerged, lock) = (draft.snapshot()?, Lock::parse(&merge.new_lock)?);
    let mut changed: Vec<String> = differing(&layer_files(&unmerged), &merge.old_layers)
        .map(|(layer, name)| format!("`{name}` in layer `{layer}`"))
        .collect();
    if unmerged.lock.as_deref().map(Digest::of) != merge.old_lock {
        changed.push(LOCK_FILE.to_owned());
    }
    if unmerged.new_lock().baselines != lock.baselines {
        changed.push("the new baseline".to_owned());
    }
    if !changed.is_empty() {
        return Err(changed_meanwhile(changed));
    }

    let shelf = Shelf::Merged.list(draft.files())?;

    // For each path of the tree, the layer files that the merge wrote or removed.
    let mut changes = BTreeMap::<TreePath, Vec<_>>::new();
    for key @ (layer, name) in differing(&merge.old_layers, &merge.new_layers) {
        let layer = unmerged.rules.stack.named(layer)?;
        let change = ((layer, name.clone()), merge.new_layers.get(key).copied());
        changes.entry(target_of(name)).or_default().push(change);
    }
    let groups: Vec<Group> = changes.keys().map(|path| [path.clone()].into()).collect();
    draft.put_lock(&lock)?;
    draft.prove_all();
    draft.rewrite("Reading the merge", &groups, |group, sources| {
        let mut entries: Entries = sources.entries.clone();
        for (key, identity) in group.iter().flat_map(|path| &changes[path]) {
            match identity {
                Some(identity) => entries.insert(key.clone(), unshelve(&shelf, *identity)?),
                None => entries.remove(key),
            };
        }
        Ok(Rewritten {
            entries,
            ..Rewritten::default()
        })
    })?;
    Ok(Merged {
        conflicts: record.conflicted_files(draft.files())?,
        moves: merge.moves.clone(),
        report: merge.report.clone(),
        proof: merged::generate(draft)?,
        snapshot: draft.snapshot()?,
    })
}

fn layer_files(snapshot: &Snapshot) -> LayerFiles {
    let files = snapshot.layer_files.values().flatten();
    files
        .map(|file| {
            let layer = snapshot.rules.stack[file.layer].name.clone();
            ((layer, file.name.clone()), file.entry.identity())
        })
        .collect()
}

fn differing<'f>(
    one: &'f LayerFiles,
    other: &'f LayerFiles,
) -> impl Iterator<Item = &'f (String, TreePath)> {
    let keys: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    keys.into_iter()
        .filter(|key| one.get(key) != other.get(key))
}
