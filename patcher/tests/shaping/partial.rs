//! `extract-patches PLACE...`.

use serde_json::json;

use crate::common::{Fixture, MARKERS, crlf, numbered};
use crate::{change, owners, refuses, stacked, undoably};

#[test]
fn other_edits_stay_and_their_faults_do_not_count() {
    let fork = stacked(MARKERS);
    fork.edit("fork/a.rs", "n1();", "debug();\ndebug();\nn1();");
    fork.edit("fork/a.rs", "fifteen();", "better();");
    fork.edit("fork/sub/b.rs", "n2();", "<<<<<<< unresolved");
    let tree = fork.files("fork");
    let report = fork.copy().json(0, &["extract-patches", "fork/a.rs:17"]);
    assert_eq!(
        [&report["changes"][0]["line"], &report["kept"]],
        [&json!(17), &json!(["a.rs", "sub/b.rs"])]
    );
    undoably(&fork, 0, &["extract-patches", "fork/a.rs:17"]);
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.files("fork"), tree);
    fork.fresh(&[]);
    assert!(
        fork.text("fork/a.rs").contains("better();") && !fork.text("fork/a.rs").contains("debug")
    );
}

#[test]
fn a_fault_is_given_by_its_line_in_the_tree() {
    let fork = stacked(&format!("default_layer = \"mid\"\n{MARKERS}"));
    fork.edit("fork/a.rs", "n1();", "debug();\ndebug();\nn1();");
    fork.edit("fork/a.rs", "n30();", "unmarked();");
    refuses(
        &fork,
        1,
        &["extract-patches", "fork/a.rs:32"],
        &["marker-missing fork/a.rs:32"],
    );
    refuses(&fork, 2, &["extract-patches", "fork/a.rs:99"], &["usage"]);
    refuses(&fork, 2, &["extract-patches", "fork/none.rs"], &["usage"]);
}

#[test]
fn added_markers_reach_the_tree_beside_the_other_edits() {
    let fork = Fixture::bootstrapped(MARKERS, &[("a.rs", crlf(&numbered(20)))]);
    fork.edit("fork/a.rs", "n3();", "debug();");
    fork.edit("fork/a.rs", "n12();", "ready();");
    undoably(
        &fork,
        0,
        &["extract-patches", "fork/a.rs:12", "--add-markers", "why"],
    );
    let marked = numbered(20).replace("n12();", "// Tag: why\nready();");
    assert_eq!(
        fork.text("fork/a.rs"),
        crlf(&marked.replace("n3();", "debug();"))
    );
    fork.ok(&["restore", "fork"]);
    assert_eq!(fork.text("fork/a.rs"), crlf(&marked));
}

#[test]
fn naming_one_end_of_a_move_takes_both() {
    for end in ["fork/sub/b.rs", "fork/c.rs"] {
        let fork = stacked("default_layer = \"mid\"");
        std::fs::rename(fork.path("fork/sub/b.rs"), fork.path("fork/c.rs")).unwrap();
        fork.write("fork/scratch.txt", "notes\n");
        fork.ok(&["extract-patches", end]);
        assert!(
            fork.text("patches/mid/c.rs.patch")
                .contains("rename from sub/b.rs")
        );
        assert_eq!(fork.edits(), ["scratch.txt"]);
    }
}

#[test]
fn an_edit_that_clashes_with_a_pull_waits_and_undoes_nobodys_work() {
    let fork = stacked("default_layer = \"mid\"");
    let theirs = fork.copy();
    change(&theirs, "low", "five(); // Tag\nn6", "theirs();\nn6");
    fork.write(
        "patches/low/a.rs.patch",
        theirs.read("patches/low/a.rs.patch"),
    );
    fork.edit("fork/a.rs", "\nfive();", "\nours();");
    fork.edit("fork/sub/b.rs", "n2();", "two();");
    fork.ok(&["extract-patches", "fork/sub"]);
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["edit-clash fork/a.rs:5"]
    );
    fork.ok(&["bootstrap", "--force"]);
    assert_eq!(owners(&fork), ["5 low", "15 low", "25 high"]);
}
