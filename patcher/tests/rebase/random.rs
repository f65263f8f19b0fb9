//! Seeded forks in which no two lines are alike, so that any lost or misplaced change shows.

use std::collections::BTreeSet;

use crate::common::{Fixture, numbered};
use crate::{CONTINUE, ONTO, TWO_LAYERS, assert_settled};

const FILES: usize = 150;

/// Inserts, removes and replaces a few runs of lines. New lines start with `author`.
fn edited(text: &str, author: &str, random: &mut fastrand::Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(|line| format!("{line}\n")).collect();
    for edit in 0..random.usize(1..4) {
        let start = random.usize(..=lines.len());
        let end = lines.len().min(start + random.usize(..4));
        lines.splice(
            start..end,
            (0..random.usize(..3)).map(|line| format!("{author}{edit}x{line}\n")),
        );
    }
    lines.concat()
}

/// The text with every conflict settled for our side, or for theirs.
fn settled(text: &str, takes_ours: bool) -> String {
    let mut keeps = true;
    let lines = text.split_inclusive('\n').filter(|line| {
        keeps = match line.get(..7) {
            Some("<<<<<<<") => takes_ours,
            Some("|||||||") => false,
            Some("=======") => !takes_ours,
            Some(">>>>>>>") => true,
            _ => return keeps,
        };
        false
    });
    lines.collect()
}

/// Requires that `merged` has what `side` added to `base`, lacks what it removed, and keeps its order.
#[track_caller]
fn assert_holds(merged: &str, base: &str, side: &str) {
    let [in_merged, in_base, in_side] =
        [merged, base, side].map(|text| text.lines().collect::<BTreeSet<_>>());
    let context = format!("side:\n{side}\nmerged:\n{merged}");
    assert_eq!(
        in_merged.len(),
        merged.lines().count(),
        "a line stands twice; {context}"
    );
    assert!(
        in_side
            .difference(&in_base)
            .all(|line| in_merged.contains(line)),
        "a line is lost; {context}"
    );
    assert!(
        in_base
            .difference(&in_side)
            .all(|line| !in_merged.contains(line)),
        "a line is back; {context}"
    );
    let shared = |text: &str| {
        text.lines()
            .filter(|line| in_merged.contains(line) && in_side.contains(line))
            .collect::<String>()
    };
    assert_eq!(
        shared(merged),
        shared(side),
        "a line is misplaced; {context}"
    );
}

#[test]
fn no_change_is_lost_or_misplaced() {
    for seed in crate::common::seeds(4) {
        let takes_ours = seed % 2 == 1;
        let (mut random, base) = (fastrand::Rng::with_seed(seed), numbered(24));
        let names: Vec<String> = (0..FILES).map(|file| format!("{file}.rs")).collect();
        let fork = Fixture::bootstrapped(
            TWO_LAYERS,
            &names
                .iter()
                .map(|name| (&name[..], &base))
                .collect::<Vec<_>>(),
        );
        for layer in ["low", "high"] {
            for (name, text) in fork.files("fork") {
                fork.write(&format!("fork/{name}"), edited(&text, layer, &mut random));
            }
            fork.ok(&["extract-patches", "--layer", layer]);
        }
        let ours = fork.files("fork");
        names.iter().for_each(|name| {
            fork.write(&format!("../next/{name}"), edited(&base, "up", &mut random))
        });
        let conflicts = fork.json(1, &ONTO)["conflicts"].as_array().unwrap().len();
        assert!((FILES / 10..FILES * 9 / 10).contains(&conflicts));

        for (name, drawn) in fork.files("fork") {
            assert_holds(&settled(&drawn, true), &base, &ours[&name]);
            assert_holds(
                &settled(&drawn, false),
                &base,
                &fork.text(&format!("../next/{name}")),
            );
            fork.write(&format!("fork/{name}"), settled(&drawn, takes_ours));
        }
        let resolved = fork.files("fork");
        fork.ok(&CONTINUE);
        assert_eq!(fork.files("fork"), resolved);
        assert_settled(&fork);
        for (layer, other) in [("low", "high"), ("high", "low")] {
            for patch in fork.files(&format!("patches/{layer}")).values() {
                assert!(
                    !patch.contains(&format!("\n+{other}")),
                    "`{layer}` took a line of `{other}`:\n{patch}"
                );
            }
        }
    }
}
