//! Writes the fork out for other tools: as a tree, as mail patches, as a quilt series or as commits.

mod commits;
mod large;
mod output;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::commits::export_commits;
use self::output::Destination;
use crate::core::diagnostic::{Code, Result, collect_all, list_some};
use crate::core::exchange::file_change::{Dialect, FileChange};
use crate::core::exchange::write_mail::{ExportedLayer, Git};
use crate::core::exchange::{description, write_mail};
use crate::core::family::{Family, Group, OnMiss};
use crate::core::file::File;
use crate::core::names::LAYER_FILE;
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::snapshot::Snapshot;
use crate::sys::git::diff;
use crate::sys::read;
use crate::sys::state::Records;
use crate::sys::write;
use crate::workspace::exported_copies;
use crate::workspace::working_copy::{WorkingCopy, all_layers};
use crate::workspace::{Workspace, rebase_record};

const LEFT_OUT: Code = Code::problem("export-incomplete");

/// The fork with all its layers and the mods of the last bootstrap, and the files that it makes.
fn generate(workspace: &Workspace) -> Result<(WorkingCopy, Records)> {
    rebase_record::refuse_if_under_way(&workspace.store)?;
    let setup = workspace.trusted_setup()?;
    let working = WorkingCopy::load(&setup, Some(all_layers(&setup)))?;
    working.snapshot.check_lock()?;
    let generation = working.blobs().generate(OnMiss::Skip, workspace.feedback)?;
    generation.require_applied()?;
    let generated = working
        .state
        .as_ref()
        .map_or(&generation.files, |state| &state.files);
    let edited = if working.tree.is_empty() {
        Vec::new()
    } else {
        working.edited(generated)?
    };
    if !edited.is_empty() {
        let warning = LEFT_OUT.warning(format!(
            "edits that are not extracted are left out: {}",
            list_some(edited)
        ));
        workspace
            .feedback
            .report(warning.help("to include them, run `patcher extract-patches` first"));
    }
    Ok((working, generation.files))
}

/// Gives the number of files.
pub fn export_tree(workspace: &Workspace, folder: &Path) -> Result<usize> {
    let mut output = Destination::new(&workspace.setup()?, folder)?;
    output.require_empty()?;
    let (working, files) = generate(workspace)?;
    write_tree(&mut output, &working, &files)?;
    let label = exported_copies::remember(&workspace.store, working.blobs(), &files)?;
    write::create_folders(&output.claim(&label)?)?;
    output.keep();
    Ok(files.len())
}

/// Writes a patch for each layer into `folder`, and gives their names. With `series`, that file lists them for quilt.
pub fn export_patches(
    workspace: &Workspace,
    folder: &Path,
    series: Option<&str>,
) -> Result<Vec<String>> {
    let mut output = Destination::new(&workspace.setup()?, folder)?;
    let mut layers = exported_layers(workspace, &generate(workspace)?.0.snapshot)?;
    let dialect = if series.is_some() {
        load(&mut layers)?;
        Dialect::Quilt
    } else {
        Dialect::Git
    };
    let mut names = Vec::new();
    for (layer, number) in layers.iter().zip(1..) {
        let name = file_name(layer, number, series, &names);
        let (git, streamed) = (
            Git {
                hunks: &diff::hunks,
                stat: &diff::stat,
            },
            large::Streamed::of(layer)?,
        );
        let mail = write_mail::write(layer, number, layers.len(), dialect, &git, &streamed.files);
        streamed.write(&mail, &output.claim(&name)?)?;
        names.push(name);
    }
    if let Some(series) = series {
        output.create(
            series,
            &File::regular(
                names
                    .iter()
                    .flat_map(|name| [name, "\n"])
                    .collect::<String>(),
            ),
        )?;
    }
    output.keep();
    Ok(names)
}

/// The name that the layer was imported under, if it can serve. In a folder of mail, the number gives the order.
fn file_name(
    layer: &ExportedLayer,
    number: usize,
    series: Option<&str>,
    taken: &[String],
) -> String {
    // Quilt ends a name at a space, and a line at a `#`.
    let is_awkward = |c: char| c.is_whitespace() || c == '#';
    let imported = layer
        .info
        .file
        .as_deref()
        .filter(|name| TreePath::parse(name).is_ok() && !name.contains(is_awkward));
    let is_free = |name: &&str| {
        series.is_some_and(|series| series != *name)
            && !taken.iter().any(|other| other.eq_ignore_ascii_case(name))
    };
    match imported {
        Some(name) if is_free(&name) => name.to_owned(),
        Some(name) => format!(
            "{}{number:04}-{}.patch",
            description::reroll_prefix(name),
            description::title_of_file(name)
        ),
        None => format!("{number:04}-{}.patch", layer.name.replace(is_awkward, "-")),
    }
}

fn exported_layers(workspace: &Workspace, snapshot: &Snapshot) -> Result<Vec<ExportedLayer>> {
    let families = snapshot.each_family(&snapshot.patched_groups(), |group| {
        changes_by_layer(snapshot, group)
    });
    let mut changes: BTreeMap<LayerId, Vec<FileChange>> = BTreeMap::new();
    for (layer, change) in collect_all(families)?.into_iter().flatten() {
        changes.entry(layer).or_default().push(change);
    }
    let layers = changes.into_iter().map(|(layer, mut changes)| {
        let layer = &snapshot.rules.stack[layer];
        let info = workspace.files().layer_info(&layer.folder)?;
        let date = info.date.as_deref().and_then(description::parse_date);
        if let Some(text) = info.date.as_ref().filter(|_| date.is_none()) {
            let warning =
                LEFT_OUT.warning(format!("the date `{text}` cannot be read, and is left out"));
            let file = format!("{}/{}", layer.folder, LAYER_FILE);
            workspace.feedback.report(
                warning
                    .in_file(file)
                    .help("write it as in 2026-01-31 or 2026-01-31T12:00:00+01:00"),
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

/// For the formats that cannot take a large file piece by piece.
fn load(layers: &mut [ExportedLayer]) -> Result<()> {
    let changes = layers.iter_mut().flat_map(|layer| &mut layer.changes);
    let files = changes.flat_map(|change| change.old.iter_mut().chain(&mut change.new));
    read::load_all(files.map(|(_, file)| file))
}

fn write_tree(output: &mut Destination, working: &WorkingCopy, files: &Records) -> Result<()> {
    files.iter().try_for_each(|(path, record)| {
        output.create(path.as_str(), &working.blobs().stored(record, path)?)
    })
}

/// What each applied layer does to a family. A mod's changes are given against all before it, other mods too.
fn changes_by_layer(snapshot: &Snapshot, group: &Group) -> Result<Vec<(LayerId, FileChange)>> {
    let (rules, sources) = (&snapshot.rules, snapshot.sources(group)?);
    let family = Family::weave(&sources, &snapshot.shown, rules, OnMiss::Skip);

    let (mut view, mut before, mut changes) = (LayerSet::default(), sources.baseline, Vec::new());
    for layer in family
        .layers()
        .into_iter()
        .filter(|&layer| snapshot.shown.contains(layer))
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
