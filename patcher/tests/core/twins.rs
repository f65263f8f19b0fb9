//! Hunks in code that repeats itself: each must say which of the places it means.

use crate::common::Fixture;

const TWO_LAYERS: &str = "layers = [\"patches/low\", \"patches/high\"]";
const PATCH: &str = "patches/high/A.cs.patch";

/// A method of `steps` statements, with `added` in their middle.
fn method(name: &str, steps: usize, added: &str) -> String {
    let step = |number| {
        format!(
            "{}        Step{number}();\n",
            if number == steps / 2 { added } else { "" }
        )
    };
    format!(
        "    void {name}()\n    {{\n{}    }}\n",
        (0..steps).map(step).collect::<String>()
    )
}

fn class(methods: &[String]) -> String {
    format!("class A\n{{\n{}}}\n", methods.concat())
}

const OURS: &str = "        Ours();\n";

/// `Load` and `Save` are twins, and layer `high` adds a line to `Save`.
fn twins(steps: usize) -> Fixture {
    let fork = Fixture::bootstrapped(
        TWO_LAYERS,
        &[(
            "A.cs",
            class(&[method("Load", steps, ""), method("Save", steps, "")]),
        )],
    );
    fork.write(
        "fork/A.cs",
        class(&[method("Load", steps, ""), method("Save", steps, OURS)]),
    );
    fork.round_trip(&["--layer", "high"]);
    fork
}

fn header(fork: &Fixture) -> String {
    fork.text(PATCH)
        .lines()
        .find(|line| line.starts_with("@@"))
        .unwrap()
        .to_owned()
}

#[test]
fn context_grows_only_where_that_tells_twins_apart() {
    assert_eq!(header(&twins(8)), "@@ -14,12 +14,13 @@");
    assert_eq!(
        header(&twins(30)),
        "@@ -50,6 +50,7 @@ patcher:in void Save ..."
    );
}

#[test]
fn git_applies_both_forms() {
    for steps in [8, 30] {
        let fork = twins(steps);
        fork.git(&["apply", "--directory=baseline", PATCH]);
        assert_eq!(fork.files("baseline"), fork.files("fork"));
    }
}

#[test]
fn a_twin_that_slides_under_the_hunk_does_not_get_it() {
    for steps in [8, 30] {
        let fork = twins(steps);
        // As after a git merge: another branch's lower layer has put a third twin first.
        let added: String = method("Send", steps, "")
            .lines()
            .map(|line| format!("+{line}\n"))
            .collect();
        let counts = format!("@@ -1,3 +1,{} @@", steps + 6);
        fork.write(
            "patches/low/A.cs.patch",
            format!("--- a/A.cs\n+++ b/A.cs\n{counts}\n class A\n {{\n{added}     void Load()\n"),
        );
        fork.ok(&["bootstrap"]);
        assert_eq!(
            fork.text("fork/A.cs"),
            class(&[
                method("Send", steps, ""),
                method("Load", steps, ""),
                method("Save", steps, OURS)
            ])
        );
    }
}

#[test]
fn a_heading_follows_a_lower_layers_edit_of_the_name_and_outlives_one_of_the_parameters() {
    let fork = twins(30);
    let before = fork.text(PATCH);
    fork.edit("fork/A.cs", "void Save()", "void Save(int slot)");
    fork.round_trip(&["--layer", "low"]);
    assert_eq!(fork.text(PATCH), before);
    fork.edit("fork/A.cs", "void Save(", "void Store(");
    fork.round_trip(&["--layer", "low"]);
    assert!(header(&fork).ends_with("patcher:in void Store ..."));
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_hunk_without_a_twin_does_not_shift_into_another_method() {
    let one = |name, added| class(&[method(name, 30, added)]);
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("A.cs", one("Load", ""))]);
    fork.write("fork/A.cs", one("Load", OURS));
    fork.round_trip(&["--layer", "high"]);
    // As after a git merge: in another branch's lower layer, the body has become that of `Save`.
    fork.write(
        "patches/low/A.cs.patch",
        "--- a/A.cs\n+++ b/A.cs\n@@ -3,2 +3,6 @@\n     void Load()\n+    {\n+        Fast();\n+    }\n+    void Save()\n     {\n",
    );
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        [format!("hunk-mismatch {PATCH}:4")]
    );
}

#[test]
fn a_method_is_named_with_its_class_where_another_class_has_one_too() {
    let both = |added| {
        let other = class(&[method("Save", 2, "")]).replace("class A", "class B");
        other
            + &class(&[
                method("A", 1, "").replace("void ", ""),
                method("Save", 30, added),
            ])
    };
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("A.cs", both(""))]);
    fork.write("fork/A.cs", both(OURS));
    fork.round_trip(&["--layer", "high"]);
    assert!(
        header(&fork).ends_with("patcher:in class A ... > void Save()"),
        "{}",
        header(&fork)
    );
}

#[test]
fn an_overload_is_named_by_its_whole_line_and_a_fork_without_context_names_nothing() {
    let overloads = |added| {
        class(&[
            method("Save", 2, "").replace("Save()", "Save(int slot)"),
            method("Save", 30, added),
        ])
    };
    for (settings, ending) in [
        ("", "@@ patcher:in void Save()"),
        ("[diff]\ncontext = 0", "@@"),
    ] {
        let fork = Fixture::bootstrapped(
            &format!("{TWO_LAYERS}\n{settings}"),
            &[("A.cs", overloads(""))],
        );
        fork.write("fork/A.cs", overloads(OURS));
        fork.round_trip(&["--layer", "high"]);
        assert!(header(&fork).ends_with(ending), "{}", header(&fork));
    }
}

#[test]
fn a_hunk_whose_declaration_is_gone_is_refused_but_gits_headings_bind_nothing() {
    let fork = twins(30);
    fork.edit(PATCH, "void Save", "void Gone");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        [format!("hunk-mismatch {PATCH}:4")]
    );
    fork.edit(PATCH, "patcher:in ", "");
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
}
