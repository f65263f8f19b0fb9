//! What holds for every command that writes: it is guarded, and `verify` accepts the result or the command says why not.

use serde_json::json;

use crate::common::{Fixture, MARKERS, numbered};
use crate::{simple, two_layers};

const TWO_LAYERS: &str = "layers = [\"patches/low\", \"patches/high\"]\n";

#[test]
fn every_writer_is_refused_during_a_rebase() {
    let fork = two_layers("");
    fork.ok(&["mod", "new", "extra", "--patch"]);
    fork.write("other/mod.toml", "name = \"other\"\nversion = \"1.0.0\"\n");
    fork.ok(&["export", "mailbox", "mail"]);
    fork.write("next/a.rs", numbered(30).replace("n10", "theirs"));
    fork.exits(1, &["rebase", "--onto", "next"]);
    let before = fork.everything();
    let writers = "bootstrap;extract-patches;lock;repair;rebase;layer new x;layer rename low x;layer move low;layer squash high;\
        layer remove high --force;mod new x;mod disable extra;mod enable extra;mod add other;import tree next;\
        import mailbox mail;restore --baseline fork";
    for writer in writers.split(';') {
        assert_eq!(
            fork.diagnostics(1, &writer.split(' ').collect::<Vec<_>>()),
            ["rebase-under-way"],
            "{writer}"
        );
    }
    assert_eq!(fork.everything(), before);
}

#[test]
fn a_tree_that_is_all_but_gone_needs_force() {
    let files: Vec<_> = (0..30)
        .map(|number| (format!("f{number}.rs"), format!("{number}\n")))
        .collect();
    let fork = Fixture::bootstrapped(
        "",
        &files
            .iter()
            .map(|(name, text)| (name.as_str(), text))
            .collect::<Vec<_>>(),
    );
    fork.write("fork/f1.rs", "ours\n");
    fork.ok(&["extract-patches"]);

    let moved = fork.copy();
    std::fs::rename(moved.path("fork"), moved.path("src")).unwrap();
    std::fs::create_dir(moved.path("fork")).unwrap();
    std::fs::rename(moved.path("src"), moved.path("fork/src")).unwrap();
    moved.round_trip(&[]);

    for stray in ["notes.txt", "f2.rs"] {
        fork.remove("fork");
        fork.write(&format!("fork/{stray}"), "2\n");
        assert_eq!(
            fork.diagnostics(1, &["extract-patches"]),
            ["mass-deletion fork"]
        );
    }
    assert_eq!(fork.names("patches"), ["f1.rs.patch"]);
    fork.round_trip(&["--force"]);
}

#[test]
fn what_an_option_changes_in_the_tree_is_named_and_can_be_undone() {
    let fork = Fixture::bootstrapped("", &[("a.c", "if (a)\n    b();\nc();\n")]);
    let indented = "if (a)\n    b();\n    c();\n";
    fork.write("fork/a.c", indented);
    let said = fork.ok(&["extract-patches", "--drop-whitespace"]).stdout;
    assert!(
        said.contains("in the tree: a.c. `patcher undo`") && !said.contains("already"),
        "{said}"
    );
    fork.ok(&["undo"]);
    assert_eq!(
        (fork.text("fork/a.c"), fork.edits()),
        (indented.to_owned(), vec!["a.c".to_owned()])
    );
}

#[test]
fn an_extract_after_upto_leaves_the_layers_above_marked() {
    let fork = Fixture::bootstrapped(
        &format!("{TWO_LAYERS}{MARKERS}"),
        &[("a.cs", "if (x)\n{\n    Run();\n}\n")],
    );
    fork.write("fork/a.cs", "if (y)\n{\n    Run(y); // Tag: y\n}\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.edit("fork/a.cs", "{\n", "{\n    Log(); // Tag: log\n");
    let refusal = &fork.json(1, &["extract-patches", "--layer", "low"])["diagnostics"][0];
    assert!(
        refusal["notes"]
            .to_string()
            .contains("layer `high`, which the tree was generated without"),
        "{refusal}"
    );
    fork.ok(&["verify", "--no-build"]);
}

#[test]
fn an_extract_after_upto_puts_no_file_in_the_way_of_the_layers_above() {
    let fork = simple(TWO_LAYERS);
    fork.write("fork/new/inside.rs", "high\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.write("fork/new", "low\n");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches", "--layer", "low"]),
        ["file-and-folder fork/new"]
    );
}

#[test]
fn a_file_of_ours_that_upstream_takes_over_is_stored_against_that() {
    let fork = simple("");
    let ours = numbered(20).replace('n', "own");
    fork.write("fork/ours.rs", &ours);
    fork.ok(&["extract-patches"]);
    fork.write("next/a.rs", numbered(30));
    fork.write("next/theirs.rs", format!("upstream();\n{ours}"));
    assert_eq!(
        fork.diagnostics(0, &["rebase", "--onto", "next"]),
        ["vanilla-leak patches/ours.rs.patch"]
    );
    assert_eq!(
        (fork.names("patches"), fork.text("fork/ours.rs")),
        (vec!["ours.rs.patch".to_owned()], ours)
    );
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_mod_that_does_not_fit_is_installed_with_a_warning() {
    let fork = simple("");
    fork.write(
        "other/mod.toml",
        "name = \"other\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.write(
        "other/patches/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-missing();\n+ours();\n",
    );
    let warnings = fork.diagnostics(0, &["mod", "add", "other"]);
    assert_eq!(
        (warnings.len(), &warnings),
        (1, &fork.diagnostics(1, &["verify", "--no-build"]))
    );
}

#[test]
fn the_copy_of_a_revision_that_a_killed_command_left_is_removed() {
    let fork = simple("");
    fork.write(".patcher/revision-1-0/files/a.rs", "left\n");
    fork.write(".patcher/revision-1-0/in-use", "");
    assert_eq!(fork.json(0, &["status"])["edits"], json!([]));
    assert!(!fork.has(".patcher/revision-1-0"));
}
