//! `mod pack` and `mod add`.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::common::{Fixture, output_of};
use crate::{changed, declare, fork, replacing};

/// A fork with the mod `tin`, which has a bit of everything.
fn author() -> Fixture {
    let fork = fork();
    replacing(&fork, "tin", 4, "");
    fork.write("mods/tin/Cargo.toml", "[package]\nname = \"tin\"\n");
    fork.write("mods/tin/src/lib.rs", "// tin\r\n");
    fork.write("mods/tin/data/tin.png", b"\x89PNG\0");
    fork
}

fn path_in(fork: &Fixture, name: &str) -> String {
    fork.path(name).to_str().unwrap().to_owned()
}

fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_archive_depends_on_the_mods_files_alone() {
    let (first, second) = (author(), author());
    for junk in ["target/debug/tin.rlib", "Cargo.lock", ".git/HEAD"] {
        second.write(&format!("mods/tin/{junk}"), "junk");
    }
    let touched = std::fs::File::options()
        .write(true)
        .open(second.path("mods/tin/src/lib.rs"))
        .unwrap();
    touched.set_modified(std::time::UNIX_EPOCH).unwrap();
    first.ok(&["mod", "pack", "tin"]);
    second.ok(&["mod", "pack", "tin", "--output", "other.zip"]);
    assert_eq!(first.read("tin-1.2.0.zip"), second.read("other.zip"));

    let mut archive = zip::ZipArchive::new(Cursor::new(first.read("tin-1.2.0.zip"))).unwrap();
    assert_eq!(archive.len(), 5);
    assert_eq!(
        archive
            .by_name("tin/mod.toml")
            .unwrap()
            .last_modified()
            .unwrap()
            .year(),
        1980
    );
    assert_eq!(
        first.diagnostics(2, &["-C", "mods/tin", "mod", "pack", "tin"]),
        ["usage"]
    );
}

#[test]
fn a_mod_arrives_whole_from_an_archive_a_folder_or_git() {
    let author = author();
    author.ok(&["mod", "pack", "tin"]);
    let repository = author.beside("tin.git");
    crate::common::copy_folder(&author.path("mods/tin"), &repository.root);
    repository.commit("Add tin");
    let url = format!("file://{}", repository.root.display());
    for source in [
        path_in(&author, "tin-1.2.0.zip"),
        path_in(&author, "mods/tin"),
        url,
    ] {
        let player = fork();
        let said = player.ok(&["mod", "add", &source]).stdout;
        assert!(
            said.contains("tin 1.2.0, which contains code, patches, data")
                && said.contains("trust"),
            "{said}"
        );
        assert_eq!(
            player.files("mods/tin"),
            author.files("mods/tin"),
            "{source}"
        );
        player.ok(&["bootstrap"]);
        assert_eq!(player.text("fork/a.rs"), changed(&[("n4(", "tin(")]));
    }
}

#[test]
fn a_git_url_gives_the_newest_commit_or_the_revision_that_it_names() {
    let player = fork();
    let repository = player.beside("tin");
    for version in ["1.0.0", "2.0.0"] {
        repository.write(
            "mod.toml",
            format!("name = \"tin\"\nversion = \"{version}\"\n"),
        );
        repository.commit(version);
        repository.git(&["tag", version]);
        let url = format!("file://{}", repository.root.display());
        let installed = |source: &str| {
            player.json(0, &["mod", "add", source, "--replace"])["mod"]["version"].clone()
        };
        assert_eq!(installed(&url), version);
        assert_eq!(installed(&format!("{url}#1.0.0")), "1.0.0");
        assert_eq!(
            player.diagnostics(2, &["mod", "add", &format!("{url}#3")]),
            ["fetch-failed"]
        );
    }
    repository.git(&["clone", "-q", "--bare", ".", "../bare.git"]);
    assert_eq!(
        player.json(0, &["mod", "add", "../bare.git", "--replace"])["mod"]["version"],
        "2.0.0"
    );
}

#[test]
fn data_alone_needs_no_trust_and_a_missing_dependency_is_pointed_out() {
    let player = fork();
    let manifest = "name = \"tin\"\nversion = \"1.0.0\"\n[dependencies]\nfog = \"1\"\n";
    player.write(
        "flat.zip",
        zip_of(&[("mod.toml", manifest), ("data/tin.toml", "")]),
    );
    let said = player.ok(&["mod", "add", "flat.zip"]);
    assert!(
        said.stdout.contains("contains data.") && !said.stdout.contains("trust"),
        "{}",
        said.stdout
    );
    assert!(said.stderr.contains("needs `fog`"), "{}", said.stderr);
}

#[test]
fn an_installed_mod_is_replaced_only_on_request_and_is_saved() {
    let (author, player) = (author(), fork());
    declare(&player, "tin", "enabled = false");
    player.write("mods/tin/notes.txt", "mine\n");
    let (old, source) = (player.files("mods/tin"), path_in(&author, "mods/tin"));
    assert_eq!(
        player.diagnostics(1, &["mod", "add", &source]),
        ["mod-installed mods/tin"]
    );
    assert_eq!(player.files("mods/tin"), old);

    let report = player.json(0, &["mod", "add", &source, "--replace"]);
    assert_eq!(player.files(report["saved"].as_str().unwrap()), old);
    assert_eq!(player.files("mods/tin"), author.files("mods/tin"));
    assert_eq!(report["mod"]["enabled"], false);
    assert_eq!(report["mod"]["holds"], json!(["code", "patches", "data"]));
}

#[test]
fn what_is_no_sound_mod_leaves_no_trace() {
    let manifest = |name: &str| format!("name = \"{name}\"\nversion = \"1.0.0\"\n");
    let whole = zip_of(&[("mod.toml", &manifest("tin"))]);
    let cases = [
        (
            zip_of(&[("mod.toml", &manifest("tin")), ("../../../../escaped", "")]),
            1,
        ),
        (zip_of(&[("mod.toml", &manifest("../escaped"))]), 2),
        (zip_of(&[("mod.toml", &manifest("patches"))]), 2),
        (zip_of(&[("readme.txt", "")]), 1),
        (
            zip_of(&[
                ("a/mod.toml", &manifest("a")),
                ("b/mod.toml", &manifest("b")),
            ]),
            1,
        ),
        (whole[..whole.len() / 2].to_vec(), 1),
    ];
    for (archive, status) in cases {
        let player = fork();
        player.write("mod.zip", archive);
        player.exits(status, &["mod", "add", "mod.zip"]);
        assert!(!player.has("mods"));
        assert!(
            player
                .names("..")
                .iter()
                .all(|name| !name.contains("escaped"))
        );
    }
    fork().exits(2, &["mod", "add", "absent.zip"]);
}

#[cfg(unix)]
#[test]
fn links_may_not_lead_outside() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let cases = [
        ("up", ".."),
        ("data/far", "../../fog"),
        ("abs", "/absent"),
        ("patches/up", "../mod.toml"),
        ("hop", "data/top/.."),
    ];
    for (link, target) in cases {
        let (author, player) = (author(), fork());
        symlink("..", author.path("mods/tin/data/top")).unwrap();
        symlink(target, author.path(&format!("mods/tin/{link}"))).unwrap();
        let expected = [format!(
            "mod-leads-outside: the link `{link}` points to `{target}`, which is outside the mod"
        )];
        assert_eq!(
            crate::messages(&author, 1, &["mod", "pack", "tin"]),
            expected
        );
        assert_eq!(
            crate::messages(&player, 1, &["mod", "add", &path_in(&author, "mods/tin")]),
            expected
        );
        assert!(!player.has("mods"));
    }

    let (author, player) = (author(), fork());
    symlink("../src/lib.rs", author.path("mods/tin/data/near")).unwrap();
    std::fs::set_permissions(
        author.path("mods/tin/src/lib.rs"),
        PermissionsExt::from_mode(0o700),
    )
    .unwrap();
    author.ok(&["mod", "pack", "tin"]);
    player.ok(&["mod", "add", &path_in(&author, "tin-1.2.0.zip")]);
    assert!(player.path("mods/tin/data/near").is_symlink());
    assert_ne!(
        player
            .path("mods/tin/data/near")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100,
        0
    );
}

#[cfg(debug_assertions)]
#[test]
fn an_installation_that_fails_or_is_killed_at_any_write_is_all_or_nothing() {
    let author = author();
    let source = path_in(&author, "mods/tin");
    for (fault, is_installed) in [
        ("fail", false),
        ("stop", false),
        ("fail", true),
        ("stop", true),
    ] {
        for write in 1.. {
            let player = fork();
            if is_installed {
                replacing(&player, "tin", 9, "summary = \"old\"");
            }
            let before = player.files("mods");
            let mut command = player.command(&["mod", "add", &source, "--replace"]);
            let status = output_of(command.env("PATCHER_FAULT", format!("{fault}:{write}"))).status;
            player.ok(&["mod", "list"]);
            let after = player.files("mods");
            assert!(
                player.files("mods/tin") == author.files("mods/tin")
                    && player.has("mods/mods.toml")
                    || status != 0 && after == before,
                "{fault}:{write}: {after:?}"
            );
            if status == 0 && write > 5 {
                break;
            }
        }
    }
}
