//! Each run of a benchmark starts from what the build left, in the copies that `verify` uses too.

use std::net::TcpListener;
use std::process::Stdio;

use crate::bench::benched;
use crate::common::{act, act_words};

fn builds(script: &str) -> String {
    format!("build = {}\n", act(script))
}

#[test]
fn no_run_sees_what_another_did_and_each_sees_the_build() {
    let build = builds(
        "append $SCRATCH/builds x; append out/config built; append out/data/table built; append other wrong
         append target/release/.fingerprint/game built; append target/release/deps/game built",
    );
    let script = "has world; exit 1
                  has out/world; exit 2
                  has target/release/deps/world; exit 3
                  lacks out/config built; exit 4
                  lacks out/data/table built; exit 5
                  has a.rs played; exit 6
                  lacks target/release/deps/game built; exit 7
                  lacks a.rs low; newer a.rs ../bench.act; exit 8
                  append world/region x; append out/world x; append target/release/deps/world x
                  copy other out/config; remove out/data; append out/data x; append a.rs played";
    let fork = benched(&build, "", script);
    fork.ok(&["bench"]);
    assert_eq!(fork.text("../builds"), "x\nx\n");
}

#[test]
fn a_run_that_changes_what_cargo_compiled_is_followed_by_a_build() {
    let build = builds(
        "append target/release/.fingerprint/game x
         lacks target/release/deps/game; append target/release/deps/game built",
    );
    let script = "has target/release/deps/game played; exit 1
                  lacks target/release/deps/game built; exit 2
                  append target/release/deps/game played";
    let said = benched(&build, "runs = 2", script).ok(&["bench"]).stderr;
    assert_eq!(said.matches("Building the fork").count(), 2, "{said}");
}

#[test]
fn the_cache_is_kept_without_what_a_run_wrote_until_the_build_command_changes() {
    let checks = builds("lacks out/game; append out/game slow; append $SCRATCH/builds x");
    let script =
        "has out/world; exit 1\nappend out/world x; show out/game\nhas $SCRATCH/crash; exit 1";
    let fork = benched(
        &(checks + "cache = [\"out/\"]"),
        "runs = 1\nsame = 'slow|fast'",
        script,
    );
    fork.write("../crash", "");
    fork.exits(1, &["bench"]);
    fork.remove("../crash");
    assert_eq!(fork.json(0, &["bench"])["same"]["after"][0], "slow");
    assert_eq!(fork.text("../builds"), "x\nx\n");

    fork.edit("patcher.toml", "game slow", "game fast");
    assert_eq!(fork.json(0, &["bench"])["same"]["after"][0], "fast");
}

#[test]
fn what_a_killed_bench_left_in_the_cache_is_not_seen_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!(
        "has out/world; exit 1\nappend out/world x\nhas $SCRATCH/wait; stay-connected {}",
        listener.local_addr().unwrap()
    );
    let fork = benched("cache = [\"out/\"]", "runs = 1", &script);
    fork.write("../wait", "");
    let mut patcher = fork
        .command(&["bench"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (run, _) = listener.accept().unwrap();
    patcher.kill().unwrap();
    patcher.wait().unwrap();
    // The run ends once its connection is closed.
    drop(run);
    fork.remove("../wait");
    fork.ok(&["bench"]);
}

#[test]
fn no_run_sees_what_verify_or_bisect_saved_in_the_copy() {
    let plays = "append out/world x; say ready";
    let build = builds("lacks out/game; append out/game x; append $SCRATCH/builds x");
    let bisect = [
        &["bisect".to_owned(), "--".to_owned()],
        &act_words(plays)[..],
    ]
    .concat();
    let cases = [
        (format!("test = {}", act(plays)), vec!["verify"]),
        (
            format!("smoke = {{ run = {}, ready = 'ready' }}", act(plays)),
            vec!["verify"],
        ),
        (String::new(), bisect.iter().map(String::as_str).collect()),
    ];
    for (checks, command) in cases {
        let fork = benched(
            &format!("{build}cache = ['out/']\n{checks}"),
            "runs = 1",
            "has out/world; exit 1",
        );
        fork.run(&command);
        fork.ok(&["bench"]);
        // The next one can use the cache again.
        fork.remove("../builds");
        fork.ok(&["bench"]);
        assert!(!fork.has("../builds"));
    }
}
