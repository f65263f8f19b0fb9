//! What the tests of mods share.

use world_server::{Mod, TestWorld};

pub fn generated(mods: &[Mod], radius: u32) -> TestWorld {
    let world = TestWorld::new(mods).unwrap();
    world.run(&format!("/pregen {radius}")).unwrap();
    world
}

pub fn hash(world: &TestWorld) -> String {
    world.run("/hash").unwrap()
}
