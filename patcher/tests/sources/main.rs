//! Baselines that are fetched, from repositories, files and servers that the tests set up.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod crates;
mod git;
mod git_setups;
mod parents;
mod patched_crates;
mod pipelines;
mod programs;
mod server;
mod strangers;

use std::process::Command;

use common::{Fixture, Output, output_of};

fn fork_of(source: &str) -> Fixture {
    let fork = Fixture::empty();
    set_source(&fork, source);
    fork
}

fn set_source(fork: &Fixture, source: &str) {
    fork.write(
        "patcher.toml",
        format!("format = 1\n[[baseline]]\n{source}\n"),
    );
}

/// Patcher with no proxy, and with the fork's folder for a home.
fn connected(fork: &Fixture, arguments: &[&str]) -> Command {
    let mut command = fork.command(arguments);
    for proxy in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(proxy).env_remove(proxy.to_uppercase());
    }
    command
        .env("HOME", &fork.root)
        .env_remove("XDG_CONFIG_HOME")
        .env("GIT_CONFIG_GLOBAL", fork.path(".gitconfig"));
    command.env("GIT_TERMINAL_PROMPT", "0");
    command
}

#[track_caller]
fn ends_with(status: i32, command: &mut Command) -> Output {
    let output = output_of(command);
    assert_eq!(output.status, status, "{}", output.stderr);
    output
}

#[track_caller]
fn online(fork: &Fixture, status: i32, arguments: &[&str]) -> Output {
    ends_with(status, &mut connected(fork, arguments))
}

#[test]
fn keys_that_do_not_go_together_are_bad_settings() {
    let sources = [
        "",
        "git = 'x'",
        "path = 'x'\nrev = 'y'",
        "path = 'x'\ncrate = 'a@1.0.0'",
        "crate = 'a@1'",
        "command = []",
    ];
    for source in sources.into_iter().chain(["archive = 'x'\nsha256 = 'abc'"]) {
        assert_eq!(
            fork_of(source).diagnostics(2, &["bootstrap"]),
            ["bad-setting patcher.toml:2"],
            "{source}"
        );
    }
}
