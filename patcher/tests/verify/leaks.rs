//! Vanilla files that git holds outside the layers.

use crate::common::{Fixture, copy_folder};
use crate::{places, report};

/// Git holds its settings and lock, and nothing of the game.
fn closed_game() -> Fixture {
    let files: Vec<_> = (1..=12)
        .map(|nth| (format!("src/f{nth}.rs"), format!("f{nth}();\n")))
        .collect();
    let files: Vec<_> = files
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()))
        .collect();
    let fork = Fixture::bootstrapped("", &files);
    fork.write(".gitignore", "/baseline/\n/fork/\n/.patcher/\n");
    // A name that the game has too is no copy of it.
    fork.write("tools/src/f1.rs", "ours();\n");
    fork.commit("start");
    fork
}

fn leaks(fork: &Fixture, status: i32) -> Vec<String> {
    let [staged, committed] = [&["--no-build"][..], &["--no-build", "--rev", "HEAD"]]
        .map(|flags| places(&report(fork, status, flags)));
    assert_eq!(staged, committed);
    staged
}

#[test]
fn a_committed_tree_copy_or_store_is_a_leak() {
    assert_eq!(leaks(&closed_game(), 0), [""; 0]);
    for (added, folder) in [
        ("fork/src/f1.rs", "fork"),
        ("old/decompiled", "old/decompiled"),
        (".patcher/pack", ".patcher"),
    ] {
        let fork = closed_game();
        if added.starts_with("old") {
            copy_folder(&fork.path("fork"), &fork.path(added));
        }
        fork.git(&["add", "--force", added]);
        fork.commit("leak");
        assert_eq!(leaks(&fork, 1), [format!("vanilla-leak {folder}")]);
    }
}

#[test]
fn a_baseline_that_is_public_or_committed_itself_has_no_such_leak() {
    let fork = closed_game();
    fork.git(&["add", "--force", "fork", "baseline"]);
    fork.commit("all");
    assert_eq!(leaks(&fork, 0), [""; 0]);
    assert!(crate::verify(&fork, 0, &["--no-build"]).stdout.contains(
        "The layers contain no closed source: git tracks the whole baseline in `baseline`"
    ));

    fork.git(&["rm", "-rq", "--cached", "baseline"]);
    fork.edit(
        "patcher.toml",
        "[[baseline]]",
        "[[baseline]]\npublic = true",
    );
    fork.commit("public");
    assert_eq!(leaks(&fork, 0), [""; 0]);
}
