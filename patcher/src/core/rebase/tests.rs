//! Rebases of one family, in memory.

use super::conflict::ConflictedFile;
use super::merge::{MergedFamily, Merger};
use super::moves::{self, Moves};
use super::park::Parker;
use super::resolve::Resolver;
use crate::core::family::{OnMiss, Sources};
use crate::core::file::File;
use crate::core::likeness::Measure;
use crate::core::model::{Model, numbered};
use crate::core::path::TreePath;
use crate::core::rewrite::Rewrite;
use crate::core::route::{Choices, Edits};

/// A fork of one file, in which the lower layer changes line 5 and the upper one line 6.
fn two_layers() -> Model {
    let mut model = Model::new(2, numbered(&[]));
    model.edit(0, numbered(&[(5, "low")]));
    model.edit(1, numbered(&[(5, "low"), (6, "high")]));
    model
}

/// Rebases `model` onto a baseline that has only the file `name`, and returns the conflicts.
fn rebase(model: &mut Model, name: &str, text: Vec<u8>) -> Vec<ConflictedFile> {
    let (path, file) = (TreePath::known(name), File::regular(text));
    let (gone, added) = (
        vec![(&model.path, model.sources.baseline[&model.path].clone())],
        vec![(&path, file.clone())],
    );
    let moves = if path == model.path {
        Moves::new()
    } else {
        moves::find(gone, added, &model.rules.text, &Measure::default())
    };
    let new = Sources {
        baseline: [(path.clone(), file)].into(),
        entries: model.sources.entries.clone(),
    };
    let merger = Merger {
        rules: &model.rules,
        shown: &model.rules.stack.all(),
        moves: &moves,
        measure: &Measure::default(),
    };
    let MergedFamily {
        rewritten,
        conflicts,
        ..
    } = merger
        .family(
            &[model.path.clone(), path.clone()].into(),
            &model.sources,
            &new,
        )
        .unwrap();
    (model.sources, model.path) = (
        Sources {
            entries: rewritten.entries,
            ..new
        },
        path,
    );
    conflicts
}

#[test]
fn each_layer_keeps_its_change_in_a_file_that_moved_and_changed() {
    let mut model = two_layers();
    assert!(rebase(&mut model, "new/a.txt", numbered(&[(4, "theirs")])).is_empty());
    assert_eq!(model.through(0), numbered(&[(4, "theirs"), (5, "low")]));
    assert_eq!(
        model.through(1),
        numbered(&[(4, "theirs"), (5, "low"), (6, "high")])
    );
}

#[test]
fn a_change_that_upstream_made_too_leaves_its_layer() {
    let mut model = two_layers();
    assert!(rebase(&mut model, "a.txt", numbered(&[(5, "low")])).is_empty());
    assert_eq!(
        model
            .sources
            .entries
            .keys()
            .map(|(layer, _)| *layer)
            .collect::<Vec<_>>(),
        [model.layer(1)]
    );
}

#[test]
fn a_resolution_goes_to_the_layer_that_conflicted() {
    let mut model = two_layers();
    let conflicts = rebase(&mut model, "a.txt", numbered(&[(5, "theirs")]));
    assert_eq!(
        conflicts
            .iter()
            .map(|conflict| &conflict.layers[..])
            .collect::<Vec<_>>(),
        [["layer0"]]
    );

    let choices = Choices {
        shown: model.rules.stack.all(),
        ..Choices::default()
    };
    let resolver = Resolver {
        rewrite: Rewrite {
            rules: &model.rules,
            choices: &choices,
            on_miss: OnMiss::Skip,
            add_markers: None,
            force: false,
            is_proven_later: false,
        },
        chosen_fallback: None,
        conflicts: [(&model.path, &conflicts[0])].into(),
    };
    let resolved = File::regular(numbered(&[(5, "both"), (6, "high")]));
    let edits = Edits {
        files: [(model.path.clone(), Some(resolved))].into(),
        ..Edits::default()
    };
    model.sources.entries = resolver
        .family(&[model.path.clone()].into(), &model.sources, &edits)
        .unwrap()
        .entries;
    assert_eq!(
        (model.through(0), model.through(1)),
        (
            numbered(&[(5, "both")]),
            numbered(&[(5, "both"), (6, "high")])
        )
    );
}

#[test]
fn parking_takes_upstreams_side_and_keeps_ours_in_a_note() {
    let mut model = two_layers();
    let conflict = &rebase(&mut model, "a.txt", numbered(&[(6, "theirs")]))[0];
    let parking = Parker {
        conflict,
        rules: &model.rules,
    }
    .lines(&conflict.drawn[0].1)
    .unwrap();
    assert_eq!(
        parking.file,
        Some(File::regular(numbered(&[(5, "low"), (6, "theirs")])))
    );
    let (name, note) = &parking.kept[0];
    assert_eq!(name.as_str(), "layer1/a.txt.conflict");
    assert!(String::from_utf8_lossy(note.content.bytes().unwrap()).contains("\nhigh\n"));
}
