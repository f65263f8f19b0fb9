//! Forks that a released version left at work, in the middle of a rebase, and with parked conflicts.

use std::path::Path;

use serde_json::json;

use crate::common::{Fixture, copy_folder, numbered};

fn stored(name: &str) -> Fixture {
    let fork = Fixture::empty();
    copy_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/released/stored")
            .join(name),
        &fork.root,
    );
    fork
}

/// What the fork does to `a.rs`, on the release of the baseline that has `five` as its fifth line.
fn patched(five: &str) -> String {
    let text = numbered(30)
        .replace("n5();", five)
        .replace("n12();", "inherited();");
    text.replace("n20();", "high(); // Tag: twenty")
        .replace("n28();", "extra(); // Tag: of the mod")
}

#[test]
fn an_edit_that_was_pending_is_extracted() {
    let fork = stored("at-work");
    assert_eq!(
        fork.json(0, &["status"])["edits"],
        json!([{ "path": "b.rs", "kind": "modified" }])
    );
    assert_eq!(
        fork.json(0, &["layer", "list"])["layers"][1]["summary"],
        "The upper one"
    );
    let lock = fork.text("patcher.lock");
    fork.round_trip(&["--layer", "high"]);
    assert_eq!(fork.text("fork/a.rs"), patched("low(); // Tag: five"));
    assert!(
        fork.text("patches/high/b.rs.patch")
            .contains("+pending(); // Tag")
    );
    assert_eq!(fork.text("patcher.lock"), lock);
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_rebase_that_was_under_way_goes_on() {
    let fork = stored("rebasing");
    assert_eq!(
        fork.json(0, &["status"])["rebase"]["conflicts"][0]["resolved"],
        false
    );
    let resolved = patched("both(); // Tag: five").replace("n1();", "first();");
    fork.write("fork/a.rs", &resolved);
    fork.ok(&["rebase", "--continue"]);
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/a.rs"), resolved);
    assert!(
        fork.text("patches/low/a.rs.patch")
            .contains("-theirs();\n+both();")
    );
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_conflict_that_a_rule_would_now_settle_keeps_its_resolution() {
    let fork = stored("rebasing-imports");
    fork.exits(1, &["rebase", "--continue"]);
    let resolved = "import a.Wheel;\nimport a.Ours;\n\nclass Mill {}\n";
    fork.write("fork/Mill.java", resolved);
    assert_eq!(
        fork.json(0, &["rebase", "--continue"])["settled"],
        json!([])
    );
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/Mill.java"), resolved);
}

/// Today's rules leave `Mill.java` in conflict, settle `menu.json`, and move `old/mine.rs`.
#[test]
fn a_rebase_that_other_rules_began_ends_with_the_tree_that_its_user_saw() {
    let fork = stored("rebasing-by-rules");
    let settled = fork.text("fork/Mill.java");
    assert!(settled.contains("roller.feed(grain, 5)"));
    let resolved = numbered(12).replace("n5();", "both();");
    fork.write("fork/a.rs", &resolved);
    assert_eq!(fork.diagnostics(1, &["rebase", "--continue"]).len(), 1);
    fork.write("fork/menu.json", "{}\n");
    let tree = fork.files("fork");
    fork.ok(&["rebase", "--continue"]);
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), tree);
    assert_eq!(fork.text("fork/Mill.java"), settled);
    assert!(
        fork.text("patches/low/a.rs.patch")
            .contains("-theirs();\n+both();")
    );
    fork.ok(&["verify", "--strict", "--no-build"]);
}

/// In each file, `load` and `save` are twins, and a hunk with a heading changes `save`.
#[test]
fn a_heading_still_tells_its_declaration_from_a_twin() {
    let fork = stored("headings");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    let tree = fork.files("fork");
    for name in fork.names("patches") {
        // Now only the heading says where the hunk goes.
        let (patch, text) = (
            format!("patches/{name}"),
            fork.text(&format!("patches/{name}")),
        );
        let (start, rest) = text.split_once("@@ -").unwrap();
        fork.write(
            &patch,
            format!(
                "{start}@@ -1,7 +1,7 @@{}",
                rest.split_once(" @@").unwrap().1
            ),
        );
    }
    fork.fresh(&[]);
    assert_eq!(fork.files("fork"), tree);
    for name in fork.names("fork") {
        let text = fork.text(&format!("fork/{name}"));
        assert!(
            text.find("save").unwrap() < text.find("ours").unwrap(),
            "{name}"
        );
    }
}

#[test]
fn a_rebase_that_was_under_way_is_aborted() {
    let fork = stored("rebasing");
    fork.ok(&["rebase", "--abort"]);
    assert_eq!(fork.text("fork/a.rs"), patched("low(); // Tag: five"));
    assert_eq!(fork.json(0, &["status"])["edits"], json!([]));
}

#[test]
fn parked_conflicts_are_still_asked_for() {
    let fork = stored("parked");
    let note = "rebase-parked/low/a.rs.conflict";
    assert_eq!(
        fork.diagnostics(1, &["verify", "--no-build"]),
        [format!("parked-changes {note}")]
    );
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "theirs();", "both(); // Tag: five");
    fork.ok(&["extract-patches", "--default-layer", "low"]);
    fork.remove(note);
    fork.ok(&["verify", "--strict", "--no-build"]);
}

/// `game` is the game, `installed` the same with `tides.pack` installed over a player's own `tides.cfg`,
/// and `built` what the pack was made from. The jar's changed entries are deflated at levels 6 and 9.
#[test]
fn a_pack_is_installed_and_an_install_is_removed() {
    let fork = stored("shipped");
    let plain = fork.files("game");
    fork.ok(&["install", "tides.pack", "game"]);
    let mut played = fork.files("game");
    played.retain(|name, _| !name.starts_with(".patcher-install/"));
    assert!(played == fork.files("built"));

    fork.ok(&["install", "--remove", "installed"]);
    let mut restored = fork.files("installed");
    assert_eq!(restored.remove("tides.cfg").unwrap(), "the player's\n");
    assert!(restored == plain);
}
