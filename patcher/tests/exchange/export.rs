use super::*;

const LOG: &str = "--format=%an <%ae>|%aI|%s|%b";
const FIRST_LOG: &str = "Zoë Example <zoe@example.invalid>|2024-02-29T23:30:00-03:30|Größere Höhlen, und eine \
                         Betreffzeile, die länger ist als ein kodiertes Wort|Why it is done.\n\nA second paragraph, naïvely.";

#[test]
fn git_am_takes_the_mails_without_any_flag() {
    let fork = awkward_fork();
    let report = fork.json(0, &["export", "mailbox", "../mail"]);
    assert_eq!(
        report["patches"],
        serde_json::json!(["0001-first.patch", "0002-second.patch"])
    );
    for flags in [&[][..], &["--keep-cr"]] {
        let repo = pristine(&fork, &format!("repo{}", flags.len()));
        repo.commit("Baseline");
        repo.git(
            &[
                &["am"],
                flags,
                &["../mail/0001-first.patch", "../mail/0002-second.patch"],
            ]
            .concat(),
        );
        assert_same_tree((&repo, "."), (&fork, "fork"));
        assert_eq!(repo.git(&["log", "-1", LOG, "HEAD~"]), FIRST_LOG);
    }
}

#[test]
fn every_export_comes_back_as_the_same_layers() {
    let fork = awkward_fork();
    fork.ok(&["export", "mailbox", "../mail"]);
    fork.ok(&["export", "series", "../quilt/series"]);
    fork.ok(&["export", "git", "../repo"]);
    for source in [
        &["mailbox", "../mail"][..],
        &["series", "../quilt/series"],
        &["git", "../repo", "HEAD~2..HEAD"],
    ] {
        let other = unpatched(&fork, &format!("from {}", source[0]));
        let report = other.json(0, &[&["import"], source].concat());
        assert_same_tree((&other, "fork"), (&fork, "fork"));
        let folder = |index: usize| report["layers"][index]["folder"].as_str().unwrap();
        assert_eq!(
            other.files(folder(0)),
            fork.files("patches/first"),
            "{source:?}"
        );
        other.remove(&format!("{}/layer.toml", folder(1)));
        assert_eq!(
            other.files(folder(1)),
            fork.files("patches/second"),
            "{source:?}"
        );
        assert!(source[0] == "git" || folder(0) == "patches/first");
    }
}

#[test]
fn a_new_repository_is_checked_out_and_clean() {
    let fork = awkward_fork();
    fork.ok(&["export", "git", "../repo"]);
    let repo = fork.beside("repo");
    assert_same_tree((&repo, "."), (&fork, "fork"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_eq!(repo.git(&["log", "-1", LOG, "main~"]), FIRST_LOG);
    repo.git(&["fsck", "--strict"]);
    repo.git(&["checkout", "-q", "main~2"]);
    assert_eq!(repo.files("."), fork.files("baseline"));
}

#[test]
fn a_repository_that_exists_only_gains_a_branch() {
    let fork = awkward_fork();
    let repo = pristine(&fork, "repo");
    let head = repo.commit("Theirs");
    repo.write("a.rs", "work in progress\n");
    assert_eq!(fork.json(0, &["export", "git", "../repo"])["base"], head);
    assert_eq!(repo.git(&["status", "--porcelain"]), "M a.rs");
    assert_eq!(
        repo.git(&["rev-parse", "patcher-export~2", "HEAD"]),
        format!("{head}\n{head}")
    );
    assert_eq!(
        fork.diagnostics(1, &["export", "git", "../repo", "main"]),
        ["export-occupied"]
    );
}

#[test]
fn a_tree_is_exported_without_unextracted_edits() {
    let fork = awkward_fork();
    fork.edit("fork/a.rs", "n20();", "mine();");
    assert_eq!(
        fork.diagnostics(0, &["export", "tree", "../copy"]),
        ["export-incomplete"]
    );
    fork.edit("fork/a.rs", "mine();", "n20();");
    assert_same_tree((&fork, "../copy"), (&fork, "fork"));
}

#[test]
fn nothing_of_the_users_is_replaced_and_a_refused_export_leaves_nothing() {
    let fork = awkward_fork();
    fork.write("../out/0002-second.patch", "mine\n");
    let before = snapshot(&fork);
    for target in [
        ["mailbox", "../out"],
        ["series", "../out/series"],
        ["tree", "../out"],
        ["git", "../out"],
        ["mailbox", "patches/first/x"],
        ["tree", "fork/x"],
    ] {
        assert_eq!(
            fork.diagnostics(1, &[&["export"], &target[..]].concat()),
            ["export-occupied"]
        );
        assert_eq!(
            fork.files("../out"),
            [("0002-second.patch".to_owned(), "mine\n".to_owned())].into()
        );
    }
    assert_eq!(snapshot(&fork), before);
}

#[test]
fn a_description_cannot_pass_for_a_diff_or_a_header() {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(9))]);
    fork.edit("fork/a.rs", "n5();", "five();");
    fork.ok(&["extract-patches"]);
    let notes =
        "From: other\\n---\\n--- a/a.rs\\n+++ b/a.rs\\n@@ -1 +1 @@\\n-n1();\\n+one();\\nThe end.";
    fork.write(
        "patches/layer.toml",
        format!("summary = \"Two\\nlines\"\nauthor = \"Example, A. (ed.)\"\ndate = 2020-01-02\nnotes = \"{notes}\"\n"),
    );
    fork.ok(&["export", "mailbox", "../mail"]);
    let repo = pristine(&fork, "repo");
    repo.commit("Baseline");
    repo.git(&["am", "../mail/0001-patches.patch"]);
    assert_eq!(repo.files("."), fork.files("fork"));
    let log = repo.git(&["log", "-1", "--format=%an|%as|%s|%b"]);
    assert!(
        log.starts_with("Example, A. (ed.)|2020-01-02|Two lines|") && log.ends_with("The end."),
        "{log}"
    );
}

#[test]
fn a_binary_that_is_streamed_arrives_through_git_am() {
    for (name, text) in [("plain", "a();\n"), ("quoted", "a();\r\n")] {
        let fork = Fixture::new(
            "",
            &[
                ("big.pak", noise(1, 1_200_000)),
                ("gone.pak", noise(2, 1_100_000)),
            ],
        );
        fork.ok(&["bootstrap"]);
        fork.write("fork/big.pak", noise(3, 1_300_000));
        fork.remove("fork/gone.pak");
        fork.write("fork/a.rs", text);
        fork.ok(&["extract-patches"]);
        fork.ok(&["export", "mailbox", "mail"]);
        let game = pristine(&fork, name);
        game.commit("baseline");
        game.git(&["am", fork.path("mail/0001-patches.patch").to_str().unwrap()]);
        assert!(game.read("big.pak") == fork.read("fork/big.pak") && !game.has("gone.pak"));
    }
}
