//! Mining and placing a sphere.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use world_mod_api::{Event, host};

use super::cell::{CellData, CellPos, SIDE, SURFACE, State, UNBREAKABLE, offsets};
use super::natural::cube;
use crate::blocks::{AIR, BlockId, RUBBLE};
use crate::chunk::LayerKind;
use crate::error::{Result, in_range};
use crate::pos::{BlockPos, HEIGHT};
use crate::world::{Area, World};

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

/// What an edit has done to the voxels.
#[derive(Default)]
struct VoxelChanges {
    /// Those that it has filled or emptied.
    voxels: Vec<BlockPos>,
    /// Those of them that lie outside the sphere.
    crumbled: Vec<BlockPos>,
    /// The corners of bedrock that a mod has put above the world's floor. They keep their density.
    on_bedrock: HashSet<BlockPos>,
}

impl VoxelChanges {
    fn can_reach(&self, sample: BlockPos) -> bool {
        EDITABLE.contains(&sample.y) && !self.on_bedrock.contains(&sample)
    }
}

impl World {
    /// Removes all but bedrock in the sphere around the block at `centre`, and cracks the voxels
    /// that line it. Those crumble when their hit points run out. Returns the number of voxels removed.
    pub fn mine(&self, centre: BlockPos, radius: u32) -> Result<usize> {
        let (sphere, centre) = (Sphere::new(centre, radius)?, centre.into());
        let _with_its_handlers = self.begin_edit(world_mod_api::Tool::Mine, centre, radius)?;
        let gone = self.edit(Tool::Mine, sphere)?;
        let blocks = gone
            .iter()
            .map(|&(pos, block)| (pos.into(), host::block(block)));
        self.announce(Event::Mined { centre, radius });
        self.announce_mined(|| host::mined(centre, radius, blocks.collect()));
        Ok(gone.len())
    }

    /// Fills the sphere around the block at `centre`. Returns the number of voxels added.
    pub fn place(&self, centre: BlockPos, radius: u32) -> Result<usize> {
        let (sphere, centre) = (Sphere::new(centre, radius)?, centre.into());
        let _with_its_handlers = self.begin_edit(world_mod_api::Tool::Place, centre, radius)?;
        let count = self.edit(Tool::Place, sphere)?.len();
        self.announce(Event::Placed { centre, radius });
        Ok(count)
    }

    /// Changes the cells, and then the blocks and their light. Gives each place that it has filled or
    /// emptied, with what was there.
    fn edit(&self, tool: Tool, sphere: Sphere) -> Result<Vec<(BlockPos, BlockId)>> {
        let _changing = self.changing.lock();
        let _job = self.mining.jobs.read();
        // Whatever can fail comes before the first change.
        let cells = sphere.cells().into_iter().map(|pos| self.cell(pos));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let columns = BTreeSet::from_iter(cells.iter().map(|cell| cell.pos.column()));
        let area = Area::load(self, &Vec::from_iter(columns))?;
        let contents_of = |pos: BlockPos| match area.column_of(pos).get(LayerKind::Blocks, pos) {
            AIR => area.column_of(pos).get(LayerKind::Fluids, pos),
            block => block,
        };

        let mut changes = VoxelChanges::default();
        // All at once, so that no cell is meshed between its voxels and its densities.
        let mut locked: Vec<_> = cells.iter().map(|cell| cell.data.write()).collect();
        for (cell, data) in cells.iter().zip(&mut locked) {
            sphere.edit_voxels(tool, cell.pos, data, &mut changes, contents_of);
        }
        for (cell, mut data) in cells.iter().zip(locked) {
            sphere.edit_densities(tool, cell.pos, &mut data, &changes);
            hollow_out(&changes, cell.pos, &mut data);
            data.is_edited = true;
            cell.note_change();
            self.mining.remesher.enqueue(cell);
        }

        let before = changes
            .voxels
            .iter()
            .map(|&pos| (pos, contents_of(pos)))
            .collect();
        let block = match tool {
            Tool::Mine => AIR,
            Tool::Place => RUBBLE,
        };
        area.put_blocks(self, changes.voxels.iter().map(|&pos| (pos, block)));
        Ok(before)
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

    fn edit_voxels(
        self,
        tool: Tool,
        pos: CellPos,
        data: &mut CellData,
        changes: &mut VoxelChanges,
        contents_of: impl Fn(BlockPos) -> BlockId,
    ) {
        let voxels = data.states.iter_mut().zip(&mut data.hit_points);
        for ((state, hit_points), offset) in voxels.zip(offsets(SIDE)) {
            let block = pos.block(offset);
            let distance = self.distance(block, 0.0);
            let (before, is_solid) = (*state, *hit_points > 0);
            match tool {
                _ if block.y == 0 => {}
                Tool::Place if !is_solid && distance <= 0.0 => {
                    (*state, *hit_points) = (State::Placed, PLACED_HIT_POINTS);
                    changes.voxels.push(block);
                }
                // These are less than half filled, so they get no hit points.
                Tool::Place if !is_solid && distance <= 1.0 => *state = State::Placed,
                Tool::Mine if *hit_points == UNBREAKABLE => {
                    changes.on_bedrock.extend(cube(block, 1))
                }
                // Plants and fluids have no hit points.
                Tool::Mine if distance <= 0.0 && (is_solid || contents_of(block) != AIR) => {
                    (*state, *hit_points) = (State::Mined, 0);
                    changes.voxels.push(block);
                }
                Tool::Mine if distance <= 0.0 && before == State::Placed => *state = State::Mined,
                Tool::Mine if is_solid && distance <= 1.0 => {
                    *hit_points = hit_points.saturating_sub(CRACK_DAMAGE);
                    *state = match before {
                        State::Placed | State::PlacedAndCracked => State::PlacedAndCracked,
                        _ => State::Cracked,
                    };
                    if *hit_points == 0 {
                        *state = State::Mined;
                        changes.voxels.push(block);
                        changes.crumbled.push(block);
                    }
                }
                _ => {}
            }
        }
    }

    fn edit_densities(self, tool: Tool, pos: CellPos, data: &mut CellData, changes: &VoxelChanges) {
        for (density, offset) in data.densities.iter_mut().zip(offsets(SIDE + 1)) {
            let sample = pos.block(offset);
            if changes.can_reach(sample) {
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

/// Lowers this cell's copies of the corners of the crumbled voxels, wherever those lie.
fn hollow_out(changes: &VoxelChanges, pos: CellPos, data: &mut CellData) {
    for corner in changes.crumbled.iter().flat_map(|&block| cube(block, 1)) {
        if let Some(index) = pos.sample_at(corner).filter(|_| changes.can_reach(corner)) {
            data.densities[index] = data.densities[index].min(CRUMBLED_DENSITY);
        }
    }
}
