//! Says who wrote each line of a file.

use std::collections::BTreeMap;

use crate::core::diagnostic::{Code, Result};
use crate::core::diff;
use crate::core::family::{Family, OnMiss};
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::core::weave::Weave;
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sources::spec::{Baseline, Source};
use crate::sys::scan::Entry;
use crate::workspace::working_copy::WorkingCopy;

const NOT_BLAMABLE: Code = Code::fatal("not-a-text-file");

#[derive(Debug, PartialEq)]
pub enum Author {
    Baseline,
    Layer(String),
    /// An edit that is not yet extracted.
    Tree,
}

/// Each line of the tree's file at `path`, with who wrote it.
pub fn blame(setup: &Setup, path: &TreePath) -> Result<Vec<(Author, Vec<u8>)>> {
    let working = WorkingCopy::load(setup, None)?;
    let (snapshot, tree, on_miss) = (&working.snapshot, &working.tree, working.on_miss());
    snapshot.check_lock()?;
    let (rules, shown) = (&snapshot.rules, &snapshot.shown);

    let family = Family::weave(
        &snapshot.sources(&snapshot.groups([path], &[])[0])?,
        shown,
        rules,
        on_miss,
    );
    setup.files.feedback.sift(
        family
            .problems
            .iter()
            .filter(|problem| !problem.drawn)
            .map(|problem| problem.diagnostic.clone())
            .collect(),
    )?;

    let woven = family
        .find(path, shown)
        .and_then(|index| family.weaves[index].text());
    let view = woven.map(|text| text.view(shown)).unwrap_or_default();
    let generated = woven.map(|text| text.body(&view));
    let on_disk = tree.get(path).map(Entry::read).transpose()?;
    let body = on_disk
        .map_or(generated.clone(), |file| {
            Some(file.text(rules.text.rule(path))?.body)
        })
        .ok_or_else(|| {
            NOT_BLAMABLE
                .error(format!("`{path}` is not a text file in the tree"))
                .help("give the path of a text file in the tree, relative to the current folder")
        })?;
    let writer = |index: &usize| {
        woven
            .and_then(|text| text.lines[*index].added_by)
            .map_or(Author::Baseline, |layer| {
                Author::Layer(rules.stack[layer].name.clone())
            })
    };
    let mut authors: Vec<Author> = view.iter().map(writer).collect();
    if let Some(weave) = family.find(path, shown).map(|index| &family.weaves[index]) {
        let mut inherited = inherited_writers(setup, snapshot, weave)?;
        for (author, index) in authors.iter_mut().zip(&view) {
            *author = inherited
                .remove(index)
                .map_or(std::mem::replace(author, Author::Baseline), Author::Layer);
        }
    }
    for change in diff::changes(&generated.unwrap_or_default(), &body)
        .into_iter()
        .rev()
    {
        authors.splice(change.old, change.new.map(|_| Author::Tree));
    }
    Ok(authors
        .into_iter()
        .zip(
            crate::core::text::lines(&body)
                .into_iter()
                .map(<[u8]>::to_vec),
        )
        .collect())
}

/// For each line of `weave` that a parent fork wrote, by its index, `PARENT:LAYER`.
fn inherited_writers(
    setup: &Setup,
    snapshot: &Snapshot,
    weave: &Weave,
) -> Result<BTreeMap<usize, String>> {
    let mut baselines = setup
        .settings
        .baselines
        .iter()
        .zip(snapshot.baseline_paths.iter());
    let baseline = baselines
        .find(|(_, paths)| weave.creator.is_none() && paths.binary_search(&weave.path).is_ok());
    let Some((
        Baseline {
            source: source @ Source::Fork { location, .. },
            mount,
            ..
        },
        text,
    )) = baseline
        .map(|(baseline, _)| baseline)
        .filter(|baseline| baseline.steps.keep_the_layout())
        .zip(weave.text())
    else {
        return Ok(BTreeMap::new());
    };
    let root = setup
        .fetcher()
        .fetch(source, setup.known_commit(source).as_deref())?;
    let setup = Setup::read(setup.parent_files(location, &root)?)?;
    let (parent, path) = (
        setup.without_mods()?,
        TreePath::known(weave.path.below(mount.as_ref())),
    );
    let family = Family::weave(
        &parent.sources(&parent.groups([&path], &[])[0])?,
        &parent.shown,
        &parent.rules,
        OnMiss::Skip,
    );
    let Some((theirs, their_text)) = family
        .find(&path, &parent.shown)
        .and_then(|index| Some(&family.weaves[index]).zip(family.weaves[index].text()))
    else {
        return Ok(BTreeMap::new());
    };
    let name = location
        .trim_end_matches(['/', '\\'])
        .rsplit(['/', '\\', ':'])
        .next()
        .unwrap_or_default()
        .trim_end_matches(".git");
    let (mut further, their_view) = (
        inherited_writers(&setup, &parent, theirs)?,
        their_text.view(&parent.shown),
    );
    let writer = |index: &usize| {
        their_text.lines[*index]
            .added_by
            .map(|layer| format!("{name}:{}", parent.rules.stack[layer].name))
            .or(further.remove(index))
    };
    let (mut writers, vanilla): (Vec<_>, _) = (
        their_view.iter().map(writer).collect(),
        text.view(&LayerSet::default()),
    );
    // Our `replace` rules lie between the two.
    for change in diff::changes(&their_text.body(&their_view), &text.body(&vanilla))
        .into_iter()
        .rev()
        .filter(|change| change.old.len() != change.new.len())
    {
        writers.splice(change.old, change.new.map(|_| None));
    }
    Ok(vanilla
        .into_iter()
        .zip(writers)
        .filter_map(|(index, writer)| Some((index, writer?)))
        .collect())
}
