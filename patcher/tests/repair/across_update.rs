//! Merging a branch from before an update of the baseline.

use serde_json::json;

use crate::common::{Fixture, MARKERS, numbered, output_of, seeds};
use crate::{TWO_LAYERS, extract};

/// Each starts on `main`, and ends on a branch with the work of both.
const WAYS: [&[&str]; 4] = [
    &["merge --no-edit feature"],
    &["switch -q feature", "merge --no-edit main"],
    &["switch -q feature", "rebase main"],
    &["cherry-pick main..feature"],
];

/// A committed fork with the merge driver, whose layers change lines 5 and 30 of `a.rs`.
fn team(settings: &str) -> Fixture {
    let files = [
        ("a.rs", numbered(40)),
        ("b.rs", numbered(40).replace('n', "b")),
    ];
    let fork = Fixture::bootstrapped(&format!("{TWO_LAYERS}\n{settings}"), &files);
    extract(&fork, "low", &[("n5();", "low(); // Tag")]);
    extract(&fork, "high", &[("n30();", "high(); // Tag")]);
    fork.commit("Start");
    fork.ok(&["merge-driver", "--install"]);
    fork.commit("Install the driver");
    fork
}

/// Commits `work` on the branch `feature`, and then `update` on `main`.
fn diverge(fork: &Fixture, work: impl FnOnce(), update: impl FnOnce()) {
    fork.git(&["switch", "-qc", "feature"]);
    work();
    fork.commit("Feature");
    fork.git(&["switch", "-q", "main"]);
    fork.ok(&["bootstrap"]);
    update();
    fork.commit("Update");
}

/// Git may stop at a patch, which `repair` then has to mend too.
fn combine(fork: &Fixture, way: &[&str]) {
    for command in way {
        output_of(fork.tool("git").args(command.split(' ')));
    }
}

#[track_caller]
fn repaired_tree(fork: &Fixture) -> crate::common::Files {
    assert_eq!(fork.diagnostics(0, &["repair"]), [""; 0]);
    fork.fresh(&[]);
    fork.ok(&["verify", "--strict", "--no-build"]);
    fork.files("fork")
}

#[test]
fn the_branch_follows_changed_context_and_a_moved_file_whichever_way_they_meet() {
    let fork = team("");
    let work = || {
        fork.edit("fork/b.rs", "b10();", "new_patch();");
        extract(&fork, "low", &[("n7();", "feature();")]);
        fork.commit("First part");
        extract(&fork, "high", &[("high(); // Tag", "higher();")]);
    };
    diverge(&fork, work, || {
        fork.edit("baseline/a.rs", "n3();\n", "three();\nmore();\n");
        fork.edit("baseline/a.rs", "n9();", "nine();");
        fork.edit("baseline/b.rs", "b12();", "twelve();");
        fork.git(&["mv", "baseline/b.rs", "baseline/c.rs"]);
        fork.ok(&["rebase"]);
    });
    let mut wanted = fork.files("fork");
    for (name, old, new) in [
        ("a.rs", "n7();", "feature();"),
        ("a.rs", "high(); // Tag", "higher();"),
        ("c.rs", "b10();", "new_patch();"),
    ] {
        wanted.insert(name.to_owned(), wanted[name].replace(old, new));
    }

    for way in WAYS {
        let copy = fork.copy();
        combine(&copy, way);
        assert_eq!(repaired_tree(&copy), wanted, "{way:?}");
        assert!(copy.text("patches/low/a.rs.patch").contains("+feature();"));
        assert_eq!(copy.names("patches/low"), ["a.rs.patch", "c.rs.patch"]);
    }
}

#[test]
fn a_line_that_both_changed_is_a_conflict_in_the_tree() {
    let fork = team("");
    diverge(
        &fork,
        || extract(&fork, "low", &[("n20();", "feature();")]),
        || {
            fork.edit("baseline/a.rs", "n20();", "update();");
            fork.ok(&["rebase"]);
        },
    );
    for (way, ours, theirs) in [
        (WAYS[0], "update", "feature"),
        (WAYS[1], "feature", "update"),
    ] {
        let copy = fork.copy();
        combine(&copy, way);
        assert!(copy.diagnostics(1, &["repair"])[0].starts_with("patch-unmerged patches/low/"));
        copy.exits(1, &["bootstrap", "--conflicts"]);
        let text = copy.text("fork/a.rs");
        let conflict = format!(
            "<<<<<<< ours (patcher merge-driver)\n{ours}();\n||||||| base\nn20();\n=======\n{theirs}();\n>>>>>>> theirs\n"
        );
        assert!(text.contains(&conflict), "{text}");
        assert_eq!(copy.json(0, &["status"])["conflicts"], json!(["a.rs"]));
        assert_eq!(
            copy.json(0, &["resolve", "fork", "--theirs"])["conflicts"],
            json!([])
        );
        assert_eq!(
            copy.text("fork/a.rs"),
            text.replace(&conflict, &format!("{theirs}();\n"))
        );
        assert_eq!(copy.json(0, &["status"])["conflicts"], json!([]));
        copy.edit("fork/a.rs", &format!("{theirs}();"), "both();");
        copy.round_trip(&[]);
        assert!(copy.text("patches/low/a.rs.patch").contains("+both();"));
    }
}

#[test]
fn the_branch_follows_a_resolution_a_renamed_layer_and_lines_that_moved_up() {
    let fork = team("");
    let work = || {
        extract(
            &fork,
            "low",
            &[("low(); // Tag", "feature();"), ("n27();", "beside();")],
        )
    };
    diverge(&fork, work, || {
        fork.edit("baseline/a.rs", "n30();", "theirs();");
        fork.exits(1, &["rebase"]);
        fork.ok(&["resolve", "fork", "--theirs"]);
        fork.edit("fork/a.rs", "theirs();", "both();");
        fork.ok(&["rebase", "--continue"]);
        fork.ok(&["layer", "rename", "low", "base"]);
        fork.ok(&["layer", "take", "fork/a.rs:5", "--into", "high"]);
    });
    combine(&fork, WAYS[0]);
    // The patch has changed too much for git to see the rename, so the user moves it.
    fork.write(
        "patches/base/a.rs.patch",
        fork.read("patches/low/a.rs.patch"),
    );
    fork.remove("patches/low");
    let wanted = numbered(40)
        .replace("n5();", "feature();")
        .replace("n27();", "beside();")
        .replace("n30();", "both();");
    assert_eq!(repaired_tree(&fork)["a.rs"], wanted);
    assert!(fork.text("patches/high/a.rs.patch").contains("+feature();"));
}

#[test]
fn a_patch_that_was_edited_since_the_merge_is_not_replaced() {
    let fork = team("");
    diverge_in(&fork, "low", || ());
    combine(&fork, WAYS[0]);
    let hunk = fork.text("patches/low/a.rs.patch");
    let edited = [
        hunk.replace("+low();", "+by_hand();"),
        hunk.replace("+feature();", "+n20();"),
        hunk.replace("+low(); // Tag", "+n4();"),
        format!("A description.\n\n{hunk}"),
    ];
    for patch in edited {
        fork.write("patches/low/a.rs.patch", &patch);
        let output = fork.run(&["repair"]);
        assert!(
            output.stderr.contains("merge-needs-check"),
            "{}",
            output.stderr
        );
        let now = fork.text("patches/low/a.rs.patch");
        for line in ["+by_hand();", "+feature();", "+n4();", "A description."] {
            assert_eq!(now.contains(line), patch.contains(line));
        }
    }
}

/// The branch changes line 20 of `a.rs` in `layer`, and the update changes its context and then does `more`.
fn diverge_in(fork: &Fixture, layer: &str, more: impl FnOnce()) {
    let update = || {
        fork.edit("baseline/a.rs", "n18();", "update();");
        fork.ok(&["rebase"]);
        more();
    };
    diverge(
        fork,
        || extract(fork, layer, &[("n20();", "feature();")]),
        update,
    );
}

#[test]
fn an_edit_during_a_stopped_merge_is_not_replaced() {
    let fork = team("");
    diverge_in(&fork, "low", || ());
    fork.git(&["merge", "--no-commit", "feature"]);
    fork.remove("patches/high/a.rs.patch");
    assert!(fork.run(&["repair"]).stderr.contains("merge-needs-check"));
    assert!(!fork.has("patches/high/a.rs.patch"));
}

#[test]
fn work_in_a_layer_that_the_update_squashed_is_not_left_out_in_silence() {
    let fork = team("");
    diverge_in(&fork, "high", || {
        drop(fork.ok(&["layer", "squash", "high", "--into", "low"]))
    });
    fork.git(&["switch", "-q", "feature"]);
    fork.ok(&["bootstrap"]);
    extract(&fork, "low", &[("n16();", "more();")]);
    fork.commit("More");
    combine(&fork, &["switch -q main", "merge --no-edit feature"]);
    let errors = fork.run(&["repair"]).stderr;
    assert!(
        errors.contains("`patches/high`, which is no longer a layer"),
        "{errors}"
    );
}

#[test]
fn a_disabled_mod_that_the_update_left_unfit_is_left_as_it_is() {
    let fork = team("");
    fork.write(
        "mods/fog/mod.toml",
        "name = 'fog'\nversion = '1.0.0'\nenabled = false\n",
    );
    fork.ok(&["bootstrap", "--with", "fog"]);
    extract(&fork, "fog", &[("n18();", "fog();")]);
    fork.ok(&["bootstrap"]);
    fork.commit("Add a mod");
    diverge_in(&fork, "low", || ());
    combine(&fork, WAYS[0]);
    let unfit = fork.files("mods");
    assert!(
        fork.run(&["repair"])
            .stdout
            .contains("merged with the update")
    );
    assert_eq!(fork.files("mods"), unfit);
    fork.fresh(&[]);
    assert!(
        fork.text("fork/a.rs")
            .contains("update();\nn19();\nfeature();")
    );
}

#[test]
fn a_whole_file_of_the_branch_does_not_hide_upstreams_in_silence() {
    let fork = team("");
    let work = || {
        fork.write("fork/new.rs", "ours\n");
        fork.write("fork/only_ours.rs", "ours alone\n");
        fork.remove("fork/b.rs");
        extract(&fork, "low", &[]);
    };
    diverge(&fork, work, || {
        fork.write("baseline/new.rs", "theirs\n");
        fork.edit("baseline/b.rs", "b3();", "update();");
        fork.ok(&["rebase"]);
    });
    for way in WAYS {
        let copy = fork.copy();
        combine(&copy, way);
        let mut reported = copy.diagnostics(1, &["repair"]);
        reported.retain(|line| line.starts_with("merge-hides-update"));
        assert_eq!(
            reported,
            [
                "merge-hides-update patches/low/b.rs.patch",
                "merge-hides-update patches/low/new.rs"
            ]
        );
    }
}

#[test]
fn both_branches_keep_their_excuses() {
    let fork = team(&format!("{MARKERS}level = 'new'"));
    let unmarked = |name: &str, line: &str| {
        let patch = format!(
            "--- a/{name}\n+++ b/{name}\n@@ -1,2 +1,2 @@\n-{line}1();\n+unmarked();\n {line}2();\n"
        );
        fork.write(&format!("patches/high/{name}.patch"), patch);
        fork.ok(&["lock"]);
    };
    diverge(&fork, || unmarked("a.rs", "n"), || unmarked("b.rs", "b"));
    fork.git(&["merge", "--no-edit", "feature"]);
    fork.fresh(&[]);
    assert!(
        fork.text("fork/a.rs").contains("unmarked") && fork.text("fork/b.rs").contains("unmarked")
    );
}

#[test]
fn a_layer_that_the_other_branch_renamed_merges_as_code() {
    let fork = team("");
    let work = || {
        fork.ok(&["layer", "rename", "low", "base"]);
        extract(&fork, "base", &[("n4();", "n4();\nfeature();")]);
    };
    diverge(&fork, work, || {
        extract(&fork, "low", &[("n6();", "n6();\nmain();")])
    });
    fork.git(&["merge", "--no-edit", "feature"]);
    let text = &repaired_tree(&fork)["a.rs"];
    assert!(
        text.contains("feature();\nlow(); // Tag\nn6();\nmain();"),
        "{text}"
    );
}

/// Each line is changed by at most one of the fork, the branch and upstream, so the result is known.
#[test]
fn any_branch_and_update_that_change_different_lines_merge() {
    for seed in seeds(8) {
        let mut random = fastrand::Rng::with_seed(seed);
        let fork = team("");
        let mut lines: Vec<usize> = (1..=40).filter(|line| ![5, 30].contains(line)).collect();
        random.shuffle(&mut lines);
        let edits = Vec::from_iter(lines[..10].iter().map(|line| {
            (
                format!("n{line}();\n"),
                format!("changed{line}();\n")
                    + &format!("added{line}();\n").repeat(random.usize(0..2)),
            )
        }));
        let work = || {
            for (nth, (old, new)) in edits[..5].iter().enumerate() {
                extract(&fork, ["low", "high"][nth % 2], &[(old, new)]);
            }
        };
        diverge(&fork, work, || {
            for (old, new) in &edits[5..] {
                fork.edit("baseline/a.rs", old, new);
            }
            fork.ok(&["rebase"]);
        });
        let wanted = edits[..5]
            .iter()
            .fold(fork.text("fork/a.rs"), |text, (old, new)| {
                text.replace(old, new)
            });
        combine(&fork, WAYS[seed as usize % WAYS.len()]);
        assert_eq!(repaired_tree(&fork)["a.rs"], wanted, "seed {seed}");
    }
}
