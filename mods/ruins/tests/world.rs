//! The ruins in a real world.

use world_server::{Mod, TestWorld, embed_data};

const MODS: [Mod; 2] = [
    Mod::new("luau", "1.0.0").with_code(mod_luau::register),
    Mod::new("ruins", "1.0.0").with_data(embed_data!(".")),
];

/// A world that is generated as far as the nearest keep, and the place of its relic.
fn with_a_keep() -> Result<(TestWorld, [i32; 3]), String> {
    let world = TestWorld::new(&MODS)?;
    let answer = world.run("/ruins")?;
    let numbers: Vec<i32> = answer
        .split([' ', '.'])
        .filter_map(|word| word.parse().ok())
        .collect();
    world.run(&format!("/pregen {}", numbers[0] / 32 + 3))?;
    Ok((world, [numbers[1], numbers[2], numbers[3]]))
}

#[test]
fn a_keep_has_one_floor_across_its_columns() -> Result<(), String> {
    let (world, [x, y, z]) = with_a_keep()?;
    assert_eq!(world.block(x, y, z), "ruins:relic");
    let floor = y + 9;
    for (dx, dz) in (-10..=10).flat_map(|dx| (-13..=13).map(move |dz| (dx, dz))) {
        let (under, over) = (
            world.block(x + dx, floor, z + dz),
            world.block(x + dx, floor + 7, z + dz),
        );
        assert!(
            ["grass", "ruins:flagstone", "ruins:brick"].contains(&under) && over == "air",
            "{dx} {dz}: {under}, {over}"
        );
    }
    Ok(())
}

#[test]
fn a_mined_relic_puts_the_fire_out_and_is_remembered() -> Result<(), String> {
    let (world, [x, y, z]) = with_a_keep()?;
    assert_eq!(world.block(x, y + 10, z), "ruins:brazier");
    world.run(&format!("/mine {x} {y} {z} 1"))?;
    let world = world.reopen(&MODS)?;
    assert_eq!(world.block(x, y + 10, z), "ruins:cold-brazier");
    let answer = world.run("/ruins")?;
    assert!(
        answer.ends_with("Relics taken: 1.") && !answer.contains(&format!("{x} {y} {z}")),
        "{answer}"
    );
    Ok(())
}

#[test]
fn the_spacing_is_the_operators_within_limits() -> Result<(), String> {
    let world = TestWorld::new(&MODS)?;
    let (usual, file) = (
        world.run("/ruins")?,
        world.folder().join("settings/ruins.toml"),
    );
    std::fs::write(&file, "spacing = 20").unwrap();
    let world = world.reopen(&MODS)?;
    assert_ne!(world.run("/ruins")?, usual);
    std::fs::write(&file, "spacing = 1").unwrap();
    assert!(world.reopen(&MODS).err().unwrap().contains("from 3 to 64"));
    Ok(())
}
