use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use fastrand::Rng;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::decode::Decoder;
use super::delta::Step;
use super::encode::{Encoded, Encoder};
use super::excerpt::{Excerpt, ExcerptReader, Span};
use super::format::{GameFile, Manifest, Pack, PackedFile, assemble, push_frame, push_value};
use super::game_index::{FileIndex, GameIndex};
use super::limit::{Budget, LONGEST_SEGMENT};
use super::repack::Mark;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::path::TreePath;

struct InMemory(BTreeMap<TreePath, Vec<u8>>);

impl InMemory {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let files = files
            .iter()
            .map(|(name, bytes)| (TreePath::known(name), bytes.to_vec()));
        Self(files.collect())
    }

    fn encode(&self, name: &str, built: &[u8]) -> Encoded {
        let size = self.0.values().map(|bytes| bytes.len() as u64).sum();
        let files = self.0.values().enumerate();
        let files = files
            .map(|(number, bytes)| FileIndex::of(&mut Cursor::new(bytes), number, size).unwrap());
        let index = GameIndex::new(self.0.keys().cloned().collect(), files.collect());
        Encoder::new(index, &self.0)
            .encode(&TreePath::known(name), built.to_vec(), false, |_, _| ())
            .unwrap()
    }

    /// Makes a pack of one file, and unpacks it.
    fn decode(&self, file: &PackedFile, body: &[u8]) -> Result<Vec<u8>> {
        let describe = |bytes: &[u8]| GameFile {
            size: bytes.len() as u64,
            digest: Digest::of(bytes),
        };
        let manifest = Manifest {
            name: None,
            game: self
                .0
                .iter()
                .map(|(path, bytes)| (path.clone(), describe(bytes)))
                .collect(),
            files: [(TreePath::known("out"), file.clone())].into(),
        };
        let pack = Pack::open(
            Cursor::new(assemble(&manifest, [body.to_vec()])),
            Path::new("pack"),
        )?;
        let (budget, mut bytes) = (pack.budget()?, Vec::new());
        let (path, file) = pack.manifest.files.first_key_value().unwrap();
        Decoder::new(pack.bodies, &self.0, budget).decode(path, file, |piece| {
            bytes.extend(piece);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Requires that `built` comes back exactly, from a body of fewer than `most` bytes.
    #[track_caller]
    fn round_trip(&self, name: &str, built: &[u8], most: usize) -> Vec<String> {
        let encoded = self.encode(name, built);
        assert!(self.decode(&encoded.file, &encoded.body).unwrap() == built);
        assert!(encoded.body.len() < most, "{} bytes", encoded.body.len());
        encoded
            .file
            .sources
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// It compresses to about half, so a change alters all later compressed bytes.
fn class(seed: u64) -> Vec<u8> {
    noise(seed, 4000)
        .iter()
        .map(|byte| b'a' + byte % 16)
        .collect()
}

fn hooked(bytes: &[u8]) -> Vec<u8> {
    [&bytes[..50], b"hook", &bytes[50..]].concat()
}

/// The level 0 stores an entry without compression.
fn jar(entries: &[(&str, Vec<u8>)], level: i64) -> Vec<u8> {
    let options = match level {
        0 => SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        _ => SimpleFileOptions::default().compression_level(Some(level)),
    };
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        writer.start_file(name, options).unwrap();
        writer.write_all(content).unwrap();
        // A flush gives a valid stream that no single call of zlib does, as another library would.
        if name.ends_with(".flushed") {
            writer.flush().unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

fn entries_of(jar: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut archive = ZipArchive::new(Cursor::new(jar)).unwrap();
    let read = |index| {
        let (mut entry, mut content) = (archive.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        (entry.name().unwrap().into_owned(), content)
    };
    (0..ZipArchive::new(Cursor::new(jar)).unwrap().len())
        .map(read)
        .collect()
}

#[test]
fn any_edit_of_any_bytes_comes_back_and_costs_little_more_than_the_edit() {
    for seed in crate::seeds::seeds(60) {
        let mut random = Rng::with_seed(seed);
        let alphabet = random.u8(1..);
        let longest = 1 << random.usize(..18);
        let old = Vec::from_iter((0..random.usize(..longest)).map(|_| random.u8(..alphabet)));
        let (mut new, mut inserted) = (old.clone(), 0);
        for _ in 0..random.usize(..5) {
            let start = random.usize(..=new.len());
            let end = new.len().min(start + random.usize(..300));
            let bytes = noise(random.u64(..), random.usize(..300));
            inserted += bytes.len();
            new.splice(start..end, bytes);
        }
        let (game, most) = (InMemory::new(&[("a", &old)]), 2 * inserted + 300);
        let encoded = game.encode("a", &new);
        assert!(
            game.decode(&encoded.file, &encoded.body).unwrap() == new,
            "seed {seed}"
        );
        assert!(alphabet < 4 || encoded.body.len() < most, "seed {seed}");
    }
}

#[test]
fn code_whose_addresses_have_all_moved_is_still_a_small_delta() {
    // No run of 32 bytes is left to be found in the index, except at the start.
    let old = noise(1, 200_000);
    let mut new = old.clone();
    new[1000..]
        .iter_mut()
        .step_by(20)
        .for_each(|byte| *byte = byte.wrapping_add(8));
    InMemory::new(&[("game.exe", &old)]).round_trip("game.exe", &new, 1000);
}

#[test]
fn the_games_bytes_are_found_under_any_name_and_a_shared_header_is_not_needed() {
    let (exe, sky, header) = (noise(1, 150_000), noise(2, 9000), noise(3, 200));
    let other = [&header[..], &noise(4, 9000)].concat();
    let assets = jar(&[("a.txt", class(5)), ("b.txt", class(6))], 6);
    let game = InMemory::new(&[
        ("assets.zip", &assets),
        ("game.exe", &exe),
        ("other.dll", &other),
        ("sky.png", &sky),
        ("tiny", &noise(7, 120)),
    ]);
    let built = [&header, &exe[70_000..], &sky, &class(6)].concat();
    assert_eq!(
        game.round_trip("fork.dll", &built, 500),
        ["assets.zip", "game.exe", "sky.png"]
    );
    assert_eq!(game.round_trip("moved", &noise(7, 120), 60), ["tiny"]);
    assert!(game.round_trip("ours", &noise(8, 5000), 5100).is_empty());
}

#[test]
fn a_file_of_several_segments_draws_on_any_part_of_the_game() {
    let block = noise(1, 1 << 16);
    // Each segment is a range of the game, so that no slow search is needed.
    let filler = vec![0; LONGEST_SEGMENT - block.len()];
    let (first, last) = ([&block[..], &filler].concat(), noise(2, 70_000));
    let game = InMemory::new(&[("data.pak", &[&last[..], &first].concat())]);
    game.round_trip("data.pak", &[first, last].concat(), 200);
}

#[test]
fn a_jar_comes_back_exactly_at_any_level_and_depth() {
    let classes = [
        ("A.class", class(1)),
        ("B.class", class(2)),
        ("C.class", class(3)),
    ];
    // One class is changed, one renamed and changed, and a new one is made from one that stays.
    let changed = [
        ("A.class", hooked(&class(1))),
        ("C.class", class(3)),
        ("D.class", hooked(&class(2))),
        ("E.class", hooked(&class(3))),
    ];
    for level in [0, 1, 6, 9] {
        let (old, new) = (jar(&classes, 6), jar(&changed, level));
        InMemory::new(&[("a.jar", &old)]).round_trip("a.jar", &new, 700);
        let script = |jar: &[u8]| [b"#!/bin/sh\n", jar].concat();
        InMemory::new(&[("run", &script(&old))]).round_trip("run", &script(&new), 700);
        let bundle =
            |inner: &[u8]| jar(&[("list", class(4)), ("inner.jar", inner.to_vec())], level);
        InMemory::new(&[("a.jar", &bundle(&old))]).round_trip("a.jar", &bundle(&new), 1000);
    }
}

#[test]
fn a_jar_from_another_deflater_keeps_its_entries_and_holds_none_of_the_games() {
    let inner = |first| jar(&[("I.class", first)], 9);
    let old = jar(
        &[
            ("z.flushed", class(1)),
            ("b.flushed", class(2)),
            ("in.jar", inner(class(3))),
        ],
        6,
    );
    let new = jar(
        &[
            ("z.flushed", hooked(&class(1))),
            ("b.flushed", class(2)),
            ("in.jar", inner(hooked(&class(3)))),
        ],
        6,
    );
    let new = [b"#!/bin/sh\n", &new[..]].concat();
    let game = InMemory::new(&[("a.jar", &old)]);
    let encoded = game.encode("a.jar", &new);
    assert!(
        encoded.is_recompressed && encoded.body.len() < 700,
        "{}",
        encoded.body.len()
    );
    let installed = game.decode(&encoded.file, &encoded.body).unwrap();
    assert!(installed.starts_with(b"#!/bin/sh\nPK") && entries_of(&installed) == entries_of(&new));
}

#[test]
fn small_files_that_the_build_bundles_are_found() {
    let files = Vec::from_iter((0..50).map(|number| (format!("{number}.dat"), noise(number, 200))));
    let game = InMemory::new(&Vec::from_iter(
        files
            .iter()
            .map(|(name, bytes)| (name.as_str(), &bytes[..])),
    ));
    let bundle = Vec::from_iter(files.iter().flat_map(|(_, bytes)| bytes.clone()));
    assert_eq!(game.round_trip("all.pak", &bundle, 600).len(), 50);
}

#[test]
fn a_gzip_file_and_a_jar_with_bytes_after_it_are_opened() {
    let gzip = |content: &[u8], is_flushed| {
        let mut encoder = flate2::GzBuilder::new()
            .filename("level")
            .write(Vec::new(), flate2::Compression::best());
        encoder.write_all(content).unwrap();
        if is_flushed {
            encoder.flush().unwrap();
        }
        encoder.finish().unwrap()
    };
    let signed = |level: Vec<u8>| [jar(&[("level.nbt", level)], 6), b"signature".to_vec()].concat();
    let (old, new) = (class(1), hooked(&class(1)));
    let game = InMemory::new(&[("a.jar", &signed(gzip(&old, true)))]);
    game.round_trip("renamed.gz", &gzip(&new, false), 200);
    game.round_trip("a.jar", &signed(gzip(&new, false)), 400);
    // A file that is cut off, two streams in a row, and a mere look-alike stay as they are.
    let whole = gzip(b"some text that is long enough to be cut", true);
    for length in 0..whole.len() {
        game.round_trip("cut.gz", &whole[..length], 200);
    }
    game.round_trip(
        "two.gz",
        &[gzip(b"one", true), gzip(b"two", true)].concat(),
        200,
    );
    game.round_trip("odd", &[b"\x1f\x8b\x08\0", &[0xff; 30][..]].concat(), 200);

    let encoded = game.encode("a.jar", &signed(gzip(&new, true)));
    assert!(encoded.is_recompressed && encoded.body.len() < 400);
    let (installed, mut content) = (
        game.decode(&encoded.file, &encoded.body).unwrap(),
        Vec::new(),
    );
    flate2::read::GzDecoder::new(&entries_of(&installed)[0].1[..])
        .read_to_end(&mut content)
        .unwrap();
    assert!(content == new && installed.ends_with(b"signature"));
}

#[test]
fn large_entries_are_inflated_once_although_excerpts_take_turns_in_them() {
    let size = 300_000;
    let zip = jar(&[("a", vec![1; size]), ("b", vec![2; size])], 6);
    let entries = super::zips::entries(Cursor::new(&zip)).unwrap();
    let (game, names) = (
        InMemory::new(&[("a.zip", &zip)]),
        [TreePath::known("a.zip")],
    );
    let (mut reader, mut bytes) = (ExcerptReader::new(&game.0), Vec::new());
    let mut budget = Budget::new(0, 0, 0).unwrap();
    budget.spend((4 << 30) - 3 * size as u64).unwrap();
    for entry in entries.iter().cycle().take(6) {
        let excerpt = Excerpt {
            file: 0,
            deflated: vec![entry.span],
            span: Span {
                start: 9,
                length: 1,
            },
        };
        reader
            .read(&names, &excerpt, &mut bytes, &mut budget)
            .unwrap();
    }
    assert_eq!(bytes, [1, 2, 1, 2, 1, 2]);
}

/// The parts of a body with one segment.
#[derive(Default)]
struct Crafted {
    marks: Vec<Mark>,
    excerpts: Vec<Excerpt>,
    steps: Vec<Step>,
    literals: Vec<u8>,
    claimed_size: u64,
}

impl Crafted {
    /// Returns the code and the message of the error that an install gives.
    fn refusal(&self) -> String {
        fn values(values: &[impl serde::Serialize]) -> Vec<u8> {
            let mut bytes = Vec::new();
            values
                .iter()
                .for_each(|value| push_value(&mut bytes, value));
            bytes
        }
        let mut body = Vec::new();
        for content in [
            values(&self.marks),
            values(&self.excerpts),
            values(&self.steps),
            vec![],
            vec![],
            self.literals.clone(),
        ] {
            push_frame(&mut body, &content);
        }
        let file = PackedFile {
            is_executable: false,
            size: self.claimed_size,
            digest: Digest::of(b"right"),
            sources: vec![TreePath::known("a")],
            body_size: body.len() as u64,
        };
        let failure = InMemory::new(&[("a", &vec![7; 1 << 20])])
            .decode(&file, &body)
            .unwrap_err();
        format!("{}: {}", failure.0[0].code.name, failure.0[0].message)
    }
}

#[test]
fn each_false_claim_of_a_pack_is_refused() {
    let excerpt = |file, start, length| Excerpt {
        file,
        deflated: vec![],
        span: Span { start, length },
    };
    let step = |matched, literal, jump| Step {
        matched,
        literal,
        jump,
    };
    let reading = |excerpts| Crafted {
        excerpts,
        ..Crafted::default()
    };
    let saying = |text: &[u8], claimed_size| Crafted {
        steps: vec![step(0, text.len(), 0)],
        literals: text.to_vec(),
        claimed_size,
        ..Crafted::default()
    };
    let copying = |times| Crafted {
        excerpts: vec![excerpt(0, 0, 1 << 20)],
        steps: Vec::from_iter((0..times).map(|_| step(1 << 20, 0, -1 << 20))),
        claimed_size: 100 << 20,
        ..Crafted::default()
    };
    let marking = |marks: &[Option<u8>]| Crafted {
        marks: marks
            .iter()
            .map(|&level| Mark { distance: 0, level })
            .collect(),
        ..saying(b"right", 5)
    };
    let cases = [
        (saying(b"wrong", 5), "does not come out"),
        (saying(b"right", 4), "does not come out"),
        (saying(b"right", 6), "does not come out"),
        (saying(b"right", 1 << 40), "limit: "),
        (reading(vec![excerpt(1, 0, 1)]), "does not have"),
        (reading(vec![excerpt(0, u64::MAX, 1)]), "does not have"),
        (reading(vec![excerpt(0, 0, u64::MAX)]), "limit: "),
        (reading(vec![excerpt(0, 0, 1 << 20); 65]), "limit: "),
        (
            Crafted {
                steps: vec![step(1, 0, 0)],
                ..Crafted::default()
            },
            "does not fit",
        ),
        (
            Crafted {
                steps: vec![step(0, usize::MAX, 0)],
                ..Crafted::default()
            },
            "does not fit",
        ),
        (copying(17), "does not fit"),
        (marking(&[None]), "zip file wrongly"),
        (marking(&[Some(77)]), "zip file wrongly"),
        (marking(&[Some(6); 4]), "zip file wrongly"),
        (marking(&[Some(6), None].repeat(300_000)), "limit: "),
    ];
    for (number, (crafted, expected)) in cases.iter().enumerate() {
        let refusal = crafted.refusal();
        assert!(refusal.contains(expected), "case {number}: {refusal}");
    }
}
