use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::common::{Fixture, act, act_file};
use crate::{patched, verify};

fn serving(script: &str, options: &str) -> Fixture {
    let run = act_file("../server.act");
    let fork = patched(&format!(
        "[checks]\nsmoke = {{ run = {run}, ready = \"Ready\", {options} }}"
    ));
    fork.write("server.act", script);
    fork
}

/// Returns a step that starts a child which ignores a polite stop, and the listener that it connects to.
pub fn stubborn_child() -> (String, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (
        format!("leave-child {}", listener.local_addr().unwrap()),
        listener,
    )
}

/// A child that is alive answers, and the connection of a killed one is closed or reset.
pub fn has_survived(mut child: TcpStream) -> bool {
    child.write_all(b"?").is_ok() && child.read(&mut [0]).is_ok_and(|length| length > 0)
}

#[test]
fn a_server_passes_once_it_is_ready_and_is_stopped() {
    verify(&serving("say Ready; hang", "timeout = 60"), 0, &[]);
    verify(&serving("prompt Ready>; hang", "timeout = 60"), 0, &[]);
    verify(&serving("prompt Ready", "timeout = 60"), 0, &[]);
}

#[test]
fn an_early_exit_or_a_forbidden_line_fails() {
    assert!(
        verify(&serving("say Loading", "timeout = 60"), 1, &[])
            .stderr
            .contains("before it printed `Ready`")
    );
    assert!(
        verify(
            &serving("say a panic; say Ready", "fail = \"panic\""),
            1,
            &[]
        )
        .stderr
        .contains("printed `panic`")
    );
}

#[test]
fn lines_are_sent_once_it_is_ready_and_the_answers_expected_in_order() {
    let script = "say got early; say Ready; read; say got $LINE; read; say got $LINE";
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
        &serving("say Ready; read; exit $LINE", "send = \"0\""),
        0,
        &[],
    );
    verify(
        &serving("say Ready; read; exit $LINE", "send = \"3\""),
        1,
        &[],
    );
}

#[test]
fn a_hung_run_is_stopped_with_its_children() {
    let (step, listener) = stubborn_child();
    let fork = serving(&format!("{step}; say Loading; hang"), "timeout = 3");
    let said = verify(&fork, 1, &[]).stderr;
    assert!(
        said.contains("did not print `Ready` within 3 s") && said.contains("Loading"),
        "{said}"
    );
    assert!(!has_survived(listener.accept().unwrap().0));
}

#[test]
fn no_child_outlives_a_build_that_has_ended() {
    let (step, listener) = stubborn_child();
    verify(
        &patched(&format!("[checks]\nbuild = {}", act(&step))),
        0,
        &[],
    );
    assert!(!has_survived(listener.accept().unwrap().0));
}

/// Windows sends Ctrl-C only to all programs of a console, the tests among them.
#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_run_with_its_children() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::process::Stdio;
    let (step, listener) = stubborn_child();
    let fork = serving(&format!("{step}; hang"), "timeout = 600");
    let patcher = crate::command(&fork, &[])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (child, _) = listener.accept().unwrap();
    kill_process(Pid::from_child(&patcher), Signal::INT).unwrap();
    let output = patcher.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("error[interrupted]"));
    assert!(!has_survived(child));
}
