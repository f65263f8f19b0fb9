//! The program that `ship --installer` writes.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::common::Fixture;
use crate::{assert_installed, dll, played, shipping};

/// Runs `program` with an empty `PATH`, types `answers`, and returns its status and all that it printed.
fn run(fork: &Fixture, program: &str, arguments: &[&str], answers: &str) -> (i32, String) {
    let mut command = Command::new(fork.path(program));
    command
        .args(arguments)
        .current_dir(&fork.root)
        .env("PATH", "");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(answers.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
    )
}

fn program(name: &str) -> String {
    format!("{name}{}", std::env::consts::EXE_SUFFIX)
}

fn ship_installer(fork: &Fixture, status: i32, name: &str, more: &[&str]) {
    fork.exits(
        status,
        &[
            &[
                "ship",
                name,
                "--game",
                "game",
                "--built",
                "built",
                "--installer",
            ],
            more,
        ]
        .concat(),
    );
}

#[test]
fn an_installer_takes_the_games_folder_or_asks_for_it() {
    let fork = shipping();
    ship_installer(&fork, 0, &program("setup"), &[]);
    let before = played(&fork);
    let (status, said) = run(&fork, &program("setup"), &["player"], "");
    assert!(
        status == 0 && said.contains("Installed Tides.") && said.contains(" --remove "),
        "{said}"
    );
    assert_installed(&fork);
    assert_eq!(
        run(&fork, &program("setup"), &["--remove", "player"], "").0,
        0
    );
    assert!(fork.files("player") == before);

    let (status, said) = run(&fork, &program("setup"), &[], "");
    assert!(
        status == 2 && said.contains("nothing was changed"),
        "{said}"
    );
    let dragged = format!(
        "\nnowhere\nplayer/saves\n\"{}\" \r\n",
        fork.path("player").display()
    );
    let (status, said) = run(&fork, &program("setup"), &[], &dragged);
    assert!(
        status == 0
            && said.matches("That is not a folder").count() == 2
            && said.contains("not in that folder"),
        "{said}"
    );
    assert_installed(&fork);

    // In the game's folder it suggests that folder, and offers to remove what is installed.
    std::fs::rename(
        fork.path(&program("setup")),
        fork.path(&program("player/setup")),
    )
    .unwrap();
    let (status, said) = run(&fork, &program("player/setup"), &[], "\nwhat\nR\n");
    assert!(status == 0 && said.contains("Removed Tides."), "{said}");
    assert_eq!(fork.read("player/game.dll"), dll(1, "game"));
}

#[test]
fn for_takes_only_a_patcher_and_leaves_out_its_old_pack() {
    let fork = shipping();
    if cfg!(unix) {
        ship_installer(&fork, 2, "setup.exe", &[]);
    }
    ship_installer(&fork, 2, &program("setup"), &["--for", "game/game.dll"]);
    ship_installer(&fork, 0, &program("setup"), &[]);
    ship_installer(&fork, 0, &program("again"), &["--for", &program("setup")]);
    assert!(fork.read(&program("again")) == fork.read(&program("setup")));
    // Someone who would rather not run a stranger's program can use it as a pack.
    fork.ok(&["install", &program("again"), "player"]);
    assert_installed(&fork);
}
