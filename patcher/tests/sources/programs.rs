//! Baselines that cargo or the user's command provides.

use crate::common::act;
use crate::common::numbered;
use crate::fork_of;

#[test]
fn cargo_fetches_a_crate_as_its_settings_say() {
    let fork = fork_of("crate = 'engine@1.0.0'");
    fork.write(
        ".cargo/config.toml",
        "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'vendor'\n",
    );
    for (version, text) in [("1.0.0", numbered(40)), ("1.1.0", numbered(41))] {
        fork.write(
            &format!("vendor/{version}/Cargo.toml"),
            format!("[package]\nname = 'engine'\nversion = '{version}'\n"),
        );
        fork.write(
            &format!("vendor/{version}/.cargo-checksum.json"),
            r#"{"files":{},"package":null}"#,
        );
        fork.write(&format!("vendor/{version}/src/lib.rs"), text);
    }
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.names("fork"), ["Cargo.toml", "src/lib.rs"]);
    fork.edit("fork/src/lib.rs", "n20();", "ours");
    fork.ok(&["extract-patches"]);
    assert_eq!(
        fork.diagnostics(2, &["rebase", "--onto", "9.0.0"]),
        ["fetch-failed patcher.toml"]
    );
    fork.ok(&["rebase", "--onto", "1.1.0"]);
    assert!(fork.text("patcher.toml").contains("engine@1.1.0"));
    assert_eq!(
        fork.text("fork/src/lib.rs"),
        numbered(41).replace("n20();", "ours")
    );
}

#[test]
fn a_command_runs_again_only_when_its_inputs_change() {
    let script = "say ran; append runs ran; copy game/a.dll $PATCHER_OUT/a.cs";
    let fork = fork_of(&format!("command = {}\ninputs = ['game']", act(script)));
    fork.write("game/a.dll", numbered(40));
    fork.json(0, &["bootstrap"]);
    fork.edit("fork/a.cs", "n20();", "ours");
    fork.ok(&["extract-patches"]);
    assert_eq!(fork.text("runs"), "ran\n");
    fork.write("game/a.dll", numbered(41));
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["baseline-changed patcher.lock"]
    );
    fork.remove(".patcher/state");
    fork.ok(&["rebase"]);
    assert_eq!(
        (fork.text("runs"), fork.text("fork/a.cs")),
        (
            "ran\nran\nran\n".into(),
            numbered(41).replace("n20();", "ours")
        )
    );
}

#[test]
fn a_command_that_fails_or_writes_nothing_leaves_no_cache() {
    for script in ["append $PATCHER_OUT/half; exit 3", ""] {
        let fork = fork_of(&format!("command = {}", act(script)));
        assert_eq!(
            fork.diagnostics(2, &["bootstrap"]),
            ["fetch-failed patcher.toml"]
        );
        assert_eq!(fork.names(".patcher/baselines"), [""; 0]);
    }
}
