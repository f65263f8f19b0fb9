//! Seeded property tests of the edit, extract, bootstrap loop, in memory.

use fastrand::Rng;

use super::*;
use crate::core::model::{Model, edited, repetitive_line};
use crate::core::path::Patterns;
use crate::core::route::Action;
use crate::core::stack::LayerSet;
use crate::core::text::BOM;

#[test]
fn layers_reproduce_the_tree_and_untouched_layers_keep_their_changes() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in crate::seeds::seeds(80) {
        let mut random = Rng::with_seed(seed);
        let baseline: String = (0..30).map(|_| repetitive_line(&mut random)).collect();
        let mut model = Model::new(random.usize(3..6), baseline.into_bytes());
        let layers: Vec<LayerId> = model.rules.stack.ids().collect();
        for step in 0..12 {
            let is_partial = random.u8(..5) == 0;
            let in_tree = if is_partial {
                &layers[..random.usize(1..layers.len())]
            } else {
                &layers[..]
            };
            let shown: LayerSet = in_tree.iter().copied().collect();
            let layer = random.choice(in_tree).copied().filter(|_| random.bool());
            let choices = Choices {
                shown,
                layer,
                fallback: random.choice(in_tree).copied(),
                ..Choices::default()
            };
            let tree = edited(
                &mut random,
                &model.generate(&choices.shown),
                repetitive_line,
            );
            let effects: Vec<_> = layers.iter().map(|&layer| model.effect(layer)).collect();

            let routed = match model.extract(Some(tree.clone()), &choices) {
                Ok(routed) => routed,
                Err(failure) => {
                    let is_under_hidden = failure
                        .0
                        .iter()
                        .all(|error| error.code.name == "route-hidden-layer");
                    assert!(
                        is_partial && is_under_hidden,
                        "seed {seed}, step {step}: {failure:?}"
                    );
                    refused += 1;
                    continue;
                }
            };
            accepted += 1;
            assert_eq!(
                model.generate(&choices.shown),
                tree,
                "seed {seed}, step {step}"
            );
            for (&layer, effect) in layers
                .iter()
                .zip(effects)
                .filter(|(layer, _)| !routed.iter().any(|routed| routed.layer == **layer))
            {
                assert_eq!(
                    model.effect(layer),
                    effect,
                    "seed {seed}, step {step}, {layer:?}"
                );
            }
            let entries = model.sources.entries.clone();
            model.extract(None, &choices).unwrap();
            assert_eq!(
                model.sources.entries, entries,
                "seed {seed}, step {step}: a second extract changed the layers"
            );
        }
    }
    assert!(
        accepted > 5 * refused && refused > 0,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn editing_a_layers_own_line_changes_that_layer_alone() {
    for seed in crate::seeds::seeds(150) {
        let mut random = Rng::with_seed(seed);
        let baseline: String = (0..30).map(|_| repetitive_line(&mut random)).collect();
        let mut model = Model::new(4, baseline.into_bytes());
        let (layers, shown): (Vec<LayerId>, _) =
            (model.rules.stack.ids().collect(), model.rules.stack.all());
        for (number, &layer) in layers.iter().enumerate() {
            let own_line = |random: &mut Rng| format!("layer{number} {}\n", random.u32(..));
            let tree = edited(&mut random, &model.generate(&shown), own_line);
            model
                .extract(
                    Some(tree),
                    &Choices {
                        shown: shown.clone(),
                        layer: Some(layer),
                        ..Choices::default()
                    },
                )
                .unwrap();
        }
        let tree = String::from_utf8(model.generate(&shown)).unwrap();
        let routed = model
            .extract(
                Some(tree.replace("layer", "changed").into_bytes()),
                &Choices {
                    shown,
                    ..Choices::default()
                },
            )
            .unwrap();
        for change in routed {
            let Action::Lines { line, added, .. } = change.action else {
                panic!("seed {seed}: {change:?}")
            };
            let name = &model.rules.stack[change.layer].name;
            assert!(
                tree.lines()
                    .skip(line - 1)
                    .take(added)
                    .all(|line| line.starts_with(name)),
                "seed {seed}: {change:?}\n{tree}"
            );
        }
    }
}

#[test]
fn any_edit_round_trips_in_any_style() {
    for seed in crate::seeds::seeds(600) {
        let mut random = Rng::with_seed(seed);
        let odd_line = |random: &mut Rng| {
            format!(
                "{}\n",
                random
                    .choice(["é", "", " ", "x\ry", "-- ", "\\", "@@ -1 +1 @@", "€;"])
                    .unwrap()
            )
        };
        let (style, ends) = (
            random.u8(..6),
            random.choice(["\n", "\r\n", "\r\r\n"]).unwrap(),
        );
        let save = |random: &mut Rng, body: &[u8]| {
            let mut text = String::from_utf8(body.to_vec())
                .unwrap()
                .replace('\n', ends);
            if random.u8(..4) == 0 {
                text.truncate(text.strip_suffix(ends).map_or(text.len(), str::len));
            }
            let utf16 = |order: fn(u16) -> [u8; 2]| {
                format!("\u{feff}{text}")
                    .encode_utf16()
                    .flat_map(order)
                    .collect()
            };
            match style {
                0 => text.clone().into_bytes(),
                1 | 2 => [BOM, text.as_bytes()].concat(),
                3 => utf16(u16::to_le_bytes),
                4 => utf16(u16::to_be_bytes),
                _ => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
            }
        };
        // The first line shows the style, and stays.
        let body: String = (0..random.usize(..12))
            .map(|_| odd_line(&mut random))
            .collect();
        let mut model = Model::new(
            1,
            save(&mut random, format!("first\nsecond\n{body}").as_bytes()),
        );
        let everything = Patterns::try_from(vec!["*".to_owned()]).unwrap();
        match random.u8(..4) {
            0 => model.rules.text.exact = everything,
            1 if style == 5 => model
                .rules
                .text
                .encodings
                .push((everything, encoding_rs::WINDOWS_1252)),
            _ => {}
        }
        model.rules.diff.context = random.u16(..5);
        let shown = model.rules.stack.all();
        let choices = Choices {
            shown: shown.clone(),
            fallback: model.rules.stack.ids().next(),
            ..Choices::default()
        };
        for _ in 0..3 {
            let body = [
                b"first\nsecond\n".to_vec(),
                edited(&mut random, body.as_bytes(), odd_line),
            ]
            .concat();
            let tree = save(&mut random, &body);
            model
                .extract(Some(tree.clone()), &choices)
                .unwrap_or_else(|failure| panic!("seed {seed}: {failure:?}"));
            assert_eq!(model.generate(&shown), tree, "seed {seed}");
        }
    }
}

/// A patch of `old` with its changes drawn at random, as no diff program would.
fn oddly_drawn(random: &mut Rng, old: &[String], far_from: usize) -> String {
    let mut patch = String::from("--- a\n+++ b\n");
    for start in (0..old.len() - 12)
        .step_by(12)
        .filter(|start| start.abs_diff(far_from) > 16)
    {
        let mut rows = vec![
            format!(" {}", old[start]),
            format!("+{}", repetitive_line(random)),
        ];
        for line in &old[start + 1..start + 8] {
            rows.push(format!(
                "{}{line}",
                if random.u8(..3) == 0 { '-' } else { ' ' }
            ));
            rows.extend((random.u8(..3) == 0).then(|| format!("+{}", repetitive_line(random))));
        }
        let new_count = rows.iter().filter(|row| !row.starts_with('-')).count();
        patch += &format!("@@ -{},8 +_,{new_count} @@\n{}", start + 1, rows.concat());
    }
    patch
}

#[test]
fn a_new_line_far_from_any_hunk_leaves_them_all_as_they_are() {
    for seed in crate::seeds::seeds(300) {
        let mut random = Rng::with_seed(seed);
        let mut old: Vec<String> = (0..120).map(|_| repetitive_line(&mut random)).collect();
        let far = random.usize(20..100);
        old[far] = "landmark\n".to_owned();
        let (mut model, patch) = (
            Model::new(1, old.concat().into_bytes()),
            oddly_drawn(&mut random, &old, far),
        );
        let (layer, shown) = (model.rules.stack.ids().next(), model.rules.stack.all());
        let key = (layer.unwrap(), model.path.patch_name());
        model
            .sources
            .entries
            .insert(key.clone(), File::regular(patch.clone()));
        let tree = String::from_utf8(model.generate(&shown))
            .unwrap()
            .replace("landmark\n", "landmark\nnew\n");
        model
            .extract(
                Some(tree.into_bytes()),
                &Choices {
                    shown,
                    layer,
                    ..Choices::default()
                },
            )
            .unwrap();
        let written = String::from_utf8(
            model.sources.entries[&key]
                .content
                .bytes()
                .unwrap()
                .to_vec(),
        )
        .unwrap();
        let others: Vec<&str> = written
            .split("@@ -")
            .filter(|hunk| !hunk.contains("+new\n"))
            .collect();
        assert_eq!(others.join("@@ -"), patch, "seed {seed}");
    }
}
