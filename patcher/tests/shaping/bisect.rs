//! `bisect`, and the blame of `verify --each-layer`.

use serde_json::json;

use crate::common::{Fixture, Output, act, act_words};
use crate::stacked;

fn lacking(word: &str) -> String {
    format!("append litter; has a.rs {word}; show a.rs; exit 1")
}

#[track_caller]
fn bisect(fork: &Fixture, status: i32, options: &[&str], word: &str) -> Output {
    let words = act_words(&lacking(word));
    let command = words.each_ref().map(String::as_str);
    fork.exits(status, &[&["bisect"], options, &["--"], &command].concat())
}

#[test]
fn the_first_failing_layer_is_found_in_a_copy() {
    let fork = stacked("");
    fork.edit("fork/a.rs", "n1();", "unextracted();");
    let before = fork.everything();
    for (word, layer) in [("fifteen", "low"), ("twenty_five", "high")] {
        let output = bisect(&fork, 0, &["--json"], word);
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&output.stdout).unwrap()["layer"],
            json!(layer)
        );
    }
    assert!(
        bisect(&fork, 0, &[], "fifteen")
            .stdout
            .contains("fifteen(); // Tag")
    );
    assert_eq!(fork.everything(), before);
}

#[test]
fn a_command_that_tells_no_layer_apart_is_an_error() {
    let fork = stacked("");
    for (word, why) in [
        ("n1", "baseline with no layer applied"),
        ("nowhere", "whole fork"),
    ] {
        assert!(bisect(&fork, 1, &[], word).stderr.contains(why));
    }
    fork.exits(2, &["bisect", "--", "no-such-program"]);
}

#[test]
fn verify_blames_only_the_first_layer_that_fails() {
    let fork = stacked(&format!("[checks]\nbuild = {}", act(&lacking("fifteen"))));
    let report = fork.json(1, &["verify", "--each-layer"]);
    let messages: Vec<_> = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["message"].as_str().unwrap())
        .collect();
    assert!(
        matches!(messages[..], [only] if only.starts_with("layer `low`")),
        "{messages:?}"
    );
}
