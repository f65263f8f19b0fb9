//! Says who wrote each line of a file.

use crate::core::diagnostic::{Code, Result};
use crate::core::diff;
use crate::core::family::Family;
use crate::core::path::TreePath;
use crate::snapshot::setup::Setup;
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
                .error(format!("`{path}` is not a text file of the tree"))
                .help("give its path from the current folder")
        })?;
    let writer = |index: &usize| {
        woven
            .and_then(|text| text.lines[*index].added_by)
            .map_or(Author::Baseline, |layer| {
                Author::Layer(rules.stack[layer].name.clone())
            })
    };
    let mut authors: Vec<Author> = view.iter().map(writer).collect();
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
