//! What holds for every command that writes: it is guarded, and `verify` accepts the result or the command says why not.

use serde_json::json;

use crate::common::{Fixture, MARKERS, numbered};
use crate::simple;

const TWO_LAYERS: &str = "layers = [\"patches/low\", \"patches/high\"]\n";

/// The commands that have no subcommands, as the help lists them below `command`.
#[cfg(feature = "full")]
fn commands_in_the_help(fork: &Fixture, command: &[&str]) -> Vec<String> {
    let help = fork.ok(&[command, &["-h"]].concat()).stdout;
    let subcommands = crate::reference::entries(&help, "Commands:");
    if subcommands.is_empty() {
        return vec![command.join(" ")];
    }
    subcommands
        .iter()
        .map(|(name, _)| name.as_str())
        .filter(|name| *name != "help")
        .flat_map(|name| commands_in_the_help(fork, &[command, &[name]].concat()))
        .collect()
}

/// Every command has to be in one of the three lists, so a new one cannot be forgotten.
#[test]
#[cfg(feature = "full")]
fn every_writer_is_refused_during_a_rebase() {
    let refused = [
        "adopt",
        "bootstrap",
        "export git out",
        "export mailbox out",
        "export series out",
        "export tree out",
        "extract-patches",
        "import git history HEAD~..HEAD",
        "import mailbox mail",
        "import series quilt",
        "import tree next",
        "init",
        "layer move low",
        "layer new x",
        "layer remove high --force",
        "layer rename low x",
        "layer squash high",
        "layer take fork/a.rs --into low",
        "lock",
        "mod add other",
        "mod disable extra",
        "mod enable extra",
        "mod new x",
        "mod remove extra",
        "mod sync",
        "mod update",
        "rebase",
        "repair",
        "restore --baseline fork",
    ];
    let leave_the_fork_alone = [
        "bench",
        "bisect -- git --version",
        "blame fork/low.rs",
        "completions bash",
        "diff",
        "history",
        "layer list",
        "layer show low",
        "man OUTSIDE",
        "mod list",
        "mod pack extra --output OUTSIDE/extra.zip",
        "review",
        "ship OUTSIDE/a.pack --game baseline --built next",
        "install OUTSIDE/a.pack OUTSIDE",
        "status",
        "verify --no-build",
    ];
    // In the order in which they can run.
    let may_write = [
        "merge-driver --install",
        "resolve fork --ours",
        "restore fork",
        "undo",
        "redo",
        "rebase --abort",
    ];

    let fork = crate::two_layers("[checks.bench]\nrun = ['git', '--version']");
    let classified = || {
        refused
            .iter()
            .chain(&leave_the_fork_alone)
            .chain(&may_write)
    };
    let commands = commands_in_the_help(&fork, &[]);
    assert!(commands.contains(&"layer take".to_owned()), "{commands:?}");
    for command in commands {
        assert!(
            classified().any(|line| format!("{line} ").starts_with(&format!("{command} "))),
            "add `{command}` to one of the lists of this test"
        );
    }

    fork.ok(&["mod", "new", "extra", "--patch"]);
    fork.write("other/mod.toml", "name = \"other\"\nversion = \"1.0.0\"\n");
    fork.ok(&["export", "mailbox", "mail"]);
    fork.ok(&["export", "series", "quilt"]);
    fork.commit("start");
    fork.ok(&["export", "git", "history"]);
    fork.write("next/a.rs", numbered(30).replace("n10", "theirs"));
    fork.exits(1, &["rebase", "--onto", "next"]);
    let before = fork.everything();
    let outside = Fixture::empty();
    let run = |line: &str| {
        let folder = outside.path("").to_string_lossy().into_owned();
        let words: Vec<_> = line
            .split(' ')
            .map(|word| word.replace("OUTSIDE", &folder))
            .collect();
        fork.run(&Vec::from_iter(words.iter().map(String::as_str)))
    };
    for line in refused {
        let arguments = Vec::from_iter(line.split(' '));
        assert_eq!(
            fork.diagnostics(1, &arguments),
            ["rebase-under-way"],
            "{line}"
        );
    }
    for line in leave_the_fork_alone {
        let output = run(line);
        assert!(output.status < 2, "{line}: {}", output.stderr);
    }
    assert_eq!(fork.everything(), before);
    for line in may_write {
        fork.ok(&Vec::from_iter(line.split(' ')));
    }
}

#[test]
fn a_tree_that_is_all_but_gone_needs_force() {
    let files: Vec<_> = (0..30)
        .map(|number| (format!("f{number}.rs"), format!("{number}\n")))
        .collect();
    let fork = Fixture::bootstrapped(
        "",
        &files
            .iter()
            .map(|(name, text)| (name.as_str(), text))
            .collect::<Vec<_>>(),
    );
    fork.write("fork/f1.rs", "ours\n");
    fork.ok(&["extract-patches"]);

    let moved = fork.copy();
    std::fs::rename(moved.path("fork"), moved.path("src")).unwrap();
    std::fs::create_dir(moved.path("fork")).unwrap();
    std::fs::rename(moved.path("src"), moved.path("fork/src")).unwrap();
    moved.round_trip(&[]);

    for stray in ["notes.txt", "f2.rs"] {
        fork.remove("fork");
        fork.write(&format!("fork/{stray}"), "2\n");
        assert_eq!(
            fork.diagnostics(1, &["extract-patches"]),
            ["mass-deletion fork"]
        );
    }
    assert_eq!(fork.names("patches"), ["f1.rs.patch"]);
    fork.round_trip(&["--force"]);
}

#[test]
fn what_an_option_changes_in_the_tree_is_named_and_can_be_undone() {
    let fork = Fixture::bootstrapped("", &[("a.c", "if (a)\n    b();\nc();\n")]);
    let indented = "if (a)\n    b();\n    c();\n";
    fork.write("fork/a.c", indented);
    let said = fork.ok(&["extract-patches", "--drop-whitespace"]).stdout;
    assert!(
        said.contains("in the tree: a.c. To reverse the whole command, run `patcher undo`")
            && !said.contains("already"),
        "{said}"
    );
    fork.ok(&["undo"]);
    assert_eq!(
        (fork.text("fork/a.c"), fork.edits()),
        (indented.to_owned(), vec!["a.c".to_owned()])
    );
}

#[test]
fn an_extract_after_upto_leaves_the_layers_above_marked() {
    let fork = Fixture::bootstrapped(
        &format!("{TWO_LAYERS}{MARKERS}"),
        &[("a.cs", "if (x)\n{\n    Run();\n}\n")],
    );
    fork.write("fork/a.cs", "if (y)\n{\n    Run(y); // Tag: y\n}\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.edit("fork/a.cs", "{\n", "{\n    Log(); // Tag: log\n");
    let refusal = &fork.json(1, &["extract-patches", "--layer", "low"])["diagnostics"][0];
    assert!(
        refusal["notes"]
            .to_string()
            .contains("layer `high`, which was left out when the tree was generated"),
        "{refusal}"
    );
    fork.ok(&["verify", "--no-build"]);
}

#[test]
fn an_extract_after_upto_puts_no_file_in_the_way_of_the_layers_above() {
    let fork = simple(TWO_LAYERS);
    fork.write("fork/new/inside.rs", "high\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.ok(&["bootstrap", "--upto", "low"]);
    fork.write("fork/new", "low\n");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches", "--layer", "low"]),
        ["file-and-folder fork/new"]
    );
}

#[test]
fn a_file_of_ours_that_upstream_takes_over_is_stored_against_that() {
    let fork = simple("");
    let ours = numbered(20).replace('n', "own");
    fork.write("fork/ours.rs", &ours);
    fork.ok(&["extract-patches"]);
    fork.write("next/a.rs", numbered(30));
    fork.write("next/theirs.rs", format!("upstream();\n{ours}"));
    assert_eq!(
        fork.diagnostics(0, &["rebase", "--onto", "next"]),
        ["vanilla-leak patches/ours.rs.patch"]
    );
    assert_eq!(
        (fork.names("patches"), fork.text("fork/ours.rs")),
        (vec!["ours.rs.patch".to_owned()], ours)
    );
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_mod_that_does_not_fit_is_installed_with_a_warning() {
    let fork = simple("");
    fork.write(
        "other/mod.toml",
        "name = \"other\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.write(
        "other/patches/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-missing();\n+ours();\n",
    );
    let warnings = fork.diagnostics(0, &["mod", "add", "other"]);
    assert_eq!(
        (warnings.len(), &warnings),
        (1, &fork.diagnostics(1, &["verify", "--no-build"]))
    );
}

#[test]
fn replacing_a_mod_proves_its_unchanged_patches_too() {
    let fork = simple("");
    let patch = |name: &str, old: &str, new: &str| {
        format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
    };
    let manifest = |name: &str| format!("name = \"{name}\"\nversion = \"1.0.0\"\n");
    fork.write("mods/base/mod.toml", manifest("base"));
    fork.write("mods/base/patches/base.rs", "base();\n");
    fork.write(
        "other/mod.toml",
        manifest("other") + "[dependencies]\nbase = \"1\"\n",
    );
    fork.write(
        "other/patches/base.rs.patch",
        patch("base.rs", "base();", "other();"),
    );
    assert_eq!(fork.diagnostics(0, &["mod", "add", "other"]), [""; 0]);

    // Without the dependency, the patch has no file to apply to.
    fork.write("other/mod.toml", manifest("other"));
    fork.write("other/patches/new.rs", "new();\n");
    let warnings = fork.diagnostics(0, &["mod", "add", "other", "--replace"]);
    assert_eq!(
        (warnings.len(), &warnings),
        (1, &fork.diagnostics(1, &["bootstrap"]))
    );
}

#[test]
fn the_copy_of_a_revision_that_a_killed_command_left_is_removed() {
    let fork = simple("");
    fork.write(".patcher/revision-1-0/files/a.rs", "left\n");
    fork.write(".patcher/revision-1-0/in-use", "");
    assert_eq!(fork.json(0, &["status"])["edits"], json!([]));
    assert!(!fork.has(".patcher/revision-1-0"));
}
