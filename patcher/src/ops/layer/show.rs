//! `layer show`.

use std::path::Path;

use crate::core::diagnostic::{Result, USAGE, collect_all};
use crate::core::diff::{Adjacent, map_range};
use crate::core::family::{Family, Group, OnMiss};
use crate::core::layer_info::LayerInfo;
use crate::core::patch::{Operation, ReadableDiff};
use crate::core::place::Place;
use crate::core::stack::{LayerId, Selection};
use crate::core::text::Text;
use crate::core::weave::{Lines, Weave};
use crate::core::{diff, place};
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::read;

/// The description of a layer or mod, and what it does to each file of its base. `texts` are
/// places as the user wrote them in `folder`, and narrow that if there are any.
pub fn show(
    setup: &Setup,
    name: &str,
    folder: &Path,
    texts: &[String],
) -> Result<(LayerInfo, Vec<ReadableDiff>)> {
    let snapshot = setup.snapshot(&Selection::default())?;
    let layer = snapshot.rules.stack.named(name)?;
    snapshot.check_lock()?;
    let mut places = collect_all(texts.iter().map(|text| setup.place(folder, text)))?;
    for (place, text) in places.iter().zip(texts) {
        if !snapshot
            .baseline
            .keys()
            .chain(snapshot.layer_files.keys())
            .any(|path| place.holds(path))
        {
            let error = USAGE.error(format!("`{text}` does not match any file in the tree"));
            return Err(error
                .help(
                    "give the path of a file or folder in the tree, relative to the current folder",
                )
                .into());
        }
    }
    if places.is_empty() {
        places.push(Place {
            path: None,
            lines: None,
        });
    }
    let own = snapshot
        .layer_files
        .iter()
        .filter(|(_, files)| files.iter().any(|file| file.layer == layer));
    let mut groups = snapshot.groups(own.map(|(path, _)| path), &[]);
    groups.retain(|group| {
        group
            .iter()
            .any(|path| places.iter().any(|place| place.holds(path)))
    });
    let diffs = collect_all(snapshot.each_family(&groups, |group| {
        diffs(setup, &snapshot, group, layer, &places)
    }))?;
    let mut diffs: Vec<_> = diffs.into_iter().flatten().collect();
    diffs.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((
        setup
            .files
            .layer_info(&snapshot.rules.stack[layer].folder)?,
        diffs,
    ))
}

fn diffs(
    setup: &Setup,
    snapshot: &Snapshot,
    group: &Group,
    layer: LayerId,
    places: &[Place],
) -> Result<Vec<ReadableDiff>> {
    let (rules, through) = (&snapshot.rules, snapshot.rules.stack.through(layer));
    // Line numbers are those of the tree, which also has the layers above.
    let has_lines = places.iter().any(|place| place.lines.is_some());
    let woven = if has_lines {
        through.iter().chain(snapshot.shown.iter()).collect()
    } else {
        through.clone()
    };
    let family = Family::weave(&snapshot.sources(group)?, &woven, rules, OnMiss::Skip);
    family.require_applied()?;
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

    let mut named = Vec::new();
    for mut diff in diffs {
        // A higher layer may have renamed the file.
        let weave = family
            .find(&diff.path, &through)
            .map(|index| &family.weaves[index]);
        let path = weave
            .map_or(&diff.path, |weave| weave.last_path(&woven))
            .clone();
        let Some(ranges) = place::lines_named(places, &path) else {
            named.push(diff);
            continue;
        };
        let Some(text) = weave.and_then(Weave::text).filter(|_| !ranges.is_empty()) else {
            continue;
        };
        let (generated, own) = (text.view(&woven), text.view(&through));
        let on_disk = read::optional(&setup.tree_folder().join(path.as_str()))?;
        let in_tree = on_disk.and_then(|bytes| Text::decode(&bytes, rules.text.rule(&path)));
        let ranges = match in_tree {
            Some(in_tree) => place::before_edits(&text.body(&generated), &in_tree.body, &ranges),
            None => ranges,
        };
        let to_own = Lines::changes(&generated, &own);
        let ranges = Vec::from_iter(
            ranges
                .iter()
                .map(|range| map_range(&to_own, range, Adjacent::Exclude).new),
        );
        let mut growth = 0;
        diff.patch.hunks.retain(|hunk| {
            let (start, length) = (
                hunk.old_start.saturating_add_signed(growth),
                hunk.new_lines().count(),
            );
            growth += length as isize - hunk.old_lines().count() as isize;
            ranges
                .iter()
                .any(|range| diff::collide(range, &(start..start + length)))
        });
        named.extend((!diff.patch.hunks.is_empty()).then_some(diff));
    }
    Ok(named)
}
