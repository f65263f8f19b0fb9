//! `bootstrap --without LAYER` and `layer remove --conflicts`.

use crate::common::{Fixture, MARKERS, numbered};
use crate::{change, owners, refuses, stacked, undoably};

const REMOVE: [&str; 4] = ["layer", "remove", "low", "--conflicts"];

#[test]
fn work_goes_on_in_a_tree_that_lacks_a_layer() {
    let fork = stacked(MARKERS);
    let low = fork.files("patches/low");
    undoably(&fork, 0, &["bootstrap", "--without", "low"]);
    assert_eq!(owners(&fork), ["25 high"]);
    assert!(fork.ok(&["status"]).stdout.contains("without low"));
    change(&fork, "high", "n16();", "sixteen(); // Tag");
    fork.edit("fork/a.rs", "n5();", "rival(); // Tag");
    refuses(
        &fork,
        1,
        &["extract-patches", "--layer", "high"],
        &["route-hidden-layer fork/a.rs:5"],
    );
    fork.ok(&["bootstrap", "--force"]);
    assert_eq!(owners(&fork), ["5 low", "15 low", "16 high", "25 high"]);
    assert_eq!(fork.files("patches/low"), low);
}

/// `mid` changes line 5 of `low`, and `high` changes that again.
fn chained() -> Fixture {
    let fork = stacked("");
    change(&fork, "mid", "\nfive();", "\nsecond();\nmore();");
    change(&fork, "high", "second();", "third();");
    fork
}

#[test]
fn all_that_builds_on_it_is_named() {
    let fork = chained();
    refuses(
        &fork,
        1,
        &["bootstrap", "--without", "low"],
        &["layer-depends fork/a.rs:5"],
    );
    assert!(
        fork.run(&["bootstrap", "--without", "low"])
            .stderr
            .contains("`--without mid --without high`")
    );
    fork.ok(&[
        "bootstrap",
        "--without",
        "low",
        "--without",
        "mid",
        "--without",
        "high",
    ]);
    assert_eq!(fork.files("fork"), fork.files("baseline"));
}

#[test]
fn requires_counts_too_and_a_removal_drops_it() {
    let fork = stacked("");
    fork.write("patches/high/layer.toml", "requires = [\"low\"]\n");
    let expected = ["layer-depends patches/high/layer.toml"];
    refuses(&fork, 1, &["bootstrap", "--without", "low"], &expected);
    assert_eq!(fork.diagnostics(0, &REMOVE), expected);
    assert_eq!(owners(&fork), ["25 high"]);
}

#[test]
fn a_rebase_brings_the_layer_back() {
    let fork = stacked("");
    fork.ok(&["bootstrap", "--without", "low"]);
    fork.write("../next/a.rs", numbered(41));
    fork.ok(&["rebase", "--onto", "../next"]);
    assert_eq!(owners(&fork), ["5 low", "15 low", "25 high"]);
}

#[test]
fn a_removals_conflict_survives_a_clone_and_its_resolution_finds_the_layer() {
    let fork = chained();
    refuses(
        &fork,
        1,
        &["layer", "remove", "low", "--force"],
        &["layer-depends fork/a.rs:5"],
    );
    undoably(&fork, 1, &REMOVE);
    let conflict = "<<<<<<< without low (patcher layer remove)\nn5();\n||||||| with low\nfive(); // Tag\n=======\nthird();\nmore(); // Tag\n>>>>>>> layer mid\n";
    let drawn = numbered(40)
        .replace("n4();\nn5();\n", &format!("n4();\n{conflict}"))
        .replace("n25();", "twenty_five(); // Tag");
    assert_eq!(fork.text("fork/a.rs"), drawn);
    fork.exits(1, &["verify", "--no-build"]);
    fork.exits(1, &["extract-patches"]);

    fork.remove("fork");
    fork.remove(".patcher");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap", "--conflicts"]),
        ["removal-conflict fork/a.rs:5"]
    );
    fork.edit("fork/a.rs", conflict, "third();\nmore(); // Tag\n");
    fork.round_trip(&[]);
    assert_eq!(owners(&fork), ["5 high", "6 mid", "26 high"]);
}

#[test]
fn files_are_resolved_one_at_a_time_and_an_added_one_passes_to_its_editor() {
    let fork = chained();
    fork.write("fork/new.rs", "one\ntwo\n");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.write("fork/new.rs", "one\nthree\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.exits(1, &REMOVE);
    fork.write("fork/a.rs", numbered(40));
    fork.ok(&["extract-patches", "fork/a.rs"]);
    assert_eq!(
        fork.diagnostics(1, &["verify", "--no-build"]),
        ["removal-conflict patches/high/new.rs:1"]
    );
    fork.write("fork/new.rs", "one\nthree\n");
    fork.round_trip(&[]);
    assert_eq!(fork.names("patches"), ["high/new.rs"]);
}

#[test]
fn a_resolution_spares_the_layer_below_the_removed_one() {
    let fork = chained();
    let low = fork.files("patches/low");
    fork.exits(1, &["layer", "remove", "mid", "--conflicts"]);
    let text = fork.text("fork/a.rs");
    let (start, middle) = (text.find("<<<<<<<").unwrap(), text.find("third").unwrap());
    fork.write(
        "fork/a.rs",
        [&text[..start], &text[middle..]]
            .concat()
            .replace(">>>>>>> layer high\n", ""),
    );
    fork.round_trip(&[]);
    assert_eq!(fork.files("patches/low"), low);
    assert_eq!(owners(&fork), ["5 high", "6 high", "16 low", "26 high"]);
}
