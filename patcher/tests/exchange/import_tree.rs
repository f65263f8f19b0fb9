use super::*;

fn fork_and_copy() -> Fixture {
    let fork = Fixture::bootstrapped(
        "layers = [\"patches/low\", \"patches/high\"]",
        &[("a.rs", numbered(40))],
    );
    fork.edit("fork/a.rs", "n5();", "low();");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.ok(&["export", "tree", "../copy"]);
    fork
}

#[test]
fn every_kind_of_edit_comes_in() {
    let fork = Fixture::bootstrapped("", &awkward_baseline());
    let copy = pristine(&fork, "copy");
    first_changes(&copy, ".");
    second_changes(&copy, ".");
    fork.ok(&["import", "tree", "../copy"]);
    assert_same_tree((&fork, "fork"), (&copy, "."));
    fork.fresh(&[]);
    assert_same_tree((&fork, "fork"), (&copy, "."));
    assert!(
        fork.text("patches/moved/here.rs.patch")
            .contains("rename from moves.rs")
    );
}

#[test]
fn changes_are_routed_and_the_users_edits_stay_theirs() {
    let fork = fork_and_copy();
    fork.edit("../copy/a.rs", "low();", "lower();");
    fork.edit("../copy/a.rs", "n20();", "theirs();");
    fork.edit("fork/a.rs", "n35();", "mine();");
    assert_eq!(
        fork.diagnostics(1, &["import", "tree", "../copy"]),
        ["route-no-layer fork/a.rs:20"]
    );
    fork.ok(&["import", "tree", "../copy", "--default-layer", "high"]);
    assert!(fork.text("patches/low/a.rs.patch").contains("+lower();"));
    assert!(fork.text("patches/high/a.rs.patch").contains("+theirs();"));
    assert!(
        !fork
            .files("patches")
            .values()
            .any(|patch| patch.contains("mine"))
    );
    assert_eq!(
        fork.text("fork/a.rs"),
        fork.text("../copy/a.rs").replace("n35();", "mine();")
    );
    assert_eq!(
        fork.json(0, &["status"])["edits"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_clash_with_the_users_edit_imports_nothing() {
    let fork = fork_and_copy();
    fork.edit("../copy/a.rs", "low();", "theirs();");
    fork.edit("fork/a.rs", "low();", "mine();");
    let before = snapshot(&fork);
    assert_eq!(
        fork.diagnostics(1, &["import", "tree", "../copy"]),
        ["edit-clash fork/a.rs:5"]
    );
    assert_eq!(snapshot(&fork), before);
}

#[test]
fn a_copy_without_the_layers_work_needs_force() {
    let fork = fork_and_copy();
    assert_eq!(
        fork.diagnostics(1, &["import", "tree", "baseline"]),
        ["import-undoes fork/a.rs"]
    );
    assert_eq!(
        fork.diagnostics(1, &["import", "tree", "patches"]),
        ["import-undoes"]
    );
    assert!(fork.has("patches/low/a.rs.patch"));
    fork.ok(&["import", "tree", "baseline", "--force"]);
    assert_eq!(fork.names("patches"), [""; 0]);
}
