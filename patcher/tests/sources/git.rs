use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::{Fixture, crlf, numbered};
use crate::server::{GitHost, serve, serve_git};
use crate::{connected, ends_with, fork_of, online};

/// A repository with the tag `v1` and a later commit on `main`, and the two commits.
pub fn vendor() -> (Fixture, [String; 2]) {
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
    crlf(
        &numbered(40)
            .replace("n2();", "theirs")
            .replace("n20();", "ours"),
    )
}

#[test]
fn a_commit_is_read_raw_rebased_and_then_needs_no_repository() {
    let (vendor, [old, new]) = vendor();
    let fork = fork_of(
        &format!(
            "git = 'file://{}'\nrev = '{old}' # keep me",
            vendor.root.display()
        )
        .replace("a fork", "a%20fork"),
    );
    fork.ok(&["bootstrap"]);
    patch(&fork);
    assert_eq!(
        fork.diagnostics(2, &["rebase", "--onto", "v9"]),
        ["fetch-failed patcher.toml"]
    );
    fork.ok(&["rebase", "--onto", &new]);
    assert!(
        fork.text("patcher.toml")
            .contains(&format!("rev = \"{new}\" # keep me"))
    );
    vendor.remove(".git");
    fork.remove("fork");
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), merged());
}

#[test]
fn the_lock_pins_a_branch_and_finds_the_old_baseline_for_a_fresh_clone() {
    let (vendor, [old, _]) = vendor();
    vendor.git(&["branch", "stable", &old]);
    let fork = fork_of(&format!(
        "git = '{}'\nrev = 'stable'",
        vendor.root.display()
    ));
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

#[test]
fn http_takes_credentials_from_the_url() {
    let (vendor, [old, _]) = vendor();
    let GitHost { address, .. } = serve_git(vendor, true);
    for rev in ["v1", &old, &old[..10], "main~1"] {
        let fork = fork_of(&format!(
            "git = 'http://me:p%40ss@{address}/.git'\nrev = '{rev}'"
        ));
        online(&fork, 0, &["bootstrap"]);
        patch(&fork);
        online(&fork, 0, &["rebase", "--onto", "main"]);
        assert_eq!(fork.text("fork/a.rs"), merged(), "{rev}");
        assert!(
            online(&fork, 2, &["rebase", "--onto", "v9"])
                .stderr
                .contains("it has no revision `v9`")
        );
    }
}

/// Answers with the right login only when it is asked for the right host, as `git credential-store` does.
pub fn helper_for(address: &str) -> String {
    format!(
        "helper = \"!f() {{ while read l; do [ \\\"$l\\\" = host={address} ] && p=p@ss; done; echo username=me; echo password=${{p:-other}}; }}; f\"\n"
    )
}

#[test]
fn every_helper_is_asked_for_the_login_of_that_very_host() {
    let host = serve_git(vendor().0, true);
    let (address, helper) = (&host.address, helper_for(&host.address));
    let settings = [
        (
            ".gitconfig",
            format!("[credential]\n{helper}helper = !true\n"),
        ),
        (
            ".gitconfig",
            format!("[credential \"http://{address}\"]\n{helper}"),
        ),
        (".git/config", format!("[credential]\n{helper}")),
    ];
    for (file, config) in &settings {
        let fork = fork_of(&format!("git = 'http://{address}/.git'\nrev = 'HEAD'"));
        fork.git(&["init", "-q"]);
        online(&fork, 2, &["bootstrap"]);
        fork.write(file, config);
        online(&fork, 0, &["bootstrap"]);
        assert!(fork.text("fork/a.rs").contains("theirs"));
    }
    assert_eq!(host.logins(), ["me:p@ss"]);
}

#[test]
fn git_fetches_no_history_and_takes_a_shallow_server() {
    let (vendor, [old, _]) = vendor();
    let shallow = vendor.beside("shallow");
    shallow.git(&[
        "clone",
        "-q",
        "--depth=1",
        &format!("file://{}", vendor.root.display()),
        ".",
    ]);
    // A fetch of the whole history would fail here.
    vendor.remove(&format!(
        ".git/objects/{}",
        vendor
            .git(&["rev-parse", &format!("{old}:a.rs")])
            .split_at(2)
            .0
    ));
    for repository in [vendor, shallow] {
        let fork = fork_of(&format!(
            "git = 'http://{}/.git'\nrev = 'main'",
            serve_git(repository, false).address
        ));
        online(&fork, 0, &["bootstrap"]);
        assert!(fork.text("fork/a.rs").contains("theirs"));
    }
}

#[test]
fn a_fresh_clone_gets_the_locked_commit_of_a_pull_ref_that_has_moved() {
    let (vendor, _) = vendor();
    let offer = |text: &str| {
        vendor.git(&["checkout", "-q", "--detach"]);
        vendor.write("a.rs", text);
        vendor.git(&["update-ref", "refs/pull/1/head", &vendor.commit(text)]);
    };
    offer("first");
    let host = serve_git(vendor.beside("a fork"), false);
    let fork = fork_of(&format!(
        "git = 'http://{}/.git'\nrev = 'refs/pull/1/head'",
        host.address
    ));
    online(&fork, 0, &["bootstrap"]);
    offer("second");
    vendor.git(&["checkout", "-q", "main"]);
    [".patcher", "fork"]
        .iter()
        .for_each(|folder| fork.remove(folder));
    online(&fork, 0, &["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), "first");
}

#[test]
fn an_address_cannot_name_a_program() {
    let fork = fork_of("git = 'ext::touch ran'\nrev = 'main'");
    fork.write(".gitconfig", "[protocol]\nallow = always\n");
    online(&fork, 2, &["bootstrap"]);
    assert!(!fork.has("ran"));
}

/// Needs a Unix shell, which stands in for ssh and the server.
#[cfg(unix)]
#[test]
fn ssh_goes_through_the_users_program() {
    let (vendor, _) = vendor();
    let backend = std::path::PathBuf::from(vendor.git(&["--exec-path"]));
    for (address, login) in [
        ("me@localhost:", "me@localhost"),
        ("ssh://localhost:2222", "-p 2222 localhost"),
    ] {
        let fork = fork_of(&format!(
            "git = '{address}{}'\nrev = 'v1'",
            vendor.root.display()
        ));
        let script = format!(
            "echo \"$@\" > asked\nfor last; do :; done\nexec /bin/sh -c \"{}/$last\"\n",
            backend.display()
        );
        fork.write("stand-in", script);
        fork.write(
            ".gitconfig",
            "[core]\nsshCommand = sh stand-in\n[ssh]\nvariant = ssh\n",
        );
        online(&fork, 0, &["bootstrap"]);
        assert!(fork.text("asked").ends_with(&format!(
            "{login} git-upload-pack '{}'\n",
            vendor.root.display()
        )));
        assert_eq!(fork.text("fork/a.rs"), crlf(&numbered(40)));
    }
}

#[test]
fn only_a_remote_repository_needs_git() {
    let (vendor, _) = vendor();
    let local = fork_of(&format!("git = '{}'\nrev = 'v1'", vendor.root.display()));
    ends_with(0, connected(&local, &["bootstrap"]).env("PATH", ""));

    let address = serve_git(vendor, false).address;
    let remote = fork_of(&format!("git = 'http://{address}/.git'\nrev = 'v1'"));
    let said = ends_with(2, connected(&remote, &["bootstrap"]).env("PATH", "")).stderr;
    assert!(
        said.contains("git, which is needed to fetch a remote repository"),
        "{said}"
    );
}

/// Needs a Unix shell, for a `git` that prints nothing.
#[cfg(unix)]
#[test]
fn a_refused_request_is_followed_by_a_larger_one_whatever_git_prints() {
    use std::os::unix::fs::PermissionsExt;
    let (vendor, [old, _]) = vendor();
    vendor.git(&["tag", "-d", "v1"]);
    let programs = vendor.beside("programs");
    let real = vendor.git(&["--exec-path"]);
    programs.write(
        "git",
        format!("#!/bin/sh\nexec '{real}/git' \"$@\" 2>/dev/null\n"),
    );
    std::fs::set_permissions(programs.path("git"), PermissionsExt::from_mode(0o755)).unwrap();
    let address = serve_git(vendor, false).address;
    for rev in [&old, &old[..10]] {
        let fork = fork_of(&format!("git = 'http://{address}/.git'\nrev = '{rev}'"));
        ends_with(
            0,
            connected(&fork, &["bootstrap"]).env("PATH", &programs.root),
        );
        assert_eq!(fork.text("fork/a.rs"), crlf(&numbered(40)));
    }
}

#[test]
fn a_server_that_refuses_everything_is_asked_only_twice() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let address = serve(move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        b"403 Forbidden\r\n\r\n".to_vec()
    });
    let fork = fork_of(&format!(
        "git = 'http://me:secret@{address}/.git'\nrev = 'main'"
    ));
    let said = online(&fork, 2, &["bootstrap"]).stderr;
    assert!(said.contains("403") && !said.contains("secret"), "{said}");
    assert_eq!(requests.load(Ordering::SeqCst), 2);
}

#[test]
fn a_server_whose_head_names_no_branch_is_fetched_from() {
    let (vendor, _) = vendor();
    vendor.git(&["symbolic-ref", "HEAD", "refs/heads/gone"]);
    let address = serve_git(vendor, false).address;
    let fork = fork_of(&format!("git = 'http://{address}/.git'\nrev = 'main~1'"));
    online(&fork, 0, &["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), crlf(&numbered(40)));
}

#[test]
fn a_reference_that_fails_to_download_is_not_called_absent() {
    let (vendor, _) = vendor();
    vendor.git(&["checkout", "-q", "--detach"]);
    vendor.write("a.rs", "offered");
    vendor.git(&["update-ref", "refs/pull/1/head", &vendor.commit("Offer")]);
    let blob = vendor.git(&["rev-parse", "HEAD:a.rs"]);
    vendor.git(&["checkout", "-q", "main"]);
    vendor.remove(&format!(".git/objects/{}/{}", &blob[..2], &blob[2..]));
    let address = serve_git(vendor, false).address;
    let fork = fork_of(&format!(
        "git = 'http://{address}/.git'\nrev = 'refs/pull/1/head'"
    ));
    let said = online(&fork, 2, &["bootstrap"]).stderr;
    assert!(
        said.contains("cannot fetch") && !said.contains("has no revision"),
        "{said}"
    );
}

#[test]
fn a_conflict_fetches_the_history_that_names_its_commit() {
    let (vendor, _) = vendor();
    vendor.edit("a.rs", "n30();", "later");
    vendor.commit("Three");
    let GitHost { address, .. } = serve_git(vendor, false);
    let fork = fork_of(&format!("git = 'http://{address}/.git'\nrev = 'v1'"));
    online(&fork, 0, &["bootstrap"]);
    fork.edit("fork/a.rs", "n2();", "ours");
    fork.ok(&["extract-patches"]);
    let errors = online(&fork, 1, &["rebase", "--onto", "main"]).stderr;
    assert!(
        errors.contains(" Two (test)") && !errors.contains("Three"),
        "{errors}"
    );
}
