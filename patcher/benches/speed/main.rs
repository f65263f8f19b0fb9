//! Times the patcher beside `cp` and `git` on a generated fork: `cargo bench --bench speed`.
//!
//! `BENCH_RUNS` sets the number of rounds, `BENCH_DIR` the folder to work in (which is then kept),
//! and `BENCH_SCALES=1` leaves out the fork of ten times the size.

mod corpus;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use corpus::Source;
use wait4::Wait4;

const SETTINGS: &str = "format = 1\n[[baseline]]\npath = \"baseline\"\n[markers]\ntags = [\"Fork\"]\n";

#[derive(Clone, Copy, Default)]
struct Cost {
    time: Duration,
    peak_bytes: u64,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { time: self.time + other.time, peak_bytes: self.peak_bytes.max(other.peak_bytes) }
    }
}

/// A child's peak memory starts from its parent's, so commands are started by a small copy of this program.
fn measure(words: &[String]) {
    let began = Instant::now();
    let output = fs::File::create(std::env::var_os("BENCH_OUTPUT").unwrap()).unwrap();
    let used = Command::new(&words[0]).args(&words[1..]).stdout(output).spawn().unwrap().wait4().unwrap();
    let time = began.elapsed();
    // `git diff --no-index` exits 1 when the two differ.
    assert!(used.status.success() || words.iter().any(|word| word == "--no-index"), "{words:?} failed");
    println!("{} {}", time.as_nanos(), used.rusage.maxrss);
}

/// The fork in `ours/`, and beside it the same text with LF and no BOM for the peers.
struct Bench {
    root: PathBuf,
    sources: Vec<Source>,
}

impl Bench {
    fn new(root: PathBuf, scale: usize) -> Self {
        let _ = fs::remove_dir_all(&root);
        let bench = Self { root, sources: corpus::generate(scale) };
        for source in &bench.sources {
            bench.write("ours/baseline", source, &source.styled(&source.pristine));
            bench.write("pristine", source, &source.pristine);
            bench.write("edited", source, source.patched());
            bench.write("repository", source, source.patched());
            bench.write("whole/baseline", source, &source.pristine);
            bench.write("whole/fork", source, source.patched());
        }
        corpus::write(&bench.root, "ours/patcher.toml", SETTINGS);
        bench.extract_everything();
        let patches: Vec<u8> = bench.patches().flat_map(|patch| fs::read(patch).unwrap()).collect();
        fs::write(bench.root.join("all.patch"), &patches).unwrap();
        for (source, patch) in bench.sources.iter().filter(|source| source.edited.is_some()).zip(bench.patches()) {
            bench.write("whole/patches", source, &fs::read_to_string(patch).unwrap());
        }
        for repository in ["repository", "whole"] {
            let commit = "-c gc.auto=0 -c user.name=bench -c user.email=bench@example.invalid commit -qm tree";
            for words in ["init -q", "add -A", commit] {
                bench.run(repository, "git", &words.split(' ').collect::<Vec<_>>());
            }
        }
        let megabytes = |bytes: usize| bytes as f64 / 1e6;
        let baseline = bench.sources.iter().map(|source| source.styled(&source.pristine).len()).sum();
        println!(
            "\n{} files, {:.1} MB; {} patches, {:.1} MB\n",
            bench.sources.len(),
            megabytes(baseline),
            bench.patches().count(),
            megabytes(patches.len())
        );
        bench
    }

    fn write(&self, folder: &str, source: &Source, content: &str) {
        corpus::write(&self.root.join(folder), &source.path, content);
    }

    fn patches(&self) -> impl Iterator<Item = PathBuf> {
        self.sources
            .iter()
            .filter(|source| source.edited.is_some())
            .map(|source| self.root.join(format!("ours/patches/{}.patch", source.path)))
    }

    fn run(&self, folder: &str, program: &str, arguments: &[&str]) -> Cost {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--measure", program])
            .args(arguments)
            .current_dir(self.root.join(folder))
            .env("BENCH_OUTPUT", self.root.join("output"))
            .env("GIT_CONFIG_GLOBAL", self.root.join("no-gitconfig"))
            .env("GIT_CEILING_DIRECTORIES", &self.root)
            .stderr(Stdio::inherit())
            .output()
            .unwrap();
        let numbers: Vec<u64> = String::from_utf8(output.stdout)
            .unwrap()
            .split_whitespace()
            .map(|number| number.parse().unwrap())
            .collect();
        Cost { time: Duration::from_nanos(numbers[0]), peak_bytes: numbers[1] }
    }

    fn patcher(&self, command: &str) -> Cost {
        self.run("ours", env!("CARGO_BIN_EXE_patcher"), &[command])
    }

    /// Sets folders aside, since ext4 is slow to create files just after many were removed.
    fn clear(&self, folders: &[&str]) {
        let trash = tempfile::tempdir_in(&self.root).unwrap().keep();
        for (number, folder) in folders.iter().enumerate() {
            let _ = fs::rename(self.root.join(folder), trash.join(number.to_string()));
        }
        self.settle();
    }

    /// Nobody is to pay for the writes of the set-up.
    fn settle(&self) {
        self.run(".", "sync", &[]);
    }

    fn clean_bootstrap(&self) -> Cost {
        self.clear(&["ours/fork", "ours/.patcher"]);
        self.patcher("bootstrap")
    }

    fn copy(&self) -> Cost {
        self.clear(&["copy"]);
        self.run(".", "cp", &["-a", "pristine", "copy"])
    }

    fn copy_and_apply_at_once(&self) -> Cost {
        self.copy() + self.run("copy", "git", &["apply", "../all.patch"])
    }

    fn copy_and_apply_each(&self) -> Cost {
        self.patches()
            .fold(self.copy(), |cost, patch| cost + self.run("copy", "git", &["apply", patch.to_str().unwrap()]))
    }

    fn extract_everything(&self) -> Cost {
        self.clear(&["ours/patches"]);
        self.clean_bootstrap();
        for source in self.sources.iter().filter(|source| source.edited.is_some()) {
            self.write("ours/fork", source, &source.styled(source.patched()));
        }
        self.settle();
        self.patcher("extract-patches")
    }

    fn diff_everything(&self) -> Cost {
        self.run(".", "git", &["diff", "--no-index", "pristine", "edited"])
    }

    /// Runs `job` after one file was edited in both trees, and takes the edit back.
    fn with_one_edit(&self, job: impl Fn() -> Cost) -> Cost {
        let source = &self.sources[0];
        let save = |text: &str| {
            self.write("ours/fork", source, &source.styled(text));
            self.write("repository", source, text);
        };
        self.warm();
        save(&source.patched().replacen("faster", "much faster", 1));
        let cost = job();
        save(source.patched());
        self.patcher("extract-patches");
        cost
    }

    /// Both tools have looked at the tree before, as they have in daily use.
    fn warm(&self) {
        self.settle();
        self.patcher("status");
        self.git_status();
        self.git_status_of_all();
    }

    fn git_status(&self) -> Cost {
        self.run("repository", "git", &["status"])
    }

    /// Of the baseline and the patches as well as the tree, which is what `patcher status` looks at.
    fn git_status_of_all(&self) -> Cost {
        self.run("whole", "git", &["status"])
    }
}

type Job = fn(&Bench) -> Cost;

const JOBS: [(&str, Job, &str, Job); 9] = [
    ("clean `bootstrap`", Bench::clean_bootstrap, "`cp -a`, one `git apply`", Bench::copy_and_apply_at_once),
    ("clean `bootstrap`", Bench::clean_bootstrap, "`cp -a`, a `git apply` per patch", Bench::copy_and_apply_each),
    ("clean `bootstrap`", Bench::clean_bootstrap, "`cp -a` alone", Bench::copy),
    ("`extract-patches`, all edited", Bench::extract_everything, "`git diff --no-index`", Bench::diff_everything),
    (
        "`extract-patches`, one edit",
        |bench| bench.with_one_edit(|| bench.patcher("extract-patches")),
        "`git status`, `git diff`",
        |bench| bench.with_one_edit(|| bench.git_status() + bench.run("repository", "git", &["diff"])),
    ),
    ("`status`", |bench| bench.patcher("status"), "`git status`", Bench::git_status),
    ("`bootstrap`, nothing to do", |bench| bench.patcher("bootstrap"), "`git status`", Bench::git_status),
    (
        "`status`, one edit",
        |bench| bench.with_one_edit(|| bench.patcher("status")),
        "`git status`",
        |bench| bench.with_one_edit(|| bench.git_status()),
    ),
    ("`status`", |bench| bench.patcher("status"), "`git status` of all the fork's files", Bench::git_status_of_all),
];

/// The median time, in milliseconds, and the highest peak, in megabytes.
fn summary(mut costs: Vec<Cost>) -> (f64, u64) {
    costs.sort_by_key(|cost| cost.time);
    (
        costs[costs.len() / 2].time.as_secs_f64() * 1e3,
        costs.iter().map(|cost| cost.peak_bytes).max().unwrap_or(0) / 1_000_000,
    )
}

fn table(root: &Path, scale: usize, runs: usize, at_scale_one: &[f64]) -> Vec<f64> {
    let bench = Bench::new(root.join(scale.to_string()), scale);
    println!("| job | ms | peer | peer's ms | times as fast | peak MB | against size 1 |\n|-|-|-|-|-|-|-|");
    let rows = JOBS.iter().enumerate().map(|(row, (name, ours, peer_name, peer))| {
        // Ten times the patches would only take the slowest peer ten times as long.
        if scale > 1 && row == 1 {
            return 0.0;
        }
        bench.warm();
        // The quick jobs are the noisy ones.
        let runs = if row >= 4 { runs * 5 } else { runs };
        let (ours, theirs) = (0..runs).map(|_| (ours(&bench), peer(&bench))).unzip();
        let ((time, peak), (peer_time, _)) = (summary(ours), summary(theirs));
        let growth = time / at_scale_one.get(row).unwrap_or(&time);
        println!(
            "| {name} | {time:.1} | {peer_name} | {peer_time:.1} | {:.2} | {peak} | {growth:.1} |",
            peer_time / time
        );
        time
    });
    let times = rows.collect();
    for source in &bench.sources {
        let generated = fs::read_to_string(bench.root.join("ours/fork").join(&source.path)).unwrap();
        assert_eq!(generated, source.styled(source.patched()));
    }
    times
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first() {
        Some((flag, words)) if flag == "--measure" => return measure(words),
        // `cargo test --all-targets` starts this program too, without the flag.
        _ if !arguments.iter().any(|argument| argument == "--bench") => return,
        _ => {}
    }
    let scratch = tempfile::tempdir().unwrap();
    let root = std::env::var_os("BENCH_DIR").map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    let runs = std::env::var("BENCH_RUNS").map_or(5, |runs| runs.parse().expect("BENCH_RUNS is a number"));
    let times = table(&root, 1, runs, &[]);
    if std::env::var("BENCH_SCALES").as_deref() != Ok("1") {
        table(&root, 10, runs, &times);
    }
}
