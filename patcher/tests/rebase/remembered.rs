//! Resolutions that come back with their conflicts.

use serde_json::json;

use crate::common::Fixture;
use crate::{CONTINUE, ONTO, assert_settled, layered, with};

const ABORT: [&str; 2] = ["rebase", "--abort"];
const THEIRS: [(usize, &str); 2] = [(5, "five"), (30, "thirty")];
const RESOLVED: [(usize, &str); 3] = [
    (5, "both at five"),
    (18, "moved here"),
    (30, "both at thirty"),
];

/// A stopped rebase whose two conflicts are resolved, with one more edit between them.
fn resolved() -> Fixture {
    let fork = layered(&with(&[(5, "low")]), &with(&[(5, "low"), (30, "high")]));
    fork.write("../next/a.rs", with(&THEIRS));
    fork.exits(1, &ONTO);
    fork.write("fork/a.rs", with(&RESOLVED));
    fork
}

#[test]
fn a_resolution_outlives_each_way_back() {
    let ways: [&[&[&str]]; 3] = [
        &[&ABORT],
        &[&["undo", "--force"]],
        &[&CONTINUE, &["undo"], &["undo", "--force"]],
    ];
    for way in ways {
        let fork = resolved();
        for command in way {
            fork.ok(command);
        }
        fork.edit("../next/a.rs", "n1();", "newer\nand longer");
        let report = fork.json(1, &ONTO);
        assert_eq!(
            [&report["conflicts"], &report["remembered"]],
            [&json!(["a.rs"]); 2]
        );
        fork.ok(&CONTINUE);
        assert_eq!(
            fork.text("fork/a.rs"),
            with(&RESOLVED).replace("n1();", "newer\nand longer")
        );
        assert!(
            fork.text("patches/low/a.rs.patch")
                .contains("+both at five")
        );
        assert_settled(&fork);
    }
}

#[test]
fn a_conflict_that_has_changed_stays_open_and_other_edits_are_left_out() {
    let fork = resolved();
    fork.ok(&ABORT);
    fork.edit("../next/a.rs", "thirty", "newer");
    let errors = fork.exits(1, &ONTO).stderr;
    assert!(
        errors.contains("of 1 other conflict") && errors.contains("were left out"),
        "{errors}"
    );
    fork.exits(1, &CONTINUE);
    fork.ok(&["resolve", "fork/a.rs", "--theirs"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        with(&[(5, "both at five"), (30, "newer")])
    );

    // The resolution for the first version of upstream is still known.
    fork.ok(&ABORT);
    fork.write("../next/a.rs", with(&THEIRS));
    fork.exits(1, &ONTO);
    assert_eq!(fork.text("fork/a.rs"), with(&RESOLVED));
}

#[test]
fn an_edit_is_not_made_again_over_what_upstream_has_changed_since() {
    let fork = resolved();
    fork.ok(&ABORT);
    fork.edit("../next/a.rs", "n18();", "newer");
    assert!(fork.exits(1, &ONTO).stderr.contains("were left out"));
    assert_eq!(
        fork.text("fork/a.rs"),
        with(&RESOLVED).replace("moved here", "newer")
    );
}

#[test]
fn restoring_the_file_brings_the_conflict_back_for_good() {
    let fork = resolved();
    fork.ok(&ABORT);
    let before = fork.everything();
    fork.exits(1, &ONTO);
    fork.ok(&["restore", "fork/a.rs"]);
    assert_eq!(fork.text("fork/a.rs").matches("<<<<<<<").count(), 2);
    fork.ok(&ABORT);
    assert_eq!(fork.everything(), before);
    assert_eq!(fork.json(1, &ONTO)["remembered"], json!([]));
}

#[test]
fn a_tree_that_was_cleared_away_resolves_nothing() {
    let fork = resolved();
    fork.ok(&ABORT);
    fork.exits(1, &ONTO);
    fork.remove("fork");
    fork.ok(&ABORT);
    fork.exits(1, &ONTO);
    assert_eq!(fork.text("fork/a.rs"), with(&RESOLVED));
}

#[test]
fn the_conflict_of_a_binary_file_can_be_brought_back() {
    for settings in ["", "git_in_tree = true"] {
        let fork = Fixture::bootstrapped(settings, &[("i.bin", "\0old")]);
        fork.write("fork/i.bin", "\0ours");
        fork.ok(&["extract-patches"]);
        fork.write("../next/i.bin", "\0theirs");
        fork.exits(1, &ONTO);
        assert_eq!(fork.diagnostics(0, &["resolve", "fork", "--ours"]), [""; 0]);
        fork.ok(&ABORT);
        fork.exits(1, &ONTO);
        fork.copy().ok(&CONTINUE);

        fork.ok(&["restore", "fork/i.bin", "fork/i.bin.upstream-side"]);
        fork.ok(&["resolve", "fork", "--theirs"]);
        fork.ok(&CONTINUE);
        assert_eq!(fork.text("fork/i.bin"), "\0theirs");
    }
}
