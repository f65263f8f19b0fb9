//! A branch, a mod or a parent runs nothing unasked, and hides nothing from a review.

use crate::common::{Fixture, act_file, numbered};
use crate::{NOTHING, VERIFY, change, offer};

/// Gives `fork` a baseline that `make.act` makes. Each run leaves a file `ran` beside the fork.
fn make_by_script(fork: &Fixture, text: &str) {
    fork.write(
        "patcher.toml",
        format!(
            "format = 1\n[[baseline]]\ncommand = {}\n",
            act_file("make.act")
        ),
    );
    fork.write(
        "make.act",
        format!("append $SCRATCH/ran; append $PATCHER_OUT/a.rs {text}"),
    );
}

fn child_of(parent: &Fixture, location: &str) -> Fixture {
    let child = parent.beside("child");
    let commit = parent.commit("release");
    child.write(
        "patcher.toml",
        format!("format = 1\n[[baseline]]\nfork = \"{location}\"\nrev = \"{commit}\"\n"),
    );
    child
}

#[test]
fn no_command_that_only_reads_starts_a_program() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n")]);
    offer(&fork, || make_by_script(&fork, "a"));
    fork.git(&["checkout", "-q", "pr"]);
    let readers = [
        "status",
        "diff",
        "blame fork/a.rs",
        "layer show patches",
        "review main",
        "verify --no-build",
        "extract-patches --check",
    ];
    for command in readers {
        let refusal = fork
            .exits(2, &command.split(' ').collect::<Vec<_>>())
            .stderr;
        assert!(
            refusal.contains("run `patcher bootstrap`"),
            "{command}: {refusal}"
        );
    }
    fork.run(&["layer", "list"]);
    assert!(!fork.has("../ran"));
    fork.ok(&["bootstrap"]);
    fork.ok(&["status"]);
    // The words name the script, so it counts as an input.
    make_by_script(&fork, "other");
    assert_eq!(
        fork.diagnostics(2, &VERIFY),
        ["program-not-run patcher.toml"]
    );
}

#[test]
fn a_checked_out_branchs_cargo_settings_run_nothing() {
    let fork = Fixture::empty();
    fork.write(
        "patcher.toml",
        "format = 1\n[[baseline]]\ncrate = \"game@1.0.0\"\n",
    );
    fork.write(
        ".cargo/config.toml",
        "[build]\nrustc = \"./theirs\"\n[net]\noffline = true\n",
    );
    assert_eq!(
        fork.diagnostics(2, &["status"]),
        ["program-not-run patcher.toml"]
    );
}

#[test]
fn a_rebase_runs_a_parents_program_only_if_it_is_known_or_trusted() {
    let parent = Fixture::empty();
    make_by_script(&parent, "a");
    let child = child_of(&parent, "../a fork");
    child.ok(&["bootstrap"]);
    child.commit("start");

    parent.write("patches/new.rs", "new\n");
    child.remove(".patcher");
    child.ok(&["rebase", "--onto", &parent.commit("same program")]);
    child.ok(&["review"]);

    make_by_script(&parent, "changed");
    let commit = parent.commit("another program");
    parent.remove("../ran");
    let refusal = child.exits(2, &["rebase", "--onto", &commit]).stderr;
    assert!(refusal.contains("make.act`") && refusal.contains("--trust") && !parent.has("../ran"));
    child.ok(&["rebase", "--onto", &commit, "--trust"]);
    assert_eq!(child.text("fork/a.rs"), "changed\n");
}

#[test]
fn a_parent_from_a_repository_reads_no_folder_of_the_users() {
    let parent = Fixture::empty();
    let private = parent.beside("private");
    private.write("key", "secret\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink(&private.root, parent.path("link")).unwrap();
    parent.write("game/a.rs", "a\n");
    parent.write(
        "inner/patcher.toml",
        format!("format = 1\n[[baseline]]\npath = {:?}\n", private.root),
    );
    let settings = [
        format!("[[baseline]]\npath = {:?}", private.root),
        "[[baseline]]\npath = \"link\"".to_owned(),
        "[[baseline]]\nfork = \"inner\"".to_owned(),
        format!(
            "layers = [{:?}]\n[[baseline]]\npath = \"game\"",
            private.root
        ),
    ];
    for settings in settings {
        parent.write("patcher.toml", format!("format = 1\n{settings}\n"));
        let child = child_of(&parent, "../a fork");
        assert_ne!(child.run(&["bootstrap"]).status, 0, "{settings}");
        assert!(!child.has("fork/key"));
    }
}

#[test]
fn a_mod_holds_no_fork() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n")]);
    let published = fork.beside("m");
    published.write("mod.toml", "name = \"m\"\nversion = \"1.0.0\"\n");
    make_by_script(&published, "a");
    assert_eq!(
        fork.diagnostics(1, &["mod", "add", "../m"]),
        ["mod-holds-fork ../m/patcher.toml"]
    );
    // It may also come with a pull.
    crate::common::copy_folder(&published.root, &fork.path("mods/m"));
    fork.ok(&["-C", "mods/m", "bootstrap"]);
    assert!(!fork.has("../ran"));
}

#[test]
fn a_step_works_on_a_copy_outside_the_repository_and_may_write_its_own_log() {
    let fork = Fixture::new("", &[("a.txt", "one\n")]);
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml")
            + &format!(
                "then = {}\n",
                act_file("step.act").replace(']', ", 'step.log']")
            ),
    );
    fork.write(
        "first.patch",
        "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n",
    );
    fork.write("step.act", "append step.log ran; enter $PATCHER_IN; run git apply $PWD/first.patch; copy a.txt $PATCHER_OUT/a.txt");
    fork.commit("start");
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.edits(), NOTHING);
    assert_eq!(
        ["baseline/a.txt", "fork/a.txt", "step.log"].map(|name| fork.text(name)),
        ["one\n", "two\n", "ran\n"]
    );
}

#[test]
fn a_review_shows_a_rule_a_moved_pin_and_a_switched_mod() {
    let upstream = Fixture::empty();
    upstream.write("a.rs", numbered(9));
    let good = upstream.commit("good");
    upstream.git(&["tag", "v1"]);
    upstream.write("b.rs", "backdoor();\n");
    let other = upstream.commit("other");
    let fork = upstream.beside("mine");
    fork.ok(&["init", "--git", "../a fork", "--rev", "v1"]);
    fork.write(
        "mods/m/mod.toml",
        "name = \"m\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.ok(&["bootstrap"]);
    change(&fork, "a.rs", "n1();", "ours();", &[]);
    offer(&fork, || {
        fork.edit("patcher.lock", &good, &other);
        fork.write(
            "patcher.toml",
            fork.text("patcher.toml")
                + "replace = [{ files = 'a.rs', find = 'n9', with = '<b>evil' }]\n",
        );
        fork.ok(&["lock"]);
        fork.ok(&["mod", "enable", "m"]);
    });
    fork.ok(&["review", "main", "pr", "--html", "../page.html"]);
    let page = fork.text("../page.html");
    assert!(!page.contains("<b>evil"));
    let printed = [&[][..], &["--json"], &["--format", "markdown"]]
        .map(|form| fork.ok(&[&["review", "main", "pr"], form].concat()).stdout);
    for said in printed.iter().chain([&page]) {
        assert!(
            said.contains("evil") && said.contains(&other) && said.contains("mod m: enabled"),
            "{said:.2000}"
        );
    }
}

#[test]
fn rules_and_parents_that_grow_without_end_are_refused() {
    let fork = Fixture::new("", &[("a.txt", "a".repeat(20))]);
    let rule = format!(
        "{{ files = '*', find = 'a+', with = '{}' }},",
        "$0".repeat(10)
    );
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml") + &format!("replace = [{}]", rule.repeat(6)),
    );
    assert_eq!(fork.diagnostics(1, &VERIFY), ["limit patcher.toml"]);

    for (depth, mounts, status) in [(16, "x", 0), (17, "x", 1), (8, "xy", 1)] {
        let fork = Fixture::new("", &[("a.txt", "a\n")]);
        let mut below = "a fork".to_owned();
        for level in 1..=depth {
            let table = |mount| {
                format!(
                    "[[baseline]]\nname = \"{mount}\"\nmount = \"{mount}\"\nfork = \"../{below}\"\n"
                )
            };
            fork.write(
                &format!("../{level}/patcher.toml"),
                "format = 1\n".to_owned() + &mounts.chars().map(table).collect::<String>(),
            );
            below = level.to_string();
        }
        let said = fork.beside(&below).diagnostics(status, &["bootstrap"]);
        assert_eq!(said, ["limit patcher.toml"][..status as usize]);
    }
}

#[test]
fn a_path_that_leaves_a_parents_repository_is_put_down_to_the_parent() {
    let parent = Fixture::empty();
    parent.write(
        "patcher.toml",
        "format = 1\n[[baseline]]\npath = \"../game\"\n",
    );
    let said = child_of(&parent, "../a fork")
        .exits(1, &["bootstrap"])
        .stderr;
    assert!(
        said.contains("the parent fork uses the path `../game`"),
        "{said}"
    );
}
