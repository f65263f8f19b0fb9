//! `verify` passes only what a clean clone gives as its author meant, and claims no more than it checked.

use crate::common::{Fixture, MARKERS, numbered};
use crate::common::{act, act_file};
use crate::{NOTHING, Step, TWO_LAYERS, VERIFY, change};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
                       oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 8\n";

fn with_rule(fork: &Fixture, rule: &str) {
    fork.write("patcher.toml", fork.text("patcher.toml") + rule);
}

#[test]
fn each_fault_fails_verify_and_is_a_warning_of_the_commands_that_write() {
    let faults: [(Step, &str); 9] = [
        (
            |fork| fork.write("patches/lost/a.rs.patch", ""),
            "layer-unlisted patcher.toml",
        ),
        (
            |fork| fork.write("patches/low/logo.png", POINTER),
            "lfs-pointer patches/low/logo.png",
        ),
        (
            |fork| fork.write("baseline/logo.png", POINTER),
            "lfs-pointer fork/logo.png",
        ),
        (
            |fork| fork.write("patches/low/gen/x.rs", ""),
            "ignore-hides-layer-file patches/low/gen/x.rs",
        ),
        (
            |fork| with_rule(fork, "remove = [\"gone\"]"),
            "rule-matches-nothing patcher.toml:6",
        ),
        (
            |fork| {
                with_rule(
                    fork,
                    "replace = [{ files = '*', find = 'gone', with = '' }]",
                )
            },
            "rule-matches-nothing patcher.toml:6",
        ),
        (
            |fork| {
                with_rule(
                    fork,
                    "replace = [{ files = '*', find = 'n3', with = 'x', count = 1 }]",
                )
            },
            "rule-count-differs patcher.toml:6",
        ),
        (
            |fork| {
                fork.write("patches/low/util.rs", "first();\n");
                fork.write("patches/high/util.rs", "second();\n");
            },
            "replaces-lower-file patches/high/util.rs",
        ),
        (
            |fork| {
                let parent = fork.beside("parent");
                parent.write(
                    "patcher.toml",
                    "format = 1\n[[baseline]]\npath = \"../a fork/baseline\"\n",
                );
                parent.write("rebase-parked/a.rs.conflict", "");
                fork.edit(
                    "patcher.toml",
                    "path = \"baseline\"",
                    "fork = \"../parent\"",
                );
            },
            "parked-changes ../parent/rebase-parked/a.rs.conflict",
        ),
    ];
    for (cause, expected) in faults {
        let fork = Fixture::new(
            &format!("{TWO_LAYERS}\nignore = [\"gen/\", \"*.swp\"]"),
            &[("a.rs", numbered(40))],
        );
        fork.write("patches/low/.a.rs.patch.swp", "");
        cause(&fork);
        assert_eq!(fork.diagnostics(1, &VERIFY), [expected]);
        assert_eq!(fork.diagnostics(0, &["bootstrap"]), [expected]);
        fork.edit("fork/a.rs", "n5();", "ours();");
        assert_eq!(
            fork.diagnostics(0, &["extract-patches", "--layer", "low"]),
            [expected]
        );
        fork.write("baseline/new.rs", "new();\n");
        assert_eq!(fork.diagnostics(0, &["rebase"]), [expected]);
    }
}

#[test]
fn an_extract_writes_no_whole_file_over_a_lower_layers() {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", "a\n")]);
    fork.write("patches/low/util.rs", "first();\n");
    fork.write("patches/high/util.rs", "second();\n");
    fork.ok(&["bootstrap"]);
    change(&fork, "util.rs", "second();", "first();\nsecond();", &[]);
    assert_eq!(fork.diagnostics(0, &VERIFY), NOTHING);
}

#[test]
fn a_rule_takes_seds_groups_and_may_state_its_count() {
    let fork = Fixture::new("", &[("a.cs", "private void Tick() {}\n")]);
    with_rule(
        &fork,
        r#"replace = [{ files = '*.cs', find = 'private (\w+ Tick)', with = 'public \1_$$1"\0"', count = 1 }]"#,
    );
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), NOTHING);
    assert_eq!(fork.text("fork/a.cs"), "public void Tick_$1\"\\0\"() {}\n");
}

#[test]
fn a_switch_of_mods_is_proved_and_a_fault_that_was_there_before_stops_none() {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(9))]);
    for name in ["one", "two", "three"] {
        fork.write(
            &format!("mods/{name}/mod.toml"),
            format!("name = \"{name}\"\nversion = \"1.0.0\"\nenabled = false\n"),
        );
        fork.write(
            &format!("mods/{name}/patches/a.rs.patch"),
            format!("--- a/a.rs\n+++ b/a.rs\n@@ -5 +5 @@\n-n5();\n+{name}();\n"),
        );
    }
    assert_eq!(
        fork.diagnostics(1, &["mod", "enable", "one", "two"]),
        ["mod-clash fork/a.rs:5"]
    );
    assert!(!fork.has("mods/mods.toml"));
    fork.write(
        "mods/mods.toml",
        "format = 1\n[enabled]\none = true\ntwo = true\nthree = true\n",
    );
    fork.ok(&["mod", "disable", "three"]);
}

#[test]
fn the_checklist_tells_of_edits_and_excuses_in_every_format() {
    let fork = Fixture::new(
        &format!("{MARKERS}level = \"new\""),
        &[("a.rs", numbered(9))],
    );
    fork.write(
        "patches/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -5 +5 @@\n-n5();\n+old();\n",
    );
    fork.ok(&["lock"]);
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "n8();", "new();");
    for format in [
        &[][..],
        &["--json"],
        &["--format", "markdown"],
        &["--format", "github"],
    ] {
        let said = fork.ok(&[&VERIFY, format].concat()).stdout;
        for words in [
            "your edits of a.rs were not verified",
            "Every new change",
            "excuses 1 unmarked change",
        ] {
            assert!(said.contains(words), "{said}");
        }
    }
}

/// The build prints `old`, and also `new` once the fork's change is there.
fn built_with(old: &str, new: &str) -> Fixture {
    let script = format!("say {old}\nhas A.cs ours; say {new}\n");
    let fork = Fixture::bootstrapped(
        &format!("[checks]\nbuild = {}", act_file("build.act")),
        &[("A.cs", numbered(9)), ("build.act", script)],
    );
    change(&fork, "A.cs", "n5();", "ours();", &[]);
    fork
}

#[test]
fn a_new_warning_is_not_ticked_and_both_totals_are_given() {
    let fork = built_with(
        "A.cs(1,1): warning CS0168: old",
        "A.cs(5,1): warning OldTileApi: use New",
    );
    let said = fork.ok(&["verify", "--format", "markdown"]).stdout;
    assert!(
        said.contains("- [ ] No warning is new")
            && said.contains("gave 2 warnings, and the baseline's gave 1"),
        "{said}"
    );
}

#[test]
fn a_compiler_that_keeps_warnings_back_gets_no_ok() {
    let fork = built_with("only showing the first 100 warnings, of 120 total", "");
    assert_eq!(
        fork.diagnostics(1, &["verify", "--strict"]),
        ["warnings-cut-off"]
    );
}

#[test]
fn a_build_gets_its_own_folder_and_english() {
    let build = act("say [$PWD] [$LC_MESSAGES] [$LC_CTYPE] [$LC_ALL]; exit 1");
    let fork = Fixture::bootstrapped(&format!("[checks]\nbuild = {build}"), &[("a.rs", "a\n")]);
    let mut verify = fork.command(&["verify"]);
    verify
        .env("PWD", fork.path("fork"))
        .env("LC_ALL", "de_DE.UTF-8");
    let said = crate::common::output_of(&mut verify).stderr;
    assert!(said.contains("[fork] [C] [de_DE.UTF-8] []"), "{said}");
}

/// On Windows it gets a pipe.
#[cfg(unix)]
#[test]
fn a_smoke_run_gets_a_terminal() {
    let checks = format!(
        "[checks.smoke]\nrun = {}\nready = \"Ready\"",
        act("say-if-terminal Ready")
    );
    let fork = Fixture::bootstrapped(&checks, &[("a.rs", "a\n")]);
    assert!(fork.ok(&["verify"]).stdout.contains("ok  The fork starts"));
}
