//! Names that differ only in case. Each test holds on any disk, and is meant for one that ignores case.

use std::fs;

use crate::common::{Fixture, numbered};
use crate::pull;

/// Renames by way of another name, as some disks ignore a rename of case alone.
fn respell(fork: &Fixture, old: &str, new: &str) {
    fs::rename(fork.path(old), fork.path("between")).unwrap();
    fs::rename(fork.path("between"), fork.path(new)).unwrap();
}

/// `Gui` holds an ignored file, in the tree and in the layer, so neither is ever removed.
fn with_lasting_folder() -> Fixture {
    let fork = Fixture::bootstrapped("ignore = ['*~']", &[("Gui/a.rs", numbered(30))]);
    fork.edit("fork/Gui/a.rs", "n5();", "five();");
    fork.ok(&["extract-patches"]);
    fork.write("fork/Gui/a.rs~", "");
    fork.write("patches/Gui/a.rs.patch~", "");
    fork.write("update/GUI/a.rs", numbered(31));
    fork
}

#[track_caller]
fn assert_spelled(fork: &Fixture, folder: &str) {
    assert_eq!(fork.edits(), [""; 0]);
    assert!(fork.names("fork").contains(&format!("{folder}/a.rs")));
    assert!(
        fork.names("patches")
            .contains(&format!("{folder}/a.rs.patch"))
    );
}

#[test]
fn a_folder_follows_upstreams_new_spelling_and_an_undo() {
    let fork = with_lasting_folder();
    fork.ok(&["rebase", "--onto", "update"]);
    assert_spelled(&fork, "GUI");
    fork.ok(&["undo"]);
    assert_spelled(&fork, "Gui");
}

#[cfg(debug_assertions)]
#[test]
fn a_respelling_that_fails_or_is_killed_is_taken_back_or_finished() {
    let original = with_lasting_folder();
    for write in 1.. {
        for fault in ["fail", "stop"] {
            let fork = original.copy();
            let mut rebase = fork.command(&["rebase", "--onto", "update"]);
            let status =
                crate::common::output_of(rebase.env("PATCHER_FAULT", format!("{fault}:{write}")))
                    .status;
            fork.ok(&["status"]);
            let is_done = fork.names("baseline") == ["GUI/a.rs"];
            assert_spelled(&fork, if is_done { "GUI" } else { "Gui" });
            if fault == "stop" && status == 0 {
                return;
            }
        }
    }
}

#[test]
fn a_rename_of_case_is_undone_and_redone() {
    let fork = Fixture::bootstrapped("", &[("Sea.rs", numbered(30))]);
    fork.edit("fork/Sea.rs", "n5();", "five();");
    fork.ok(&["extract-patches"]);
    respell(&fork, "fork/Sea.rs", "fork/sea.rs");
    for (command, patch) in [
        ("extract-patches", "sea.rs.patch"),
        ("undo", "Sea.rs.patch"),
        ("redo", "sea.rs.patch"),
    ] {
        fork.ok(&[command]);
        assert_eq!(fork.names("patches"), [patch]);
    }
}

#[test]
fn one_layer_cannot_need_both_spellings_of_a_folder() {
    let baseline = [("Gui/a.rs", "a\n"), ("b.rs", "b\n")];
    let deleted = |layers: &str, layer: &str| {
        let fork = Fixture::bootstrapped(&format!("layers = {layers}"), &baseline);
        fork.remove("fork/Gui");
        fork.ok(&["extract-patches", "--layer", "low"]);
        fork.write("fork/GUI/new.rs", "ours\n");
        let status = i32::from(fork.ignores_case() && layer == "low");
        let said = fork.diagnostics(status, &["extract-patches", "--layer", layer]);
        (fork, said)
    };
    assert_eq!(
        deleted("['low']", "low").1,
        ["unportable-name low/Gui/a.rs.patch"]
    );

    let (fork, said) = deleted("['low', 'high']", "high");
    assert_eq!(said, [""; 0]);
    fork.exits(
        fork.ignores_case().into(),
        &["layer", "squash", "high", "--into", "low"],
    );
    fork.fresh(&[]);
    assert_eq!(fork.names("fork"), ["GUI/new.rs", "b.rs"]);
}

#[test]
fn a_pull_does_not_take_back_the_users_new_spelling() {
    let fork = Fixture::bootstrapped("", &[("Gui/a.rs", numbered(9))]);
    fork.write("patches/other.rs", "other\n");
    fork.ok(&["bootstrap"]);
    respell(&fork, "fork/Gui", "fork/GUI");
    pull(&fork, |teammate| {
        teammate.write("fork/Gui/theirs.rs", "theirs\n")
    });
    fork.exits(fork.ignores_case().into(), &["bootstrap"]);
    assert!(fork.names("fork").contains(&"GUI/a.rs".to_owned()));
}
