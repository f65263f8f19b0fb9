//! Every write of a rebase fails, and stops it dead, in turn.
#![cfg(debug_assertions)]

use crate::common::{Fixture, output_of};
use crate::{CONTINUE, ONTO, everything, patched, with};

/// After each fault the fork is as it was, or as the command leaves it; and from the first, the command still works.
fn survives_every_fault(fork: &Fixture, arguments: &[&str], status: i32) {
    let (before, finished) = (everything(fork), fork.copy());
    finished.exits(status, arguments);
    let after = everything(&finished);
    let run = |fault: String| {
        let copy = fork.copy();
        let ended = output_of(copy.command(arguments).env("PATCHER_FAULT", &fault)).status;
        copy.ok(&["status"]);
        if everything(&copy) == before {
            copy.exits(status, arguments);
        }
        assert_eq!(everything(&copy), after, "{fault}");
        assert_eq!(copy.has(".patcher/rebase/record"), status == 1, "{fault}");
        ended
    };
    let writes = (1..).take_while(|write| run(format!("stop:{write}")) == 137).count();
    assert!(writes > 10);
    for write in 1..=writes {
        // The two differ only in whether the undoing fails too, so they take turns.
        run(format!("{}:{write}", if write % 2 == 0 { "fail" } else { "full" }));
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
    survives_every_fault(&fork, &["rebase", "--park"], 0);
    fork.write("fork/moved.rs", with(&[(20, "both")]));
    survives_every_fault(&fork, &CONTINUE, 0);
    survives_every_fault(&fork, &["rebase", "--abort"], 0);
}
