//! Finds text that leaves the tree because the layers no longer make it, and that may exist nowhere else.
//!
//! That happens when something other than a command changed the layers, as `git checkout patches` does.
//! A switch of branches changes them too, but there a commit holds the text.

use std::collections::BTreeMap;

use super::tree::TreeWrite;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::family::Group;
use crate::core::file::File;
use crate::core::likeness;
use crate::core::path::TreePath;
use crate::sys::process::git;
use crate::sys::state::{Record, Records};
use crate::workspace::draft::Draft;
use crate::workspace::history;
use std::collections::BTreeSet;

/// The paths among `writes` that lose such text, each with its record in `current`: what the layers made before the draft.
pub fn find(
    draft: &mut Draft,
    writes: &BTreeMap<TreePath, TreeWrite>,
    current: &Records,
) -> Result<BTreeMap<TreePath, Option<Record>>> {
    let (working, store) = (draft.working()?, draft.files.store);
    let Some(state) = working
        .state
        .as_ref()
        .filter(|_| !working.is_current && !working.is_from_repository)
    else {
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

    let earlier = history::earlier_versions(store, |path| outdated.contains_key(path));
    let groups = snapshot.groups(outdated.keys().copied(), &[]);
    let lost_in = |group: &Group, earlier: &BTreeMap<TreePath, Vec<File>>| {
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
    let lost_despite = |earlier: &BTreeMap<TreePath, Vec<File>>| {
        let lost = collect_all(snapshot.each_family(&groups, |group| lost_in(group, earlier)))?;
        Result::Ok(lost.into_iter().flatten().collect::<BTreeMap<_, _>>())
    };
    let lost = lost_despite(&earlier)?;
    if lost.is_empty() {
        return Ok(lost);
    }
    // The other branch may have had other layers, so any file whose name ends like the path counts.
    let suspects: BTreeSet<&TreePath> = groups
        .iter()
        .filter(|group| group.iter().any(|path| lost.contains_key(path)))
        .flatten()
        .collect();
    let stands_for = |name: &str| {
        let name = name.strip_suffix(".patch").unwrap_or(name);
        let ends = name.match_indices('/').map(|(slash, _)| &name[slash + 1..]);
        ends.filter_map(|end| suspects.get(&TreePath::parse(end).ok()?).copied())
            .collect()
    };
    let mut held = earlier;
    for (path, bytes) in git::recently_checked_out(&store.root, stands_for) {
        held.entry(path.clone())
            .or_default()
            .push(File::regular(bytes));
    }
    lost_despite(&held)
}
