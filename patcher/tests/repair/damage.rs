//! One patch, damaged in one way or a few.

use serde_json::json;

use crate::common::{BOM, Fixture, crlf, numbered, utf16};
use crate::{PATCH, extract, patched, refuses};

/// Requires that `repair` turns the damaged patch back into the written one, and names `fixes`.
#[track_caller]
fn mends<D: AsRef<[u8]>>(fork: &Fixture, damage: impl Fn(&str) -> D, fixes: &[&str]) {
    let good = fork.text(PATCH);
    fork.write(PATCH, damage(&good));
    assert_eq!(
        fork.json(0, &["repair"])["repaired"],
        json!([{ "file": PATCH, "fixes": fixes }])
    );
    assert_eq!(fork.text(PATCH), good);
}

fn five() -> Fixture {
    patched(&[("n5();", "five();")])
}

fn with_source(source: &str, old: &str, new: &str) -> Fixture {
    let fork = Fixture::bootstrapped("", &[("a.rs", source)]);
    extract(&fork, "patches", &[(old, new)]);
    fork
}

#[test]
fn a_bom_followed_by_a_brace_without_a_prefix() {
    let fork = with_source(
        &crlf(&format!("{BOM}class A\n{{\n    int x = 1;\n}}\n")),
        "x = 1",
        "x = 2",
    );
    mends(
        &fork,
        |patch| patch.replace(" class A\n {", &format!(" {BOM}class A\n{{")),
        &["bom", "prefixes"],
    );
    let fork = with_source(&format!("{BOM}{{\n  \"x\": 1\n}}\n"), "1", "2");
    mends(
        &fork,
        |patch| patch.replace("\n {", &format!("\n{BOM}{{")),
        &["bom", "prefixes"],
    );
}

#[test]
fn prefixes_and_counts() {
    let fork = five();
    for line in [" n4", "-n5", "+five"] {
        mends(
            &fork,
            |patch| patch.replace(line, &line[1..]),
            &["prefixes"],
        );
    }
    mends(&fork, |patch| patch.replace("\n ", "\n"), &["prefixes"]);
    for counts in ["-2,7 +2,9", "-2,7 +2,6", "-2,3 +2,3", "-2,8 +2,8"] {
        mends(
            &fork,
            |patch| patch.replace("-2,7 +2,7", counts),
            &["counts"],
        );
    }
    mends(
        &fork,
        |patch| patch.replace(" n4", "n4").replace("+2,7", "+2,9"),
        &["prefixes", "counts"],
    );
    mends(
        &fork,
        |patch| patch.replace(" n4", "n4").replace("-2,7", "-9,7"),
        &["prefixes", "shifted"],
    );
}

#[test]
fn a_bare_line_that_looks_prefixed() {
    let fork = with_source(
        "list:\n- one\n  two\n++three\nfour\n  five\n",
        "  five",
        "  5",
    );
    for line in ["   two", " ++three", "-  five", "+  5"] {
        mends(
            &fork,
            |patch| patch.replace(line, &line[1..]),
            &["prefixes"],
        );
    }
}

#[test]
fn the_ways_in_which_a_file_is_saved() {
    let fork = five();
    fork.write(PATCH, format!("Why five.\n\n{}", fork.text(PATCH)));
    mends(&fork, |patch| format!("{BOM}{patch}"), &["bom"]);
    mends(&fork, crlf, &["line-ends"]);
    mends(&fork, |patch| patch.replace('\n', "\r"), &["line-ends"]);
    mends(
        &fork,
        |patch| patch.replace("n4();\n", "n4();\r\n"),
        &["line-ends"],
    );
    mends(
        &fork,
        |patch| utf16(&crlf(&patch.replace(" n3", "n3"))),
        &["encoding", "line-ends", "prefixes"],
    );
}

#[test]
fn stripped_trailing_spaces() {
    let fork = with_source("a();  \n\t\nb(); \nc();\n", "b(); ", "B();");
    let strip = |patch: &str| {
        patch
            .lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect::<String>()
    };
    mends(&fork, strip, &["trailing-space"]);
}

#[test]
fn a_line_added_by_hand_is_counted() {
    let fork = five();
    fork.edit(PATCH, "+five();\n", "+five();\n+more();\n");
    assert_eq!(
        fork.ok(&["repair"]).stdout,
        "patches/a.rs.patch: corrected line counts\nRepaired 1 file.\n"
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        numbered(40).replace("n5();", "five();\nmore();")
    );
}

#[test]
fn a_sound_patch_in_another_dialect_is_left_alone() {
    let fork = five();
    let patch = "--- old/a.rs\t2026-01-01\n+++ new/a.rs\n@@ -4,3 +_,3 @@ fn\n n4();\n-n5();\n+5\n n6();\n-- \n2.47\n";
    fork.write(PATCH, patch);
    assert_eq!(fork.ok(&["repair"]).stdout, "There is nothing to repair.\n");
    assert_eq!(fork.text(PATCH), patch);
}

#[test]
fn a_bare_line_that_the_counts_do_not_settle() {
    let fork = patched(&[("n5();", "five();"), ("n7();", "seven();")]);
    let good = fork.text(PATCH);
    // It could be context or a removed line.
    fork.write(PATCH, good.replace(" n6", "n6").replace("+2,9", "+2,11"));
    refuses(&fork, &["repair-ambiguous patches/a.rs.patch:10"]);
    // It could be an added line, or the rest of one that a mail program wrapped.
    fork.write(PATCH, good.replace("+five();", "+five\n();"));
    refuses(&fork, &["repair-ambiguous patches/a.rs.patch:10"]);
}

#[test]
fn bare_lines_that_could_each_be_context_or_added() {
    let fork = with_source("a\nb\nc\n}\nd\ne\nf\n", "}\n", "}\nnew\n}\n");
    fork.write(
        PATCH,
        "@@ -1,7 +1,9 @@\n a\n b\n c\n}\n+new\n}\n d\n e\n f\n",
    );
    // Here both readings give one text.
    fork.ok(&["repair"]);
    fork.ok(&["extract-patches", "--check"]);
    fork.write(
        PATCH,
        "@@ -1,7 +1,12 @@\n a\n b\n c\n}\n+new\n}\n d\n e\n f\n",
    );
    refuses(&fork, &["repair-ambiguous patches/a.rs.patch:5"]);
}

#[test]
fn a_patch_cut_off_anywhere_in_its_hunk() {
    let fork = patched(&[("n5();", "five();"), ("n11();", "eleven();")]);
    let good = fork.text(PATCH);
    for end in [
        " n3();\n",
        "-n5();\n",
        "+five();\n",
        " n8();\n",
        " n10();\n",
        "+eleven();\n",
        " n13();\n",
        " n14(",
    ] {
        fork.write(PATCH, &good[..good.find(end).unwrap() + end.len()]);
        assert!(
            fork.diagnostics(1, &["repair"])[0].starts_with("repair-truncated"),
            "{end}"
        );
    }
    let fork = patched(&[("n40();\n", "n40();\none();\ntwo();\n")]);
    fork.edit(PATCH, "+two();\n", "");
    refuses(&fork, &["repair-truncated patches/a.rs.patch:8"]);
}

#[test]
fn a_hunk_with_one_home_or_two() {
    mends(
        &five(),
        |patch| patch.replace("-2,7", "-20,7"),
        &["shifted"],
    );
    let fork = Fixture::new("", &[("a.rs", "top\nx\ny\nmiddle\nx\ny\n")]);
    fork.write(PATCH, "@@ -1,2 +1,2 @@\n x\n-y\n+z\n");
    refuses(&fork, &["repair-ambiguous patches/a.rs.patch:1"]);
    // Stripping made it match its twin, and only nearly match its own place.
    fork.write("baseline/a.rs", "x \ny\nmiddle\nx\ny\n");
    refuses(&fork, &["repair-ambiguous patches/a.rs.patch:1"]);
}

#[test]
fn a_lost_hunk_header_and_conflict_markers() {
    let fork = patched(&[("n5();", "five();"), ("n30();", "thirty();")]);
    let good = fork.text(PATCH);
    fork.write(PATCH, good.replace("@@ -2,7 +2,7 @@\n", ""));
    refuses(&fork, &["patch-malformed patches/a.rs.patch:4"]);
    fork.write(PATCH, good.replace("@@ -27,7 +27,7 @@\n", ""));
    refuses(&fork, &["repair-no-fit patches/a.rs.patch:4"]);
    fork.write(
        PATCH,
        good.replace(
            "+five();\n",
            "<<<<<<< a\n+five();\n=======\n+5\n>>>>>>> b\n",
        ),
    );
    refuses(&fork, &["patch-conflicted patches/a.rs.patch:9"]);
}

#[test]
fn whole_files_and_exact_files_keep_their_bytes() {
    let script = format!("{BOM}one \r\ntwo\r\n");
    let fork = Fixture::bootstrapped("[text]\nexact = [\"a.rs\"]", &[("a.rs", &script)]);
    fork.write("fork/new.txt", format!("{BOM}@@ -1 +1 @@ \r\n"));
    fork.write("fork/kept.patch", format!("{BOM}text \r\n"));
    extract(&fork, "patches", &[("two\r\n", "2 \r\n3\n")]);
    let written = fork.files("patches");
    assert_eq!(fork.ok(&["repair"]).stdout, "There is nothing to repair.\n");
    mends(&fork, |patch| patch.replace("-two", "two"), &["prefixes"]);
    assert_eq!(fork.files("patches"), written);

    let good = fork.text(PATCH);
    fork.write(PATCH, good.replace('\r', ""));
    refuses(&fork, &["repair-no-fit patches/a.rs.patch:4"]);
    fork.write(PATCH, crlf(&good));
    refuses(&fork, &["repair-ambiguous patches/a.rs.patch"]);
}

#[test]
fn a_damaged_rename_finds_its_source() {
    let fork = Fixture::bootstrapped("", &[("old.rs", numbered(40))]);
    std::fs::rename(fork.path("fork/old.rs"), fork.path("fork/a.rs")).unwrap();
    extract(&fork, "patches", &[("n5();", "five();")]);
    assert!(fork.text(PATCH).contains("rename from old.rs"));
    mends(&fork, |patch| patch.replace(" n4", "n4"), &["prefixes"]);
}

#[test]
fn a_failed_write_changes_no_patch() {
    let fork = Fixture::new("", &[("a.rs", "a\n"), ("b.rs", "a\n")]);
    ["patches/a.rs.patch", "patches/b.rs.patch"]
        .iter()
        .for_each(|name| fork.write(name, "@@ -1 +1 @@\n-a\nb\n"));
    let damaged = fork.files("patches");
    let failures = (1..20).filter(|nth| {
        let fork = fork.copy();
        let status = fork
            .command(&["repair"])
            .env("PATCHER_FAULT", format!("fail:{nth}"))
            .output()
            .unwrap()
            .status;
        let unchanged = fork
            .files("patches")
            .into_iter()
            .filter(|(name, patch)| damaged[name] == *patch)
            .count();
        assert_eq!(unchanged, if status.success() { 0 } else { 2 });
        !status.success()
    });
    assert!(failures.count() > 0);
}
