//! Works out what each exported layer does to the files before it.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::LEFT_OUT;
use crate::core::diagnostic::{Failure, Result, USAGE, collect_all};
use crate::core::exchange::description;
use crate::core::exchange::file_change::FileChange;
use crate::core::exchange::write_mail::ExportedLayer;
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::file::FileMap;
use crate::core::names::LAYER_FILE;
use crate::core::rules::Rules;
use crate::core::same_code::Allowed;
use crate::core::stack::{LayerId, LayerSet};
use crate::snapshot::Snapshot;
use crate::sys::feedback::Feedback;
use crate::sys::process::git;
use crate::workspace::Workspace;

/// One layer that is exported without the others, for a pull request upstream.
#[derive(Clone, Copy)]
pub struct Alone<'a> {
    pub layer: &'a str,
    pub without_markers: bool,
}

/// Returns every applied layer that changes something, or the one that is exported `alone`.
pub fn exported_layers(
    workspace: &Workspace,
    snapshot: &Snapshot,
    alone: Option<Alone>,
) -> Result<Vec<ExportedLayer>> {
    let rules = &snapshot.rules;
    let only = alone
        .map(|alone| rules.stack.named(alone.layer))
        .transpose()?;
    let shown = only.map_or(snapshot.shown.clone(), |layer| LayerSet::from_iter([layer]));
    let families = snapshot.each_family(&snapshot.patched_groups(), |group| {
        let sources = snapshot.sources(group)?;
        let family = match only.zip(alone) {
            Some((layer, alone)) => of_one_layer(
                &sources,
                layer,
                alone.without_markers,
                rules,
                workspace.feedback,
            )?,
            None => Family::weave(&sources, &shown, rules, OnMiss::Skip),
        };
        changes_by_layer(&family, sources.baseline, &shown, rules)
    });
    let mut changes: BTreeMap<LayerId, Vec<FileChange>> = BTreeMap::new();
    for (layer, change) in collect_all(families)?.into_iter().flatten() {
        changes.entry(layer).or_default().push(change);
    }
    if let Some(Alone { layer, .. }) = alone.filter(|_| changes.is_empty()) {
        let error = USAGE.error(format!("layer `{layer}` has no changes to export"));
        return Err(error
            .help("run `patcher layer list` to see which layers contain files")
            .into());
    }
    let user = LazyCell::new(|| git::user(&workspace.store.root));
    let layers = changes.into_iter().map(|(layer, mut changes)| {
        let layer = &snapshot.rules.stack[layer];
        let mut info = workspace.files().layer_info(&layer.folder)?;
        info.author = info.author.or_else(|| user.clone());
        let date = info.date.as_deref().and_then(description::parse_date);
        if let Some(text) = info.date.as_ref().filter(|_| date.is_none()) {
            let warning = LEFT_OUT.warning(format!(
                "the date `{text}` cannot be read, so it is left out of the export"
            ));
            let file = format!("{}/{}", layer.folder, LAYER_FILE);
            workspace.feedback.report(
                warning
                    .in_file(file)
                    .help("write the date like `2026-01-31` or `2026-01-31T12:00:00+01:00`"),
            );
        }
        changes.sort_by_key(|change| change.new.is_some());
        Ok(ExportedLayer {
            name: layer.name.clone(),
            info,
            date,
            changes,
        })
    });
    collect_all(layers)
}

/// Weaves a family so that the view of `layer` alone is the baseline with only that layer's changes. Fails if
/// they build on those of another layer.
fn of_one_layer(
    sources: &Sources,
    layer: LayerId,
    without_markers: bool,
    rules: &Rules,
    feedback: &Feedback,
) -> Result<Family> {
    let (through, alone) = (rules.stack.through(layer), LayerSet::from_iter([layer]));
    let mut family = Family::weave(sources, &through, rules, OnMiss::Skip);
    family.require_applied()?;

    let mut needs = family.dependences(&rules.stack);
    needs.retain(|need| need.upper == layer);
    let help = format!(
        "run `patcher layer take FILE:LINES --into {}` to move the lines that this layer depends \
         on into it. Alternatively, move the dependent lines out of this layer",
        rules.stack[layer].name
    );
    let errors = family.dependence_errors(needs, "which upstream does not have", &through, rules);
    Failure::unless_empty(
        errors
            .into_iter()
            .map(|(_, error)| error.help(&help))
            .collect(),
    )?;

    if let Some(markers) = rules.markers.as_ref().filter(|_| without_markers) {
        let marked = family.plain_files(&alone, rules)?;
        for (path, line) in family.remove_markers(layer, markers) {
            let warning = LEFT_OUT.warning(format!(
                "line {line} of the exported `{path}` still has a comment with the fork's tag"
            ));
            let warning = warning.note(
                "a marker is only removed if it is at the start of its comment, is set off from \
                 the words after it, and ends on the same line",
            );
            feedback.report(
                warning.in_file(rules.tree_file(&path)).help(
                    "reword the comment in the tree and extract it, or edit the exported patch",
                ),
            );
        }
        let allowed = Allowed {
            fewer_markers: true,
            ..Allowed::default()
        };
        allowed.check_all(&marked, &family.plain_files(&alone, rules)?, rules)?;
    }
    Ok(family)
}

/// What each of the layers `shown` does to a family. A mod's changes are given against all before it, other mods too.
fn changes_by_layer(
    family: &Family,
    baseline: FileMap,
    shown: &LayerSet,
    rules: &Rules,
) -> Result<Vec<(LayerId, FileChange)>> {
    let (mut view, mut before, mut changes) = (LayerSet::default(), baseline, Vec::new());
    for layer in family
        .layers()
        .into_iter()
        .filter(|&layer| shown.contains(layer))
    {
        let below = view.clone();
        view.insert(layer);
        let after = family.plain_files(&view, rules)?;
        let moves = family
            .weaves
            .iter()
            .filter_map(|weave| weave.path_in(&view).zip(weave.path_in(&below)));
        let moved_from: BTreeMap<_, _> = moves
            .filter(|(new, old)| !before.contains_key(*new) && !after.contains_key(*old))
            .collect();
        for (path, file) in &after {
            let old = before.remove_entry(*moved_from.get(path).unwrap_or(&path));
            let new = Some((path.clone(), file.clone()));
            changes.extend((old != new).then_some((layer, FileChange { old, new })));
        }
        changes.extend(before.into_iter().map(|old| {
            (
                layer,
                FileChange {
                    old: Some(old),
                    new: None,
                },
            )
        }));
        before = after;
    }
    Ok(changes)
}
