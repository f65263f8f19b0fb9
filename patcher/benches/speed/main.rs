//! Times the patcher against itself at ten times the size: `cargo bench --bench speed`.
//!
//! `BENCH_RUNS` sets the number of rounds, `BENCH_DIR` the folder to work in (which is then kept), and
//! `BENCH_ONLY` a part of the names of the jobs to run. `scripts/bench/release.sh` times it beside git.

mod cost;
mod growth;

use std::path::PathBuf;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first() {
        Some((flag, words)) if flag == "--measure" => return cost::measure(words),
        // `cargo test --all-targets` starts this program too, without the flag.
        _ if !arguments.iter().any(|argument| argument == "--bench") => return,
        _ => {}
    }
    let scratch = tempfile::tempdir().unwrap();
    let root =
        std::env::var_os("BENCH_DIR").map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    let rounds =
        std::env::var("BENCH_RUNS").map_or(3, |runs| runs.parse().expect("BENCH_RUNS is a number"));
    growth::run(
        &root,
        &std::env::var("BENCH_ONLY").unwrap_or_default(),
        rounds,
    );
}
