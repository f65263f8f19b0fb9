//! Caverns of glowing crystal deep in the rock, and a command that finds them.

mod cavern;

use world_mod_api::{Block, BlockSpec, Column, Pos, Registry, Result, World};

use cavern::{Cavern, Materials};

const COLUMN_SIZE: i32 = 32;

/// Adds the blocks, the pass and `/crystals`.
pub fn register(registry: &mut Registry) {
    let materials = Materials {
        crystal: registry.add_block(BlockSpec::new("crystal", [150, 240, 255]).glow(13)),
        lining: registry.add_block(BlockSpec::new("amethyst", [140, 70, 210])),
        shell: registry.add_block(BlockSpec::new("calcite", [226, 222, 210])),
        gold: registry.block("ores:gold"),
    };
    registry.add_pass("caverns", move |column, _| carve(column, &materials));
    registry.add_command(
        "crystals",
        "find the crystal nearest to X Y Z, or to the origin",
        move |world, words| find(world, materials.crystal, words),
    );
}

/// Each column draws its part of its neighbours' caverns too, so they cross its borders.
fn carve(column: &mut dyn Column, materials: &Materials) {
    for dz in -1..=1 {
        for dx in -1..=1 {
            let corner = Pos::new(dx * COLUMN_SIZE, 0, dz * COLUMN_SIZE);
            if let Some(cavern) = Cavern::roll(corner, &mut column.neighbour_random(dx, dz)) {
                cavern.draw(column, materials);
            }
        }
    }
}

fn find(world: &dyn World, crystal: Block, words: &[&str]) -> Result<String> {
    let numbers: Vec<_> = words.iter().map(|word| word.parse().ok()).collect();
    let from = match numbers[..] {
        [] => Pos::new(0, 0, 0),
        [Some(x), Some(y), Some(z)] => Pos::new(x, y, z),
        _ => return Err("it takes three whole numbers, X Y Z, or nothing".into()),
    };
    Ok(match world.nearest(crystal, from)? {
        Some(Pos { x, y, z }) => {
            let count = world.count(crystal)?;
            format!("{count} crystal blocks, the nearest at {x} {y} {z}")
        }
        None => "no crystals yet; /pregen a wider area".to_owned(),
    })
}
