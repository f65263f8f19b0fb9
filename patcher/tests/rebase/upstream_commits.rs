//! The upstream commits that a conflict names.

use crate::common::{Fixture, numbered};
use crate::with;

/// Returns upstream's repository, and a fork of it that changes lines 5 and 30 of `a.rs`, and `b.rs`.
fn fork_of_a_repository() -> (Fixture, Fixture) {
    let fork = Fixture::empty();
    let upstream = fork.beside("upstream");
    upstream.write("a.rs", numbered(40));
    upstream.write("b.rs", "b\n");
    let first = upstream.commit("First");
    fork.ok(&["init", "--git", "../upstream", "--rev", &first]);
    fork.ok(&["bootstrap"]);
    fork.write("fork/a.rs", with(&[(5, "ours"), (30, "ours too")]));
    fork.write("fork/b.rs", "ours\n");
    fork.ok(&["extract-patches"]);
    (upstream, fork)
}

fn change(upstream: &Fixture, old: &str, new: &str, subject: &str) -> String {
    upstream.edit("a.rs", old, new);
    format!("{:.10} {subject}", upstream.commit(subject))
}

#[test]
fn each_conflict_names_the_commits_that_changed_or_deleted_its_lines() {
    let (upstream, fork) = fork_of_a_repository();
    let first = change(&upstream, "n5();", "five", "Rename five");
    upstream.git(&["switch", "-qc", "side"]);
    let deleted = change(&upstream, "n30();\n", "", "Drop thirty");
    upstream.git(&["switch", "-q", "main"]);
    change(
        &upstream,
        "n1();\n",
        &"header\n".repeat(7),
        "Move all lines down",
    );
    let second = change(&upstream, "five", "FIVE", "Shout five");
    change(&upstream, "n15();", "fifteen", "Change another line");
    upstream.git(&["merge", "-q", "--no-edit", "side"]);
    upstream.remove("b.rs");
    let removed = format!("{:.10} Remove b", upstream.commit("Remove b"));

    let report = fork.json(1, &["rebase", "--onto", "main"]);
    let named = |error: usize| {
        let notes = report["diagnostics"][error]["notes"]
            .as_array()
            .unwrap()
            .iter();
        let lists = notes.filter_map(|note| note.as_str().unwrap().split_once('\n'));
        Vec::from_iter(lists.map(|(_, commits)| commits.replace(" (test)", "")))
    };
    assert_eq!(named(0), [format!("{second}\n{first}"), deleted.clone()]);
    assert_eq!(named(1), [removed]);
    let text = fork.text("fork/a.rs");
    for label in [format!("{second}, and 1 earlier commit"), deleted] {
        assert!(
            text.contains(&format!(">>>>>>> new baseline ({label})\n")),
            "{text}"
        );
    }

    // The labels are no part of a resolution.
    fork.ok(&["resolve", "fork", "--ours"]);
    fork.ok(&["rebase", "--abort"]);
    change(&upstream, "FIVE", "five again", "Whisper");
    change(&upstream, "five again", "FIVE", "Shout again");
    fork.exits(1, &["rebase", "--onto", "main"]);
    fork.ok(&["rebase", "--continue"]);
}

#[test]
fn the_lines_are_followed_through_a_move() {
    let (upstream, fork) = fork_of_a_repository();
    change(&upstream, "n5();", "five", "Rename five");
    upstream.git(&["mv", "a.rs", "moved.rs"]);
    upstream.commit("Move the file");
    let errors = fork.exits(1, &["rebase", "--onto", "main"]).stderr;
    assert!(
        errors.contains("Rename five") && !errors.contains("Move the file"),
        "{errors}"
    );
}
