//! Mods that are loaded from a folder at the start.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Cursor, Write};
use std::process::Command;

use tempfile::{TempDir, tempdir};
use world_mod_api::BlockSpec;
use world_server::{Mod, TestWorld, embed_data, with_mods_from};

const TIN: &str = include_str!("mods/ores/data/tin.toml");

fn manifest(name: &str, more: &str) -> String {
    format!("name = \"{name}\"\nversion = \"1.2.0\"\nenabled = true\n{more}")
}

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn folder_of(files: &[(&str, Vec<u8>)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn mods_in(folder: &TempDir, built_in: &[Mod]) -> Vec<Mod> {
    with_mods_from(&[folder.path()], built_in, |_| {}).unwrap()
}

/// What `--check` prints on standard output and on standard error, if it passes.
fn check(files: &[(&str, Vec<u8>)]) -> (String, String) {
    let (folder, mut server) = (
        folder_of(files),
        Command::new(env!("CARGO_BIN_EXE_world-server")),
    );
    let output = server
        .current_dir(&folder)
        .args(["--mods", ".", "--check"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr]
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .into()
}

#[test]
fn the_files_that_look_like_data_or_scripts_and_are_not_read_are_named() {
    let ignored = [
        "Data/b.toml",
        "data/ores/a.toml",
        "data/tin.toml.txt",
        "main.luau",
        "scripts/main.lua",
    ];
    let unremarkable = [
        "README.md",
        "data/.DS_Store",
        "target/a.toml",
        "world.d.luau",
    ];
    let manifest = manifest("m", "");
    let mut files = Vec::from_iter(ignored.iter().chain(&unremarkable).map(|&name| (name, "?")));
    files.push(("mod.toml", &manifest));
    let in_a_folder = files
        .iter()
        .map(|(name, text)| (&*format!("m/{name}").leak(), text.as_bytes().to_vec()));
    for layout in [in_a_folder.collect(), vec![("m.zip", zipped(&files))]] {
        let (said, warned) = check(&layout);
        let named = warned
            .lines()
            .map(|line| line.split('"').nth(1).unwrap().to_lowercase());
        assert_eq!(
            BTreeSet::from_iter(named),
            ignored.map(str::to_lowercase).into()
        );
        assert_eq!(said, "1 mods load\n");
    }

    let built_in = Mod::new("m", "1.0.0").with_data(embed_data!("tests/mods"));
    let warnings = TestWorld::new(&[built_in]).unwrap().warnings().concat();
    assert!(
        warnings.starts_with("mod `m`: \"ores/data/tin.toml\" is ignored"),
        "{warnings}"
    );
}

#[test]
fn a_mod_that_is_not_enabled_is_named_and_does_not_load() {
    let off = manifest("m", "").replace("true", "false");
    let (said, warned) = check(&[("m/mod.toml", off.into()), ("m.rar", vec![])]);
    assert_eq!(said, "0 mods load\n");
    assert!(
        warned.contains("m\" is ignored, because its mod.toml has `enabled = false`"),
        "{warned}"
    );
    assert!(warned.contains("m.rar\" is ignored"), "{warned}");
}

#[test]
fn a_folder_and_a_zip_give_the_world_that_building_in_does() {
    let hash = |mods: &[Mod]| {
        TestWorld::new(mods)
            .unwrap()
            .run("/pregen 0\n/mods\n/hash")
            .unwrap()
    };
    let built_in =
        hash(
            &[Mod::new("ores", "1.2.0").with_data(const { &[("data/tin.toml", TIN.as_bytes())] })],
        );
    let ores = manifest("ores", "");
    let layouts = [
        vec![
            ("ores/mod.toml", ores.clone().into()),
            ("ores/data/tin.toml", TIN.into()),
            ("ores/Cargo.toml", "[package]".into()),
        ],
        vec![
            ("ores-1/ores/mod.toml", ores.clone().into()),
            ("ores-1/ores/data/tin.toml", TIN.into()),
        ],
        vec![
            (
                "a.ZIP",
                zipped(&[("ores\\mod.toml", &ores), ("ores\\data\\tin.toml", TIN)]),
            ),
            ("notes.txt", vec![]),
            ("._a.zip", vec![]),
        ],
        vec![(
            "a.zip",
            zipped(&[
                ("mod.toml", &ores),
                ("data/tin.toml", TIN),
                ("data/._tin.toml", "\0"),
            ]),
        )],
    ];
    for files in layouts {
        assert_eq!(hash(&mods_in(&folder_of(&files), &[])), built_in);
    }
}

#[test]
fn mods_come_after_their_dependencies_and_a_built_in_one_keeps_its_code() {
    let lamps = Mod::new("lamps", "1.2.0")
        .with_code(|registry| _ = registry.add_block(BlockSpec::new("lamp", [0; 3])));
    let folder = folder_of(&[
        (
            "a/mod.toml",
            manifest(
                "a",
                "[dependencies]\nlamps = \"1.1\"\n[optional_dependencies]\nb = \"1\"\ngone = \"1\"",
            )
            .into(),
        ),
        (
            "a/data/a.toml",
            TIN.replace("\"basalt\"", "\"lamps:lamp\"").into(),
        ),
        (
            "b/mod.toml",
            manifest("b", "game = \"0.1\"\n[dependencies]\nlamps = \"*\"").into(),
        ),
        ("lamps/mod.toml", manifest("lamps", "").into()),
        ("lamps/Cargo.toml", "[lib]".into()),
    ]);
    let world = TestWorld::new(&mods_in(&folder, &[lamps])).unwrap();
    assert_eq!(
        world.run("/mods").unwrap(),
        "mods 3\nmod lamps 1.2.0\nmod b 1.2.0\nmod a 1.2.0"
    );
}

#[test]
fn a_mod_that_cannot_load_is_named_before_any_world_is_made() {
    let with = |more: &str| ("m/mod.toml", manifest("m", more).into_bytes());
    let other = |more: &str| ("n/mod.toml", manifest("n", more).into_bytes());
    let whole = zipped(&[("m/mod.toml", &manifest("m", "")), ("m/data/tin.toml", TIN)]);
    let mut garbled = whole.clone();
    garbled[50] ^= 0xff;
    let huge = zipped(&[
        ("mod.toml", &manifest("m", "")),
        ("data/a.toml", &" ".repeat(33 << 20)),
    ]);
    let cases = [
        (
            vec![("m.zip", whole[..99].to_vec())],
            "mod `m.zip`: cannot read",
        ),
        (vec![("m.zip", garbled)], "m.zip: mod.toml: "),
        (vec![("m.zip", huge)], "data/a.toml takes it past 32 MiB"),
        (vec![("m.zip", whole), with("")], "mod `m`: it is both in"),
        (
            vec![("m/data/tin.toml", TIN.into())],
            "mod `m`: it has no mod.toml",
        ),
        (
            vec![with("[dependencies]\nn = \"1\"")],
            "mod `m`: mod.toml:5: it needs `n` ^1, which is neither",
        ),
        (
            vec![with("[optional_dependencies]\nn = \"2\""), other("")],
            "mod.toml:5: it needs `n` ^2, but version 1.2.0",
        ),
        (
            vec![with("conflicts = [\"n\"]"), other("")],
            "mod `m`: mod.toml:4: it conflicts with `n`",
        ),
        (
            vec![
                with("[dependencies]\nn = \"1\""),
                other("[dependencies]\nm = \"1\""),
            ],
            "among m, n form a cycle",
        ),
        (
            vec![with("game = \"9\"")],
            "mod.toml:4: it needs version ^9 of the game",
        ),
        (
            vec![with("layers = [\"rivers\"]")],
            "mod.toml:4: it needs the layer `rivers`",
        ),
        (
            vec![with("dependancies = {}")],
            "mod.toml:4: unknown key `dependancies`",
        ),
        (
            vec![
                with(""),
                (
                    "m/data/tin.toml",
                    TIN.replace("size = 20", "size = 0").into(),
                ),
            ],
            "mod `m`: data/tin.toml:11: `size`",
        ),
        (
            vec![with(""), ("m/patches/a.rs.patch", vec![])],
            "mod `m`: it holds patches, and this server was built without it. To build",
        ),
        (
            vec![
                with(""),
                ("m/Cargo.toml", "[package]".into()),
                ("m/src/lib.rs", vec![]),
            ],
            "mod `m`: it holds a Rust library",
        ),
        (
            vec![with(""), ("m/scripts/main.luau", vec![])],
            "mod `m`: no loaded mod can run scripts/main.luau",
        ),
    ];
    for (files, problem) in cases {
        let folder = folder_of(&files);
        for arguments in [&["--world", ".world"][..], &["--check"]] {
            let mut server = Command::new(env!("CARGO_BIN_EXE_world-server"));
            let output = server
                .current_dir(&folder)
                .args(["--mods", "."])
                .args(arguments)
                .output()
                .unwrap();
            let said = String::from_utf8(output.stderr).unwrap();
            assert!(
                output.status.code() == Some(1) && said.contains(problem),
                "{problem}\n{said}"
            );
            assert!(!folder.path().join(".world").exists());
        }
    }
}
