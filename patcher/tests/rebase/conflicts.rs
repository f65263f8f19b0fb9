//! Stopping, resolving, parking and giving up.

use serde_json::json;

use crate::common::{Fixture, MARKERS, crlf, numbered};
use crate::{CONTINUE, ONTO, assert_settled, layered, patched, with};

#[test]
fn a_conflict_changes_only_the_tree_until_it_is_resolved() {
    let fork = patched();
    fork.write("../next/a.rs", with(&[(20, "theirs")]));
    let mut before = fork.everything();
    assert_eq!(fork.diagnostics(1, &ONTO), ["rebase-conflict fork/a.rs:20"]);
    let drawn = "<<<<<<< layer patches\nours\n||||||| old baseline\nn20();\n=======\ntheirs\n>>>>>>> new baseline";
    before.insert("fork/a.rs".into(), with(&[(20, drawn)]));
    assert_eq!(fork.everything(), before);
    for command in [&["bootstrap"][..], &["extract-patches"], &["lock"], &ONTO] {
        assert_eq!(fork.diagnostics(1, command), ["rebase-under-way"]);
    }
    fork.write("fork/a.rs", with(&[(20, "ours\n=======\ntheirs")]));
    assert_eq!(
        fork.diagnostics(1, &CONTINUE),
        ["rebase-conflict fork/a.rs:21"]
    );

    fork.remove("../next");
    fork.write("fork/a.rs", crlf(&with(&[(20, "both")])));
    let status = fork.json(0, &["status"]);
    assert_eq!(
        status["rebase"]["conflicts"],
        json!([{ "path": "a.rs", "layers": ["patches"], "resolved": true }])
    );
    assert_eq!(
        status["edits"],
        json!([{ "path": "a.rs", "kind": "modified" }])
    );
    fork.ok(&CONTINUE);
    assert_eq!(
        (fork.text("baseline/a.rs"), fork.text("fork/a.rs")),
        (with(&[(20, "theirs")]), with(&[(20, "both")]))
    );
    assert_settled(&fork);
}

#[test]
fn abort_is_exact_and_saves_what_was_edited() {
    let fork = patched();
    fork.write("fork/b.rs", "other\r\n");
    fork.write("../next/a.rs", with(&[(20, "theirs")]));
    fork.write("../next/added.rs", "theirs\n");
    let before = fork.everything();
    fork.exits(1, &ONTO);
    fork.write("fork/a.rs", "half done\n");
    fork.write("fork/notes.txt", "mine\n");
    let saved = fork.json(0, &["rebase", "--abort"])["saved"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(fork.everything(), before);
    assert_eq!(
        fork.files(&saved).into_values().collect::<Vec<_>>(),
        ["half done\n", "mine\n"]
    );
    assert_eq!(fork.json(0, &["status"])["edits"], json!([]));
}

#[test]
fn each_resolution_goes_to_the_layer_that_conflicted_even_a_frozen_one() {
    for second in [11, 30] {
        let fork = layered(
            &with(&[(10, "low")]),
            &with(&[(10, "low"), (second, "high")]),
        );
        fork.write("patches/low/layer.toml", "frozen = true\n");
        fork.write("../next/a.rs", with(&[(10, "first"), (second, "second")]));
        assert_eq!(fork.diagnostics(1, &ONTO), ["rebase-conflict fork/a.rs:10"]);
        let resolved = with(&[(10, "first low"), (second, "second high")]);
        fork.write("fork/a.rs", &resolved);
        fork.ok(&CONTINUE);
        assert_eq!(fork.text("fork/a.rs"), resolved);
        assert_settled(&fork);
        fork.fresh(&["--upto", "low"]);
        assert_eq!(
            fork.text("fork/a.rs"),
            with(&[(10, "first low"), (second, "second")])
        );
    }
}

#[test]
fn a_patched_file_that_upstream_deleted_is_kept_or_let_go() {
    for keeps in [true, false] {
        let fork = patched();
        assert_eq!(fork.diagnostics(1, &ONTO), ["rebase-conflict fork/a.rs:1"]);
        if keeps {
            fork.write("fork/a.rs", "ours\n")
        } else {
            fork.remove("fork/a.rs")
        }
        fork.ok(&CONTINUE);
        assert_eq!(fork.names("patches"), ["a.rs"][..usize::from(keeps)]);
        assert_settled(&fork);
    }
}

#[test]
fn files_that_both_added_or_that_we_deleted_conflict() {
    let fork = patched();
    fork.write("fork/new.rs", "same\nours\n");
    fork.remove("fork/b.rs");
    fork.ok(&["extract-patches"]);
    for (name, text) in [
        ("a.rs", &numbered(40)[..]),
        ("b.rs", "changed\n"),
        ("new.rs", "same\ntheirs\n"),
    ] {
        fork.write(&format!("../next/{name}"), text);
    }
    assert_eq!(
        fork.diagnostics(1, &ONTO),
        [
            "rebase-conflict fork/b.rs:1",
            "rebase-conflict fork/new.rs:2"
        ]
    );
    fork.write("fork/b.rs", "changed\n");
    fork.write("fork/new.rs", "same\nours\ntheirs\n");
    fork.ok(&CONTINUE);
    assert_eq!(fork.names("patches"), ["a.rs.patch", "new.rs.patch"]);
    assert_settled(&fork);
}

#[test]
fn a_binary_conflict_waits_until_upstreams_side_is_removed() {
    for (choice, kept) in [("\0ours", 1), ("\0theirs", 0)] {
        let fork = Fixture::bootstrapped("", &[("logo.bin", "\0old")]);
        fork.write("fork/logo.bin", "\0ours");
        fork.ok(&["extract-patches"]);
        fork.write("../next/logo.bin", "\0theirs");
        fork.exits(1, &ONTO);
        assert_eq!(
            fork.diagnostics(1, &CONTINUE),
            ["rebase-conflict fork/logo.bin"]
        );
        assert_eq!(fork.text("fork/logo.bin.upstream-side"), "\0theirs");
        fork.remove("fork/logo.bin.upstream-side");
        fork.write("fork/logo.bin", choice);
        fork.ok(&CONTINUE);
        assert_eq!(
            (fork.text("fork/logo.bin"), fork.names("patches").len()),
            (choice.to_owned(), kept)
        );
        assert_settled(&fork);
    }
}

#[test]
fn a_layer_that_changes_meanwhile_is_not_overwritten() {
    let fork = patched();
    fork.write("../next/a.rs", with(&[(20, "theirs")]));
    fork.exits(1, &ONTO);
    fork.write("fork/a.rs", with(&[(20, "both")]));
    fork.edit("patches/a.rs.patch", "+ours", "+pulled");
    assert_eq!(fork.diagnostics(1, &CONTINUE), ["rebase-stale"]);
}

#[test]
fn parking_keeps_what_merged_and_what_was_resolved() {
    let fork = patched();
    fork.write("fork/a.rs", with(&[(5, "merges"), (20, "ours")]));
    fork.write("fork/b.rs", "ours\n");
    fork.ok(&["extract-patches"]);
    fork.write("../next/a.rs", with(&[(20, "theirs")]));
    fork.write("../next/b.rs", "theirs\n");
    fork.exits(1, &ONTO);
    fork.write("fork/b.rs", "both\n");
    fork.ok(&["rebase", "--park"]);
    assert_eq!(
        (fork.text("fork/a.rs"), fork.text("fork/b.rs")),
        (with(&[(5, "merges"), (20, "theirs")]), "both\n".into())
    );
    assert_settled(&fork);
    let note = "rebase-parked/patches/a.rs.conflict";
    assert!(
        fork.text(note)
            .contains("At line 20:\n<<<<<<< layer patches\nours\n")
    );
    assert_eq!(fork.json(0, &["status"])["parked"], json!([note]));
    fork.exits(1, &["verify", "--no-build"]);
    fork.remove(note);
    fork.ok(&["verify", "--no-build"]);
}

#[test]
fn a_file_whose_merged_part_cannot_stand_alone_is_parked_whole() {
    let fork = Fixture::bootstrapped(MARKERS, &[("a.rs", numbered(40))]);
    fork.write(
        "fork/a.rs",
        with(&[(10, "// Tag start: why\nours"), (20, "n20();\n// Tag end")]),
    );
    fork.ok(&["extract-patches"]);
    let patch = fork.text("patches/a.rs.patch");
    fork.write("../next/a.rs", with(&[(10, "theirs")]));
    fork.exits(1, &ONTO);
    fork.ok(&["rebase", "--park"]);
    assert_eq!(fork.files("fork"), fork.files("../next"));
    assert_eq!(fork.text("rebase-parked/patches/a.rs.patch"), patch);
    assert_settled(&fork);
}

#[test]
fn two_mods_at_odds_with_one_upstream_change_are_named_and_move_one_at_a_time() {
    let fork = patched();
    for (name, line) in [("x", 10), ("y", 11)] {
        fork.write(
            &format!("mods/{name}/mod.toml"),
            format!("name = \"{name}\"\nversion = \"1.0.0\"\n"),
        );
        fork.write(
            &format!("mods/{name}/patches/a.rs.patch"),
            format!("@@ -{line} +{line} @@\n-n{line}();\n+{name}();\n"),
        );
    }
    fork.ok(&["bootstrap"]);
    fork.write(
        "../next/a.rs",
        numbered(40).replace("n10();\nn11();", "upstream();"),
    );
    let before = fork.everything();
    let refusal = fork.exits(1, &ONTO).stderr;
    assert!(
        refusal.contains("`x` and `y`") && refusal.contains("rebase again"),
        "{refusal}"
    );
    assert_eq!(fork.everything(), before);

    fork.ok(&["mod", "disable", "y"]);
    fork.ok(&["bootstrap"]);
    let stopped = fork.diagnostics(1, &ONTO);
    assert_eq!(
        stopped,
        [
            "mod-unfit mods/y/patches/a.rs.patch",
            "rebase-conflict fork/a.rs:10"
        ]
    );
}
