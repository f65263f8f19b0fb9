//! Runs the commands of `docs/tutorial.md`, which need a Unix shell. `scripts/checks/wine.sh` runs
//! them with the Windows build.

#![cfg(unix)]

use crate::common::{Fixture, manual_page, output_of, script_and_shown};

#[test]
fn the_tutorial_does_what_it_says() {
    let page = manual_page("tutorial.md");
    let (script, blocks) = script_and_shown(&page);
    let folder = Fixture::empty();
    let output = output_of(folder.tool("sh").args(["-ec", &script]));
    assert_eq!(output.status, 0, "{}", output.stderr);
    for shown in blocks {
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
