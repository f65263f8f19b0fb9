use std::io::{Cursor, Write};

use sha2::{Digest, Sha256};
use tar::EntryType::{self, Link, Regular, Symlink};

use crate::common::Fixture;
use crate::server::{UNAUTHORIZED, serve};
use crate::{connected, ends_with, fork_of, online};

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The text of a link is its target.
pub fn tar(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, text) in entries {
        let (mut header, content) = (
            tar::Header::new_gnu(),
            if kind == Regular { text } else { "" },
        );
        // The builder's own setter refuses the names that these tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header
            .set_link_name_literal(if kind == Regular { "" } else { text })
            .unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip(name: &str, text: &str) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer
        .start_file(name, zip::write::SimpleFileOptions::default())
        .unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    writer.finish().unwrap().into_inner()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut writer =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut writer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

fn fork_with(archive: &[u8]) -> Fixture {
    let fork = fork_of(&format!(
        "archive = 'release'\nsha256 = '{}'",
        sha256(archive)
    ));
    fork.write("release", archive);
    fork
}

#[track_caller]
fn assert_nothing_is_kept(fork: &Fixture) {
    assert_eq!(
        (fork.names(".patcher/baselines"), fork.has("fork")),
        (Vec::new(), false)
    );
}

#[test]
fn each_kind_is_unpacked_once() {
    let text = "a long file\r\n".repeat(20_000);
    let plain = tar(&[("./src/a.rs", Regular, &text), (".git/config", Regular, "")]);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&plain).unwrap();
    // Parallel packers write several streams in a row.
    let in_two_streams =
        |pack: fn(&[u8]) -> Vec<u8>| plain.chunks(plain.len() / 2 + 1).flat_map(pack).collect();
    let compressed = [
        packed.finish().unwrap(),
        in_two_streams(xz),
        in_two_streams(bzip2),
    ];
    for archive in compressed
        .into_iter()
        .chain([plain, zip("src\\a.rs", &text)])
    {
        let fork = fork_with(&archive);
        fork.ok(&["bootstrap"]);
        fork.remove("release");
        fork.remove("fork");
        fork.ok(&["bootstrap"]);
        assert!(fork.files("fork") == [("src/a.rs".to_owned(), text.clone())].into());
    }
}

#[test]
fn a_wrong_checksum_unpacks_nothing() {
    let fork = fork_with(&zip("a.rs", "a\n"));
    fork.write("release", zip("a.rs", "b\n"));
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["checksum-mismatch patcher.toml"]
    );
    assert_nothing_is_kept(&fork);
}

#[test]
fn damage_and_entries_that_lead_outside_are_refused() {
    let outside = Fixture::empty();
    outside.write("kept", "kept");
    let (folder, file) = (outside.root.to_str().unwrap(), outside.path("new"));
    let archives = [
        tar(&[("fine", Regular, ""), ("../new", Regular, "")]),
        tar(&[(file.to_str().unwrap(), Regular, "")]),
        tar(&[("door", Symlink, folder), ("door/new", Regular, "")]),
        tar(&[("copy", Link, outside.path("kept").to_str().unwrap())]),
        tar(&[("cut", Regular, &"x".repeat(2000))])[..1024].to_vec(),
        zip("..\\new", ""),
        b"no archive".to_vec(),
    ];
    for archive in archives {
        let fork = fork_with(&archive);
        assert_eq!(fork.diagnostics(1, &["bootstrap"]), ["bad-source-content"]);
        assert_nothing_is_kept(&fork);
    }
    assert_eq!(outside.names("."), ["kept"]);
}

#[test]
fn a_download_is_whole_or_an_error() {
    let archive = zip("a.rs", "a\n");
    let checksum = sha256(&archive);
    let server = serve(move |request| {
        let sent = if request.head.contains("/cut") {
            archive.len() / 2
        } else {
            archive.len()
        };
        [
            format!("200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).as_bytes(),
            &archive[..sent],
        ]
        .concat()
    });
    let fork = fork_of(&format!(
        "archive = 'http://me:secret@{server}/cut'\nsha256 = '{checksum}'"
    ));
    let said = online(&fork, 2, &["bootstrap"]).stderr;
    assert!(
        said.contains("the download stopped after") && !said.contains("secret"),
        "{said}"
    );
    assert_nothing_is_kept(&fork);
    fork.edit("patcher.toml", "/cut", "/whole");
    online(&fork, 0, &["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), "a\n");
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn fork_of_url(url: &str, archive: &[u8]) -> Fixture {
    fork_of(&format!(
        "archive = '{url}'\nsha256 = '{}'",
        sha256(archive)
    ))
}

#[test]
fn a_download_is_hashed_as_it_is_stored() {
    let archive = gzip(&tar(&[("a", Regular, "text")]));
    let answer = [b"200 OK\r\nContent-Encoding: gzip\r\n\r\n", &archive[..]].concat();
    let fork = fork_of_url(
        &format!("http://{}/a.tar.gz", serve(move |_| answer.clone())),
        &archive,
    );
    online(&fork, 0, &["bootstrap"]);
}

#[test]
fn a_proxy_is_chosen_for_each_step_and_asked_for_a_tunnel() {
    let archive = tar(&[("a", Regular, "text")]);
    let answer = [b"200 OK\r\n\r\n", &archive[..]].concat();
    let direct = serve(move |_| answer.clone());
    let proxy = serve(move |request| {
        match (
            request.target(),
            request.header("host"),
            request.header("proxy-authorization"),
        ) {
            ("far.invalid:80", _, Some("Basic dTpw")) => b"200 OK\r\n\r\n".to_vec(),
            ("/a?b", Some("far.invalid"), None) => {
                format!("302 Found\r\nLocation: http://{direct}/\r\n\r\n").into_bytes()
            }
            _ => b"403 Forbidden\r\n\r\n".to_vec(),
        }
    });
    let fork = fork_of_url("http://far.invalid/a?b", &archive);
    let mut command = connected(&fork, &["bootstrap"]);
    assert!(
        ends_with(2, command.env("http_proxy", format!("u:p@{proxy}")))
            .stderr
            .contains("403")
    );
    ends_with(0, command.env("no_proxy", "localhost, 127.0.0.0/8"));
}

#[test]
fn a_login_does_not_follow_a_redirect_to_another_server() {
    let archive = tar(&[("a", Regular, "text")]);
    let answer = [b"200 OK\r\n\r\n", &archive[..]].concat();
    let other = serve(move |request| {
        if request.login().is_some() {
            b"400 Leaked\r\n\r\n".to_vec()
        } else {
            answer.clone()
        }
    });
    let own = serve(
        move |request| match (request.login().as_deref(), request.target()) {
            (Some("me:p@ss"), "/a/b") => b"302 Found\r\nLocation: ../c\r\n\r\n".to_vec(),
            (Some("me:p@ss"), "/c") => {
                format!("302 Found\r\nLocation: http://{other}/\r\n\r\n").into_bytes()
            }
            _ => UNAUTHORIZED.to_vec(),
        },
    );
    let fork = fork_of_url(&format!("http://{own}/a/b"), &archive);
    fork.write(
        ".gitconfig",
        format!("[credential]\n{}", crate::git::helper_for(&own)),
    );
    online(&fork, 0, &["bootstrap"]);
}

#[test]
fn a_login_in_the_address_is_decoded_and_one_in_a_redirect_is_not_sent() {
    let archive = tar(&[("a", Regular, "text")]);
    let answer = [b"200 OK\r\n\r\n", &archive[..]].concat();
    let other = serve(move |request| match request.login() {
        Some(_) => b"400 Leaked\r\n\r\n".to_vec(),
        None => answer.clone(),
    });
    let own = serve(move |request| match request.login().as_deref() {
        Some("me:p@ss") => {
            format!("302 Found\r\nLocation: //you:pw@{other}/#top\r\n\r\n").into_bytes()
        }
        _ => UNAUTHORIZED.to_vec(),
    });
    for password in ["p%40ss", "p@ss"] {
        let fork = fork_of_url(&format!("http://me:{password}@{own}/a"), &archive);
        online(&fork, 0, &["bootstrap"]);
    }
}

#[test]
fn a_backslash_in_a_login_does_not_make_its_start_the_host() {
    let archive = tar(&[("a", Regular, "text")]);
    let answer = [b"200 OK\r\n\r\n", &archive[..]].concat();
    let other = serve(|_| b"400 Leaked\r\n\r\n".to_vec());
    let own = serve(move |request| match request.login() {
        Some(login) if login.ends_with(r"\me:pw") => answer.clone(),
        _ => UNAUTHORIZED.to_vec(),
    });
    let fork = fork_of_url(&format!(r"http://{other}\me:pw@{own}/a"), &archive);
    online(&fork, 0, &["bootstrap"]);
}

#[test]
fn an_archive_that_unpacks_past_the_limit_is_refused() {
    let (text, names): (_, Vec<String>) = (
        "a".repeat(1 << 20),
        (0..300).map(|name| name.to_string()).collect(),
    );
    let links = names.iter().map(|name| (name.as_str(), Link, "first"));
    let fork = fork_with(&gzip(&tar(&[("first", Regular, text.as_str())]
        .into_iter()
        .chain(links)
        .collect::<Vec<_>>())));
    assert_eq!(fork.diagnostics(1, &["bootstrap"]), ["limit"]);
    assert_nothing_is_kept(&fork);
}

#[test]
fn a_mailbox_is_imported_from_its_address() {
    let address = serve(|request| match request.target() {
        "/pull/7.patch" => {
            b"200 OK\r\n\r\nSubject: Shout\n\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+A\n".to_vec()
        }
        _ => b"404 Not Found\r\n\r\n".to_vec(),
    });
    let fork = Fixture::bootstrapped("", &[("a", "a\n")]);
    online(
        &fork,
        2,
        &["import", "mailbox", &format!("http://{address}/none")],
    );
    online(
        &fork,
        0,
        &[
            "import",
            "mailbox",
            &format!("http://{address}/pull/7.patch"),
        ],
    );
    assert_eq!(fork.text("fork/a"), "A\n");
}

#[test]
fn entries_that_the_disk_takes_for_one_are_refused() {
    for twin in ["a/B.class", "A/c.class"] {
        let fork = Fixture::empty();
        fork.write(
            "../game.tar",
            tar(&[
                ("a/b.class", Regular, "one"),
                (twin, Regular, "two"),
                ("top", Regular, ""),
            ]),
        );
        let init = ["init", "--archive", "../game.tar"];
        if fork.ignores_case() {
            assert!(fork.exits(1, &init).stderr.contains("collides with `a"));
        } else {
            fork.ok(&init);
            fork.ok(&["bootstrap"]);
            assert_eq!(fork.names("fork").len(), 3);
        }
    }
}

#[test]
fn what_macos_adds_to_an_archive_does_not_keep_its_top_folder_and_git_stays_out() {
    let fork = Fixture::empty();
    let names = [
        "game-1/a.rs",
        "game-1/GIT~1/config",
        "._game-1",
        ".DS_Store",
        "__MACOSX/game-1/._a.rs",
    ];
    fork.write(
        "../game.tar",
        tar(&names.map(|name| (name, Regular, "text"))),
    );
    fork.ok(&["init", "--archive", "../game.tar"]);
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.names("fork"), ["a.rs"]);
}

#[test]
fn a_compressed_archive_that_is_cut_short_is_refused() {
    let plain = tar(&[("a.rs", Regular, &crate::common::numbered(9000))]);
    for packed in [xz(&plain), bzip2(&plain)] {
        let fork = fork_with(&packed[..packed.len() / 2]);
        assert_eq!(fork.diagnostics(1, &["bootstrap"]), ["bad-source-content"]);
        assert_nothing_is_kept(&fork);
    }
}

#[test]
fn an_empty_folder_is_named() {
    let folder = |name| (name, EntryType::Directory, "");
    let fork = fork_with(&tar(&[
        folder("src"),
        ("src/a.rs", Regular, ""),
        folder("data"),
        folder("data/replays"),
    ]));
    let warning = fork.ok(&["bootstrap"]).stderr;
    assert!(
        warning.contains("will not be created in the tree: data/replays\n"),
        "{warning}"
    );
}
