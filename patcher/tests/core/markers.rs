//! Every change to a baseline file says whose it is.

use crate::common::{Fixture, MARKERS};
use crate::simple;

#[test]
fn markers_cover_their_change_and_no_other() {
    let fork = simple(MARKERS);
    fork.edit("fork/a.rs", "n2();", "a(); // Tag: on the line");
    fork.edit("fork/a.rs", "n4();", "unmarked();");
    fork.edit("fork/a.rs", "n6();", "// Tag - above\nb();\nc();");
    fork.edit("fork/a.rs", "n9();\n", "");
    fork.edit("fork/a.rs", "n11();", "// Tag: in place of a deletion");
    fork.edit("fork/a.rs", "n13();", "// Tag start: a block\nn13();");
    fork.edit("fork/a.rs", "n15();\n", "");
    fork.edit("fork/a.rs", "n17();", "d();");
    fork.edit("fork/a.rs", "n19();", "n19();\n// Tag end");
    fork.edit("fork/a.rs", "n22();", "e(\"// Tag: in a string\");");
    fork.edit("fork/a.rs", "n25();", "// Tag start: never closed");
    let expected = [
        "marker-missing fork/a.rs:4",
        "marker-missing fork/a.rs:11",
        "marker-missing fork/a.rs:24",
        "marker-unmatched fork/a.rs:27",
    ];
    assert_eq!(fork.diagnostics(1, &["extract-patches"]), expected);
    assert!(!fork.has("patches"));
}

#[test]
fn punctuation_joins_two_runs() {
    let fork = Fixture::bootstrapped(MARKERS, &[("a.rs", "a();\n});\n\nb();\n")]);
    fork.write("fork/a.rs", "x();\n});\n\ny(); // Tag: both\n");
    fork.round_trip(&[]);
}

#[test]
fn some_files_need_none() {
    let fork = Fixture::bootstrapped(
        &format!("{MARKERS}exempt = [\"gen/\"]"),
        &[("a.json", "1\n"), ("gen/a.rs", "1\n"), ("gone.rs", "1\n")],
    );
    for name in ["fork/a.json", "fork/gen/a.rs", "fork/new.rs"] {
        fork.write(name, "2\n");
    }
    fork.remove("fork/gone.rs");
    fork.round_trip(&[]);
}

#[test]
fn markers_are_added_in_each_files_syntax_where_that_is_safe() {
    let files = [
        ("a.rs", "{\r\n    a();\r\n}\r\n"),
        ("b.xml", "<?xml 1?>\n<b/>\n"),
        ("c.toml", "c = 1\nd = 1\n"),
    ];
    let fork = Fixture::bootstrapped(MARKERS, &files);
    fork.edit("fork/a.rs", "a()", "x()");
    fork.edit("fork/b.xml", "1", "2");
    fork.edit("fork/c.toml", "d = 1\n", "");
    fork.ok(&["extract-patches", "--add-markers", "faster"]);
    let expected = [
        "{\r\n    // Tag: faster\r\n    x();\r\n}\r\n",
        "<?xml 2?>\n<!-- Tag: faster -->\n<b/>\n",
        "c = 1\n# Tag: faster\n",
    ];
    assert_eq!(
        fork.files("fork").into_values().collect::<Vec<_>>(),
        expected
    );
    fork.round_trip(&[]);

    let fork = Fixture::bootstrapped(MARKERS, &[("a.py", "s = '''\ntext\n'''\n")]);
    fork.edit("fork/a.py", "text", "other");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches", "--add-markers", "why"]),
        ["marker-missing fork/a.py:2"]
    );
    fork.exits(2, &["extract-patches", "--add-markers", "two\nlines"]);
}

#[test]
fn the_level_decides_what_a_violation_does() {
    let fork = simple(&format!("{MARKERS}level = \"warn\""));
    fork.edit("fork/a.rs", "n5", "old");
    assert_eq!(
        fork.diagnostics(0, &["extract-patches"]),
        ["marker-missing fork/a.rs:5"]
    );
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["marker-missing fork/a.rs:5"]
    );

    fork.edit("patcher.toml", "warn", "new");
    fork.remove("fork");
    fork.exits(1, &["bootstrap"]);
    assert!(!fork.has("fork"));
    fork.ok(&["lock"]);
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "n1();", "// Tag: shifts the old change\nn1();");
    fork.round_trip(&[]);
    fork.edit("fork/a.rs", "n20", "new");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["marker-missing fork/a.rs:21"]
    );
}

#[test]
fn old_violations_are_mended_in_the_tree() {
    let fork = Fixture::new(MARKERS, &[("a.rs", "a();\n")]);
    fork.write("patches/a.rs.patch", "@@ -1 +1 @@\n-a();\n+b();\n");
    fork.exits(1, &["bootstrap", "--conflicts"]);
    fork.exits(1, &["extract-patches"]);
    fork.ok(&["extract-patches", "--add-markers", "late"]);
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/a.rs"), "// Tag: late\nb();\n");
}
