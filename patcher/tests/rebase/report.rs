//! What a rebase settles by rule, and what it tells its user.

use serde_json::json;

use crate::common::Fixture;
use crate::{CONTINUE, ONTO, TWO_LAYERS, assert_settled};

const MILL: &str = "\
import a.Wheel;

class Mill {
    void grind() {
        int num = grain.weigh();
        wheel.turn(1);
        wheel.turn(2);
        wheel.turn(3);
        sacks.fill();
    }

    void stop() {
        wheel.brake(slowly);
    }
}
";

/// A fork in which each layer makes one replacement in `Mill.java`, and a release that makes others.
fn mill(ours: &[(&str, &str, &str)], theirs: &[(&str, &str)]) -> Fixture {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("Mill.java", MILL)]);
    for (layer, old, new) in ours {
        fork.edit("fork/Mill.java", old, new);
        fork.ok(&["extract-patches", "--layer", layer]);
    }
    fork.write("../next/Mill.java", MILL);
    for (old, new) in theirs {
        fork.edit("../next/Mill.java", old, new);
    }
    fork
}

const OUR_IMPORT: (&str, &str, &str) =
    ("high", "import a.Wheel;", "import a.Wheel;\nimport a.Ours;");
const THEIR_IMPORT: (&str, &str) = ("import a.Wheel;", "import a.Wheel;\nimport a.Theirs;");

#[test]
fn what_a_rule_settled_is_listed_with_its_line_in_the_tree() {
    let fork = mill(&[OUR_IMPORT], &[THEIR_IMPORT]);
    assert!(
        mill(&[OUR_IMPORT], &[THEIR_IMPORT])
            .ok(&ONTO)
            .stdout
            .contains("merged  Mill.java:2 (layer high: both sides changed the imports)")
    );
    assert_eq!(
        fork.json(0, &ONTO)["settled"],
        json!([{ "path": "Mill.java", "line": 2, "rule": "imports", "layer": "high" }])
    );
    assert!(
        fork.text("fork/Mill.java")
            .starts_with("import a.Wheel;\nimport a.Theirs;\nimport a.Ours;\n")
    );
    assert_settled(&fork);
}

#[test]
fn a_rule_settles_its_part_of_a_file_in_which_another_layer_has_a_conflict() {
    let fork = mill(
        &[("low", "slowly", "now"), OUR_IMPORT],
        &[THEIR_IMPORT, ("slowly", "gently")],
    );
    assert_eq!(fork.json(1, &ONTO)["settled"][0]["rule"], "imports");
    assert_eq!(
        fork.text("fork/Mill.java").matches("<<<<<<< layer").count(),
        1
    );
    let resolved = MILL
        .replace("slowly", "both")
        .replace("a.Wheel;", "a.Wheel;\nimport a.Theirs;\nimport a.Ours;");
    fork.write("fork/Mill.java", &resolved);
    fork.ok(&CONTINUE);
    assert!(
        fork.text("patches/high/Mill.java.patch")
            .contains("+import a.Ours;")
    );
    assert_settled(&fork);
}

#[test]
fn a_change_and_a_layer_that_upstream_made_needless_are_named() {
    let fork = mill(
        &[("low", "(slowly);", "(now); // Tag: it ran on"), OUR_IMPORT],
        &[("slowly", "now")],
    );
    // Only a marker goes with a change that upstream has made.
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml") + "\n[markers]\ntags = [\"Tag\"]\nlevel = \"warn\"\n",
    );
    assert_eq!(
        fork.json(0, &ONTO)["obsolete"],
        json!([{ "path": null, "line": null, "layer": "low" }, { "path": "Mill.java", "line": 14, "layer": "low" }])
    );
    assert_eq!(fork.names("patches"), ["high/Mill.java.patch"]);
}

#[test]
fn a_local_that_upstream_renumbered_is_a_conflict_at_our_line() {
    let ours = [(
        "low",
        "        sacks.fill();",
        "        sacks.fill();\n        tax(num);",
    )];
    let fork = mill(
        &ours,
        &[(
            "int num = grain.weigh();",
            "int num = grain.count();\n        int num2 = grain.weigh();",
        )],
    );
    assert_eq!(
        fork.diagnostics(1, &ONTO),
        ["rebase-conflict fork/Mill.java:11"]
    );
    assert_eq!(
        mill(&ours, &[("turn(2)", "turn(20)")]).diagnostics(0, &ONTO),
        [""; 0]
    );
}

#[test]
fn a_line_that_upstream_added_close_by_is_a_conflict() {
    let fork = mill(
        &[("low", "turn(1);", "turn(1);\n        wheel.oil(much);")],
        &[("turn(3);", "turn(3);\n        wheel.oil(much);")],
    );
    assert_eq!(
        fork.diagnostics(1, &ONTO),
        ["rebase-conflict fork/Mill.java:7"]
    );
}

#[test]
fn a_merge_of_neighbouring_lines_is_listed() {
    let fork = mill(
        &[("low", "turn(1)", "turn(10)")],
        &[("turn(2)", "turn(20)")],
    );
    assert_eq!(
        fork.json(0, &ONTO)["settled"],
        json!([{ "path": "Mill.java", "line": 6, "rule": "neighbours", "layer": "low" }])
    );
}

#[test]
fn continuing_takes_the_stored_merge_and_refuses_without_it() {
    let fork = mill(
        &[("low", "slowly", "now"), OUR_IMPORT],
        &[THEIR_IMPORT, ("slowly", "gently")],
    );
    fork.exits(1, &ONTO);
    let resolved = MILL
        .replace("slowly", "both")
        .replace("a.Wheel;", "a.Wheel;\nimport a.Theirs;\nimport a.Ours;");
    fork.write("fork/Mill.java", &resolved);
    let [shelf, aside] = [".patcher/rebase/merged", "../aside"].map(|name| fork.path(name));
    std::fs::rename(&shelf, &aside).unwrap();
    assert!(
        fork.exits(1, &CONTINUE)
            .stderr
            .contains("error[rebase-stale]")
    );
    std::fs::rename(&aside, &shelf).unwrap();
    assert_eq!(fork.json(0, &CONTINUE)["settled"][0]["rule"], "imports");
    assert_eq!(fork.text("fork/Mill.java"), resolved);
    assert_settled(&fork);
}

#[test]
fn a_file_that_we_added_follows_only_a_folder_that_moved_whole() {
    let texts = [licensed("A", 0..20), licensed("B", 20..40)];
    for (second, ours) in [("new/B.cs", "new/Ours.cs"), ("old/B.cs", "old/Ours.cs")] {
        let fork = Fixture::bootstrapped("", &[("old/A.cs", &texts[0]), ("old/B.cs", &texts[1])]);
        fork.write("fork/old/Ours.cs", "class Ours {}\n");
        fork.ok(&["extract-patches"]);
        fork.write("../next/new/A.cs", &texts[0]);
        fork.write(&format!("../next/{second}"), &texts[1]);
        fork.ok(&ONTO);
        assert_eq!(fork.names("patches"), [ours]);
        assert_settled(&fork);
    }
}

fn licensed(class: &str, fields: impl Iterator<Item = usize>) -> String {
    let licence: String = (1..=30)
        .map(|clause| format!("// Clause {clause} of the licence.\n"))
        .collect();
    let fields: String = fields
        .map(|number| format!("    int field{number};\n"))
        .collect();
    format!("{licence}using System;\n\nclass {class}\n{{\n{fields}}}\n")
}

#[test]
fn only_a_true_copy_gets_upstreams_changes() {
    let (old, copy, stranger) = (
        licensed("Old", 0..14),
        licensed("Old", 0..15),
        licensed("Ours", 20..24),
    );
    let obsolete = |text: &str| text.replace("using System;\n", "using System;\n[Obsolete]");
    let fork = Fixture::bootstrapped("", &[("Old.cs", &old)]);
    fork.write("fork/Copy.cs", &copy);
    fork.write("fork/Ours.cs", &stranger);
    fork.ok(&["extract-patches"]);
    fork.write("../next/Old.cs", obsolete(&old));
    assert_eq!(
        fork.json(0, &ONTO)["followed"],
        json!({ "Copy.cs": "Old.cs" })
    );
    assert_eq!(
        [fork.text("fork/Copy.cs"), fork.text("fork/Ours.cs")],
        [obsolete(&copy), stranger]
    );
    assert_settled(&fork);
}

#[test]
fn a_shared_licence_does_not_make_a_new_file_the_move_of_a_deleted_one() {
    let fork = Fixture::bootstrapped("", &[("Old.cs", licensed("Old", 0..4))]);
    fork.edit("fork/Old.cs", "using System;", "using System;\nusing Ours;");
    fork.ok(&["extract-patches"]);
    fork.write("../next/New.cs", licensed("New", 20..24));
    let report = fork.json(1, &ONTO);
    assert_eq!(
        [&report["moved"], &report["conflicts"]],
        [&json!({}), &json!(["Old.cs"])]
    );
}

#[test]
fn the_folder_that_gets_the_new_version_is_named() {
    let fork = crate::patched();
    let replaced = "Replaced the files in baseline/ with the new version";
    fork.write("../next/a.rs", crate::with(&[(1, "theirs")]));
    let said = fork.ok(&[&ONTO[..], &["--dry-run"]].concat()).stdout;
    assert!(
        said.contains("would replace the files in baseline/"),
        "{said}"
    );
    assert!(fork.ok(&ONTO).stdout.contains(replaced));

    // A rebase that stops leaves the folder alone until it is finished.
    fork.write("../next/a.rs", crate::with(&[(20, "theirs")]));
    assert!(!fork.exits(1, &ONTO).stdout.contains(replaced));
    fork.ok(&["resolve", "--ours", "fork"]);
    assert!(fork.ok(&CONTINUE).stdout.contains(replaced));

    fork.write("baseline/b.rs", "by hand\n");
    assert!(!fork.ok(&["rebase"]).stdout.contains(replaced));
}
