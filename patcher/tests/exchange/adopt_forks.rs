//! Adopting forks of forks: of Paper, and over a submodule that is itself a fork.

use serde_json::json;

use crate::common::{Fixture, numbered};

fn hunk(path: &str, line: usize, new: &str) -> String {
    let (above, below) = (line - 1, line + 1);
    format!(
        "--- a/{path}\n+++ b/{path}\n@@ -{above},3 +{above},3 @@\n n{above}();\n-n{line}();\n+{new}\n n{below}();\n"
    )
}

fn mail(subject: &str, path: &str, line: usize) -> String {
    let header = format!(
        "From {} Mon Sep 17 00:00:00 2001\nFrom: test <test@example.invalid>",
        "0".repeat(40)
    );
    format!(
        "{header}\nSubject: [PATCH] {subject}\n\n\ndiff --git a/{path} b/{path}\n{}",
        hunk(path, line, subject)
    )
}

#[test]
fn a_paper_forks_server_has_patches_for_paper_and_for_minecraft() {
    let fork = Fixture::empty();
    let sets = [
        ("paper", "files", "src/A.java", "src/A.java"),
        ("minecraft", "sources", "net/B.java", "java/net/B.java"),
    ];
    for (set, files, in_patch, in_baseline) in sets {
        fork.write(&format!("../{set}/{in_baseline}"), numbered(9));
        fork.write(
            &format!("{set}-patches/{files}/{in_patch}.patch"),
            hunk(in_patch, 2, "file").replace(" +1,", " +_,"),
        );
        fork.write(
            &format!("{set}-patches/features/0001-{set}.patch"),
            mail(set, in_patch, 7),
        );
        fork.write(
            &format!("../old/{set}/{in_baseline}"),
            numbered(9).replace("n2();", "file").replace("n7();", set),
        );
    }
    fork.write("../paper/build.gradle.kts", "plugins {}\n");
    fork.write("build.gradle.kts.patch", "for Gradle\n");
    let adopt = [
        "adopt",
        "--baseline",
        "paper=../paper",
        "--baseline",
        "minecraft=../minecraft",
        "--compare",
        "../old",
    ];

    fork.write(
        "paper-patches/base/0001-below.patch",
        mail("below", "src/A.java", 5),
    );
    assert_eq!(
        fork.diagnostics(2, &adopt),
        ["adopt-unclear paper-patches/base"]
    );
    fork.remove("paper-patches/base");

    let report = fork.json(0, &adopt);
    let layers = [
        "paper-patches/files",
        "minecraft-patches/sources",
        "paper-patches/features/paper",
        "minecraft-patches/features/minecraft",
    ];
    assert_eq!(
        [&report["layout"], &report["layers"]],
        [&json!("paper-fork"), &json!(layers)]
    );
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), fork.files("../old"));
    assert!(fork.has("build.gradle.kts.patch") && !fork.text("patcher.toml").contains("[markers]"));
    fork.ok(&["verify", "--strict", "--no-build"]);
}

/// Returns a fork with one mail over `parent`, which is its submodule `Parent`.
fn child_of(parent: &Fixture) -> Fixture {
    let fork = parent.beside("child");
    fork.commit("Start");
    fork.add_submodule(parent, "Parent");
    fork.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "update",
        "-q",
        "--init",
        "--recursive",
    ]);
    fork.write(
        "Parent-Proxy-Patches/0001-child.patch",
        mail("child", "a.rs", 7),
    );
    fork
}

fn both_changes() -> String {
    numbered(9)
        .replace("n2();", "rebrand")
        .replace("n7();", "child")
}

#[test]
fn the_mail_of_a_submodule_becomes_frozen_layers() {
    let parent = Fixture::empty();
    let game = parent.beside("game");
    game.write("a.rs", numbered(9));
    game.commit("Release");
    parent.commit("Start");
    parent.add_submodule(&game, "Game");
    parent.write("Game-Patches/0001-parent.patch", mail("rebrand", "a.rs", 2));
    parent.commit("Patch");

    let fork = child_of(&parent);
    assert_eq!(
        fork.json(0, &["adopt"])["layers"],
        json!(["patches/Parent/rebrand", "patches/child"])
    );
    assert_eq!(fork.git(&["-C", "Parent", "status", "--porcelain"]), "");
    fork.remove("Parent");
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/a.rs"), both_changes());
    let layers = &fork.json(0, &["layer", "list"])["layers"];
    assert_eq!([&layers[0]["frozen"], &layers[1]["frozen"]], [true, false]);
}

#[test]
fn a_submodule_that_is_kept_with_the_patcher_becomes_the_parent() {
    let parent = Fixture::bootstrapped("", &[("a.rs", numbered(9))]);
    parent.edit("fork/a.rs", "n2();", "rebrand");
    parent.ok(&["extract-patches"]);
    parent.commit("Patch");

    let fork = child_of(&parent);
    assert_eq!(fork.json(0, &["adopt"])["layers"], json!(["patches/child"]));
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/a.rs"), both_changes());
}
