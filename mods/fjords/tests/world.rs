//! The patched engine. These tests need a tree that was bootstrapped with the mod.

use world_server::TestWorld;

const SEA_LEVEL: i32 = 90;
/// With the default seed, a place in the middle of a fjord. The baseline has dry land there.
const FJORD: (i32, i32) = (75, 10);

fn generate() -> Result<TestWorld, String> {
    let world = TestWorld::new(&[])?;
    world.run("/pregen 2")?;
    Ok(world)
}

#[test]
fn the_sea_fills_a_fjord_down_to_a_sandy_bed() -> Result<(), String> {
    let (world, (x, z)) = (generate()?, FJORD);
    let downwards = (0..=SEA_LEVEL).rev().map(|y| world.block(x, y, z));
    let depth = downwards.take_while(|&block| block == "water").count();
    assert_eq!(depth, 16);
    assert_eq!(world.block(x, SEA_LEVEL - 16, z), "sand");
    Ok(())
}

#[test]
fn nothing_hangs_over_a_fjord_and_the_land_beside_it_keeps_its_trees() -> Result<(), String> {
    let (world, (x, z)) = (generate()?, FJORD);
    for z in z - 10..z + 10 {
        assert!((SEA_LEVEL + 1..256).all(|y| world.block(x, y, z) == "air"));
    }
    assert!(world.count("log") > 500);
    Ok(())
}
