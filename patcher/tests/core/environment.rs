//! A baseline whose path differs between developers.

use crate::common::{Fixture, Output, numbered, output_of};

fn fork_with(path: &str) -> Fixture {
    let fork = Fixture::empty();
    fork.write(
        "patcher.toml",
        format!("format = 1\n[[baseline]]\npath = '{path}'\n"),
    );
    fork
}

/// Runs the patcher with `folder`, which lies beside the fork, as `GAME_DIR` and as the home folder.
#[track_caller]
fn run_with(fork: &Fixture, folder: &str, status: i32, arguments: &[&str]) -> Output {
    let folder = fork.root.with_file_name(folder);
    let output = output_of(
        fork.command(arguments)
            .envs(["GAME_DIR", "HOME", "USERPROFILE"].map(|name| (name, &folder))),
    );
    assert_eq!(output.status, status, "{}", output.stderr);
    output
}

#[test]
fn the_lock_keeps_the_path_as_it_is_written() {
    for path in ["${GAME_DIR}/src", "~/src"] {
        let fork = fork_with(path);
        for home in ["here", "there"] {
            fork.write(&format!("../{home}/src/a.rs"), numbered(9));
            fork.remove("fork");
            run_with(&fork, home, 0, &["bootstrap"]);
        }
        assert!(
            fork.text("patcher.lock")
                .contains(&format!("path = \"{path}\""))
        );

        fork.edit("fork/a.rs", "n2();", "ours");
        run_with(&fork, "there", 0, &["extract-patches"]);
        fork.write("../next/a.rs", numbered(10));
        run_with(&fork, "there", 0, &["rebase", "--onto", "../next"]);
        assert_eq!(fork.text("../there/src/a.rs"), numbered(10));
        assert!(
            run_with(&fork, "here", 1, &["bootstrap"])
                .stderr
                .contains("baseline-changed")
        );
    }
}

#[test]
fn an_error_names_the_variable_and_never_its_value() {
    let unset = fork_with("${GAME_DIR}/src").exits(2, &["bootstrap"]).stderr;
    assert!(unset.contains("`GAME_DIR`, which is not set"), "{unset}");
    assert!(
        fork_with("${GAME_DIR/src")
            .exits(2, &["bootstrap"])
            .stderr
            .contains("without a closing `}`")
    );
    for path in ["${GAME_DIR}/src", "patches/${GAME_DIR}"] {
        let errors = run_with(&fork_with(path), "secret", 2, &["bootstrap"]).stderr;
        assert!(
            errors.contains(path) && !errors.contains("secret"),
            "{errors}"
        );
    }
}

#[test]
fn the_tree_may_not_lie_in_the_folder_that_a_variable_gives() {
    let errors = run_with(&fork_with("${GAME_DIR}"), "a fork", 2, &["bootstrap"]).stderr;
    assert!(
        errors.contains("the tree `fork` overlaps with the baseline"),
        "{errors}"
    );
}

#[cfg(feature = "full")]
#[test]
fn an_error_of_a_repository_or_an_archive_does_not_quote_the_value_either() {
    for source in [
        "git = '${GAME_DIR}'\nrev = 'main'".to_owned(),
        format!("archive = '${{GAME_DIR}}'\nsha256 = '{}'", "0".repeat(64)),
    ] {
        let fork = Fixture::empty();
        fork.write(
            "patcher.toml",
            format!("format = 1\n[[baseline]]\n{source}\n"),
        );
        fork.write("../secret/a.rs", "");
        let mut command = fork.command(&["bootstrap"]);
        let errors = output_of(command.env("GAME_DIR", fork.root.with_file_name("secret"))).stderr;
        assert!(
            errors.contains("${GAME_DIR}") && !errors.contains("secret"),
            "{errors}"
        );
    }
}
