//! Packs that are damaged, or say what no honest one does.

use crate::common::Fixture;
use crate::{ship, shipping};

/// Requires that installing `pack` fails with `code` and `phrase`, and changes nothing anywhere.
#[track_caller]
fn assert_refused(fork: &Fixture, pack: &[u8], code: &str, phrase: &str) {
    fork.write("bad.pack", pack);
    let before = fork.files("..");
    let report = fork.json(1, &["install", "bad.pack", "player"]);
    let error = &report["diagnostics"][0];
    assert!(
        error["code"] == code && error["message"].as_str().unwrap().contains(phrase),
        "{report}"
    );
    assert!(fork.files("..") == before && !fork.has("player/.patcher-install"));
}

/// Replaces `old` with `new` in the pack's list of files, and makes its checksum right again.
fn forged(pack: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (rest, trailer) = pack.split_last_chunk::<64>().unwrap();
    let offset = u64::from_le_bytes(*trailer.first_chunk().unwrap());
    let (start, frame) = rest.split_at(offset as usize);
    let manifest = zstd::decode_all(postcard::take_from_bytes::<u64>(frame).unwrap().1).unwrap();
    let at = memchr::memmem::find(&manifest, old).unwrap();
    let manifest = [&manifest[..at], new, &manifest[at + old.len()..]].concat();
    let mut pack =
        postcard::to_extend(&zstd::bulk::compress(&manifest, 1).unwrap(), start.to_vec()).unwrap();
    pack.extend(offset.to_le_bytes());
    pack.extend(*blake3::hash(&pack).as_bytes());
    pack.extend((pack.len() as u64 + 24).to_le_bytes());
    [&pack, &trailer[48..]].concat()
}

fn encoded(value: impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(&value).unwrap()
}

fn shipped() -> (Fixture, Vec<u8>) {
    let fork = shipping();
    fork.write("built/ours.cfg", "ours");
    ship(&fork, "a.pack");
    let pack = fork.read("a.pack");
    (fork, pack)
}

#[test]
fn a_cut_changed_newer_or_other_file_is_called_what_it_is() {
    let (fork, pack) = shipped();
    let with = |at: usize, byte: u8| [&pack[..at], &[byte], &pack[at + 1..]].concat();
    assert_refused(
        &fork,
        &pack[..pack.len() - 1],
        "bad-pack",
        "its end is missing",
    );
    assert_refused(
        &fork,
        &with(30, !pack[30]),
        "bad-pack",
        "its checksum is wrong",
    );
    assert_refused(
        &fork,
        &with(13, b'2'),
        "bad-pack",
        "a newer version of patcher",
    );
    assert_refused(
        &fork,
        b"<html>Not found</html>",
        "bad-pack",
        "is not a pack",
    );
    assert_refused(&fork, b"", "bad-pack", "is not a pack");
}

#[test]
fn no_name_leads_outside_or_into_the_bookkeeping() {
    let (fork, pack) = shipped();
    let named = |name: &str| forged(&pack, &encoded("ours.cfg"), &encoded(name));
    let absolute = fork.path("out").to_string_lossy().into_owned();
    for name in ["../out", "a/../../out", &absolute, ".git/hooks/pre-commit"] {
        assert_refused(&fork, &named(name), "bad-pack", "outside the game's folder");
    }
    // The bodies follow the order of the names, so these must stay last.
    for name in [
        "mods/.patcher/staging/journal",
        "mods/.PATCHER-install/record",
    ] {
        assert_refused(
            &fork,
            &named(name),
            "bad-pack",
            "reserved for patcher's own files",
        );
    }
    assert_refused(
        &fork,
        &named(".patcher-install/staging/journal"),
        "bad-pack",
        "reserved for patcher's own files",
    );
    assert_refused(
        &fork,
        &named("game.dll/below"),
        "bad-pack",
        "both a file and a folder",
    );
    assert_refused(
        &fork,
        &named(&("o/".repeat(100) + "o")),
        "limit",
        "too long",
    );
    fork.write("good.pack", named("renamed.cfg"));
    fork.ok(&["install", "good.pack", "player"]);
    assert_eq!(fork.text("player/renamed.cfg"), "ours");
}

#[test]
fn a_wrong_hash_or_a_huge_size_is_refused() {
    let (fork, pack) = shipped();
    let hash = |text: &str| *blake3::hash(text.as_bytes()).as_bytes();
    let wrong = forged(&pack, &hash("ours"), &hash("other"));
    assert_refused(&fork, &wrong, "bad-pack", "`ours.cfg` does not come out");
    let huge = forged(
        &pack,
        &encoded(("ours.cfg", false, 4_u64)),
        &encoded(("ours.cfg", false, 1_u64 << 40)),
    );
    assert_refused(&fork, &huge, "limit", "exceed the size limit");
    // A larger game would raise the limit.
    let larger = forged(
        &huge,
        &encoded(("game.dll", 18_004_u64)),
        &encoded(("game.dll", 1_u64 << 40)),
    );
    assert_refused(&fork, &larger, "other-game-version", "differs from the one");
}
