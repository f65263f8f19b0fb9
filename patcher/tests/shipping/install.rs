//! What an install and a removal do to a player's folder.

use serde_json::json;

use crate::common::{Fixture, noise};
use crate::{assert_installed, dll, played, ship, shipping};

const INSTALL: &[&str] = &["install", "a.pack", "player"];
const REMOVE: &[&str] = &["install", "--remove", "player"];

fn installed_with(files: &[(&str, &str)]) -> Fixture {
    let fork = shipping();
    for (name, content) in files {
        fork.write(name, content);
    }
    ship(&fork, "a.pack");
    fork.ok(INSTALL);
    fork
}

#[test]
fn a_removal_gives_back_every_file_and_folder_as_it_was() {
    let fork = shipping();
    for name in ["mods/tides/a.dll", "assets/new/b.png", "ours.cfg"] {
        fork.write(&format!("built/{name}"), name);
    }
    fork.write("player/ours.cfg", "the player's");
    std::fs::create_dir(fork.path("player/mods")).unwrap();
    let date = || {
        fork.path("player/game.dll")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let (before, old_date) = (fork.files("player"), date());
    ship(&fork, "a.pack");

    let said = fork.ok(INSTALL).stdout;
    assert_installed(&fork);
    for phrase in [
        "Installed Tides.",
        "Your own ours.cfg was in the way",
        "patcher install --remove ",
    ] {
        assert!(said.contains(phrase), "{said}");
    }
    assert!(
        fork.ok(INSTALL)
            .stdout
            .contains("You already have this version of Tides.")
    );

    let report = fork.json(0, REMOVE);
    assert_eq!(report["files"]["restored"], json!(["game.dll", "ours.cfg"]));
    assert_eq!(
        report["files"]["removed"],
        json!(["assets/new/b.png", "mods/tides/a.dll"])
    );
    assert_eq!((fork.files("player"), date()), (before, old_date));
    assert!(fork.has("player/mods"));
    for gone in ["mods/tides", "assets/new", ".patcher-install"] {
        assert!(!fork.has(&format!("player/{gone}")), "{gone}");
    }
    assert_eq!(fork.diagnostics(1, REMOVE), ["not-installed"]);
}

#[test]
fn another_version_or_folder_is_refused_with_each_file_named() {
    let fork = shipping();
    fork.write("built/copy.png", noise(2, 5000));
    ship(&fork, "a.pack");
    fork.write("player/game.dll", dll(1, "GAME"));
    fork.remove("player/assets/sky.png");
    let before = fork.files("player");
    assert_eq!(
        fork.diagnostics(1, INSTALL),
        [
            "other-game-version assets/sky.png",
            "other-game-version game.dll"
        ]
    );
    assert!(fork.files("player") == before && !fork.has("player/.patcher-install"));
    assert_eq!(
        fork.diagnostics(2, &["install", "a.pack", "nowhere"]),
        ["usage"]
    );
    assert!(!fork.has("nowhere"));
    assert_eq!(
        fork.diagnostics(2, &["install", "player", "a.pack"]),
        ["usage"]
    );
    let said = fork.exits(1, &["install", "a.pack", "player/saves"]).stderr;
    assert!(
        said.matches("error[").count() == 1 && said.contains("the game is not in "),
        "{said}"
    );
}

#[test]
fn a_fork_that_only_adds_files_still_knows_the_games_folder() {
    let fork = shipping();
    fork.write("built/game.dll", dll(1, "game"));
    fork.write("built/loader.dll", "ours");
    ship(&fork, "a.pack");
    assert_eq!(
        fork.diagnostics(1, &["install", "a.pack", "player/saves"]),
        ["other-game-version game.dll"]
    );
    // A file that the fork neither changes nor reads may be the player's own version.
    fork.write("player/assets/sky.png", "repainted");
    fork.ok(INSTALL);
}

#[test]
fn a_newer_pack_draws_on_the_kept_originals_and_takes_back_what_it_lacks() {
    let fork = installed_with(&[
        ("built/old/a.cfg", "old"),
        ("built/grows", "file"),
        ("built/assets/sky.png", "ours"),
    ]);
    fork.remove("built");
    fork.write("built/renamed.dll", dll(1, "two!"));
    fork.write("built/grows/below", "folder");
    ship(&fork, "a.pack");
    assert!(
        fork.ok(INSTALL)
            .stdout
            .contains("Installed Tides in place of the version that you had.")
    );
    assert_installed(&fork);
    assert_eq!(fork.read("player/game.dll"), dll(1, "game"));
    assert_eq!(fork.read("player/assets/sky.png"), noise(2, 5000));
    assert!(!fork.has("player/old"));
    fork.ok(REMOVE);
    assert_eq!(
        fork.names("player"),
        ["assets/sky.png", "game.dll", "saves/world"]
    );
    assert!(!fork.has("player/grows"));
}

#[test]
fn an_update_of_the_game_is_never_undone() {
    let fork = installed_with(&[("built/ours.cfg", "ours")]);
    fork.write("player/game.dll", dll(5, "game"));
    let updated = fork.files("player");
    assert_eq!(
        fork.diagnostics(1, INSTALL),
        ["other-game-version game.dll"]
    );
    assert!(fork.files("player") == updated);

    let removed = fork.copy();
    assert_eq!(
        removed.diagnostics(0, REMOVE),
        ["left-as-it-is game.dll"; 2]
    );
    // It may as well have been the player who changed the file, so the original is not thrown away.
    assert_eq!(removed.read("player/game.dll.before-fork"), dll(1, "game"));
    removed.remove("player/game.dll.before-fork");
    assert_eq!(
        removed.names("player"),
        ["assets/sky.png", "game.dll", "saves/world"]
    );
    assert_eq!(removed.read("player/game.dll"), dll(5, "game"));

    fork.write("game/game.dll", dll(5, "game"));
    fork.write("built/game.dll", dll(5, "fork"));
    ship(&fork, "a.pack");
    assert!(fork.diagnostics(0, INSTALL).is_empty());
    assert_installed(&fork);
    fork.ok(REMOVE);
    assert_eq!(fork.files("player"), removed.files("player"));
}

#[test]
fn a_file_that_the_game_takes_over_stays_after_a_removal() {
    let fork = installed_with(&[("built/lib.dll", "ours, and then the game's")]);
    fork.write("game/lib.dll", "ours, and then the game's");
    fork.write("built/lib.dll", "ours again");
    ship(&fork, "a.pack");
    fork.ok(INSTALL);
    fork.ok(REMOVE);
    assert_eq!(fork.text("player/lib.dll"), "ours, and then the game's");
}

#[test]
fn a_repaired_game_or_a_missing_file_of_ours_is_no_trouble() {
    let fork = installed_with(&[("built/ours.cfg", "ours")]);
    fork.remove("player/ours.cfg");
    fork.write("player/game.dll", dll(1, "game"));
    let removed = fork.copy();
    assert!(removed.diagnostics(0, REMOVE).is_empty());
    assert_eq!(
        removed.names("player"),
        ["assets/sky.png", "game.dll", "saves/world"]
    );
    fork.ok(INSTALL);
    assert_installed(&fork);
}

#[test]
fn a_file_that_an_update_removed_or_made_a_folder_does_not_come_back() {
    let fork = installed_with(&[]);
    fork.remove("player/game.dll");
    for is_folder in [false, true] {
        let updated = fork.copy();
        if is_folder {
            updated.write("player/game.dll/below", "new");
        }
        assert_eq!(
            updated.diagnostics(1, INSTALL),
            ["other-game-version game.dll"]
        );
        assert_eq!(
            updated.diagnostics(0, REMOVE),
            ["left-as-it-is game.dll"; 2]
        );
        assert!(
            !updated.path("player/game.dll").is_file() && !updated.has("player/.patcher-install")
        );
        assert_eq!(updated.read("player/game.dll.before-fork"), dll(1, "game"));
    }
}

#[test]
fn a_players_file_that_equals_ours_is_kept_apart_from_it() {
    let fork = installed_with(&[("built/ours.cfg", "same"), ("player/ours.cfg", "same")]);
    fork.write("player/ours.cfg", "edited");
    fork.ok(REMOVE);
    assert_eq!(fork.text("player/ours.cfg.before-fork"), "same");
}

#[test]
fn neither_the_players_old_file_nor_their_edit_of_ours_is_lost() {
    let fork = installed_with(&[
        ("built/ours.cfg", "ours"),
        ("player/ours.cfg", "before"),
        ("player/ours.cfg.before-fork", "taken"),
    ]);
    fork.write("player/ours.cfg", "edited");
    fork.write("built/ours.cfg", "newer");
    ship(&fork, "a.pack");
    assert_eq!(fork.diagnostics(0, INSTALL), ["left-as-it-is ours.cfg"]);
    assert!(
        fork.ok(INSTALL)
            .stdout
            .contains("Installed Tides, except for 1 file")
    );
    assert_eq!(fork.diagnostics(0, REMOVE), ["left-as-it-is ours.cfg"; 2]);
    let texts = ["", ".before-fork", ".before-fork-2"]
        .map(|ending| fork.text(&format!("player/ours.cfg{ending}")));
    assert_eq!(texts, ["edited", "taken", "before"]);
    assert!(!fork.has("player/.patcher-install"));
}

#[test]
fn damaged_bookkeeping_costs_no_file() {
    let fork = installed_with(&[]);
    let lost = fork.copy();
    lost.remove("player/.patcher-install/kept");
    assert_eq!(lost.diagnostics(0, REMOVE), ["left-as-it-is game.dll"]);
    assert_eq!(lost.read("player/game.dll"), dll(1, "fork"));
    let emptied = fork.copy();
    emptied.write("player/.patcher-install/kept/game.dll.original", "");
    assert!(emptied.ok(REMOVE).stderr.contains("damaged or missing"));
    assert_eq!(emptied.read("player/game.dll"), dll(1, "fork"));

    fork.write("player/.patcher-install/record", "patcher install 2\n");
    let before = fork.files("player");
    for command in [INSTALL, REMOVE] {
        assert_eq!(
            fork.diagnostics(1, command),
            ["bad-install-record .patcher-install/record"]
        );
    }
    assert!(fork.files("player") == before);
}

#[test]
fn a_folder_in_the_way_undoes_the_whole_install() {
    let fork = shipping();
    fork.write("built/saves", "a file of ours");
    ship(&fork, "a.pack");
    let before = fork.files("player");
    assert_eq!(fork.diagnostics(1, INSTALL), ["path-in-the-way saves"]);
    assert!(fork.files("player") == before);
}

#[test]
fn a_name_that_changes_case_between_packs_is_installed_and_removed() {
    let fork = installed_with(&[("built/Ours.dll", "one")]);
    fork.remove("built/Ours.dll");
    fork.write("built/ours.dll", "two");
    ship(&fork, "a.pack");
    fork.ok(INSTALL);
    assert_eq!(
        (fork.text("player/ours.dll").as_str(), played(&fork).len()),
        ("two", 4)
    );
    fork.ok(REMOVE);
    assert_eq!(
        fork.names("player"),
        ["assets/sky.png", "game.dll", "saves/world"]
    );
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link() {
    let fork = shipping();
    fork.write("built/mods/a.dll", "ours");
    ship(&fork, "a.pack");
    let elsewhere = fork.beside("elsewhere");
    std::os::unix::fs::symlink(&elsewhere.root, fork.path("player/mods")).unwrap();
    assert_eq!(fork.diagnostics(1, INSTALL), ["path-in-the-way mods"]);
    assert!(elsewhere.names(".").is_empty());
}

#[cfg(unix)]
#[test]
fn a_program_can_be_run_even_if_the_build_knew_no_run_bits() {
    use std::os::unix::fs::PermissionsExt;
    let fork = shipping();
    fork.write("built/start", "ours");
    fork.write("built/notes", "ours");
    for name in ["built/start", "player/game.dll"] {
        std::fs::set_permissions(fork.path(name), PermissionsExt::from_mode(0o750)).unwrap();
    }
    ship(&fork, "a.pack");
    fork.ok(INSTALL);
    let mode = |name: &str| {
        fork.path("player")
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!(
        ["start", "game.dll", "notes"].map(|name| mode(name) & 0o100),
        [0o100, 0o100, 0]
    );
    fork.ok(REMOVE);
    assert_eq!(mode("game.dll"), 0o750);
}
