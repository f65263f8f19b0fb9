//! The merge driver, as git runs it.

use crate::common::{Fixture, Output, numbered, output_of};
use crate::{PATCH, TWO_LAYERS, extract, patched};

/// Commits `fork` with the driver installed, in a repository that starts one folder above it.
pub fn share(fork: &Fixture) {
    fork.git(&["init", "-qb", "main", ".."]);
    fork.ok(&["merge-driver", "--install"]);
    commit(fork);
}

fn commit(fork: &Fixture) {
    fork.git(&["add", "-A"]);
    fork.git(&["commit", "-qm", "work"]);
}

/// Makes the branches `theirs` and `ours` from `main`, and stays on `ours`.
pub fn diverge(fork: &Fixture, ours: impl Fn(), theirs: impl Fn()) {
    for (branch, work) in [("theirs", &theirs as &dyn Fn()), ("ours", &ours)] {
        fork.git(&["checkout", "-qb", branch, "main"]);
        fork.ok(&["bootstrap"]);
        work();
        commit(fork);
    }
}

fn diverged(base: &[(&str, &str)], ours: (&str, &str), theirs: (&str, &str)) -> Fixture {
    let fork = patched(base);
    share(&fork);
    diverge(
        &fork,
        || extract(&fork, "patches", &[ours]),
        || extract(&fork, "patches", &[theirs]),
    );
    fork
}

#[track_caller]
pub fn conflicting_merge(fork: &Fixture) -> Output {
    let output = output_of(fork.tool("git").args(["merge", "theirs"]));
    assert_eq!(output.status, 1, "{output:?}");
    output
}

/// Requires patches that pass every check, and gives the tree's file.
#[track_caller]
pub fn settled(fork: &Fixture, file: &str) -> String {
    assert!(fork.diagnostics(0, &["bootstrap"]).is_empty());
    fork.ok(&["verify", "--strict"]);
    fork.text(&format!("fork/{file}"))
}

#[test]
fn merge_rebase_and_cherry_pick_combine_neighbouring_changes() {
    for command in ["merge", "rebase", "cherry-pick"] {
        let fork = diverged(
            &[("n5();", "five();")],
            ("n20();", "ours();\nmore();"),
            ("n21();", "theirs();"),
        );
        fork.git(&[command, "theirs"]);
        let expected = numbered(40)
            .replace("n5();", "five();")
            .replace("n20();\nn21();", "ours();\nmore();\ntheirs();");
        assert_eq!(settled(&fork, "a.rs"), expected);
    }
}

#[test]
fn both_branches_add_the_patch_of_a_file_with_an_awkward_name() {
    let name = "my src/it's $a.rs";
    let fork = Fixture::bootstrapped("", &[(name, numbered(40))]);
    share(&fork);
    let change = |old, new| {
        fork.edit(&format!("fork/{name}"), old, new);
        fork.ok(&["extract-patches"]);
    };
    diverge(
        &fork,
        || change("n7();", "ours();"),
        || change("n9();", "theirs();"),
    );
    fork.git(&["merge", "theirs"]);
    assert_eq!(
        settled(&fork, name),
        numbered(40)
            .replace("n7();", "ours();")
            .replace("n9();", "theirs();")
    );
}

#[test]
fn a_conflict_is_resolved_in_the_tree() {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", numbered(40))]);
    extract(&fork, "high", &[("n11();", "high();")]);
    share(&fork);
    diverge(
        &fork,
        || extract(&fork, "low", &[("n9();", "ours();")]),
        || extract(&fork, "low", &[("n9();", "theirs();")]),
    );
    assert!(
        conflicting_merge(&fork)
            .stderr
            .contains("patcher bootstrap --conflicts")
    );
    let advice = "`patcher repair` first";
    assert!(fork.exits(1, &["bootstrap"]).stderr.contains(advice));
    for command in ["bootstrap", "verify", "repair"] {
        assert!(
            fork.diagnostics(1, &[command])
                .contains(&"patch-unmerged patches/low/a.rs.patch:8".to_owned())
        );
    }

    let said = fork.exits(1, &["bootstrap", "--conflicts"]).stderr;
    assert!(!said.contains(advice), "{said}");
    fork.exits(1, &["extract-patches"]);
    let conflict = "<<<<<<< ours (patcher merge-driver)\nours();\n||||||| base\nn9();\n=======\ntheirs();\n>>>>>>> theirs\n";
    fork.edit("fork/a.rs", conflict, "both();\n");
    fork.ok(&["extract-patches"]);
    commit(&fork);
    assert!(
        fork.text("patches/low/a.rs.patch")
            .contains("-n9();\n+both();\n n10")
    );
    assert_eq!(
        settled(&fork, "a.rs"),
        numbered(40)
            .replace("n9();", "both();")
            .replace("n11();", "high();")
    );
}

#[test]
fn a_changed_lower_layer_leaves_work_for_repair() {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", numbered(40))]);
    extract(&fork, "high", &[("n20();", "old();")]);
    share(&fork);
    let theirs = || {
        extract(
            &fork,
            "low",
            &[("n2();", "n2();\ntop();"), ("n18();", "low();")],
        );
        extract(&fork, "high", &[("n33();", "theirs();")]);
    };
    diverge(
        &fork,
        || extract(&fork, "high", &[("old();", "ours();")]),
        theirs,
    );
    fork.git(&["merge", "theirs"]);
    fork.ok(&["repair"]);
    let edits = [
        ("n2();", "n2();\ntop();"),
        ("n18();", "low();"),
        ("n20();", "ours();"),
        ("n33();", "theirs();"),
    ];
    assert_eq!(
        settled(&fork, "a.rs"),
        edits
            .iter()
            .fold(numbered(40), |text, (old, new)| text.replace(old, new))
    );
}

#[test]
fn a_rename_a_mode_and_a_description_meet_an_edit() {
    let fork = patched(&[
        ("n5();", "five();"),
        ("n15();", "fifteen();"),
        ("n25();", "twenty_five();"),
    ]);
    share(&fork);
    let theirs = || {
        std::fs::rename(fork.path("fork/a.rs"), fork.path("fork/b.rs")).unwrap();
        fork.ok(&["extract-patches"]);
        fork.edit(
            "patches/b.rs.patch",
            "rename from",
            "old mode 100644\nnew mode 100755\nrename from",
        );
    };
    let ours = || {
        extract(&fork, "patches", &[("n6();", "six();")]);
        fork.write(PATCH, format!("Why.\n{}", fork.text(PATCH)));
    };
    diverge(&fork, ours, theirs);
    fork.git(&["merge", "theirs"]);
    assert!(settled(&fork, "b.rs").contains("five();\nsix();\n") && !fork.has("fork/a.rs"));
    let header =
        "Why.\ndiff --git a/a.rs b/b.rs\nold mode 100644\nnew mode 100755\nrename from a.rs\n";
    assert!(fork.text("patches/b.rs.patch").starts_with(header));
}

#[test]
fn clashing_descriptions_are_both_kept() {
    let fork = patched(&[("n5();", "five();")]);
    let patch = fork.text(PATCH);
    share(&fork);
    diverge(
        &fork,
        || fork.write(PATCH, format!("Ours.\n{patch}")),
        || fork.write(PATCH, format!("Theirs.\n{patch}")),
    );
    fork.git(&["merge", "theirs"]);
    assert_eq!(fork.text(PATCH), format!("Ours.\nTheirs.\n{patch}"));
}

#[test]
fn a_deletion_against_an_edit_is_settled_in_the_tree() {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(40)), ("b.rs", numbered(1))]);
    extract(&fork, "patches", &[("n5();", "five();")]);
    share(&fork);
    let delete = || {
        fork.remove("fork/a.rs");
        fork.ok(&["extract-patches"]);
    };
    diverge(&fork, delete, || {
        extract(&fork, "patches", &[("n9();", "nine();")])
    });
    let deletion = fork.text(PATCH);
    conflicting_merge(&fork);
    fork.exits(1, &["bootstrap", "--conflicts"]);
    let shown = fork.text("fork/a.rs");
    assert!(
        shown.contains("This side deletes this file") && shown.contains("nine();"),
        "{shown}"
    );
    delete();
    assert_eq!(fork.text(PATCH), deletion);
}

#[test]
fn each_branch_undoes_half_of_the_patch() {
    let fork = diverged(
        &[("n5();", "five();"), ("n25();", "other();")],
        ("five();", "n5();"),
        ("other();", "n25();"),
    );
    fork.git(&["merge", "theirs"]);
    assert_eq!(settled(&fork, "a.rs"), numbered(40));
}

#[test]
fn a_mod_and_a_file_added_by_a_patch() {
    let fork = patched(&[]);
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\n",
    );
    fork.ok(&["bootstrap"]);
    fork.write("fork/x.patch", "one\r\ntwo\r\n");
    extract(&fork, "extra", &[("n5();", "five();")]);
    share(&fork);
    let change = |code, (old, new)| {
        fork.edit("fork/x.patch", old, new);
        extract(&fork, "extra", &[code]);
    };
    diverge(
        &fork,
        || change(("n6();", "six();"), ("one", "1")),
        || change(("n7();", "seven();"), ("two", "2")),
    );
    fork.git(&["merge", "theirs"]);
    fork.ok(&["bootstrap"]);
    assert!(
        fork.text("fork/a.rs")
            .contains("five();\nsix();\nseven();\n")
    );
    assert_eq!(fork.text("fork/x.patch"), "1\r\n2\r\n");
    assert_eq!(
        fork.names("mods/extra/patches"),
        ["a.rs.patch", "x.patch.patch"]
    );
}

#[test]
fn an_undone_edit_stays_undone_although_the_other_branch_shifted_it() {
    let fork = patched(&[]);
    fork.remove("baseline");
    let hunk = |line: usize, name: &str| {
        format!("@@ -{line},3 +{line},3 @@\n {name}1\n-{name}2\n+new\n {name}3\n")
    };
    fork.write("base", hunk(5, "undone"));
    fork.write("ours", hunk(20, "kept"));
    fork.write("theirs", hunk(55, "undone"));
    assert_eq!(
        fork.json(0, &["merge-driver", "base", "ours", "theirs", PATCH])["merged_as"],
        "code"
    );
    assert_eq!(fork.text("ours"), hunk(20, "kept"));
}

/// A hunk that replaces `old` with `new`, between two lines that are named after `context`.
fn hunk_between(line: usize, context: &str, old: &str, new: &str) -> String {
    format!("@@ -{line},3 +{line},3 @@\n {context}1\n-{old}\n+{new}\n {context}3\n")
}

/// Merges without a baseline, and returns the merged patch.
#[track_caller]
fn merged_without_source(status: i32, [base, ours, theirs]: [&str; 3]) -> String {
    let fork = patched(&[]);
    fork.remove("baseline");
    fork.write("base", base);
    fork.write("ours", ours);
    fork.write("theirs", theirs);
    fork.exits(status, &["merge-driver", "base", "ours", "theirs", PATCH]);
    fork.text("ours")
}

#[test]
fn an_edit_is_recognised_after_all_its_context_has_changed() {
    let base = hunk_between(5, "before", "old", "new");
    let moved = hunk_between(20, "after", "old", "new");

    let other = hunk_between(60, "far", "x", "y");
    assert_eq!(merged_without_source(0, [&base, &moved, &other]), other);

    let reworked = hunk_between(20, "after", "old", "ours");
    assert_eq!(
        merged_without_source(0, [&base, &reworked, &moved]),
        reworked
    );
}

#[test]
fn an_edit_that_both_reworked_conflicts_whatever_its_context() {
    let base = hunk_between(5, "before", "old", "new");
    let ours = hunk_between(20, "here", "old", "ours");
    let theirs = hunk_between(50, "there", "old", "theirs");
    let merged = merged_without_source(1, [&base, &ours, &theirs]);
    assert!(
        merged.contains("+ours\n+||||||| base\n+new\n+=======\n+theirs\n"),
        "{merged}"
    );
}

#[test]
fn a_patch_file_outside_the_layers_is_merged_as_text() {
    for (theirs, is_clean) in [("n9();", true), ("n2();", false)] {
        let fork = patched(&[]);
        fork.write("notes/x.patch", numbered(9));
        share(&fork);
        diverge(
            &fork,
            || fork.edit("notes/x.patch", "n2();", "ours"),
            || fork.edit("notes/x.patch", theirs, "theirs"),
        );
        assert_eq!(
            output_of(fork.tool("git").args(["merge", "theirs"])).status == 0,
            is_clean
        );
        let both = if is_clean {
            "ours"
        } else {
            "<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs"
        };
        assert_eq!(
            fork.text("notes/x.patch"),
            numbered(9).replace("n2();", both).replace(theirs, "theirs")
        );
    }
}

#[test]
fn without_the_driver_git_merges_as_ever() {
    let fork = diverged(
        &[("n5();", "five();")],
        ("n20();", "ours();"),
        ("n21();", "theirs();"),
    );
    fork.git(&["config", "--remove-section", "merge.patcher"]);
    conflicting_merge(&fork);
    assert!(fork.text(PATCH).contains("\n<<<<<<< HEAD\n"));
}

#[test]
fn installing_needs_a_repository_and_can_be_repeated() {
    let fork = patched(&[]);
    assert!(
        fork.exits(2, &["merge-driver", "--install"])
            .stderr
            .contains("git init")
    );
    assert!(!fork.has(".gitattributes"));
    fork.write(".gitattributes", "*.png binary");
    share(&fork);
    let config = fork.text("../.git/config");
    fork.ok(&["merge-driver", "--install"]);
    assert_eq!(fork.text("../.git/config"), config);
    assert_eq!(
        fork.text(".gitattributes"),
        "*.png binary\n*.patch merge=patcher\n/patcher.toml merge=patcher\n/patcher.lock merge=patcher\n"
    );
}

#[test]
fn a_patcher_that_is_not_on_the_path_is_named_in_full() {
    let fork = diverged(&[], ("n20();", "ours();"), ("n21();", "theirs();"));
    assert_eq!(
        output_of(
            fork.command(&["merge-driver", "--install"]).env(
                "PATH",
                std::env::join_paths(
                    std::env::split_paths(&std::env::var_os("PATH").unwrap())
                        .filter(|folder| !folder.join("patcher").exists())
                )
                .unwrap()
            )
        )
        .status,
        0
    );
    assert!(
        fork.git(&["config", "merge.patcher.driver"])
            .starts_with('\'')
    );
    fork.git(&["merge", "theirs"]);
    assert!(settled(&fork, "a.rs").contains("ours();\ntheirs();\n"));
}
