//! `repair` and `merge-driver`.

#[path = "../common/mod.rs"]
mod common;

mod across_update;
mod branches;
mod damage;
mod driver;
mod layers;
mod random;
mod random_damage;
mod random_merges;

use std::collections::BTreeSet;

use common::{Fixture, numbered};

const PATCH: &str = "patches/a.rs.patch";
const TWO_LAYERS: &str = "layers = [\"patches/low\", \"patches/high\"]";

impl Fixture {
    /// The files that a command's diagnostics name, whatever its exit status.
    fn files_with_problems(&self, command: &str) -> BTreeSet<String> {
        let report: serde_json::Value =
            serde_json::from_str(&self.run(&[command, "--json"]).stdout).unwrap();
        let problems = report["diagnostics"].as_array().unwrap();
        problems
            .iter()
            .map(|problem| problem["file"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// Forty numbered lines in `a.rs`, with `edits` extracted.
fn patched(edits: &[(&str, &str)]) -> Fixture {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(40))]);
    extract(&fork, "patches", edits);
    fork
}

fn extract(fork: &Fixture, layer: &str, edits: &[(&str, &str)]) {
    edits
        .iter()
        .for_each(|(old, new)| fork.edit("fork/a.rs", old, new));
    fork.ok(&["extract-patches", "--layer", layer]);
}

/// Requires that `repair` reports exactly `expected`, and changes no layer.
#[track_caller]
fn refuses(fork: &Fixture, expected: &[&str]) {
    let before = fork.files("patches");
    assert_eq!(fork.diagnostics(1, &["repair"]), expected);
    assert_eq!(fork.files("patches"), before);
}
