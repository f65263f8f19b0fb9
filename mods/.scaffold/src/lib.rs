//! Builds glowing pyramids across the land.

use world_mod_api::{Block, Column, Pos, Random, Registry};

const HEIGHT: i32 = 5;

/// Runs once when a world opens, after the files in `data/` are read.
pub fn register(registry: &mut Registry) {
    let beacon = registry.block("beacon");
    registry.add_pass("pyramids", move |column, random| {
        build_pyramid(column, random, beacon);
    });
    registry.add_command("beacons", "count the beacon blocks", move |world, _| {
        Ok(format!("{} beacon blocks", world.count(beacon)?))
    });
}

fn build_pyramid(column: &mut dyn Column, random: &mut Random, block: Block) {
    // A pass writes only to its own column, so the pyramid keeps away from the edges.
    let x = random.between(HEIGHT, 31 - HEIGHT);
    let z = random.between(HEIGHT, 31 - HEIGHT);
    let Some(ground) = column.ground(x, z) else {
        return;
    };
    for reach in 0..HEIGHT {
        let y = ground + HEIGHT - reach;
        for dx in -reach..=reach {
            for dz in -reach..=reach {
                column.set(Pos::new(x + dx, y, z + dz), block);
            }
        }
    }
}
