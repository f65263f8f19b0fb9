//! The one view of the world that commands and handlers have, and what they change in it.

use world_mod_api::{Block, BlockSpec, Event, Pos, Registry, Shape, Tool, Value, Verdict};
use world_server::{Mod, TestWorld};

/// Gold in solid rock from (8, 40, 8) to (24, 56, 24), at its middle.
const GOLD: Mod = Mod::new("gold", "1.0.0").with_code(|registry| {
    let (gold, granite) = (
        registry.add_block(BlockSpec::new("gold", [9; 3])),
        registry.block("granite"),
    );
    registry.add_pass("gold", move |column, _| {
        if column.corner() == Pos::new(0, 0, 0) {
            column.draw(Shape::Box {
                from: Pos::new(8, 40, 8),
                to: Pos::new(24, 56, 24),
                block: granite,
            });
            column.set(Pos::new(16, 48, 16), gold);
        }
    });
    registry.add_command("find", "", move |world, _| {
        Ok(format!(
            "{:?}",
            world.nearest(gold, Pos::new(0, 0, 0))?.map(|pos| pos.y)
        ))
    });
    registry.on_mined(move |world, mined| {
        let found = mined
            .blocks
            .iter()
            .filter(|(_, block)| *block == gold)
            .count();
        let before = if let Some(Value::Number(count)) = world.state("gold") {
            count
        } else {
            0.0
        };
        world.set_state("gold", Some((before + found as f64).into()))
    });
    registry.add_command("purse", "", |world, _| {
        Ok(format!("{:?}", world.state("gold")))
    });
    registry.before_edit(|_, edit| {
        Ok(if edit.tool == Tool::Mine && edit.centre.y < 10 {
            Verdict::Cancel("too deep".into())
        } else {
            Verdict::Allow
        })
    });
});

fn generated(mods: &[Mod]) -> TestWorld {
    let world = TestWorld::new(mods).unwrap();
    world.run("/pregen 1").unwrap();
    world
}

#[test]
fn mined_ore_is_gone_for_every_reader_and_is_counted_once_for_good() {
    let world = generated(&[GOLD]);
    assert_eq!(world.run("/find").unwrap(), "Some(48)");
    world.run("/mine 16 48 16 2").unwrap();
    let world = world.reopen(&[]).unwrap().reopen(&[GOLD]).unwrap();
    assert_eq!(
        (world.block(16, 48, 16), world.count("gold:gold")),
        ("air", 0)
    );

    // The second strike cracks what was placed where the gold had been.
    world
        .run("/place 16 48 16 2\n/mine 18 48 16 1\n/unload")
        .unwrap();
    assert_eq!(world.block(16, 48, 16), "rubble");
    assert_eq!(
        world
            .run("/mine 16 48 16 2\n/find\n/purse")
            .unwrap()
            .split_once('\n')
            .unwrap()
            .1,
        "None\nSome(Number(1.0))"
    );
}

#[test]
fn a_cancelled_edit_changes_nothing() {
    let world = generated(&[GOLD]);
    let before = world.run("/hash");
    assert!(
        world
            .run("/mine 16 5 16 3")
            .unwrap_err()
            .ends_with("mod `gold`: cancelled the edit: too deep")
    );
    assert_eq!(world.run("/hash"), before);
}

fn shapes(registry: &mut Registry) -> [Shape; 3] {
    let lamp = registry.add_block(BlockSpec::new("lamp", [9; 3]).glow(14));
    [
        Shape::Sphere {
            centre: Pos::new(31, 200, 16),
            radius: 3,
            block: lamp,
        },
        Shape::Box {
            from: Pos::new(60, 150, 30),
            to: Pos::new(63, 1, 31),
            block: Block::AIR,
        },
        Shape::Box {
            from: Pos::new(63, 180, 31),
            to: Pos::new(63, 180, 31),
            block: lamp,
        },
    ]
}

#[test]
fn blocks_that_a_command_sets_give_the_world_that_a_pass_would() {
    let by_command = Mod::new("m", "1.0.0").with_code(|registry| {
        let shapes = shapes(registry);
        registry.add_command("draw", "", move |world, _| {
            shapes
                .iter()
                .try_for_each(|&shape| world.draw(shape))
                .map(|()| String::new())
        });
    });
    let by_pass = Mod::new("m", "1.0.0").with_code(|registry| {
        let shapes = shapes(registry);
        registry.add_pass("draw", move |column, _| {
            let corner = column.corner();
            let inside = |pos: Pos| Pos::new(pos.x - corner.x, pos.y, pos.z - corner.z);
            for shape in shapes {
                column.draw(match shape {
                    Shape::Box { from, to, block } => Shape::Box {
                        from: inside(from),
                        to: inside(to),
                        block,
                    },
                    Shape::Sphere {
                        centre,
                        radius,
                        block,
                    } => Shape::Sphere {
                        centre: inside(centre),
                        radius,
                        block,
                    },
                    other => other,
                });
            }
        });
    });
    let world = generated(&[by_command]);
    // The last lamp shines into columns that are generated only afterwards.
    world.run("/draw\n/unload\n/pregen 3").unwrap();
    let expected = TestWorld::new(&[by_pass]).unwrap();
    expected.run("/pregen 3").unwrap();
    assert_eq!(world.run("/hash"), expected.run("/hash"));
    assert_eq!(world.count("m:lamp"), 123 + 1);
}

#[test]
fn a_handler_sets_blocks_after_any_event_and_a_failed_call_sets_none() {
    let mender = Mod::new("mender", "1.0.0").with_code(|registry| {
        let sand = registry.block("sand");
        registry.try_on_event(move |world, event| match event {
            Event::Mined { centre, .. } => world.set(centre, sand),
            Event::Saved => world.set(Pos::new(0, 250, 0), sand),
            _ => Ok(()),
        });
        registry.add_command("botch", "", move |world, _| {
            world.set(Pos::new(1, 250, 1), sand)?;
            world.set_state("tried", Some(true.into()))?;
            assert_eq!(
                (world.get(Pos::new(1, 250, 1))?, world.state_keys()),
                (sand, vec!["tried".into()])
            );
            world
                .set(Pos::new(9000, 250, 1), sand)
                .map(|()| String::new())
        });
        registry.add_command("keys", "", |world, _| Ok(world.state_keys().concat()));
    });
    let world = generated(&[GOLD, mender]);
    world.run("/mine 16 48 16 2\n/save").unwrap();
    assert_eq!(
        [
            world.block(16, 48, 16),
            world.block(16, 49, 16),
            world.block(0, 250, 0)
        ],
        ["sand", "air", "sand"]
    );
    assert_eq!(world.run("/mine 16 48 16 1").unwrap(), "mined 1 voxels");

    assert!(
        world
            .run("/botch")
            .unwrap_err()
            .contains("no columns are generated there")
    );
    assert_eq!(
        (world.block(1, 250, 1), &*world.run("/keys").unwrap()),
        ("air", "")
    );
}

#[test]
fn blocks_that_a_mod_has_set_are_destroyed_only_with_the_word_discard() {
    let builder = Mod::new("builder", "1.0.0").with_code(|registry| {
        let block = registry.block("sand");
        registry.add_command("build", "", move |world, _| {
            let (from, to) = (Pos::new(30, 200, 0), Pos::new(33, 200, 0));
            world
                .draw(Shape::Box { from, to, block })
                .map(|()| String::new())
        });
    });
    for command in ["/dev gencaves 0", "/wgen regen 0"] {
        let world = generated(&[builder]);
        world.run("/build\n/build\n/place 8 150 8 1").unwrap();
        let world = world.reopen(&[builder]).unwrap();
        let refusal = world.run(command).unwrap_err();
        assert!(
            refusal.contains("destroy 1 edited cells and 2 blocks that mods set."),
            "{refusal}"
        );
        assert_eq!(world.block(30, 200, 0), "sand");

        world.run(&format!("{command} discard\n{command}")).unwrap();
        assert_eq!([31, 32].map(|x| world.block(x, 200, 0)), ["air", "sand"]);
    }
}
