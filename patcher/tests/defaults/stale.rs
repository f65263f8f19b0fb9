//! A tree, a copy or a mod that is merely older undoes nothing.

use serde_json::json;

use crate::common::{Fixture, numbered, output_of};
use crate::{NOTHING, TWO_LAYERS, change, layers_hold, other_lines};

fn stacked(settings: &str) -> Fixture {
    let files = [("a.rs", numbered(40)), ("b.rs", other_lines())];
    let fork = Fixture::bootstrapped(
        &format!("{TWO_LAYERS}\ndefault_layer = \"high\"\n{settings}"),
        &files,
    );
    change(&fork, "a.rs", "n5();", "low();", &["--layer", "low"]);
    change(&fork, "a.rs", "n25();", "high();", &["--layer", "high"]);
    fork
}

fn git(fork: &Fixture, arguments: &str) {
    fork.git(
        &["-C", "fork"]
            .into_iter()
            .chain(arguments.split(' '))
            .collect::<Vec<_>>(),
    );
}

/// A branch `try` in the tree has one edit, and `main` is checked out.
fn with_an_experiment() -> Fixture {
    let fork = stacked("git_in_tree = true");
    fork.write("patches/high/layer.toml", "date = 2026-01-01\n");
    fork.ok(&["bootstrap"]);
    git(&fork, "switch -qc try");
    fork.edit("fork/a.rs", "n15();", "experiment();");
    git(&fork, "commit -qam try");
    git(&fork, "switch -q main");
    fork
}

#[test]
fn an_older_branch_in_the_tree_gives_its_own_edits_and_no_more() {
    let fork = with_an_experiment();
    change(&fork, "b.rs", "m30();", "later();", &[]);
    change(&fork, "a.rs", "high();", "n25();", &[]);
    git(&fork, "switch -q try");
    // This leaves the tree alone, so it must leave `HEAD` alone too.
    fork.ok(&["layer", "new", "third"]);
    assert_eq!(fork.edits(), ["a.rs"]);
    fork.ok(&["extract-patches"]);
    assert!(
        layers_hold(&fork, "+later();")
            && layers_hold(&fork, "+experiment();")
            && !layers_hold(&fork, "high();")
    );
    assert!(fork.text("fork/b.rs").contains("later();"));
}

#[test]
fn an_older_branch_does_not_bring_back_a_removed_top_layer() {
    let fork = with_an_experiment();
    fork.edit("patcher.toml", "default_layer = \"high\"", "");
    fork.ok(&["layer", "remove", "high", "--force"]);
    fork.ok(&["bootstrap"]);
    git(&fork, "switch -q try");
    fork.ok(&["extract-patches"]);
    assert!(layers_hold(&fork, "+experiment();") && !layers_hold(&fork, "high();"));
}

#[test]
fn aborting_a_git_merge_in_the_tree_does_not_undo_a_pull() {
    let fork = with_an_experiment();
    git(&fork, "merge -q --no-commit --no-ff try");
    fork.edit("patches/low/a.rs.patch", "+low();", "+pulled();");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), ["tree-repository"]);
    git(&fork, "reset -q --hard");
    fork.ok(&["extract-patches"]);
    assert!(layers_hold(&fork, "+pulled();"));
}

#[test]
fn a_branch_with_a_history_of_its_own_is_refused() {
    let fork = stacked("git_in_tree = true");
    git(&fork, "checkout -q --orphan other");
    git(&fork, "commit -qm other");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["tree-repository fork"]
    );
}

#[test]
fn a_tree_that_outlived_its_bookkeeping_reverts_no_update() {
    for (settings, status) in [("git_in_tree = true", 0), ("", 1)] {
        let fork = stacked(settings);
        fork.edit("baseline/b.rs", "m35();", "fix();");
        fork.ok(&["lock"]);
        fork.remove(".patcher");
        fork.edit("fork/a.rs", "n15();", "mine();");
        fork.exits(status, &["extract-patches"]);
        assert!(!layers_hold(&fork, "fix();") && layers_hold(&fork, "mine();") == (status == 0));
    }
}

#[test]
fn a_kill_at_any_write_leaves_the_trees_index_right_after_the_next_command() {
    let start = stacked("git_in_tree = true");
    for write in 1.. {
        let fork = start.copy();
        let killed = output_of(
            fork.command(&["undo"])
                .env("PATCHER_FAULT", format!("stop:{write}")),
        );
        fork.run(&["redo"]);
        fork.ok(&["bootstrap"]);
        assert_eq!(
            fork.git(&["-C", "fork", "status", "--porcelain"]),
            "",
            "write {write}"
        );
        if killed.status == 0 {
            break;
        }
    }
}

#[test]
fn a_file_that_a_power_cut_emptied_is_written_again_and_one_that_you_emptied_is_an_edit() {
    for command in ["extract-patches", "bootstrap"] {
        let fork = stacked("");
        fork.fresh(&[]);
        let (before, time) = (
            fork.everything(),
            fork.path("fork/a.rs")
                .metadata()
                .unwrap()
                .modified()
                .unwrap(),
        );
        std::fs::File::create(fork.path("fork/a.rs"))
            .unwrap()
            .set_modified(time)
            .unwrap();
        assert_eq!(fork.json(0, &["status"])["behind"], true);
        fork.ok(&[command]);
        assert_eq!(fork.everything(), before);
        fork.write("fork/a.rs", "");
        assert_eq!(fork.edits(), ["a.rs"]);
    }
}

#[test]
fn an_exported_copy_is_merged_from_what_it_held() {
    let fork = stacked("");
    fork.ok(&["export", "tree", "../copy"]);
    change(&fork, "a.rs", "low();", "n5();", &[]);
    change(&fork, "b.rs", "m30();", "later();", &[]);
    std::fs::rename(fork.path("../copy"), fork.path("../returned")).unwrap();
    fork.edit("../returned/a.rs", "high();", "theirs();");
    fork.ok(&["import", "tree", "../returned"]);
    assert!(
        layers_hold(&fork, "+theirs();")
            && layers_hold(&fork, "+later();")
            && !layers_hold(&fork, "low();")
    );

    fork.edit("../returned/b.rs", "m30();", "rival();");
    assert_eq!(
        fork.diagnostics(1, &["import", "tree", "../returned"]),
        ["import-undoes ../returned/b.rs:30"]
    );
    fork.ok(&["import", "tree", "../returned", "--force"]);
    assert_eq!(fork.files("fork"), fork.files("../returned"));
}

#[test]
fn a_copy_of_unknown_age_needs_force_to_change_a_layers_lines() {
    const IMPORT: [&str; 3] = ["import", "tree", "../copy"];
    let fork = stacked("");
    fork.ok(&["export", "tree", "../copy"]);
    fork.fresh(&[]);
    fork.edit("../copy/a.rs", "high();", "theirs();");
    // Nothing has changed since the export, which any checkout can tell.
    fork.ok(&IMPORT);

    change(&fork, "a.rs", "theirs();", "a_week_of_work();", &[]);
    assert_eq!(fork.diagnostics(1, &IMPORT), ["import-undoes"]);
    fork.remove("../copy/.patcher-export");
    assert_eq!(fork.diagnostics(1, &IMPORT), ["import-undoes fork/a.rs:25"]);
    fork.write(
        "../copy/a.rs",
        fork.text("fork/a.rs").replace("n35();", "new();"),
    );
    fork.ok(&IMPORT);
}

#[test]
fn an_export_holds_every_layer() {
    for selection in [["--upto", "low"], ["--without", "high"]] {
        let fork = stacked("");
        fork.ok(&[&["bootstrap"], &selection[..]].concat());
        assert_eq!(fork.diagnostics(0, &["export", "tree", "../copy"]), NOTHING);
        assert!(fork.text("../copy/a.rs").contains("high();"));
    }
}

#[test]
fn work_in_a_mods_patches_outlasts_sync_and_update() {
    let fork = stacked("");
    let publish = |version: &str| {
        fork.write(
            "../m/mod.toml",
            format!("name = \"m\"\nversion = \"{version}\"\n"),
        );
        fork.write("../m/patches/m.rs", format!("version({version});\n"));
    };
    publish("1.0.0");
    fork.ok(&["mod", "add", "../m"]);
    publish("1.1.0");
    fork.ok(&["mod", "update"]);
    fork.ok(&["bootstrap"]);
    change(&fork, "m.rs", "version", "my_fix", &[]);
    assert_eq!(
        fork.diagnostics(0, &["mod", "sync"]),
        ["mod-changed-here mods/m"]
    );
    publish("1.2.0");
    assert_eq!(
        fork.diagnostics(1, &["mod", "update"]),
        ["mod-changed-here mods/m"]
    );
    assert!(fork.text("mods/m/patches/m.rs").contains("my_fix"));
    fork.ok(&["mod", "update", "--force"]);
    assert_eq!(fork.text("mods/m/patches/m.rs"), "version(1.2.0);\n");
}

#[test]
fn a_switch_of_branches_loses_no_text_and_a_checkout_of_uncommitted_patches_does() {
    let fork = stacked("");
    fork.commit("start");
    fork.git(&["checkout", "-qb", "feature"]);
    fork.ok(&["layer", "new", "feature"]);
    change(
        &fork,
        "a.rs",
        "n15();",
        "feature();",
        &["--layer", "feature"],
    );
    fork.commit("feature");
    change(&fork, "b.rs", "m5();", "uncommitted();", &[]);
    fork.remove("patches/high/b.rs.patch");
    fork.git(&["checkout", "-q", "main"]);
    assert_eq!(fork.json(0, &["bootstrap"])["lost"], json!(["b.rs"]));
}

#[test]
fn a_file_of_the_game_that_a_pulled_update_removes_or_replaces_is_not_lost_text() {
    let fork = stacked("");
    // As for a closed game, git does not hold the baseline.
    fork.write(".gitignore", "/baseline/\n/fork/\n/.patcher/\n");
    fork.write("baseline/gone.txt", "only\r\nthe game\r\nhad this\r\n");
    fork.write("baseline/gone.png", "\0gone");
    fork.write("baseline/changed.png", "\0old");
    fork.ok(&["rebase"]);
    fork.commit("start");
    let teammate = fork.copy();
    for checkout in [&fork, &teammate] {
        checkout.remove("baseline/gone.txt");
        checkout.remove("baseline/gone.png");
        checkout.write("baseline/changed.png", "\0new");
    }
    fork.ok(&["rebase"]);
    fork.commit("update");
    teammate.git(&["pull", "-q", fork.path(".").to_str().unwrap(), "main"]);
    assert_eq!(teammate.json(0, &["bootstrap"])["lost"], json!([]));
}

#[test]
fn the_advice_of_a_blocked_undo_undoes_and_keeps_the_edit() {
    let fork = stacked("");
    fork.write("../next/a.rs", numbered(40).replace("n15();", "up();"));
    fork.write("../next/b.rs", other_lines());
    fork.ok(&["rebase", "--onto", "../next"]);
    fork.edit("fork/a.rs", "up();", "mine();");
    assert!(
        fork.exits(1, &["undo"])
            .stderr
            .contains("`patcher undo --force`")
    );
    let saved = fork.json(0, &["undo", "--force"])["saved"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(fork.text(&format!("{saved}/a.rs")).contains("mine();"));
    assert_eq!(
        (fork.text("baseline/a.rs"), fork.edits()),
        (numbered(40), Vec::new())
    );
    fork.ok(&["redo"]);
    assert!(fork.text("fork/a.rs").contains("mine();"));
}

#[test]
fn an_edit_of_a_file_that_a_left_out_layer_deletes_names_that_layer() {
    let fork = stacked("");
    fork.remove("fork/b.rs");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.ok(&["bootstrap", "--without", "low"]);
    fork.edit("fork/b.rs", "m5();", "x();");
    assert!(
        fork.exits(1, &["extract-patches"])
            .stderr
            .contains("layer `low` also changes, but the tree was generated without that layer")
    );
}

#[test]
fn a_merge_driver_that_cannot_run_leaves_both_sides_in_the_patch() {
    let fork = stacked("");
    fork.commit("start");
    let program = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let gone = program
        .path()
        .join("gone")
        .with_extension(std::env::consts::EXE_EXTENSION);
    // On Unix, a copy would be open for writing while other tests start programs, and could then not be
    // started. On Windows, a link could not be removed while they run the patcher.
    if cfg!(windows) {
        std::fs::copy(env!("CARGO_BIN_EXE_patcher"), &gone).unwrap();
    } else {
        std::fs::hard_link(env!("CARGO_BIN_EXE_patcher"), &gone).unwrap();
    }
    let install = output_of(
        fork.tool(gone.to_str().unwrap())
            .args(["merge-driver", "--install"]),
    );
    assert_eq!(install.status, 0);
    program.close().unwrap();
    fork.commit("driver");
    for (branch, line) in [("theirs", "n24();"), ("ours", "n26();")] {
        fork.git(&["checkout", "-qb", branch, "main"]);
        fork.ok(&["bootstrap"]);
        change(&fork, "a.rs", line, &format!("{branch}();"), &[]);
        fork.commit(branch);
    }
    assert_eq!(
        output_of(fork.tool("git").args(["merge", "theirs"])).status,
        1
    );
    assert!(layers_hold(&fork, "+ours();") && layers_hold(&fork, "+theirs();"));
}
