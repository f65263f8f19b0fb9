//! The shape of one cavern: a few overlapping chambers in a layered shell, with crystals inside.

use std::ops::RangeInclusive;

use world_mod_api::{Block, Column, Pos, Random};

use crate::COLUMN_SIZE;

/// One column in this many starts a cavern.
const RARITY: usize = 9;
const CHAMBERS: usize = 4;
const RADII: RangeInclusive<i32> = 8..=14;
/// How far a chamber lies from the cavern's middle. With the radius and the shell it stays under a
/// column's width, so no cavern reaches past the neighbours of the column that starts it.
const SCATTER: i32 = 11;
/// Deep down, but clear of the lava.
const HEIGHTS: RangeInclusive<i32> = 28..=34;
/// Chambers are this many times as wide as they are high.
const FLATTENING: f32 = 1.6;
const LINING: f32 = 1.8;
const SHELL: f32 = 3.6;
const CRYSTALS_PER_CHAMBER: usize = 9;

/// The blocks that a cavern is made of.
#[derive(Clone, Copy)]
pub struct Materials {
    pub crystal: Block,
    pub lining: Block,
    pub shell: Block,
    pub gold: Block,
}

struct Chamber {
    centre: Pos,
    radius: i32,
}

/// A spike that stands on the floor.
struct Crystal {
    /// A place in the open above it.
    over: Pos,
    height: i32,
}

pub struct Cavern {
    chambers: Vec<Chamber>,
    crystals: Vec<Crystal>,
}

impl Chamber {
    /// Roughly how many blocks `pos` lies behind the wall; negative in the open.
    fn depth(&self, pos: Pos) -> f32 {
        let (dx, dz) = (pos.x - self.centre.x, pos.z - self.centre.z);
        let dy = (pos.y - self.centre.y) as f32 * FLATTENING;
        // Unlike `hypot` and `powf`, `sqrt` gives the same bits on every platform.
        ((dx * dx + dz * dz) as f32 + dy * dy).sqrt() - self.radius as f32
    }
}

impl Cavern {
    /// The cavern, if any, that the column at `corner` starts.
    pub fn roll(corner: Pos, random: &mut Random) -> Option<Self> {
        if !random.one_in(RARITY) {
            return None;
        }
        let middle = Pos::new(
            corner.x + random.between(0, COLUMN_SIZE - 1),
            random.between(*HEIGHTS.start(), *HEIGHTS.end()),
            corner.z + random.between(0, COLUMN_SIZE - 1),
        );
        let (mut chambers, mut crystals) = (Vec::new(), Vec::new());
        for _ in 0..CHAMBERS {
            let centre = near(middle, SCATTER, random);
            let radius = random.between(*RADII.start(), *RADII.end());
            chambers.push(Chamber { centre, radius });
            crystals.extend((0..CRYSTALS_PER_CHAMBER).map(|_| Crystal {
                over: near(centre, radius * 2 / 3, random),
                height: random.between(2, 9),
            }));
        }
        Some(Self { chambers, crystals })
    }

    /// Draws the part that lies in `column`.
    pub fn draw(&self, column: &mut dyn Column, materials: &Materials) {
        let reach = ((*RADII.end() as f32 + SHELL) / FLATTENING) as i32;
        let middle = self.chambers[0].centre.y;
        for y in middle - reach..=middle + reach {
            for z in 0..COLUMN_SIZE {
                for x in 0..COLUMN_SIZE {
                    self.draw_block(column, Pos::new(x, y, z), materials);
                }
            }
        }
        for &Crystal { over, height } in &self.crystals {
            let at = |y| Pos { y, ..over };
            let open = (0..=over.y).rev().take_while(|&y| self.depth(at(y)) < 0.0);
            let floor = open.last().unwrap_or(over.y);
            for y in (floor..floor + height).filter(|&y| self.depth(at(y)) < 0.0) {
                column.set(at(y), materials.crystal);
            }
        }
    }

    fn depth(&self, pos: Pos) -> f32 {
        let depths = self.chambers.iter().map(|chamber| chamber.depth(pos));
        depths.fold(f32::INFINITY, f32::min)
    }

    /// Only rock becomes wall, so the tunnels that cross a cavern are its entrances.
    fn draw_block(&self, column: &mut dyn Column, pos: Pos, materials: &Materials) {
        let depth = self.depth(pos);
        if depth >= SHELL || !column.is_solid(pos) {
            return;
        }
        let block = if depth < 0.0 {
            Block::AIR
        } else if depth < LINING {
            materials.lining
        } else if is_gilded(pos, column.corner()) {
            materials.gold
        } else {
            materials.shell
        };
        column.set(pos, block);
    }
}

/// A place at the same height, up to `reach` away along each axis.
fn near(pos: Pos, reach: i32, random: &mut Random) -> Pos {
    let x = pos.x + random.between(-reach, reach);
    let z = pos.z + random.between(-reach, reach);
    Pos { x, z, ..pos }
}

/// Thin slanting sheets that run through the whole world, so they meet at the columns' borders.
fn is_gilded(pos: Pos, corner: Pos) -> bool {
    (corner.x + pos.x + 2 * pos.y + corner.z + pos.z).rem_euclid(13) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cavern_reaches_past_a_neighbouring_column() {
        assert!(((SCATTER + RADII.end()) as f32 + SHELL) < COLUMN_SIZE as f32);
    }
}
