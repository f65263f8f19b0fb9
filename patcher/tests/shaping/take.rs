//! `layer take`.

use crate::common::{Fixture, MARKERS, numbered};
use crate::{LAYERS, change, owners, refuses, stacked, undoably};

fn take<'a>(place: &'a str, into: &'a str) -> [&'a str; 5] {
    ["layer", "take", place, "--into", into]
}

#[test]
fn a_change_moves_up_or_down_by_its_line_in_the_edited_tree() {
    let fork = stacked(MARKERS);
    let generated = fork.files("fork");
    fork.edit("fork/a.rs", "n1();", "debug();\nn1();");
    undoably(&fork, 0, &take("fork/a.rs:16", "high"));
    undoably(&fork, 0, &take("fork/a.rs:26", "low"));
    assert_eq!(fork.edits(), ["a.rs"]);
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), generated);
    assert_eq!(owners(&fork), ["5 low", "15 high", "25 low"]);
}

#[test]
fn half_of_a_replacement_and_a_bare_deletion_move() {
    let fork = stacked("");
    change(&fork, "low", "n30();\nn31();", "thirty();\nthirty_one();");
    change(&fork, "low", "n35();\n", "");
    fork.ok(&take("fork/a.rs:31", "mid"));
    fork.ok(&take("fork/a.rs:35", "mid"));
    fork.ok(&["bootstrap", "--upto", "low"]);
    assert!(
        fork.text("fork/a.rs")
            .contains("thirty();\nn31();\nn32();\nn33();\nn34();\nn35();")
    );
}

#[test]
fn markers_name_the_new_layer() {
    let fork = stacked(MARKERS);
    change(&fork, "low", "n9();", "nine(); // Tag(low): why");
    change(&fork, "low", "n35();", "stays(); // Tag(low): why");
    undoably(&fork, 0, &take("fork/a.rs:9", "mid"));
    let text = fork.text("fork/a.rs");
    assert!(text.contains("nine(); // Tag(mid)") && text.contains("stays(); // Tag(low)"));
    assert_eq!(fork.edits(), [""; 0]);
}

#[test]
fn a_change_is_not_parted_from_its_marker_or_its_ground() {
    let fork = stacked(MARKERS);
    change(&fork, "mid", "n30();", "// Tag: why\nthirty();\nn30();");
    refuses(
        &fork,
        1,
        &take("fork/a.rs:31", "low"),
        &["marker-missing fork/a.rs:31"],
    );
    change(&fork, "mid", "\nfive();", "\nsix();");
    refuses(
        &fork,
        1,
        &[&take("fork/a.rs:5", "high")[..], &["--from", "low"]].concat(),
        &["layer-depends fork/a.rs:5"],
    );
    refuses(
        &fork,
        1,
        &take("fork/a.rs:1-2", "high"),
        &["nothing-to-take"],
    );
    fork.ok(&take("fork/a.rs:5", "high"));
    assert_eq!(owners(&fork)[0], "5 high");
}

#[test]
fn a_folder_takes_additions_deletions_moves_and_descriptions_along() {
    let files = [
        ("sub/gone.rs", numbered(3)),
        ("sub/old.rs", numbered(20)),
        ("sub/icon.bin", "\0old".into()),
    ];
    let fork = Fixture::bootstrapped(LAYERS, &files);
    fork.remove("fork/sub/gone.rs");
    fork.remove("fork/sub/old.rs");
    fork.write("fork/sub/moved.rs", numbered(21));
    fork.write("fork/sub/icon.bin", "\0new");
    fork.write("fork/sub/new.rs", "ours\r\n");
    fork.ok(&["extract-patches", "--layer", "low"]);
    let patch = "patches/low/sub/moved.rs.patch";
    fork.write(patch, format!("Why it moved.\n\n{}", fork.text(patch)));
    let layer = fork.files("patches/low");
    undoably(&fork, 0, &take("fork/sub", "high"));
    assert_eq!(
        (fork.files("patches/high"), fork.names("patches/low")),
        (layer, Vec::new())
    );
}

#[test]
fn a_frozen_layer_gives_only_when_named_and_a_mod_takes_too() {
    let fork = stacked("");
    fork.write("patches/low/layer.toml", "frozen = true\n");
    fork.ok(&["mod", "new", "extra", "--patch"]);
    fork.ok(&["bootstrap"]);
    refuses(
        &fork,
        2,
        &take("fork/a.rs:5", "extra"),
        &["usage fork/a.rs"],
    );
    fork.ok(&[&take("fork/a.rs:5", "extra")[..], &["--from", "low"]].concat());
    assert_eq!(owners(&fork), ["5 extra", "15 low", "25 high"]);
}

#[test]
fn what_the_lock_excuses_stays_excused() {
    let fork = stacked("");
    change(&fork, "low", "n35();", "unmarked(); ");
    fork.write(
        "patcher.toml",
        format!("{}{MARKERS}level = \"new\"\n", fork.text("patcher.toml")),
    );
    fork.ok(&["lock"]);
    fork.ok(&take("fork/a.rs:35", "high"));
    fork.ok(&["verify", "--strict", "--no-build"]);
}
