//! Each edit of the finished tree finds its layer.

use serde_json::json;

use crate::common::{Fixture, MARKERS};
use crate::{changes, simple, two_layers};

fn low(fork: &Fixture) -> String {
    changes(fork, "patches/low/a.rs.patch")
}

fn high(fork: &Fixture) -> String {
    changes(fork, "patches/high/a.rs.patch")
}

#[test]
fn one_extract_updates_several_layers_and_says_so() {
    let fork = two_layers("");
    fork.edit("fork/a.rs", "low()", "lower()");
    fork.edit("fork/a.rs", "high()", "higher()");
    fork.edit("fork/low.rs", "two", "three");
    let said = fork.round_trip(&[]).stdout;
    assert_eq!(
        said,
        "low:\n  a.rs:10  +1 -1\n  low.rs:2  +1 -1\nhigh:\n  a.rs:12  +1 -1\nWrote 3 files in the layers.\n"
    );
    assert_eq!(
        [low(&fork), high(&fork)],
        [
            "-n10();|+lower(); // Tag: ten",
            "-n12();|+higher(); // Tag: twelve"
        ]
    );
}

#[test]
fn the_marker_then_the_flag_then_the_owner_then_the_default_decide() {
    let fork = two_layers("default_layer = \"low\"");
    fork.edit("fork/a.rs", "n2();", "named(); // Tag(high): why");
    fork.edit("fork/a.rs", "high()", "owned()");
    fork.edit("fork/a.rs", "n20();", "flagged(); // Tag: why");
    let layers = |report: serde_json::Value| {
        report["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| json!([change["line"], change["layer"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        layers(fork.json(0, &["extract-patches", "--layer", "low"])),
        [json!([20, "low"]), json!([2, "high"]), json!([12, "high"])]
    );
    fork.edit("fork/a.rs", "low()", "overridden()");
    assert_eq!(
        layers(fork.json(0, &["extract-patches", "--layer", "high"])),
        [json!([10, "high"])]
    );
    fork.edit("fork/a.rs", "n25();", "rest(); // Tag: why");
    assert_eq!(
        layers(fork.json(
            1,
            &["extract-patches", "--check", "--default-layer", "high"]
        )),
        [json!([25, "high"])]
    );
    assert_eq!(
        layers(fork.json(0, &["extract-patches"])),
        [json!([25, "low"])]
    );
}

#[test]
fn what_cannot_be_placed_is_refused_and_nothing_is_written() {
    let fork = two_layers("");
    let patches = fork.files("patches");
    fork.edit("fork/a.rs", "low()", "fine()");
    fork.edit("fork/a.rs", "Tag: twelve", "Tag(low): below its writer");
    fork.edit("fork/a.rs", "n20();", "x(); // Tag: homeless");
    fork.edit("fork/a.rs", "n25();", "x(); // Tag(typo): why");
    fork.write("fork/new.rs", "homeless();\n");
    let expected = [
        "route-below-writer fork/a.rs:12",
        "route-no-layer fork/a.rs:20",
        "route-unknown-layer fork/a.rs:25",
        "route-no-layer fork/new.rs",
    ];
    assert_eq!(fork.diagnostics(1, &["extract-patches"]), expected);
    assert_eq!(fork.files("patches"), patches);
    fork.exits(2, &["extract-patches", "--layer", "typo"]);
}

#[test]
fn a_block_takes_what_is_changed_inside_it() {
    let fork = two_layers("default_layer = \"high\"");
    fork.edit("fork/a.rs", "n20();", "// Tag(low) start: why\nn20();");
    fork.edit("fork/a.rs", "n22();", "inside();");
    fork.edit("fork/a.rs", "n25();", "n25();\n// Tag end");
    fork.round_trip(&[]);
    fork.edit("fork/a.rs", "n24();", "later();");
    // The diff could as well put this block's lines before the end of the other.
    fork.edit(
        "fork/a.rs",
        "// Tag end\n",
        "// Tag end\n// Tag start: next\nnext();\n// Tag end\n",
    );
    fork.round_trip(&[]);
    assert!(
        low(&fork)
            .ends_with("+// Tag(low) start: why|-n22();|+inside();|-n24();|+later();|+// Tag end")
    );
    assert!(high(&fork).contains("+next();"));
}

#[test]
fn a_change_over_two_layers_is_split_where_lines_pair_up_else_goes_to_the_highest() {
    let fork = two_layers("");
    fork.edit("fork/a.rs", "n11();", "middle(); // Tag(high): why");
    fork.round_trip(&[]);
    let paired = fork.copy();
    let old = "low(); // Tag: ten\nmiddle(); // Tag(high): why\n";
    paired.edit("fork/a.rs", old, "a(); // Tag: a\nb(); // Tag: b\n");
    paired.round_trip(&[]);
    assert_eq!(low(&paired), "-n10();|+a(); // Tag: a");
    fork.edit("fork/a.rs", old, "both(); // Tag: one line\n");
    fork.round_trip(&[]);
    assert!(low(&fork).contains("+low()") && high(&fork).contains("+both()"));
}

#[test]
fn neighbouring_new_lines_go_to_the_layers_that_they_name() {
    let fork = two_layers("");
    fork.edit(
        "fork/a.rs",
        "n20();",
        "n20();\n// Tag(high): a\na();\n// Tag(low): b\nb();",
    );
    fork.round_trip(&[]);
    assert!(
        low(&fork).ends_with("ten|+// Tag(low): b|+b();")
            && high(&fork).ends_with("twelve|+// Tag(high): a|+a();")
    );
}

#[test]
fn restoring_the_baseline_leaves_every_layer() {
    let fork = two_layers("");
    fork.edit("fork/a.rs", "low()", "again()");
    fork.round_trip(&["--layer", "high"]);
    fork.edit("fork/a.rs", "again(); // Tag: ten", "n10();");
    fork.round_trip(&[]);
    assert_eq!(
        (fork.has("patches/low/a.rs.patch"), high(&fork).as_str()),
        (false, "-n12();|+high(); // Tag: twelve")
    );
}

#[test]
fn a_line_that_is_put_back_goes_to_the_layer_that_removed_it() {
    let fork = simple("layers = [\"patches/low\", \"patches/high\"]");
    fork.edit("fork/a.rs", "n5();\nn6();\n", "");
    fork.round_trip(&["--layer", "low"]);
    fork.edit("fork/a.rs", "n7();", "n6();\nn7();");
    fork.round_trip(&[]);
    assert_eq!(low(&fork), "-n5();");
}

#[test]
fn an_added_file_is_patched_moved_and_deleted_through_the_layers() {
    let fork = two_layers("");
    fork.write("fork/low.rs", "one();\ntwo();\nmore(); // Tag(high): why\n");
    fork.round_trip(&[]);
    std::fs::rename(fork.path("fork/low.rs"), fork.path("fork/moved.rs")).unwrap();
    fork.round_trip(&[]);
    assert_eq!(
        fork.names("patches"),
        [
            "high/a.rs.patch",
            "high/moved.rs.patch",
            "low/a.rs.patch",
            "low/moved.rs"
        ]
    );
    assert_eq!(fork.text("patches/low/moved.rs"), "one();\ntwo();\n");
    fork.remove("fork/moved.rs");
    fork.round_trip(&[]);
    assert_eq!(fork.names("patches"), ["high/a.rs.patch", "low/a.rs.patch"]);
}

#[test]
fn a_frozen_layer_changes_only_when_named() {
    let fork = two_layers("");
    fork.write("patches/low/layer.toml", "frozen = true\n");
    let frozen = fork.files("patches/low");
    fork.edit("fork/a.rs", "low()", "over()");
    assert!(
        fork.exits(1, &["extract-patches"])
            .stderr
            .contains("frozen")
    );
    let named = fork.copy();
    fork.round_trip(&["--default-layer", "high"]);
    assert_eq!(fork.files("patches/low"), frozen);
    named.round_trip(&["--layer", "low"]);
    assert!(low(&named).contains("over()"));
}

#[test]
fn upto_keeps_the_upper_layers_and_guards_their_lines() {
    let fork = two_layers("");
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.edit("fork/a.rs", "n12();", "clash(); // Tag: why");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["route-hidden-layer fork/a.rs:12"]
    );
    fork.edit(
        "fork/a.rs",
        "clash(); // Tag: why",
        "n12();\nbelow(); // Tag: why",
    );
    fork.ok(&["extract-patches"]);
    assert_eq!(fork.json(0, &["status"])["behind"], false);
    fork.ok(&["bootstrap"]);
    assert!(
        fork.text("fork/a.rs")
            .contains("high(); // Tag: twelve\nbelow();")
    );
}

#[test]
fn blame_names_layers_and_unextracted_edits() {
    let fork = Fixture::bootstrapped(MARKERS, &[("src/a.rs", "a\nb\nc\n")]);
    fork.edit("fork/src/a.rs", "b", "B // Tag");
    fork.ok(&["extract-patches"]);
    fork.edit("fork/src/a.rs", "c", "C");
    assert_eq!(
        fork.ok(&["-C", "fork/src", "blame", "a.rs"]).stdout,
        "         1 | a\npatches  2 | B // Tag\n(edited) 3 | C\n"
    );
    assert_eq!(
        fork.json(0, &["blame", "fork/src/a.rs"])["lines"][1]["layer"],
        "patches"
    );
    fork.exits(2, &["blame", "baseline/src/a.rs"]);
    fork.exits(2, &["blame", "fork/none.rs"]);
}

#[test]
fn a_file_moved_to_a_vacated_path_goes_above_the_layer_that_vacated_it() {
    let fork = two_layers("default_layer = \"low\"");
    let rename = |from: &str, to: &str| std::fs::rename(fork.path(from), fork.path(to)).unwrap();
    rename("fork/a.rs", "fork/b.rs");
    fork.round_trip(&["--layer", "high"]);
    rename("fork/low.rs", "fork/a.rs");
    fork.round_trip(&[]);
    assert_eq!(fork.text("patches/high/a.rs"), "one();\ntwo();\n");
}

#[test]
fn a_marker_is_suggested_for_changed_lines_and_not_for_an_added_file() {
    let settings = format!("layers = [\"patches/low\", \"patches/high\"]\n{MARKERS}");
    let fork = Fixture::bootstrapped(&settings, &[("a.rs", "old\n")]);
    fork.write("fork/new.rs", "new\n");
    let said = fork.exits(1, &["extract-patches"]).stderr;
    assert!(
        said.contains("route-no-layer") && !said.contains("marker"),
        "{said}"
    );
    fork.write("fork/a.rs", "changed // Tag: why\n");
    assert!(
        fork.exits(1, &["extract-patches"])
            .stderr
            .contains("`Tag(NAME): why`")
    );
}

#[test]
fn status_lists_an_edit_that_conflicts_with_the_patches_until_it_is_resolved() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "old();\n")]);
    fork.write("fork/a.rs", "mine();\n");
    fork.write("patches/a.rs.patch", "@@ -1 +1 @@\n-old();\n+pulled();\n");
    fork.exits(1, &["bootstrap", "--conflicts"]);
    assert_eq!(fork.json(0, &["status"])["conflicts"][0], "a.rs");
    fork.write("fork/a.rs", "both();\n");
    assert!(fork.json(0, &["status"])["conflicts"][0].is_null());
}

#[test]
fn a_file_without_a_layer_is_called_added_or_deleted() {
    let layers = "layers = [\"patches/low\", \"patches/high\"]";
    let fork = Fixture::bootstrapped(layers, &[("a.rs", "a();\n"), ("b.rs", "b();\n")]);
    fork.remove("fork/a.rs");
    fork.write("fork/c.rs", "something else\n");
    let said = fork.exits(1, &["extract-patches"]).stderr;
    for (verb, file) in [("delete", "a.rs"), ("add", "c.rs")] {
        let expected = format!("should {verb} this file\n--> fork/{file}");
        assert!(said.contains(&expected), "{said}");
    }
}
