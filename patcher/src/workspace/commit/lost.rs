//! Finds text that leaves the tree because the layers no longer make it, and that may exist nowhere else.
//!
//! That happens when something other than a command changed the layers, as `git checkout patches` does.

use std::collections::BTreeMap;

use super::tree::TreeWrite;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::family::Group;
use crate::core::file::File;
use crate::core::likeness;
use crate::core::path::TreePath;
use crate::sys::state::{Record, Records};
use crate::workspace::draft::Draft;
use crate::workspace::history;
use crate::workspace::history::Since;

/// The paths among `writes` that lose such text, each with its record in `current`: what the layers made before the draft.
pub fn find(
    draft: &mut Draft,
    writes: &BTreeMap<TreePath, TreeWrite>,
    current: &Records,
) -> Result<BTreeMap<TreePath, Option<Record>>> {
    let (working, store) = (draft.working()?, draft.files.store);
    let Some(state) = working.state.as_ref().filter(|_| !working.is_current) else {
        return Ok(BTreeMap::new());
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

    let earlier = history::earlier_versions(store, Since::LastGeneration, |path| {
        outdated.contains_key(path)
    });
    let groups = snapshot.groups(outdated.keys().copied(), &[]);
    let lost_in = |group: &Group| {
        let sources = snapshot.sources(group)?;
        let pristine = group
            .iter()
            .filter_map(|path| working.blobs().file(state.pristine.get(path)?));
        let holders = sources
            .baseline
            .into_values()
            .chain(sources.entries.into_values())
            .chain(pristine);
        let holders: Vec<File> = holders
            .chain(
                group
                    .iter()
                    .filter_map(|path| earlier.get(path))
                    .flatten()
                    .cloned(),
            )
            .collect();
        let is_lost = |path: &&TreePath| {
            outdated
                .get(*path)
                .is_some_and(|old| match working.blobs().file(old) {
                    Some(file) => {
                        !likeness::is_held_by(&file, &holders, snapshot.rules.text.rule(path))
                    }
                    None => holders
                        .iter()
                        .all(|holder| holder.content.digest() != old.digest),
                })
        };
        Ok(group
            .iter()
            .filter(is_lost)
            .map(|path| (path.clone(), current.get(path).cloned()))
            .collect::<Vec<_>>())
    };
    Ok(collect_all(snapshot.each_family(&groups, lost_in))?
        .into_iter()
        .flatten()
        .collect())
}
