//! Times the patcher beside `cp` and `git` on a generated fork, and then against itself at ten times
//! the size: `cargo bench --bench speed`.
//!
//! `BENCH_RUNS` sets the number of rounds, `BENCH_DIR` the folder to work in (which is then kept),
//! `BENCH_ONLY` a part of the names of the jobs to run (or `races` or `growth`), and `BENCH_SCALES=1` leaves out the fork of ten times the size.

mod corpus;
mod cost;
mod growth;
mod jobs;

use std::path::{Path, PathBuf};

use cost::{Cost, median_milliseconds, peak_megabytes};
use jobs::{Bench, LAYERED, WITH_GIT};

type Job = fn(&Bench) -> Cost;

struct Race {
    name: &'static str,
    ours: Job,
    peers: &'static [(&'static str, Job)],
    /// Laps in each round. The quick jobs are the noisy ones.
    laps: usize,
}

/// At ten times the size it would only take ten times as long.
const SLOWEST_PEER: &str = "`cp -a`, a `git apply` per patch";

const RACES: [Race; 7] = [
    Race {
        name: "clean `bootstrap`",
        ours: Bench::clean_bootstrap,
        peers: &[
            ("`cp -a`, one `git apply`", Bench::copy_and_apply_at_once),
            (SLOWEST_PEER, Bench::copy_and_apply_each),
            ("`cp -a` alone", Bench::copy),
        ],
        laps: 1,
    },
    Race {
        name: "`extract-patches`, all edited",
        ours: Bench::extract_everything,
        peers: &[("`git diff --no-index`", Bench::diff_everything)],
        laps: 1,
    },
    Race {
        name: "`extract-patches`, one edit",
        ours: |bench| bench.with_one_edit(|| bench.patcher("extract-patches")),
        peers: &[("`git status`, `git diff`", |bench| {
            bench.with_one_edit(|| bench.git_status_and_diff())
        })],
        laps: 2,
    },
    Race {
        name: "`extract-patches`, one edit, `git_in_tree`",
        ours: |bench| bench.extract_in_layers(WITH_GIT),
        peers: &[("the same without it", |bench| {
            bench.extract_in_layers(LAYERED)
        })],
        laps: 3,
    },
    Race {
        name: "`status`",
        ours: |bench| bench.patcher("status"),
        peers: &[
            ("`git status` of the same files", Bench::git_status_of_all),
            ("`git status` of the tree alone", Bench::git_status),
        ],
        laps: 5,
    },
    Race {
        name: "`status`, one edit",
        ours: |bench| bench.with_one_edit(|| bench.patcher("status")),
        peers: &[("`git status` of the same files", |bench| {
            bench.with_one_edit(|| bench.git_status_of_all())
        })],
        laps: 2,
    },
    Race {
        name: "`bootstrap`, nothing to do",
        ours: |bench| bench.patcher("bootstrap"),
        peers: &[("`git status` of the same files", Bench::git_status_of_all)],
        laps: 5,
    },
];

impl Race {
    /// Every round has each tool at each size, so that a machine whose speed drifts favours none.
    fn run(&self, benches: &[(usize, Bench)], rounds: usize) {
        let other = std::env::var("BENCH_AGAINST").ok();
        let mut costs = vec![(Vec::new(), vec![Vec::new(); self.peers.len() + 1]); benches.len()];
        benches.iter().for_each(|(_, bench)| bench.warm());
        for _ in 0..rounds {
            for ((scale, bench), (ours, theirs)) in benches.iter().zip(&mut costs) {
                for _ in 0..self.laps {
                    ours.push((self.ours)(bench));
                    theirs[self.peers.len()].extend(
                        other
                            .iter()
                            .map(|other| bench.with_program(other, self.ours)),
                    );
                    for ((name, peer), costs) in self.peers.iter().zip(theirs.iter_mut()) {
                        costs.extend((*scale == 1 || *name != SLOWEST_PEER).then(|| peer(bench)));
                    }
                }
            }
        }
        for ((scale, _), (ours, theirs)) in benches.iter().zip(&costs) {
            let time = median_milliseconds(ours);
            let growth = time / median_milliseconds(&costs[0].0);
            let peak = peak_megabytes(ours);
            let peers = self
                .peers
                .iter()
                .map(|(name, _)| *name)
                .chain(["the other patcher"]);
            for (peer, costs) in peers.zip(theirs).filter(|(_, costs)| !costs.is_empty()) {
                let (name, peer_time) = (self.name, median_milliseconds(costs));
                let ratio = peer_time / time;
                println!(
                    "| {name} | {scale} | {time:.1} | {peer} | {peer_time:.1} | {ratio:.2} | {peak:.0} | {growth:.1} |"
                );
            }
        }
    }
}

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
        std::env::var("BENCH_RUNS").map_or(5, |runs| runs.parse().expect("BENCH_RUNS is a number"));
    let only = std::env::var("BENCH_ONLY").unwrap_or_default();
    let races: Vec<_> = RACES
        .iter()
        .filter(|race| race.name.contains(&only) || only == "races")
        .collect();
    if !races.is_empty() {
        run_races(&root, &races, rounds);
    }
    growth::run(&root.join("growth"), &only, rounds);
}

fn run_races(root: &Path, races: &[&Race], rounds: usize) {
    let scales = if std::env::var("BENCH_SCALES").as_deref() == Ok("1") {
        &[1][..]
    } else {
        &[1, 10]
    };
    let benches: Vec<_> = scales
        .iter()
        .map(|&scale| (scale, Bench::new(root.join(scale.to_string()), scale)))
        .collect();
    println!(
        "\n| job | size | ms | peer | peer's ms | times as fast | peak MB | against size 1 |\n|-|-|-|-|-|-|-|-|"
    );
    races.iter().for_each(|race| race.run(&benches, rounds));
    benches
        .iter()
        .for_each(|(_, bench)| bench.assert_tree_is_right());
}
