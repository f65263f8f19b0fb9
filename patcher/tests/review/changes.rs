use crate::common::crlf;
use crate::{change, outline, two_layers};

#[test]
fn a_change_shows_as_code_in_its_own_layer_and_not_in_those_that_it_shifts() {
    let fork = two_layers();
    change(&fork, "low", "n18();", "n18();\nnew(); // Tag: more");
    assert!(
        fork.git(&["status", "--porcelain"])
            .contains("high/a.rs.patch")
    );
    assert_eq!(
        outline(&fork, &["HEAD"]),
        ["low: modified a.rs", "+new(); // Tag: more"]
    );
    let shown = fork.ok(&["review", "HEAD"]).stdout;
    assert!(
        shown.contains("--- a/a.rs\n+++ b/a.rs\n@@ -16,6 +16,7 @@ more\n n16();\n"),
        "{shown}"
    );
}

#[test]
fn what_changes_patches_but_not_code_shows_nothing() {
    let fork = two_layers();
    fork.edit(
        "patcher.toml",
        "[\"low\", \"high\"]",
        "[\"high\", \"renamed\"]",
    );
    fork.git(&["mv", "low", "renamed"]);
    fork.edit("renamed/a.rs.patch", "-2,7 +2,7", "-7,7 +7,7");
    fork.write("high/a.rs.patch", crlf(&fork.text("high/a.rs.patch")));
    assert_eq!(outline(&fork, &["HEAD"]), [""; 0]);
    assert_eq!(fork.json(0, &["review", "HEAD"])["settings_changed"], true);
}

#[test]
fn lines_go_to_the_layer_that_removes_or_restores_them() {
    let fork = two_layers();
    change(&fork, "high", "five(); // Tag: low", "cinq();");
    change(&fork, "high", "twenty(); // Tag: high", "n20();");
    change(&fork, "low", "n30();\n", "");
    let expected = [
        "low: modified a.rs",
        "-n30();",
        "high: modified a.rs",
        "-five(); // Tag: low",
        "+cinq();",
        "-twenty(); // Tag: high",
        "+n20();",
    ];
    assert_eq!(outline(&fork, &["HEAD"]), expected);
}

#[test]
fn added_deleted_moved_and_binary_files() {
    let fork = two_layers();
    fork.write("fork/new.rs", "new();\n");
    fork.write("fork/logo.png", "\0new");
    fork.write(
        "fork/c.rs",
        fork.text("fork/b.rs").replace("other3(", "three("),
    );
    fork.remove("fork/b.rs");
    fork.ok(&["extract-patches", "--layer", "high"]);
    let middle = fork.commit("files");
    let expected = [
        "high: moved c.rs",
        "-other3();",
        "+three();",
        "high: modified logo.png",
        "high: added new.rs",
        "+new();",
    ];
    assert_eq!(outline(&fork, &["HEAD~", "HEAD"]), expected);
    assert!(
        fork.ok(&["review", "HEAD~"])
            .stdout
            .contains("* b.rs → c.rs (moved, +1 -1)\n--- a/b.rs\n+++ b/c.rs\n")
    );

    fork.remove("fork/c.rs");
    fork.remove("fork/new.rs");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.commit("delete");
    assert_eq!(
        outline(&fork, &[&middle]),
        ["high: deleted c.rs", "high: deleted new.rs", "-new();"]
    );
    assert_eq!(
        outline(&fork, &["HEAD", "HEAD~2"]),
        ["high: added b.rs", "high: modified logo.png"]
    );
}

#[test]
fn a_changed_baseline_is_said_and_not_shown() {
    let fork = two_layers();
    fork.edit("baseline/a.rs", "n35();", "upstream();");
    fork.edit("baseline/b.rs", "other3();", "upstream();");
    fork.write("baseline/d.rs", "upstream();\n");
    fork.ok(&["lock"]);
    fork.edit("low/a.rs.patch", "five", "cinq");
    assert_eq!(
        outline(&fork, &["HEAD"]),
        [
            "low: modified a.rs",
            "-five(); // Tag: low",
            "+cinq(); // Tag: low"
        ]
    );
    let shown = fork.ok(&["review", "HEAD"]).stdout;
    assert!(
        shown.contains("The baseline changed (2 files modified, 1 added, 0 deleted)")
            && !shown.contains("upstream")
    );
}

#[test]
fn three_dots_start_from_the_merge_base() {
    let fork = two_layers();
    fork.git(&["checkout", "-qb", "topic"]);
    fork.write("low/topic.rs", "topic();\n");
    fork.commit("topic");
    fork.git(&["checkout", "-q", "main"]);
    fork.write("low/main.rs", "main();\n");
    fork.commit("main");
    assert_eq!(
        outline(&fork, &["main...topic"]),
        ["low: added topic.rs", "+topic();"]
    );
    assert_eq!(
        outline(&fork, &["topic..."]),
        ["low: added main.rs", "+main();"]
    );
    assert_eq!(outline(&fork, &["main..topic"]).len(), 4);
    assert_eq!(
        fork.diagnostics(2, &["review", "main...topic", "main"]),
        ["usage"]
    );
    assert_eq!(fork.diagnostics(2, &["review", "absent"]), ["bad-revision"]);
}

#[test]
fn a_mod_shows_its_patches_and_its_own_files_even_when_disabled() {
    let fork = two_layers();
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.commit("mod");
    fork.write(
        "mods/extra/patches/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -30 +30 @@\n-n30();\n+modded();\n",
    );
    fork.write("mods/extra/data.txt", "ore\n");
    fork.edit("low/a.rs.patch", "five(); // Tag: low", "cinq();");
    let of_mod = [
        "extra: modified a.rs",
        "-n30();",
        "+modded();",
        "extra: added mods/extra/data.txt",
        "+ore",
    ];
    assert_eq!(outline(&fork, &["HEAD"])[3..], of_mod);
}

#[test]
fn a_broken_patch_is_an_error_on_the_new_side_and_a_warning_on_the_old() {
    let fork = two_layers();
    fork.edit("low/a.rs.patch", " n4", "n4");
    fork.commit("break");
    assert_eq!(
        fork.diagnostics(1, &["review", "HEAD~"]),
        ["patch-no-prefix low/a.rs.patch:7"]
    );
    assert_eq!(
        fork.diagnostics(0, &["review", "HEAD", "HEAD~"]),
        ["patch-no-prefix low/a.rs.patch:7"]
    );
}

/// Text this repetitive has many diffs, and none may lose a line between the layers.
#[test]
fn the_layers_shares_add_up_to_the_trees_difference() {
    crate::common::seeds(1).for_each(review_random_edits);
}

fn review_random_edits(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let word = |random: &mut fastrand::Rng| ["}\n", "\n", "a();\n", "b();\n"][random.usize(..4)];
    let mut lines: Vec<&str> = (0..40).map(|_| word(&mut random)).collect();
    let fork = crate::common::Fixture::bootstrapped(
        "layers = [\"low\", \"high\"]",
        &[("a.rs", lines.concat())],
    );
    for round in 0..12 {
        fork.commit("round");
        let mut expected = lines.clone();
        for _ in 0..3 {
            let at = random.usize(..lines.len() - 2);
            let new: Vec<_> = (0..random.usize(..4)).map(|_| word(&mut random)).collect();
            lines.splice(at..at + random.usize(..3), new);
        }
        fork.write("fork/a.rs", lines.concat());
        fork.ok(&[
            "extract-patches",
            "--default-layer",
            ["low", "high"][round % 2],
        ]);
        let shown: Vec<String> = outline(&fork, &["HEAD"])
            .into_iter()
            .map(|line| line + "\n")
            .collect();
        expected.extend(shown.iter().filter_map(|line| line.strip_prefix('+')));
        let mut actual = lines.clone();
        actual.extend(shown.iter().filter_map(|line| line.strip_prefix('-')));
        expected.sort_unstable();
        actual.sort_unstable();
        assert_eq!(actual, expected, "round {round}");
    }
}
