//! Rebases that need no help.

use crate::common::{BOM, Fixture, MARKERS, crlf, numbered, utf16};
use crate::{CONTINUE, ONTO, assert_settled, layered, patched, with};

#[test]
fn a_new_neighbour_bom_and_line_ends_are_no_conflict() {
    let (before, after) = (
        with(&[(19, "theirs")]),
        with(&[(19, "theirs"), (20, "ours")]),
    );
    let styles: [fn(&str) -> Vec<u8>; 2] =
        [|text| format!("{BOM}{}", crlf(text)).into_bytes(), utf16];
    for style in styles {
        let fork = patched();
        fork.write("../next/a.rs", style(&before));
        fork.ok(&ONTO);
        assert_eq!(fork.read("fork/a.rs"), style(&after));
        assert_eq!(fork.files("baseline"), fork.files("../next"));
        assert_settled(&fork);
    }
}

#[test]
fn a_moved_and_edited_file_takes_its_patch_and_description_along() {
    let fork = patched();
    fork.write(
        "patches/a.rs.patch",
        format!("Why we do this.\n\n{}", fork.text("patches/a.rs.patch")),
    );
    fork.write("../next/moved/z.rs", with(&[(2, "theirs")]));
    assert_eq!(fork.json(0, &ONTO)["moved"]["a.rs"], "moved/z.rs");
    assert_eq!(fork.names("patches"), ["moved/z.rs.patch"]);
    assert!(
        fork.text("patches/moved/z.rs.patch")
            .starts_with("Why we do this.\n\ndiff --git a/moved/z.rs")
    );
    assert_eq!(
        fork.text("fork/moved/z.rs"),
        with(&[(2, "theirs"), (20, "ours")])
    );
    assert_settled(&fork);
}

#[test]
fn our_renames_and_copies_follow_their_source() {
    let fork = patched();
    fork.remove("fork/a.rs");
    fork.write("fork/renamed.rs", with(&[(20, "ours")]));
    fork.ok(&["extract-patches"]);
    fork.write("fork/copy.rs", with(&[(30, "copied")]));
    fork.ok(&["extract-patches"]);
    fork.write("../next/moved/a.rs", with(&[(2, "theirs")]));
    fork.ok(&ONTO);
    assert_eq!(fork.names("fork"), ["b.rs", "copy.rs", "renamed.rs"]);
    assert_eq!(
        fork.text("fork/renamed.rs"),
        with(&[(2, "theirs"), (20, "ours")])
    );
    assert_eq!(
        fork.text("fork/copy.rs"),
        with(&[(2, "theirs"), (30, "copied")])
    );
    assert!(
        fork.text("patches/copy.rs.patch")
            .contains("copy from moved/a.rs")
    );
    assert_settled(&fork);
}

#[test]
fn what_upstream_took_is_dropped() {
    let fork = patched();
    fork.write("fork/new.rs", "new\n");
    fork.write("fork/new.bin", "\0new");
    fork.remove("fork/b.rs");
    fork.ok(&["extract-patches"]);
    fork.ok(&[
        "rebase",
        "--onto",
        fork.copy().path("fork").to_str().unwrap(),
    ]);
    assert_eq!(fork.names("patches"), [""; 0]);
    assert_settled(&fork);
}

#[cfg(unix)]
#[test]
fn run_bits_merge_and_a_replaced_binary_follows_a_move() {
    use std::os::unix::fs::PermissionsExt;
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("ours.sh", "a\n"),
            ("both.sh", "b\n"),
            ("logo.bin", "\0old"),
        ],
    );
    fork.write("fork/logo.bin", "\0ours");
    for (name, content) in [
        ("ours.sh", "theirs\n"),
        ("both.sh", "b\n"),
        ("art/logo.bin", "\0old"),
    ] {
        fork.write(&format!("../next/{name}"), content);
    }
    for name in ["fork/ours.sh", "fork/both.sh", "../next/both.sh"] {
        std::fs::set_permissions(fork.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    fork.ok(&["extract-patches"]);
    fork.ok(&ONTO);
    assert_eq!(fork.names("patches"), ["art/logo.bin", "ours.sh.patch"]);
    assert_eq!(
        (fork.text("fork/ours.sh"), fork.text("fork/art/logo.bin")),
        ("theirs\n".into(), "\0ours".into())
    );
    assert_ne!(
        fork.path("fork/ours.sh")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100,
        0
    );
}

#[test]
fn layers_stay_apart_and_edits_stop_it() {
    let fork = layered(&with(&[(10, "low")]), &with(&[(10, "low"), (12, "high")]));
    fork.write("../next/a.rs", with(&[(11, "theirs")]));
    fork.edit("fork/a.rs", "n30();", "mine");
    let before = fork.everything();
    assert_eq!(fork.diagnostics(1, &ONTO), ["rebase-not-ready"]);
    assert_eq!(fork.everything(), before);
    fork.edit("fork/a.rs", "mine", "n30();");
    fork.ok(&ONTO);
    fork.fresh(&["--upto", "low"]);
    assert_eq!(fork.text("fork/a.rs"), with(&[(10, "low"), (11, "theirs")]));
}

#[test]
fn a_folder_overwritten_in_place_is_merged_from_the_state_or_from_git() {
    for (keeps_state, is_committed) in [(true, false), (false, true), (false, false)] {
        let fork = patched();
        if is_committed {
            fork.commit("Start");
        }
        fork.write("baseline/a.rs", with(&[(19, "theirs")]));
        fork.write("baseline/b.rs", "theirs\n");
        if is_committed {
            fork.commit("Update");
        }
        if !keeps_state {
            fork.remove(".patcher");
            fork.remove("fork");
        }
        if !keeps_state && !is_committed {
            assert_eq!(
                fork.diagnostics(1, &["rebase"]),
                ["old-baseline-lost patcher.lock"]
            );
            continue;
        }
        fork.ok(&["rebase"]);
        assert_eq!(
            fork.text("fork/a.rs"),
            with(&[(19, "theirs"), (20, "ours")])
        );
        assert_settled(&fork);
        assert!(fork.ok(&["rebase"]).stdout.contains("already"));
    }
}

#[test]
fn name_chooses_among_mounted_baselines() {
    let api = "[[baseline]]\nname = \"api\"\npath = \"api\"\nmount = \"Api\"";
    let fork = Fixture::new(api, &[("game.rs", "game\n")]);
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml") + "name = \"game\"\n",
    );
    fork.write("api/a.rs", numbered(40));
    fork.ok(&["bootstrap"]);
    fork.write("fork/Api/a.rs", with(&[(20, "ours")]));
    fork.ok(&["extract-patches"]);
    fork.write("../next/a.rs", with(&[(2, "theirs")]));
    assert_eq!(fork.diagnostics(2, &ONTO), ["usage"]);
    fork.ok(&[&ONTO[..], &["--name", "api"]].concat());
    assert_eq!(fork.files("api"), fork.files("../next"));
    assert_eq!(
        fork.text("fork/Api/a.rs"),
        with(&[(2, "theirs"), (20, "ours")])
    );
    assert_settled(&fork);
}

#[test]
fn a_target_that_cannot_be_a_release_is_refused() {
    let fork = patched();
    fork.beside("empty");
    for onto in ["../nowhere", "../empty", "fork", "."] {
        assert_eq!(
            fork.diagnostics(2, &["rebase", "--onto", onto]),
            ["usage"],
            "{onto}"
        );
    }
    assert_eq!(fork.diagnostics(2, &CONTINUE), ["usage"]);
}

#[test]
fn excused_changes_stay_excused_after_a_move() {
    let fork = patched();
    fork.write(
        "patcher.toml",
        format!("{}{MARKERS}level = \"new\"\n", fork.text("patcher.toml")),
    );
    fork.ok(&["lock"]);
    fork.write("../next/z.rs", with(&[(19, "theirs")]));
    fork.ok(&ONTO);
    assert_settled(&fork);
}

#[test]
fn disabled_mods_are_rewritten_or_left_with_a_warning() {
    let fork = patched();
    for (name, line) in [("fits", 5), ("clashes", 30)] {
        fork.write(
            &format!("mods/{name}/mod.toml"),
            format!("name = \"{name}\"\nversion = \"1.0.0\"\nenabled = false\n"),
        );
        fork.ok(&["bootstrap", "--with", name]);
        fork.edit("fork/a.rs", &format!("n{line}();"), name);
        fork.ok(&["extract-patches", "--layer", name]);
    }
    fork.ok(&["bootstrap"]);
    let unfit = fork.files("mods/clashes");
    fork.write("../next/a.rs", with(&[(4, "theirs"), (30, "theirs too")]));
    assert_eq!(
        fork.diagnostics(0, &ONTO),
        ["mod-unfit mods/clashes/patches/a.rs.patch"]
    );
    assert_eq!(fork.files("mods/clashes"), unfit);
    fork.fresh(&["--with", "fits"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        with(&[(4, "theirs"), (5, "fits"), (20, "ours"), (30, "theirs too")])
    );
}

#[test]
fn the_old_text_is_found_although_its_folder_was_overwritten_and_the_tree_deleted() {
    let fork = patched();
    fork.remove("fork");
    fork.write("baseline/a.rs", with(&[(19, "theirs")]));
    fork.ok(&["rebase"]);
    assert_eq!(
        fork.text("fork/a.rs"),
        with(&[(19, "theirs"), (20, "ours")])
    );
}
