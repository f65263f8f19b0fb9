//! Mining and placing a sphere.

use std::ops::RangeInclusive;

use world_mod_api::{Event, host};

use super::cell::{CellData, CellPos, SIDE, SURFACE, State, offsets};
use crate::chunk::LayerKind;
use crate::error::{Result, in_range};
use crate::pos::{BlockPos, HEIGHT};
use crate::world::World;

const MAX_RADIUS: i32 = 32;
/// Mesh vertices are exact in an `f32` up to twice this far out.
const MAX_COORDINATE: i32 = 32_768;
/// The change in density for each block of distance from the sphere's surface.
const FALLOFF: f32 = 64.0;
/// No sample further than this outside the sphere changes.
const FRINGE: i32 = 2;
/// What a strike takes from the voxels up to one block outside its sphere.
const CRACK_DAMAGE: u8 = 20;
/// The most density that the corners of a crumbled voxel keep.
const CRUMBLED_DENSITY: u8 = 112;
const PLACED_HIT_POINTS: u8 = 60;
/// The heights of the samples that can change: not those on the bedrock, nor the world's lid.
const EDITABLE: RangeInclusive<i32> = 2..=HEIGHT as i32 - 1;

#[derive(Clone, Copy)]
enum Tool {
    Mine,
    Place,
}

/// The voxels that an edit has filled or emptied, each with its state before.
#[derive(Default)]
struct Changes {
    voxels: Vec<(BlockPos, State)>,
    /// Those of them that lie outside the sphere.
    crumbled: Vec<BlockPos>,
}

impl World {
    /// Digs out the sphere around the block at `centre`, and cracks the voxels that line it. Those
    /// crumble when their hit points run out. Returns the number of voxels removed.
    pub fn mine(&self, centre: BlockPos, radius: u32) -> Result<usize> {
        let (sphere, centre) = (Sphere::new(centre, radius)?, centre.into());
        self.ask_before(host::edit(world_mod_api::Tool::Mine, centre, radius))?;
        let gone = self.edit(Tool::Mine, sphere)?;
        // Before any handler, which could set a block there.
        let mined = self.list_mined(|| {
            let blocks = gone.iter().map(|&(pos, state)| {
                let block = self.column(pos.column())?.get(LayerKind::Blocks, pos);
                let shown = self.edited_block(state, true, block).unwrap_or(block);
                Ok((pos.into(), host::block(shown)))
            });
            Ok(host::mined(centre, radius, blocks.collect::<Result<_>>()?))
        })?;
        self.announce(Event::Mined { centre, radius });
        if let Some(mined) = mined {
            self.announce_mined(&mined);
        }
        Ok(gone.len())
    }

    /// Fills the sphere around the block at `centre`. Returns the number of voxels added.
    pub fn place(&self, centre: BlockPos, radius: u32) -> Result<usize> {
        let (sphere, centre) = (Sphere::new(centre, radius)?, centre.into());
        self.ask_before(host::edit(world_mod_api::Tool::Place, centre, radius))?;
        let count = self.edit(Tool::Place, sphere)?.len();
        self.announce(Event::Placed { centre, radius });
        Ok(count)
    }

    fn edit(&self, tool: Tool, sphere: Sphere) -> Result<Vec<(BlockPos, State)>> {
        let _job = self.mining.jobs.read();
        let cells = sphere.cells().into_iter().map(|pos| self.cell(pos));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        // All at once, so that overlapping edits reach every copy of a border sample in the same
        // order; and in sorted order, so that they cannot deadlock.
        let mut locked: Vec<_> = cells.iter().map(|cell| cell.data.write()).collect();

        let mut changes = Changes::default();
        for (cell, data) in cells.iter().zip(&mut locked) {
            sphere.edit_voxels(tool, cell.pos, data, &mut changes);
        }
        for (cell, data) in cells.iter().zip(&mut locked) {
            sphere.edit_densities(tool, cell.pos, data);
            hollow_out(&changes.crumbled, cell.pos, data);
            data.is_edited = true;
            cell.note_change();
            self.mining.remesher.enqueue(cell);
        }
        Ok(changes.voxels)
    }
}

#[derive(Clone, Copy)]
struct Sphere {
    centre: BlockPos,
    radius: i32,
}

impl Sphere {
    fn new(centre: BlockPos, radius: u32) -> Result<Self> {
        in_range("X", centre.x, -MAX_COORDINATE, MAX_COORDINATE)?;
        in_range("Y", centre.y, 0, HEIGHT as i32 - 1)?;
        in_range("Z", centre.z, -MAX_COORDINATE, MAX_COORDINATE)?;
        let radius = in_range("the radius", radius, 1, MAX_RADIUS)?;
        Ok(Self { centre, radius })
    }

    /// Every cell with a copy of a sample that can change, sorted.
    fn cells(self) -> Vec<CellPos> {
        let reach = self.radius + FRINGE;
        let span =
            |n: i32| (n - reach).div_euclid(SIDE as i32)..=(n + reach).div_euclid(SIDE as i32);
        let mut cells = Vec::new();
        for x in span(self.centre.x) {
            for y in span(self.centre.y).filter(|y| (0..(HEIGHT / SIDE) as i32).contains(y)) {
                cells.extend(span(self.centre.z).map(|z| CellPos { x, y, z }));
            }
        }
        cells
    }

    /// How far outside the sphere a point is that lies `shift` from the middle of `block` on each
    /// axis. It is negative inside.
    fn distance(self, block: BlockPos, shift: f32) -> f32 {
        let centre = self.centre;
        let [x, y, z] =
            [block.x - centre.x, block.y - centre.y, block.z - centre.z].map(|n| n as f32 + shift);
        (x * x + y * y + z * z).sqrt() - self.radius as f32
    }

    fn edit_voxels(self, tool: Tool, pos: CellPos, data: &mut CellData, changes: &mut Changes) {
        let voxels = data.states.iter_mut().zip(&mut data.hit_points);
        for ((state, hit_points), offset) in voxels.zip(offsets(SIDE)) {
            let block = pos.block(offset);
            let distance = self.distance(block, 0.0);
            let (before, is_solid) = (*state, *hit_points > 0);
            match tool {
                _ if block.y == 0 => {}
                Tool::Place if !is_solid && distance <= 0.0 => {
                    (*state, *hit_points) = (State::Placed, PLACED_HIT_POINTS);
                    changes.voxels.push((block, before));
                }
                // These are less than half filled, so they get no hit points.
                Tool::Place if !is_solid && distance <= 1.0 => *state = State::Placed,
                Tool::Mine if !is_solid && distance <= 0.0 && *state == State::Placed => {
                    *state = State::Mined
                }
                Tool::Mine if is_solid && distance <= 0.0 => {
                    (*state, *hit_points) = (State::Mined, 0);
                    changes.voxels.push((block, before));
                }
                Tool::Mine if is_solid && distance <= 1.0 => {
                    *hit_points = hit_points.saturating_sub(CRACK_DAMAGE);
                    *state = match before {
                        State::Placed | State::PlacedAndCracked => State::PlacedAndCracked,
                        _ => State::Cracked,
                    };
                    if *hit_points == 0 {
                        *state = State::Mined;
                        changes.voxels.push((block, before));
                        changes.crumbled.push(block);
                    }
                }
                _ => {}
            }
        }
    }

    fn edit_densities(self, tool: Tool, pos: CellPos, data: &mut CellData) {
        for (density, offset) in data.densities.iter_mut().zip(offsets(SIDE + 1)) {
            let sample = pos.block(offset);
            if EDITABLE.contains(&sample.y) {
                // The cast saturates, which leaves everything beyond the fringe as it is.
                let hollow = (SURFACE + 0.5 + FALLOFF * self.distance(sample, -0.5)) as u8;
                *density = match tool {
                    Tool::Mine => hollow.min(*density),
                    Tool::Place => (u8::MAX - hollow).max(*density),
                };
            }
        }
    }
}

/// Lowers this cell's copies of the corners of `crumbled` voxels, wherever those lie.
fn hollow_out(crumbled: &[BlockPos], pos: CellPos, data: &mut CellData) {
    for block in crumbled {
        for [x, y, z] in offsets(2) {
            let corner = BlockPos::new(block.x + x as i32, block.y + y as i32, block.z + z as i32);
            if let Some(index) = pos
                .sample_at(corner)
                .filter(|_| EDITABLE.contains(&corner.y))
            {
                data.densities[index] = data.densities[index].min(CRUMBLED_DENSITY);
            }
        }
    }
}
