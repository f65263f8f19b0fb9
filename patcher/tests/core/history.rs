//! `history`, `undo` and `redo`.

use serde_json::json;

use crate::common::{Fixture, numbered};
use crate::{pull, simple, two_layers};

fn commands(fork: &Fixture) -> Vec<String> {
    let history = fork.json(0, &["history"]);
    history["operations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["command"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_history_lists_what_changed_something() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n5", "five");
    fork.ok(&["-C", ".", "extract-patches", "--json"]);
    for idle in ["status", "bootstrap", "extract-patches", "repair", "lock"] {
        fork.ok(&[idle]);
    }
    fork.ok(&["layer", "new", "top", "--summary", "two words"]);
    fork.ok(&["undo"]);
    assert_eq!(
        commands(&fork),
        [
            "undo",
            "layer new top --summary \"two words\"",
            "extract-patches",
            "bootstrap"
        ]
    );
    let operations = &fork.json(0, &["history"])["operations"];
    assert_eq!(
        (&operations[0]["of"], &operations[1]["undone"]),
        (&json!(3), &json!(true))
    );
    assert_eq!(operations[2]["files"], json!(["patches/a.rs.patch"]));
}

#[test]
fn undo_goes_back_to_before_the_fork_and_redo_returns() {
    let fork = Fixture::empty();
    fork.write("baseline/a.rs", "a\n");
    let start = fork.everything();
    fork.ok(&["init", "--baseline", "baseline"]);
    fork.ok(&["bootstrap"]);
    let end = fork.everything();
    for (command, state) in [("undo", start), ("redo", end)] {
        fork.ok(&[command]);
        fork.ok(&[command]);
        assert_eq!(fork.diagnostics(1, &[command]), ["nothing-to-undo"]);
        assert_eq!(
            (fork.everything(), fork.has("fork")),
            (state, command == "redo")
        );
    }
}

#[test]
fn edits_made_since_are_merged_or_stop_the_undo() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n5", "discarded");
    fork.ok(&["bootstrap", "--force"]);
    fork.edit("fork/a.rs", "n5", "clashing");
    let before = fork.everything();
    assert_eq!(fork.diagnostics(1, &["undo"]), ["undo-blocked fork/a.rs:5"]);
    assert_eq!(fork.everything(), before);

    fork.write("fork/a.rs", numbered(30).replace("n6(", "later("));
    fork.ok(&["undo"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        numbered(30)
            .replace("n5(", "discarded(")
            .replace("n6(", "later(")
    );
    fork.edit("fork/a.rs", "n20", "latest");
    fork.ok(&["redo"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        numbered(30)
            .replace("n6(", "later(")
            .replace("n20", "latest")
    );
}

#[test]
fn a_file_that_undo_would_remove_is_kept_if_it_was_edited() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n5", "mine");
    assert_eq!(fork.diagnostics(1, &["undo"]), ["undo-blocked fork/a.rs"]);
    assert!(fork.has("patcher.lock"));
}

#[test]
fn a_pull_is_never_overwritten() {
    let fork = two_layers("");
    fork.edit("patches/high/a.rs.patch", "high()", "pulled()");
    let before = fork.everything();
    assert_eq!(
        fork.diagnostics(1, &["undo"]),
        ["undo-blocked patches/high/a.rs.patch"]
    );
    assert_eq!(fork.everything(), before);
}

#[test]
fn an_extract_is_not_undone_once_its_edits_are_only_in_the_layers() {
    let fork = two_layers("");
    fork.remove("fork");
    assert_eq!(fork.diagnostics(1, &["undo"]), ["undo-blocked fork/a.rs"]);
    assert!(fork.has("patches/high/a.rs.patch"));
}

#[test]
fn text_that_git_took_from_the_layers_comes_back_as_an_edit() {
    for command in ["extract-patches", "bootstrap"] {
        let fork = simple("");
        fork.edit("fork/a.rs", "n5", "work");
        fork.write("fork/new.rs", "more work\n");
        fork.write("fork/new.png", b"\0work");
        fork.ok(&["extract-patches"]);
        let tree = fork.files("fork");
        fork.remove("patches");
        let said = fork.ok(&[command]).stdout;
        assert!(
            said.contains("Some text was removed from a.rs, new.png, new.rs,")
                && said.contains("run `patcher undo` to get it back")
                && !said.contains("already"),
            "{said}"
        );
        fork.ok(&["undo"]);
        assert_eq!(
            (fork.files("fork"), fork.edits()),
            (tree, ["a.rs", "new.png", "new.rs"].map(String::from).into())
        );
        fork.round_trip(&[]);
    }
}

#[test]
fn text_that_is_still_kept_somewhere_is_not_called_lost() {
    let fork = two_layers("default_layer = \"low\"");
    let lost = |arguments: &[&str]| fork.json(0, arguments)["lost"].clone();
    pull(&fork, |teammate| {
        teammate.edit("fork/a.rs", "n25();", "theirs(); // Tag")
    });
    assert_eq!(lost(&["bootstrap"]), json!([]));
    assert_eq!(lost(&["bootstrap", "--upto", "low"]), json!([]));
    fork.ok(&["bootstrap"]);
    fork.ok(&["layer", "remove", "high", "--force"]);
    assert_eq!(lost(&["bootstrap"]), json!([]));
    fork.ok(&["undo"]);
    assert_eq!(
        (fork.edits().len(), &fork.json(0, &["status"])["behind"]),
        (0, &json!(true))
    );
}

#[test]
fn a_rebase_in_place_is_undone_and_can_be_run_again() {
    let fork = two_layers("");
    fork.write("baseline/a.rs", format!("first();\n{}", numbered(30)));
    let before = fork.everything();
    fork.ok(&["rebase"]);
    let after = fork.everything();
    fork.ok(&["undo"]);
    assert_eq!(fork.everything(), before);
    fork.ok(&["rebase"]);
    assert_eq!(fork.everything(), after);
}

#[test]
fn the_history_holds_no_copy_of_what_can_be_generated() {
    let fork = two_layers("");
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.ok(&["bootstrap"]);
    fork.ok(&["undo"]);
    let kept = fork.files(".patcher/history");
    assert!(
        kept.len() >= 6 && kept.values().all(|content| !content.contains("n30();")),
        "{:?}",
        kept.keys()
    );
}

#[test]
fn the_last_hundred_operations_stay() {
    let fork = simple("");
    fork.ok(&["mod", "new", "extra", "--patch"]);
    for switch in ["disable", "enable"].iter().cycle().take(105) {
        fork.ok(&["mod", switch, "extra"]);
    }
    assert_eq!(commands(&fork).len(), 100);
    (0..100).for_each(|_| drop(fork.ok(&["undo"])));
    assert_eq!(fork.diagnostics(1, &["undo"]), ["nothing-to-undo"]);
}

#[test]
fn a_damaged_history_changes_nothing() {
    let fork = simple("");
    for line in ["n5", "n25"] {
        fork.edit("fork/a.rs", line, "work");
        fork.ok(&["extract-patches"]);
    }
    let before = fork.everything();
    fork.write(".patcher/history/3/0.old", "damaged");
    assert_eq!(
        fork.diagnostics(1, &["undo"]),
        ["undo-blocked patches/a.rs.patch"]
    );
    fork.write(".patcher/history/3/operation", "damaged");
    assert_eq!(
        fork.diagnostics(1, &["undo"]),
        ["history-damaged .patcher/history/3"]
    );
    assert_eq!(
        fork.diagnostics(0, &["history"]),
        ["history-damaged .patcher/history/3"]
    );
    assert_eq!(fork.everything(), before);
}

#[cfg(unix)]
#[test]
fn modes_and_links_come_back() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let fork = simple("");
    let script = fork.path("fork/a.rs");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    symlink("a.rs", fork.path("fork/link")).unwrap();
    fork.ok(&["bootstrap", "--force"]);
    fork.ok(&["undo"]);
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o100,
        0o100
    );
    assert_eq!(
        fork.path("fork/link").read_link().unwrap().to_str(),
        Some("a.rs")
    );
}
