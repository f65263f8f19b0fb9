//! `layer show`.

use crate::core::diagnostic::{Failure, Result, collect_all};
use crate::core::family::{Family, Group, OnMiss};
use crate::core::layer_info::LayerInfo;
use crate::core::patch::{Operation, ReadableDiff};
use crate::core::stack::{LayerId, Selection};
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;

/// The description of a layer or mod, and what it does to each file of its base.
pub fn show(setup: &Setup, name: &str) -> Result<(LayerInfo, Vec<ReadableDiff>)> {
    let snapshot = setup.snapshot(&Selection::default())?;
    let layer = snapshot.rules.stack.named(name)?;
    snapshot.check_lock()?;
    let own = snapshot
        .layer_files
        .iter()
        .filter(|(_, files)| files.iter().any(|file| file.layer == layer));
    let groups = snapshot.groups(own.map(|(path, _)| path), &[]);
    let diffs = collect_all(snapshot.each_family(&groups, |group| diffs(&snapshot, group, layer)))?;
    let mut diffs: Vec<_> = diffs.into_iter().flatten().collect();
    diffs.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((
        setup
            .files
            .layer_info(&snapshot.rules.stack[layer].folder)?,
        diffs,
    ))
}

fn diffs(snapshot: &Snapshot, group: &Group, layer: LayerId) -> Result<Vec<ReadableDiff>> {
    let (rules, through) = (&snapshot.rules, snapshot.rules.stack.through(layer));
    let family = Family::weave(&snapshot.sources(group)?, &through, rules, OnMiss::Skip);
    Failure::unless_empty(
        family
            .errors()
            .map(|problem| problem.diagnostic.clone())
            .collect(),
    )?;
    let (before, after) = (
        family.plain_files(&rules.stack[layer].base, rules)?,
        family.plain_files(&through, rules)?,
    );
    let operation = |path| {
        family
            .patches
            .get(&(layer, path))
            .map(|patch| &patch.operation)
    };
    let is_moved = |path| {
        after.keys().any(
            |new| matches!(operation(new.clone()), Some(Operation::Rename(old)) if old == path),
        )
    };
    let diffs = group.iter().filter_map(|path| {
        let operation = operation(path.clone());
        let source = operation
            .and_then(Operation::source)
            .and_then(|source| before.get(source));
        let (old, new) = (
            source.or(before.get(path).filter(|_| !is_moved(path))),
            after.get(path),
        );
        (old != new || source.is_some()).then(|| {
            let mut diff = ReadableDiff::new(path, old, new, rules.text.rule(path));
            diff.patch.operation = source
                .and(operation)
                .cloned()
                .unwrap_or(diff.patch.operation);
            diff
        })
    });
    Ok(diffs.collect())
}
