//! Moving in a fork that is a git branch.

use crate::common::{Fixture, crlf, numbered};

/// Returns an empty folder for the fork, and beside it a repository whose branch `ours` has merged `main` twice.
/// The second merge resolved a conflict on line 10.
fn git_fork() -> (Fixture, Fixture) {
    let fork = Fixture::empty();
    let repository = fork.beside("repo");
    let commit = |branch: &str, old: &str, new: &str, subject: &str| {
        repository.git(&["switch", "-q", branch]);
        repository.edit("a.rs", old, new);
        repository.commit(subject);
    };
    repository.write("a.rs", numbered(40));
    repository.write("font.h", "a\nb\n");
    repository.write("old.rs", numbered(20).replace('n', "o"));
    repository.commit("Start");
    repository.git(&["branch", "ours"]);

    commit("ours", "n5();", "five(); ", "Change five");
    repository.git(&["mv", "old.rs", "new.rs"]);
    commit("ours", "n10();", "our_ten();", "Move a file");
    commit("main", "n7();", "upstream_seven();", "Upstream one");
    repository.git(&["switch", "-q", "ours"]);
    repository.git(&["merge", "-q", "--no-edit", "main"]);
    commit("main", "n10();", "upstream_ten();", "Upstream two");
    repository.git(&["switch", "-q", "ours"]);
    repository.git(&["merge", "-q", "-X", "theirs", "--no-commit", "main"]);
    repository.edit("a.rs", "upstream_ten();", "both_ten();");
    repository.commit("Merge with a conflict");
    repository.edit("a.rs", "n35();", "last();");
    repository.git(&[
        "commit",
        "-qam",
        "Change the end",
        "--author",
        "Other <other@example.invalid>",
    ]);
    (fork, repository)
}

const INIT: [&str; 5] = ["init", "--git", "../repo", "--rev", "main"];
const SQUASH: [&str; 6] = [
    "import",
    "git",
    "../repo",
    "main..ours",
    "--squash",
    "inherited",
];

#[test]
fn no_layer_holds_what_upstream_did() {
    let (fork, repository) = git_fork();
    fork.ok(&INIT);
    let report = fork.json(0, &SQUASH[..4]);
    let names = Vec::from_iter(
        report["layers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|layer| layer["name"].as_str().unwrap()),
    );
    assert_eq!(
        names,
        [
            "change-five",
            "move-a-file",
            "merge-with-a-conflict",
            "change-the-end"
        ]
    );
    assert_eq!(fork.files("fork"), repository.files("."));
    assert!(
        fork.files("patches")
            .values()
            .all(|patch| !patch.contains("+upstream"))
    );
    assert!(
        fork.text("patches/move-a-file/new.rs.patch")
            .contains("rename from old.rs")
    );
    assert!(
        fork.text("patches/merge-with-a-conflict/a.rs.patch")
            .contains("-upstream_ten();\n+both_ten();")
    );
}

#[test]
fn a_squashed_branch_is_one_layer_with_its_credits_and_excuses() {
    let (fork, repository) = git_fork();
    // Upstream's later work is no part of the branch.
    let merged = repository.git(&["rev-parse", "main"]);
    repository.git(&["switch", "-q", "main"]);
    repository.edit("a.rs", "n20();", "later();");
    repository.commit("Upstream three");
    repository.git(&["switch", "-q", "ours"]);
    fork.ok(&["init", "--git", "../repo", "--rev", &merged, "--tag", "Tag"]);
    let before = fork.everything();

    fork.ok(&SQUASH);
    assert_eq!(fork.files("fork"), repository.files("."));
    let layer = fork.json(0, &["layer", "show", "inherited"]);
    let credits = "Co-authored-by: test <test@example.invalid>\nCo-authored-by: Other <other@example.invalid>";
    assert_eq!(
        layer["notes"],
        format!("This is the sum of 5 commits since {merged}.\n\n{credits}")
    );
    fork.ok(&["verify", "--strict", "--no-build"]);

    let edited = fork.copy();
    edited.edit("fork/a.rs", "n25();", "unmarked();");
    assert_eq!(
        edited.diagnostics(1, &["extract-patches"]),
        ["marker-missing fork/a.rs:25"]
    );
    assert_eq!(fork.diagnostics(2, &SQUASH), ["usage"]);
    fork.ok(&["undo"]);
    assert_eq!(fork.text("patcher.toml"), before["patcher.toml"]);
    assert!(!fork.has("patches/inherited"));
}

#[test]
fn a_squashed_branch_excuses_only_its_own_faults_and_keeps_other_excuses() {
    let (fork, _) = git_fork();
    fork.ok(&INIT);
    fork.write("mods/fog/mod.toml", "name = 'fog'\nversion = '1.0.0'\n");
    fork.write("mods/fog/patches/fog.rs", "excused(); \n");
    fork.ok(&["lock"]);
    fork.ok(&["mod", "disable", "fog"]);
    fork.ok(&["layer", "new", "own"]);
    fork.write("patches/own/own.rs", "not_excused(); \n");
    fork.ok(&["bootstrap"]);
    fork.ok(&SQUASH);
    assert_eq!(
        fork.diagnostics(0, &["verify", "--no-build"]),
        ["trailing-whitespace patches/own/own.rs:1"]
    );
}

#[test]
fn changed_line_ends_are_kept_unless_that_would_quote_a_closed_file() {
    let (fork, repository) = git_fork();
    repository.write("font.h", crlf("a\nb\n"));
    repository.commit("Convert");
    let closed = fork.beside("closed");
    closed.ok(&INIT);
    assert!(
        matches!(&closed.diagnostics(1, &SQUASH)[..], [only] if only.starts_with("import-incomplete"))
    );

    fork.ok(&[&INIT[..], &["--public"]].concat());
    fork.ok(&SQUASH);
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), repository.files("."));
}

#[test]
fn a_baseline_that_the_branch_does_not_stand_on_is_named() {
    let (fork, repository) = git_fork();
    fork.ok(&["init", "--git", "../repo", "--rev", "main~2"]);
    let errors = fork.exits(1, &SQUASH).stderr;
    let rev = format!("rev = \"{}\"", repository.git(&["rev-parse", "main"]));
    assert!(
        errors.contains("import-other-base") && errors.contains(&rev),
        "{errors}"
    );

    // The help works.
    fork.edit("patcher.toml", "rev = \"main~2\"", &rev);
    fork.ok(&["rebase"]);
    fork.ok(&SQUASH);
}

#[test]
fn adopt_says_how_to_move_a_branch_in() {
    let (_, repository) = git_fork();
    assert!(
        repository
            .exits(2, &["adopt"])
            .stderr
            .contains("--squash NAME")
    );
    assert!(!repository.has(".patcher"));
}

/// Runs the commands of `docs/git-fork.md`, which need a Unix shell.
#[cfg(unix)]
#[test]
fn the_manual_page_does_what_it_says() {
    use crate::common::{manual_page, output_of, script_and_shown};
    let page = manual_page("git-fork.md");
    let (script, blocks) = script_and_shown(&page);
    // The page says that this command stops at a conflict, with exit status 1.
    let rebase = "patcher rebase --onto v2";
    let script = script.replace(rebase, &format!("{rebase} && exit 1 || test $? = 1"));
    let folder = Fixture::empty();
    let output = output_of(folder.tool("sh").args(["-ec", &script]));
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    for shown in blocks {
        assert!(
            output.stdout.contains(shown),
            "{shown}\nis not in\n{}",
            output.stdout
        );
    }
    folder.ok(&["-C", "tides-patches", "verify", "--strict"]);
    assert!(folder.has("for-upstream/0001-storms.patch"));
}
