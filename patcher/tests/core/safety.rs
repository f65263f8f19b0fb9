//! No edit is lost: neither yours nor a teammate's.

use std::fs;

use serde_json::json;

use crate::common::{Fixture, numbered};
use crate::{changes, pull, simple};

#[test]
fn status_and_diff_show_edits_and_bootstrap_keeps_them() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("b.rs", "b\n")]);
    fork.write("fork/a.rs", "A\n");
    fork.remove("fork/b.rs");
    fork.write("fork/c.rs", "c\n");
    let edited = fork.files("fork");
    let edits = json!([{ "path": "a.rs", "kind": "modified" }, { "path": "b.rs", "kind": "deleted" }, { "path": "c.rs", "kind": "added" }]);
    assert_eq!(
        fork.json(0, &["status"]),
        json!({ "ok": true, "diagnostics": [], "edits": edits, "behind": false, "conflicts": [], "left_out": [], "parked": [] })
    );
    assert_eq!(
        fork.ok(&["diff", "fork/a.rs"]).stdout,
        "diff --git a/a.rs b/a.rs\n--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-a\n+A\n"
    );
    assert_eq!(
        fork.diagnostics(1, &["extract-patches", "--check"]),
        ["patches-out-of-date"]
    );
    fork.ok(&["bootstrap"]);
    assert_eq!((fork.files("fork"), fork.has("patches")), (edited, false));
}

#[test]
fn either_command_carries_edits_over_a_pull() {
    for first in ["bootstrap", "extract-patches"] {
        let fork = simple("");
        fork.edit("fork/a.rs", "n5", "mine");
        pull(&fork, |teammate| {
            teammate.edit("fork/a.rs", "n6", "theirs");
            teammate.write("fork/theirs.rs", "new\n");
        });
        assert_eq!(fork.json(0, &["status"])["behind"], true);
        assert!(!fork.ok(&["diff"]).stdout.contains("theirs"));
        fork.ok(&[first]);
        fork.round_trip(&[]);
        assert_eq!(
            changes(&fork, "patches/a.rs.patch"),
            "-n5();|-n6();|+mine();|+theirs();"
        );
        assert!(fork.has("patches/theirs.rs"));
    }
}

#[test]
fn edits_are_carried_over_a_new_baseline() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n5", "mine");
    fork.edit("baseline/a.rs", "n20", "upstream");
    for command in ["bootstrap", "extract-patches"] {
        assert!(fork.exits(1, &[command]).stderr.contains("changed: a.rs"));
    }
    fork.ok(&["lock"]);
    fork.ok(&["bootstrap"]);
    fork.round_trip(&[]);
    assert_eq!(changes(&fork, "patches/a.rs.patch"), "-n5();|+mine();");

    fork.edit("baseline/a.rs", "n5", "clash");
    assert_eq!(
        fork.diagnostics(1, &["lock"]),
        ["hunk-mismatch patches/a.rs.patch:8"]
    );
}

fn clashing() -> Fixture {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a.rs", numbered(30)),
            ("b.rs", "b\n".into()),
            ("c.bin", "\0".into()),
        ],
    );
    fork.edit("fork/a.rs", "n5", "mine");
    fork.write("fork/b.rs", "mine\n");
    fork.write("fork/c.bin", "\0mine");
    fork.write("fork/d.rs", "mine\n");
    pull(&fork, |teammate| {
        teammate.edit("fork/a.rs", "n5", "theirs");
        teammate.remove("fork/b.rs");
        teammate.write("fork/c.bin", "\0theirs");
        teammate.write("fork/d.rs", "theirs\n");
        teammate.write("fork/e.rs", "no clash\n");
    });
    fork
}

#[test]
fn clashes_are_all_named_and_nothing_is_written() {
    let fork = clashing();
    let before = (fork.files("fork"), fork.files("patches"));
    for command in ["bootstrap", "extract-patches"] {
        assert_eq!(
            fork.diagnostics(1, &[command]),
            ["a.rs:5", "b.rs", "c.bin", "d.rs:1"].map(|place| format!("edit-clash fork/{place}"))
        );
        assert_eq!((fork.files("fork"), fork.files("patches")), before);
    }
}

#[test]
fn force_saves_what_it_discards() {
    let fork = clashing();
    let edited = fork.files("fork");
    assert!(
        fork.ok(&["bootstrap", "--force"])
            .stdout
            .contains(".patcher/saved/1")
    );
    assert_eq!(fork.files(".patcher/saved/1"), edited);
    assert!(
        fork.files("fork")
            .values()
            .all(|content| !content.contains("mine"))
    );
}

#[test]
fn clashes_are_resolved_in_the_tree() {
    let fork = clashing();
    fork.exits(1, &["bootstrap", "--conflicts"]);
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        [
            "conflict-markers fork/a.rs:5",
            "conflict-markers fork/d.rs:1"
        ]
    );
    let conflict = "<<<<<<< your edit\nmine();\n||||||| as generated\nn5();\n=======\ntheirs();\n>>>>>>> the patches\n";
    fork.edit("fork/a.rs", conflict, "both();\n");
    fork.write("fork/d.rs", "both\n");
    fork.round_trip(&[]);
    assert_eq!(
        fork.names("fork"),
        ["a.rs", "b.rs", "c.bin", "d.rs", "e.rs"]
    );
}

#[test]
fn a_missing_or_emptied_tree_is_no_deletion() {
    let fork = simple("ignore = [\"out/\"]");
    fork.write("fork/out/built", "x");
    for gone in ["fork/a.rs", "fork"] {
        fork.remove(gone);
        assert_eq!(fork.diagnostics(1, &["extract-patches"]), ["no-tree"]);
        fork.ok(&["bootstrap"]);
        assert_eq!(fork.text("fork/a.rs"), numbered(30));
    }
}

#[test]
fn a_broken_patch_stops_extract_and_stays() {
    let fork = simple("");
    fork.write("patches/b.rs.patch", "@@ -1 +1 @@\n-x\n+precious\n");
    fork.edit("fork/a.rs", "n5", "mine");
    fork.exits(1, &["extract-patches"]);
    assert_eq!(
        fork.diagnostics(0, &["status"]),
        ["target-missing patches/b.rs.patch"]
    );
    assert_eq!(fork.names("patches"), ["b.rs.patch"]);
}

#[test]
fn lost_or_damaged_bookkeeping_loses_no_edit() {
    let damage: [fn(&Fixture); 3] = [
        |fork| fork.remove(".patcher"),
        |fork| {
            fork.names(".patcher")
                .iter()
                .for_each(|name| fork.write(&format!(".patcher/{name}"), "junk"))
        },
        |fork| fork.write(".patcher/pack", ""),
    ];
    for damage in damage {
        let fork = simple("");
        fork.edit("fork/a.rs", "n5", "mine");
        damage(&fork);
        fork.ok(&["bootstrap"]);
        fork.round_trip(&[]);
        assert_eq!(changes(&fork, "patches/a.rs.patch"), "-n5();|+mine();");
    }
}

#[test]
fn without_bookkeeping_a_stale_tree_undoes_no_teammates_work() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("b.rs", "b\n"), ("c.rs", "c\nd\n")]);
    pull(&fork, |teammate| {
        teammate.write("fork/a.rs", "a\nadded\n");
        teammate.remove("fork/b.rs");
        teammate.write("fork/c.rs", "c\n");
        teammate.write("fork/d.rs", "new\n");
    });
    fork.remove(".patcher");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), ["state-lost"]);
    let undone = ["a", "b", "c", "d"].map(|name| format!("state-lost fork/{name}.rs"));
    assert_eq!(fork.diagnostics(1, &["extract-patches"])[1..], undone);
    fork.round_trip(&["--force"]);
    assert_eq!(fork.names("patches"), [""; 0]);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen_through_a_warm_cache() {
    let fork = simple("");
    // The cache takes a file only once the file system's clock has moved past it.
    while fork.names(".patcher/scans").len() < 2 {
        fork.ok(&["status"]);
        if cfg!(not(unix)) {
            break;
        }
    }
    let modified = fork
        .path("fork/a.rs")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    fork.edit("fork/a.rs", "n5", "m5");
    fs::File::options()
        .write(true)
        .open(fork.path("fork/a.rs"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(fork.json(0, &["status"])["edits"][0]["path"], "a.rs");
}

#[test]
fn only_files_that_change_are_rewritten() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("b.rs", "b\n")]);
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30);
    for name in ["fork/a.rs", "fork/b.rs"] {
        fs::File::options()
            .write(true)
            .open(fork.path(name))
            .unwrap()
            .set_modified(long_ago)
            .unwrap();
    }
    pull(&fork, |teammate| teammate.write("fork/b.rs", "B\n"));
    fork.ok(&["bootstrap"]);
    assert_eq!(
        ["fork/a.rs", "fork/b.rs"].map(|name| fork
            .path(name)
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
            == long_ago),
        [true, false]
    );
}

#[test]
fn old_versions_do_not_pile_up_and_merges_still_find_their_base() {
    let fork = simple("");
    for round in 0..12 {
        fork.write(
            "patches/large.txt",
            format!("{round}{}", "x".repeat(1 << 20)),
        );
        fork.ok(&["bootstrap"]);
    }
    assert!(fork.path(".patcher/pack").metadata().unwrap().len() < 8 << 20);
    fork.edit("fork/a.rs", "n5", "mine");
    pull(&fork, |teammate| {
        teammate.edit("fork/a.rs", "n20", "theirs")
    });
    fork.ok(&["bootstrap"]);
    assert!(fork.text("fork/a.rs").contains("mine") && fork.text("fork/a.rs").contains("theirs"));
}

#[test]
fn a_second_command_waits_for_the_first() {
    use std::io::BufRead;
    let fork = simple("");
    fork.remove("fork");
    let first = fs::File::options()
        .write(true)
        .open(fork.path(".patcher/lock"))
        .unwrap();
    first.lock().unwrap();
    let mut second = fork
        .command(&["bootstrap"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let said = std::io::BufReader::new(second.stderr.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert!(said.starts_with("Waiting") && !fork.has("fork"));
    drop(first);
    assert!(second.wait().unwrap().success() && fork.has("fork/a.rs"));
}
