//! The game's binary files, which a layer holds as deltas and copies.

use crate::common::{Fixture, output_of};
use crate::{NOTHING, Step, TWO_LAYERS, VERIFY};

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes[1..]);
    bytes
}

fn with(mut bytes: Vec<u8>, at: usize, word: &str) -> Vec<u8> {
    bytes.splice(at..at + 2, word.bytes());
    bytes
}

/// Larger than what is kept in memory without need.
fn dll() -> Vec<u8> {
    noise(1, 1_200_000)
}

fn game() -> Fixture {
    let files = [
        ("game.dll", dll()),
        ("sky.png", noise(2, 9000)),
        ("sea.png", noise(3, 9000)),
    ];
    Fixture::bootstrapped(&format!("{TWO_LAYERS}\ndefault_layer = \"low\""), &files)
}

#[track_caller]
fn assert_small_and_sound(fork: &Fixture) {
    let size: usize = fork.files("patches").values().map(String::len).sum();
    assert!(size < 1500, "{:?}", fork.names("patches"));
    assert_eq!(
        fork.diagnostics(0, &["verify", "--no-build", "--strict"]),
        NOTHING
    );
}

#[test]
fn changes_copies_and_moves_hold_none_of_the_games_bytes() {
    let edits: [Step; 5] = [
        |fork| fork.write("fork/game.dll", with(dll(), 500_000, "ours")),
        |fork| fork.write("fork/night.bin", noise(2, 9000)),
        |fork| fork.write("fork/dusk.png", with(noise(2, 9000), 70, "dusk")),
        |fork| fork.write("fork/sea.png", noise(2, 9000)),
        |fork| {
            fork.remove("fork/sky.png");
            fork.write("fork/art/sky.png", with(noise(2, 9000), 70, "moved"));
        },
    ];
    for edit in edits {
        let fork = game();
        edit(&fork);
        fork.round_trip(&[]);
        assert_small_and_sound(&fork);
        assert_eq!(fork.json(0, &["repair"])["repaired"], serde_json::json!([]));
        fork.ok(&["layer", "squash", "low", "--into", "high"]);
        assert_small_and_sound(&fork);
        fork.ok(&["restore", "--baseline", "fork"]);
        fork.round_trip(&[]);
        assert_eq!(fork.names("patches"), NOTHING);
    }
}

#[test]
fn git_applies_a_delta_and_a_second_layer_builds_on_the_first() {
    let fork = game();
    let (first, second) = (
        with(dll(), 9, "first"),
        with(with(dll(), 9, "first"), 70_000, "second"),
    );
    fork.write("fork/game.dll", &first);
    fork.ok(&["extract-patches"]);
    fork.write("fork/game.dll", &second);
    fork.round_trip(&["--layer", "high"]);
    assert_small_and_sound(&fork);

    let plain = fork.beside("plain");
    plain.write("game.dll", dll());
    for layer in ["low", "high"] {
        plain.git(&[
            "apply",
            &format!("../a fork/patches/{layer}/game.dll.patch"),
        ]);
    }
    assert!(plain.read("game.dll") == second);
    fork.ok(&["bootstrap", "--upto", "low"]);
    assert!(fork.read("fork/game.dll") == first);
}

#[test]
fn a_delta_applies_to_no_other_file_and_a_damaged_one_to_none() {
    let fork = game();
    fork.write("fork/sky.png", with(noise(2, 9000), 70, "ours"));
    fork.ok(&["extract-patches"]);
    let name = "patches/low/sky.png.patch";
    let patch = fork.text(name);
    fork.write(name, patch.replace('\n', "\r\n"));
    assert_eq!(fork.diagnostics(0, &VERIFY), NOTHING);
    fork.write(name, &patch[..patch.len() - 9]);
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        [format!("patch-malformed {name}:3")]
    );
    fork.exits(1, &["repair"]);
    fork.write(name, patch);
    fork.write("baseline/sky.png", with(noise(2, 9000), 5000, "up"));
    assert_eq!(
        fork.diagnostics(1, &["lock"]),
        [format!("binary-mismatch {name}")]
    );
}

#[test]
fn a_rebase_keeps_our_file_although_the_old_one_was_overwritten() {
    let fork = game();
    let ours = with(dll(), 9, "ours");
    fork.write("fork/game.dll", &ours);
    fork.write("fork/dusk.png", with(noise(2, 9000), 70, "dusk"));
    fork.write("fork/sea.png", with(noise(3, 9000), 70, "tide"));
    fork.ok(&["extract-patches"]);
    let before = fork.files("fork");
    fork.write("baseline/game.dll", with(dll(), 900_000, "update"));
    fork.write("baseline/sky.png", with(noise(2, 9000), 5000, "update"));
    assert_eq!(
        fork.json(1, &["rebase"])["conflicts"],
        serde_json::json!(["game.dll"])
    );
    for name in fork
        .names("fork")
        .iter()
        .filter(|name| !before.contains_key(*name))
    {
        fork.remove(&format!("fork/{name}"));
    }
    fork.write("fork/game.dll", &ours);
    assert_eq!(fork.diagnostics(0, &["rebase", "--continue"]), NOTHING);
    fork.fresh(&[]);
    assert!(fork.read("fork/game.dll") == ours);
    assert_eq!(fork.files("fork")["dusk.png"], before["dusk.png"]);
    assert_small_and_sound(&fork);
}

#[test]
fn a_whole_file_from_an_earlier_release_bootstraps_fails_verify_and_can_be_converted() {
    let fork = game();
    let ours = with(dll(), 9, "ours");
    fork.write("patches/low/game.dll", &ours);
    fork.fresh(&[]);
    assert_eq!(
        fork.diagnostics(1, &VERIFY),
        ["vanilla-leak patches/low/game.dll"]
    );
    fork.remove("patches/low/game.dll");
    fork.ok(&["bootstrap"]);
    fork.write("fork/game.dll", &ours);
    fork.round_trip(&[]);
    assert_small_and_sound(&fork);
}

#[test]
fn an_imported_binary_patch_becomes_a_delta() {
    let fork = game();
    fork.write("fork/sky.png", with(noise(2, 9000), 70, "ours"));
    fork.ok(&["extract-patches"]);
    fork.ok(&["export", "mailbox", "../mail"]);
    let other = game();
    other.ok(&["import", "mailbox", fork.path("../mail").to_str().unwrap()]);
    assert_eq!(other.files("fork"), fork.files("fork"));
    assert_small_and_sound(&other);
}

#[test]
fn two_branches_deltas_of_one_file_conflict_and_a_switch_loses_nothing() {
    let fork = game();
    fork.commit("start");
    fork.ok(&["merge-driver", "--install"]);
    fork.commit("driver");
    for (branch, at) in [("theirs", 70), ("ours", 7000)] {
        fork.git(&["checkout", "-qb", branch, "main"]);
        assert_eq!(fork.json(0, &["bootstrap"])["lost"], serde_json::json!([]));
        fork.write("fork/sky.png", with(noise(2, 9000), at, branch));
        fork.ok(&["extract-patches"]);
        fork.commit(branch);
    }
    assert_eq!(
        output_of(fork.tool("git").args(["merge", "theirs"])).status,
        1
    );
    assert!(fork.diagnostics(1, &VERIFY)[0].starts_with("patch-conflicted"));
}

#[test]
fn the_history_keeps_fewer_operations_when_they_are_large() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n")]);
    for round in 0..6 {
        let file = std::fs::File::create(fork.path("fork/big.bin")).unwrap();
        file.set_len((50 << 20) + round).unwrap();
        fork.ok(&["extract-patches"]);
    }
    assert_eq!(
        fork.json(0, &["history"])["operations"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    for _ in 0..3 {
        fork.ok(&["undo"]);
    }
    assert_eq!(
        fork.path("patches/big.bin").metadata().unwrap().len(),
        (50 << 20) + 2
    );
}

#[test]
fn a_delta_follows_its_file_when_upstream_moves_that() {
    let fork = game();
    fork.write("fork/sky.png", with(noise(2, 9000), 70, "ours"));
    fork.ok(&["extract-patches"]);
    fork.remove("baseline/sky.png");
    fork.write("baseline/art/sky.png", noise(2, 9000));
    assert_eq!(fork.diagnostics(0, &["rebase"]), NOTHING);
    assert_eq!(fork.names("patches"), ["low/art/sky.png.patch"]);
    assert_small_and_sound(&fork);
}
