//! Runs the commands of `docs/patching-a-crate.md`, which need a Unix shell.

#![cfg(unix)]

use crate::common::{Fixture, manual_page, output_of, script_and_shown};

#[test]
fn the_page_does_what_it_says() {
    let page = manual_page("patching-a-crate.md");
    let game = Fixture::empty();
    let registry = game.beside("registry");
    for (name, version) in [
        ("engine", "1.0.0"),
        ("engine", "2.0.0"),
        ("physics", "0.3.0"),
        ("physics", "0.3.1"),
    ] {
        registry.write(
            &format!("{name}-{version}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2021'\n"),
        );
        registry.write(
            &format!("{name}-{version}/.cargo-checksum.json"),
            r#"{"files":{},"package":null}"#,
        );
        registry.write(
            &format!("{name}-{version}/src/lib.rs"),
            format!("// Of {version}.\npub fn gravity() -> u8 {{\n    10\n}}\n"),
        );
    }
    game.write(
        ".cargo/config.toml",
        format!(
            "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = '{}'\n",
            registry.root.display()
        ),
    );
    game.write(
        "Cargo.toml",
        "[package]\nname = 'game'\nedition = '2021'\n\n[dependencies]\nengine = \"1\"\nphysics = \"0.3\"\n",
    );
    game.write(
        "src/main.rs",
        "fn main() { println!(\"gravity is {}\", engine::gravity()); }\n",
    );

    let (script, blocks) = script_and_shown(&page);
    let output = output_of(
        game.tool("sh")
            .args(["-ec", &script])
            .env_remove("CARGO_TARGET_DIR"),
    );
    assert_eq!(output.status, 0, "{}", output.stderr);
    let seen = [output.stdout, output.stderr, game.text("Cargo.toml")].concat();
    for shown in blocks {
        assert!(seen.contains(shown), "{shown}\nis not in\n{seen}");
    }

    game.ok(&["verify", "--strict", "--no-build"]);
    assert_eq!(
        game.diagnostics(2, &["init", "--crate", "physics@0.3.1"]),
        ["usage patcher.toml"]
    );
    game.edit("fork/physics/src/lib.rs", "10", "3");
    game.ok(&["extract-patches"]);
    assert_eq!(
        game.diagnostics(0, &["rebase", "--onto", "physics@0.3.1"]),
        [""; 0]
    );
    assert!(
        game.text("fork/physics/src/lib.rs")
            .contains("0.3.1.\npub fn gravity() -> u8 {\n    3")
    );

    game.edit("Cargo.toml", "engine = \"2\"", "engine = \"1\"");
    assert_eq!(
        game.diagnostics(0, &["bootstrap"]),
        ["crate-not-patched Cargo.toml"]
    );
    assert_eq!(
        game.diagnostics(1, &["verify", "--strict"]),
        ["crate-not-patched Cargo.toml"]
    );
}
