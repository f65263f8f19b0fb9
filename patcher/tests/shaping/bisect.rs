//! `bisect`, and the blame of `verify --each-layer`.

use serde_json::json;

use crate::stacked;

fn lacking(word: &str) -> String {
    format!("touch litter; ! grep {word} a.rs")
}

#[test]
fn the_first_failing_layer_is_found_in_a_copy() {
    let fork = stacked("");
    fork.edit("fork/a.rs", "n1();", "unextracted();");
    let before = fork.everything();
    for (word, layer) in [("fifteen", "low"), ("twenty_five", "high")] {
        let output = fork.ok(&["bisect", "--json", "--", "sh", "-c", &lacking(word)]);
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&output.stdout).unwrap()["layer"],
            json!(layer)
        );
    }
    assert!(
        fork.ok(&["bisect", "--", "sh", "-c", &lacking("fifteen")])
            .stdout
            .contains("fifteen(); // Tag")
    );
    assert_eq!(fork.everything(), before);
}

#[test]
fn a_command_that_tells_no_layer_apart_is_an_error() {
    let fork = stacked("");
    for (word, why) in [("n1", "bare baseline"), ("nowhere", "whole fork")] {
        assert!(
            fork.exits(1, &["bisect", "--", "sh", "-c", &lacking(word)])
                .stderr
                .contains(why)
        );
    }
    fork.exits(2, &["bisect", "--", "no-such-program"]);
}

#[test]
fn verify_blames_only_the_first_layer_that_fails() {
    let fork = stacked(&format!(
        "[checks]\nbuild = [\"sh\", \"-c\", \"{}\"]",
        lacking("fifteen")
    ));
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
