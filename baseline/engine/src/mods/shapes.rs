//! The blocks of boxes, spheres and structures.

use std::ops::RangeInclusive;

use world_mod_api::{Block, Land, Pos, Shape, host};

use super::land::ModLand;

/// Blocks between the crumbled and the whole parts of a decayed structure.
const DECAY_WAVELENGTH: f64 = 9.0;

/// A structure's blocks.
pub struct Blueprint {
    /// As `mod:name`.
    pub name: String,
    pub size: Pos,
    /// In `y`, `z`, `x` order. `None` leaves what is there.
    pub cells: Vec<Option<Block>>,
    /// What reaches from its lowest blocks down to the terrain.
    pub foundation: Option<Block>,
    /// The greatest share of its height that has fallen.
    pub decay: f64,
}

/// The blocks from one corner to the other, along `x`, `y` and `z`. A shape can reach past an `i32`.
#[derive(Clone)]
pub struct Bounds(pub [RangeInclusive<i64>; 3]);

fn wide(pos: Pos) -> [i64; 3] {
    [pos.x, pos.y, pos.z].map(i64::from)
}

impl Bounds {
    fn between(from: [i64; 3], to: [i64; 3]) -> Self {
        Self(std::array::from_fn(|axis| {
            from[axis].min(to[axis])..=from[axis].max(to[axis])
        }))
    }

    pub fn within(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|axis| {
            let (ours, theirs) = (&self.0[axis], &other.0[axis]);
            *ours.start().max(theirs.start())..=*ours.end().min(theirs.end())
        }))
    }

    pub fn volume(&self) -> u128 {
        self.0
            .iter()
            .map(|range| (range.end() + 1 - range.start()).max(0) as u128)
            .product()
    }
}

impl Blueprint {
    /// Its size along `x` and `z`, once it is turned.
    pub fn footprint(&self, turns: u8) -> (i32, i32) {
        if turns.is_multiple_of(2) {
            (self.size.x, self.size.z)
        } else {
            (self.size.z, self.size.x)
        }
    }

    /// The cell at an offset from the corner of the turned structure.
    fn cell(&self, x: i32, y: i32, z: i32, turns: u8) -> Option<Block> {
        let size = self.size;
        let (x, z) = match turns % 4 {
            0 => (x, z),
            1 => (z, size.z - 1 - x),
            2 => (size.x - 1 - x, size.z - 1 - z),
            _ => (size.x - 1 - z, x),
        };
        self.cells[((y * size.z + z) * size.x + x) as usize]
    }
}

impl ModLand<'_> {
    /// All that `shape` may touch. `origin` is where its positions count from.
    pub fn bounds_of(&self, shape: Shape, origin: Pos) -> Bounds {
        let placed = |pos: Pos| {
            let (pos, origin) = (wide(pos), wide(origin));
            [0, 1, 2].map(|axis| pos[axis] + origin[axis])
        };
        match shape {
            Shape::Box { from, to, .. } => Bounds::between(placed(from), placed(to)),
            Shape::Sphere { centre, radius, .. } => {
                let reach = i64::from(radius);
                Bounds::between(
                    placed(centre).map(|n| n - reach),
                    placed(centre).map(|n| n + reach),
                )
            }
            Shape::Structure {
                structure,
                corner,
                turns,
            } => {
                let blueprint = &self.all.structures[host::structure_index(structure)];
                let ([x, y, z], (width, depth)) = (placed(corner), blueprint.footprint(turns));
                Bounds::between(
                    [x, y, z],
                    [
                        x + i64::from(width) - 1,
                        y + i64::from(blueprint.size.y) - 1,
                        z + i64::from(depth) - 1,
                    ],
                )
            }
            _ => unreachable!("the engine knows every shape of its own API"),
        }
    }

    /// Gives `set` the blocks of `shape` that lie in `clip`, by their places in the world.
    pub fn draw(&self, shape: Shape, origin: Pos, clip: &Bounds, mut set: impl FnMut(Pos, Block)) {
        let bounds = self.bounds_of(shape, origin);
        let first = bounds.0.clone().map(|range| *range.start());
        let Bounds([xs, ys, zs]) = bounds.within(clip);
        for (x, z) in zs.flat_map(|z| xs.clone().map(move |x| (x, z))) {
            let mut set = |y: i64, block| set(Pos::new(x as i32, y as i32, z as i32), block);
            // From the top down, so that a column's heights move once.
            let ys = ys.clone().rev();
            match shape {
                Shape::Box { block, .. } => ys.for_each(|y| set(y, block)),
                Shape::Sphere { radius, block, .. } => {
                    let square = |n: i64, axis: usize| {
                        i128::from(n - first[axis] - i64::from(radius)).pow(2)
                    };
                    let room = i128::from(radius).pow(2) - square(x, 0) - square(z, 2);
                    ys.filter(|&y| square(y, 1) <= room)
                        .for_each(|y| set(y, block));
                }
                Shape::Structure {
                    structure, turns, ..
                } => {
                    let blueprint = &self.all.structures[host::structure_index(structure)];
                    let cell = |y: i64| {
                        blueprint.cell(
                            (x - first[0]) as i32,
                            (y - first[1]) as i32,
                            (z - first[2]) as i32,
                            turns,
                        )
                    };
                    let wear = 0.5
                        + 0.7
                            * self.noise(
                                x as f64 / DECAY_WAVELENGTH,
                                0.0,
                                z as f64 / DECAY_WAVELENGTH,
                            );
                    let fallen =
                        f64::from(blueprint.size.y - 1) * blueprint.decay * wear.clamp(0.0, 1.0);
                    let top = bounds.0[1].end() - fallen as i64;
                    for (y, block) in ys.filter_map(|y| Some((y, cell(y)?))) {
                        set(y, if y > top { Block::AIR } else { block });
                    }
                    if let Some(block) = blueprint
                        .foundation
                        .filter(|_| cell(first[1]).is_some_and(|lowest| lowest != Block::AIR))
                    {
                        let ground = i64::from(self.terrain_height(x as i32, z as i32));
                        (ground + 1..first[1].min(clip.0[1].end() + 1)).for_each(|y| set(y, block));
                    }
                }
                _ => {}
            }
        }
    }
}
