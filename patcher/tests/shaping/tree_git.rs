//! `git_in_tree`, as the real git sees it.

use crate::common::{BOM, Fixture, crlf, numbered};
use crate::{LAYERS, change, stacked};

const ON: &str = "git_in_tree = true\nignore = [\"out/\"]";

#[track_caller]
fn git(fork: &Fixture, arguments: &str) -> String {
    fork.git(
        &["-C", "fork"]
            .into_iter()
            .chain(arguments.split(' '))
            .collect::<Vec<_>>(),
    )
}

#[track_caller]
fn assert_mirrors_the_edits(fork: &Fixture) {
    let status = git(fork, "status --porcelain --untracked-files=all");
    let mut paths: Vec<_> = status
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap())
        .collect();
    paths.sort_unstable();
    assert_eq!(paths, fork.edits());
}

#[test]
fn every_command_leaves_head_at_the_generated_tree() {
    let fork = stacked(ON);
    fork.write("fork/out/built", "");
    fork.write("fork/scratch.txt", "");
    fork.write("../next/a.rs", numbered(41));
    fork.write("../next/sub", "a file now\n");
    let commands = [
        "layer new top --summary Topmost",
        "layer take fork/a.rs:5 --into top",
        "bootstrap --without low",
        "bootstrap --upto low",
        "bootstrap",
        "layer remove high --force",
        "undo",
        "extract-patches --layer mid",
        "undo",
        "redo",
        "rebase --onto ../next",
    ];
    for command in commands {
        assert_eq!(
            fork.diagnostics(0, &command.split(' ').collect::<Vec<_>>()),
            [""; 0]
        );
        assert_mirrors_the_edits(&fork);
    }
    assert_eq!(
        git(&fork, "log --format=%s"),
        "Topmost\nhigh\nmid\nlow\nBaseline"
    );
    assert!(git(&fork, "blame --porcelain -L5,5 a.rs").contains("summary Topmost"));
    git(&fork, "fsck --strict");
    let head = git(&fork, "rev-parse HEAD");
    fork.fresh(&[]);
    assert_eq!(
        [git(&fork, "rev-parse HEAD"), git(&fork, "remote")],
        [head, String::new()]
    );
}

#[test]
fn git_restores_the_very_bytes_whatever_its_settings() {
    let files = [
        ("a.rs", format!("{BOM}{}", crlf(&numbered(9)))),
        ("unix.rs", numbered(9)),
        (".gitattributes", "* text=auto eol=crlf\n".into()),
    ];
    let fork = Fixture::bootstrapped(&format!("{LAYERS}\n{ON}"), &files);
    fork.git(&["config", "--global", "core.autocrlf", "true"]);
    change(&fork, "low", "n2();", "two();");
    let generated = fork.files("fork");
    for name in ["fork/a.rs", "fork/unix.rs"] {
        fork.edit(name, "n5();", "five();");
    }
    let edited = fork.files("fork");
    assert_eq!(git(&fork, "diff --numstat"), "1\t1\ta.rs\n1\t1\tunix.rs");
    git(&fork, "stash");
    assert_eq!(fork.files("fork"), generated);
    fork.ok(&["layer", "move", "low"]);
    git(&fork, "stash pop");
    assert_eq!(fork.files("fork"), edited);
    git(&fork, "checkout -- a.rs unix.rs");
    assert_eq!(fork.files("fork"), generated);
}

#[test]
fn a_users_commit_gets_a_branch_and_what_is_staged_stays() {
    let fork = stacked(ON);
    fork.edit("fork/a.rs", "fifteen", "committed");
    git(&fork, "commit -qam mine");
    let mine = git(&fork, "rev-parse HEAD");
    fork.edit("fork/sub/b.rs", "n2();", "staged();");
    git(&fork, "add sub");
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["tree-repository fork"]
    );
    assert_eq!(git(&fork, &format!("rev-parse kept-{mine:.10}")), mine);
    assert_eq!(git(&fork, "diff --cached --name-only"), "sub/b.rs");
    assert_mirrors_the_edits(&fork);
}

#[test]
fn a_checkout_of_a_lower_layer_is_not_taken_for_an_edit() {
    let fork = stacked(ON);
    git(&fork, "checkout -q HEAD~1");
    let layers = fork.files("patches");
    fork.ok(&["extract-patches"]);
    assert_eq!(fork.files("patches"), layers);
    assert!(fork.text("fork/a.rs").contains("twenty_five"));
    assert_eq!(fork.edits(), [""; 0]);
}

#[test]
fn a_lost_or_packed_repository_is_made_good_and_anothers_is_let_be() {
    let fork = stacked(ON);
    git(&fork, "gc -q --prune=now");
    change(&fork, "low", "n1();", "one();");
    let head = git(&fork, "rev-parse HEAD");
    fork.remove("fork/.git");
    fork.ok(&["bootstrap"]);
    assert_eq!(git(&fork, "rev-parse HEAD"), head);

    fork.remove("fork/.git");
    git(&fork, "init -q");
    let theirs = fork.files("fork/.git");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), ["tree-repository"]);
    assert_eq!(fork.files("fork/.git"), theirs);
}

#[test]
fn a_rebase_that_stops_shows_only_its_conflicts() {
    let fork = stacked(ON);
    fork.write("../next/a.rs", numbered(40).replace("n15();", "theirs();"));
    fork.write("../next/icon.bin", "\0new");
    assert_eq!(
        fork.diagnostics(1, &["rebase", "--onto", "../next"]),
        ["rebase-conflict fork/a.rs:15"]
    );
    assert_eq!(git(&fork, "status --porcelain"), "UU a.rs");
    // Each version has what merged, so a merge tool shows only the conflict.
    for (stage, line) in [(1, "n15();"), (2, "fifteen(); // Tag"), (3, "theirs();")] {
        let version = git(&fork, &format!("show :{stage}:a.rs"));
        assert_eq!(version.lines().nth(14), Some(line));
        assert!(version.contains("twenty_five") && version.lines().count() == 40);
    }
    fork.ok(&["resolve", "fork/a.rs", "--theirs"]);
    assert_eq!(git(&fork, "status --porcelain"), "M a.rs");
    fork.ok(&["undo"]);
    assert_eq!(git(&fork, "status --porcelain"), "UU a.rs");
    fork.ok(&["rebase", "--abort"]);
    assert_eq!(git(&fork, "status --porcelain"), "");
    assert_eq!(git(&fork, "log -1 --format=%s"), "high");
}

#[test]
fn init_has_a_flag_for_it() {
    let fork = Fixture::empty();
    fork.write("game/a.rs", numbered(3));
    fork.ok(&["init", "--baseline", "game", "--git-in-tree"]);
    fork.ok(&["bootstrap"]);
    assert_eq!(git(&fork, "log --format=%s"), "patches\nBaseline");
}

#[test]
fn the_packs_of_many_extracts_are_merged() {
    let fork = Fixture::bootstrapped("git_in_tree = true", &[("a.rs", "a\n")]);
    git(&fork, "config gc.autoDetach false");
    let packs = || {
        fork.names("fork/.git/objects/pack")
            .iter()
            .filter(|name| name.ends_with(".pack"))
            .count()
    };
    for edit in 0..50 {
        assert_eq!(packs(), edit + 1);
        fork.write("fork/a.rs", format!("edit {edit}\n"));
        fork.ok(&["extract-patches"]);
    }
    assert!(packs() <= 2, "{} packs", packs());
}

#[test]
fn no_unmerged_file_outlives_the_rebase() {
    for end in [&["rebase", "--abort"][..], &["rebase", "--park"], &["undo"]] {
        let fork = Fixture::bootstrapped(ON, &[("icon.bin", "\0old")]);
        fork.write("fork/icon.bin", "\0ours");
        fork.ok(&["extract-patches"]);
        fork.write("../next/icon.bin", "\0theirs");
        fork.exits(1, &["rebase", "--onto", "../next"]);
        assert_eq!(git(&fork, "status --porcelain"), "AA icon.bin");
        fork.ok(end);
        assert_eq!(git(&fork, "status --porcelain"), "", "{end:?}");
    }
}

#[test]
fn a_layer_without_an_author_is_committed_as_the_user() {
    let fork = stacked(ON);
    fork.write(
        "patches/mid/layer.toml",
        "author = 'Mid <mid@example.invalid>'",
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(git(&fork, "log --format=%an"), "test\nMid\ntest\nUnknown");
    let head = git(&fork, "rev-parse HEAD");
    fork.fresh(&[]);
    assert_eq!(git(&fork, "rev-parse HEAD"), head);
}
