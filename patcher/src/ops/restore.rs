//! Discards edits, or puts the vanilla text back as an edit.

use std::path::Path;

use crate::core::diagnostic::{Failure, Result, collect_all};
use crate::core::family::{Family, OnMiss, unencodable};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::place;
use crate::core::place::Place;
use crate::snapshot::Snapshot;
use crate::snapshot::origins::TreeEdits;
use crate::sys::scan::Entry;
use crate::sys::state::Records;
use crate::workspace::working_copy::{STATE_LOST, WorkingCopy};
use crate::workspace::{Guard, Intent, TreePlan, TreeReport, TreeWrite, Workspace};

/// `texts` are places as the user wrote them in the folder `from`.
pub fn restore(
    workspace: &Workspace,
    from: &Path,
    texts: &[String],
    to_baseline: bool,
) -> Result<TreeReport> {
    // Without `to_baseline`, the text comes from the state and not from the baseline. It is right even if the
    // baseline has changed, and during a rebase it brings back a file's conflict markers.
    let waives: &[Guard] = if to_baseline {
        &[]
    } else {
        &[Guard::NoRebase, Guard::Lock]
    };
    let ((), committed) = workspace.transact(
        Intent {
            waives,
            ..Intent::default()
        },
        |draft| {
            let (setup, working) = (draft.setup()?, draft.working()?);
            let places = working.places(&setup, from, texts, "restore")?;
            let generated = working.generated(draft.feedback())?;

            let wanted = if to_baseline {
                vanilla(&working, &places)?
            } else {
                as_generated(&working, generated, &places)?
            };
            let writes = wanted.into_iter().map(|(path, wanted)| {
                let restored = within_places(&working, &path, wanted, &places)?;
                Ok((path, TreeWrite::Edited(restored)))
            });
            draft.plan_tree(TreePlan::Set {
                writes: collect_all(writes)?.into_iter().collect(),
                state: None,
            });
            Ok(())
        },
    )?;
    Ok(committed.tree)
}

fn is_named(path: &TreePath, places: &[Place]) -> bool {
    places.iter().any(|place| place.holds(path))
}

fn as_generated(working: &WorkingCopy, generated: &Records, places: &[Place]) -> Result<TreeEdits> {
    let edited = working
        .edited(generated)?
        .into_iter()
        .filter(|path| is_named(path, places));
    let files = edited.map(|path| {
        let gone = || -> Failure {
            let error = STATE_LOST.error(
                "this file cannot be restored, because patcher no longer has the version that it \
                 generated",
            );
            error
                .in_file(working.snapshot.rules.tree_file(path))
                .help("run `patcher bootstrap`, then try again")
                .into()
        };
        let file = generated
            .get(path)
            .map(|record| working.blobs().file(record).ok_or_else(gone))
            .transpose()?;
        Ok((path.clone(), file.map(Entry::of_tree)))
    });
    Ok(collect_all(files)?.into_iter().collect())
}

/// A file that a layer moved gets the text of its old self, unless the places hold that too.
fn vanilla(working: &WorkingCopy, places: &[Place]) -> Result<TreeEdits> {
    let Snapshot {
        baseline,
        rules,
        shown,
        layer_files,
        ..
    } = &*working.snapshot;
    let named = working
        .tree
        .keys()
        .chain(baseline.keys())
        .filter(|path| is_named(path, places));
    let mut wanted: TreeEdits = named
        .map(|path| (path.clone(), baseline.get(path).cloned()))
        .collect();
    let may_have_moved = layer_files.iter().filter(|(path, files)| {
        wanted.contains_key(*path) && files.iter().any(|file| file.entry.facts.source.is_some())
    });
    for group in working.snapshot.groups(
        may_have_moved.map(|(path, _)| path).collect::<Vec<_>>(),
        &[],
    ) {
        let family = Family::weave(
            &working.snapshot.sources(&group)?,
            shown,
            rules,
            OnMiss::Skip,
        );
        for weave in family
            .weaves
            .iter()
            .filter(|weave| weave.creator.is_none() && !is_named(&weave.path, places))
        {
            if let Some(file) = weave.path_in(shown).and_then(|path| wanted.get_mut(path)) {
                *file = baseline.get(&weave.path).cloned();
            }
        }
    }
    Ok(wanted)
}

/// `wanted`, or if the places name only some lines of the file, the tree's file with these as in `wanted`.
fn within_places(
    working: &WorkingCopy,
    path: &TreePath,
    wanted: Option<Entry>,
    places: &[Place],
) -> Result<Option<Entry>> {
    let ranges = place::lines_named(places, path);
    let Some((ranges, entry)) = ranges.zip(working.tree.get(path)) else {
        return Ok(wanted);
    };
    let (rules, file) = (&working.snapshot.rules, entry.read()?);
    let text_of = |file: &File| file.text(rules.text.rule(path)).unwrap_or_default();
    let (now, wanted) = (
        text_of(&file),
        wanted
            .map(|entry| entry.read())
            .transpose()?
            .as_ref()
            .map(text_of)
            .unwrap_or_default(),
    );
    let body = place::take_back(&wanted.body, &now.body, &ranges)
        .map_err(|change| change.refusal(&rules.tree_file(path)))?;
    if body == now.body {
        return Ok(Some(entry.clone()));
    }
    let bytes = now
        .with_body(body)
        .encode()
        .map_err(|error| unencodable(&rules.tree_file(path), &error))?;
    Ok(Some(Entry::of_tree(File {
        mode: file.mode,
        content: bytes.into(),
    })))
}
