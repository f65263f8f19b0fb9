//! Runs the commands of `docs/shipping.md`, which need a Unix shell.

#![cfg(unix)]

use crate::common::{Fixture, fenced_blocks, manual_page, noise, output_of, script_and_shown};

/// The build that the page's settings run. It makes the files of the page's first table.
const BUILD_SCRIPT: &str = r#"set -e
mkdir -p bin/Release
cat "$SEA/Sea.dll" Sea.cs > bin/Release/Sea.dll
echo tides=on > bin/Release/tides.cfg
echo symbols > bin/Release/Sea.pdb
"#;

#[test]
fn the_page_on_shipping_does_what_it_says() {
    let page = manual_page("shipping.md");
    let blocks = fenced_blocks(&page);
    let shown = |language| {
        blocks
            .iter()
            .filter(move |block| block.0 == language)
            .map(|block| block.1)
    };
    let settings: String = shown("toml").collect();
    let baseline = [("Sea.cs", "int level = 60;\n"), ("build.sh", BUILD_SCRIPT)];
    let fork = Fixture::bootstrapped(&settings, &baseline);
    for folder in ["sea-1.4", "games/sea"] {
        fork.write(&format!("../home/{folder}/Sea.dll"), noise(1, 200_000));
        fork.write(&format!("../home/{folder}/music.ogg"), noise(2, 1_000));
    }
    let home = fork.beside("home");
    let mut shell = fork.tool("sh");
    shell
        .args(["-ec", &script_and_shown(&page).0])
        .env("HOME", &home.root);
    let output = output_of(&mut shell);
    assert_eq!(output.status, 0, "{}", output.stderr);
    let printed = output
        .stdout
        .replace(home.root.to_str().unwrap(), "/home/me");
    for block in shown("text") {
        assert!(printed.contains(block), "{block}\nis not in\n{printed}");
    }
    assert!(home.files("games/sea") == home.files("sea-1.4"));
}
