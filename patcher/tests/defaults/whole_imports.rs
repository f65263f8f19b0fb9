//! An import or an installed mod has all that its source means, and nothing else.

use crate::common::Fixture;
use crate::common::act;
use crate::{NOTHING, closed};

const TEXT: &str = "one\ntwo\nthree\n";
const IMPORT: [&str; 3] = ["import", "mailbox", "../in.patch"];

#[test]
fn a_diff_against_a_dot_orig_copy_is_imported() {
    let fork = closed(&[("a.txt", TEXT)], &[]);
    fork.write(
        "../in.patch",
        "--- a/a.txt.orig\n+++ b/a.txt\n@@ -2 +2 @@\n-two\n+TWO\n",
    );
    assert_eq!(fork.diagnostics(0, &IMPORT), NOTHING);
    assert_eq!(fork.text("fork/a.txt"), "one\nTWO\nthree\n");
}

#[test]
fn a_diff_in_a_commit_message_stays_in_the_notes_also_through_an_export() {
    let quoted =
        "diff --git a/b.txt b/b.txt\n--- a/b.txt\n+++ b/b.txt\n@@ -1 +1,2 @@\n tick();\n+sleep(1);";
    let files = [("a.txt", TEXT), ("b.txt", "tick();\n")];
    for (quote, option) in [
        (quoted.to_owned(), "--stat"),
        (format!("```\n{quoted}\n```"), "--no-stat"),
    ] {
        let fork = closed(&files, &[]);
        let repository = fork.beside("repository");
        files
            .iter()
            .for_each(|(name, text)| repository.write(name, text));
        repository.commit("start");
        repository.edit("a.txt", "two", "TWO");
        repository.commit(&format!(
            "Mend a race\n\nTo see it:\n\n{quote}\n\nThen wait."
        ));
        fork.write(
            "../in.patch",
            repository.git(&["format-patch", "-1", "--stdout", option]) + "\n",
        );
        fork.ok(&IMPORT);
        assert_eq!(
            fork.names("patches/mend-a-race"),
            ["a.txt.patch", "layer.toml"]
        );
        assert!(
            fork.text("patches/mend-a-race/layer.toml")
                .contains("Then wait.")
        );

        fork.ok(&["export", "mailbox", "../mail"]);
        let again = closed(&files, &[]);
        again.ok(&["import", "mailbox", fork.path("../mail").to_str().unwrap()]);
        assert_eq!(again.files("fork"), fork.files("fork"));
    }
}

#[test]
fn a_patch_that_mends_line_ends_needs_its_file_to_be_exact() {
    let fork = closed(&[("build.sh", "#!/bin/sh\r\necho ok\r\n")], &[]);
    fork.write("../in.patch", "--- a/build.sh\n+++ b/build.sh\n@@ -1,2 +1,2 @@\n-#!/bin/sh\r\n-echo ok\r\n+#!/bin/sh\n+echo fine\n");
    assert_eq!(
        fork.diagnostics(1, &IMPORT),
        ["import-incomplete ../in.patch:1"]
    );
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml") + "[text]\nexact = [\"build.sh\"]\n",
    );
    fork.ok(&IMPORT);
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/build.sh"), "#!/bin/sh\necho fine\n");
}

#[test]
fn a_mod_is_installed_and_reviewed_whatever_the_fork_ignores() {
    let fork = Fixture::bootstrapped("ignore = [\"target/\"]", &[("a.txt", TEXT)]);
    fork.commit("start");
    fork.write("../m/mod.toml", "name = \"m\"\nversion = \"1.0.0\"\n");
    for name in [
        "data/A.class",
        "data/target/dummy.toml",
        "target/debug/m",
        "data/dummy.toml~",
    ] {
        fork.write(&format!("../m/{name}"), "health = 3\n");
    }
    fork.ok(&["mod", "add", "../m"]);
    assert_eq!(
        fork.names("mods/m"),
        ["data/A.class", "data/target/dummy.toml", "mod.toml"]
    );
    assert!(fork.ok(&["review"]).stdout.contains("+health = 3"));
    fork.write("mods/m/target/hidden.rs~", "backdoor();\n");
    fork.commit("install");
    for sides in [&["HEAD~1"][..], &["HEAD~1", "HEAD"]] {
        assert!(
            fork.ok(&[&["review"], sides].concat())
                .stdout
                .contains("+backdoor();")
        );
    }
}

#[test]
fn verify_builds_with_all_files_of_a_mod_whatever_the_fork_ignores() {
    let build = act("lacks ../mods/m/data/target/dummy.toml; exit 1\nhas ../mods/m/target; exit 1");
    let settings = format!("ignore = ['data/', 'target/']\n[checks]\nbuild = {build}");
    let fork = Fixture::bootstrapped(&settings, &[("a.txt", TEXT)]);
    fork.write("mods/m/mod.toml", "name = \"m\"\nversion = \"1.0.0\"\n");
    fork.write("mods/m/data/target/dummy.toml", "health = 3\n");
    fork.write("mods/m/target/debug/m", "built\n");
    fork.ok(&["verify"]);
}
