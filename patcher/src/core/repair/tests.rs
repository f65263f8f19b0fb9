//! Repairs of one family, in memory.

use super::{Fix, Repaired, Rewritten, repair_family};
use crate::core::file::File;
use crate::core::model::{Model, numbered};

/// The upper layer's context holds the lower one's change.
fn patched() -> Model {
    let mut model = Model::new(2, numbered(&[]));
    model.edit(0, numbered(&[(5, "low")]));
    model.edit(1, numbered(&[(5, "low"), (7, "high")]));
    model
}

fn repair(model: &Model) -> (Rewritten, Vec<Repaired>) {
    repair_family(&model.sources, &model.rules, || Ok(Vec::new())).unwrap()
}

fn damage(model: &mut Model, layer: usize, old: &str, new: &str) {
    let key = (model.layer(layer), model.path.patch_name());
    let text = String::from_utf8_lossy(model.sources.entries[&key].content.bytes().unwrap())
        .replace(old, new);
    model.sources.entries.insert(key, File::regular(text));
}

#[test]
fn every_layer_is_mended_against_the_mended_ones_below() {
    let mut model = patched();
    let sound = model.sources.entries.clone();
    damage(&mut model, 0, "-2,7", "-2,9");
    damage(&mut model, 1, "\n", "\r\n");
    let (rewritten, repaired) = repair(&model);
    assert_eq!(
        (rewritten.entries, rewritten.diagnostics),
        (sound, Vec::new())
    );
    assert!(matches!(
        (&repaired[0].fixes[..], &repaired[1].fixes[..]),
        ([Fix::Counts], [Fix::LineEnds])
    ));
}

#[test]
fn context_that_a_lower_layer_changed_is_refreshed() {
    let mut model = patched();
    damage(&mut model, 0, "+low", "+lower");
    model.sources.entries = repair(&model).0.entries;
    assert_eq!(model.through(1), numbered(&[(5, "lower"), (7, "high")]));
}

#[test]
fn a_hunk_whose_own_lines_are_gone_is_refused_and_left_as_it_is() {
    let mut model = patched();
    damage(&mut model, 1, "-line 7", "-something else");
    let (rewritten, repaired) = repair(&model);
    assert!(repaired.is_empty() && rewritten.entries == model.sources.entries);
    assert_eq!(
        rewritten
            .diagnostics
            .iter()
            .map(|error| error.file.as_deref())
            .collect::<Vec<_>>(),
        [Some("layer1/a.txt.patch")]
    );
}
