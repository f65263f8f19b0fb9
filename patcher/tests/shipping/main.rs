//! Packs and installers for players.

#[path = "../common/mod.rs"]
mod common;

mod bad_packs;
mod install;
mod installer;
mod manual;
mod ship;

use common::{Files, Fixture, noise};

/// A fork with the folders `game` and `built`, and a player's copy of the game in `player`.
fn shipping() -> Fixture {
    let fork = Fixture::new("[markers]\ntags = [\"Tides\"]", &[("a.rs", "a();\n")]);
    for folder in ["game", "built", "player"] {
        write_game(&fork, folder);
    }
    fork.write("player/saves/world", "mine");
    fork.write("built/game.dll", dll(1, "fork"));
    fork
}

fn write_game(fork: &Fixture, folder: &str) {
    fork.write(&format!("{folder}/game.dll"), dll(1, "game"));
    fork.write(&format!("{folder}/assets/sky.png"), noise(2, 5000));
}

/// A version of the game's library, with `word` in the middle.
fn dll(version: u64, word: &str) -> Vec<u8> {
    [
        &noise(version, 9000),
        word.as_bytes(),
        &noise(version + 100, 9000),
    ]
    .concat()
}

#[track_caller]
fn ship(fork: &Fixture, pack: &str) -> common::Output {
    fork.ok(&["ship", pack, "--game", "game", "--built", "built"])
}

/// The files in the player's folder, without what an install keeps for itself.
fn played(fork: &Fixture) -> Files {
    let mut files = fork.files("player");
    files.retain(|name, _| !name.starts_with(".patcher-install/"));
    files
}

/// Requires that the player has every built file.
#[track_caller]
fn assert_installed(fork: &Fixture) {
    let played = played(fork);
    for (name, content) in fork.files("built") {
        assert!(played.get(&name) == Some(&content), "{name}");
    }
}
