//! What the light build does where it would need the feature `full`.

#![cfg(not(feature = "full"))]

use crate::common::{Fixture, numbered};

#[test]
fn repair_needs_the_full_build_for_a_hunk_that_only_the_history_could_place() {
    let layers = "layers = [\"patches/low\", \"patches/high\"]";
    let fork = Fixture::bootstrapped(layers, &[("a.rs", numbered(9))]);
    fork.write(
        "patches/low/a.rs.patch",
        "@@ -4,3 +4,3 @@\n-n4();\n+a();\n n5();\n-n6();\n+b();\n",
    );
    fork.write(
        "patches/high/a.rs.patch",
        "@@ -4,3 +4,3 @@\n n4();\n-n5();\n+high();\n n6();\n",
    );
    // Outside a repository, the full build would refuse too.
    assert_eq!(
        fork.diagnostics(1, &["repair"]),
        ["repair-no-fit patches/high/a.rs.patch:1"]
    );

    fork.commit("stale");
    let before = fork.files("patches");
    let output = fork.exits(3, &["repair"]);
    assert!(output.stderr.contains("needs-full-build"), "{output:?}");
    assert_eq!(fork.files("patches"), before);
}

#[test]
fn a_command_that_it_lacks_exits_3() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n")]);
    fork.commit("start");
    let output = fork.exits(3, &["review", "HEAD"]);
    assert!(output.stderr.contains("needs-full-build"), "{output:?}");
}
