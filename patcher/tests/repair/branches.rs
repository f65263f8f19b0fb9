//! Two people's branches that each add a layer, or change layers near one another.

use serde_json::json;

use crate::common::{Fixture, numbered};
use crate::driver::{conflicting_merge, diverge, settled, share};
use crate::{TWO_LAYERS, extract};

fn shared() -> Fixture {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", numbered(40))]);
    extract(&fork, "low", &[("n1();", "one();")]);
    extract(&fork, "high", &[("n40();", "forty();")]);
    share(&fork);
    fork
}

fn add_layer(fork: &Fixture, name: &str, line: &str) {
    fork.ok(&["layer", "new", name]);
    extract(fork, name, &[(line, &format!("{name}();"))]);
}

fn with_a_new_layer_each() -> Fixture {
    let fork = shared();
    diverge(
        &fork,
        || add_layer(&fork, "ours", "n10();"),
        || add_layer(&fork, "theirs", "n30();"),
    );
    fork
}

#[test]
fn two_new_layers_merge() {
    let fork = with_a_new_layer_each();
    fork.git(&["merge", "theirs"]);
    let text = settled(&fork, "a.rs");
    assert!(
        text.contains("\nours();") && text.contains("\ntheirs();"),
        "{text}"
    );
    assert_eq!(
        fork.json(0, &["layer", "list"])["layers"][3]["name"],
        json!("ours")
    );
}

#[test]
fn one_setting_that_both_change_is_a_conflict() {
    let fork = shared();
    let set = |layer: &str| {
        fork.edit(
            "patcher.toml",
            "format = 1",
            &format!("format = 1\ndefault_layer = \"{layer}\""),
        )
    };
    diverge(&fork, || set("low"), || set("high"));
    conflicting_merge(&fork);
    assert!(fork.text("patcher.toml").contains("<<<<<<<"));
}

#[test]
fn a_layer_that_was_dropped_from_the_settings_is_named() {
    let fork = with_a_new_layer_each();
    fork.git(&["checkout", "theirs", "--", "patches/theirs"]);
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["layer-unlisted patcher.toml"]
    );
    assert!(
        fork.exits(1, &["verify", "--strict", "--no-build"])
            .stderr
            .contains("`patches/theirs` looks like a layer")
    );
    fork.edit(
        "patcher.toml",
        "format = 1",
        "format = 1\n# Not yet: patches/theirs",
    );
    assert_eq!(
        fork.diagnostics(0, &["verify", "--strict", "--no-build"]),
        [""; 0]
    );
}

/// A lower layer's new lines have taken all the context of a higher layer's hunk, and git saw no conflict.
fn merged_with(theirs: &str) -> Fixture {
    let fork = shared();
    let around = "n17();\nn18();\nn19();\nn20();\nn21();\nn22();\nn23();";
    diverge(
        &fork,
        || extract(&fork, "high", &[("n20();", "ours();")]),
        || extract(&fork, "low", &[(around, theirs)]),
    );
    fork.git(&["merge", "theirs"]);
    fork.exits(1, &["bootstrap"]);
    fork
}

#[test]
fn near_changes_in_two_layers_are_merged_from_the_commits() {
    let fork = merged_with("a();\nb();\nc();\nn20();\nd();\ne();\nf();");
    assert_eq!(
        fork.json(0, &["repair"])["repaired"][0]["fixes"],
        json!(["merged"])
    );
    assert!(settled(&fork, "a.rs").contains("c();\nours();\nd();"));
}

#[test]
fn the_same_line_in_two_layers_is_still_refused() {
    let fork = merged_with("a();\nb();\nc();\ntheirs();\nd();\ne();\nf();");
    let before = fork.files("patches");
    fork.exits(1, &["repair"]);
    assert_eq!(fork.files("patches"), before);
}
