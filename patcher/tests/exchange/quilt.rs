//! These need quilt: `cargo test --test exchange -- --ignored`.

use super::*;

#[track_caller]
fn quilt(folder: &Fixture, arguments: &[&str]) {
    let output = common::output_of(
        folder
            .tool("quilt")
            .args(["--quiltrc", "-"])
            .args(arguments),
    );
    assert_eq!(
        output.status, 0,
        "quilt {arguments:?}:\n{}{}",
        output.stdout, output.stderr
    );
}

#[test]
#[ignore = "needs quilt"]
fn quilt_pushes_and_pops_an_export() {
    let fork = awkward_fork();
    let game = pristine(&fork, "game");
    fork.ok(&["export", "series", "../game/patches/series"]);
    quilt(&game, &["push", "-a", "--fuzz=0"]);
    assert_same_tree((&game, "."), (&fork, "fork"));
    quilt(&game, &["pop", "-a", "-f"]);
    assert_eq!(game.read("windows.cs"), fork.read("baseline/windows.cs"));
    assert_eq!(game.read("moves.rs"), fork.read("baseline/moves.rs"));
}

#[test]
#[ignore = "needs quilt"]
fn a_series_that_quilt_wrote_is_imported() {
    let fork = Fixture::bootstrapped("", &awkward_baseline());
    let game = pristine(&fork, "game");
    quilt(&game, &["new", "one.patch"]);
    quilt(&game, &["add", "a.rs", "windows.cs", "goes.rs", "new.rs"]);
    game.edit("a.rs", "n5();", "five();");
    game.edit("windows.cs", "w1();", "one();");
    game.write("new.rs", "ours\n");
    game.remove("goes.rs");
    quilt(&game, &["refresh"]);
    quilt(&game, &["new", "-p0", "fixes/two.diff"]);
    quilt(&game, &["add", "a.rs"]);
    game.edit("a.rs", "five();", "5();");
    quilt(&game, &["refresh", "-p0"]);
    fork.ok(&["import", "series", "../game/patches/series"]);
    assert_same_tree((&game, "."), (&fork, "fork"));
    assert_eq!(fork.names("patches/two"), ["a.rs.patch", "layer.toml"]);
}
