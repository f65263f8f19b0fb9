//! Runs the commands of `docs/rebase.md`, which need a Unix shell.

#![cfg(unix)]

use crate::common::{Fixture, manual_page, output_of, script_and_shown};

/// Goes before the page's commands. It sends errors to stdout, where a reader sees them too, and
/// makes a failed `patcher` print a line instead of ending the script.
const PRELUDE: &str = r#"
exec 2>&1
patcher() { command patcher "$@" || echo "failed with $?: patcher $*"; }
"#;

#[test]
fn the_page_on_updates_does_what_it_says() {
    let page = manual_page("rebase.md");
    let (commands, blocks) = script_and_shown(&page);
    let script = format!("{PRELUDE}{commands}");
    let folder = Fixture::empty();
    let output = output_of(folder.tool("sh").args(["-ec", &script]));
    let printed = output.stdout;
    assert_eq!(output.status, 0, "{printed}{}", output.stderr);

    let failures: Vec<&str> = printed
        .lines()
        .filter(|line| line.starts_with("failed with "))
        .collect();
    assert_eq!(
        failures,
        ["failed with 1: patcher rebase --onto ../game-2"],
        "{printed}"
    );
    for shown in blocks {
        assert!(printed.contains(shown), "{shown}\nis not in\n{printed}");
    }
    assert_eq!(
        folder.text("my-fork/game/Sea.cs"),
        folder.text("game-2/Sea.cs")
    );
}
