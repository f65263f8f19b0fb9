//! Benchmarks that cannot give a result: bad settings, failed runs and unusable output.

use serde_json::json;

use crate::bench::{CAVES, benched};
use crate::common::{Fixture, act};
use crate::smoke::{has_survived, stubborn_child};

/// Requires that `bench` exits 1 with the error `code`, and says each of `phrases`.
#[track_caller]
fn fails(fork: &Fixture, code: &str, phrases: &[&str]) {
    let said = fork.exits(1, &["bench"]).stderr;
    assert!(said.contains(&format!("error[{code}]")), "{said}");
    for phrase in phrases {
        assert!(said.contains(phrase), "`{phrase}` is not in\n{said}");
    }
}

#[test]
fn a_bad_setting_is_shown_with_its_line() {
    for (keys, cause) in [
        (
            "measures = { caves = 'caves ([0-9' }",
            "unclosed character class",
        ),
        ("measures = { caves = 'caves' }", "needs parentheses"),
        ("measures = { wall = '(1)' }", "needs another name"),
        ("measures = { '' = '(1)' }", "cannot be blank"),
        ("same = '('", "not a valid regular expression"),
        ("same = ''", "one line of output"),
        ("runs = 0", "from 1 to 1000"),
        ("runs = 2.5", "from 1 to 1000"),
        ("timeout = 0", "greater than 0"),
    ] {
        let report = benched("", keys, "").json(2, &["bench"]);
        assert_eq!(
            crate::places(&report),
            ["bad-setting patcher.toml:8"],
            "{keys}"
        );
        let message = report["diagnostics"][0]["message"].as_str().unwrap();
        assert!(message.contains(cause), "{message}");
    }
    for line in ["b = '('", "b = 'no group'", "wall = '(1)'"] {
        let fork = benched(
            "",
            &format!("[checks.bench.measures]\na = '(1)'\n{line}"),
            "",
        );
        assert_eq!(
            fork.diagnostics(2, &["bench"]),
            ["bad-setting patcher.toml:10"],
            "{line}"
        );
    }
    let fork = Fixture::new("", &[("a.rs", "a\n")]);
    assert_eq!(fork.diagnostics(2, &["bench"]), ["usage patcher.toml"]);
}

#[test]
fn nothing_runs_unless_both_sides_apply_and_build() {
    let build = format!("build = {}", act("has a.rs high; say no such name; exit 1"));
    let fork = benched(&build, "", "append $SCRATCH/ran");
    fails(
        &fork,
        "build-failed",
        &["the fork does not build", "no such name"],
    );
    fork.edit("patches/high/a.rs.patch", "-n8", "-gone");
    let said = fork.exits(1, &["bench"]).stderr;
    assert!(
        said.contains("patches/high/a.rs.patch") && !said.contains("Building"),
        "{said}"
    );
    assert!(!fork.has("../ran"));
}

#[test]
fn a_run_that_fails_is_shown_with_its_side_and_output() {
    let fork = benched(
        "",
        CAVES,
        "say caves 1\nhas a.rs high; say out of memory; exit 3",
    );
    fails(
        &fork,
        "bench-failed",
        &["the fork fails run 1", "out of memory"],
    );

    let fork = Fixture::new("[checks.bench]\nrun = [\"./absent\"]", &[("a.rs", "a\n")]);
    fails(
        &fork,
        "bench-failed",
        &["the baseline fails run 1", "could not be started"],
    );
}

#[test]
fn a_measure_must_be_one_number() {
    for (script, cause) in [
        ("say tunnels 1", "did not print the measure `caves`"),
        ("say caves 1; say caves 2", "`caves` 2 times: 1, 2"),
        (
            "say caves 1,5",
            "`1,5` for the measure `caves`, which is not a number",
        ),
        ("say caves NaN", "which is not a number"),
    ] {
        fails(&benched("", CAVES, script), "bench-output", &[cause]);
    }
}

#[test]
fn every_run_must_print_the_same() {
    let same = "runs = 2\nsame = 'hash (\\w*)'";
    for script in ["say nothing", "say hash ?"] {
        fails(
            &benched("", same, script),
            "bench-output",
            &["the result that the `same` setting looks for"],
        );
    }

    let fork = benched("", same, "say hash first\nhas a.rs high; say hash second");
    let report = fork.json(1, &["bench"]);
    assert_eq!(crate::places(&report), ["bench-differs"]);
    assert_eq!(
        report["same"],
        json!({ "before": ["first", "first"], "after": ["first, second", "first, second"] })
    );
    let page = fork.exits(1, &["bench", "--format", "markdown"]).stdout;
    assert!(page.contains("The results DIFFER"), "{page}");

    // The sides agree in each round here, and the rounds do not.
    let fork = benched("", same, "take-line $SCRATCH/hashes; say hash $LINE");
    fork.write("../hashes", "a\na\nb\nb\n");
    fails(
        &fork,
        "bench-differs",
        &["the runs of the baseline did not all print the same"],
    );
}

#[test]
fn a_long_result_is_compared_in_full_and_reported_by_its_digest() {
    let script = "say hash 0123456789\n".repeat(30)
        + "has a.rs high; say hash a\nlacks a.rs high; say hash b";
    let fork = benched("", "runs = 1\nsame = 'hash (\\w+)'", &script);
    fails(&fork, "bench-differs", &["31 texts with the digest"]);
}

#[test]
fn a_hung_run_is_stopped_at_the_timeout() {
    let fork = benched("", "timeout = 0.2", "hang");
    fails(
        &fork,
        "bench-failed",
        &["did not end within 0.2 s", "raise `timeout`"],
    );
}

#[test]
fn no_child_of_a_run_lives_on_into_the_next() {
    let (step, listener) = stubborn_child();
    benched("", "runs = 1", &format!("lacks a.rs low; {step}")).ok(&["bench"]);
    assert!(!has_survived(listener.accept().unwrap().0));
}

/// Windows sends Ctrl-C only to all programs of a console, the tests among them.
#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_run_with_its_children() {
    use rustix::process::{Pid, Signal, kill_process};
    let (step, listener) = stubborn_child();
    let fork = benched("", "", &format!("{step}; hang"));
    let mut command = fork.command(&["bench"]);
    let patcher = command
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let (child, _) = listener.accept().unwrap();
    kill_process(Pid::from_child(&patcher), Signal::INT).unwrap();
    let output = patcher.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("error[interrupted]"));
    assert!(!has_survived(child));
}

#[test]
fn a_number_is_read_to_its_end() {
    let measure = |printed: &str| {
        benched(
            "",
            "runs = 1\nmeasures = { caves = 'caves ([0-9.]+)' }",
            &format!("say caves {printed}"),
        )
    };
    for (printed, value) in [("1.5E-4 ms", 1.5e-4), ("60, 70", 60.0)] {
        assert_eq!(
            measure(printed).json(0, &["bench"])["measures"][0]["after"][0],
            value
        );
    }
    assert!(
        measure("1,234.5")
            .exits(1, &["bench"])
            .stderr
            .contains("`1,234.5`")
    );
}
