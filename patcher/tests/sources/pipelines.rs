//! `strip`, `then`, `remove`, `remove_list` and `replace`, and starting a fork from each kind of source.

use tar::EntryType::Regular;

use crate::archives::{sha256, tar};
use crate::common::{BOM, Fixture, crlf, numbered, utf16};
use crate::common::{act, act_file};
use crate::strangers::{VERIFY, offer};
use crate::{ends_with, fork_of, set_source};

const RULES: &str = r#"path = "baseline"
mount = "game"
remove = ["*.bin", "!keep.bin"]
remove_list = "pruning.list"
replace = [{ files = "/*.cs", find = '^private (\w+)', with = "public ${1}" }]"#;

fn source(last: usize) -> String {
    format!(
        "{BOM}{}",
        crlf(&format!("private void\n{}", numbered(last)))
    )
}

fn ruled() -> Fixture {
    let fork = fork_of(RULES);
    for name in ["x/y.bin", "keep.bin", "listed.txt", "docs/a.txt"] {
        fork.write(&format!("baseline/{name}"), name);
    }
    fork.write("baseline/a.cs", source(9));
    fork.write(
        "pruning.list",
        utf16("# Not ours\r\nlisted.txt\r\n.\\docs\\\r\n"),
    );
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    fork.edit("fork/game/a.cs", "n1();", "ours();");
    fork.round_trip(&[]);
    fork
}

fn expected(word: &str, last: usize) -> String {
    source(last)
        .replace("private", word)
        .replace("n1();", "ours();")
}

#[test]
fn rules_shape_the_tree_and_leave_the_source_alone() {
    let fork = ruled();
    assert_eq!(fork.names("fork"), ["game/a.cs", "game/keep.bin"]);
    assert_eq!(
        [fork.text("fork/game/a.cs"), fork.text("baseline/a.cs")],
        [expected("public", 9), source(9)]
    );
    fork.ok(&["status"]);
    fork.write("pruning.list", "docs\n");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["baseline-changed patcher.lock"]
    );
}

#[test]
fn a_changed_rule_and_a_new_release_are_rebases_that_need_no_cache() {
    let fork = ruled();
    fork.edit("patcher.toml", "public $", "internal $");
    fork.remove(".patcher");
    fork.remove("fork");
    fork.ok(&["rebase"]);
    assert_eq!(fork.text("fork/game/a.cs"), expected("internal", 9));

    crate::common::copy_folder(&fork.path("baseline"), &fork.beside("next").root);
    fork.write("../next/a.cs", source(12));
    fork.write("../next/x/y.bin", "new");
    fork.ok(&["rebase", "--onto", "../next"]);
    assert_eq!(
        (fork.text("fork/game/a.cs"), fork.files("baseline")),
        (expected("internal", 12), fork.files("../next"))
    );
}

#[test]
fn a_rule_that_matches_nothing_is_a_warning_and_a_bad_one_an_error() {
    let fork = fork_of(RULES);
    fork.write("baseline/a.cs", "text\n");
    fork.write("pruning.list", "\ngone.txt\n");
    let idle = ["pruning.list:2", "patcher.toml:5", "patcher.toml:7"]
        .map(|place| format!("rule-matches-nothing {place}"));
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), idle);
    for (old, new) in [("(\\w+)", "(\\w+"), ("${1}", "$1x")] {
        set_source(&fork, &RULES.replace(old, new));
        assert_eq!(
            fork.diagnostics(2, &["bootstrap"]),
            ["bad-setting patcher.toml:7"]
        );
    }
    assert!(
        fork.names(".patcher/baselines")
            .iter()
            .all(|name| !name.starts_with("partial"))
    );
}

fn decompiled() -> Fixture {
    let archive = tar(&[("game-1/game.dll", Regular, "class game\n")]);
    let fork = fork_of(&format!(
        "archive = 'game.tar'\nsha256 = '{}'\nstrip = 1\nthen = {}\ninputs = ['decompile']",
        sha256(&archive),
        act_file("decompile")
    ));
    fork.write("game.tar", archive);
    let script = "append ../runs ran; copy $PATCHER_IN/game.dll $PATCHER_OUT/Game.cs
                  append $PATCHER_OUT/Game.cs $CULTURE; exit 0$FAIL";
    fork.write("decompile", script);
    fork
}

#[test]
fn a_step_runs_once_and_what_fails_or_is_refused_is_not_kept() {
    let fork = decompiled();
    let runs = || fork.text("../runs").lines().count();
    ends_with(2, fork.command(&["bootstrap"]).env("FAIL", "1"));
    fork.ok(&["bootstrap"]);
    fork.ok(&["bootstrap"]);
    assert_eq!(
        (fork.text("fork/Game.cs"), runs()),
        ("class game\n\n".to_owned(), 2)
    );

    ends_with(
        1,
        fork.command(&["bootstrap", "--refetch"])
            .env("CULTURE", "cs"),
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(runs(), 3, "the good output is back");
    fork.remove(".patcher");
    ends_with(1, fork.command(&["bootstrap"]).env("CULTURE", "cs"));
    fork.ok(&["bootstrap"]);

    fork.edit("patcher.toml", "strip = 1", "strip = 2");
    assert_eq!(
        fork.diagnostics(2, &["bootstrap"]),
        ["bad-setting patcher.toml:5"]
    );
}

#[test]
fn a_revision_runs_no_step_of_its_own_and_lists_no_file_outside() {
    let fork = decompiled();
    fork.ok(&["bootstrap"]);
    offer(&fork, || fork.write("decompile", "append ../theirs"));
    assert_eq!(fork.diagnostics(1, &VERIFY), ["unsafe-revision"]);
    fork.ok(&["review", "HEAD", "offered"]);
    offer(&fork, || {
        fork.edit(
            "patcher.toml",
            &act_file("decompile"),
            &act("append ../theirs"),
        )
    });
    assert_eq!(fork.diagnostics(1, &VERIFY), ["unsafe-revision"]);
    #[cfg(unix)]
    {
        offer(&fork, || {
            fork.edit("patcher.toml", "strip", "remove_list = 'list'\nstrip");
            std::os::unix::fs::symlink(fork.path("../runs"), fork.path("list")).unwrap();
        });
        assert_eq!(fork.diagnostics(1, &VERIFY), ["unsafe-revision"]);
    }
    assert!(!fork.has("../theirs"));
}

#[test]
fn init_takes_an_archive_or_a_repository_and_leaves_nothing_if_it_fails() {
    let fork = Fixture::empty();
    fork.exits(2, &["init", "--git", "../none", "--rev", "main"]);
    fork.exits(2, &["init"]);
    assert_eq!(fork.names("."), [""; 0]);
    fork.write("../game.tar", tar(&[("game-1/Cargo.toml", Regular, "")]));
    let upstream = fork.beside("upstream");
    upstream.write("Cargo.toml", "");
    upstream.commit("Release");
    for source in [
        &["--archive", "../game.tar"][..],
        &["--git", "../upstream", "--rev", "main"],
    ] {
        let fork = fork.beside(source[0]);
        fork.ok(&[&["init"], source].concat());
        fork.ok(&["bootstrap"]);
        fork.write("fork/target/built", "");
        assert_eq!(
            (fork.has("fork/Cargo.toml"), fork.edits()),
            (true, Vec::new())
        );
    }
}

#[test]
fn init_alone_adds_the_rules_for_git() {
    let fork = fork_of("command = ['decompile']");
    fork.ok(&["init"]);
    assert_eq!(fork.text(".gitignore"), "/fork/\n/.patcher/\n");
}

#[test]
fn a_refused_step_does_not_hide_why_its_source_is_unusable() {
    let fork = decompiled();
    fork.ok(&["bootstrap"]);
    offer(&fork, || {
        fork.edit("patcher.toml", "strip = 1", "strip = 2");
        fork.write("game.tar", "damaged");
        fork.edit(
            "patcher.toml",
            "sha256 = '",
            &format!("sha256 = '{}' # '", sha256(b"damaged")),
        );
    });
    let error = &fork.json(1, &VERIFY)["diagnostics"][0];
    assert_eq!(error["code"], "unsafe-revision");
    assert!(
        error["notes"].to_string().contains("earlier run failed: "),
        "{error}"
    );
}

#[test]
fn verify_mentions_a_committed_binary_input_of_a_closed_baseline() {
    let fork = decompiled();
    fork.edit("patcher.toml", "['decompile']", "['decompile', 'game']");
    fork.write("game/Game.dll", "MZ\0closed");
    fork.write(".gitignore", "/game.tar\n/fork/\n/.patcher/\n");
    fork.ok(&["bootstrap"]);
    fork.commit("start");
    let verified = || fork.ok(&["verify", "--no-build", "--strict"]).stdout;
    let said = verified();
    assert!(said.contains("`game/Game.dll`, which git tracks"), "{said}");
    assert!(!said.contains("No closed source is committed"), "{said}");
    fork.git(&["rm", "-rq", "--cached", "game"]);
    assert!(verified().contains("ok  No closed source is committed\n"));
}
