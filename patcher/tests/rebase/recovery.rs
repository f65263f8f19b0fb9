//! Every write of a rebase fails, and stops it dead, in turn.
#![cfg(debug_assertions)]

use crate::common::{Fixture, output_of};
use crate::{CONTINUE, ONTO, patched, with};

/// After each fault the fork is as it was, or as the command leaves it; and from the first, the command still works.
fn survives_every_fault(fork: &Fixture, arguments: &[&str], status: i32) {
    let (before, finished) = (fork.everything(), fork.copy());
    finished.exits(status, arguments);
    let after = finished.everything();
    assert_eq!(
        finished.has(".patcher/rebase/record"),
        status == 1 || arguments[0] == "resolve"
    );
    let run = |fault: String| {
        let copy = fork.copy();
        let ended = output_of(copy.command(arguments).env("PATCHER_FAULT", &fault)).status;
        copy.ok(&["status"]);
        if copy.everything() == before {
            copy.exits(status, arguments);
        }
        assert_eq!(copy.everything(), after, "{fault}");
        let record = ".patcher/rebase/record";
        assert_eq!(copy.has(record), finished.has(record), "{fault}");
        ended
    };
    let writes = (1..)
        .take_while(|write| run(format!("stop:{write}")) == 137)
        .count();
    assert!(writes > 5);
    for write in 1..=writes {
        // The two differ only in whether the undoing fails too, so they take turns.
        run(format!(
            "{}:{write}",
            if write % 2 == 0 { "fail" } else { "full" }
        ));
    }
}

fn with_release(line: usize) -> (Fixture, String) {
    let fork = patched();
    fork.write("../next/moved.rs", with(&[(line, "theirs")]));
    let release = fork.path("../next").to_str().unwrap().to_owned();
    (fork, release)
}

#[test]
fn a_clean_rebase() {
    let (fork, release) = with_release(2);
    survives_every_fault(&fork, &["rebase", "--onto", &release], 0);
}

#[test]
fn stopping_at_a_conflict() {
    let (fork, release) = with_release(20);
    survives_every_fault(&fork, &["rebase", "--onto", &release], 1);
}

#[test]
fn continuing_parking_and_aborting() {
    let (fork, _) = with_release(20);
    fork.exits(1, &ONTO);
    survives_every_fault(&fork, &["resolve", "fork", "--ours"], 0);
    survives_every_fault(&fork, &["rebase", "--park"], 0);
    fork.write("fork/moved.rs", with(&[(20, "both")]));
    survives_every_fault(&fork, &CONTINUE, 0);
    survives_every_fault(&fork, &["rebase", "--abort"], 0);
}

#[test]
fn an_edit_after_a_kill_is_merged_or_refused_for_the_true_reason() {
    let fork = patched();
    fork.write("next/a.rs", with(&[(20, "theirs")]));
    fork.write("next/b.rs", "other\nnew\n");
    let mut carried_on = 0;
    for write in 1.. {
        let copy = fork.copy();
        if output_of(
            copy.command(&["rebase", "--onto", "next"])
                .env("PATCHER_FAULT", format!("stop:{write}")),
        )
        .status
            != 137
        {
            break;
        }
        let is_unwritten = copy.text("fork/b.rs") == "other\n";
        copy.edit("fork/b.rs", "other", "mine\nother");
        if copy.json(0, &["status"])["rebase"].is_null() {
            continue;
        }
        let late = copy.copy();
        copy.write("fork/a.rs", with(&[(20, "both")]));
        copy.ok(&CONTINUE);
        assert_eq!(copy.text("fork/b.rs"), "mine\nother\nnew\n", "stop:{write}");
        if is_unwritten {
            late.write("fork/a.rs", with(&[(20, "both")]));
            late.write("fork/b.rs", "other\nclashing\n");
            assert_eq!(late.diagnostics(1, &CONTINUE), ["rebase-stale fork/b.rs"]);
            carried_on += 1;
        }
    }
    assert!(carried_on > 0);
}
