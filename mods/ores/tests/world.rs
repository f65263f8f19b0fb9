//! The ores in a real world.

use world_server::{Mod, TestWorld, embed_data};

const ORES: [&str; 4] = ["ores:coal", "ores:copper", "ores:iron", "ores:gold"];

fn generate(mods: &[Mod]) -> Result<TestWorld, String> {
    let world = TestWorld::new(mods)?;
    world.run("/pregen 2")?;
    Ok(world)
}

fn ores() -> Mod {
    Mod::new("ores", "1.0.0").with_data(embed_data!("."))
}

#[test]
fn every_ore_occurs_and_gold_is_the_rarest() -> Result<(), String> {
    let world = generate(&[ores()])?;
    let [coal, copper, iron, gold] = ORES.map(|ore| world.count(ore));
    assert!(gold > 0);
    assert!(4 * gold < coal.min(copper).min(iron));
    Ok(())
}

#[test]
fn ores_take_the_place_of_rock_and_of_nothing_else() -> Result<(), String> {
    let (plain, modded) = (generate(&[])?, generate(&[ores()])?);
    let total = |world: &TestWorld, names: &[&str]| -> u64 {
        names.iter().map(|name| world.count(name)).sum()
    };
    let rocks = ["basalt", "granite", "limestone"];
    assert_eq!(
        total(&modded, &rocks) + total(&modded, &ORES),
        total(&plain, &rocks)
    );
    assert_eq!(modded.run("/stats")?, plain.run("/stats")?);
    Ok(())
}
