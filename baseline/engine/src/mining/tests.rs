//! Mining tests that look inside cells, and the checks that they share.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ScopedJoinHandle};

use parking_lot::RwLock;
use tempfile::{TempDir, tempdir};

use super::cell::{CellData, CellPos, SIDE, State, offsets};
use super::march::{SUBDIVISIONS, Vertex};
use crate::blocks::{AIR, BEDROCK, GLOWCAP, GRANITE, LAVA};
use crate::chunk::LayerKind;
use crate::light::block_light;
use crate::pos::ColumnPos;
use crate::random::Random;
use crate::world::Area;
use crate::{BlockPos, Options, World};

/// Opens the world in `folder`, with columns within two of the origin.
pub fn open(folder: &TempDir) -> World {
    let world = World::open(folder.path(), &Options::default()).unwrap();
    world.pregen(2, |_| {}).unwrap();
    world
}

/// Waits until `thread` wants to write to `lock`, which the caller is reading. Returns false if
/// the thread ends instead.
pub fn wait_until_blocked_on<T, R>(lock: &RwLock<T>, thread: &ScopedJoinHandle<R>) -> bool {
    // A waiting writer turns new readers away.
    while lock.try_read().is_some() {
        if thread.is_finished() {
            return false;
        }
        thread::yield_now();
    }
    true
}

pub fn set_block(world: &World, pos: BlockPos, block: u16) {
    world
        .set_blocks(&BTreeMap::from([(pos, block)]), || {})
        .unwrap();
}

/// The edges with a triangle on one side only. Panics if one has two on the same side.
pub fn open_edges(triangles: &[[Vertex; 3]]) -> Vec<(Vertex, Vertex)> {
    let mut edges = HashSet::new();
    for &[a, b, c] in triangles {
        for edge in [(a, b), (b, c), (c, a)] {
            assert!(
                edges.insert(edge),
                "{edge:?} is used twice in one direction"
            );
        }
    }
    let is_open = |&(a, b): &(Vertex, Vertex)| !edges.contains(&(b, a));
    edges.iter().copied().filter(is_open).collect()
}

pub fn edited_cells(world: &World) -> BTreeMap<CellPos, CellData> {
    let mut cells = BTreeMap::new();
    let copy = |cell: &super::Cell| {
        cells.insert(cell.pos, cell.data.read().clone());
    };
    world.for_each_cell(copy).unwrap();
    cells
}

/// Checks that all cells agree on their borders, and that the exported mesh is open only where the
/// cells end.
pub fn assert_seamless(world: &World) {
    let cells = edited_cells(world);
    let mut samples = HashMap::new();
    for (pos, data) in &cells {
        for (offset, density) in offsets(SIDE + 1).zip(data.densities) {
            let first = *samples.entry(pos.block(offset)).or_insert(density);
            assert_eq!(first, density, "cells disagree at {:?}", pos.block(offset));
        }
    }
    for (a, b) in open_edges(&exported_triangles(world)) {
        // The cells on both sides of the edge's middle, which is in half subdivisions.
        let touching = [-1, 1].map(|nudge| {
            let [x, y, z] =
                [0, 1, 2].map(|i| (a[i] + b[i] + nudge).div_euclid(2 * SUBDIVISIONS * SIDE as i32));
            CellPos { x, y, z }
        });
        let is_interior = touching.iter().all(|pos| cells.contains_key(pos));
        assert!(!is_interior, "a crack from {a:?} to {b:?}");
    }
}

fn exported_triangles(world: &World) -> Vec<[Vertex; 3]> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("mesh.glb");
    let count = world.export_mesh(&path).unwrap();
    let file = gltf::Gltf::open(path).unwrap();
    let primitive = file.meshes().next().unwrap().primitives().next().unwrap();
    let reader = primitive.reader(|_| file.blob.as_deref());
    let to_vertex = |position: [f32; 3]| position.map(|n| (n * SUBDIVISIONS as f32) as i32);
    let vertices: Vec<_> = reader.read_positions().unwrap().map(to_vertex).collect();
    let indices = reader.read_indices().unwrap().into_u32();
    let corners: Vec<_> = indices.map(|index| vertices[index as usize]).collect();
    assert_eq!(corners.len(), 3 * count);
    corners.as_chunks().0.to_vec()
}

/// Mines or places somewhere deep, on either side of the origin.
pub fn edit_at_random(world: &World, random: &mut Random) {
    let [x, y, z] = [48, 40, 48].map(|limit| random.below(limit) as i32);
    let (centre, radius) = (BlockPos::new(x - 24, y, z - 24), 1 + random.below(6) as u32);
    if random.one_in(2) {
        world.mine(centre, radius).unwrap();
    } else {
        world.place(centre, radius).unwrap();
    }
}

/// Edits from four threads while this one saves and unloads. Edits go on past the last save.
fn edit_during_saves(world: &World, round: i32) {
    const SAVES: usize = 6;
    let (saves, edits) = (AtomicUsize::new(0), AtomicUsize::new(0));
    thread::scope(|scope| {
        let miner = |number| {
            let (saves, edits) = (&saves, &edits);
            scope.spawn(move || {
                let mut random = Random::at(1, 0, round, number);
                while saves.load(SeqCst) < SAVES {
                    edit_at_random(world, &mut random);
                    edits.fetch_add(1, SeqCst);
                }
                edit_at_random(world, &mut random);
            })
        };
        let miners = [0, 1, 2, 3].map(miner);
        for save in 1..=SAVES {
            while edits.load(SeqCst) < 40 * save && !miners.iter().all(|m| m.is_finished()) {
                thread::yield_now();
            }
            let unloaded = world.unload();
            saves.store(if unloaded.is_ok() { save } else { SAVES }, SeqCst);
            unloaded.unwrap();
        }
    });
}

#[test]
fn heavy_editing_with_saves_throughout_reloads_seamless() {
    let folder = tempdir().unwrap();
    edit_during_saves(&open(&folder), 0);
    // What comes back is a save from the midst of the edits.
    let world = open(&folder);
    assert_seamless(&world);

    edit_during_saves(&world, 1);
    assert_seamless(&world);
    world.save().unwrap();
    let (hash, cells) = (world.hash().unwrap(), edited_cells(&world));
    drop(world);
    let world = open(&folder);
    assert_eq!(world.hash().unwrap(), hash);
    assert!(edited_cells(&world) == cells);
    assert_seamless(&world);
}

#[test]
fn a_hole_in_solid_rock_is_a_closed_sphere_across_eight_cells() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    let centre = BlockPos::new(-16, 48, 0);
    world.place(centre, 12).unwrap();
    assert_eq!(world.mine(centre, 5).unwrap(), 515);

    let distance = |vertex: &Vertex| {
        let [x, y, z] = vertex.map(|n| n as f32 / SUBDIVISIONS as f32 - 0.5);
        (x + 16.0).hypot(y - 48.0).hypot(z)
    };
    let mut hole = exported_triangles(&world);
    hole.retain(|triangle| distance(&triangle[0]) < 8.0);
    assert!(hole.len() > 500 && open_edges(&hole).is_empty());
    assert!(
        hole.as_flattened()
            .iter()
            .all(|v| (distance(v) - 5.0).abs() < 0.1)
    );
}

#[test]
fn the_lining_of_a_hole_cracks_and_then_crumbles() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    let pos = CellPos { x: -1, y: 3, z: 0 };
    let lining = offsets(SIDE)
        .position(|offset| offset == [0, 8, 8])
        .unwrap();
    let voxel = || {
        let data = &edited_cells(&world)[&pos];
        (data.states[lining], data.hit_points[lining])
    };
    let centre = pos.block([3, 8, 8]);
    for hit_points in [80, 60, 40, 20] {
        world.mine(centre, 2).unwrap();
        assert_eq!(voxel(), (State::Cracked, hit_points));
    }
    assert!(world.mine(centre, 2).unwrap() > 0);
    assert_eq!(voxel(), (State::Mined, 0));
    assert_seamless(&world);
    world.place(centre, 3).unwrap();
    assert_eq!(voxel(), (State::Placed, 60));
}

#[test]
fn edited_cells_are_meshed_without_being_asked() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    world.mine(BlockPos::new(8, 40, 8), 3).unwrap();
    let cell = world.cell(CellPos { x: 0, y: 2, z: 0 }).unwrap();
    while !cell.is_meshed() {
        thread::yield_now();
    }
    assert!(!cell.mesh().is_empty());
}

#[test]
fn replacing_blocks_resets_their_cells_and_leaves_no_seam() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    let natural = world.hash().unwrap();
    world.mine(BlockPos::new(0, 20, 0), 9).unwrap();
    world.unload().unwrap();

    world.invert_caves(None, 0).unwrap();
    world.place(BlockPos::new(9, 20, 9), 8).unwrap();
    assert_seamless(&world);
    world.regenerate(0, |_| {}).unwrap();
    world.mine(BlockPos::new(8, 20, 8), 1).unwrap();
    assert_seamless(&world);

    world.regenerate(2, |_| {}).unwrap();
    assert_eq!(world.hash().unwrap(), natural);
    world.unload().unwrap();
    assert_eq!(world.hash().unwrap(), natural);
}

#[test]
fn blocks_that_are_set_among_edits_leave_no_seam() {
    let folder = tempdir().unwrap();
    let (world, mut random) = (open(&folder), Random::at(2, 0, 0, 0));
    for _ in 0..4 {
        let mut blocks = BTreeMap::new();
        for _ in 0..3000 {
            let pos = BlockPos::new(
                random.between(-34, 34),
                random.between(1, 50),
                random.between(-17, 17),
            );
            blocks.insert(pos, [AIR, crate::blocks::SAND][random.below(2)]);
        }
        (0..3).for_each(|_| edit_at_random(&world, &mut random));
        world.unload().unwrap();
        world.set_blocks(&blocks, || {}).unwrap();
        assert!(
            blocks
                .iter()
                .all(|(&pos, &block)| world.block_id(pos).unwrap() == block)
        );
    }
    // Cells that are made only now must agree with those that followed the blocks.
    (0..40).for_each(|_| edit_at_random(&world, &mut random));
    assert_seamless(&world);
}

/// The sunlight and the block light at `pos`.
fn light_at(world: &World, pos: BlockPos) -> (u16, u8) {
    let value = world
        .column(pos.column())
        .unwrap()
        .get(LayerKind::Light, pos);
    (value >> 4, block_light(value))
}

#[test]
fn a_dug_room_is_lit_by_a_glowing_block_by_lava_and_by_the_sky() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    // The room lies in four columns, in a ball of rubble that keeps the caves out.
    let at = |x, y| BlockPos::new(x, y, 0);
    world.place(at(0, 50), 9).unwrap();
    let before = world.stats().unwrap();
    let dug = world.mine(at(0, 50), 5).unwrap() as u64;
    assert_eq!(
        world.stats().unwrap().air_below_ground,
        before.air_below_ground + dug
    );
    assert_eq!(light_at(&world, at(-2, 50)), (0, 0));

    set_block(&world, at(1, 50), GLOWCAP);
    assert_eq!(light_at(&world, at(-2, 50)), (0, 6));
    assert!(world.stats().unwrap().lit > before.lit + 300);
    world.mine(at(1, 50), 1).unwrap();
    assert_eq!(world.stats().unwrap().lit, before.lit);

    set_block(&world, at(7, 50), LAVA);
    assert_eq!(light_at(&world, at(-2, 50)), (0, 0));
    world.mine(at(5, 50), 1).unwrap();
    assert_eq!(light_at(&world, at(-2, 50)), (0, 5));

    for y in (56..200).step_by(6) {
        world.mine(at(-2, y), 3).unwrap();
    }
    assert_eq!(light_at(&world, at(-2, 50)).0, 15);
    world.place(at(-2, 230), 2).unwrap();
    assert_eq!(light_at(&world, at(-2, 50)).0, 0);
}

#[test]
fn after_any_edits_the_blocks_agree_with_the_cells_and_the_light_is_up_to_date() {
    let folder = tempdir().unwrap();
    let (world, mut random) = (open(&folder), Random::at(4, 0, 0, 0));
    (0..60).for_each(|_| edit_at_random(&world, &mut random));
    for (cell, data) in edited_cells(&world) {
        for (offset, hit_points) in offsets(SIDE).zip(data.hit_points) {
            let block = world.block_id(cell.block(offset)).unwrap();
            assert_eq!(world.blocks.kind(block).is_solid(), hit_points > 0);
        }
    }
    let (hash, all) = (world.hash().unwrap(), world.generated_columns().unwrap());
    let area = Area::load(&world, &Vec::from_iter(all.clone())).unwrap();
    area.relight(&world, &all);
    assert_eq!(world.hash().unwrap(), hash);
}

#[test]
fn edits_beside_an_unfinished_column_do_not_pile_up_light_updates() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    let (edge, rim) = (BlockPos::new(95, 200, 5), ColumnPos::new(3, 0));
    let updates_after_a_lamp = || {
        set_block(&world, edge, GLOWCAP);
        world.column(rim).unwrap().map.pending_light_updates()
    };
    let first = updates_after_a_lamp();
    assert!(first.contains(&edge));
    assert_eq!(updates_after_a_lamp().len(), first.len());
}

#[test]
fn mining_takes_all_in_its_sphere_but_bedrock() {
    let folder = tempdir().unwrap();
    let world = open(&folder);
    world.pregen(3, |_| {}).unwrap();
    let (forest, lake) = (BlockPos::new(-4, 120, 44), BlockPos::new(-30, 8, 44));
    let in_the_sky = BlockPos::new(-4, 128, 44);
    set_block(&world, in_the_sky, BEDROCK);
    set_block(&world, BlockPos::new(-4, 127, 44), GLOWCAP);
    set_block(&world, BlockPos::new(-4, 129, 44), GRANITE);
    for (centre, kinds) in [
        (forest, &["log", "leaves", "glowcap"][..]),
        (lake, &["lava"]),
    ] {
        let contents = || {
            let cube = offsets(25).map(|offset| offset.map(|n| n as i32 - 12));
            let ball = cube.filter(|[x, y, z]| x * x + y * y + z * z <= 12 * 12);
            let places =
                ball.map(|[x, y, z]| BlockPos::new(centre.x + x, centre.y + y, centre.z + z));
            Vec::from_iter(
                places
                    .map(|pos| world.block_name(pos).unwrap())
                    .filter(|&name| name != "air"),
            )
        };
        let before = contents();
        assert!(kinds.iter().all(|kind| before.contains(kind)), "{kinds:?}");
        let mined = world.mine(centre, 12).unwrap();
        let left = contents();
        assert_eq!(HashSet::from_iter(left.clone()), HashSet::from(["bedrock"]));
        assert_eq!(mined, before.len() - left.len());
    }
    assert_eq!(world.block_id(in_the_sky).unwrap(), BEDROCK);
    assert_seamless(&world);
}

/// In that save, `/wgen regen 0` has cut through a hole at 32 80 16.
#[test]
fn new_cells_leave_no_seam_beside_those_of_a_format_3_save() {
    let folder = tempdir().unwrap();
    let fixture = include_bytes!("../../tests/fixtures/format-3.redb.zlib");
    let save = miniz_oxide::inflate::decompress_to_vec_zlib(fixture).unwrap();
    std::fs::write(folder.path().join("world.redb"), save).unwrap();
    let world = open(&folder);
    world.mine(BlockPos::new(22, 80, 16), 2).unwrap();
    assert_seamless(&world);
}
