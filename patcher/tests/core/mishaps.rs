//! What editors, git and file systems do to a fork.

use crate::common::{Fixture, MARKERS, numbered};

const TWO_LAYERS: &str = "layers = [\"patches/one\", \"patches/two\"]\ndefault_layer = \"two\"";
const NOTHING: [&str; 0] = [];

fn initialised(files: &[(&str, &str)]) -> Fixture {
    let fork = Fixture::empty();
    files
        .iter()
        .for_each(|(name, text)| fork.write(&format!("game/{name}"), text));
    fork.ok(&["init", "--baseline", "game"]);
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), NOTHING);
    fork
}

#[test]
fn a_new_fork_ignores_build_output_and_leftovers_but_no_source() {
    let sources = [
        ("Cargo.toml", ""),
        ("Cargo.toml.orig", ""),
        ("Tool [1]/Tool.csproj", ""),
        ("models/obj/hen.obj", ""),
        ("src/target/mod.rs", ""),
    ];
    let fork = initialised(&sources);
    assert_eq!(fork.names("fork"), sources.map(|(name, _)| name));
    for name in [
        "target/a",
        "Cargo.lock",
        "Tool [1]/obj/a",
        "src/.a.rs.swp",
        "src/#a.rs#",
        ".DS_Store",
        ".idea/a.xml",
        "src/ai/target/new.rs",
    ] {
        fork.write(&format!("fork/{name}"), "");
    }
    assert_eq!(fork.edits(), ["src/ai/target/new.rs"]);
}

#[test]
fn a_rule_that_hides_sources_is_named_until_it_is_anchored() {
    let files = [
        ("Cargo.toml", ""),
        ("target/built", ""),
        ("src/target/mod.rs", ""),
    ];
    let fork = Fixture::new("ignore = [\"target/\"]", &files);
    let said = fork.ok(&["bootstrap"]).stderr;
    assert!(said.contains("out of the tree: src/target/\n"), "{said}");
    assert_eq!(
        Fixture::new("ignore = [\"/**/target/\"]", &files).diagnostics(0, &["bootstrap"]),
        NOTHING
    );
}

#[test]
fn what_git_would_drop_gets_a_warning_and_fails_verify() {
    let fork = Fixture::new("", &[("Debug/a.rs", numbered(3))]);
    fork.write(".gitignore", "Debug/\n");
    fork.git(&["init", "-q"]);
    fork.ok(&["bootstrap"]);
    fork.edit("fork/Debug/a.rs", "n2", "two");
    let dropped = ["ignored-by-git patches/Debug/a.rs.patch"];
    assert_eq!(fork.diagnostics(0, &["extract-patches"]), dropped);
    assert_eq!(fork.diagnostics(1, &["verify", "--no-build"]), dropped);
    fork.remove("fork");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), dropped);
    fork.git(&["add", "--force", "patches"]);
    assert_eq!(fork.diagnostics(0, &["verify", "--no-build"]), NOTHING);
}

#[test]
fn an_lfs_pointer_is_named_in_a_layer_and_in_the_baseline() {
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 8\n",
        "ab".repeat(32)
    );
    let fork = Fixture::bootstrapped("", &[("logo.png", "\0old")]);
    fork.write("patches/icon.png", &pointer);
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["lfs-pointer patches/icon.png"]
    );
    fork.write("baseline/logo.png", &pointer);
    assert!(
        fork.exits(1, &["bootstrap"])
            .stderr
            .contains("git lfs pull")
    );
}

#[test]
fn a_submodule_that_is_not_checked_out_is_named_with_or_without_a_lock() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("vendor/b.rs", "b\n")]);
    fork.remove("baseline/vendor/b.rs");
    assert!(
        fork.exits(1, &["bootstrap"])
            .stderr
            .contains("git submodule update")
    );
    fork.remove("baseline/a.rs");
    fork.remove("patcher.lock");
    fork.write(
        ".gitmodules",
        "[submodule \"game\"]\r\n\tpath = baseline\r\n",
    );
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["submodule-missing baseline"]
    );
    assert!(!fork.has("patcher.lock"));
}

// macOS takes the two spellings for one name.
#[cfg(target_os = "linux")]
#[test]
fn a_name_in_the_other_unicode_form_is_named() {
    let (composed, decomposed) = ("Caf\u{e9}.rs", "Cafe\u{301}.rs");
    for (folder, end) in [("baseline", ""), ("patches", ".patch")] {
        let fork = Fixture::bootstrapped("", &[(composed, numbered(3))]);
        fork.edit(&format!("fork/{composed}"), "n2", "two");
        fork.ok(&["extract-patches"]);
        let [from, to] =
            [composed, decomposed].map(|name| fork.path(&format!("{folder}/{name}{end}")));
        std::fs::rename(from, to).unwrap();
        assert!(
            fork.exits(1, &["bootstrap"])
                .stderr
                .contains("Unicode normal form"),
            "{folder}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_name_that_is_too_long_for_its_patch_is_refused_and_the_longest_other_works() {
    let (fits, too_long) = ("f".repeat(249), "t".repeat(255));
    let fork = Fixture::bootstrapped("", &[(&fits, numbered(12)), (&too_long, "text\n".into())]);
    fork.edit(&format!("fork/{fits}"), "n2", "two");
    fork.round_trip(&[]);
    fork.write(&format!("fork/{too_long}"), "other\n");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        [format!("unstorable fork/{too_long}")]
    );
}

fn class(indent: &str, gap: &str, ours: &str) -> String {
    let calls: String = (0..30)
        .map(|number| format!("{indent}{indent}f({gap}{number}{gap});\n"))
        .collect();
    format!("class A {{\n{indent}void f() {{\n{calls}{ours}{indent}}}\n}}\n")
}

#[test]
fn format_on_save_is_named_and_dropped_around_an_edit() {
    let fork = Fixture::bootstrapped("", &[("A.java", class("\t", " ", ""))]);
    let wrapped =
        |indent: &str| format!("{0}{0}if (ours) {{\n{0}{0}{0}more();\n{0}{0}}}\n", indent);
    fork.write("fork/A.java", class("    ", "", &wrapped("    ")));
    assert_eq!(
        fork.diagnostics(0, &["extract-patches"]),
        ["whitespace-changes fork/A.java"]
    );
    fork.ok(&["undo"]);
    assert_eq!(
        fork.diagnostics(0, &["extract-patches", "--drop-whitespace"]),
        NOTHING
    );
    assert_eq!(fork.text("fork/A.java"), class("\t", " ", &wrapped("\t")));
}

#[test]
fn indentation_that_an_edit_means_is_not_dropped() {
    let cases = [
        (
            "a.py",
            "def f():\n\ta()\n\tb()\n",
            "def f():\n    a()\n    if x:\n        b()\n",
            "def f():\n\ta()\n\tif x:\n\t\tb()\n",
        ),
        (
            "a.c",
            "void f() {\n\ta();\n\tb();\n}\n",
            "void f() {\n  a();\n  if (x)\n    b();\n}\n",
            "void f() {\n\ta();\n\tif (x)\n\t\tb();\n}\n",
        ),
        (
            "a.js",
            "f(() => {\n\ta();\n\ts = `\n\tx`;\n});\n",
            "f(() => {\n  a();\n  s = `\n  y`;\n});\n",
            "f(() => {\n\ta();\n\ts = `\n  y`;\n});\n",
        ),
    ];
    for (name, old, edited, expected) in cases {
        let fork = Fixture::bootstrapped("", &[(name, old)]);
        fork.write(&format!("fork/{name}"), edited);
        fork.ok(&["extract-patches", "--drop-whitespace"]);
        assert_eq!(fork.text(&format!("fork/{name}")), expected);
    }
}

#[test]
fn a_block_that_moves_stays_in_its_layer() {
    let block = "// Tag start\nfirst();\nsecond();\n// Tag end\n";
    let above = |line: usize| {
        numbered(30).replace(&format!("\nn{line}();"), &format!("\n{block}n{line}();"))
    };
    for line in [9, 11, 12, 28] {
        let fork = Fixture::bootstrapped(
            &format!("{TWO_LAYERS}\n{MARKERS}"),
            &[("a.rs", numbered(30))],
        );
        fork.write("fork/a.rs", above(10));
        fork.ok(&["extract-patches", "--layer", "one"]);
        fork.write("fork/a.rs", above(line));
        fork.round_trip(&[]);
        assert_eq!(fork.names("patches"), ["one/a.rs.patch"], "{line}");
        assert!(
            !fork.text("patches/one/a.rs.patch").contains("\n-n"),
            "{line}"
        );
    }
}

#[test]
fn a_binary_is_put_back_where_a_layer_moved_another_from() {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("data.bin", "\0old")]);
    fork.write("fork/data.bin", "\0ours");
    fork.ok(&["extract-patches", "--layer", "one"]);
    std::fs::rename(fork.path("fork/data.bin"), fork.path("fork/moved.bin")).unwrap();
    fork.ok(&["extract-patches", "--layer", "two"]);
    for content in ["\0another", "\0old"] {
        fork.write("fork/data.bin", content);
        fork.round_trip(&["--layer", "two"]);
    }
}
