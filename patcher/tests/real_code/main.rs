//! Edits of code that looks real, in many languages, through the daily commands.

#[path = "../common/mod.rs"]
mod common;

mod cases;
mod languages;
mod program;
mod session;

use std::collections::BTreeSet;
use std::path::Path;

use common::{Fixture, output_of};
use languages::LANGUAGES;
use program::Dice;
use session::Session;

/// What a random command may rightly be refused for. `rewrite-unsafe` is not among them: it means a fault.
const REFUSALS: [&str; 5] = [
    "layer-depends",
    "nothing-to-take",
    "patches-out-of-date",
    "range-splits-change",
    "route-below-writer",
];

/// Gives the words of the commands that succeeded.
fn run_session(seed: usize) -> Vec<String> {
    let (fork, language) = (Fixture::empty(), LANGUAGES[seed % LANGUAGES.len()]);
    println!("seed {seed}, {}", language.file);
    let patcher = |folder: &Path, arguments: &[&str]| {
        let output = output_of(fork.command(arguments).arg("--json").current_dir(folder));
        let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        for found in report["diagnostics"].as_array().unwrap() {
            let is_expected = REFUSALS.iter().any(|code| found["code"] == *code);
            assert!(
                found["severity"] == "warning" || is_expected,
                "{arguments:?}: {found}"
            );
        }
        output.status
    };
    Session::run(&fork.root, &patcher, language, Dice::new(&[], seed as u64))
}

#[test]
fn every_option_keeps_the_code_of_a_generated_program() {
    let seeds = common::seeds(2 * LANGUAGES.len() as u64).map(|seed| seed as usize);
    let done: BTreeSet<String> = seeds.flat_map(run_session).collect();
    let options = "--layer --default-layer --drop-whitespace --add-markers=why --force --check restore --baseline take --from";
    for option in options.split(' ').chain(["a range"]) {
        assert!(done.contains(option), "no command with {option} succeeded");
    }
}
