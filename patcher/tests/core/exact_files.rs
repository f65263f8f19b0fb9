//! `exact` files in a team where some have `core.autocrlf`.

use crate::common::{Fixture, crlf};

const SCRIPT: &str = "echo start\nrun vanilla\n";

fn fork_with_autocrlf() -> Fixture {
    let files = [
        ("my run.bat", crlf(SCRIPT)),
        ("tests/run.sh", SCRIPT.to_owned()),
        ("a.rs", "a\n".to_owned()),
    ];
    let fork = Fixture::new("", &files);
    fork.git(&["init", "-qb", "main"]);
    fork.git(&["config", "core.autocrlf", "true"]);
    fork.git(&["add", "baseline/a.rs"]);
    fork.ok(&["init"]);
    fork.ok(&["bootstrap"]);
    fork
}

fn patch_as_exact(fork: &Fixture) {
    fork.edit(
        "patcher.toml",
        "[[baseline]]",
        "[text]\nexact = ['*.bat', 'tests/']\n[[baseline]]",
    );
    for name in ["fork/my run.bat", "fork/tests/run.sh"] {
        fork.edit(name, "vanilla", "ours");
    }
    fork.ok(&["extract-patches"]);
}

#[track_caller]
fn assert_every_clone_agrees(fork: &Fixture) {
    fork.commit("ours");
    assert_eq!(fork.diagnostics(0, &["verify", "--no-build"]), [""; 0]);
    for autocrlf in ["true", "false"] {
        let clone = fork.beside(autocrlf);
        clone.git(&[
            "clone",
            "-q",
            "-c",
            &format!("core.autocrlf={autocrlf}"),
            "../a fork",
            ".",
        ]);
        clone.ok(&["bootstrap"]);
        for name in ["fork/my run.bat", "fork/tests/run.sh"] {
            assert_eq!(clone.text(name), fork.text(name));
        }
        assert_eq!(clone.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn git_is_told_to_leave_them_alone() {
    let fork = fork_with_autocrlf();
    patch_as_exact(&fork);
    let rules = "/baseline/my[[:space:]]run.bat -text\n/baseline/tests/** -text\n";
    assert!(fork.text(".gitattributes").ends_with(rules));
    assert_every_clone_agrees(&fork);
}

#[test]
fn a_rule_that_settles_the_line_ends_is_not_overridden() {
    let fork = fork_with_autocrlf();
    fork.write(
        ".gitattributes",
        fork.text(".gitattributes") + "*.bat text eol=crlf\n",
    );
    fork.commit("start");
    patch_as_exact(&fork);
    assert_every_clone_agrees(&fork);
}

#[test]
fn verify_names_a_file_that_git_has_converted_or_may_convert() {
    let fork = fork_with_autocrlf();
    fork.commit("start");
    patch_as_exact(&fork);
    let verify = |status| fork.diagnostics(status, &["verify", "--no-build"]);
    assert_eq!(verify(1), ["converted-by-git baseline/my run.bat"]);
    fork.git(&["add", "--renormalize", "baseline/my run.bat"]);
    assert_every_clone_agrees(&fork);

    fork.edit(".gitattributes", "/baseline/tests/** -text\n", "");
    assert_eq!(verify(0), ["converted-by-git baseline/tests/run.sh"]);
    fork.ok(&["init"]);
    assert_eq!(verify(0), [""; 0]);
}

#[test]
fn a_rule_for_other_line_ends_is_overridden() {
    let fork = fork_with_autocrlf();
    fork.write(
        ".gitattributes",
        format!("* text=auto eol=lf\n{}", fork.text(".gitattributes")),
    );
    patch_as_exact(&fork);
    assert_every_clone_agrees(&fork);

    fork.edit(
        ".gitattributes",
        "/baseline/my[[:space:]]run.bat -text\n",
        "",
    );
    assert_eq!(
        fork.diagnostics(1, &["verify", "--no-build"]),
        ["converted-by-git baseline/my run.bat"]
    );
}

#[test]
fn a_new_rule_for_a_converted_file_comes_with_a_warning() {
    let fork = fork_with_autocrlf();
    fork.commit("start");
    fork.edit(
        "patcher.toml",
        "[[baseline]]",
        "[text]\nexact = ['*.bat']\n[[baseline]]",
    );
    assert_eq!(
        fork.diagnostics(0, &["bootstrap"]),
        ["converted-by-git baseline/my run.bat"]
    );
}
