//! Mined worlds and their saves.

mod common;

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use common::{open, pregen};
use tempfile::{TempDir, tempdir};
use world_engine::{BlockPos, Error, Mod, Options, SaveStage, World};

const DEEP: BlockPos = BlockPos::new(8, 20, 8);
const HIGHER: BlockPos = BlockPos::new(20, 60, 16);

#[test]
fn edits_count_in_the_hash_and_survive_unloading() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    pregen(&world, 0);
    let natural = world.hash().unwrap();
    world.mine(HIGHER, 4).unwrap();
    let mined = world.hash().unwrap();
    assert_ne!(mined, natural);

    world.unload().unwrap();
    assert_eq!(world.hash().unwrap(), mined);
    assert_eq!(world.loaded_cells(), 0);
    assert_eq!(world.mine(HIGHER, 4).unwrap(), 0);
}

#[test]
fn an_edit_that_leaves_the_generated_area_changes_nothing() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    pregen(&world, 0);
    let natural = world.hash().unwrap();
    let result = world.mine(BlockPos::new(30, 20, 8), 5);
    assert!(matches!(result, Err(Error::NotGenerated)));
    assert_eq!(world.hash().unwrap(), natural);
    assert_eq!(world.save().unwrap().cells, 0);
}

#[test]
fn a_failed_write_gives_its_cause_and_the_next_save_has_the_edits() {
    for failing in [SaveStage::Encoding, SaveStage::Committing] {
        let folder = tempdir().unwrap();
        let world = open(&folder);
        pregen(&world, 0);
        world.mine(DEEP, 4).unwrap();
        let mined = world.hash().unwrap();

        world.set_save_hook(move |stage| match stage == failing {
            true => Err(io::Error::other("the disk is full")),
            false => Ok(()),
        });
        let error = world.unload().unwrap_err().to_string();
        assert!(error.contains("world.redb: the disk is full"), "{error}");
        assert_eq!(world.hash().unwrap(), mined);

        world.set_save_hook(|_| Ok(()));
        assert_eq!(world.save().unwrap().cells, 2);
        drop(world);
        assert_eq!(open(&folder).hash().unwrap(), mined);
    }
}

#[test]
fn a_world_killed_during_a_save_opens_at_the_one_before() {
    const FOLDER: &str = "WORLD_TO_KILL";
    if let Some(folder) = env::var_os(FOLDER) {
        return save_then_hang_in_a_save(
            World::open(folder.as_ref(), &Options::default()).unwrap(),
        );
    }
    let folder = tempdir().unwrap();
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--nocapture", "a_world_killed_during_a_save"])
        .env(FOLDER, folder.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let saved = lines.find_map(|line| Some(line.ok()?.split_once("hanging after ")?.1.to_owned()));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(Some(open(&folder).hash().unwrap().to_string()), saved);
}

fn save_then_hang_in_a_save(world: World) {
    pregen(&world, 0);
    world.mine(DEEP, 4).unwrap();
    world.save().unwrap();
    let saved = world.hash().unwrap();

    pregen(&world, 2);
    world.place(DEEP, 3).unwrap();
    world.mine(HIGHER, 12).unwrap();
    world.set_save_hook(move |stage| {
        if stage == SaveStage::Committing {
            println!("hanging after {saved}");
            loop {
                thread::park();
            }
        }
        Ok(())
    });
    world.save().unwrap();
}

fn unpacked(fixture: &[u8]) -> TempDir {
    let (folder, save) = (
        tempdir().unwrap(),
        miniz_oxide::inflate::decompress_to_vec_zlib(fixture),
    );
    fs::write(folder.path().join("world.redb"), save.unwrap()).unwrap();
    folder
}

/// The fixture is `world.redb` after `/pregen 0`, from the last engine that wrote format 1.
#[test]
fn a_format_1_world_opens_grows_and_can_be_mined() {
    let folders = [
        unpacked(include_bytes!("fixtures/format-1.redb.zlib")),
        tempdir().unwrap(),
    ];
    let hash = open(&folders[0]).hash().unwrap();
    assert_eq!(hash.to_string(), "8fa09263e6c42054c15abc2fd3eb5e76");

    let [old, new] = folders.each_ref().map(|folder| {
        let world = open(folder);
        pregen(&world, 2);
        world.mine(DEEP, 9).unwrap();
        world.save().unwrap();
        drop(world);
        open(folder).hash().unwrap()
    });
    assert_eq!(old, new);
}

/// `world.redb` after `/pregen 1` and [`edit_as_in_format_3`], from the last engine that wrote format 3.
const FORMAT_3: &[u8] = include_bytes!("fixtures/format-3.redb.zlib");

fn edit_as_in_format_3(world: &World) {
    let at = BlockPos::new;
    world.mine(at(32, 80, 16), 5).unwrap();
    world.regenerate(0, |_| {}).unwrap();
    world.mine(at(16, 48, 16), 5).unwrap();
    world.mine(at(20, 48, 16), 2).unwrap();
    world.place(at(16, 44, 16), 2).unwrap();
    world.place(at(16, 150, 16), 4).unwrap();
    world.mine(at(16, 154, 16), 2).unwrap();
}

#[test]
fn a_format_3_world_shows_its_edits_and_keeps_its_hash_until_it_is_edited() {
    let (old, new) = (unpacked(FORMAT_3), tempdir().unwrap());
    for _ in 0..2 {
        let world = open(&old);
        let name_at = |y| world.block_name(BlockPos::new(16, y, 16)).unwrap();
        assert_eq!(
            [44, 48, 150, 154].map(name_at),
            ["rubble", "air", "rubble", "air"]
        );
        assert_eq!(
            world.hash().unwrap().to_string(),
            "d2b9d081c5c43918677f14cb0b6ba03d"
        );
        world.save().unwrap();
    }

    let today = open(&new);
    pregen(&today, 1);
    edit_as_in_format_3(&today);
    let [old, new] = [open(&old), today].map(|world| {
        world.mine(BlockPos::new(24, 52, 16), 2).unwrap();
        world.unload().unwrap();
        (world.stats().unwrap(), world.count("rubble").unwrap())
    });
    assert_eq!(old, new);
}

#[test]
fn blocks_that_mods_may_have_set_in_a_format_3_world_count_as_changes() {
    let builder = Mod::new("builder", "1.0.0")
        .with_code(|registry| registry.add_command("build", "", |_, _| Ok(String::new())));
    let folder = unpacked(FORMAT_3);
    assert_eq!(
        open(&folder).changes_within(1).unwrap().unrecorded_columns,
        0
    );
    let world = World::open_with_mods(folder.path(), &Options::default(), &[builder]).unwrap();
    world.mine(HIGHER, 2).unwrap();
    world.unload().unwrap();
    assert_eq!(world.changes_within(1).unwrap().unrecorded_columns, 5);
    world.regenerate(1, |_| {}).unwrap();
    assert!(world.changes_within(1).unwrap().is_empty());
}
