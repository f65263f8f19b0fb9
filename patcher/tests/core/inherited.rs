//! Patches that another tool wrote: an edit changes only its own hunk, and the lock's excuses hold.

use super::*;

const NEW: &str = "[markers]\ntags = [\"Tag\"]\nlevel = \"new\"\n";
const TWO: &str = "layers = [\"patches/low\", \"patches/high\"]\n";
const HEAD: &str = "Why.\n--- src/old/a.rs\t(vanilla)\n+++ src/new/a.rs\n";
/// Our diff puts the blank line on the other side, leaves out the lone space, and draws `-` before `+`.
const FOREIGN: &str = " start();\n+\n+extra();\n \n+done();\n-finish();\n n1();\n";

fn source() -> String {
    format!("start();\n\nfinish();\n{}", numbered(40))
}

fn foreign_fork(settings: &str, layer: &str) -> Fixture {
    let fork = Fixture::new(settings, &[("a.rs", source())]);
    fork.write(
        &format!("{layer}/a.rs.patch"),
        format!("{HEAD}@@ -1,4 +_,6 @@ fn heading\n{FOREIGN}-- \n2.0\n"),
    );
    fork.ok(&["lock"]);
    fork.ok(&["bootstrap"]);
    fork
}

#[test]
fn an_edit_adds_one_hunk_and_changes_no_other_byte() {
    let fork = foreign_fork(NEW, "patches");
    let (before, lock) = (fork.text("patches/a.rs.patch"), fork.text("patcher.lock"));
    fork.edit("fork/a.rs", "n40();", "last(); // Tag");
    fork.round_trip(&[]);
    let hunk = "@@ -40,4 +_,4 @@\n n37();\n n38();\n n39();\n-n40();\n+last(); // Tag\n";
    assert_eq!(
        fork.text("patches/a.rs.patch"),
        before.replace("-- \n2.0", &format!("{hunk}-- \n2.0"))
    );
    assert_eq!(fork.text("patcher.lock"), lock);
    fork.edit("fork/a.rs", "last(); // Tag", "n40();");
    fork.round_trip(&[]);
    assert_eq!(fork.text("patches/a.rs.patch"), before);
}

#[test]
fn the_other_changes_of_an_edited_hunk_are_drawn_as_they_were() {
    let fork = foreign_fork(NEW, "patches");
    fork.edit("fork/a.rs", "n2();", "two(); // Tag");
    fork.round_trip(&[]);
    assert!(fork.text("patches/a.rs.patch").starts_with(&format!(
        "{HEAD}@@ -1,8 +_,10 @@ fn heading\n{FOREIGN}-n2();\n"
    )));
}

#[test]
fn an_edit_of_a_lower_layer_only_renumbers() {
    let fork = Fixture::new(TWO, &[("a.rs", numbered(40))]);
    let patch = |at: usize| {
        format!("--- a/a.rs\n+++ b/a.rs\n@@ -{at},1 +{at},1 @@ heading\n+thirty();\n-n30();\n")
    };
    fork.write("patches/high/a.rs.patch", patch(30));
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "n2();\n", "n2();\nnew();\n");
    fork.round_trip(&["--layer", "low"]);
    assert_eq!(fork.text("patches/high/a.rs.patch"), patch(31));
}

#[test]
fn a_patch_as_windows_saves_it_becomes_plain_and_keeps_its_drawing() {
    let plain = foreign_fork("", "patches");
    let patch = plain.text("patches/a.rs.patch");
    let copies = [
        format!("{}{}", common::BOM, common::crlf(&patch)).into_bytes(),
        common::utf16(&patch),
    ]
    .map(|saved| {
        let copy = plain.copy();
        copy.write("patches/a.rs.patch", saved);
        copy
    });
    for fork in [&plain].into_iter().chain(&copies) {
        fork.edit("fork/a.rs", "n40();", "last();");
        fork.round_trip(&[]);
        assert_eq!(
            fork.text("patches/a.rs.patch"),
            plain.text("patches/a.rs.patch")
        );
    }
}

#[test]
fn a_file_that_a_patch_adds_stays_a_patch() {
    let fork = simple("");
    fork.write(
        "patches/new.rs.patch",
        "--- /dev/null\n+++ b/new.rs\n@@ -1,0 +_,1 @@\n+one\n",
    );
    fork.ok(&["bootstrap"]);
    fork.write("fork/new.rs", "one\ntwo\n");
    fork.round_trip(&[]);
    assert_eq!(
        fork.text("patches/new.rs.patch"),
        "--- /dev/null\n+++ b/new.rs\n@@ -0,0 +_,2 @@\n+one\n+two\n"
    );
}

#[test]
fn a_copy_keeps_its_hunks_too() {
    let fork = Fixture::new("", &[("a.rs", source())]);
    let patch = format!(
        "diff --git a/a.rs b/b.rs\ncopy from a.rs\ncopy to b.rs\n--- a/a.rs\n+++ b/b.rs\n@@ -1,4 +1,6 @@\n{FOREIGN}"
    );
    fork.write("patches/b.rs.patch", &patch);
    fork.ok(&["bootstrap"]);
    fork.edit("fork/b.rs", "n40();", "last();");
    fork.round_trip(&[]);
    assert!(fork.text("patches/b.rs.patch").starts_with(&patch));
}

#[test]
fn an_excused_change_needs_a_marker_once_it_is_edited() {
    for (old, new) in [("extra();", "other();"), ("extra();\n", "")] {
        let fork = foreign_fork(NEW, "patches");
        fork.edit("fork/a.rs", old, new);
        assert!(
            fork.diagnostics(1, &["extract-patches"])[0].starts_with("marker-missing fork/a.rs")
        );
    }
}

#[test]
fn excuses_follow_a_file_that_moves() {
    let fork = foreign_fork(NEW, "patches");
    fork.write("patches/ours.rs", "one();\ntwo();\nours(); \nfour();\n");
    fork.ok(&["lock"]);
    fork.ok(&["bootstrap"]);
    for (old, new) in [("fork/a.rs", "fork/b.rs"), ("fork/ours.rs", "fork/mine.rs")] {
        std::fs::rename(fork.path(old), fork.path(new)).unwrap();
    }
    fork.round_trip(&[]);
    assert!(fork.text("patches/b.rs.patch").contains(FOREIGN));
    fork.ok(&["verify", "--strict", "--no-build"]);
    fork.edit("fork/mine.rs", "four();", "new(); ");
    fork.ok(&["extract-patches"]);
    assert_eq!(
        fork.diagnostics(1, &["verify", "--strict", "--no-build"]),
        ["trailing-whitespace patches/mine.rs:4"]
    );
}

#[test]
fn an_excused_change_that_a_lower_layer_cuts_in_two_stays_excused() {
    let fork = foreign_fork(&format!("{TWO}{NEW}"), "patches/high");
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.edit("fork/a.rs", "\n\nfinish();", "\n\nlow(); // Tag\nfinish();");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn excuses_hold_through_move_squash_rebase_and_repair() {
    let fork = foreign_fork(&format!("{TWO}{NEW}"), "patches/low");
    fork.write(
        "patches/high/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -6,2 +6,2 @@\n-n1();\n+one(); \n n2();\n",
    );
    fork.ok(&["lock"]);
    let release = fork.beside("release");
    release.write("a.rs", format!("// new\n{}", source()));
    let steps: [&[&str]; 4] = [
        &["layer", "move", "low"],
        &["layer", "move", "high"],
        &["rebase", "--onto", "../release"],
        &["layer", "squash", "high"],
    ];
    for step in steps {
        fork.ok(&["bootstrap"]);
        fork.ok(step);
        fork.ok(&["verify", "--strict", "--no-build"]);
        assert!(
            fork.text("patches/low/a.rs.patch")
                .contains(" start();\n+\n+extra();\n \n"),
            "{step:?}"
        );
    }
    assert!(fork.text("patches/low/a.rs.patch").starts_with(HEAD));
    fork.write(
        "patches/low/a.rs.patch",
        common::crlf(&fork.text("patches/low/a.rs.patch")),
    );
    fork.ok(&["repair"]);
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_line_added_to_a_change_is_the_only_new_line_of_its_patch() {
    for old in ["extra();\n", "done();\n"] {
        let fork = foreign_fork("", "patches");
        fork.edit("fork/a.rs", old, &format!("more();\n{old}"));
        fork.round_trip(&[]);
        assert!(
            fork.text("patches/a.rs.patch")
                .contains(&FOREIGN.replace(old, &format!("more();\n+{old}"))),
            "{old}"
        );
    }
}
