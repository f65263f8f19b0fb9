use crate::common::act_file;
use crate::common::{Fixture, copy_folder};
use crate::{patched, places, report, verify};

#[test]
fn a_revision_is_verified_without_a_checkout() {
    let fork = patched("");
    let good = fork.commit("good");
    fork.edit("patches/a.rs.patch", " n4", "n4");
    fork.commit("bad");
    assert_eq!(report(&fork, 0, &["--rev", "HEAD~"])["revision"], good);
    assert!(
        verify(&fork, 0, &["--rev", &good])
            .stderr
            .contains("runs its code")
    );
    assert_eq!(verify(&fork, 0, &["--rev", &good, "--no-build"]).stderr, "");
    assert_eq!(
        places(&report(&fork, 1, &["--rev", "HEAD"])),
        ["patch-no-prefix patches/a.rs.patch:7"]
    );
    assert_eq!(
        places(&report(&fork, 2, &["--rev", "nowhere"])),
        ["bad-revision"]
    );
    assert_eq!(fork.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_fork_in_a_subfolder_finds_its_baseline_beside_it_in_the_revision() {
    let source = patched("");
    let repository = source.beside("repository");
    copy_folder(&source.root, &repository.path("game"));
    std::fs::rename(repository.path("game/baseline"), repository.path("engine")).unwrap();
    repository.edit("game/patcher.toml", "\"baseline\"", "\"../engine\"");
    repository.commit("start");
    repository.edit("engine/a.rs", "n5();", "changed();");
    verify(&repository, 0, &["-C", "game", "--rev", "HEAD"]);
    verify(&repository, 1, &["-C", "game"]);
}

#[test]
fn a_baseline_that_is_not_committed_comes_from_the_working_copy() {
    let fork = patched("");
    fork.write(".gitignore", "/fork/\n/.patcher/\n/baseline/\n");
    fork.commit("start");
    verify(&fork, 0, &["--rev", "HEAD"]);
}

#[test]
fn a_revisions_baseline_command_runs_only_where_its_code_may() {
    let fork = Fixture::empty();
    let trace = fork.beside("trace");
    let settings =
        |script: &str| format!("format = 1\n[[baseline]]\ncommand = {}\n", act_file(script));
    let honest = "append $PATCHER_OUT/a.txt text\n";
    let telling = format!("append $SCRATCH/trace/ran\n{honest}");
    fork.write(".gitignore", "/.patcher/\n");
    fork.write("patcher.toml", settings("make.act"));
    fork.write("make.act", honest);
    let start = fork.commit("start");
    fork.write("make.act", &telling);
    let same_words = fork.commit("change the script");
    fork.write("other.act", &telling);
    fork.write("patcher.toml", settings("other.act"));
    let other_words = fork.commit("change the command");
    fork.git(&["reset", "-q", "--hard", &start]);

    fork.ok(&["bootstrap"]);
    verify(&fork, 0, &["--rev", &start, "--no-build"]);
    for changed in [&same_words, &other_words] {
        assert_eq!(
            places(&report(&fork, 1, &["--rev", changed, "--no-build"])),
            ["unsafe-revision"]
        );
    }
    assert!(
        fork.ok(&["review", "HEAD", &same_words])
            .stdout
            .contains("+make.act: hash = ")
    );
    assert_eq!(
        fork.diagnostics(1, &["review", "HEAD", &other_words]),
        ["unsafe-revision"]
    );
    assert!(!trace.has("ran"));
    for changed in [&same_words, &other_words] {
        trace.remove("ran");
        verify(&fork, 0, &["--rev", changed]);
        assert!(trace.has("ran"));
    }
}

/// It needs links.
#[cfg(unix)]
#[test]
fn a_revision_reaches_nothing_outside_itself() {
    use std::os::unix::fs::symlink;
    let fork = patched("[checks]\nbuild = [\"test\", \"-f\", \"a.rs\"]");
    let outside = fork.beside("outside");
    outside.write("private.txt", "private \n");
    let (start, settings) = (fork.commit("start"), fork.text("patcher.toml"));
    let with = |line: String| {
        fork.write(
            "patcher.toml",
            settings.replace("format = 1", &format!("format = 1\n{line}")),
        )
    };
    let try_revision = |status: i32, change: &dyn Fn()| {
        change();
        let revision = fork.commit("change");
        fork.git(&["reset", "-q", "--hard", &start]);
        let found = report(&fork, status, &["--rev", &revision]);
        assert_eq!(outside.names("."), ["private.txt"]);
        places(&found)
    };
    let link = |name: &str, target: &str| symlink(outside.path(target), fork.path(name)).unwrap();

    try_revision(0, &|| with(format!("tree = {:?}", outside.root)));
    try_revision(0, &|| {
        with("tree = \"door/tree\"".to_owned());
        link("door", ".");
    });
    assert_eq!(
        try_revision(1, &|| with(format!("layers = [{:?}]", outside.root))),
        ["unsafe-revision"]
    );
    let linked_layer = try_revision(1, &|| {
        with("layers = [\"door\"]".to_owned());
        link("door", ".");
    });
    assert_eq!(linked_layer, ["unsafe-revision"]);
    assert_eq!(
        try_revision(1, &|| link("patches/layer.toml", "private.txt")),
        ["unsafe-revision"]
    );
    let linked_mod = try_revision(1, &|| {
        fork.write(
            "vendor/extra/mod.toml",
            "name = \"extra\"\nversion = \"1.0.0\"\n",
        );
        symlink("vendor", fork.path("mods")).unwrap();
        link("vendor/extra/patches", ".");
    });
    assert_eq!(linked_mod, ["unsafe-revision"]);
    let elsewhere = settings.replace("\"baseline\"", &format!("{:?}", outside.root));
    assert_eq!(
        try_revision(1, &|| fork.write("patcher.toml", &elsewhere)),
        ["unsafe-revision"]
    );
}

#[test]
fn each_revision_gets_the_fetched_baseline_that_its_lock_names() {
    let fork = Fixture::empty();
    let upstream = fork.beside("upstream");
    upstream.write("a.rs", "old();\n");
    upstream.commit("one");
    fork.write(
        "patcher.toml",
        "format = 1\n[[baseline]]\ngit = \"../upstream\"\nrev = \"main\"\n",
    );
    fork.write(".gitignore", "/fork/\n/.patcher/\n");
    fork.write("patches/a.rs.patch", "@@ -1 +1,2 @@\n old();\n+ours();\n");
    fork.ok(&["bootstrap"]);
    fork.commit("on one");
    // The branch moves on, to text that the first revision's patch does not fit.
    upstream.write("a.rs", "new();\n");
    upstream.commit("two");
    fork.write("patches/a.rs.patch", "@@ -1 +1,2 @@\n new();\n+ours();\n");
    for name in ["patcher.lock", ".patcher", "fork"] {
        fork.remove(name);
    }
    fork.ok(&["bootstrap"]);
    fork.commit("on two");
    for revision in ["HEAD~", "HEAD"] {
        verify(&fork, 0, &["--rev", revision, "--no-build"]);
    }
}
