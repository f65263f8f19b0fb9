use crate::common::{Fixture, crlf, numbered};
use crate::server::{GitHost, serve_git};
use crate::{Machine, connected, ends_with, fork_of};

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
    for machine in Machine::BOTH {
        for rev in ["v1", &old, &old[..10], "main~1"] {
            let fork = fork_of(&format!(
                "git = 'http://me:p%40ss@{address}/.git'\nrev = '{rev}'"
            ));
            machine.run(&fork, 0, &["bootstrap"]);
            patch(&fork);
            machine.run(&fork, 0, &["rebase", "--onto", "main"]);
            assert_eq!(fork.text("fork/a.rs"), merged(), "{machine:?} {rev}");
            assert!(
                machine
                    .run(&fork, 2, &["rebase", "--onto", "v9"])
                    .stderr
                    .contains("it has no revision `v9`")
            );
        }
    }
}

/// Answers with the right login only when it is asked for the right host, as `git credential-store` does.
pub fn helper_for(address: &str) -> String {
    format!(
        "helper = \"!f() {{ while read l; do [ \\\"$l\\\" = host={address} ] && p=p@ss; done; echo username=me; echo password=${{p:-other}}; }}; f\"\n"
    )
}

#[cfg(unix)]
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
    for machine in Machine::BOTH {
        for (file, config) in &settings {
            let fork = fork_of(&format!("git = 'http://{address}/.git'\nrev = 'HEAD'"));
            fork.git(&["init", "-q"]);
            machine.run(&fork, 2, &["bootstrap"]);
            fork.write(file, config);
            machine.run(&fork, 0, &["bootstrap"]);
            assert!(fork.text("fork/a.rs").contains("theirs"));
        }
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
        Machine::WithGit.run(&fork, 0, &["bootstrap"]);
        assert!(fork.text("fork/a.rs").contains("theirs"));
    }
}

#[test]
fn a_fresh_clone_gets_the_locked_commit_of_a_pull_ref_that_has_moved() {
    for machine in Machine::BOTH {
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
        machine.run(&fork, 0, &["bootstrap"]);
        offer("second");
        vendor.git(&["checkout", "-q", "main"]);
        [".patcher", "fork"]
            .iter()
            .for_each(|folder| fork.remove(folder));
        machine.run(&fork, 0, &["bootstrap"]);
        assert_eq!(fork.text("fork/a.rs"), "first");
    }
}

#[test]
fn an_address_cannot_name_a_program() {
    let fork = fork_of("git = 'ext::touch ran'\nrev = 'main'");
    fork.write(".gitconfig", "[protocol]\nallow = always\n");
    Machine::WithGit.run(&fork, 2, &["bootstrap"]);
    assert!(!fork.has("ran"));
}

#[cfg(unix)]
#[test]
fn ssh_goes_through_the_users_program() {
    let (vendor, _) = vendor();
    let backend = std::path::PathBuf::from(vendor.git(&["--exec-path"]));
    for (address, login) in [
        ("me@localhost:", "me@localhost"),
        ("ssh://localhost:2222", "-p 2222 localhost"),
    ] {
        for machine in Machine::BOTH {
            let fork = fork_of(&format!(
                "git = '{address}{}'\nrev = 'v1'",
                vendor.root.display()
            ));
            let script = format!(
                "echo \"$@\" > asked\nfor last; do :; done\nexec /bin/sh -c \"{}/$last\"\n",
                backend.display()
            );
            fork.write("stand-in", script);
            let mut command = connected(&fork, &["bootstrap"]);
            if machine == Machine::WithGit {
                fork.write(".gitconfig", "[core]\nsshCommand = sh stand-in\n");
            } else {
                std::os::unix::fs::symlink("/bin/sh", fork.path("sh")).unwrap();
                command
                    .env("GIT_SSH_COMMAND", "sh stand-in")
                    .env("PATH", &fork.root);
            }
            ends_with(0, &mut command);
            assert!(fork.text("asked").ends_with(&format!(
                "{login} git-upload-pack '{}'\n",
                vendor.root.display()
            )));
            assert_eq!(fork.text("fork/a.rs"), crlf(&numbered(40)));
        }
    }
}
