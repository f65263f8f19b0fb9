//! BOMs, line ends and encodings of the files that are patched.

use crate::changes;
use crate::common::{BOM, Fixture, crlf, numbered, utf16};

#[test]
fn the_tree_keeps_its_style_and_the_patch_has_none() {
    let mixed = format!("{BOM}{}{}", crlf("a\nb\n"), "c\nd");
    let fork = Fixture::bootstrapped(
        "",
        &[("mixed", mixed.into_bytes()), ("wide", utf16("a\r\nb\r\n"))],
    );
    fork.write("fork/mixed", format!("{BOM}A\r\nmore\r\nb\r\nC\nd"));
    fork.write("fork/wide", utf16("a\r\n🌋\r\n"));
    fork.round_trip(&[]);
    assert_eq!(changes(&fork, "patches/mixed.patch"), "-a|+A|+more|-c|+C");
    assert_eq!(changes(&fork, "patches/wide.patch"), "-b|+🌋");
    assert!(
        fork.files("patches")
            .values()
            .all(|patch| !patch.contains(['\r', '\u{feff}']))
    );
}

#[test]
fn saving_in_another_style_is_no_edit_of_a_baseline_file() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a", format!("{BOM}{}", crlf(&numbered(9)))),
            ("b", numbered(9)),
        ],
    );
    fork.write("fork/a", numbered(9).replace("n5", "x"));
    fork.write("fork/b", utf16(&crlf(&numbered(9))));
    assert_eq!(
        fork.json(0, &["status"])["edits"],
        serde_json::json!([{ "path": "a", "kind": "modified" }])
    );
    fork.ok(&["extract-patches"]);
    assert_eq!(fork.json(0, &["status"])["edits"], serde_json::json!([]));
    fork.fresh(&[]);
    assert_eq!(
        fork.text("fork/a"),
        format!("{BOM}{}", crlf(&numbered(9).replace("n5", "x")))
    );
    assert_eq!(fork.names("patches"), ["a.patch"]);
}

#[test]
fn it_is_an_edit_of_an_added_or_exact_file() {
    let fork = Fixture::bootstrapped("[text]\nexact = [\"*.bat\"]", &[("run.bat", "a\nb\n")]);
    fork.write("fork/ours", "a\nb\n");
    fork.round_trip(&[]);
    fork.write("fork/ours", format!("{BOM}a\r\nb\n"));
    fork.write("fork/run.bat", format!("{BOM}a\r\nb\n"));
    assert!(
        fork.round_trip(&[])
            .stdout
            .contains("ours  byte order mark or line ends")
    );
    assert!(
        fork.text("patches/run.bat.patch")
            .ends_with(&format!("-a\n+{BOM}a\r\n b\n"))
    );
}

#[test]
fn a_copy_that_cannot_keep_its_line_ends_says_so() {
    let fork = Fixture::bootstrapped("", &[("a.sh", crlf(&numbered(20)))]);
    fork.write("fork/b.sh", numbered(20));
    assert_eq!(
        fork.diagnostics(0, &["extract-patches"]),
        ["style-not-kept fork/b.sh"]
    );
}

#[test]
fn a_declared_encoding_gives_utf8_patches() {
    let settings = "[text]\nencodings = { \"*\" = \"shift_jis\", \"west/**\" = \"windows-1252\" }";
    let fork = Fixture::bootstrapped(
        settings,
        &[("west/a", &b"\xf6\n"[..]), ("b", b"\x93\xfa\n")],
    );
    fork.write("fork/west/a", b"\x80\n");
    fork.write("fork/b", b"\x96\x7b\n");
    fork.round_trip(&[]);
    assert_eq!(
        [
            changes(&fork, "patches/west/a.patch"),
            changes(&fork, "patches/b.patch")
        ],
        ["-ö|+€", "-日|+本"]
    );

    fork.edit("patches/west/a.patch", "€", "日");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["unencodable fork/west/a:1"]
    );
}

#[test]
fn a_checkout_converted_by_windows_needs_no_new_lock_or_patches() {
    let fork = crate::simple("");
    fork.edit("fork/a.rs", "n5", "x");
    fork.ok(&["extract-patches"]);
    let tree = fork.text("fork/a.rs");
    for name in ["baseline/a.rs", "patches/a.rs.patch", "patcher.lock"] {
        fork.write(name, format!("{BOM}{}", crlf(&fork.text(name))));
    }
    fork.write("patcher.toml", utf16(&crlf(&fork.text("patcher.toml"))));
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/a.rs"), format!("{BOM}{}", crlf(&tree)));
    fork.ok(&["extract-patches", "--check"]);
}

#[test]
fn drop_whitespace_undoes_bare_reindents_only() {
    let fork = Fixture::bootstrapped("", &[("a.py", "a\n\nb\nkept\nc\n")]);
    fork.write("fork/a.py", "\ta\n\n\tb\nkept\nif x:\n  c\n");
    fork.ok(&["extract-patches", "--drop-whitespace"]);
    assert_eq!(fork.text("fork/a.py"), "a\n\nb\nkept\nif x:\n  c\n");
    assert_eq!(changes(&fork, "patches/a.py.patch"), "-c|+if x:|+  c");
}
