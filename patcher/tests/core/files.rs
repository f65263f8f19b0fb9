//! Files that are added, deleted, moved, binary, linked or oddly named.

use crate::common::{Fixture, MARKERS, crlf, numbered, output_of};
use crate::{changes, simple};

#[test]
fn a_written_patch_is_in_gits_format_and_git_applies_it() {
    let fork = Fixture::bootstrapped("", &[("my src/a.rs", "a\n\nb\nc\n")]);
    fork.edit("fork/my src/a.rs", "b", "B");
    fork.round_trip(&[]);
    let expected = "diff --git a/my src/a.rs b/my src/a.rs\n--- a/my src/a.rs\t\n+++ b/my src/a.rs\t\n@@ -1,4 +1,4 @@\n a\n\n-b\n+B\n c\n";
    assert_eq!(fork.text("patches/my src/a.rs.patch"), expected);
    let applied = output_of(
        fork.tool("git")
            .current_dir(fork.path("baseline"))
            .args(["apply", "../patches/my src/a.rs.patch"]),
    );
    assert_eq!(
        fork.files("baseline"),
        fork.files("fork"),
        "{}",
        applied.stderr
    );
}

#[test]
fn the_diff_settings_shape_the_hunks() {
    let fork = simple("[diff]\ncontext = 1\nnew_offsets = false");
    fork.edit("fork/a.rs", "n5();", "x();\ny();");
    fork.round_trip(&[]);
    assert!(
        fork.text("patches/a.rs.patch")
            .ends_with("@@ -4,3 +_,4 @@\n n4();\n-n5();\n+x();\n+y();\n n6();\n")
    );
}

#[test]
fn added_files_are_whole_and_a_deletion_holds_no_text() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("gone.rs", "vanilla\n"),
            ("emptied.rs", "x\n"),
            ("icon.png", "\0one"),
        ],
    );
    fork.remove("fork/gone.rs");
    fork.write("fork/emptied.rs", "");
    fork.write("fork/icon.png", "\0two");
    fork.write("fork/deep/new.rs", "\u{feff}ours\r\n");
    fork.write("fork/deep/empty", "");
    fork.round_trip(&[]);
    assert_eq!(
        fork.names("patches"),
        [
            "deep/empty",
            "deep/new.rs",
            "emptied.rs.patch",
            "gone.rs.patch",
            "icon.png"
        ]
    );
    assert_eq!(
        fork.text("patches/gone.rs.patch"),
        "diff --git a/gone.rs b/gone.rs\ndeleted file mode 100644\n"
    );
}

#[test]
fn taking_every_edit_back_empties_the_layer() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a.rs", numbered(30)),
            ("b.rs", "b\n".into()),
            ("c.bin", "\0c".into()),
            ("d/e.rs", "e\n".into()),
        ],
    );
    fork.edit("fork/a.rs", "n5", "x");
    fork.remove("fork/b.rs");
    fork.write("fork/c.bin", "text now\n");
    std::fs::rename(fork.path("fork/d"), fork.path("fork/moved")).unwrap();
    fork.write("fork/new.rs", "new\n");
    fork.round_trip(&[]);
    fork.remove("fork");
    crate::common::copy_folder(&fork.path("baseline"), &fork.path("fork"));
    fork.round_trip(&[]);
    assert_eq!(fork.path("patches").read_dir().unwrap().count(), 0);
}

#[test]
fn moves_and_copies_are_stored_against_the_baseline() {
    let other = numbered(20).replace('n', "m");
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a.rs", numbered(20)),
            ("b.rs", other.clone()),
            ("tiny", "t\n".into()),
            ("c.bin", "\0c".into()),
        ],
    );
    fork.remove("fork/a.rs");
    fork.write("fork/to/a.rs", numbered(20).replace("n2(", "x("));
    fork.write("fork/copy.rs", other.replace("m2(", "y("));
    fork.edit("fork/b.rs", "m18", "z");
    for name in ["tiny", "c.bin"] {
        std::fs::rename(
            fork.path("fork").join(name),
            fork.path("fork/to").join(name),
        )
        .unwrap();
    }
    fork.round_trip(&[]);
    assert_eq!(
        fork.names("patches"),
        [
            "b.rs.patch",
            "copy.rs.patch",
            "to/a.rs.patch",
            "to/c.bin.patch",
            "to/tiny.patch"
        ]
    );
    assert!(
        fork.text("patches/to/a.rs.patch")
            .contains("rename from a.rs\nrename to to/a.rs\n")
    );
    assert!(
        fork.text("patches/copy.rs.patch")
            .contains("copy from b.rs\n")
    );
    assert_eq!(changes(&fork, "patches/copy.rs.patch"), "-m2();|+y();");

    // A new file may take the place of one that moved, and a copy may stop resembling its source.
    fork.write("fork/a.rs", "another\n");
    fork.write("fork/copy.rs", "all ours\n");
    fork.round_trip(&[]);
    assert_eq!(
        (fork.text("patches/a.rs"), fork.text("patches/copy.rs")),
        ("another\n".into(), "all ours\n".into())
    );
}

#[test]
fn a_file_can_be_moved_over_one_that_the_layer_deleted() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("a.rs", numbered(20)),
            ("b.rs", numbered(20).replace('n', "m")),
        ],
    );
    fork.remove("fork/a.rs");
    fork.round_trip(&[]);
    std::fs::rename(fork.path("fork/b.rs"), fork.path("fork/a.rs")).unwrap();
    fork.round_trip(&[]);
}

#[test]
fn a_file_added_where_one_moved_away_does_not_shadow_it_once_that_is_deleted() {
    let fork = crate::simple("");
    std::fs::rename(fork.path("fork/a.rs"), fork.path("fork/moved.rs")).unwrap();
    fork.round_trip(&[]);
    fork.write("fork/a.rs", "ours();\n");
    fork.round_trip(&[]);
    fork.remove("fork/moved.rs");
    fork.round_trip(&[]);
    assert_eq!(fork.diagnostics(0, &["verify", "--no-build"]), [""; 0]);
}

#[test]
fn files_and_folders_can_swap_places() {
    let fork = Fixture::bootstrapped("", &[("file", "a\n"), ("folder/inner/x", "b\n")]);
    let pristine = fork.copy();
    fork.remove("fork/file");
    fork.remove("fork/folder");
    fork.write("fork/file/part", "c\n");
    fork.write("fork/folder", "d\n");
    fork.round_trip(&[]);
    crate::common::copy_folder(&fork.path("patches"), &pristine.path("patches"));
    pristine.ok(&["bootstrap"]);
    assert_eq!(pristine.files("fork"), fork.files("fork"));
}

#[test]
fn reserved_names_are_added_by_patches_byte_for_byte() {
    let fork = Fixture::bootstrapped("", &[("x.patch", "old\n"), ("größe/-洞 窟.rs", "old\n")]);
    for name in [
        "docs/fix.patch",
        "layer.toml",
        "sub/.gitignore",
        ".gitattributes",
    ] {
        fork.write(
            &format!("fork/{name}"),
            format!("\u{feff}{}{name}", crlf("-- \n\n@@ -1 +1 @@\n")),
        );
    }
    fork.write("fork/empty.patch", "");
    fork.write("fork/x.patch", "\0binary now");
    fork.write("fork/größe/-洞 窟.rs", "new\n");
    fork.round_trip(&[]);
    assert!(
        fork.names("patches")
            .iter()
            .all(|name| name.ends_with(".patch"))
    );
    assert!(
        fork.text("patches/layer.toml.patch")
            .contains("--- /dev/null")
    );
}

#[test]
fn a_large_binary_is_replaced_and_moved() {
    let large = |byte: u8| [vec![byte; 3 << 20], vec![0]].concat();
    let fork = Fixture::bootstrapped("", &[("a.bin", large(b'a')), ("b.bin", large(b'b'))]);
    fork.write("fork/a.bin", large(b'c'));
    std::fs::rename(fork.path("fork/b.bin"), fork.path("fork/c.bin")).unwrap();
    fork.round_trip(&[]);
    assert_eq!(fork.names("patches"), ["a.bin", "c.bin.patch"]);
    assert!(fork.path(".patcher/pack").metadata().unwrap().len() < 1 << 20);
}

#[test]
fn what_the_ignore_setting_covers_is_never_copied_extracted_or_removed() {
    let fork = Fixture::bootstrapped(
        "ignore = [\"out/\"]",
        &[
            (".gitignore", "*.log\n"),
            ("out/old", "x"),
            (".git/HEAD", "x"),
        ],
    );
    assert_eq!(fork.names("fork"), [".gitignore"]);
    fork.write("fork/out/built", "x");
    fork.write("fork/kept.gen", "x");
    fork.ok(&["extract-patches"]);
    fork.ok(&["bootstrap", "--force"]);
    assert_eq!(
        (fork.names("patches"), fork.has("fork/out/built")),
        (vec!["kept.gen".to_owned()], true)
    );
}

#[test]
fn a_whole_file_that_shadows_the_baseline_becomes_a_patch_once_edited_unless_public() {
    for (public, stored) in [("", "a.rs.patch"), ("public = true\n", "a.rs")] {
        let fork = Fixture::new(MARKERS, &[("a.rs", numbered(30))]);
        fork.write("patcher.toml", fork.text("patcher.toml") + public);
        fork.write("patches/a.rs", numbered(30));
        fork.ok(&["bootstrap"]);
        fork.edit("fork/a.rs", "n5();", "x(); // Tag: why");
        fork.round_trip(&[]);
        assert_eq!(fork.names("patches"), [stored]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_other_systems_cannot_hold_are_warned_of() {
    let fork = simple("");
    for name in ["A.rs", "aux.rs", "what?"] {
        fork.write(&format!("fork/{name}"), name);
    }
    let expected = ["a.rs", "aux.rs", "what?"].map(|name| format!("unportable-name fork/{name}"));
    assert_eq!(fork.diagnostics(0, &["extract-patches"]), expected);
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn chmod(fork: &Fixture, name: &str, mode: u32) {
        fs::set_permissions(fork.path(name), Permissions::from_mode(mode)).unwrap();
    }

    fn runs(fork: &Fixture, name: &str) -> bool {
        fork.path(name).metadata().unwrap().permissions().mode() & 0o100 != 0
    }

    #[test]
    fn run_bits_are_kept_set_and_cleared() {
        let fork = Fixture::new("", &[("kept", "a\n"), ("set", "\0b"), ("cleared", "c\n")]);
        chmod(&fork, "baseline/kept", 0o555);
        chmod(&fork, "baseline/cleared", 0o755);
        fork.ok(&["bootstrap"]);
        fork.write("fork/added", "d\n");
        for (name, mode) in [
            ("fork/set", 0o755),
            ("fork/added", 0o755),
            ("fork/cleared", 0o444),
        ] {
            chmod(&fork, name, mode);
        }
        fork.round_trip(&[]);
        assert_eq!(
            ["kept", "set", "added", "cleared"].map(|name| runs(&fork, &format!("fork/{name}"))),
            [true, true, true, false]
        );
        assert_eq!(
            fork.text("patches/set.patch"),
            "diff --git a/set b/set\nold mode 100644\nnew mode 100755\n"
        );
        assert!(
            !fork
                .path("fork/kept")
                .metadata()
                .unwrap()
                .permissions()
                .readonly()
        );
    }

    #[test]
    fn a_file_system_that_shows_everything_as_running_makes_no_edit() {
        let fork = simple("");
        for name in [".patcher/lock", "fork/a.rs"] {
            chmod(&fork, name, 0o777);
        }
        fork.edit("fork/a.rs", "n5", "x");
        fork.ok(&["extract-patches"]);
        assert!(!fork.text("patches/a.rs.patch").contains("mode"));
    }

    #[test]
    fn links_are_copied_and_never_followed() {
        let fork = Fixture::new("", &[("a.rs", "a\n")]);
        fork.write("outside/secret", "x\n");
        symlink("../outside", fork.path("baseline/door")).unwrap();
        symlink("nowhere", fork.path("baseline/changed")).unwrap();
        fork.ok(&["bootstrap"]);
        fork.remove("fork/changed");
        for (target, name) in [
            ("a.rs", "fork/changed"),
            ("/absolute", "fork/added"),
            ("a.rs", "fork/link.patch"),
        ] {
            symlink(target, fork.path(name)).unwrap();
        }
        fork.round_trip(&[]);
        let targets = ["door", "changed", "added", "link.patch"]
            .map(|name| fs::read_link(fork.path("fork").join(name)).unwrap());
        assert_eq!(
            targets.map(|target| target.display().to_string()),
            ["../outside", "a.rs", "/absolute", "a.rs"]
        );

        fork.write("patches/door/planted", "x\n");
        assert_eq!(
            fork.diagnostics(1, &["bootstrap"]),
            ["file-and-folder fork/door"]
        );
        assert_eq!(fork.names("outside"), ["secret"]);
    }

    #[test]
    fn a_new_tree_is_not_written_through_one_of_its_own_links() {
        let fork = Fixture::new("", &[("a.rs", "a\n")]);
        fork.write("outside/secret", "x\n");
        // With one thread the layers' files come before the baseline's.
        fork.write("baseline/door/planted", "x\n");
        fork.write("patches/harmless", "x\n");
        symlink(fork.path("outside"), fork.path("patches/door")).unwrap();
        let output =
            crate::common::output_of(fork.command(&["bootstrap"]).env("RAYON_NUM_THREADS", "1"));
        assert!(
            output.status == 1 && output.stderr.contains("file-and-folder"),
            "{output:?}"
        );
        assert_eq!(
            (fork.names("outside"), fork.has("fork")),
            (vec!["secret".to_owned()], false)
        );
    }

    #[test]
    fn an_ignored_link_is_no_way_out_of_the_tree() {
        let fork = simple("ignore = [\"door\", \"!door/\"]");
        fork.write("outside/secret", "x\n");
        symlink("../outside", fork.path("fork/door")).unwrap();
        fork.write("patches/door/planted", "x\n");
        fork.write("patches/harmless", "x\n");
        assert_eq!(
            fork.diagnostics(1, &["bootstrap"]),
            ["path-in-the-way fork/door"]
        );
        assert_eq!(
            (fork.names("outside"), fork.names("fork")),
            (vec!["secret".to_owned()], vec!["a.rs".to_owned()])
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_refused_unless_ignored() {
    use std::os::unix::ffi::OsStrExt;
    let fork = simple("ignore = [\"*.tmp\"]");
    let create = |name: &[u8]| {
        std::fs::write(
            fork.path("fork").join(std::ffi::OsStr::from_bytes(name)),
            "x",
        )
        .unwrap()
    };
    create(b"\xff.tmp");
    fork.ok(&["extract-patches"]);
    create(b"\xff.rs");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["bad-file-name fork/\u{fffd}.rs"]
    );
}

#[test]
fn vanilla_text_that_cannot_be_stored_as_a_copy_is_refused() {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(20)), ("b.bin", "\0".into())]);
    fork.write("fork/b.bin", numbered(20));
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["unstorable fork/b.bin"]
    );
}
