//! `restore`.

use crate::common::{Fixture, crlf, numbered};
use crate::{simple, two_layers};

#[test]
fn a_folder_loses_its_edits_and_the_rest_keeps_them() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("src/a.rs", "a\n"),
            ("src/b.bin", "\0b"),
            ("src2/c.rs", "c\n"),
        ],
    );
    let generated = fork.files("fork/src");
    for edited in ["src/a.rs", "src/new.rs", "src2/c.rs"] {
        fork.write(&format!("fork/{edited}"), "edit\n");
    }
    fork.remove("fork/src/b.bin");
    let edited = fork.files("fork");
    fork.ok(&["-C", "fork", "restore", "src"]);
    assert_eq!(
        (fork.files("fork/src"), fork.edits()),
        (generated, vec!["src2/c.rs".to_owned()])
    );
    fork.ok(&["undo"]);
    assert_eq!(fork.files("fork"), edited);
}

#[test]
fn only_the_edits_on_the_named_lines_go() {
    let cases = [
        // Line for line, an insertion, a deletion, and a change of another length.
        ("1\nB\nC\nD\n5\n", "3", "1\nB\n3\nD\n5\n"),
        ("1\n2\nx\ny\nz\n3\n4\n5\n", "4-5", "1\n2\nx\n3\n4\n5\n"),
        ("A\n2\n4\n5\n", "2-3", "A\n2\n3\n4\n5\n"),
        ("1\nx\ny\nz\n4\nE\n", "2-4", "1\n2\n3\n4\nE\n"),
        ("A\n2\n3\n4\nE\n", "4-99", "A\n2\n3\n4\n5\n"),
    ];
    let fork = Fixture::bootstrapped("", &[("a.rs", crlf("1\n2\n3\n4\n5\n"))]);
    for (edited, lines, restored) in cases {
        fork.write("fork/a.rs", crlf(edited));
        fork.ok(&[
            "restore",
            &format!("fork/a.rs:{lines}"),
            &format!("fork/a.rs:{lines}"),
        ]);
        assert_eq!(
            fork.text("fork/a.rs"),
            crlf(restored),
            "{edited:?} at {lines}"
        );
    }
}

#[test]
fn the_baseline_comes_back_as_an_edit() {
    let fork = two_layers("");
    fork.ok(&["restore", "--baseline", "fork/a.rs:12"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        numbered(30).replace("n10();", "low(); // Tag: ten")
    );
    fork.ok(&["restore", "--baseline", "fork"]);
    assert_eq!(
        (fork.files("fork"), fork.edits().len()),
        (fork.files("baseline"), 2)
    );
    fork.round_trip(&[]);
    assert_eq!(fork.names("patches"), [""; 0]);
}

#[test]
fn a_moved_file_gets_the_vanilla_text_of_its_old_self() {
    let fork = simple("");
    fork.remove("fork/a.rs");
    fork.write("fork/b.rs", numbered(30).replace("n5", "five"));
    fork.ok(&["extract-patches"]);
    fork.ok(&["restore", "--baseline", "fork/b.rs"]);
    assert_eq!(
        fork.files("fork"),
        [("b.rs".to_owned(), numbered(30))].into()
    );
}

#[test]
fn a_wrong_place_restores_nothing() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n5", "mine");
    for place in [
        "fork/nothing.rs",
        "baseline/a.rs",
        "fork/a.rs:0",
        "fork/a.rs:9-3",
        "fork/a.rs:31",
        "fork:1-2",
    ] {
        assert_eq!(
            fork.diagnostics(2, &["restore", "fork/a.rs", place]),
            ["usage"],
            "{place}"
        );
    }
    assert_eq!(fork.edits(), ["a.rs"]);
}

#[test]
fn a_path_as_status_prints_it_gets_the_path_to_write() {
    let fork = Fixture::bootstrapped("", &[("src/a.rs", "a();\n")]);
    let error = fork.exits(2, &["restore", "src/a.rs"]).stderr;
    assert!(error.contains("write `fork/src/a.rs`"), "{error}");
    let error = fork.exits(2, &["restore", "src/b.rs"]).stderr;
    assert!(error.contains("a file in `fork/`"), "{error}");
}
