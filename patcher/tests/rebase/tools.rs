//! What helps with a conflict: a dry run, taking a side, and excuses that outlive a resolution.

use serde_json::json;

use crate::common::{Fixture, MARKERS, crlf, numbered};
use crate::{CONTINUE, ONTO, assert_settled, layered, patched, with};

/// Lines 5 and 30 conflict. Our line 20 and upstream's line 12 merge.
fn stopped() -> Fixture {
    let fork = layered(
        &with(&[(5, "low")]),
        &with(&[(5, "low"), (20, "ours"), (30, "high")]),
    );
    fork.write(
        "../next/a.rs",
        with(&[(5, "five"), (12, "theirs"), (30, "thirty")]),
    );
    fork.exits(1, &ONTO);
    fork
}

#[test]
fn a_dry_run_reports_as_the_rebase_does_and_changes_nothing() {
    for (line, status) in [(2, 0), (20, 1)] {
        let fork = patched();
        fork.write("../next/moved.rs", with(&[(line, "theirs")]));
        let (before, history) = (fork.everything(), fork.json(0, &["history"]));
        let mut dry = fork.json(status, &["rebase", "--onto", "../next", "--dry-run"]);
        assert_eq!(
            (fork.everything(), fork.json(0, &["history"])),
            (before, history)
        );

        let mut real = fork.json(status, &ONTO);
        for report in [&mut dry, &mut real] {
            for diagnostic in report["diagnostics"].as_array_mut().unwrap() {
                diagnostic["help"].take();
            }
        }
        assert_eq!(dry, real);
    }
}

#[test]
fn a_side_is_taken_for_a_file_or_for_one_conflict() {
    let fork = stopped();
    let report = fork.json(0, &["resolve", "fork/a.rs:7", "--theirs"]);
    assert_eq!(
        [&report["files"], &report["conflicts"]],
        [&json!(["a.rs"]); 2]
    );
    assert_eq!(
        fork.diagnostics(1, &["resolve", "fork/a.rs:2", "--ours"]),
        ["nothing-to-resolve"]
    );
    // An edit of the user's stays too.
    fork.edit("fork/a.rs", "n39();", "edited");
    assert_eq!(
        fork.json(0, &["resolve", "fork", "--ours"])["conflicts"],
        json!([])
    );
    fork.ok(&CONTINUE);
    let wanted = [
        (5, "five"),
        (12, "theirs"),
        (20, "ours"),
        (30, "high"),
        (39, "edited"),
    ];
    assert_eq!(fork.text("fork/a.rs"), with(&wanted));
    assert_settled(&fork);
}

#[test]
fn taking_a_side_needs_a_conflict_and_can_be_undone() {
    assert_eq!(
        patched().diagnostics(1, &["resolve", "fork", "--ours"]),
        ["nothing-to-resolve"]
    );
    let fork = stopped();
    let before = fork.everything();
    let with_a_typo = ["resolve", "fork/a.rs", "fork/b.rs", "--ours"];
    assert_eq!(fork.diagnostics(1, &with_a_typo), ["nothing-to-resolve"]);
    assert_eq!(fork.everything(), before);
    fork.ok(&["resolve", "fork/a.rs", "--ours"]);
    fork.ok(&["undo"]);
    assert_eq!(fork.everything(), before);
}

#[test]
fn a_side_keeps_the_line_ends_and_a_missing_last_newline() {
    for (side, last) in [("--ours", "ours"), ("--theirs", "theirs\r\n")] {
        let fork = Fixture::bootstrapped("", &[("a.txt", "one\r\nlast")]);
        fork.write("fork/a.txt", "one\r\nours");
        fork.ok(&["extract-patches"]);
        fork.write("../next/a.txt", crlf("one\ntheirs\n"));
        fork.exits(1, &ONTO);
        fork.ok(&["resolve", "fork/a.txt", side]);
        assert_eq!(fork.text("fork/a.txt"), format!("one\r\n{last}"));
    }
}

#[test]
fn a_side_of_a_whole_file_may_be_its_deletion() {
    let files = [
        ("icon.bin", "\0old"),
        ("theirs_gone.rs", "a\n"),
        ("ours_gone.rs", "b\n"),
    ];
    let ours = [("icon.bin", "\0ours"), ("theirs_gone.rs", "ours\n")];
    let theirs = [("icon.bin", "\0theirs"), ("ours_gone.rs", "theirs\n")];
    for (side, wanted) in [("--ours", ours), ("--theirs", theirs)] {
        let fork = Fixture::bootstrapped("", &files);
        fork.remove("fork/ours_gone.rs");
        for (folder, files) in [("fork", ours), ("../next", theirs)] {
            for (name, text) in files {
                fork.write(&format!("{folder}/{name}"), text);
            }
        }
        fork.ok(&["extract-patches"]);
        fork.exits(1, &ONTO);
        fork.ok(&["resolve", "fork", side]);
        let wanted = wanted
            .map(|(name, text)| (name.to_owned(), text.to_owned()))
            .into();
        assert_eq!(fork.files("fork"), wanted);

        // The decisions are remembered too.
        fork.ok(&["rebase", "--abort"]);
        assert_eq!(
            fork.json(1, &ONTO)["remembered"].as_array().unwrap().len(),
            3
        );
        fork.ok(&CONTINUE);
        assert_eq!(fork.files("fork"), wanted);
        assert_settled(&fork);
    }
}

#[test]
fn a_closed_file_that_upstream_deleted_cannot_be_kept_whole() {
    let fork = layered(&with(&[(5, "low")]), &with(&[(5, "low"), (30, "high")]));
    fork.write("../next/other.rs", "other\n");
    fork.exits(1, &ONTO);
    fork.ok(&["resolve", "fork", "--ours"]);
    assert_eq!(fork.diagnostics(1, &CONTINUE), ["vanilla-leak fork/a.rs"]);
    fork.write("fork/a.rs", "low\nhigh\n");
    fork.ok(&CONTINUE);
}

#[test]
fn damaged_markers_are_not_guessed_at() {
    let fork = stopped();
    fork.edit("fork/a.rs", "five\n", "five\n=======\n");
    assert_eq!(
        fork.diagnostics(1, &["resolve", "fork", "--theirs"]),
        ["conflict-unclear fork/a.rs:5"]
    );
}

#[test]
fn the_help_names_a_command_that_runs_during_a_rebase() {
    let fork = Fixture::bootstrapped(MARKERS, &[("a.rs", numbered(40))]);
    fork.write("fork/a.rs", with(&[(5, "ours // Tag")]));
    fork.ok(&["extract-patches"]);
    fork.write("../next/a.rs", with(&[(5, "theirs")]));
    fork.exits(1, &ONTO);
    fork.write("fork/a.rs", with(&[(5, "both")]));
    let help = fork.exits(1, &CONTINUE).stderr;
    assert!(
        help.contains("`patcher rebase --continue --add-markers REASON`"),
        "{help}"
    );
    fork.ok(&["rebase", "--continue", "--add-markers", "why"]);
}

#[test]
fn an_excuse_outlives_a_resolution_that_writes_no_new_line() {
    let cases = [
        ("theirs();\nours();", 0),
        ("ours();\n\ntheirs();", 0),
        ("both();", 1),
    ];
    for (resolution, status) in cases {
        let settings = format!("{MARKERS}level = 'new'");
        let fork = Fixture::new(&settings, &[("a.rs", numbered(40))]);
        fork.write(
            "patches/a.rs.patch",
            "--- a/a.rs\n+++ b/a.rs\n@@ -5,2 +5,3 @@\n n5();\n+ours();\n n6();\n",
        );
        fork.ok(&["lock"]);
        fork.ok(&["bootstrap"]);
        fork.write("../next/a.rs", with(&[(5, "n5();\ntheirs();")]));
        fork.exits(1, &ONTO);
        fork.write("fork/a.rs", with(&[(5, &format!("n5();\n{resolution}"))]));
        fork.exits(status, &CONTINUE);
    }
}
