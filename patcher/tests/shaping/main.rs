//! Choosing, moving and reading the changes of layers, and git in the tree.

#[path = "../common/mod.rs"]
mod common;

mod bisect;
mod leaving_out;
mod partial;
mod search;
mod show;
mod take;
mod tree_git;

use common::{Fixture, numbered};

const LAYERS: &str = "layers = [\"patches/low\", \"patches/mid\", \"patches/high\"]";

/// `low` changes lines 5 and 15 of `a.rs`, and `high` line 25.
fn stacked(settings: &str) -> Fixture {
    let fork = Fixture::bootstrapped(
        &format!("{LAYERS}\n{settings}"),
        &[("a.rs", numbered(40)), ("sub/b.rs", numbered(9))],
    );
    change(&fork, "low", "n5();", "five(); // Tag");
    change(&fork, "low", "n15();", "fifteen(); // Tag");
    change(&fork, "high", "n25();", "twenty_five(); // Tag");
    fork
}

fn change(fork: &Fixture, layer: &str, old: &str, new: &str) {
    fork.edit("fork/a.rs", old, new);
    fork.ok(&["extract-patches", "--layer", layer]);
}

/// Each line of `a.rs` that a layer wrote, as `5 low`.
fn owners(fork: &Fixture) -> Vec<String> {
    let blame = fork.json(0, &["blame", "fork/a.rs"]);
    let lines = blame["lines"].as_array().unwrap().iter().zip(1..);
    lines
        .filter_map(|(line, number)| Some(format!("{number} {}", line["layer"].as_str()?)))
        .collect()
}

/// Runs a command that must change something, and requires that `undo` and `redo` take it back and forth.
#[track_caller]
fn undoably(fork: &Fixture, status: i32, arguments: &[&str]) {
    let before = fork.everything();
    fork.exits(status, arguments);
    let after = fork.everything();
    assert_ne!(before, after);
    fork.ok(&["undo"]);
    assert_eq!(fork.everything(), before);
    fork.ok(&["redo"]);
    assert_eq!(fork.everything(), after);
}

/// Requires that a command reports exactly `expected`, and writes nothing.
#[track_caller]
fn refuses(fork: &Fixture, status: i32, arguments: &[&str], expected: &[&str]) {
    let before = fork.everything();
    assert_eq!(fork.diagnostics(status, arguments), expected);
    assert_eq!(fork.everything(), before);
}
