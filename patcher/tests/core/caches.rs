//! What the patcher remembers between commands never hides a change.

use std::fs;

use serde_json::json;

use crate::common::{Fixture, crlf, numbered};

/// A fork with a patch and a disabled mod, which `status` answers for without reading a file.
fn at_rest() -> Fixture {
    let fork = Fixture::bootstrapped("", &[("src/a.rs", numbered(30)), ("b.rs", numbered(9))]);
    fork.edit("fork/src/a.rs", "n10", "ours");
    fork.ok(&["extract-patches"]);
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.write("mods/extra/patches/extra.rs", "extra\n");
    fork.ok(&["bootstrap"]);
    // That takes until the file system's clock has moved past every file.
    let is_at_rest = |_| fork.run(&["status"]).status == 0 && fork.has(".patcher/rest");
    assert!((0..2000).any(is_at_rest), "the fork is never found at rest");
    fork
}

/// Keeps the file's inode, size and modification time.
fn edit_unseen(fork: &Fixture, name: &str, old: &str, new: &str) {
    let modified = fork.path(name).metadata().unwrap().modified().unwrap();
    fork.edit(name, old, new);
    fs::File::options()
        .write(true)
        .open(fork.path(name))
        .unwrap()
        .set_modified(modified)
        .unwrap();
}

type Change = fn(&Fixture);

#[test]
fn a_fork_at_rest_gets_the_same_answers_without_a_file_being_read() {
    let fork = at_rest();
    let answers = || {
        ["status", "diff", "bootstrap", "extract-patches"].map(|command| fork.json(0, &[command]))
    };
    // A command that read the files would write their digests here again.
    fork.remove(".patcher/scans");
    let quick = answers();
    assert!(!fork.has(".patcher/scans"));
    fork.write(".patcher/rest", "damaged");
    assert_eq!(answers(), quick);
    assert!(fork.has(".patcher/scans"));
}

#[test]
fn every_kind_of_edit_ends_the_rest() {
    let edits: &[(Change, &str, &str)] = &[
        (
            |fork| edit_unseen(fork, "fork/src/a.rs", "n5(", "m5("),
            "src/a.rs",
            "modified",
        ),
        #[cfg(unix)]
        (
            |fork| {
                use std::os::unix::fs::PermissionsExt;
                fs::set_permissions(fork.path("fork/b.rs"), PermissionsExt::from_mode(0o755))
                    .unwrap()
            },
            "b.rs",
            "modified",
        ),
        (
            |fork| fork.write("fork/src/new/c.rs", ""),
            "src/new/c.rs",
            "added",
        ),
        (|fork| fork.remove("fork/b.rs"), "b.rs", "deleted"),
        // A folder's files keep their times when it is renamed.
        (
            |fork| fs::rename(fork.path("fork/src"), fork.path("fork/lib")).unwrap(),
            "lib/a.rs",
            "added",
        ),
    ];
    for (edit, path, kind) in edits {
        let fork = at_rest();
        edit(&fork);
        // The first look must not take the edited fork for one at rest either.
        for _ in 0..3 {
            assert_eq!(
                fork.json(0, &["status"])["edits"][0],
                json!({ "path": path, "kind": kind })
            );
        }
    }
}

#[test]
fn every_kind_of_new_input_ends_the_rest() {
    let changes: [Change; 6] = [
        |fork| edit_unseen(fork, "patches/src/a.rs.patch", "ours", "mine"),
        |fork| fork.write("patches/c.rs", "c\n"),
        |fork| edit_unseen(fork, "baseline/b.rs", "n5", "m5"),
        |fork| fork.edit("mods/extra/mod.toml", "false", "true"),
        |fork| {
            fork.edit(
                "patcher.toml",
                "format = 1",
                "format = 1\nlayers = [\"other\"]",
            )
        },
        |fork| fork.edit("patcher.lock", "format = 1", "format = 0"),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let fork = at_rest();
        change(&fork);
        for _ in 0..3 {
            assert_eq!(fork.json(0, &["status"])["behind"], true, "change {index}");
        }
    }
}

#[test]
fn another_selection_or_a_lost_lock_ends_the_rest() {
    let fork = at_rest();
    fork.ok(&["bootstrap", "--with", "extra"]);
    assert!(fork.has("fork/extra.rs"));

    let fork = at_rest();
    fork.remove("patcher.lock");
    fork.ok(&["bootstrap"]);
    assert!(fork.has("patcher.lock"));
}

/// The lock's verdict on a baseline whose `b.rs` was changed, after `edit` was made to the tree.
fn extract_beside_a_changed_baseline(edit: Change) -> (Fixture, bool) {
    let fork = at_rest();
    edit_unseen(&fork, "baseline/b.rs", "n5", "m5");
    edit(&fork);
    let output = fork.run(&["extract-patches"]);
    assert_eq!(
        output.status == 1,
        output.stderr.contains("baseline-changed"),
        "{output:?}"
    );
    (fork, output.status == 1)
}

#[test]
fn an_extract_sees_a_changed_baseline_wherever_its_answer_depends_on_that() {
    let edits: [Change; 5] = [
        |_| {},
        |fork| fork.edit("fork/b.rs", "n1", "ours"),
        |fork| fork.write("fork/new.rs", "new\n"),
        |fork| fork.remove("fork/src/a.rs"),
        |fork| {
            fork.edit("fork/src/a.rs", "n20", "more");
            fork.write("patches/pulled.rs", "theirs\n");
        },
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        assert!(extract_beside_a_changed_baseline(edit).1, "edit {index}");
    }
}

#[test]
fn an_extract_of_one_file_leaves_the_rest_of_the_baseline_to_the_next_full_look() {
    let (fork, is_refused) =
        extract_beside_a_changed_baseline(|fork| fork.edit("fork/src/a.rs", "n20", "more"));
    assert!(!is_refused && fork.text("patches/src/a.rs.patch").contains("+more"));
    for command in [
        &["bootstrap"][..],
        &["verify", "--no-build"],
        &["extract-patches", "--check"],
    ] {
        assert!(
            fork.exits(1, command).stderr.contains("baseline-changed"),
            "{command:?}"
        );
    }
}

#[test]
fn a_file_in_another_style_is_remembered_only_until_it_is_edited() {
    let fork = at_rest();
    fork.write("fork/b.rs", crlf(&numbered(9)));
    assert!(fork.edits().is_empty() && fork.has(".patcher/restyled"));
    edit_unseen(&fork, "fork/b.rs", "n5", "m5");
    assert_eq!(fork.edits(), ["b.rs"]);
    edit_unseen(&fork, "fork/b.rs", "m5", "n5");
    fork.edit(
        "patcher.toml",
        "[[baseline]]",
        "[text]\nexact = [\"b.rs\"]\n[[baseline]]",
    );
    fork.ok(&["extract-patches"]);
    assert!(fork.text("patches/b.rs.patch").contains("+n5();\r\n"));
}
