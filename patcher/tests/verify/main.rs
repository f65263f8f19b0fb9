//! `patcher verify`, and `patcher bench`, which builds in the same copies.

#[path = "../common/mod.rs"]
mod common;

mod bench;
mod bench_copies;
mod bench_faults;
mod bench_revisions;
mod builds;
mod cargo;
mod formats;
mod leaks;
mod patches;
mod repositories;
mod revisions;
mod smoke;
mod warnings;

use std::process::Command;

use common::{Fixture, Output, numbered, output_of};
use serde_json::Value;

/// A fork whose one patch changes line 5 of `a.rs`; the new line is line 9 of the patch.
fn patched(settings: &str) -> Fixture {
    let fork = Fixture::bootstrapped(settings, &[("a.rs", numbered(40))]);
    fork.edit("fork/a.rs", "n5();", "five(); // Tag: why");
    fork.ok(&["extract-patches"]);
    fork
}

/// With a cache folder that goes when the test ends.
fn command(fork: &Fixture, arguments: &[&str]) -> Command {
    let mut command = fork.command(&[&["verify"], arguments].concat());
    command.env("XDG_CACHE_HOME", fork.beside("cache").root);
    command
}

#[track_caller]
fn verify(fork: &Fixture, status: i32, arguments: &[&str]) -> Output {
    let output = output_of(&mut command(fork, arguments));
    assert_eq!(output.status, status, "{}{}", output.stderr, output.stdout);
    output
}

#[track_caller]
fn report(fork: &Fixture, status: i32, arguments: &[&str]) -> Value {
    serde_json::from_str(&verify(fork, status, &[arguments, &["--json"]].concat()).stdout).unwrap()
}

/// Each diagnostic as `code file:line`.
fn places(report: &Value) -> Vec<String> {
    let place = |found: &Value| {
        let parts = [("code", ""), ("file", " "), ("line", ":")]
            .into_iter()
            .filter(|(key, _)| !found[key].is_null());
        parts
            .map(|(key, lead)| format!("{lead}{}", found[key].to_string().trim_matches('"')))
            .collect()
    };
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(place)
        .collect()
}

fn status_of<'a>(report: &'a Value, check: &str) -> &'a str {
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["name"] == check)
        .unwrap()["status"]
        .as_str()
        .unwrap()
}
