use std::io::Write;
use std::process::Stdio;

use crate::common::{Fixture, crlf, numbered};
use crate::server::serve;
use crate::{fork_of, online};

/// A repository with the tag `v1` and a later commit on `main`, and the two commits.
fn vendor() -> (Fixture, [String; 2]) {
    let vendor = Fixture::empty();
    vendor.write("a.rs", crlf(&numbered(40)));
    let old = vendor.commit("One");
    vendor.git(&["tag", "-am", "One", "v1"]);
    vendor.edit("a.rs", "n2();", "theirs");
    let new = vendor.commit("Two");
    (vendor, [old, new])
}

fn patch(fork: &Fixture) {
    fork.edit("fork/a.rs", "n20();", "ours");
    fork.ok(&["extract-patches"]);
}

fn merged() -> String {
    crlf(&numbered(40).replace("n2();", "theirs").replace("n20();", "ours"))
}

#[test]
fn a_commit_is_read_raw_rebased_and_then_needs_no_repository() {
    let (vendor, [old, new]) = vendor();
    let fork = fork_of(
        &format!("git = 'file://{}'\nrev = '{old}' # keep me", vendor.root.display()).replace("a fork", "a%20fork"),
    );
    fork.ok(&["bootstrap"]);
    patch(&fork);
    assert_eq!(fork.diagnostics(2, &["rebase", "--onto", "v9"]), ["fetch-failed patcher.toml"]);
    fork.ok(&["rebase", "--onto", &new]);
    assert!(fork.text("patcher.toml").contains(&format!("rev = \"{new}\" # keep me")));
    vendor.remove(".git");
    fork.remove("fork");
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), merged());
}

#[test]
fn the_lock_pins_a_branch_and_finds_the_old_baseline_for_a_fresh_clone() {
    let (vendor, [old, _]) = vendor();
    vendor.git(&["branch", "stable", &old]);
    let fork = fork_of(&format!("git = '{}'\nrev = 'stable'", vendor.root.display()));
    fork.ok(&["bootstrap"]);
    patch(&fork);
    vendor.git(&["branch", "-f", "stable", "main"]);
    fork.fresh(&[]);
    assert!(!fork.text("fork/a.rs").contains("theirs"));
    fork.edit("patcher.toml", "stable", "main");
    fork.remove(".patcher");
    fork.remove("fork");
    fork.ok(&["rebase"]);
    assert_eq!(fork.text("fork/a.rs"), merged());
}

/// Serves the repository at `/.git` through `git http-backend`, to `me` with the password `p@ss`.
fn serve_git(vendor: Fixture) -> String {
    serve(move |request| {
        if request.header("authorization") != Some("Basic bWU6cEBzcw==") {
            return b"401 Unauthorized\r\n\r\n".to_vec();
        }
        let words: Vec<&str> = request.head.split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let mut backend = vendor.tool("git");
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &vendor.root).env("GIT_HTTP_EXPORT_ALL", "1");
        backend.envs([("REQUEST_METHOD", words[0]), ("PATH_INFO", path), ("QUERY_STRING", query)]);
        backend.env("CONTENT_TYPE", request.header("content-type").unwrap_or_default());
        let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.body).unwrap();
        [b"200 OK\r\n", &child.wait_with_output().unwrap().stdout[..]].concat()
    })
}

#[test]
fn http_takes_credentials_from_the_url_or_the_helper() {
    let (vendor, [old, _]) = vendor();
    let server = serve_git(vendor);
    for rev in ["v1", &old, &old[..10]] {
        let fork = fork_of(&format!("git = 'http://me:p%40ss@{server}/.git'\nrev = '{rev}'"));
        online(&fork, 0, &["bootstrap"]);
        patch(&fork);
        online(&fork, 0, &["rebase", "--onto", "main"]);
        assert_eq!(fork.text("fork/a.rs"), merged());
    }
    let fork = fork_of(&format!("git = 'http://{server}/.git'\nrev = 'HEAD'"));
    assert!(online(&fork, 2, &["bootstrap"]).stderr.contains("401"));
    if cfg!(unix) {
        fork.write(".gitconfig", "[credential]\nhelper = \"!printf 'username=me\\\\npassword=p@ss\\\\n' #\"\n");
        online(&fork, 0, &["bootstrap"]);
        assert!(fork.text("fork/a.rs").contains("theirs"));
    }
}

#[cfg(unix)]
#[test]
fn ssh_goes_through_the_users_program() {
    let (vendor, _) = vendor();
    for (address, login) in [("me@localhost:", "me@localhost"), ("ssh://localhost:2222", "-p 2222 localhost")] {
        let fork = fork_of(&format!("git = '{address}{}'\nrev = 'v1'", vendor.root.display()));
        fork.write("stand-in", "echo \"$@\" > asked\nfor last; do :; done\nexec sh -c \"git ${last#git-}\"\n");
        let output = crate::common::output_of(fork.command(&["bootstrap"]).env("GIT_SSH_COMMAND", "sh stand-in"));
        assert_eq!(output.status, 0, "{}", output.stderr);
        assert_eq!(fork.text("asked"), format!("{login} git-upload-pack '{}'\n", vendor.root.display()));
        assert_eq!(fork.text("fork/a.rs"), crlf(&numbered(40)));
    }
}
