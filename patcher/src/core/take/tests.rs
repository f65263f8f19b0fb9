//! Seeded property tests of shaping a stack: partial extracts, takes, and layers that are left out or removed.

use fastrand::Rng;

use super::*;
use crate::core::family::OnMiss;
use crate::core::folder::Folder;
use crate::core::model::{Model, edited, repetitive_line};
use crate::core::restack::{Planned, Restack};
use crate::core::route::Choices;
use crate::core::text;

const LAYERS: usize = 4;

/// With `is_unique`, no two lines are alike, so that each can be followed.
fn line(random: &mut Rng, is_unique: bool) -> String {
    if is_unique {
        format!("line {}\n", random.u64(..))
    } else {
        repetitive_line(random)
    }
}

fn stacked(random: &mut Rng, is_unique: bool) -> Model {
    let baseline: String = (0..24).map(|_| line(random, is_unique)).collect();
    let mut model = Model::new(LAYERS, baseline.into_bytes());
    for layer in 0..LAYERS {
        let tree = edited(random, &model.through(LAYERS - 1), |random| {
            line(random, is_unique)
        });
        model.edit(layer, tree);
    }
    model
}

fn some_lines(random: &mut Rng, body: &[u8]) -> Range<usize> {
    let length = text::lines(body).len();
    let start = random.usize(..length);
    start..length.min(start + random.usize(1..8))
}

/// The layer that wrote each line of the tree.
fn writers(model: &Model) -> Vec<Option<LayerId>> {
    let all = model.rules.stack.all();
    let family = Family::weave(&model.sources, &all, &model.rules, OnMiss::Skip);
    let text = family.weaves[0].text().unwrap();
    text.view(&all)
        .into_iter()
        .map(|index| text.lines[index].added_by)
        .collect()
}

fn is_in_order(part: &[u8], whole: &[u8]) -> bool {
    let whole = text::lines(whole);
    text::lines(part)
        .into_iter()
        .filter_map(|line| whole.iter().position(|other| *other == line))
        .is_sorted()
}

#[test]
fn takes_and_partial_extracts_keep_the_tree_and_spare_other_layers() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in crate::seeds::seeds(300) {
        let (random, is_unique) = (&mut Rng::with_seed(seed), seed % 3 > 0);
        let mut model = stacked(random, is_unique);
        let (shown, baseline) = (
            model.rules.stack.all(),
            model.generate(&LayerSet::default()),
        );
        for step in 0..6 {
            let (generated, into) = (model.generate(&shown), model.layer(random.usize(..LAYERS)));
            let tree = edited(random, &generated, |random| line(random, is_unique));
            if tree.is_empty() || generated.is_empty() {
                break;
            }
            if random.u8(..3) == 0 {
                let choices = Choices {
                    shown: shown.clone(),
                    fallback: Some(model.layer(LAYERS - 1)),
                    ..Choices::default()
                };
                let part = place::take_only(&generated, &tree, &[some_lines(random, &tree)]);
                for wanted in part.into_iter().chain([tree]) {
                    model.extract(Some(wanted.clone()), &choices).unwrap();
                    assert_eq!(model.generate(&shown), wanted, "seed {seed}, step {step}");
                }
                continue;
            }
            let (lines, before) = (some_lines(random, &generated), writers(&model));
            let from = Some(model.layer(random.usize(..LAYERS)))
                .filter(|&from| from != into && random.bool());
            let effects: Vec<_> = model
                .rules
                .stack
                .ids()
                .map(|layer| model.effect(layer))
                .collect();
            let take = Take {
                pattern: None,
                rules: &model.rules,
                shown: &shown,
                places: &[Place {
                    path: Some(model.path.clone()),
                    lines: Some(lines.clone()),
                }],
                texts: &[(model.path.clone(), generated.clone())].into(),
                into,
                from,
            };
            let Rewritten {
                entries, routed, ..
            } = match take.family(&model.sources) {
                Ok(rewritten) => rewritten,
                Err(failure) => {
                    assert!(
                        failure
                            .0
                            .iter()
                            .all(|error| ["layer-depends", "range-splits-change"]
                                .contains(&error.code.name)),
                        "seed {seed}, step {step}: {failure:?}"
                    );
                    refused += 1;
                    continue;
                }
            };
            accepted += usize::from(!routed.is_empty());
            model.sources.entries = entries;
            assert_eq!(
                model.generate(&shown),
                generated,
                "seed {seed}, step {step}"
            );
            for (layer, effect) in model.rules.stack.ids().zip(effects) {
                let is_involved =
                    layer == into || routed.iter().any(|change| change.layer == layer);
                assert!(
                    is_involved || model.effect(layer) == effect,
                    "seed {seed}, step {step}"
                );
                let view = model.generate(&model.rules.stack.through(layer));
                assert!(
                    !is_unique || is_in_order(&view, &baseline) && is_in_order(&view, &generated),
                    "seed {seed}, step {step}"
                );
            }
            let after = writers(&model);
            for line in lines.filter(|_| is_unique) {
                let expected = before[line].map(|writer| {
                    if from.is_none_or(|from| from == writer) {
                        into
                    } else {
                        writer
                    }
                });
                assert_eq!(
                    after[line], expected,
                    "seed {seed}, step {step}, line {line}"
                );
            }
        }
    }
    assert!(
        accepted > 300 && refused > 10,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn a_removal_draws_conflicts_just_where_leaving_the_layer_out_is_refused() {
    let mut conflicts = 0;
    for seed in crate::seeds::seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let model = stacked(random, true);
        let (rules, all, gone) = (
            &model.rules,
            model.rules.stack.all(),
            model.layer(random.usize(..LAYERS - 1)),
        );
        let rest: LayerSet = rules.stack.ids().filter(|&layer| layer != gone).collect();
        let family = Family::weave(&model.sources, &rest, rules, OnMiss::Skip);

        let plan: Vec<_> = rules
            .stack
            .ids()
            .filter(|&layer| layer != gone)
            .map(|layer| Planned::unchanged(&Folder::new(&rules.stack[layer].folder)))
            .collect();
        let mut restack = Restack::new(rules, &all, &plan);
        restack.removed_with_conflicts = Some(gone);
        let entries = restack
            .family(&[model.path.clone()].into(), &model.sources)
            .unwrap_or_else(|failure| panic!("seed {seed}: {failure:?}"))
            .entries;
        let (sources, shown) = (
            Sources {
                entries,
                ..model.sources.clone()
            },
            restack.new.stack.all(),
        );
        let after = Family::weave(&sources, &shown, &restack.new, OnMiss::DrawConflict);
        let (drawn, without) = (
            after.weaves[0].body_in(&shown).unwrap(),
            family.weaves[0].body_in(&rest).unwrap(),
        );
        if family.missing_layer_errors(&rest, rules).is_empty() {
            assert_eq!(drawn, without, "seed {seed}");
            continue;
        }
        conflicts += 1;
        assert!(
            after.errors().all(|problem| problem.drawn) && after.errors().next().is_some(),
            "seed {seed}"
        );
        let drawn = text::lines(&drawn);
        assert!(
            text::lines(&without)
                .iter()
                .all(|line| drawn.contains(line)),
            "seed {seed}: a line is lost"
        );
    }
    assert!((50..350).contains(&conflicts), "{conflicts}");
}
