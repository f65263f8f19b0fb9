use std::io::Read;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::Fixture;
use crate::{command, patched, verify};

fn serving(script: &str, options: &str) -> Fixture {
    let fork = patched(&format!(
        "[checks]\nsmoke = {{ run = [\"sh\", \"../server.sh\"], ready = \"Ready\", {options} }}"
    ));
    fork.write("server.sh", script);
    fork
}

/// A server whose child ignores a polite stop, and holds the returned named pipe open for as long as it lives.
fn with_stubborn_child(options: &str) -> (Fixture, std::path::PathBuf) {
    let fork = serving("", options);
    let pipe = fork.beside("pipes").path("alive");
    assert!(fork.tool("mkfifo").arg(&pipe).status().unwrap().success());
    fork.write(
        "server.sh",
        format!("(trap '' TERM; exec > {pipe:?}; sleep 60; echo survived) &\necho Loading; wait"),
    );
    (fork, pipe)
}

#[test]
fn a_server_passes_once_it_is_ready_and_is_stopped() {
    verify(
        &serving("echo Ready; exec sleep 1000", "timeout = 60"),
        0,
        &[],
    );
    verify(
        &serving("printf 'Ready> ' >&2; exec sleep 1000", "timeout = 60"),
        0,
        &[],
    );
    verify(&serving("printf Ready", "timeout = 60"), 0, &[]);
}

#[test]
fn an_early_exit_or_a_forbidden_line_fails() {
    assert!(
        verify(&serving("echo Loading", "timeout = 60"), 1, &[])
            .stderr
            .contains("before it printed `Ready`")
    );
    assert!(
        verify(
            &serving("echo a panic; echo Ready", "fail = \"panic\""),
            1,
            &[]
        )
        .stderr
        .contains("printed `panic`")
    );
}

#[test]
fn lines_are_sent_once_it_is_ready_and_the_answers_expected_in_order() {
    let script = "echo got early; echo Ready; read a; echo got $a; read b; echo got $b";
    verify(
        &serving(
            script,
            "send = [\"1\", \"2\"], expect = [\"got 1\", \"got 2\"]",
        ),
        0,
        &[],
    );
    verify(
        &serving(
            script,
            "send = [\"1\", \"2\"], expect = [\"got 2\", \"got 1\"]",
        ),
        1,
        &[],
    );
    verify(
        &serving(script, "send = [\"1\", \"2\"], expect = \"got early\""),
        1,
        &[],
    );
    verify(
        &serving("echo Ready; read status; exit $status", "send = \"0\""),
        0,
        &[],
    );
    verify(
        &serving("echo Ready; read status; exit $status", "send = \"3\""),
        1,
        &[],
    );
}

#[test]
fn a_hung_run_is_stopped_with_its_children() {
    let (fork, pipe) = with_stubborn_child("timeout = 3");
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    let said = verify(&fork, 1, &[]).stderr;
    assert!(
        said.contains("did not print `Ready` within 3 s") && said.contains("Loading"),
        "{said}"
    );
    assert_eq!(reader.join().unwrap(), "");
}

#[test]
fn ctrl_c_stops_the_run_with_its_children() {
    let (fork, pipe) = with_stubborn_child("timeout = 600");
    let patcher = command(&fork, &[])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Opening waits for the child to be there.
    let mut alive = std::fs::File::open(pipe).unwrap();
    kill_process(Pid::from_child(&patcher), Signal::INT).unwrap();
    let output = patcher.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("error[interrupted]"));
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
}
