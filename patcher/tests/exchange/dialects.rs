//! Other tools' patches come in with nothing dropped in silence, and mail goes out as it came.

use std::io::Write;

use crate::common::{Fixture, numbered};
use crate::noise;

const HUNK: &str = "@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n three\n";
const GONE: &str = "@@ -1,3 +0,0 @@\n-one\n-two\n-three\n";
const IMPORT: [&str; 3] = ["import", "mailbox", "../in.patch"];

fn edit() -> String {
    format!("--- a/a.txt\n+++ b/a.txt\n{HUNK}")
}

fn given(patch: impl AsRef<[u8]>) -> Fixture {
    let fork = Fixture::bootstrapped("", &[("a.txt", "one\ntwo\nthree\n"), ("b.txt", "stays\n")]);
    fork.write("../in.patch", patch);
    fork
}

#[test]
fn a_change_that_a_patch_names_and_lacks_needs_force() {
    let notices = [
        ("Only in b: new.txt\n", 1, "import-incomplete"),
        (
            "File a/x is a directory while file b/x is a regular file\n",
            1,
            "import-incomplete",
        ),
        ("Property changes on: a.txt\n", 1, "import-incomplete"),
        ("Index: empty\n==========\n", 1, "import-incomplete"),
        ("Binary file a.png has changed\n", 1, "import-unreadable"),
        (
            "Cannot display: file marked as a binary type.\n",
            1,
            "import-unreadable",
        ),
    ];
    for (notice, status, code) in notices {
        assert_eq!(
            given(edit() + notice).diagnostics(status, &IMPORT),
            [format!("{code} ../in.patch:8")],
            "{notice}"
        );
    }
    assert_eq!(
        given(format!("Only in b: new.txt\n{}", edit()))
            .diagnostics(0, &[&IMPORT[..], &["--force"]].concat()),
        ["import-incomplete ../in.patch:1"]
    );
    assert_eq!(
        given(format!("Only in the Nether: fire.\n\n{}", edit())).diagnostics(0, &IMPORT),
        [""; 0]
    );
}

#[test]
fn each_way_to_write_a_deletion_deletes() {
    for after in [
        "\t(nonexistent)",
        "\tThu Jan  1 00:00:00 1970",
        "  1969-12-31 19:00:00.000000000 -0500",
    ] {
        let fork = given(format!(
            "--- a//a.txt   Tue Nov 14 23:13:20 2023\n+++ b//a.txt{after}\n{GONE}"
        ));
        fork.ok(&IMPORT);
        assert_eq!(fork.names("fork"), ["b.txt"], "{after}");
    }
}

#[test]
fn list_tags_and_mercurials_headers_are_read() {
    let fork = given(format!(
        "Subject: [game-dev] [RFC PATCH v2 1/2] [caves] Shout\n\n{}",
        edit()
    ));
    fork.ok(&IMPORT);
    assert!(
        fork.text("patches/caves-shout/layer.toml")
            .contains("\"[caves] Shout\"")
    );

    let header = "# HG changeset patch\n# User Ann <ann@example.invalid>\n# Date 1700000000 -3600\n#      Tue Nov 14 23:13:20 2023 +0100\n# Parent  1\n";
    let fork = given(format!(
        "{header}Shout\n\ndiff -r 1 -r 2 a.txt\n{}{header}Again\n\n--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-stays\n+goes\n",
        edit()
    ));
    fork.ok(&IMPORT);
    let expected = "format = 1\nsummary = \"Again\"\nauthor = \"Ann <ann@example.invalid>\"\ndate = \"2023-11-14T23:13:20+01:00\"\n";
    assert_eq!(fork.text("patches/again/layer.toml"), expected);
}

#[test]
fn a_folder_may_hold_a_cover_letter_compressed_mail_and_strays() {
    let fork = given("");
    let mut compressed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all(edit().as_bytes()).unwrap();
    fork.write("../in/0000-cover.patch", "Subject: [PATCH v2 0/1] Cover\n\nInterdiff:\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-v1\n+v2\n");
    fork.write("../in/0001-shout.patch.gz", compressed.finish().unwrap());
    fork.write("../in/0002-later.txt", edit());
    fork.write("../in/0003-packed.patch.xz", b"\xfd7zXZ\0");
    let (import, stray) = (
        ["import", "mailbox", "../in"],
        "import-skipped ../in/0002-later.txt",
    );
    assert_eq!(
        fork.diagnostics(1, &import),
        [stray, "import-unreadable ../in/0003-packed.patch.xz"]
    );
    fork.remove("../in/0003-packed.patch.xz");
    assert_eq!(
        fork.diagnostics(0, &import),
        [stray, "import-skipped ../in/0000-cover.patch:1"]
    );
    assert_eq!(fork.text("fork/a.txt"), "one\nTWO\nthree\n");
}

#[test]
fn a_patch_that_is_already_applied_is_named() {
    let append = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,3 @@\n one\n two\n+three\n";
    assert_eq!(
        given(append).diagnostics(1, &IMPORT),
        ["import-already-applied ../in.patch:1"]
    );
    let fork = given(edit());
    fork.ok(&IMPORT);
    assert!(
        fork.diagnostics(1, &IMPORT)
            .contains(&"import-already-applied ../in.patch:1".to_owned())
    );
}

#[test]
fn gits_mail_comes_out_byte_for_byte() {
    let method = format!("void run()\n{}", numbered(30).replace('n', "\n  n"));
    for flags in [
        &["--no-stat", "-N", "--abbrev=9"][..],
        &["-v2", "--no-signature"],
    ] {
        let fork = Fixture::bootstrapped("", &[("a.c", &method), ("z.c", &numbered(3))]);
        let author = crate::pristine(&fork, "author");
        author.commit("Baseline");
        author.edit("a.c", "n20();", "twenty();");
        author.remove("z.c");
        author.commit("Make it Faster, with a subject that is too long for one line of a mail's header\n\nWhy.");
        author.write("new.c", "ours\n");
        if flags.len() == 3 {
            author.write("icon.bin", noise(1, 300));
        }
        author.commit("Add files");
        author.git(&[&["format-patch", "-2", "-o", "../in"], flags].concat());
        fork.ok(&["import", "mailbox", "../in"]);
        fork.ok(&["export", "mailbox", "../out"]);
        assert_eq!(fork.files("../out"), fork.files("../in"));
    }
}

#[test]
fn a_series_keeps_its_names_and_folders() {
    let fork = given("");
    fork.write("../in/series", "upstream/Shout.diff\n");
    fork.write("../in/upstream/Shout.diff", edit());
    fork.ok(&["import", "series", "../in"]);
    fork.ok(&["export", "series", "../out/series"]);
    assert_eq!(
        (fork.names("../out"), fork.text("../out/series")),
        (fork.names("../in"), fork.text("../in/series"))
    );
}

#[test]
fn the_headers_that_git_reads_are_read() {
    let (git, names) = ("diff --git a/a.txt b/a.txt\n", "--- a/a.txt\n+++ b/a.txt\n");
    let index = "index 1111111..2222222 100644\n";
    let headers = [
        format!("{git}\n{names}"),
        format!("{git}{index}\n\n{names}"),
        format!("{git}{names}{index}"),
        format!("{git}{index}"),
        format!("{git}--- a.txt\n+++ a.txt\n"),
    ];
    for header in headers {
        let fork = given(format!(
            "{header}@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n three\n"
        ));
        assert_eq!(fork.diagnostics(0, &IMPORT), [""; 0], "{header}");
        assert_eq!(fork.text("fork/a.txt"), "one\nTWO\nthree\n");

        let misfit = given(format!("{header}@@ -1,3 +1,3 @@\n one\n-2\n+TWO\n three\n"));
        let line = header.lines().count() + 3;
        assert_eq!(
            misfit.diagnostics(1, &IMPORT),
            [format!("hunk-mismatch ../in.patch:{line}")]
        );
    }
}

#[test]
fn names_below_a_blank_line_may_start_another_diff() {
    let fork = given(format!(
        "diff --git a/empty b/empty\nnew file mode 100644\n\n{}",
        edit()
    ));
    fork.ok(&IMPORT);
    assert_eq!(
        [fork.text("fork/empty"), fork.text("fork/a.txt")],
        ["", "one\nTWO\nthree\n"]
    );
}

#[test]
fn surplus_context_has_to_match_and_a_surplus_change_is_refused() {
    let short = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+TWO\n";
    let cases = [
        (" three\n\n", &[][..]),
        (" four\n", &["hunk-mismatch ../in.patch:7"]),
        (" three\n+four\n", &["patch-wrong-count ../in.patch:7"]),
    ];
    for (surplus, errors) in cases {
        let status = i32::from(!errors.is_empty());
        assert_eq!(
            given(format!("{short}{surplus}")).diagnostics(status, &IMPORT),
            errors
        );
    }
}

#[test]
fn a_name_without_the_prefix_of_its_git_line_holds_for_p0_too() {
    let fork = given("diff --git a/n.c b/n.c\n--- /dev/null\n+++ n.c\n@@ -0,0 +1 @@\n+new\n");
    fork.ok(&[&IMPORT[..], &["-p0"]].concat());
    assert!(fork.has("fork/n.c"));
}
