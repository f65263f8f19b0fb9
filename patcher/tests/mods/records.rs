//! `mod sync`, `mod update` and `mod remove`, and what a manifest asks of the fork.

use crate::common::act;
use crate::common::{Fixture, crlf, numbered};
use crate::{declare, fork, messages};

fn release(source: &Fixture, version: &str) {
    source.write(
        "mod.toml",
        format!("name = \"tin\"\nversion = \"{version}\"\n"),
    );
    source.write("scripts/main.lua", format!("-- {version}\n"));
    source.commit(version);
}

/// A fork that has installed version 1.0.0 from a repository, which is now at 1.1.0.
fn behind() -> (Fixture, Fixture) {
    let (source, fork) = (Fixture::empty(), fork());
    source.git(&["init", "-qb", "main"]);
    release(&source, "1.0.0");
    fork.ok(&[
        "mod",
        "add",
        &format!("file://{}#main", source.root.display()),
    ]);
    release(&source, "1.1.0");
    (source, fork)
}

#[test]
fn sync_installs_what_was_recorded_and_update_moves_on_in_either_direction() {
    let (source, first) = behind();
    first.ok(&["mod", "disable", "tin"]);
    let fork = fork();
    fork.write("mods/mods.toml", first.read("mods/mods.toml"));
    assert_eq!(
        fork.diagnostics(0, &["mod", "list"]),
        ["not-a-mod mods/mods.toml"]
    );
    assert!(
        fork.ok(&["mod", "sync"])
            .stdout
            .starts_with("Installed tin 1.0.0, which contains scripts.")
    );
    assert_eq!(fork.files("mods"), first.files("mods"));

    assert!(
        fork.ok(&["mod", "update"])
            .stdout
            .starts_with("Updated tin from 1.0.0 to 1.1.0")
    );
    assert_eq!(
        fork.ok(&["mod", "update", "tin"]).stdout,
        "Nothing needed to change.\n"
    );
    release(&source, "0.9.0");
    assert!(
        fork.ok(&["mod", "update"])
            .stdout
            .starts_with("Downgraded tin from 1.1.0 to 0.9.0")
    );
    assert_eq!(fork.json(0, &["mod", "list"])["mods"][0]["enabled"], false);
    fork.exits(2, &["mod", "update", "zinc"]);
}

#[test]
fn sync_ignores_line_ends_and_saves_an_edit_that_it_replaces() {
    let (_source, fork) = behind();
    fork.write("mods/tin/scripts/main.lua", crlf("-- 1.0.0\n"));
    assert_eq!(
        fork.ok(&["mod", "sync"]).stdout,
        "Nothing needed to change.\n"
    );
    fork.write("mods/tin/scripts/main.lua", "mine\n");
    let report = fork.json(0, &["mod", "sync"]);
    assert_eq!(fork.text("mods/tin/scripts/main.lua"), "-- 1.0.0\n");
    let saved = report["changed"][0]["saved"].as_str().unwrap();
    assert_eq!(fork.text(&format!("{saved}/scripts/main.lua")), "mine\n");
}

#[test]
fn sync_refuses_a_source_whose_files_have_changed() {
    let fork = fork();
    fork.write("incoming/mod.toml", "name = \"tin\"\nversion = \"1.0.0\"\n");
    fork.ok(&["mod", "add", fork.path("incoming").to_str().unwrap()]);
    assert!(
        fork.text("mods/mods.toml")
            .contains("source = \"incoming\"")
    );
    std::fs::remove_dir_all(fork.path("mods/tin")).unwrap();
    fork.write("incoming/src/lib.rs", "");
    assert_eq!(
        fork.diagnostics(1, &["mod", "sync"]),
        ["mod-source-changed mods/mods.toml"]
    );
    assert!(!fork.has("mods/tin"));

    fork.edit("mods/mods.toml", "installed.tin", "installed.\"../tin\"");
    fork.exits(2, &["mod", "sync"]);
}

#[test]
fn removal_spares_a_dependency_and_can_be_undone() {
    let (_source, fork) = behind();
    declare(&fork, "bronze", "[dependencies]\ntin = \"1\"");
    let before = fork.files("mods");
    assert_eq!(
        fork.diagnostics(1, &["mod", "remove", "tin"]),
        ["mod-needed mods/tin"]
    );
    fork.exits(2, &["mod", "remove", "../baseline"]);
    fork.write("mods/tin/target/CACHEDIR.TAG", "");
    let report = fork.json(0, &["mod", "remove", "tin", "bronze"]);
    assert!(!fork.has("mods/tin") && !fork.has("mods/bronze") && !fork.has("mods/mods.toml"));
    assert!(fork.has(&format!(
        "{}/bronze/mod.toml",
        report["saved"].as_str().unwrap()
    )));
    fork.ok(&["undo"]);
    assert_eq!(fork.files("mods"), before);
}

#[test]
fn a_mod_is_held_against_its_optional_dependencies_the_layers_and_the_game() {
    let fork = Fixture::new("[mods]\ngame_version = \"2.1.0\"", &[("a.rs", numbered(9))]);
    let about = "license = \"MIT\"\nauthors = [\"us\"]\nhomepage = \"https://example.com\"\n";
    declare(
        &fork,
        "alloy",
        &format!(
            "{about}game = \"2\"\nlayers = [\"patches\"]\n[optional_dependencies]\ntin = \"2\""
        ),
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.json(0, &["mod", "list"])["mods"][0]["license"], "MIT");

    declare(&fork, "tin", "game = \"3\"\nlayers = [\"caves\"]");
    assert_eq!(
        messages(&fork, 1, &["bootstrap"]),
        [
            "mod-dependency: the mod `alloy` needs `tin` ^2, but version 1.2.0 is installed",
            "mod-dependency: the mod `tin` needs the layer `caves`, which this fork does not have",
            "mod-dependency: the mod `tin` needs version ^3 of the game, but this fork has version 2.1.0",
        ]
    );
}

#[test]
fn a_failing_check_keeps_the_build_from_replacing_the_program() {
    let (check, build) = (
        act("lacks ../../mods/alloy/data good; exit 1"),
        act("copy list ../../program"),
    );
    let settings = format!("[mods]\nlink = \"mods/.link\"\ncheck = {check}\nbuild = {build}");
    let fork = Fixture::new(&settings, &[("a.rs", numbered(9))]);
    fork.write("mods/.link/list", "{{mod.name}}\n");
    declare(&fork, "alloy", "[optional_dependencies]\ntin = \"1\"");
    declare(&fork, "tin", "");
    fork.write("mods/alloy/data", "good");
    fork.ok(&["bootstrap", "--build"]);
    assert_eq!(fork.text("program"), "tin\nalloy\n");

    fork.write("mods/alloy/data", "bad");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap", "--build", "--without", "tin"]),
        ["build-failed"]
    );
    assert_eq!(fork.text("program"), "tin\nalloy\n");
}
