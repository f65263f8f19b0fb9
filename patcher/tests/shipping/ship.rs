//! What goes into a pack, and where it comes from.

use std::io::Write;

use serde_json::json;

use crate::common::{Fixture, act, noise};
use crate::{assert_installed, dll, ship, shipping, write_game};

const SHIP: &[&str] = &["ship", "a.pack", "--game", "game", "--built", "built"];

fn write_zip(fork: &Fixture, name: &str, entries: &[(&str, Vec<u8>)]) {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(content).unwrap();
    }
    fork.write(name, zip.finish().unwrap().into_inner());
}

#[test]
fn a_pack_holds_only_the_changes_and_is_the_same_every_time() {
    let fork = shipping();
    fork.write("built/moved/sky.png", noise(2, 5000));
    fork.write("built/empty", "");
    let report = fork.json(0, SHIP);
    let files = report["files"].as_array().unwrap().iter();
    let files: Vec<_> = files
        .map(|file| json!([file["path"], file["new"]]))
        .collect();
    assert_eq!(
        json!(files),
        json!([
            ["empty", true],
            ["game.dll", false],
            ["moved/sky.png", true]
        ])
    );
    assert_eq!(report["needs"], json!(["assets/sky.png", "game.dll"]));
    let pack = fork.read("a.pack");
    assert!(report["size"] == pack.len() && pack.len() < 600, "{report}");

    // The copy lies elsewhere, and its files have other dates. The pack itself is no built file.
    let other = fork.copy();
    for _ in 0..2 {
        let mut command =
            other.command(&["ship", "built/b.pack", "--game", "game", "--built", "built"]);
        assert!(
            command
                .env("RAYON_NUM_THREADS", "1")
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(other.read("built/b.pack") == pack);
    }
    fork.ok(&["install", "a.pack", "player"]);
    assert_installed(&fork);
}

#[test]
fn without_built_it_ships_a_clean_build_of_the_layers() {
    let build = act("copy a.txt out/a.txt; copy a.txt out/debug.log");
    let settings = format!(
        "[checks]\nbuild = {build}\n[ship]\nname = \"Storms\"\ngame = \"${{SCRATCH}}/game\"\nbuilt = \"fork/out\"\ninclude = [\"*.txt\"]"
    );
    let fork = Fixture::bootstrapped(&settings, &[("a.txt", "plain\n"), ("out/.keep", "")]);
    fork.write("../game/a.txt", "plain\n");
    fork.write("fork/a.txt", "extracted\n");
    fork.ok(&["extract-patches"]);
    fork.write("fork/a.txt", "not extracted\n");
    assert_eq!(
        fork.diagnostics(0, &["ship", "a.pack"]),
        ["unextracted-edits"]
    );
    assert_eq!(
        fork.json(0, &["install", "a.pack", "../game"])["name"],
        "Storms"
    );
    assert!(fork.text("../game/a.txt") == "extracted\n" && !fork.has("../game/debug.log"));
    assert_eq!(fork.diagnostics(1, &["ship", "b.pack"]), ["cannot-ship"]);

    fork.ok(&["install", "--remove", "../game"]);
    fork.write("fork/a.txt", "extracted\n");
    fork.edit("patcher.toml", "fork/out", "fork/other");
    assert_eq!(
        fork.diagnostics(2, &["ship", "b.pack"]),
        ["bad-setting patcher.toml:7"]
    );
    fork.edit("patcher.toml", "SCRATCH", "NOT_SET");
    assert_eq!(
        fork.diagnostics(2, &["ship", "b.pack"]),
        ["bad-setting patcher.toml:6"]
    );
}

#[test]
fn a_mistyped_include_pattern_is_refused() {
    let fork = shipping();
    fork.write("built/mods/tides.cfg", "high");
    let include =
        "[ship]\ninclude = [\n\"/{game.so,game.dll}\",\n\"/mod/\",\n\"!*.pdb\"]\n[markers]";
    fork.edit("patcher.toml", "[markers]", include);
    let settings = fork.text("patcher.toml");
    let line = settings.lines().position(|line| line.contains("/mod/"));
    assert_eq!(
        fork.diagnostics(2, SHIP),
        [format!("bad-setting patcher.toml:{}", line.unwrap() + 1)]
    );
    assert!(!fork.has("a.pack"));

    fork.edit("patcher.toml", "/mod/", "/mods/");
    fork.ok(SHIP);
    fork.ok(&["install", "a.pack", "player"]);
    assert_installed(&fork);
}

#[test]
fn nothing_that_an_earlier_build_left_in_the_cache_is_shipped() {
    let build = act("append out/game.dll fork\nhas $SCRATCH/debug; append out/debug.txt x");
    let settings = format!(
        "[checks]\nbuild = {build}\ncache = ['out/']\n[ship]\ngame = 'game'\nbuilt = 'fork/out'"
    );
    let fork = Fixture::bootstrapped(&settings, &[("a.txt", "plain\n")]);
    fork.write("game/game.dll", "game");
    fork.write("../debug", "");
    fork.ok(&["verify"]);
    fork.remove("../debug");
    assert_eq!(
        fork.json(0, &["ship", "a.pack"])["files"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn the_game_may_be_an_archive_or_a_lone_file() {
    let fork = shipping();
    ship(&fork, "a.pack");
    let files = [
        ("Sea 1.0/game.dll", dll(1, "game")),
        ("Sea 1.0/assets/sky.png", noise(2, 5000)),
    ];
    write_zip(&fork, "game.zip", &files);
    for game in ["game.zip", "game/game.dll"] {
        fork.remove(if game == "game.zip" {
            "b.pack"
        } else {
            "built/assets"
        });
        fork.ok(&["ship", "b.pack", "--game", game, "--built", "built"]);
        assert!(fork.read("b.pack") == fork.read("a.pack"), "{game}");
    }
    fork.write("nested/Sea 1.0/game.dll", dll(1, "fork"));
    let report = fork.json(
        0,
        &["ship", "b.pack", "--game", "game.zip", "--built", "nested"],
    );
    assert_eq!(report["needs"], json!(["Sea 1.0/game.dll"]));
}

#[test]
fn a_wrong_folder_is_refused_since_the_pack_would_hold_the_game() {
    let fork = shipping();
    assert_eq!(
        fork.diagnostics(
            1,
            &[
                "ship",
                "a.pack",
                "--game",
                "player/saves",
                "--built",
                "built"
            ]
        ),
        ["cannot-ship"]
    );
    assert_eq!(
        fork.diagnostics(
            1,
            &["ship", "a.pack", "--game", "built", "--built", "built"]
        ),
        ["cannot-ship"]
    );
    assert_eq!(
        fork.diagnostics(
            2,
            &["ship", "a.pack", "--game", "nowhere", "--built", "built"]
        ),
        ["usage"]
    );
    assert!(!fork.has("a.pack"));
}

#[test]
fn a_closed_games_source_is_not_shipped() {
    let fork = shipping();
    let licence =
        String::from_iter((0..60).map(|line| format!("// Clause {line} of the licence\n")));
    let source = licence.clone() + &crate::common::numbered(200);
    fork.write("baseline/Sea.cs", &source);
    for stub in ["A.cs", "B.cs"] {
        fork.write(&format!("baseline/{stub}"), licence.clone() + stub);
    }
    // Players have the first lines of `Sea.cs`, which all its other lines resemble.
    fork.write("game/NOTES", &source[..licence.len() + 200]);
    fork.write("built/ours.lua", licence + "ours()");
    fork.ok(SHIP);
    fork.write(
        "built/src/Sea.cs",
        crate::common::crlf(&source.replace("n9()", "patched()")),
    );
    write_zip(&fork, "built/sources.jar", &[("Sea.cs", source.into())]);
    assert_eq!(
        fork.diagnostics(1, SHIP),
        ["cannot-ship sources.jar", "cannot-ship src/Sea.cs"]
    );
    fork.edit(
        "patcher.toml",
        "path = \"baseline\"",
        "path = \"baseline\"\npublic = true",
    );
    fork.ok(SHIP);
}

#[test]
fn a_file_that_shares_no_bytes_with_the_games_is_pointed_out() {
    let fork = shipping();
    fork.write("built/assets/sky.png", noise(3, 5000));
    assert_eq!(fork.diagnostics(0, SHIP), ["shipped-whole assets/sky.png"]);
}

#[test]
fn names_that_a_player_could_not_install_are_refused() {
    let fork = shipping();
    fork.remove("built");
    fork.write("built/Game.dll", dll(1, "fork"));
    fork.write("built/assets", "a file");
    assert_eq!(
        fork.diagnostics(1, SHIP),
        ["cannot-ship assets", "cannot-ship Game.dll"]
    );
}

#[test]
fn only_a_pack_is_overwritten() {
    let fork = shipping();
    for name in ["patcher.toml", "game"] {
        assert_eq!(
            fork.diagnostics(2, &["ship", name, "--game", "game", "--built", "built"]),
            ["usage"]
        );
    }
    write_game(&fork, "built");
    fork.write("built/new", "ours");
    ship(&fork, "dist/a.pack");
    ship(&fork, "dist/a.pack");
    assert_eq!(fork.names("dist"), ["a.pack"]);
}

#[cfg(unix)]
#[test]
fn links_out_of_a_folder_are_followed_and_those_within_it_become_copies() {
    let fork = shipping();
    let link =
        |target: &str, name: &str| std::os::unix::fs::symlink(target, fork.path(name)).unwrap();
    for name in ["game/game.dll", "built/assets"] {
        fork.remove(name);
    }
    link("../player/game.dll", "game/game.dll");
    link("../game/assets", "built/assets");
    link("game.dll", "built/alias.dll");
    for folder in ["game", "built", "player"] {
        link("nothing", &format!("{folder}/same"));
    }
    assert!(fork.json(0, SHIP)["size"].as_u64().unwrap() < 600);
    fork.ok(&["install", "a.pack", "player"]);
    assert!(
        !fork.path("player/alias.dll").is_symlink()
            && fork.read("player/alias.dll") == dll(1, "fork")
    );

    fork.ok(&["install", "--remove", "player"]);
    link(".", "built/here");
    assert_eq!(fork.diagnostics(1, SHIP), ["cannot-ship here"]);
    link("..", "built/above");
    assert_eq!(fork.diagnostics(2, SHIP), ["io"]);
}
