//! Mods: resolving, combining, linking and sharing them.

#[path = "../common/mod.rs"]
mod common;

mod commuting;
mod linking;
mod properties;
mod records;
mod resolution;
mod sharing;
#[cfg(unix)]
mod tutorial;
mod upkeep;

use common::{Fixture, numbered};

/// A fork whose baseline is `a.rs`, with 40 numbered lines.
fn fork() -> Fixture {
    Fixture::new("", &[("a.rs", numbered(40))])
}

/// `more` follows the name and version in the manifest.
fn declare(fork: &Fixture, name: &str, more: &str) {
    fork.write(
        &format!("mods/{name}/mod.toml"),
        format!("name = \"{name}\"\nversion = \"1.2.0\"\n{more}\n"),
    );
}

/// A mod that replaces one line of `a.rs` with a call of its own name.
fn replacing(fork: &Fixture, name: &str, line: usize, more: &str) {
    declare(fork, name, more);
    hunk(
        fork,
        name,
        line - 1,
        &format!(
            " n{}();\n-n{line}();\n+{name}();\n n{}();\n",
            line - 1,
            line + 1
        ),
    );
}

/// A mod that inserts a call of its own name after a line of `a.rs`.
fn inserting(fork: &Fixture, name: &str, line: usize, more: &str) {
    declare(fork, name, more);
    hunk(
        fork,
        name,
        line,
        &format!(" n{line}();\n+{name}();\n n{}();\n", line + 1),
    );
}

/// Gives a mod a patch of `a.rs` with one hunk.
fn hunk(fork: &Fixture, name: &str, start: usize, body: &str) {
    let [old, new] =
        ['+', '-'].map(|other| body.lines().filter(|line| !line.starts_with(other)).count());
    let patch = format!("--- a/a.rs\n+++ b/a.rs\n@@ -{start},{old} +{start},{new} @@\n{body}");
    fork.write(&format!("mods/{name}/patches/a.rs.patch"), patch);
}

/// The baseline's `a.rs` with some text replaced.
fn changed(replacements: &[(&str, &str)]) -> String {
    replacements
        .iter()
        .fold(numbered(40), |text, (old, new)| text.replace(old, new))
}

/// Each diagnostic as `code: message`.
#[track_caller]
fn messages(fork: &Fixture, status: i32, arguments: &[&str]) -> Vec<String> {
    let report = fork.json(status, arguments);
    let describe = |each: &serde_json::Value| {
        format!(
            "{}: {}",
            each["code"].as_str().unwrap(),
            each["message"].as_str().unwrap()
        )
    };
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}
