//! Mods with code: their blocks, passes, commands and events, and their panics.

mod common;

use std::sync::{Arc, Mutex};

use common::{generated, hash};
use world_mod_api::{Block, BlockSpec, Event, Pos, Registry};
use world_server::{Mod, TestWorld};

const LAMPS: Mod = Mod::new("lamps", "1.2.0").with_code(|r| scatter(r, "lamp", 200, 12));
const CLOUDS: Mod = Mod::new("clouds", "0.1.0").with_code(|r| scatter(r, "cloud", 240, 0));

/// Puts one block in each column at height `y`, and adds `/find` for the one nearest the origin.
fn scatter(registry: &mut Registry, name: &str, y: i32, glow: u8) {
    let block = registry.add_block(BlockSpec::new(name, [9, 9, 9]).glow(glow));
    registry.add_pass("scatter", move |column, random| {
        column.set(
            Pos::new(random.between(0, 31), y, random.between(0, 31)),
            block,
        );
    });
    registry.add_command("find", "find one", move |world, _| {
        let found = world
            .nearest(block, Pos::new(0, 0, 0))?
            .ok_or("there is none")?;
        assert_eq!(world.get(found)?, block);
        Ok(format!("{} {} {}", found.x, found.y, found.z))
    });
}

#[test]
fn a_mod_that_adds_nothing_is_listed_and_changes_nothing() {
    let world = generated(&[Mod::new("patch-only", "2.0.0")], 1);
    assert_eq!(world.run("/mods").unwrap(), "mods 1\nmod patch-only 2.0.0");
    assert_eq!(hash(&world), hash(&generated(&[], 1)));
}

#[test]
fn passes_depend_on_neither_the_order_of_mods_nor_the_runs() {
    let split = generated(&[CLOUDS, LAMPS], 1)
        .reopen(&[LAMPS, CLOUDS])
        .unwrap();
    split.run("/pregen 2").unwrap();
    assert_eq!(hash(&split), hash(&generated(&[LAMPS, CLOUDS], 2)));
    assert_eq!(split.count("lamps:lamp"), 13);
    let alone = generated(&[LAMPS], 2);
    assert_eq!(
        split.run("/lamps:find").unwrap(),
        alone.run("/find").unwrap()
    );
}

#[test]
fn glowing_blocks_give_light() {
    let lit = |mods| {
        let stats = generated(mods, 0).run("/stats").unwrap();
        stats.rsplit(' ').next().unwrap().parse::<u32>().unwrap()
    };
    assert!(lit(&[LAMPS]) > lit(&[]) + 200);
}

#[test]
fn a_pass_that_undoes_its_writes_leaves_no_trace() {
    let undone = Mod::new("undone", "1.0.0").with_code(|registry| {
        let (rock, lava) = (registry.block("granite"), registry.block("lava"));
        registry.add_pass("undo", move |column, _| {
            let (high, ground) = (Pos::new(3, 250, 3), column.ground(3, 3));
            column.set(high, rock);
            assert_eq!(column.ground(3, 3), Some(250));
            column.set(high, lava);
            assert_eq!(
                (column.get(high), column.ground(3, 3)),
                (Some(lava), ground)
            );
            column.set(high, Block::AIR);
            column.set(Pos::new(32, 250, i32::MIN), rock);
            assert_eq!(column.get(Pos::new(0, 256, 0)), None);
        });
    });
    assert_eq!(hash(&generated(&[undone], 0)), hash(&generated(&[], 0)));
}

#[test]
fn blocks_survive_removing_adding_and_reordering_mods() {
    let mut world = generated(&[LAMPS], 1);
    let (before, nearest) = (hash(&world), world.run("/find").unwrap());
    for mods in [&[][..], &[CLOUDS], &[CLOUDS, LAMPS]] {
        world = world.reopen(mods).unwrap();
        assert_eq!(hash(&world), before);
        assert_eq!(
            (world.count("lamps:lamp"), world.count("clouds:cloud")),
            (5, 0)
        );
    }
    assert_eq!(world.run("/lamps:find").unwrap(), nearest);
}

#[test]
fn commands_of_one_name_are_told_apart_by_their_mod() {
    let shadowed = Mod::new("shadowed", "1.0.0").with_code(|registry| {
        registry.add_command("hash", "echo", |_, words| Ok(words.join("+")));
    });
    let world = TestWorld::new(&[LAMPS, CLOUDS, shadowed]).unwrap();
    assert!(
        world
            .run("/find")
            .unwrap_err()
            .ends_with("Use /lamps:find or /clouds:find")
    );
    assert!(
        world
            .run("/clouds:find")
            .unwrap_err()
            .ends_with("mod `clouds`: there is none")
    );
    assert!(hash(&world).starts_with("hash "));
    assert_eq!(world.run("/shadowed:hash a  b").unwrap(), "a+b");
    assert!(world.run("/help").unwrap().contains("/shadowed:hash"));
}

#[test]
fn handlers_hear_events_and_can_read_the_world() {
    let listener = Mod::new("listener", "1.0.0").with_code(|registry| {
        let heard = Arc::new(Mutex::new(Vec::new()));
        let (log, bedrock) = (Arc::clone(&heard), registry.block("bedrock"));
        registry.on_event(move |world, event| {
            assert_eq!(world.count(bedrock).unwrap(), 1024);
            log.lock().unwrap().push(match event {
                Event::ColumnGenerated { corner } => format!("column {}", corner.x),
                Event::Mined { radius, .. } => format!("mined {radius}"),
                Event::Placed { centre, .. } => format!("placed {}", centre.y),
                other => format!("{other:?}"),
            });
        });
        registry.add_command("heard", "mine, then report", move |world, _| {
            world.mine(Pos::new(16, 50, 16), 3)?;
            Ok(heard.lock().unwrap().join(", "))
        });
    });
    let world = generated(&[listener], 0);
    world.run("/place 16 40 16 2").unwrap();
    world.run("/save").unwrap();
    assert_eq!(
        world.run("/heard").unwrap(),
        "column 0, placed 40, Saved, mined 3"
    );
}

#[test]
fn mistakes_in_register_name_the_mod() {
    let error = |register| TestWorld::new(&[Mod::new("bad", "1.0.0").with_code(register)]).err();
    let errors = [
        error(|_| panic!("oops")),
        error(|r| _ = r.block("lamps:lamp")),
        error(|r| _ = r.add_block(BlockSpec::new("sun", [0; 3]).glow(16))),
        error(|r| (0..2).for_each(|_| r.add_pass("twice", |_, _| {}))),
        error(|r| r.add_command("/slash", "", |_, _| Ok(String::new()))),
    ];
    let problems = [
        "panicked in `register`: oops",
        "there is no block \"lamps:lamp\"",
        "the glow of `sun` must be from 0 to 15",
        "the pass `twice` is defined twice",
        "\"/slash\" cannot name a command",
    ];
    for (error, problem) in errors.into_iter().zip(problems) {
        let error = error.expect(problem);
        assert!(
            error.starts_with(&format!("mod `bad`: {problem}")),
            "{error}"
        );
    }
}

#[test]
fn a_pass_that_panics_is_named_and_the_save_stays_whole() {
    let fragile = Mod::new("fragile", "1.0.0").with_code(|registry| {
        let lava = registry.block("lava");
        registry.add_pass("crack", move |column, _| {
            if column.corner() == Pos::new(32, 0, 32) {
                column.set(Pos::new(0, 200, 0), lava);
                panic!("snapped");
            }
        });
    });
    let expected = hash(&generated(&[], 3));
    let cases = [
        (TestWorld::new(&[]).unwrap(), "/pregen 2"),
        (generated(&[], 0), "/wgen regen 2"),
        (generated(&[], 2), "/wgen regen 2"),
    ];
    for (start, command) in cases {
        let world = start.reopen(&[fragile]).unwrap();
        let error = world.run(command).unwrap_err();
        let named = "mod `fragile`: panicked in the pass `crack` on column 1 1: snapped";
        assert!(error.contains(named), "{error}");

        let world = world.reopen(&[]).unwrap();
        world.run("/pregen 3").unwrap();
        assert_eq!(hash(&world), expected);
    }
}

#[test]
fn commands_and_handlers_that_panic_are_named_and_the_world_goes_on() {
    let jumpy = Mod::new("jumpy", "1.0.0").with_code(|registry| {
        registry.add_command("boo", "panic", |_, words| Ok(words[3].to_owned()));
        registry.on_event(|_, event| assert_ne!(event, Event::Saved));
    });
    let world = generated(&[jumpy], 0);
    let before = hash(&world);
    assert!(
        world
            .run("/boo")
            .unwrap_err()
            .contains("mod `jumpy`: panicked in its command")
    );
    assert!(
        world
            .run("/save")
            .unwrap_err()
            .contains("mod `jumpy`: panicked in an event handler")
    );
    assert_eq!(world.run("/save").unwrap(), "saved 0 columns and 0 cells");
    assert_eq!(hash(&world.reopen(&[]).unwrap()), before);
}
