//! Random mods, each made alone, against a plain model of what they should give together.

use std::collections::BTreeMap;

use crate::common::Fixture;
use crate::declare;

const LINES: usize = 12;
const NAMES: [&str; 4] = ["ash", "fog", "tin", "wax"];

/// What one mod does, by line of the baseline.
#[derive(Debug, Default)]
struct Changes {
    /// `None` deletes the line.
    replaced: BTreeMap<usize, Option<String>>,
    inserted_before: BTreeMap<usize, String>,
}

fn baseline_line(line: usize) -> String {
    format!("n{line}();\n")
}

/// No two mods replace one line. Within a mod, changes are apart, so that its diff has one reading.
fn random_mods(random: &mut fastrand::Rng) -> Vec<Changes> {
    let mut mods: Vec<Changes> = NAMES.iter().map(|_| Changes::default()).collect();
    let mut is_taken = [false; LINES];
    for (changes, name) in mods.iter_mut().zip(NAMES) {
        let mut line = random.usize(..3);
        while line <= LINES {
            let text = format!("{name}{line}();\n");
            if line < LINES && !is_taken[line] && random.bool() {
                is_taken[line] = true;
                changes
                    .replaced
                    .insert(line, (random.u8(..4) > 0).then_some(text));
            } else {
                changes.inserted_before.insert(line, text);
            }
            line += random.usize(2..6);
        }
    }
    mods
}

fn combined(mods: &[Changes], applied: &[usize]) -> String {
    let applied = || applied.iter().map(|&index| &mods[index]);
    let mut text = String::new();
    for line in 0..=LINES {
        text.extend(applied().filter_map(|changes| changes.inserted_before.get(&line).cloned()));
        let replaced = applied().find_map(|changes| changes.replaced.get(&line).cloned());
        text.extend(replaced.unwrap_or_else(|| (line < LINES).then(|| baseline_line(line))));
    }
    text
}

fn bootstrap(fork: &Fixture, applied: &[usize]) {
    let arguments = applied.iter().flat_map(|&index| ["--with", NAMES[index]]);
    let diagnostics = fork.diagnostics(
        0,
        &["bootstrap"]
            .into_iter()
            .chain(arguments)
            .collect::<Vec<_>>(),
    );
    assert!(diagnostics.is_empty(), "{diagnostics:?}");
}

fn random_subset(random: &mut fastrand::Rng) -> Vec<usize> {
    (0..NAMES.len()).filter(|_| random.u8(..3) > 0).collect()
}

#[test]
fn mods_made_alone_combine_in_any_subset_and_stay_independent_when_edited_together() {
    for seed in crate::common::seeds(25) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut mods = random_mods(random);
        let fork = Fixture::new("", &[("a.rs", combined(&mods, &[]))]);
        for (index, name) in NAMES.into_iter().enumerate() {
            declare(&fork, name, "enabled = false");
            bootstrap(&fork, &[index]);
            fork.write("fork/a.rs", combined(&mods, &[index]));
            fork.ok(&["extract-patches", "--layer", name]);
        }

        let together = random_subset(random);
        bootstrap(&fork, &together);
        assert_eq!(
            fork.text("fork/a.rs"),
            combined(&mods, &together),
            "seed {seed}"
        );
        for &index in &together {
            let Changes {
                replaced,
                inserted_before,
            } = &mut mods[index];
            for text in replaced
                .values_mut()
                .flatten()
                .chain(inserted_before.values_mut())
                .filter(|_| random.bool())
            {
                text.insert_str(0, "edited_");
            }
        }
        fork.write("fork/a.rs", combined(&mods, &together));
        assert!(
            fork.diagnostics(0, &["extract-patches"]).is_empty(),
            "seed {seed}"
        );
        assert!(fork.names("patches").is_empty(), "seed {seed}");

        for applied in [
            random_subset(random),
            random_subset(random),
            (0..NAMES.len()).collect(),
        ] {
            bootstrap(&fork, &applied);
            assert_eq!(
                fork.text("fork/a.rs"),
                combined(&mods, &applied),
                "seed {seed}, mods {applied:?}"
            );
        }
    }
}
