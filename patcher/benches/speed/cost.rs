//! The time and the memory that one command takes.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub time: Duration,
    pub peak_bytes: u64,
}

/// A child's peak memory starts from its parent's, so commands are started by a small copy of this program.
pub fn measure(words: &[String]) {
    let began = Instant::now();
    let output = fs::File::create(std::env::var_os("BENCH_OUTPUT").unwrap()).unwrap();
    let used = Command::new(&words[0])
        .args(&words[1..])
        .stdout(output.try_clone().unwrap())
        .stderr(output)
        .spawn()
        .unwrap()
        .wait4()
        .unwrap();
    let time = began.elapsed();
    println!(
        "{} {} {}",
        time.as_nanos(),
        used.rusage.maxrss,
        used.status.code().unwrap_or(255)
    );
}

/// Runs `words` in `folder` of `root`, where its output is kept. It must end with `status`.
pub fn of(root: &Path, folder: &str, words: &[&str], status: u64) -> Cost {
    let output = Command::new(std::env::current_exe().unwrap())
        .arg("--measure")
        .args(words)
        .current_dir(root.join(folder))
        .env("BENCH_OUTPUT", root.join("output"))
        .env("GIT_CONFIG_GLOBAL", root.join("no-gitconfig"))
        .env("GIT_CEILING_DIRECTORIES", root)
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    let numbers = String::from_utf8(output.stdout).unwrap();
    let numbers: Vec<u64> = numbers
        .split_whitespace()
        .map(|number| number.parse().unwrap())
        .collect();
    assert_eq!(
        numbers[2],
        status,
        "{words:?} said: {:.2000}",
        fs::read_to_string(root.join("output")).unwrap()
    );
    Cost {
        time: Duration::from_nanos(numbers[0]),
        peak_bytes: numbers[1],
    }
}

pub fn median_milliseconds(costs: &[Cost]) -> f64 {
    let mut times: Vec<_> = costs.iter().map(|cost| cost.time).collect();
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

pub fn peak_megabytes(costs: &[Cost]) -> f64 {
    costs.iter().map(|cost| cost.peak_bytes).max().unwrap_or(0) as f64 / 1e6
}
