//! What the sources that a stranger's branch names must not get.

use tar::EntryType::Regular;

use crate::archives::{sha256, tar};
use crate::common::Fixture;
use crate::git::{helper_for, vendor};
use crate::server::serve_git;
use crate::{connected, ends_with, fork_of, online, set_source};

pub const VERIFY: [&str; 4] = ["verify", "--rev", "offered", "--no-build"];

/// Puts what `change` does on the branch `offered`, and leaves the working copy as it was.
pub fn offer(fork: &Fixture, change: impl FnOnce()) {
    fork.write(".gitignore", "/.patcher/\n/fork/\n/.gitconfig\n/.netrc\n");
    fork.commit("Ours");
    fork.git(&["checkout", "-qB", "offered"]);
    change();
    fork.commit("Theirs");
    fork.git(&["checkout", "-q", "main"]);
}

fn plain_fork() -> Fixture {
    Fixture::new("", &[("a.rs", "text\n")])
}

/// Needs a Unix shell, for the script that must not run.
#[cfg(unix)]
#[test]
fn cargo_does_not_read_the_revisions_settings() {
    use std::os::unix::fs::PermissionsExt;
    let fork = plain_fork();
    let mark = fork.beside("marks").path("ran");
    offer(&fork, || {
        set_source(&fork, "crate = 'game@1.0.0'");
        let config = "[build]\nrustc = './note'\n[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'vendor'\n";
        fork.write(".cargo/config.toml", config);
        fork.write(
            "vendor/game/Cargo.toml",
            "[package]\nname = 'game'\nversion = '1.0.0'\n",
        );
        fork.write("vendor/game/src/lib.rs", "");
        fork.write("vendor/game/.cargo-checksum.json", r#"{"files":{}}"#);
        fork.write(
            "note",
            format!("#!/bin/sh\necho > '{}'\nexit 1\n", mark.display()),
        );
        std::fs::set_permissions(fork.path("note"), PermissionsExt::from_mode(0o755)).unwrap();
    });
    for command in [&VERIFY[..], &["review", "main", "offered"]] {
        ends_with(2, fork.command(command).env("CARGO_NET_OFFLINE", "true"));
    }
    assert!(!mark.exists());
}

#[test]
fn no_spelling_of_a_path_leads_outside() {
    let (private, _) = vendor();
    let archive = tar(&[("secret", Regular, "text")]);
    private.write("secret.tar", &archive);
    let (folder, checksum) = (private.root.display().to_string(), sha256(&archive));
    let sources = [
        format!("archive = 'file://{folder}/secret.tar'\nsha256 = '{checksum}'"),
        format!("git = 'FILE://{folder}'\nrev = 'main'"),
        // The working copy reads this folder's commits, and not the files that lie in it.
        format!("path = '{folder}'"),
    ];
    for source in sources {
        let fork = fork_of(&format!("git = '{folder}'\nrev = 'main'"));
        offer(&fork, || {
            set_source(&fork, &source);
            // Windows cannot create a name with a colon.
            #[cfg(unix)]
            fork.write(&format!("file:{folder}/secret.tar"), "a decoy");
        });
        assert_eq!(
            fork.diagnostics(1, &VERIFY),
            ["unsafe-revision"],
            "{source}"
        );
    }
}

#[test]
fn a_source_that_only_the_revision_names_gets_no_login() {
    let host = serve_git(vendor().0, true);
    let address = &host.address;
    let repository = |rev: &str| format!("git = 'http://{address}/.git'\nrev = '{rev}'");
    let download = format!(
        "archive = 'http://{address}/.git/HEAD'\nsha256 = '{}'",
        sha256(b"")
    );
    let config = format!(
        "[credential]\n{}[http]\nextraHeader = Authorization: Basic bWU6cEBzcw==\n\
[url \"http://me:p%40ss@{address}/\"]\ninsteadOf = http://{address}/\n",
        helper_for(address)
    );
    for source in [repository("main"), download.clone()] {
        let fork = plain_fork();
        offer(&fork, || set_source(&fork, &source));
        fork.write(".gitconfig", &config);
        fork.write(".netrc", "machine 127.0.0.1 login me password p@ss\n");
        assert!(
            online(&fork, 2, &VERIFY)
                .stderr
                .contains("your logins were not used")
        );
        assert_eq!(host.logins(), [""; 0], "{source}");
    }
    // Another release of the fork's own baseline is no other source.
    let fork = fork_of(&repository("v1"));
    offer(&fork, || set_source(&fork, &repository("main")));
    fork.write(
        ".gitconfig",
        format!("[credential]\n{}", helper_for(address)),
    );
    online(&fork, 0, &VERIFY);
    assert_eq!(host.logins(), ["me:p@ss"]);
}

#[test]
fn a_public_source_needs_no_login_and_ssh_is_one() {
    let fork = plain_fork();
    let address = serve_git(vendor().0, false).address;
    offer(&fork, || {
        set_source(&fork, &format!("git = 'http://{address}/.git'\nrev = 'v1'"))
    });
    online(&fork, 0, &VERIFY);
    offer(&fork, || {
        set_source(&fork, "git = 'localhost:x'\nrev = 'main'")
    });
    let said = ends_with(
        2,
        connected(&fork, &VERIFY).env("GIT_SSH_COMMAND", "touch ran; false"),
    )
    .stderr;
    assert!(said.contains("ssh would log in as you") && !fork.has("ran"));
}

#[test]
fn a_commit_that_repeats_its_folders_without_end_is_refused() {
    let fork = plain_fork();
    fork.write("large", "a".repeat(1 << 20));
    fork.commit("Ours");
    let repository = git2::Repository::open(&fork.root).unwrap();
    let head = repository.head().unwrap().peel_to_commit().unwrap();
    let mut tree = head.tree().unwrap();
    for _ in 0..30 {
        let mut builder = repository.treebuilder(Some(&head.tree().unwrap())).unwrap();
        ["a", "b"]
            .iter()
            .for_each(|name| drop(builder.insert(name, tree.id(), 0o040_000).unwrap()));
        tree = repository.find_tree(builder.write().unwrap()).unwrap();
    }
    repository
        .commit(
            Some("refs/heads/offered"),
            &head.author(),
            &head.author(),
            "",
            &tree,
            &[],
        )
        .unwrap();
    assert_eq!(fork.diagnostics(1, &VERIFY), ["limit"]);
}

#[test]
fn a_variable_leads_a_revision_or_a_parent_to_no_folder_of_ours() {
    let fork = plain_fork();
    fork.write("../private/a.rs", "text\n");
    offer(&fork, || {
        fork.edit("patcher.toml", "path = \"baseline\"", "path = '${PRIVATE}'");
        // A folder of that very name makes the path look as if it were in the revision.
        fork.write("${PRIVATE}/a.rs", "text\n");
    });
    let child = fork.beside("child");
    crate::set_source(&child, "fork = '../a fork'\nrev = 'offered'");
    for (fork, arguments) in [(&fork, &VERIFY[..]), (&child, &["bootstrap"])] {
        let output = crate::common::output_of(
            fork.command(arguments)
                .env("PRIVATE", fork.path("../private")),
        );
        assert!(
            output.stderr.contains("unsafe-revision") && !output.stderr.contains("private"),
            "{}",
            output.stderr
        );
    }
}
