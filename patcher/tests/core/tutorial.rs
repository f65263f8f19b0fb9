//! Runs the commands of `docs/tutorial.md`, which need a Unix shell. `scripts/checks/wine.sh` runs
//! them with the Windows build.

#![cfg(unix)]

use crate::common::{Fixture, fenced_blocks, manual_page, output_of, script_and_shown};

#[test]
fn the_tutorial_does_what_it_says() {
    let page = manual_page("tutorial.md");
    let (script, _) = script_and_shown(&page);
    let folder = Fixture::empty();
    let output = output_of(folder.tool("sh").args(["-ec", &script]));
    assert_eq!(output.status, 0, "{}", output.stderr);
    // The `shell` and `toml` blocks are for a real game, so they are neither run nor printed.
    let printed = fenced_blocks(&page)
        .into_iter()
        .filter(|(language, _)| matches!(*language, "text" | "diff"));
    for (_, shown) in printed {
        assert!(
            output.stdout.contains(shown),
            "{shown}\nis not in\n{}",
            output.stdout
        );
    }
    let tree = folder.text("my-fork/fork/Sea.cs");
    assert!(
        ["= 70", "= 38", "= 12"]
            .iter()
            .all(|value| tree.contains(value)),
        "{tree}"
    );
}
