//! `layer take --grep`, and places in `blame` and `layer show`.

use serde_json::json;

use crate::common::{Fixture, MARKERS, numbered};
use crate::{LAYERS, change, owners, refuses, stacked, undoably};

fn take<'a>(pattern: &'a str, places: &[&'a str]) -> Vec<&'a str> {
    [
        &["layer", "take", "--into", "mid", "--grep", pattern],
        places,
    ]
    .concat()
}

#[test]
fn each_change_with_an_added_or_removed_line_that_matches_moves() {
    let fork = stacked("");
    fork.write("fork/fifty.rs", "one\nfifty\n");
    fork.write("fork/other.rs", "other\n");
    fork.ok(&["extract-patches", "--layer", "low"]);
    let tree = fork.files("fork");
    undoably(&fork, 0, &take("^fift|n25", &[]));
    assert_eq!(owners(&fork), ["5 low", "15 mid", "25 mid"]);
    assert_eq!(fork.names("patches/mid"), ["a.rs.patch", "fifty.rs"]);
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), tree);
}

#[test]
fn an_added_file_moves_without_a_higher_layers_change_that_does_not_match() {
    let fork = stacked("");
    fork.write("fork/new.rs", numbered(20).replace('n', "added"));
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.edit("fork/new.rs", "added15();", "higher();");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.ok(&take("added3", &[]));
    assert!(fork.has("patches/mid/new.rs") && fork.has("patches/high/new.rs.patch"));
}

#[test]
fn places_narrow_the_search() {
    let fork = stacked("");
    refuses(&fork, 1, &take("Tag", &["fork/sub"]), &["nothing-to-take"]);
    refuses(&fork, 1, &take("n20", &[]), &["nothing-to-take"]);
    refuses(&fork, 2, &take("(", &[]), &["usage"]);
    fork.ok(&take("Tag", &["fork/a.rs:10-20"]));
    assert_eq!(owners(&fork), ["5 low", "15 mid", "25 high"]);

    change(&fork, "low", "n30();", "a();\nb();");
    refuses(
        &fork,
        1,
        &take("b", &["fork/a.rs:31"]),
        &["range-splits-change fork/a.rs:30"],
    );
}

#[test]
fn a_marked_block_moves_whole() {
    let fork = stacked(MARKERS);
    change(
        &fork,
        "low",
        "n30();\nn31();\nn32();",
        "// Tag start\nn30();\nwanted();\nn31();\nn32();\n// Tag end",
    );
    fork.ok(&take("wanted", &[]));
    assert_eq!(owners(&fork)[3..], ["30 mid", "32 mid", "35 mid"]);
}

#[test]
fn a_large_change_with_few_matches_gets_a_warning_whose_help_moves_it_back() {
    let fork = stacked("");
    change(
        &fork,
        "low",
        "n30();",
        &format!("{}wanted", numbered(50).replace('n', "menu")),
    );
    let before = fork.files("patches");
    let warning = fork.ok(&take("wanted", &[])).stderr;
    assert!(
        warning.contains("`patcher layer take fork/a.rs:30-80 --into low`"),
        "{warning}"
    );
    fork.ok(&["layer", "take", "fork/a.rs:30-80", "--into", "low"]);
    assert_eq!(fork.files("patches"), before);
}

#[test]
fn at_level_new_a_part_of_a_change_can_leave_its_marker() {
    for (level, status) in [("error", 1), ("new", 0)] {
        let fork = Fixture::bootstrapped(
            &format!("{LAYERS}\n{MARKERS}level = '{level}'"),
            &[("a.rs", numbered(9))],
        );
        change(
            &fork,
            "low",
            "n5();",
            "n5();\n// Tag\none();\ntwo();\nthree();",
        );
        fork.exits(status, &["layer", "take", "fork/a.rs:8", "--into", "high"]);
        fork.ok(&["verify", "--strict", "--no-build"]);
        fork.edit("fork/a.rs", "n2();", "unmarked();");
        fork.exits(1, &["extract-patches", "--layer", "high"]);
    }
}

#[test]
fn blame_takes_a_range() {
    let fork = stacked("");
    let lines = &fork.json(0, &["blame", "fork/a.rs:15-16"])["lines"];
    let wanted = [
        (15, "fifteen(); // Tag", json!("low")),
        (16, "n16();", json!(null)),
    ];
    assert_eq!(*lines, json!(wanted.map(|(line, text, layer)| json!({ "line": line, "text": text, "layer": layer, "edited": false }))));
    assert_eq!(
        fork.ok(&["blame", "fork/a.rs:40-99"]).stdout,
        " 40 | n40();\n"
    );
    assert_eq!(fork.diagnostics(2, &["blame", "fork/a.rs:41"]), ["usage"]);
}

#[test]
fn a_layer_is_shown_at_places_of_the_tree() {
    let fork = stacked("");
    fork.edit("fork/sub/b.rs", "n2();", "in_b();");
    fork.ok(&["extract-patches", "--layer", "low"]);
    // A higher layer and an edit move the lines down by ten each.
    change(
        &fork,
        "high",
        "n1();\n",
        &format!("n1();\n{}", "above\n".repeat(10)),
    );
    fork.edit(
        "fork/a.rs",
        "n1();\n",
        &format!("{}n1();\n", "edit\n".repeat(10)),
    );
    let added = |place: &str| {
        let diff = fork.json(0, &["layer", "show", "low", place])["diff"].take();
        ["+five", "+fifteen", "+in_b"].map(|line| diff.as_str().unwrap().contains(line))
    };
    assert_eq!(added("fork/sub"), [false, false, true]);
    assert_eq!(added("fork/a.rs"), [true, true, false]);
    assert_eq!(added("fork/a.rs:35"), [false, true, false]);
    assert_eq!(added("fork/a.rs:55-60"), [false; 3]);
    assert_eq!(
        fork.diagnostics(2, &["layer", "show", "low", "fork/typo"]),
        ["usage"]
    );
}
