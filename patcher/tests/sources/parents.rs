//! Forks that stand on forks.

use serde_json::json;

use crate::common::act;
use crate::common::{Fixture, numbered};
use crate::strangers::{VERIFY, offer};
use crate::{fork_of, set_source};

fn change(fork: &Fixture, line: usize, word: &str) {
    fork.ok(&["bootstrap"]);
    fork.edit(
        "fork/a.rs",
        &format!("\nn{line}();"),
        &format!("\n{word}();"),
    );
    fork.ok(&["extract-patches"]);
}

fn standing_on(parent: &Fixture, name: &str, arguments: &[&str]) -> Fixture {
    let fork = parent.beside(name);
    let folder = parent.root.file_name().unwrap().to_str().unwrap();
    fork.ok(&[&["init", "--fork", &format!("../{folder}")], arguments].concat());
    fork
}

fn first() -> Fixture {
    let fork = Fixture::new("", &[("a.rs", numbered(30))]);
    change(&fork, 5, "first");
    fork
}

#[test]
fn three_forks_deep_blame_names_each_and_mods_stay_out() {
    let first = first();
    first.ok(&["mod", "new", "extra", "--patch"]);
    first.write("mods/extra/patches/modded.rs", "");
    let second = standing_on(&first, "second", &[]);
    change(&second, 6, "second");
    let third = standing_on(&second, "third", &[]);
    change(&third, 7, "third");
    assert_eq!(third.names("fork"), ["a.rs"]);
    let blame = third.json(0, &["blame", "fork/a.rs"]);
    let layers: Vec<_> = (3..7)
        .map(|line| blame["lines"][line]["layer"].clone())
        .collect();
    assert_eq!(
        layers,
        [
            json!(null),
            json!("a fork:patches"),
            json!("second:patches"),
            json!("patches")
        ]
    );

    change(&first, 8, "later");
    assert_eq!(
        third.diagnostics(1, &["bootstrap"]),
        ["baseline-changed ../second/patcher.lock"]
    );
    second.ok(&["rebase"]);
    third.ok(&["rebase"]);
    assert!(
        third
            .text("fork/a.rs")
            .contains("first();\nsecond();\nthird();\nlater();")
    );
}

#[test]
fn the_lock_pins_a_parents_branch_until_a_rebase() {
    let parent = first();
    parent.commit("First");
    let fork = standing_on(&parent, "child", &["--rev", "main"]);
    change(&fork, 20, "ours");
    change(&parent, 21, "later");
    parent.commit("Later");
    fork.fresh(&[]);
    assert!(!fork.text("fork/a.rs").contains("later"));
    fork.remove(".patcher");
    fork.ok(&["rebase", "--onto", "main"]);
    fork.fresh(&[]);
    assert!(fork.text("fork/a.rs").contains("ours();\nlater();"));
}

#[test]
fn a_cycle_is_refused_by_name() {
    let fork = fork_of("fork = '../other'");
    set_source(&fork.beside("other"), "fork = '../a fork'");
    assert!(
        fork.exits(2, &["bootstrap"])
            .stderr
            .contains("is based on `../other`, which is based on `../a fork`")
    );
}

#[test]
fn a_parent_that_only_a_revision_names_runs_nothing_and_reads_nothing_outside() {
    let fork = Fixture::new("", &[("a.rs", "text\n")]);
    let private = fork.beside("private");
    private.write("secret", "text\n");
    let (folder, mark) = (private.root.display(), fork.path("../ran"));
    let touch = act("append $SCRATCH/ran");
    for source in [
        format!("command = {touch}"),
        format!("path = 'game'\nthen = {touch}"),
        format!("path = '{folder}'"),
        format!("fork = '{folder}'"),
    ] {
        offer(&fork, || {
            set_source(&fork, "fork = 'parent'");
            fork.write("parent/game/a.rs", "text\n");
            fork.write(
                "parent/patcher.toml",
                format!("format = 1\n[[baseline]]\n{source}\n"),
            );
        });
        for command in [&VERIFY[..], &VERIFY[..3], &["review", "main", "offered"]] {
            assert_eq!(
                fork.diagnostics(1, command),
                ["unsafe-revision"],
                "{source}"
            );
        }
    }
    assert!(!mark.exists());
}

#[test]
fn a_revision_on_the_users_own_parent_is_verified() {
    let fork = standing_on(&first(), "child", &[]);
    change(&fork, 20, "ours");
    offer(&fork, || change(&fork, 21, "theirs"));
    fork.ok(&VERIFY);
}
