//! The `layer` commands.

use crate::common::{BOM, Fixture, crlf};
use crate::{changes, simple, two_layers};

#[test]
fn a_lone_layer_makes_room_for_a_second() {
    let fork = simple("default_layer = \"patches\" # the rest");
    fork.edit("fork/a.rs", "n5", "x");
    fork.write("fork/main/a.rs.txt", "ours\n");
    fork.ok(&["extract-patches"]);
    fork.ok(&["layer", "new", "light", "--summary", "Says \"why\""]);
    assert_eq!(
        fork.names("patches"),
        ["light/layer.toml", "main/a.rs.patch", "main/main/a.rs.txt"]
    );
    assert!(fork.text("patcher.toml").contains(
        "default_layer = \"main\" # the rest\nlayers = [\"patches/main\", \"patches/light\"]\n"
    ));
    assert_eq!(
        fork.ok(&["layer", "list"]).stdout,
        "main     2 files  [default]\nlight    0 files  Says \"why\"\n"
    );
    fork.round_trip(&[]);

    let empty = simple("");
    empty.ok(&["layer", "new", "light"]);
    assert!(
        empty
            .text("patcher.toml")
            .contains("layers = [\"patches/light\"]")
    );
    for bad in ["light", "LIGHT", "../up", "a b", "nul"] {
        empty.exits(2, &["layer", "new", bad]);
    }
}

#[test]
fn comments_stay_with_their_layers_and_the_file_keeps_its_style() {
    let list = |rows: &str| {
        format!(
            "{BOM}{}",
            crlf(&format!(
                "format = 1\nlayers = [ # order matters\n{rows}] # end\n[[baseline]]\npath = \"baseline\"\n"
            ))
        )
    };
    let fork = simple("");
    fork.write(
        "patcher.toml",
        list("  # about a\n  \"p/a\", # first\n  \"p/b\" # second\n"),
    );
    fork.ok(&["layer", "move", "a"]);
    fork.ok(&["layer", "rename", "a", "z"]);
    fork.ok(&["layer", "new", "c", "--before", "z"]);
    assert_eq!(
        fork.text("patcher.toml"),
        list("  \"p/b\", # second\n  \"p/c\",\n  # about a\n  \"p/z\", # first\n")
    );
    fork.ok(&["layer", "remove", "b"]);
    assert_eq!(
        fork.text("patcher.toml"),
        list("  \"p/c\",\n  # about a\n  \"p/z\", # first\n  # second\n")
    );
}

#[test]
fn a_rename_reaches_markers_requires_and_unextracted_edits() {
    let fork = two_layers("default_layer = \"low\"");
    fork.edit("fork/a.rs", "Tag: ten", "Tag(low): ten");
    fork.ok(&["extract-patches"]);
    fork.write("patches/high/layer.toml", "requires = [\"low\"] # really\n");
    fork.edit("fork/a.rs", "n20();", "pending(); // Tag: why");
    fork.ok(&["layer", "rename", "low", "deep"]);
    assert_eq!(
        fork.text("patches/high/layer.toml"),
        "requires = [\"deep\"] # really\n"
    );
    assert!(!fork.has("patches/low"));
    fork.ok(&["bootstrap"]);
    fork.round_trip(&[]);
    assert_eq!(
        changes(&fork, "patches/deep/a.rs.patch"),
        "-n10();|+low(); // Tag(deep): ten|-n20();|+pending(); // Tag: why"
    );
}

#[test]
fn independent_layers_swap_and_dependent_ones_do_not() {
    let fork = two_layers("");
    let tree = fork.files("fork");
    fork.ok(&["layer", "move", "high", "--before", "low"]);
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), tree);
    assert!(fork.text("patches/low/a.rs.patch").contains("\n high();"));

    fork.edit("fork/a.rs", "high()", "over()");
    fork.round_trip(&["--layer", "low"]);
    let before = (fork.files("patches"), fork.text("patcher.toml"));
    assert_eq!(
        fork.diagnostics(1, &["layer", "move", "high"]),
        ["layer-depends fork/a.rs:12"]
    );
    assert_eq!(
        fork.diagnostics(1, &["layer", "remove", "high", "--force"]),
        ["layer-depends fork/a.rs:12"]
    );
    assert_eq!((fork.files("patches"), fork.text("patcher.toml")), before);
}

#[test]
fn requires_holds_a_layer_in_place() {
    let fork = two_layers("");
    fork.write("patches/high/layer.toml", "requires = [\"low\"]\n");
    assert_eq!(
        fork.diagnostics(1, &["layer", "move", "low"]),
        ["layer-depends patches/high/layer.toml"]
    );
    fork.write("patches/low/layer.toml", "requires = [\"high\"]\n");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["layer-requires patches/low/layer.toml"]
    );
}

#[test]
fn removing_a_layer_saves_it_and_refits_the_rest() {
    let fork = two_layers("");
    assert_eq!(
        fork.diagnostics(1, &["layer", "remove", "low"]),
        ["layer-not-empty patches/low"]
    );
    let files = fork.files("patches/low");
    let report = fork.json(0, &["layer", "remove", "low", "--force"]);
    assert_eq!(fork.files(report["saved"].as_str().unwrap()), files);
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    assert_eq!(fork.names("fork"), ["a.rs"]);
    assert!(fork.text("fork/a.rs").contains("n10();\nn11();\nhigh();"));
}

#[test]
fn a_squash_joins_changes_and_descriptions() {
    let fork = two_layers("");
    fork.edit("fork/a.rs", "low(); // Tag", "over(); // Tag(high)");
    fork.write("fork/low.rs", "one();\n");
    fork.round_trip(&["--layer", "high"]);
    fork.write("patches/low/layer.toml", "summary = \"Low\"\n");
    fork.write(
        "patches/high/layer.toml",
        "summary = \"High\"\nrequires = [\"low\"]\n",
    );
    fork.ok(&["layer", "squash", "high"]);
    assert_eq!(
        fork.names("patches"),
        ["low/a.rs.patch", "low/layer.toml", "low/low.rs"]
    );
    assert_eq!(
        changes(&fork, "patches/low/a.rs.patch"),
        "-n10();|+over(); // Tag(low): ten|-n12();|+high(); // Tag: twelve"
    );
    assert_eq!(
        fork.text("patches/low/layer.toml"),
        "summary = \"Low\"\nnotes = \"High\"\n"
    );
    assert_eq!(fork.text("patches/low/low.rs"), "one();\n");
}

#[test]
fn a_new_layer_can_be_placed_beside_the_lone_layer_by_its_listed_name() {
    for (has_patch, flag, layers) in [
        (true, "--before", "patches/new, patches/main"),
        (true, "--after", "patches/main, patches/new"),
        (false, "--before", "patches/new"),
    ] {
        let fork = Fixture::bootstrapped("", &[("a.rs", "old\n")]);
        if has_patch {
            fork.write("fork/a.rs", "changed\n");
            fork.ok(&["extract-patches"]);
        }
        let said = fork.ok(&["layer", "new", "new", flag, "patches"]).stdout;
        assert_eq!(said, format!("The layers are now {layers}.\n"));
        fork.round_trip(&[]);
    }
}
