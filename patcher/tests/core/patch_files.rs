//! Patches as people and other tools write them, and as they get damaged.

use crate::common::{BOM, Fixture, crlf, numbered, utf16};

const SOURCE: &str = "struct S\n{\n    a: u8,\n\n    b: u8,\n}\n\n\n";
const HEADER: &str = "--- a/s.rs\n+++ b/s.rs\n";
const HUNK: &str =
    "@@ -1,8 +1,8 @@\n struct S\n {\n-    a: u8,\n+    a: u16,\n \n     b: u8,\n }\n \n \n";

fn with_patch(source: &str, patch: impl AsRef<[u8]>) -> Fixture {
    let fork = Fixture::new("", &[("s.rs", source)]);
    fork.write("patches/s.rs.patch", patch);
    fork
}

#[test]
fn ordinary_variations_apply_and_are_left_untouched() {
    let patch = format!("{HEADER}{HUNK}");
    let trimmed = patch.replace("\n \n \n", "\n\n\n").replace("\n \n", "\n\n");
    let variations = [
        format!("{BOM}{}", crlf(&patch)).into_bytes(),
        utf16(&crlf(&patch)),
        crlf(&trimmed).into_bytes(),
        trimmed.trim_end().into(),
        format!("{patch}\n \n\n").into(),
        patch.replace(" struct", &format!(" {BOM}struct")).into(),
        patch.replace("+1,8 @@", "+_,8 @@ struct S").into(),
        format!("--- src/Old/s.rs\t2026-01-01\n+++ ../../elsewhere.rs\t2026-01-02\n{HUNK}").into(),
        format!("Subject: wider\n\n- a list\n---\n s.rs | 2 +-\n\ndiff --git a/s.rs b/s.rs\nindex 1..2 100644\n{patch}-- \n2.40.0\n").into(),
        HUNK.into(),
    ];
    for variation in variations {
        let fork = with_patch(SOURCE, &variation);
        assert_eq!(
            fork.diagnostics(0, &["bootstrap"]),
            [""; 0],
            "{}",
            variation.escape_ascii()
        );
        assert_eq!(fork.text("fork/s.rs"), SOURCE.replace("a: u8", "a: u16"));
        fork.remove(".patcher");
        fork.ok(&["extract-patches", "--check"]);
    }
}

#[test]
fn damage_is_named_by_code_and_line() {
    let patch = format!("{HEADER}{HUNK}");
    let cases = [
        (patch.replace("\n {", "\n{"), "patch-no-prefix", 5),
        (patch.replace("+1,8", "+1,9"), "patch-wrong-count", 3),
        (
            patch.replace("-1,8 +1,8", "-1,5 +1,5"),
            "patch-wrong-count",
            10,
        ),
        (format!("{patch}+surplus\n"), "patch-wrong-count", 13),
        (format!("{patch}-- \n"), "patch-wrong-count", 13),
        (
            patch.replace("+    a", "<<<<<<< HEAD\n+    a"),
            "patch-conflicted",
            7,
        ),
        (format!("<<<<<<< HEAD\n{patch}"), "patch-conflicted", 1),
        (SOURCE.to_owned(), "patch-empty", 1),
        (
            format!("{HEADER}@@ -1 +1 @@\n struct S\n"),
            "patch-empty",
            1,
        ),
        (
            patch.replace("-1,8", "-99999999999999999999,8"),
            "patch-malformed",
            3,
        ),
        (patch.replace("-1,8", "-0,8"), "patch-malformed", 3),
        (format!("{patch}{patch}"), "patch-malformed", 13),
        (format!("-lost\n+hunk\n{HUNK}"), "patch-malformed", 3),
        (format!("{patch}{HUNK}"), "hunk-overlap", 13),
        (patch.replace("b: u8", "b: i8"), "hunk-mismatch", 9),
        (
            "diff --git a/x b/s.rs\ncopy from ../x\ncopy to s.rs\n".to_owned(),
            "unsafe-path",
            2,
        ),
    ];
    for (patch, code, line) in cases {
        let fork = with_patch(SOURCE, &patch);
        assert_eq!(
            fork.diagnostics(1, &["bootstrap"]),
            [format!("{code} patches/s.rs.patch:{line}")],
            "{patch}"
        );
        assert!(!fork.has("fork") && !fork.has("patcher.lock"));
    }
}

#[test]
fn a_bom_and_a_line_without_a_prefix_are_explained() {
    let fork = with_patch(
        SOURCE,
        format!("{HEADER}{HUNK}").replace(" struct S\n {", &format!(" {BOM}struct S\n{{")),
    );
    assert_eq!(
        fork.exits(1, &["bootstrap"]).stderr.trim_end(),
        include_str!("snapshots/no-prefix.txt").trim_end()
    );
}

#[test]
fn a_mismatch_shows_the_closest_match() {
    let fork = with_patch(
        &format!("// new\n{}", SOURCE.replace("b: u8", "b: i8")),
        format!("{HEADER}{HUNK}"),
    );
    assert_eq!(
        fork.exits(1, &["bootstrap"]).stderr.trim_end(),
        include_str!("snapshots/mismatch.txt").trim_end()
    );
}

#[test]
fn every_problem_is_reported_in_one_run() {
    let fork = Fixture::new(
        "",
        &[
            ("a", "1\n2\n3\n"),
            ("b", "1\n"),
            ("c", "\0"),
            ("d", "1\n"),
            ("e", "1\n2\n"),
        ],
    );
    fork.write("patches/a.patch", "@@ -1 +1 @@\n1\n@@ -3 +3 @@\n3\n");
    fork.write(
        "patches/b.patch",
        "--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+1\n",
    );
    for name in ["c", "d", "missing"] {
        fork.write(&format!("patches/{name}.patch"), "@@ -1 +1 @@\n-1\n+2\n");
    }
    fork.write("patches/d", "whole\n");
    fork.write(
        "patches/e.patch",
        "--- a/e\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n",
    );
    let expected = [
        "patch-no-prefix patches/a.patch:2",
        "patch-no-prefix patches/a.patch:4",
        "target-exists patches/b.patch",
        "target-binary patches/c.patch",
        "duplicate-entry patches/d",
        "hunk-mismatch patches/e.patch",
        "target-missing patches/missing.patch",
    ];
    assert_eq!(fork.diagnostics(1, &["bootstrap"]), expected);
}

#[test]
fn a_shifted_hunk_warns_and_extract_renumbers_it_keeping_the_description() {
    let fork = with_patch(
        "new\na\nx\nx\nx\n",
        format!("Why.\n{HEADER}@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-x\n+y\n"),
    );
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["hunk-shifted patches/s.rs.patch:4"]
    );
    assert_eq!(fork.text("fork/s.rs"), "new\nA\nx\ny\nx\n");
    fork.round_trip(&[]);
    assert!(fork.text("patches/s.rs.patch").starts_with("Why.\n--- "));
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
}

#[test]
fn a_shifted_hunk_with_two_homes_is_refused() {
    let fork = with_patch(
        &format!("// new\n{SOURCE}{SOURCE}"),
        format!("{HEADER}{HUNK}"),
    );
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["hunk-ambiguous patches/s.rs.patch:3"]
    );
}

#[test]
fn a_failed_hunk_is_resolved_in_the_tree_and_goes_back_to_its_layer() {
    let fork = Fixture::new(
        "layers = [\"patches/low\", \"patches/high\"]",
        &[("a.rs", numbered(30))],
    );
    fork.write(
        "patches/low/a.rs.patch",
        "@@ -4,3 +4,3 @@\n n4();\n-stale();\n+ours();\n n6();\n@@ -20 +20 @@\n-n20();\n+fine();\n",
    );
    fork.write(
        "patches/high/a.rs.patch",
        "@@ -25 +25 @@\n-n25();\n+high();\n",
    );
    assert_eq!(
        fork.diagnostics(1, &["bootstrap", "--conflicts"])[0],
        "hunk-mismatch patches/low/a.rs.patch:3"
    );
    let conflict = "<<<<<<< the file now\nn5();\n||||||| what the hunk expects\nstale();\n=======\nours();\n>>>>>>> patches/low/a.rs.patch\n";
    assert_eq!(
        fork.diagnostics(1, &["extract-patches", "--force"]),
        ["conflict-markers fork/a.rs:5"]
    );
    fork.edit("fork/a.rs", conflict, "resolved();\n");
    fork.round_trip(&[]);
    assert_eq!(
        crate::changes(&fork, "patches/low/a.rs.patch"),
        "-n5();|+resolved();|-n20();|+fine();"
    );
    assert_eq!(
        crate::changes(&fork, "patches/high/a.rs.patch"),
        "-n25();|+high();"
    );
}

#[test]
fn an_oversized_patch_is_refused_unread() {
    let fork = with_patch(SOURCE, HEADER);
    std::fs::File::options()
        .write(true)
        .open(fork.path("patches/s.rs.patch"))
        .unwrap()
        .set_len(257 << 20)
        .unwrap();
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["limit patches/s.rs.patch"]
    );
}

#[test]
fn a_higher_hunk_applies_around_and_inside_a_conflict_that_is_drawn_below_it() {
    let fork = Fixture::new(
        "layers = [\"patches/low\", \"patches/high\"]",
        &[("a.rs", numbered(6))],
    );
    fork.write(
        "patches/low/a.rs.patch",
        "@@ -2,3 +2,4 @@\n n2();\n-stale();\n+one();\n+two();\n n4();\n",
    );
    fork.write(
        "patches/high/a.rs.patch",
        "@@ -2,5 +2,5 @@\n n2();\n one();\n-two();\n+2();\n n4();\n-n5();\n+5();\n",
    );
    assert_eq!(
        fork.diagnostics(1, &["bootstrap", "--conflicts"]),
        ["hunk-mismatch patches/low/a.rs.patch:3"]
    );
    let above = "<<<<<<< the file now\nn3();\n||||||| what the hunk expects\nstale();\n=======\n";
    let below = ">>>>>>> patches/low/a.rs.patch\n";
    assert_eq!(
        fork.text("fork/a.rs"),
        format!("n1();\nn2();\n{above}one();\n2();\n{below}n4();\n5();\nn6();\n")
    );
    fork.edit("fork/a.rs", above, "");
    fork.edit("fork/a.rs", below, "");
    fork.round_trip(&[]);
    assert_eq!(
        crate::changes(&fork, "patches/low/a.rs.patch"),
        "-n3();|+one();|+two();"
    );
    assert_eq!(
        crate::changes(&fork, "patches/high/a.rs.patch"),
        "-two();|+2();|-n5();|+5();"
    );
}

#[test]
fn damage_that_repair_mends_is_sent_there() {
    let patch = "diff --git a/a.rs b/a.rs\n--- a/a.rs\n+++ b/a.rs\n@@ -2,2 +2,2 @@\n n2();\n-n3();\n+three();\n";
    for damaged in [patch.replace('\n', "\r"), patch.replace("n2();", "n2();  ")] {
        let fork = Fixture::new("", &[("a.rs", numbered(5))]);
        fork.write("patches/a.rs.patch", &damaged);
        let help = fork.json(1, &["bootstrap"])["diagnostics"][0]["help"].to_string();
        assert!(help.contains("patcher repair"), "{damaged:?}: {help}");
        fork.ok(&["repair"]);
        fork.ok(&["bootstrap"]);
        assert_eq!(fork.text("fork/a.rs"), numbered(5).replace("n3", "three"));
    }
}

#[test]
fn a_hunk_at_its_stated_line_is_not_called_shifted() {
    let fork = Fixture::new("", &[("a.rs", numbered(40))]);
    let hunks =
        "@@ -5,2 +5,2 @@\n n9();\n-n10();\n+ten\n@@ -30,2 +30,2 @@\n n30();\n-n31();\n+later\n";
    fork.write(
        "patches/a.rs.patch",
        format!("--- a/a.rs\n+++ b/a.rs\n{hunks}"),
    );
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["hunk-shifted patches/a.rs.patch:3"]
    );
}
