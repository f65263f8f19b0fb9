//! Repositories and settings that git reads and libgit2 does not.

use crate::common::{Fixture, act_for_git, numbered};
use crate::{fork_of, set_source};

const VERIFY: [&str; 4] = ["verify", "--rev", "HEAD", "--no-build"];

fn filter() -> String {
    let turn = act_for_git("reverse-input");
    format!("[filter \"turn\"]\nclean = {turn}\nsmudge = {turn}\n")
}

/// A fork whose baseline git stores through a filter, which `set_up` defines.
fn with_a_filter(set_up: impl FnOnce(&Fixture)) -> Fixture {
    let fork = Fixture::bootstrapped("", &[("sky.dat", "stars\n")]);
    fork.write(".gitattributes", "*.dat filter=turn\n");
    fork.write("other/file", "");
    fork.write("../filter", filter());
    fork.git(&["init", "-qb", "main"]);
    set_up(&fork);
    fork.commit("Start");
    assert_eq!(fork.git(&["show", "HEAD:baseline/sky.dat"]), "srats");
    fork
}

fn with_a_local_filter() -> Fixture {
    with_a_filter(|fork| fork.write(".git/config", fork.text(".git/config") + &filter()))
}

#[test]
fn a_filter_applies_with_a_split_index() {
    let fork = with_a_local_filter();
    fork.git(&["update-index", "--split-index"]);
    assert_eq!(fork.diagnostics(0, &VERIFY), [""; 0]);
}

#[test]
fn a_filter_applies_with_a_sparse_index() {
    let fork = with_a_local_filter();
    fork.git(&["sparse-checkout", "set", "--sparse-index", "baseline"]);
    assert_eq!(fork.diagnostics(0, &VERIFY), [""; 0]);
}

#[test]
fn a_filter_from_git_config_global_applies() {
    // The fixture sets `GIT_CONFIG_GLOBAL`.
    let fork = with_a_filter(|fork| {
        let file = fork.path("../filter");
        fork.git(&["config", "--global", "include.path", file.to_str().unwrap()]);
    });
    assert_eq!(fork.diagnostics(0, &VERIFY), [""; 0]);
}

#[test]
fn a_filter_that_is_included_for_a_remote_applies() {
    let fork = with_a_filter(|fork| {
        fork.git(&["remote", "add", "origin", "ours"]);
        let key = "includeIf.hasconfig:remote.*.url:ours.path";
        fork.git(&["config", key, "../../filter"]);
    });
    assert_eq!(fork.diagnostics(0, &VERIFY), [""; 0]);
}

#[test]
fn a_partial_clone_is_refused_with_a_step_that_helps() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n")]);
    fork.commit("Start");
    fork.write("patcher.toml", fork.text("patcher.toml") + "# later\n");
    fork.commit("Later");
    fork.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", fork.root.display());
    for (name, filter) in [
        ("blobs", "--filter=blob:none"),
        ("trees", "--filter=tree:0"),
    ] {
        let clone = fork.beside(name);
        clone.git(&["clone", "-q", filter, &url, "."]);
        let said = clone.exits(2, &["review", "HEAD~1"]).stderr;
        assert!(said.contains("`git fetch --refetch --no-filter`"), "{said}");
        clone.git(&["fetch", "--refetch", "--no-filter"]);
        clone.ok(&["review", "HEAD~1"]);
    }
}

fn with_git_in_tree() -> Fixture {
    let files = [("src/a.rs", numbered(9)), ("other/b.rs", numbered(9))];
    Fixture::bootstrapped("git_in_tree = true", &files)
}

#[test]
fn the_trees_repository_follows_with_a_split_or_sparse_index() {
    for arguments in [
        "update-index --split-index",
        "sparse-checkout set --sparse-index src other",
    ] {
        let fork = with_git_in_tree();
        let tree = fork.beside("a fork/fork");
        tree.git(&arguments.split(' ').collect::<Vec<_>>());
        tree.edit("src/a.rs", "n5();", "five();");
        assert_eq!(fork.diagnostics(0, &["extract-patches"]), [""; 0]);
        assert_eq!(tree.git(&["status", "--short"]), "", "{arguments}");
        assert!(tree.git(&["show", "HEAD:src/a.rs"]).contains("five();"));
    }
}

#[cfg(unix)]
#[test]
fn the_trees_index_follows_files_that_change_their_kind() {
    let fork = with_git_in_tree();
    fork.remove("fork/other");
    fork.write("fork/other", "a file now\n");
    fork.remove("fork/src/a.rs");
    std::os::unix::fs::symlink("b.rs", fork.path("fork/src/a.rs")).unwrap();
    for command in ["extract-patches", "undo"] {
        fork.ok(&[command]);
        assert_eq!(
            fork.git(&["-C", "fork", "diff", "--cached", "--name-only"]),
            ""
        );
    }
}

#[test]
fn the_trees_repository_catches_up_once_git_is_installed() {
    let fork = with_git_in_tree();
    fork.edit("fork/src/a.rs", "n5();", "five();");
    let said = crate::ends_with(0, fork.command(&["extract-patches"]).env("PATH", "")).stderr;
    assert!(said.contains("install git"), "{said}");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    assert_eq!(fork.git(&["-C", "fork", "status", "--short"]), "");
    assert!(fork.text("fork/src/a.rs").contains("five();"));
}

#[test]
fn adopt_finds_a_submodule_with_a_split_index() {
    let fork = Fixture::empty();
    fork.commit("Start");
    let game = fork.beside("game");
    game.write("a.rs", numbered(9));
    let release = game.commit("Release");
    fork.add_submodule(&game, "work/Game");
    game.edit("a.rs", "n5();", "five();");
    game.commit("Rebrand");
    game.git(&[
        "format-patch",
        "-1",
        "-o",
        fork.path("Game-Patches").to_str().unwrap(),
    ]);
    fork.git(&["update-index", "--split-index"]);
    fork.ok(&["adopt"]);
    assert!(fork.text("patcher.toml").contains(&release));
}

#[test]
fn a_pointer_in_a_git_baseline_gets_advice_that_can_help() {
    let fork = fork_of("path = 'checkout'");
    let game = fork.beside("game");
    let oid = "a".repeat(64);
    game.write(
        "sky.png",
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n"),
    );
    game.commit("Release");
    let from_git = "git = '../game'\nrev = 'main'";
    let assert_helpful = |said: String| {
        assert!(
            said.contains("set the baseline's `path`") && !said.contains("git lfs pull"),
            "{said}"
        );
    };

    let unlocked = fork.beside("unlocked");
    set_source(&unlocked, from_git);
    assert_helpful(unlocked.ok(&["bootstrap"]).stderr);

    // Here the lock has the real file.
    fork.write("checkout/sky.png", "\0sky");
    fork.ok(&["bootstrap"]);
    set_source(&fork, from_git);
    assert_helpful(fork.exits(1, &["bootstrap"]).stderr);
}
