//! Makes each write of a command fail, or stop the process dead, in turn.

// Release builds have no seam to inject faults through.
#![cfg(debug_assertions)]

use crate::common::{Fixture, numbered, output_of};
use crate::pull;

/// Runs `command` on a copy of `fork` for each write that it makes and each kind of fault, and has `check` look at the result.
fn at_every_write(fork: &Fixture, command: &[&str], check: impl Fn(&Fixture, &str, i32) + Sync) {
    let attempt = |fault: &str| {
        let copy = fork.copy();
        // One thread makes the writes come in one order.
        let output = output_of(
            copy.command(command)
                .env("PATCHER_FAULT", fault)
                .env("RAYON_NUM_THREADS", "1"),
        );
        assert!(
            [0, 2, 137].contains(&output.status),
            "{fault}: {}",
            output.stderr
        );
        check(&copy, fault, output.status);
        output.status
    };
    let writes = (1..)
        .take_while(|write| attempt(&format!("stop:{write}")) == 137)
        .count();
    assert!(writes > 8, "only {writes} writes");
    std::thread::scope(|scope| {
        for kind in ["fail", "full", "panic"] {
            scope.spawn(move || {
                (1..=writes).for_each(|write| _ = attempt(&format!("{kind}:{write}")))
            });
        }
    });
}

fn patched() -> Fixture {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a.rs", numbered(30)),
            ("b.rs", numbered(9)),
            ("old/c.rs", "c\n".into()),
        ],
    );
    fork.edit("fork/b.rs", "n1", "patched");
    fork.ok(&["extract-patches"]);
    fork
}

/// Our edit of `a.rs` is unextracted, and a teammate has changed, added and deleted files.
fn behind_with_an_edit() -> Fixture {
    let fork = patched();
    fork.edit("fork/a.rs", "n5", "mine");
    pull(&fork, |teammate| {
        teammate.edit("fork/a.rs", "n20", "theirs");
        teammate.edit("fork/b.rs", "n9", "theirs");
        teammate.remove("fork/old");
        teammate.write("fork/new/d.rs", "d\n");
    });
    fork
}

#[test]
fn a_first_bootstrap_gives_the_whole_tree_or_none() {
    let fork = patched();
    let (tree, patches) = (fork.files("fork"), fork.files("patches"));
    for name in ["fork", ".patcher", "patcher.lock"] {
        fork.remove(name);
    }
    at_every_write(&fork, &["bootstrap"], |fork, fault, _| {
        assert!(!fork.has("fork") || fork.files("fork") == tree, "{fault}");
        fork.run(&["extract-patches"]);
        fork.ok(&["bootstrap"]);
        assert_eq!(
            (
                fork.files("fork"),
                fork.files("patches"),
                fork.has("patcher.lock")
            ),
            (tree.clone(), patches.clone(), true),
            "{fault}"
        );
    });
}

/// After the fault, the user edits two files that the command was about to rewrite.
fn recovers_with_later_edits(fork: &Fixture, fault: &str, next: &str) {
    fork.edit("fork/a.rs", "n28", "later");
    fork.edit("fork/b.rs", "n4", "later");
    fork.ok(&[next]);
    fork.ok(&["extract-patches"]);
    fork.fresh(&[]);
    let a = numbered(30)
        .replace("n5", "mine")
        .replace("n20", "theirs")
        .replace("n28", "later");
    let b = numbered(9)
        .replace("n1", "patched")
        .replace("n4", "later")
        .replace("n9", "theirs");
    assert_eq!(
        fork.files("fork"),
        [
            ("a.rs".into(), a),
            ("b.rs".into(), b),
            ("new/d.rs".into(), "d\n".into())
        ]
        .into(),
        "{fault}"
    );
}

#[test]
fn an_update_fails_whole_and_loses_no_edit() {
    let fork = behind_with_an_edit();
    let before = fork.files("fork");
    at_every_write(&fork, &["bootstrap"], |fork, fault, status| {
        if status == 2 && fault.starts_with("fail") {
            assert_eq!(fork.files("fork"), before, "{fault}");
        }
        recovers_with_later_edits(fork, fault, "extract-patches");
    });
}

#[test]
fn an_extract_fails_whole_and_loses_no_edit_or_patch() {
    let fork = behind_with_an_edit();
    let before = (fork.files("fork"), fork.files("patches"));
    at_every_write(&fork, &["extract-patches"], |fork, fault, status| {
        if status == 2 && fault.starts_with("fail") {
            assert_eq!(
                (fork.files("fork"), fork.files("patches")),
                before,
                "{fault}"
            );
        }
        recovers_with_later_edits(fork, fault, "bootstrap");
    });
}

#[test]
fn a_pull_after_an_interrupted_extract_is_not_overwritten() {
    let fork = patched();
    fork.edit("fork/b.rs", "n5", "mine");
    let pulled = patched();
    pulled.edit("fork/b.rs", "n9", "theirs");
    pulled.ok(&["extract-patches"]);
    at_every_write(&fork, &["extract-patches"], |copy, fault, _| {
        // Git itself refuses to pull over a patch that has already changed.
        if copy.files("patches") == fork.files("patches") {
            copy.write("patches/b.rs.patch", pulled.read("patches/b.rs.patch"));
            copy.ok(&["bootstrap"]);
            assert_eq!(
                copy.text("fork/b.rs"),
                pulled.text("fork/b.rs").replace("n5", "mine"),
                "{fault}"
            );
        }
    });
}

#[test]
fn a_forced_bootstrap_saves_edits_before_it_discards_them() {
    let fork = behind_with_an_edit();
    at_every_write(&fork, &["bootstrap", "--force"], |fork, fault, _| {
        fork.ok(&["status"]);
        let copies = [fork.files("fork"), fork.files(".patcher/saved")];
        assert!(
            copies
                .iter()
                .flat_map(|files| files.values())
                .any(|content| content.contains("mine")),
            "{fault}"
        );
    });
}

#[test]
fn staged_files_that_a_power_cut_emptied_never_reach_the_tree() {
    let fork = behind_with_an_edit();
    let finished = fork.copy();
    finished.ok(&["bootstrap"]);
    at_every_write(&fork, &["bootstrap"], |fork, fault, _| {
        // The merged file is flushed before its journal counts; the others are not.
        for (name, content) in fork.files(".patcher/staging") {
            if name.ends_with(".new") && !content.contains("mine") {
                fork.write(&format!(".patcher/staging/{name}"), "");
            }
        }
        fork.ok(&["bootstrap"]);
        assert_eq!(fork.files("fork"), finished.files("fork"), "{fault}");
    });
}

#[test]
fn an_undo_and_a_redo_happen_whole_and_once() {
    let fork = behind_with_an_edit();
    let before = fork.everything();
    fork.ok(&["extract-patches"]);
    let after = fork.everything();
    for (command, opposite, from, to) in [
        ("undo", "redo", &after, &before),
        ("redo", "undo", &before, &after),
    ] {
        at_every_write(&fork, &[command], |fork, fault, _| {
            let newest = fork.json(0, &["history"])["operations"][0]["command"].clone();
            if fork.everything() == *from {
                assert_ne!(newest, command, "{fault}");
                fork.ok(&[command]);
            }
            assert_eq!(fork.everything(), *to, "{fault}");
            fork.ok(&[opposite]);
            assert_eq!(fork.everything(), *from, "{fault}");
        });
        fork.ok(&[command]);
    }
}

#[test]
fn a_command_that_was_interrupted_can_be_undone() {
    let fork = behind_with_an_edit();
    let before = fork.everything();
    at_every_write(&fork, &["bootstrap", "--force"], |fork, fault, _| {
        fork.ok(&["status"]);
        if fork.everything() != before {
            fork.ok(&["undo"]);
        }
        assert_eq!(
            (fork.everything(), fork.edits()),
            (before.clone(), vec!["a.rs".to_owned()]),
            "{fault}"
        );
    });
}

/// So many files are written while the extract is still being proven. Half of them are twins.
#[test]
fn an_extract_of_many_files_lands_whole_or_not_at_all() {
    let fork = patched();
    for number in 0..18 {
        fork.write(
            &format!("fork/new/{number}.txt"),
            format!("{}\n", number / 2),
        );
    }
    let (tree, before) = (fork.files("fork"), fork.files("patches"));
    let done = fork.copy();
    done.ok(&["extract-patches"]);
    let after = done.files("patches");
    assert_eq!(after.len(), before.len() + 18);
    at_every_write(&fork, &["extract-patches"], |fork, fault, _| {
        fork.ok(&["status"]);
        assert!(
            [&before, &after].contains(&&fork.files("patches")),
            "{fault}"
        );
        assert_eq!(fork.files("fork"), tree, "{fault}");
    });
}

/// A fork with two packs, and a player's game that has a file of the player's own in the way.
#[cfg(feature = "full")]
fn with_two_packs() -> Fixture {
    let fork = Fixture::new("", &[("a.rs", "a")]);
    for folder in ["game", "player"] {
        fork.write(&format!("{folder}/game.dll"), numbered(30));
        fork.write(&format!("{folder}/data/b"), "b");
    }
    fork.write("player/ours.cfg", "the player's");
    for (pack, added) in [("one", "data/b"), ("two", "new/c")] {
        for name in ["game.dll", "ours.cfg", added] {
            fork.write(&format!("{pack}/{name}"), numbered(29) + pack);
        }
        fork.ok(&[
            "ship",
            &format!("{pack}.pack"),
            "--game",
            "game",
            "--built",
            pack,
        ]);
    }
    fork
}

#[cfg(feature = "full")]
#[test]
fn an_install_an_upgrade_and_a_removal_happen_whole_and_lose_no_file() {
    let fork = with_two_packs();
    let played = |fork: &Fixture| {
        let mut files = fork.files("player");
        files.retain(|name, _| !name.starts_with(".patcher-install/"));
        files
    };
    let (plain, remove) = (played(&fork), ["install", "--remove", "player"]);
    for command in [
        ["install", "one.pack", "player"],
        ["install", "two.pack", "player"],
        remove,
    ] {
        let (before, start) = (played(&fork), fork.copy());
        fork.ok(&command);
        let after = played(&fork);
        at_every_write(&start, &command, |fork, fault, status| {
            match status {
                0 => assert_eq!(played(fork), after, "{fault}"),
                2 if fault.starts_with("fail") => assert_eq!(played(fork), before, "{fault}"),
                _ => {}
            }
            // Whatever comes next must cope: the same command again, or a removal.
            if fault.ends_with(['1', '3', '5', '7', '9']) {
                fork.run(&command);
                assert_eq!(played(fork), after, "{fault}");
            }
            fork.run(&remove);
            assert_eq!(fork.files("player"), plain, "{fault}");
        });
    }
}

#[cfg(feature = "full")]
#[test]
fn a_stopped_install_never_undoes_an_update_of_the_game() {
    at_every_write(
        &with_two_packs(),
        &["install", "one.pack", "player"],
        |fork, fault, _| {
            fork.write("player/game.dll", "updated");
            fork.run(&["install", "--remove", "player"]);
            let texts =
                ["game.dll", "data/b", "ours.cfg"].map(|name| fork.text(&format!("player/{name}")));
            assert_eq!(texts, ["updated", "b", "the player's"], "{fault}");
            assert!(
                !fork.names("player").concat().contains(".patcher"),
                "{fault}"
            );
        },
    );
}
