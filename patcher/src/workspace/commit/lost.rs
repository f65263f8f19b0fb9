//! Finds text that is about to leave the tree and may exist nowhere else, so that the user can be told and
//! the history can keep it.
//!
//! That happens when something other than this tool changed the layers:
//!
//! ```text
//! patcher extract-patches    the edit is now in a patch, and is no longer an edit
//! git checkout patches       the uncommitted patch is gone
//! patcher bootstrap          would remove the last copy of the edit
//! ```
//!
//! Text is not lost if the baseline, a layer, the history or a recently checked-out commit has it. The last
//! covers a switch of branches. Such a commit's lock also tells a file of the game that an update has removed.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::tree::TreeWrite;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::family::Group;
use crate::core::file::File;
use crate::core::likeness;
use crate::core::names::LOCK_FILE;
use crate::core::path::TreePath;
use crate::snapshot::lock::{Lock, LockedBaseline};
use crate::sys::process::git;
use crate::sys::scan::{Entry, Role};
use crate::sys::state::{Record, Records};
use crate::workspace::draft::Draft;
use crate::workspace::history;

/// What a file of a commit is read for.
#[derive(Clone)]
enum Committed {
    /// It may hold text of the family with this index.
    InFamily(usize),
    Lock,
}

/// Returns the paths among `writes` that lose text, each with its record in `current`, which is what the layers
/// generated before the draft.
pub fn find(
    draft: &mut Draft,
    writes: &BTreeMap<TreePath, TreeWrite>,
    current: &Records,
) -> Result<BTreeMap<TreePath, Option<Record>>> {
    let working = draft.working()?;
    let store = draft.files.store;
    let state = match &working.state {
        Some(state) if !working.is_current && !working.is_from_repository => state,
        _ => return Ok(BTreeMap::new()),
    };
    let snapshot = &working.snapshot;
    let was_vanilla = |path: &TreePath, old: &Record| {
        old.packed.is_some()
            && snapshot.baseline.contains_key(path)
            && !state.pristine.contains_key(path)
    };
    let outdated = writes
        .keys()
        .filter_map(|path| state.files.get_key_value(path))
        .filter(|(path, old)| {
            current
                .get(*path)
                .is_none_or(|new| new.digest != old.digest)
                && !was_vanilla(path, old)
        });
    let outdated: BTreeMap<&TreePath, &Record> = outdated.collect();
    if outdated.is_empty() {
        return Ok(BTreeMap::new());
    }

    let earlier = history::earlier_versions(store, |path| outdated.contains_key(path));
    // The paths of `group` whose old text is not in `holders`.
    let lost_in = |group: &Group, holders: &[File]| -> Vec<TreePath> {
        let is_lost = |path: &&TreePath| {
            let Some(old) = outdated.get(*path) else {
                return false;
            };
            match working.blobs().file(old) {
                Some(file) => !likeness::is_held_by(&file, holders, snapshot.rules.text.rule(path)),
                None => holders
                    .iter()
                    .all(|holder| holder.content.digest() != old.digest),
            }
        };
        group.iter().filter(is_lost).cloned().collect()
    };

    let groups = snapshot.groups(outdated.keys().copied(), &[]);
    let suspects = snapshot.each_family(&groups, |group| {
        let sources = snapshot.sources(group)?;
        let mut holders = Vec::from_iter(sources.baseline.into_values());
        holders.extend(sources.entries.into_values());
        for path in group {
            holders.extend(
                state
                    .pristine
                    .get(path)
                    .and_then(|record| working.blobs().file(record)),
            );
            holders.extend(earlier.get(path).into_iter().flatten().cloned());
        }
        let is_suspect = !lost_in(group, &holders).is_empty();
        Ok(is_suspect.then(|| (group.clone(), holders)))
    });
    let (groups, mut holders): (Vec<Group>, Vec<Vec<File>>) =
        collect_all(suspects)?.into_iter().flatten().unzip();
    if groups.is_empty() {
        return Ok(BTreeMap::new());
    }

    // Asking git is slow, so it comes last. Another branch may have had other layers, so any committed file
    // whose name ends like the path counts: `patches/old/src/a.rs.patch` is taken for a version of `src/a.rs`.
    let mut index_of = BTreeMap::new();
    for (index, group) in groups.iter().enumerate() {
        index_of.extend(group.iter().map(|path| (path.as_str(), index)));
    }
    let kept_as = |name: &str| {
        if name == LOCK_FILE {
            return vec![Committed::Lock];
        }
        let name = name.strip_suffix(".patch").unwrap_or(name);
        let ends = name.match_indices('/').map(|(slash, _)| &name[slash + 1..]);
        ends.filter_map(|end| index_of.get(end).copied().map(Committed::InFamily))
            .collect()
    };
    let mut locked = BTreeSet::new();
    for (kind, bytes) in git::recently_checked_out(&store.root, kept_as) {
        match kind {
            Committed::InFamily(index) => holders[index].push(File::regular(bytes)),
            Committed::Lock => {
                let baselines = Lock::parse(&bytes)
                    .map(|lock| lock.baselines)
                    .unwrap_or_default();
                let files = baselines.iter().flat_map(LockedBaseline::mounted_files);
                let suspects = files.filter(|(path, _)| outdated.contains_key(path));
                locked.extend(suspects.map(|(path, hash)| (path, hash.to_owned())));
            }
        }
    }
    let was_locked = |path: &TreePath| {
        let old = outdated[path];
        let file = working.blobs().file(old);
        let digest = file.map_or(old.digest, |file| {
            Entry::new(file, path, Role::Baseline).facts.normalised()
        });
        locked.contains(&(path.clone(), digest.short()))
    };
    let lost = groups
        .par_iter()
        .zip(&holders)
        .flat_map_iter(|(group, holders)| lost_in(group, holders))
        .filter(|path| !was_locked(path))
        .map(|path| (path.clone(), current.get(&path).cloned()));
    Ok(lost.collect())
}
