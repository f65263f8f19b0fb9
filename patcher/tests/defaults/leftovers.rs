//! Which new files of the tree are source.

use serde_json::json;

use crate::common::{Fixture, numbered};
use crate::{closed, other_lines};

fn gradle_game() -> Fixture {
    let files = [
        ("A.java", numbered(40)),
        ("res/b.txt", other_lines()),
        ("kept.gen", "tracked\n".to_owned()),
        ("build.gradle", "plugins {}\n".to_owned()),
        (".gitignore", "*.gen\nlogs/\n".to_owned()),
    ];
    Fixture::bootstrapped("", &files)
}

#[test]
fn leftovers_are_named_and_neither_extracted_nor_removed() {
    let fork = gradle_game();
    let leftovers = [
        ".A.java.swp",
        ".env",
        "build/libs/game.jar",
        "logs/a",
        "logs/b",
        "x.gen",
    ];
    for name in leftovers.iter().chain(&["tools/build/run.sh"]) {
        fork.write(&format!("fork/{name}"), "new\n");
    }
    fork.write("fork/kept.gen", "edited\n");
    assert_eq!(fork.edits(), ["kept.gen", "tools/build/run.sh"]);
    assert_eq!(
        fork.json(0, &["extract-patches"])["left_out"],
        json!(leftovers)
    );
    assert_eq!(
        fork.names("patches"),
        ["kept.gen.patch", "tools/build/run.sh"]
    );

    let before = fork.files("fork");
    fork.ok(&["bootstrap", "--force"]);
    assert!(
        fork.ok(&["extract-patches"])
            .stdout
            .contains("build/libs/game.jar, logs/ (2 files), x.gen.")
    );
    assert_eq!(fork.files("fork"), before);
}

#[test]
fn naming_a_leftover_or_its_folder_takes_it_for_good() {
    let fork = gradle_game();
    for name in ["res/x.gen", "res/y.gen", "logs/a", "logs/b"] {
        fork.write(&format!("fork/{name}"), name);
    }
    fork.ok(&["extract-patches", "fork/res", "fork/res/x.gen", "fork/logs"]);
    assert_eq!(fork.names("patches"), ["logs/a", "logs/b", "res/x.gen"]);
    fork.remove("fork/res/y.gen");
    fork.write("fork/res/x.gen", "changed\n");
    fork.round_trip(&[]);
}

#[test]
fn a_moved_file_is_source_and_a_builds_copy_of_a_deleted_one_is_not() {
    let fork = gradle_game();
    fork.remove("fork/A.java");
    fork.write("fork/logs/A.java", numbered(40).replace("n5", "five"));
    fork.write("fork/logs/other", "x");
    fork.remove("fork/res/b.txt");
    for copy in [
        "res/b.txt~",
        "build/res/b.txt",
        "build/classes/A.bin",
        "build/game.jar",
    ] {
        fork.write(&format!("fork/{copy}"), other_lines());
    }
    fork.ok(&["extract-patches"]);
    assert_eq!(
        fork.names("patches"),
        ["logs/A.java.patch", "res/b.txt.patch"]
    );
    assert!(
        fork.text("patches/logs/A.java.patch")
            .contains("rename from A.java")
    );
}

#[test]
fn a_patch_may_name_a_leftover_but_does_not_overwrite_one() {
    let fork = gradle_game();
    fork.write(
        "../in.patch",
        "--- /dev/null\n+++ b/x.gen\n@@ -0,0 +1 @@\n+theirs\n",
    );
    fork.write("fork/x.gen", "mine\n");
    assert_eq!(
        fork.diagnostics(1, &["import", "mailbox", "../in.patch"]),
        ["path-in-the-way fork/x.gen"]
    );
    assert_eq!(fork.text("fork/x.gen"), "mine\n");
    fork.remove("fork/x.gen");
    fork.ok(&["import", "mailbox", "../in.patch"]);
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/x.gen"), "theirs\n");
}

#[test]
fn a_copy_of_the_tree_brings_no_leftover_in() {
    let fork = closed(
        &[("a.rs", numbered(9)), (".gitignore", "out\n".to_owned())],
        &[],
    );
    fork.ok(&["export", "tree", "../copy"]);
    fork.write("../copy/out/game", "built");
    assert_eq!(
        fork.json(0, &["import", "tree", "../copy"])["left_out"],
        json!(["out/game"])
    );
    assert!(!fork.has("patches"));
}

#[test]
fn a_parents_ignore_holds_for_its_children_at_their_mounts() {
    let parent = Fixture::bootstrapped("ignore = [\"/out/\"]", &[("a.rs", "a\n")]);
    let commit = parent.commit("start");
    let child = parent.beside("child");
    child.write(
        "patcher.toml",
        format!(
            "format = 1\n[[baseline]]\nfork = \"../a fork\"\nrev = \"{commit}\"\nmount = \"lib\"\n"
        ),
    );
    child.ok(&["bootstrap"]);
    let grandchild = parent.beside("grandchild");
    grandchild.ok(&["init", "--fork", "../child"]);
    grandchild.ok(&["bootstrap"]);
    for fork in [child, grandchild] {
        fork.write("fork/lib/out/game.jar", "built");
        fork.write("fork/out/ours.rs", "ours\n");
        assert_eq!(fork.edits(), ["out/ours.rs"]);
    }
}
