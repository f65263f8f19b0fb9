//! `patcher rebase`, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod conflicts;
mod guidance;
mod manual;
mod merging;
mod own_fork;
mod random;
mod recovery;
mod remembered;
mod report;
mod tools;
mod upstream_commits;

use common::{Fixture, numbered};

const TWO_LAYERS: &str = "layers = [\"patches/low\", \"patches/high\"]";
const ONTO: [&str; 3] = ["rebase", "--onto", "../next"];
const CONTINUE: [&str; 2] = ["rebase", "--continue"];

/// Forty numbered lines, with some replaced.
fn with(changes: &[(usize, &str)]) -> String {
    changes.iter().fold(numbered(40), |text, (line, new)| {
        text.replace(&format!("n{line}();\n"), &format!("{new}\n"))
    })
}

/// A fork whose one layer changes line 20 of `a.rs`.
fn patched() -> Fixture {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(40)), ("b.rs", "other\n".into())]);
    fork.write("fork/a.rs", with(&[(20, "ours")]));
    fork.ok(&["extract-patches"]);
    fork.write("../next/b.rs", "other\n");
    fork
}

/// A fork whose layers `low` and `high` leave `a.rs` as given.
fn layered(low: &str, high: &str) -> Fixture {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", numbered(40))]);
    for (layer, text) in [("low", low), ("high", high)] {
        fork.write("fork/a.rs", text);
        fork.ok(&["extract-patches", "--layer", layer]);
    }
    fork
}

/// Requires that a clean checkout gives the tree as it is, and that nothing is left to do.
#[track_caller]
fn assert_settled(fork: &Fixture) {
    let (tree, status) = (fork.files("fork"), fork.json(0, &["status"]));
    assert_eq!(
        (status["edits"].to_string(), status["behind"].as_bool()),
        ("[]".to_owned(), Some(false))
    );
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), tree);
    assert_eq!(
        fork.diagnostics(0, &["extract-patches", "--check"]),
        [""; 0]
    );
}
