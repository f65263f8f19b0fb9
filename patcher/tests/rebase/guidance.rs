//! What the messages of a rebase say, and that the steps in them work.

use crate::common::{Fixture, crlf, numbered};
use crate::{CONTINUE, ONTO, assert_settled, layered, patched, with};

/// Runs the first command in `said` that starts with `patcher {start}`, and returns its output.
#[track_caller]
fn follow(fork: &Fixture, said: &str, start: &str) -> String {
    let prefix = format!("patcher {start}");
    let command = said.split('`').find(|part| part.starts_with(&prefix));
    let words = command.unwrap_or_else(|| panic!("no `{prefix}` in {said}"));
    fork.ok(&Vec::from_iter(words.split(' ').skip(1))).stdout
}

/// A rebase that stopped at line 20, which `low` changes and `high` then replaces with `high`.
fn stopped_under(high: &str) -> Fixture {
    let low = with(&[(20, "old low")]);
    let fork = layered(&low, &low.replace("old low\n", high));
    fork.write("../next/a.rs", with(&[(20, "new")]));
    let said = fork.exits(1, &ONTO).stderr;
    assert!(said.contains("changes that layer high made"), "{said}");
    fork
}

#[test]
fn a_lower_layer_that_keeps_its_old_text_is_reported_and_can_be_mended() {
    for (old, new) in [
        ("old high\n", "new high"),
        ("old high\nmore\n", "new high\nmore"),
    ] {
        let fork = stopped_under(old);
        fork.write("fork/a.rs", with(&[(20, new)]));
        let done = fork.ok(&CONTINUE);
        assert!(done.stdout.contains("resolved  a.rs (in layer high)"));
        assert!(
            done.stderr
                .contains("warning[rebase-old-text]: layer `low`")
        );

        follow(&fork, &done.stderr, "layer take");
        fork.write("fork/a.rs", with(&[(20, "new low")]));
        fork.ok(&["extract-patches"]);
        fork.write("fork/a.rs", with(&[(20, new)]));
        fork.ok(&["extract-patches", "--layer", "high"]);
        assert_settled(&fork);
        fork.fresh(&["--upto", "low"]);
        assert_eq!(fork.text("fork/a.rs"), with(&[(20, "new low")]));
    }
}

#[test]
fn taking_upstreams_side_leaves_no_old_text_in_either_layer() {
    let fork = stopped_under("old high\n");
    fork.ok(&["resolve", "fork/a.rs", "--theirs"]);
    assert_eq!(fork.diagnostics(0, &CONTINUE), [""; 0]);
    assert_eq!(fork.names("patches"), [""; 0]);
}

#[test]
fn a_higher_layers_change_elsewhere_is_not_reported() {
    let fork = layered(
        &with(&[(10, "low"), (20, "ours")]),
        &with(&[(10, "high"), (20, "ours")]),
    );
    fork.write("../next/a.rs", with(&[(20, "theirs")]));
    assert!(!fork.exits(1, &ONTO).stderr.contains("high"));
    fork.write("fork/a.rs", with(&[(10, "high"), (20, "both")]));
    let done = fork.ok(&CONTINUE);
    assert!(done.stdout.contains("resolved  a.rs (in layer low)"));
    assert_eq!(done.stderr, "");
}

#[test]
fn a_change_to_a_file_that_upstream_moved_and_rewrote_can_be_made_again() {
    let fork = layered(&numbered(40), &with(&[(20, "ours")]));
    fork.write("../next/new/a.rs", "rewritten();\n");
    let said = fork.exits(1, &ONTO).stderr;
    assert!(said.contains("may have moved: fork/new/a.rs"), "{said}");
    assert!(follow(&fork, &said, "layer show").contains("+ours"));

    fork.write("fork/new/a.rs", "rewritten();\nours\n");
    let resolved = fork.ok(&["resolve", "fork/a.rs", "--theirs"]).stdout;
    assert!(resolved.contains("Deleted a.rs"), "{resolved}");
    follow(&fork, &said, "rebase --continue");
    assert_eq!(fork.names("patches"), ["high/new/a.rs.patch"]);
}

#[test]
fn a_closed_games_deleted_file_can_still_be_parked_after_keeping_it_is_refused() {
    let fork = patched();
    let said = fork.exits(1, &ONTO).stderr;
    assert!(said.contains("you cannot keep this file"), "{said}");
    fork.ok(&["resolve", "fork/a.rs", "--ours"]);
    let refusal = fork.exits(1, &CONTINUE).stderr;
    follow(&fork, &refusal, "restore");
    follow(&fork, &refusal, "rebase --park");
    assert!(fork.has("rebase-parked/patches/a.rs.patch"));
}

#[test]
fn a_deleted_file_that_resembles_another_gets_no_warning_about_line_ends() {
    let fork = patched();
    fork.write("../next/b.rs", crlf(&format!("other\n{}", numbered(40))));
    assert_eq!(fork.diagnostics(1, &ONTO), ["rebase-conflict fork/a.rs:1"]);
}
