//! Worlds whose mods change, and mods that change others.

mod common;

use std::fs;

use common::{generated, hash};
use world_mod_api::{BlockSpec, Pos, Registry};
use world_server::{Mod, TestWorld};

const TIN: &str = include_str!("mods/ores/data/tin.toml");
const LAMPS: Mod = Mod::new("lamps", "1.0.0").with_code(|r| lamps(r, lamp("lamp")));

fn lamp(name: &str) -> BlockSpec {
    BlockSpec::new(name, [9; 3]).glow(12)
}

/// One at each column's edge, so that it shines into the next, and one among the rock.
fn lamps(registry: &mut Registry, spec: BlockSpec) {
    let (lamp, y) = (
        registry.add_block(spec),
        registry.setting("height", 200, "Where they hang"),
    );
    registry.add_pass("lamps", move |column, _| {
        [y, 40]
            .into_iter()
            .for_each(|y| column.set(Pos::new(0, y, 9), lamp))
    });
}

fn data_mod(name: &'static str, manifest: &str, data: &str) -> Mod {
    let manifest = format!("name = \"{name}\"\nversion = \"1.0.0\"\n{manifest}");
    let files = vec![
        ("mod.toml", manifest.leak().as_bytes()),
        ("data/a.toml", data.to_owned().leak().as_bytes()),
    ];
    Mod::new(name, "1.0.0").with_data(files.leak())
}

#[test]
fn other_mods_are_warned_of_until_they_have_generated() {
    let newer = Mod::new("lamps", "1.1.0").with_code(|r| lamps(r, lamp("lamp")));
    let fjords = Mod::new("fjords", "2.0.0");
    let empty = TestWorld::new(&[fjords]).unwrap().reopen(&[LAMPS]).unwrap();
    assert!(empty.warnings().is_empty());
    empty.run("/pregen 0").unwrap();
    let mut world = empty.reopen(&[LAMPS]).unwrap();
    assert!(world.warnings().is_empty());

    for _ in 0..2 {
        world = world.reopen(&[newer, fjords]).unwrap();
        let expected = "`fjords` 2.0.0 is new; `lamps` was 1.0.0 and is 1.1.0. Borders may show";
        assert!(
            world.warnings()[0].contains(expected),
            "{:?}",
            world.warnings()
        );
    }
    world.run("/pregen 1").unwrap();
    assert!(
        world
            .reopen(&[fjords, newer])
            .unwrap()
            .warnings()
            .is_empty()
    );
}

#[test]
fn the_former_rim_gets_the_passes_of_the_mods_now_loaded() {
    let world = generated(&[], 1).reopen(&[LAMPS]).unwrap();
    assert_eq!(world.run("/pregen 3").unwrap(), "generated 24 columns");
    assert_eq!(world.count("lamps:lamp"), 2 * 24);

    let world = generated(&[LAMPS], 0).reopen(&[]).unwrap();
    world.run("/pregen 2").unwrap();
    assert_eq!(world.count("lamps:lamp"), 2);
    // The old column has also lost the light of the rim's lamps.
    let only_there = Mod::new("lamps", "1.0.0").with_code(|registry| {
        let lamp = registry.add_block(lamp("lamp"));
        registry.add_pass("lamps", move |column, _| {
            let is_there = column.corner() == Pos::new(0, 0, 0);
            [200, 40]
                .into_iter()
                .filter(|_| is_there)
                .for_each(|y| column.set(Pos::new(0, y, 9), lamp));
        });
    });
    assert_eq!(hash(&world), hash(&generated(&[only_there], 2)));
}

#[test]
fn a_change_of_glow_or_solidity_lights_the_world_anew() {
    let dim = Mod::new("lamps", "1.1.0").with_code(|r| lamps(r, lamp("lamp").glow(5).solid(false)));
    let world = generated(&[LAMPS], 1).reopen(&[dim]).unwrap();
    assert!(world.warnings()[1].contains("5 columns were lit anew"));
    assert_eq!(hash(&world), hash(&generated(&[dim], 1)));
    assert_eq!(world.reopen(&[dim]).unwrap().warnings().len(), 1);
}

#[test]
fn an_alias_renames_a_block_also_where_the_new_name_is_in_use() {
    let forgetful = Mod::new("lamps", "1.1.0").with_code(|r| lamps(r, lamp("lantern")));
    let renamed = Mod::new("lamps", "1.2.0").with_code(|r| lamps(r, lamp("lantern").alias("lamp")));
    let expected = hash(&generated(&[forgetful], 2));
    assert_eq!(
        hash(&generated(&[LAMPS], 2).reopen(&[renamed]).unwrap()),
        expected
    );

    let mixed = generated(&[LAMPS], 1).reopen(&[forgetful]).unwrap();
    mixed.run("/pregen 2").unwrap();
    let merged = mixed.reopen(&[renamed]).unwrap().reopen(&[]).unwrap();
    assert_eq!(
        (merged.count("lamps:lantern"), hash(&merged)),
        (2 * 13, expected)
    );
}

#[test]
fn the_operator_edits_settings_in_the_worlds_folder() {
    let world = generated(&[LAMPS], 0);
    let file = world.folder().join("settings/lamps.toml");
    assert_eq!(
        fs::read_to_string(&file).unwrap(),
        "format = 1\n\n# Where they hang\nheight = 200\n"
    );
    fs::write(
        &file,
        "\u{feff}format = 1\r\nheight = 210\r\nhieght = 1\r\n",
    )
    .unwrap();
    let world = world.reopen(&[LAMPS]).unwrap();
    assert!(world.warnings()[0].contains("`lamps` had the settings height = 200"));
    assert!(world.warnings()[1].contains("lamps.toml:3: the mod has no setting `hieght`"));
    world.run("/pregen 1").unwrap();
    assert_eq!(world.block(32, 210, 9), "lamps:lamp");

    fs::write(&file, "format = 1\nheight = 1.5\n").unwrap();
    let error = world.reopen(&[LAMPS]).err().unwrap();
    assert!(
        error.contains("lamps.toml:2: `height` must be a whole number"),
        "{error}"
    );
}

#[test]
fn a_mod_changes_the_data_of_one_that_it_depends_on() {
    let change = "format = 1\n[[change.ore]]\nblock = \"ores:tin\"\nveins = 60\n[[change.block]]\nname = \"ores:tin\"\nglow = 9";
    let (ores, rich) = (
        data_mod("ores", "", TIN),
        data_mod("rich", "[optional_dependencies]\nores = \"1\"", change),
    );
    let as_if_its_own = TIN
        .replace("veins = 6", "veins = 60")
        .replace("color", "glow = 9\ncolor");
    assert_eq!(
        hash(&generated(&[ores, rich], 0)),
        hash(&generated(&[data_mod("ores", "", &as_if_its_own)], 0))
    );
    assert_eq!(hash(&generated(&[rich], 0)), hash(&generated(&[], 0)));

    let error = TestWorld::new(&[ores, data_mod("rich", "", change)])
        .err()
        .unwrap();
    assert!(
        error.starts_with("mod `rich`: data/a.toml:6: to change `ores:tin`, name `ores` under"),
        "{error}"
    );
}

#[test]
fn a_structure_spans_columns_on_one_floor() {
    let slab = format!(
        "\"\"\"\n{}\"\"\"",
        format!("{}\n", "#".repeat(40)).repeat(50)
    );
    let data = format!(
        "format = 1\n[[block]]\nname = \"slab\"\ncolor = \"#ffffff\"\n\
         [[structure]]\nname = \"yard\"\nkey = {{ \"#\" = \"slab\" }}\nfoundation = \"rubble\"\nlayers = [{slab}]\n\
         [[scatter]]\nstructure = \"yard\"\nspacing = 2\nmin_y = 0\nmax_slope = 99\nsink = -30"
    );
    let world = generated(&[data_mod("yards", "", &data)], 2);
    let square = || (0..64 * 64).map(|n| (n % 64, n / 64));
    let floor = (0..256)
        .find(|&y| world.block(32, y, 32) == "yards:slab")
        .unwrap();
    let slabs: Vec<_> = square()
        .filter(|&(x, z)| world.block(x, floor, z) == "yards:slab")
        .collect();
    assert_eq!(slabs.len(), 40 * 50);
    assert!(
        slabs
            .iter()
            .all(|&(x, z)| world.block(x, floor - 1, z) == "rubble")
    );

    for (good, bad, problem) in [
        ("##\n\"\"\"]", "#?\n\"\"\"]", "59: '?' is not in `key`"),
        ("spacing = 2", "spacing = 1", "63: `spacing` must be from 2"),
    ] {
        let error = TestWorld::new(&[data_mod("yards", "", &data.replace(good, bad))])
            .err()
            .unwrap();
        assert!(error.contains(&format!("data/a.toml:{problem}")), "{error}");
    }
}
