//! Under the default settings, nothing is undone, leaked or run unasked, and a verdict is true.

#[path = "../common/mod.rs"]
mod common;

mod binaries;
mod clean_clone;
mod leaks;
mod leftovers;
mod programs;
mod stale;
mod whole_imports;

use common::{Fixture, numbered};

/// One case's change to a fork.
type Step = fn(&Fixture);

const TWO_LAYERS: &str = "layers = [\"patches/low\", \"patches/high\"]";
const NOTHING: [&str; 0] = [];
const VERIFY: [&str; 2] = ["verify", "--no-build"];

/// A fork whose game lies outside its folder, and so is never committed.
fn closed<C: AsRef<[u8]>>(files: &[(&str, C)], options: &[&str]) -> Fixture {
    let fork = Fixture::empty();
    for (name, content) in files {
        fork.write(&format!("../game/{name}"), content);
    }
    fork.ok(&[&["init", "--baseline", "../game"], options].concat());
    fork.ok(&["bootstrap"]);
    fork
}

/// A second file in which no line is like one of [`numbered`].
fn other_lines() -> String {
    numbered(40).replace('n', "m")
}

/// Replaces `old` in a file of the tree, and extracts.
fn change(fork: &Fixture, name: &str, old: &str, new: &str, options: &[&str]) {
    fork.edit(&format!("fork/{name}"), old, new);
    fork.ok(&[&["extract-patches"], options].concat());
}

fn layers_hold(fork: &Fixture, text: &str) -> bool {
    fork.files("patches")
        .values()
        .any(|file| file.contains(text))
}

/// Commits what `work` does to a branch `pr`, and goes back to `main`.
fn offer(fork: &Fixture, work: impl FnOnce()) {
    fork.commit("start");
    fork.git(&["checkout", "-qb", "pr"]);
    work();
    fork.commit("offer");
    fork.git(&["checkout", "-q", "main"]);
}
