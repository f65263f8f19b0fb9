//! Text output counts what it does not list.

use crate::common::{Fixture, MARKERS};

#[test]
fn many_errors_and_changes_are_counted() {
    let files = Vec::from_iter(
        (0..60).map(|number| (format!("f{number:02}.rs"), format!("old{number}\n"))),
    );
    let fork = Fixture::bootstrapped(
        MARKERS,
        &Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text))),
    );
    for (name, _) in &files {
        fork.edit(&format!("fork/{name}"), "old", "new");
    }
    assert_eq!(fork.diagnostics(1, &["extract-patches"]).len(), 60);
    let errors = fork.exits(1, &["extract-patches"]).stderr;
    assert_eq!(errors.matches("error[marker-missing]").count(), 10);
    assert!(
        errors.contains("50 more errors with the code `marker-missing`, in fork/f10.rs,")
            && errors.contains("all 60"),
        "{errors}"
    );

    let mark = ["extract-patches", "--add-markers", "why"];
    assert_eq!(
        fork.copy().json(0, &mark)["changes"]
            .as_array()
            .unwrap()
            .len(),
        60
    );
    let changes = fork.ok(&mark).stdout;
    assert_eq!(changes.matches("+1 -1").count(), 40);
    assert!(changes.contains("60 changes in 60 files"), "{changes}");
}

#[test]
fn a_late_error_of_another_kind_is_still_shown() {
    let fork = Fixture::new("", &[("z.rs", "text\n")]);
    for number in 0..15 {
        fork.write(&format!("patches/f{number}.rs.patch"), "no diff\n");
    }
    fork.write(
        "patches/z.rs.patch",
        "--- a/z.rs\n+++ b/z.rs\n@@ -1 +1 @@\n-other\n+new\n",
    );
    assert!(
        fork.exits(1, &["bootstrap"])
            .stderr
            .contains("error[hunk-mismatch]")
    );
}
