//! Runs the commands of `docs/shipping.md`, which need a Unix shell.

#![cfg(unix)]

use crate::common::{Fixture, fenced_blocks, manual_page, noise, output_of, script_and_shown};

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
    let build = "mkdir -p bin/Release && cat \"$SEA/Sea.dll\" Sea.cs > bin/Release/Sea.dll && echo tides=on > bin/Release/tides.cfg";
    let settings = format!(
        "[checks]\nbuild = ['sh', '-c', '{build}']\n{}",
        shown("toml").collect::<String>()
    );
    let fork = Fixture::bootstrapped(&settings, &[("Sea.cs", "int level = 60;\n")]);
    for folder in ["sea", "home/games/sea"] {
        fork.write(&format!("../{folder}/Sea.dll"), noise(1, 200_000));
    }
    let (game, home) = (fork.beside("sea"), fork.beside("home"));
    let mut shell = fork.tool("sh");
    shell
        .args(["-ec", &script_and_shown(&page).0])
        .env("SEA", &game.root)
        .env("HOME", &home.root);
    let output = output_of(&mut shell);
    assert_eq!(output.status, 0, "{}", output.stderr);
    let printed = output
        .stdout
        .replace(home.root.to_str().unwrap(), "/home/me");
    for block in shown("text") {
        assert!(printed.contains(block), "{block}\nis not in\n{printed}");
    }
    assert!(home.files("games/sea") == game.files("."));
}
