//! Blocks and ores from data files.

use world_server::{Mod, TestWorld, embed_data};

const TIN: &str = include_str!("mods/ores/data/tin.toml");

fn with_file(bytes: impl Into<Vec<u8>>) -> Result<TestWorld, String> {
    let files = vec![("data/tin.toml", &*bytes.into().leak())];
    TestWorld::new(&[Mod::new("ores", "1.0.0").with_data(files.leak())])
}

fn hash(world: &TestWorld) -> String {
    world.run("/pregen 0").unwrap();
    world.run("/hash").unwrap()
}

#[test]
fn an_embedded_ore_replaces_rock_within_its_heights() {
    let ores = Mod::new("ores", "1.0.0").with_data(embed_data!("tests/mods/ores"));
    let bare = Mod::new("bare", "1.0.0").with_data(embed_data!("tests"));
    let (plain, modded) = (
        TestWorld::new(&[]).unwrap(),
        TestWorld::new(&[ores, bare]).unwrap(),
    );
    assert_ne!(hash(&plain), hash(&modded));

    let mut found = 0;
    for (x, y, z) in (0..32 * 32 * 64).map(|i| (i % 32, i / 1024, i / 32 % 32)) {
        let (before, after) = (plain.block(x, y, z), modded.block(x, y, z));
        if before != after {
            assert_eq!(after, "ores:tin");
            assert!(["granite", "basalt"].contains(&before) && (30..=40).contains(&y));
            found += 1;
        }
    }
    assert!(found > 30, "{found}");
    assert_eq!(modded.count("ores:tin"), found);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let expected = hash(&with_file(TIN).unwrap());
    let windows = format!("\u{feff}{}", TIN.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let variants: [Vec<u8>; 3] = [
        windows.clone().into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
    ];
    for bytes in variants {
        assert_eq!(hash(&with_file(bytes).unwrap()), expected);
    }
}

#[test]
fn a_byte_that_is_not_utf8_is_an_error_on_its_line() {
    let error = with_file([b"\r\n# \xe9tain\n", TIN.as_bytes()].concat())
        .err()
        .unwrap();
    let expected = "mod `ores`: data/tin.toml:2: this line is not valid UTF-8";
    assert!(error.starts_with(expected), "{error}");
}

#[test]
fn mistakes_name_the_mod_the_file_and_the_line() {
    let cases = [
        ("format = 1", "", "1: the file must start with `format = 1`"),
        (
            "format = 1",
            "format = 2\nnew = 1",
            "1: this engine reads format 1, not 2",
        ),
        (
            "name = \"tin\"",
            "name = \"Tin Ore\"",
            "4: \"Tin Ore\" cannot name a block",
        ),
        ("#c0c8d0", "grey", "5: `color` must be six hex digits"),
        ("color", "colour", "5: unknown field `colour`"),
        (
            "\n\n[[ore]]",
            "\nglow = 16\n[[ore]]",
            "6: `glow` must be from 0 to 15, not 16",
        ),
        (
            "\"basalt\"",
            "\"gems:ruby\"",
            "9: there is no block \"gems:ruby\"",
        ),
        (
            "veins = 6",
            "veins = nan",
            "10: `veins` must be from 0 to 200",
        ),
        ("size = 20", "", "7: missing field `size`"),
        ("size = 20", "size = = 20", "11: "),
        (
            "max_y = 40",
            "max_y = 20",
            "13: `max_y` must be from 30 to 255, not 20",
        ),
    ];
    for (good, bad, problem) in cases {
        let text = TIN.replace(good, bad).replace('\n', "\r\n");
        let error = with_file(text).err().expect(problem);
        let expected = format!("mod `ores`: data/tin.toml:{problem}");
        assert!(error.starts_with(&expected), "{error}");
    }
}
