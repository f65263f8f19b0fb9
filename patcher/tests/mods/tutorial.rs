//! Follows `docs/engine/mod-tutorial.md` in a copy of this repository's fork. It needs a Unix shell.
//!
//! An `sh` block is run, and must print the lines of a `text` block that follows it. A block in
//! any other language names a file in its first line, and is that file's content.

use std::path::Path;

use crate::common::{Fixture, copy_folder, fenced_blocks, output_of};

#[test]
#[ignore = "builds the engine"]
fn the_tutorial_does_what_it_says() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let fork = Fixture::empty();
    for file in ["patcher.toml", "patcher.lock"] {
        std::fs::copy(repository.join(file), fork.path(file)).unwrap();
    }
    for folder in ["baseline", "patches", "mods", "scripts", ".cargo"]
        .into_iter()
        .filter(|folder| repository.join(folder).exists())
    {
        copy_folder(&repository.join(folder), &fork.path(folder));
    }

    let page = std::fs::read_to_string(repository.join("docs/engine/mod-tutorial.md")).unwrap();
    let mut printed = String::new();
    for (language, text) in fenced_blocks(&page) {
        match language {
            "sh" => {
                let mut shell = fork.tool("bash");
                shell
                    .args(["-euc", text])
                    .env("PATCHER", "patcher")
                    .env_remove("CARGO_TARGET_DIR");
                // The engine's dependencies are then compiled once, not in every run.
                shell.env(
                    "CARGO_BUILD_BUILD_DIR",
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join("tutorial"),
                );
                let output = output_of(&mut shell);
                printed = output.stdout + &output.stderr;
                assert_eq!(output.status, 0, "{text}\n{printed}");
            }
            "text" => {
                for line in text.lines() {
                    assert!(printed.contains(line), "`{line}` is not in:\n{printed}");
                }
            }
            _ => fork.write(
                text.lines()
                    .next()
                    .unwrap()
                    .trim_start_matches(['#', '/', '-', ' ']),
                text,
            ),
        }
    }
    assert!(!printed.is_empty());
}
