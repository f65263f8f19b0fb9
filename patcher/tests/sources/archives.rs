use std::io::{Cursor, Write};

use sha2::{Digest, Sha256};
use tar::EntryType::{self, Link, Regular, Symlink};

use crate::common::Fixture;
use crate::server::serve;
use crate::{fork_of, online};

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The text of a link is its target.
fn tar(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, text) in entries {
        let (mut header, content) = (tar::Header::new_gnu(), if kind == Regular { text } else { "" });
        // The builder's own setter refuses the names that these tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(if kind == Regular { "" } else { text }).unwrap();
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
    writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    writer.finish().unwrap().into_inner()
}

fn fork_with(archive: &[u8]) -> Fixture {
    let fork = fork_of(&format!("archive = 'release'\nsha256 = '{}'", sha256(archive)));
    fork.write("release", archive);
    fork
}

#[track_caller]
fn assert_nothing_is_kept(fork: &Fixture) {
    assert_eq!((fork.names(".patcher/baselines"), fork.has("fork")), (Vec::new(), false));
}

#[test]
fn each_kind_is_unpacked_once() {
    let text = "a long file\r\n".repeat(20_000);
    let plain = tar(&[("./src/a.rs", Regular, &text), (".git/config", Regular, "")]);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&plain).unwrap();
    for archive in [plain, packed.finish().unwrap(), zip("src\\a.rs", &text)] {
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
    assert_eq!(fork.diagnostics(1, &["bootstrap"]), ["checksum-mismatch patcher.toml"]);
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
        let sent = if request.head.contains("/cut") { archive.len() / 2 } else { archive.len() };
        [format!("200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).as_bytes(), &archive[..sent]].concat()
    });
    let fork = fork_of(&format!("archive = 'http://me:secret@{server}/cut'\nsha256 = '{checksum}'"));
    let said = online(&fork, 2, &["bootstrap"]).stderr;
    assert!(said.contains("broke off") && !said.contains("secret"), "{said}");
    assert_nothing_is_kept(&fork);
    fork.edit("patcher.toml", "/cut", "/whole");
    online(&fork, 0, &["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), "a\n");
}
