//! A closed game and a user's passwords stay out of git and out of reports.

use crate::common::{Fixture, numbered, output_of};
use crate::{NOTHING, Step, VERIFY, change, closed, offer, other_lines};

/// Commits all that git does not ignore, and gives the files of the commit that hold `text`.
fn committed_with(fork: &Fixture, text: &str) -> Vec<String> {
    fork.commit("all");
    let holds = |name: &&str| String::from_utf8_lossy(&fork.read(name)).contains(text);
    fork.git(&["ls-files"])
        .lines()
        .filter(holds)
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_hand_written_fork_commits_neither_its_tree_nor_its_bookkeeping() {
    for tree in ["fork", "work/[tree]"] {
        let fork = Fixture::empty();
        fork.write("../game/a.rs", numbered(40));
        fork.write(
            "patcher.toml",
            format!("format = 1\ntree = \"{tree}\"\n[[baseline]]\npath = \"../game\"\n"),
        );
        fork.ok(&["bootstrap"]);
        assert_eq!(committed_with(&fork, "n30();"), NOTHING);
    }
}

#[test]
fn a_tree_beside_the_fork_is_ignored_in_the_repository_that_holds_both() {
    let top = Fixture::empty();
    top.git(&["init", "-qb", "main"]);
    top.write("../game/a.rs", numbered(40));
    top.write(
        "inner/patcher.toml",
        "format = 1\ntree = \"../tree\"\n[[baseline]]\npath = \"../../game\"\n",
    );
    top.ok(&["-C", "inner", "bootstrap"]);
    assert_eq!(committed_with(&top, "n30();"), NOTHING);
}

#[test]
fn init_has_git_ignore_the_game_unless_it_is_public_tracked_or_a_submodule() {
    let cases: [(Step, &[&str], bool); 4] = [
        (|_| {}, &[], true),
        (|_| {}, &["--public"], false),
        (|fork| drop(fork.commit("game")), &[], false),
        (
            |fork| fork.write(".gitmodules", "[submodule \"game\"]\n\tpath = game\n"),
            &[],
            false,
        ),
    ];
    for (prepare, options, is_ignored) in cases {
        let fork = Fixture::empty();
        fork.write("game/a.rs", numbered(40));
        prepare(&fork);
        fork.ok(&[&["init", "--baseline", "game"], options].concat());
        assert_eq!(fork.text(".gitignore").contains("/game/"), is_ignored);
    }
}

#[test]
fn the_originals_of_an_adoption_are_not_committed() {
    let fork = Fixture::empty();
    fork.write(".baseline/Lib/A.cs", numbered(40));
    fork.write(".baseline/Lib/B.cs", "old\n");
    fork.write("sources/Lib/A.cs", numbered(40).replace("n5();", "ours();"));
    fork.write(
        "patches/Lib/B.cs.patch",
        "--- a/Lib/B.cs\n+++ b/Lib/B.cs\n@@ -1 +1 @@\n-old\n+new\n",
    );
    fork.ok(&["adopt"]);
    assert_eq!(committed_with(&fork, "n30();"), NOTHING);
    fork.git(&["add", "--force", "before-adopt"]);
    assert_eq!(
        fork.diagnostics(1, &VERIFY),
        ["vanilla-leak before-adopt/sources/Lib/A.cs"]
    );
}

#[test]
fn the_trees_repository_is_pushed_only_for_a_public_game() {
    let fork = closed(&[("a.rs", numbered(9))], &[]);
    fork.git(&["init", "-q", "--bare", "../out.git"]);
    fork.git(&["config", "--global", "core.hooksPath", "/my/own/hooks"]);
    fork.edit(
        "patcher.toml",
        "format = 1",
        "format = 1\ngit_in_tree = true",
    );
    fork.ok(&["bootstrap"]);
    let push = || {
        output_of(
            fork.tool("git")
                .args(["-C", "fork", "push", "../../out.git", "main"]),
        )
    };
    assert!(push().stderr.contains("contains the whole game"));
    assert_eq!(fork.git(&["-C", "../out.git", "for-each-ref"]), "");
    // Another release of the patcher may have worded the hook's message differently.
    fork.edit("fork/.git/hooks/pre-push", "the whole game", "all of it");
    fork.edit(
        "patcher.toml",
        "[[baseline]]",
        "[[baseline]]\npublic = true",
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(push().status, 0);
}

#[test]
fn a_file_that_remove_takes_out_is_still_the_games() {
    let fork = Fixture::new("", &[("a.rs", numbered(40)), ("b.rs", other_lines())]);
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml") + "remove = [\"b.rs\"]\n",
    );
    fork.ok(&["bootstrap"]);
    fork.write("fork/b.rs", other_lines());
    assert!(
        fork.exits(1, &["extract-patches"])
            .stderr
            .contains("take the baseline's file off `remove`")
    );
    fork.write("patches/b.rs", other_lines());
    assert_eq!(fork.diagnostics(1, &VERIFY), ["vanilla-leak patches/b.rs"]);
}

#[test]
fn a_committed_export_is_a_leak_if_it_holds_a_file_of_the_game() {
    let fork = closed(&[("a.rs", numbered(40)), ("b.rs", other_lines())], &[]);
    change(&fork, "a.rs", "n5();", "ours();", &[]);
    let leaks = |kind: &str, status: i32| {
        fork.remove("out");
        fork.ok(&["export", kind, "out"]);
        fork.commit("export");
        fork.diagnostics(status, &VERIFY)
    };
    assert_eq!(leaks("mailbox", 0), NOTHING);
    assert_eq!(
        leaks("tree", 1),
        ["vanilla-leak out/a.rs", "vanilla-leak out/b.rs"]
    );
    fork.write("fork/c.rs", other_lines() + "more();\n");
    fork.ok(&["extract-patches"]);
    assert_eq!(leaks("mailbox", 1), ["vanilla-leak out/0001-patches.patch"]);
    fork.remove("fork/c.rs");
    fork.remove("fork/b.rs");
    fork.ok(&["extract-patches"]);
    assert_eq!(leaks("mailbox", 1), ["vanilla-leak out/0001-patches.patch"]);
}

#[test]
fn a_branch_cannot_declare_the_game_public_or_widen_its_context() {
    let fork = closed(&[("a.rs", numbered(80)), ("b.rs", other_lines())], &[]);
    offer(&fork, || {
        fork.edit(
            "patcher.toml",
            "[[baseline]]",
            "[diff]\ncontext = 11\n[[baseline]]\npublic = true",
        );
        fork.ok(&["bootstrap"]);
        change(&fork, "a.rs", "n40();", "ours();", &[]);
        fork.write("patches/whole.rs", other_lines());
    });
    assert_eq!(
        fork.diagnostics(1, &["verify", "--no-build", "--rev", "pr"]),
        [
            "vanilla-leak patches/a.rs.patch:5",
            "vanilla-leak patches/whole.rs"
        ]
    );

    fork.git(&["checkout", "-q", "pr", "--", "patches/a.rs.patch"]);
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["vanilla-leak patches/a.rs.patch:5"]
    );
    fork.round_trip(&[]);
    assert_eq!(fork.diagnostics(0, &VERIFY), NOTHING);
}

#[test]
fn a_review_shows_a_copy_as_its_difference_when_it_comes_and_when_it_goes() {
    let fork = closed(&[("a.rs", numbered(200))], &[]);
    offer(&fork, || {
        fork.write("fork/b.rs", numbered(200).replace("n99();", "ours();"));
        fork.ok(&["extract-patches"]);
    });
    for [old, new] in [["main", "pr"], ["pr", "main"]] {
        let text = fork.ok(&["review", old, new]).stdout;
        assert!(
            text.contains("ours();") && text.contains("n99();") && !text.contains("n50();"),
            "{text}"
        );
        fork.ok(&["review", old, new, "--html", "../page.html"]);
        assert!(!fork.text("../page.html").contains("n50();"));
    }
}

#[test]
fn verify_says_no_ok_where_git_cannot_be_asked() {
    let fork = closed(&[("a.rs", numbered(9))], &[]);
    fork.commit("start");
    let without_git =
        |options: &[&str]| output_of(fork.command(&[&VERIFY, options].concat()).env("PATH", ""));
    assert!(without_git(&[]).stdout.contains("warn  No closed source"));
    assert_eq!(without_git(&["--strict"]).status, 1);
}

#[test]
fn a_password_in_the_settings_is_neither_locked_nor_printed_and_may_not_be_committed() {
    let upstream = Fixture::empty();
    upstream.write("a.rs", "a\n");
    upstream.commit("start");
    let fork = upstream.beside("mine");
    let address = "https://me:s3cret@example.invalid/game";
    fork.git(&[
        "config",
        "--global",
        &format!("url.{}.insteadOf", upstream.root.display()),
        address,
    ]);
    let settings = format!("format = 1\n[[baseline]]\ngit = \"{address}\"\nrev = \"main\"\n");
    fork.write("patcher.toml", settings.replace("git =", "gti ="));
    let refusal = fork.exits(2, &["bootstrap"]).stderr;
    assert!(
        refusal.contains("example.invalid") && !refusal.contains("s3cret"),
        "{refusal}"
    );

    fork.write("patcher.toml", settings);
    fork.ok(&["bootstrap"]);
    assert_eq!(committed_with(&fork, "s3cret"), ["patcher.toml"]);
    assert_eq!(
        fork.diagnostics(1, &VERIFY),
        ["password-committed patcher.toml:3"]
    );
    assert!(
        fork.ok(&["rebase"])
            .stdout
            .contains("already made for this baseline")
    );

    let started = upstream.beside("started");
    started.ok(&["init", &format!("--git={address}"), "--rev", "main"]);
    started.ok(&["bootstrap"]);
    let holders: Vec<_> = started
        .files(".")
        .into_iter()
        .filter(|(_, content)| content.contains("s3cret"))
        .map(|(name, _)| name)
        .collect();
    assert_eq!(holders, NOTHING);
}

#[test]
fn a_baseline_that_is_a_submodule_does_not_count_as_committed() {
    let fork = Fixture::new("", &[("a.rs", numbered(40))]);
    fork.git(&["-C", "baseline", "init", "-q"]);
    fork.git(&["-C", "baseline", "add", "-A"]);
    fork.git(&["-C", "baseline", "commit", "-qm", "game"]);
    fork.write("notes/a.rs", numbered(40));
    fork.commit("start");
    assert_eq!(fork.diagnostics(1, &VERIFY), ["vanilla-leak notes/a.rs"]);
}
