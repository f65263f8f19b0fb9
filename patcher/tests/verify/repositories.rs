//! Repositories with filters, and in formats that only git itself reads.

use crate::common::{Fixture, act, act_for_git, numbered};
use crate::{patched, places, report};

/// Git stores its pictures encoded, and the first revision has another one in its layer than the working copy.
fn filtered() -> Fixture {
    let checks = format!("[checks]\nbuild = {}", act("lacks b.png ours; exit 1"));
    let fork = Fixture::bootstrapped(
        &checks,
        &[("a.rs", numbered(9).as_str()), ("a.png", "\0vanilla")],
    );
    fork.git(&["init", "-qb", "main"]);
    fork.git(&[
        "config",
        "filter.assets.clean",
        &act_for_git("reverse-input"),
    ]);
    fork.git(&[
        "config",
        "filter.assets.smudge",
        &act_for_git("reverse-input"),
    ]);
    fork.write(".gitattributes", "*.png filter=assets -text\n");
    for picture in ["\0ours", "\0other"] {
        fork.write("patches/b.png", picture);
        fork.commit("picture");
    }
    fork
}

#[test]
fn a_revision_has_its_filtered_files_as_a_checkout_would() {
    let fork = filtered();
    assert_eq!(places(&report(&fork, 0, &["--rev", "HEAD~1"])), [""; 0]);
    let review = fork.json(0, &["review"]);
    assert!(
        review["baseline"].is_null() && review["layers"] == serde_json::json!([]),
        "{review}"
    );

    fork.git(&["config", "filter.assets.smudge", &act_for_git("exit 1")]);
    fork.git(&["config", "filter.assets.required", "true"]);
    assert!(
        places(&report(&fork, 1, &["--rev", "HEAD", "--no-build"]))
            .contains(&"filter-failed".to_owned())
    );
}

#[test]
fn a_rebase_finds_a_filtered_old_baseline_in_the_history() {
    let fork = filtered();
    fork.write(
        ".gitattributes",
        "*.png filter=assets -text\nbaseline/a.rs filter=assets\n",
    );
    fork.ok(&["bootstrap"]);
    fork.write("fork/a.rs", numbered(9) + "ours();\n");
    fork.ok(&["extract-patches"]);
    fork.git(&["add", "--renormalize", "."]);
    fork.commit("filter");
    fork.write("baseline/a.rs", format!("theirs();\n{}", numbered(9)));
    fork.commit("update");
    for generated in ["fork", ".patcher"] {
        std::fs::remove_dir_all(fork.root.join(generated)).unwrap();
    }
    fork.ok(&["rebase"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        format!("theirs();\n{}ours();\n", numbered(9))
    );
}

#[test]
fn a_revision_chooses_no_filter() {
    let fork = filtered();
    fork.git(&["checkout", "-qb", "stranger"]);
    fork.write("patches/.gitattributes", "* filter=other\n");
    fork.commit("attributes");
    fork.git(&["checkout", "-q", "main"]);
    fork.git(&[
        "config",
        "filter.other.smudge",
        &act_for_git("append ran; reverse-input"),
    ]);
    fork.run(&["review", "main", "stranger"]);
    assert!(!fork.has("ran"));
}

#[test]
fn a_format_that_cannot_be_read_is_named() {
    for (option, word) in [
        ("--ref-format=reftable", "reftable"),
        ("--object-format=sha256", "SHA-256"),
    ] {
        let fork = patched("");
        let mut init = std::process::Command::new("git");
        // Reftable came with git 2.45.
        if !init
            .args(["init", "-qb", "main", option])
            .current_dir(&fork.root)
            .output()
            .unwrap()
            .status
            .success()
        {
            continue;
        }
        fork.commit("start");
        for command in [
            &["review"][..],
            &["verify", "--rev", "HEAD"],
            &["import", "git", ".", "HEAD"],
            &["export", "git", "."],
        ] {
            let output = fork.run(command);
            assert!(
                output.status == 2 && output.stderr.contains(word),
                "{output:?}"
            );
        }
        fork.ok(&["merge-driver", "--install"]);
        assert!(fork.text(".git/config").contains("merge-driver"));
    }
}
