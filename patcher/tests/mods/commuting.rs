//! Mods that know nothing of each other, in one file.

use crate::common::{Fixture, MARKERS, numbered};
use crate::{changed, declare, fork, hunk, inserting, messages, replacing};

#[test]
fn neighbouring_lines_combine() {
    let fork = fork();
    replacing(&fork, "tin", 8, "");
    replacing(&fork, "fog", 9, "");
    inserting(&fork, "ash", 8, "");
    assert!(fork.diagnostics(0, &["bootstrap"]).is_empty());
    assert_eq!(
        fork.text("fork/a.rs"),
        changed(&[("n8();", "tin();\nash();"), ("n9(", "fog(")])
    );
}

#[test]
fn insertions_at_one_place_stand_in_name_order() {
    let fork = fork();
    declare(&fork, "zinc", "");
    inserting(&fork, "tin", 8, "");
    inserting(&fork, "fog", 8, "");
    // Its dependency has it applied last.
    inserting(&fork, "ash", 8, "[dependencies]\nzinc = \"1\"");
    fork.ok(&["bootstrap"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        changed(&[("n8();", "n8();\nash();\nfog();\ntin();")])
    );
}

#[test]
fn an_edit_goes_to_its_mod_and_ties_it_to_no_other() {
    let fork = fork();
    replacing(&fork, "fog", 8, "");
    replacing(&fork, "tin", 9, "");
    fork.ok(&["bootstrap"]);
    let fog = fork.files("mods/fog");
    fork.edit("fork/a.rs", "tin(", "more_tin(");
    fork.round_trip(&[]);
    assert!(!fork.text("mods/tin/patches/a.rs.patch").contains("fog"));
    assert_eq!(fork.files("mods/fog"), fog);
    assert!(fork.names("patches").is_empty());
    fork.fresh(&["--without", "fog"]);
    assert_eq!(fork.text("fork/a.rs"), changed(&[("n9(", "more_tin(")]));
}

#[test]
fn an_edit_that_would_tie_two_mods_is_refused() {
    let fork = Fixture::new(MARKERS, &[("a.rs", numbered(40))]);
    declare(&fork, "tin", "");
    declare(&fork, "fog", "");
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "n8();", "fog(); // Tag(fog): mist");
    fork.round_trip(&[]);
    let before = fork.files("mods");
    fork.edit("fork/a.rs", "fog(); // Tag(fog)", "tin(); // Tag(tin)");
    let said = messages(&fork, 1, &["extract-patches"]);
    assert!(
        said[0].contains("`tin`") && said[0].contains("`fog`, and `tin` does not depend on it"),
        "{said:?}"
    );
    assert_eq!(fork.files("mods"), before);
}

#[test]
fn a_change_of_the_fork_refits_enabled_and_disabled_mods() {
    let fork = fork();
    replacing(&fork, "fog", 8, "enabled = false");
    replacing(&fork, "tin", 10, "");
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "n1();", "top();\nn1();");
    fork.edit("fork/a.rs", "n7(", "ours(");
    fork.round_trip(&[]);
    assert!(
        fork.diagnostics(0, &["bootstrap", "--with", "fog"])
            .is_empty()
    );
    let expected = changed(&[
        ("n1();", "top();\nn1();"),
        ("n7(", "ours("),
        ("n8(", "fog("),
        ("n10(", "tin("),
    ]);
    assert_eq!(fork.text("fork/a.rs"), expected);
}

#[test]
fn a_disabled_mod_that_cannot_be_refitted_is_warned_of_and_left_alone() {
    let fork = fork();
    replacing(&fork, "fog", 8, "enabled = false");
    fork.ok(&["bootstrap"]);
    let before = fork.files("mods");
    fork.edit("fork/a.rs", "n8(", "ours(");
    let said = messages(&fork, 0, &["extract-patches"]);
    assert!(
        said.len() == 1 && said[0].starts_with("mod-unfit: the disabled mod `fog`"),
        "{said:?}"
    );
    assert_eq!(fork.files("mods"), before);
    fork.exits(1, &["bootstrap", "--with", "fog"]);
}

#[test]
fn a_clash_names_both_mods_and_shows_the_line() {
    let fork = fork();
    replacing(&fork, "fog", 8, "");
    replacing(&fork, "tin", 8, "");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["mod-clash fork/a.rs:8"]
    );
    let said = fork.exits(1, &["bootstrap"]).stderr;
    assert!(
        said.contains("`fog` and `tin`") && said.contains("n8();"),
        "{said}"
    );
    assert!(!fork.has("fork"));
    fork.ok(&["bootstrap", "--without", "fog"]);
}

#[test]
fn every_pair_that_clashes_is_reported() {
    let fork = fork();
    for name in ["ash", "fog", "tin"] {
        replacing(&fork, name, 8, "");
    }
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["mod-clash fork/a.rs:8"; 3]
    );
}

#[test]
fn an_insertion_among_lines_that_another_mod_removes_clashes() {
    let fork = fork();
    inserting(&fork, "tin", 8, "");
    declare(&fork, "fog", "");
    hunk(&fork, "fog", 7, " n7();\n-n8();\n-n9();\n n10();\n");
    assert_eq!(
        messages(&fork, 1, &["bootstrap"]),
        ["mod-clash: the mods `tin` and `fog` change the same lines of `a.rs`"]
    );
}

#[test]
fn whole_files_clash_too() {
    let deletion = "diff --git a/a.rs b/a.rs\ndeleted file mode 100644\n";
    let cases = [
        [("new.rs", "fog\n"), ("new.rs", "tin\n")],
        [
            ("a.rs.patch", deletion),
            (
                "a.rs.patch",
                "--- a/a.rs\n+++ b/a.rs\n@@ -1,2 +1,2 @@\n-n1();\n+tin();\n n2();\n",
            ),
        ],
        [("a.rs", "\0fog"), ("a.rs", "\0tin")],
    ];
    for files in cases {
        let fork = fork();
        for (name, (file, content)) in ["fog", "tin"].into_iter().zip(files) {
            declare(&fork, name, "");
            fork.write(&format!("mods/{name}/patches/{file}"), content);
        }
        let said = messages(&fork, 1, &["bootstrap"]);
        assert!(
            said.iter()
                .all(|said| said.starts_with("mod-clash: the mods `fog` and `tin`")),
            "{said:?}"
        );
    }
}

#[test]
fn a_mod_follows_a_file_that_another_moves() {
    let fork = fork();
    replacing(&fork, "tin", 8, "");
    declare(&fork, "fog", "");
    fork.write(
        "mods/fog/patches/b.rs.patch",
        "diff --git a/a.rs b/b.rs\nrename from a.rs\nrename to b.rs\n",
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.names("fork"), ["b.rs"]);
    assert_eq!(fork.text("fork/b.rs"), changed(&[("n8(", "tin(")]));
}

#[test]
fn what_goes_to_one_mod_never_unfits_a_disabled_one() {
    let edits: [fn(&Fixture); 3] = [
        |fork| fork.edit("fork/a.rs", "n8(", "sun("),
        |fork| fork.remove("fork/a.rs"),
        |fork| fork.write("fork/new.rs", "sun\n"),
    ];
    for edit in edits {
        let fork = fork();
        fork.write("baseline/other.rs", "");
        replacing(&fork, "fog", 8, "enabled = false");
        fork.write("mods/fog/patches/new.rs", "fog\n");
        declare(&fork, "sun", "");
        fork.ok(&["bootstrap"]);
        let fog = fork.files("mods/fog");
        edit(&fork);
        let warnings = messages(&fork, 0, &["extract-patches", "--layer", "sun"]);
        // The two cannot be applied together, which is all that there is to say.
        assert!(
            warnings
                .iter()
                .all(|warning| warning.starts_with("mod-clash")),
            "{warnings:?}"
        );
        assert_eq!(warnings, messages(&fork, 1, &["verify", "--no-build"]));
        assert_eq!(fork.files("mods/fog"), fog);
        fork.round_trip(&[]);
    }
}
