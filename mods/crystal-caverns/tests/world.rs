//! The caverns in a real world.

use world_server::{Mod, TestWorld, embed_data};

fn ores() -> Mod {
    Mod::new("ores", "1.0.0").with_data(embed_data!("../ores"))
}

fn caverns() -> Mod {
    Mod::new("crystal-caverns", "1.0.0").with_code(mod_crystal_caverns::register)
}

fn generate(mods: &[Mod], radii: &[u32]) -> Result<TestWorld, String> {
    let world = TestWorld::new(mods)?;
    for radius in radii {
        world.run(&format!("/pregen {radius}"))?;
    }
    Ok(world)
}

/// One of the counts that `/stats` prints.
fn stat(world: &TestWorld, name: &str) -> u64 {
    let stats = world.run("/stats").unwrap();
    let value = stats.lines().find_map(|line| line.strip_prefix(name));
    value.unwrap().trim().parse().unwrap()
}

#[test]
fn caverns_are_hollow_and_lit_and_hold_gold() -> Result<(), String> {
    let plain = generate(&[ores()], &[3])?;
    let modded = generate(&[ores(), caverns()], &[3])?;
    for name in ["air-below-ground", "lit"] {
        assert!(stat(&modded, name) > stat(&plain, name) + 5_000, "{name}");
    }
    assert!(modded.count("ores:gold") > plain.count("ores:gold"));
    Ok(())
}

#[test]
fn the_command_points_at_a_crystal() -> Result<(), String> {
    let world = generate(&[ores(), caverns()], &[])?;
    assert!(world.run("/crystals")?.starts_with("no crystals yet"));

    world.run("/pregen 3")?;
    let answer = world.run("/crystals 10 30 -10")?;
    let numbers = Vec::from_iter(answer.split(' ').filter_map(|word| word.parse().ok()));
    let [count, x, y, z] = numbers[..] else {
        return Err(answer);
    };
    assert_eq!(world.block(x, y, z), "crystal-caverns:crystal");
    assert_eq!(count as u64, world.count("crystal-caverns:crystal"));
    assert!(world.run("/crystals 1 two 3").is_err());
    Ok(())
}

#[test]
fn the_world_does_not_depend_on_how_generation_was_split() -> Result<(), String> {
    let at_once = generate(&[ores(), caverns()], &[3])?;
    let in_rings = generate(&[ores(), caverns()], &[0, 1, 2, 3])?;
    assert_eq!(at_once.run("/hash")?, in_rings.run("/hash")?);
    Ok(())
}

#[test]
fn without_the_ores_no_world_opens() {
    let error = TestWorld::new(&[caverns()]).err().unwrap();
    assert!(error.contains("ores:gold"), "{error}");
}
