use crate::common::{Fixture, MARKERS, crlf, numbered, utf16};
use crate::{patched, places, report, status_of, verify};

#[test]
fn the_patches_are_judged_and_nothing_of_the_users_changes() {
    let fork = patched(MARKERS);
    fork.edit("fork/a.rs", "n9();", "unmarked();");
    fork.remove("patcher.lock");
    let ours = || {
        fork.files(".")
            .into_iter()
            .filter(|(name, _)| !name.starts_with(".patcher/"))
            .collect::<Vec<_>>()
    };
    let before = ours();
    assert!(
        verify(&fork, 0, &["--strict"])
            .stdout
            .ends_with("\nVerified.\n")
    );
    assert_eq!(ours(), before);

    fork.edit("patches/a.rs.patch", " // Tag: why", "");
    let found = report(&fork, 1, &[]);
    assert_eq!(places(&found), ["marker-missing fork/a.rs:5"]);
    assert_eq!(
        [status_of(&found, "apply"), status_of(&found, "markers")],
        ["passed", "failed"]
    );
}

#[test]
fn a_changed_baseline_is_refused() {
    let fork = patched("");
    fork.edit("baseline/a.rs", "n30();", "upstream();");
    assert_eq!(
        places(&report(&fork, 1, &[])),
        ["baseline-changed patcher.lock"]
    );
}

#[test]
fn vanilla_source_in_a_layer_is_a_leak_unless_the_baseline_is_public() {
    for (name, content) in [
        ("a.rs", "short();\n".into()),
        ("copy/b.rs", utf16(&numbered(25))),
    ] {
        let fork = Fixture::bootstrapped("", &[("a.rs", numbered(40))]);
        fork.write(&format!("patches/{name}"), content);
        assert_eq!(
            places(&report(&fork, 1, &[])),
            [format!("vanilla-leak patches/{name}")]
        );
        fork.write(
            "patcher.toml",
            fork.text("patcher.toml") + "public = true\n",
        );
        verify(&fork, 0, &["--strict"]);
    }
}

#[test]
fn what_extract_writes_is_no_leak() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a.rs", numbered(40)),
            ("b.rs", "small();\n".into()),
            ("c.bin", "\0a".into()),
        ],
    );
    fork.write("fork/moved.rs", numbered(40));
    fork.write("fork/copy.rs", numbered(30));
    fork.write("fork/c.bin", "\0b");
    fork.write("fork/tiny.rs", "small();\n");
    fork.remove("fork/a.rs");
    fork.remove("fork/b.rs");
    fork.ok(&["extract-patches"]);
    fork.write("fork/a.rs", "fresh();\n");
    fork.ok(&["extract-patches"]);
    assert_eq!(places(&report(&fork, 0, &["--strict"])), [""; 0]);
}

#[test]
fn whitespace_and_shifted_hunks_fail_only_when_strict() {
    let fork = patched("");
    fork.edit("patches/a.rs.patch", "why\n", "why \t\n");
    fork.edit("patches/a.rs.patch", "-2,7 +2,7", "-4,7 +4,7");
    fork.write(
        "patches/a.rs.patch",
        utf16(&crlf(&fork.text("patches/a.rs.patch"))),
    );
    fork.write("patches/clean.rs", "a();\r\n");
    fork.write("patches/new.rs", "a();\r\nb(); \r\n");
    let expected = [
        "hunk-shifted patches/a.rs.patch:4",
        "trailing-whitespace patches/a.rs.patch:9",
        "trailing-whitespace patches/new.rs:2",
    ];
    let (lenient, strict) = (report(&fork, 0, &[]), report(&fork, 1, &["--strict"]));
    assert_eq!([places(&lenient), places(&strict)], [expected; 2]);
    assert_eq!(
        [
            status_of(&lenient, "extract"),
            status_of(&strict, "extract")
        ],
        ["warned", "failed"]
    );
}

#[test]
fn a_disabled_mods_patches_are_checked_too() {
    let fork = patched("");
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.write(
        "mods/extra/patches/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -20 +20 @@\n-gone();\n+ours();\n",
    );
    assert_eq!(
        places(&report(&fork, 1, &[])),
        ["hunk-mismatch mods/extra/patches/a.rs.patch:4"]
    );
}

#[test]
fn it_fails_while_a_rebase_has_changes_parked() {
    let fork = patched("");
    fork.write("release/a.rs", numbered(40).replace("n5();", "theirs();"));
    fork.exits(1, &["rebase", "--onto", "release"]);
    fork.ok(&["rebase", "--park"]);
    let found = places(&report(&fork, 1, &[]));
    assert!(
        found.len() == 1 && found[0].starts_with("parked-changes rebase-parked/"),
        "{found:?}"
    );
    fork.remove("rebase-parked");
    verify(&fork, 0, &[]);
}

#[test]
fn a_bad_smoke_setting_names_its_line() {
    for smoke in [
        "run = [], ready = \"a\"",
        "run = [\"a\"], ready = \"\"",
        "run = [\"a\"], ready = \"a\", timeout = -1",
        "run = [\"a\"]",
    ] {
        let fork = Fixture::new(&format!("[checks]\nsmoke = {{ {smoke} }}"), &[("a.rs", "")]);
        assert_eq!(
            places(&report(&fork, 2, &[])),
            ["bad-setting patcher.toml:3"],
            "{smoke}"
        );
    }
}
