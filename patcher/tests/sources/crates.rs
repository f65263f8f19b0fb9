//! Crates from a registry that the tests set up in a folder.

use std::io::Write;

use crate::archives::{sha256, tar};
use crate::common::{Fixture, Output};
use crate::ends_with;

/// Publishes `engine` 1.0.0 in a registry beside `game`, and has Cargo use that there.
fn publish(game: &Fixture, is_yanked: bool) {
    let registry = game.beside("registry");
    let manifest = "[package]\nname = 'engine'\nversion = '1.0.0'\n";
    let files = [
        ("engine-1.0.0/Cargo.toml", manifest),
        ("engine-1.0.0/src/lib.rs", ""),
    ];
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed
        .write_all(&tar(
            &files.map(|(name, text)| (name, tar::EntryType::Regular, text))
        ))
        .unwrap();
    let packed = packed.finish().unwrap();
    let entry = serde_json::json!({
        "name": "engine", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sha256(&packed), "yanked": is_yanked,
    });
    registry.write("engine-1.0.0.crate", packed);
    registry.write("index/en/gi/engine", entry.to_string());
    let source = format!(
        "[source.here]\nlocal-registry = '{}'\n",
        registry.root.display()
    );
    game.write(
        ".cargo/config.toml",
        format!("[source.crates-io]\nreplace-with = 'here'\n{source}"),
    );
}

#[track_caller]
fn run(game: &Fixture, status: i32, arguments: &[&str]) -> Output {
    ends_with(
        status,
        game.command(arguments)
            .env("CARGO_HOME", game.path("../cargo")),
    )
}

#[test]
fn a_yanked_version_is_still_fetched() {
    let game = Fixture::empty();
    publish(&game, true);
    run(&game, 0, &["init", "--crate", "engine@1.0.0"]);
    run(&game, 0, &["bootstrap"]);
    assert!(game.has("fork/src/lib.rs"));
}

#[test]
fn a_member_of_a_workspace_is_sent_to_its_root() {
    let game = Fixture::empty();
    publish(&game, false);
    game.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['member']\nresolver = '2'\n",
    );
    game.write(
        "member/Cargo.toml",
        "[package]\nname = 'member'\n[dependencies]\nengine = '1'\n",
    );
    game.write("member/src/main.rs", "fn main() {}\n");
    let before = game.everything();
    let errors = run(
        &game,
        2,
        &["-C", "member", "init", "--crate", "engine@1.0.0"],
    )
    .stderr;
    assert!(errors.contains("member of the workspace"), "{errors}");
    assert_eq!(game.everything(), before);

    run(&game, 0, &["init", "--crate", "engine@1.0.0"]);
    assert!(
        !run(&game, 0, &["bootstrap"])
            .stderr
            .contains("crate-not-patched")
    );
}
