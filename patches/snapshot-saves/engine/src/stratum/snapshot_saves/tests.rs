//! Saves with edits, unloading and failures forced into the middle of them.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{io, thread};

use tempfile::{TempDir, tempdir};

use super::*;
use crate::mining::cell::{CellPos, SIDE, sample_index};
use crate::mining::tests::{
    assert_seamless, edit_at_random, edited_cells, open, wait_until_blocked_on,
};
use crate::random::Random;
use crate::world::tests::{LOOT, loot_of, open_with};
use crate::{BlockPos, SaveStage, World};

const WEST: CellPos = CellPos { x: -1, y: 3, z: 0 };
const EAST: CellPos = CellPos { x: 0, y: 3, z: 0 };
/// A small sphere here changes those two cells.
const BORDER: BlockPos = BlockPos::new(0, 56, 8);

fn mined_world(folder: &TempDir) -> Arc<World> {
    let world = open(folder);
    world.mine(BORDER, 2).unwrap();
    Arc::new(world)
}

fn loaded(world: &World, pos: CellPos) -> Option<Arc<Cell>> {
    world.mining.cells.lock().get(&pos).cloned()
}

fn snapshot_of(world: &World) -> Snapshot<'_> {
    Snapshot::take(&world.mining, Snapshot::prepare(&world.mining))
}

/// Runs `action` in every later save, when it reaches `stage`.
fn at_stage(world: &Arc<World>, stage: SaveStage, action: impl Fn(&World) + Send + Sync + 'static) {
    let weak = Arc::downgrade(world);
    world.set_save_hook(move |reached| {
        if reached == stage {
            let world = weak.upgrade().unwrap();
            // An edit on this thread would wait for ever otherwise.
            let is_paused = world.changing.is_locked() || world.mining.jobs.try_read().is_none();
            assert!(!is_paused, "mining is paused");
            action(&world);
        }
        Ok(())
    });
}

#[test]
fn the_version_names_the_layer() {
    assert!(crate::version_lines().concat().contains("snapshot-saves"));
}

#[test]
fn the_writer_sees_no_edit_made_after_the_snapshot() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    let before = edited_cells(&world);
    // This reaches into more cells, which the save does not have. Live data would leave a seam.
    at_stage(&world, SaveStage::Encoding, |world| {
        world.mine(BORDER, 10).unwrap();
    });
    world.save().unwrap();
    drop(world);

    let world = open(&folder);
    assert!(edited_cells(&world) == before);
    assert_seamless(&world);
}

#[test]
fn the_blocks_and_the_loot_of_a_later_edit_stay_out_of_the_save_too() {
    let folder = tempdir().unwrap();
    let world = open_with(&folder, &[LOOT]);
    let centre = BlockPos::new(16, 56, 16);
    world.mine(centre, 2).unwrap();
    let before = (world.hash().unwrap(), loot_of(&world));
    at_stage(&world, SaveStage::Encoding, move |world| {
        assert!(world.mine(centre, 8).unwrap() > 0);
    });
    world.save().unwrap();
    drop(world);

    let world = open_with(&folder, &[LOOT]);
    assert_eq!((world.hash().unwrap(), loot_of(&world)), before);
}

#[test]
fn a_snapshot_waits_for_the_edit_in_flight() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    let change_shared_sample = |pos, x| {
        let cell = loaded(&world, pos).unwrap();
        let mut data = cell.data.write();
        data.densities[sample_index([x, 2, 2])] = 3;
        cell.note_change();
    };
    thread::scope(|scope| {
        let _job = world.mining.jobs.read();
        change_shared_sample(WEST, SIDE);
        let save = scope.spawn(|| world.save().unwrap());
        wait_until_blocked_on(&world.mining.jobs, &save);
        change_shared_sample(EAST, 0);
    });
    drop(world);
    assert_seamless(&open(&folder));
}

#[test]
fn a_cell_that_finds_no_pooled_arrays_is_still_copied() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    world.save().unwrap();
    let cells = [WEST, EAST].map(|pos| loaded(&world, pos).unwrap());
    let snapshot = thread::scope(|scope| {
        let job = world.mining.jobs.read();
        let taking = scope.spawn(|| snapshot_of(&world));
        // It has counted no modified cells, so it has brought no arrays.
        assert!(wait_until_blocked_on(&world.mining.jobs, &taking));
        for cell in &cells {
            cell.data.write().hit_points.fill(7);
            cell.mark_modified();
        }
        drop(job);
        taking.join().unwrap()
    });
    for cell in &cells {
        cell.data.write().hit_points.fill(9);
    }
    let batch = crate::store::Batch {
        cells: snapshot.records(1),
        ..Default::default()
    };
    world.store.write(&batch).unwrap();
    for pos in [WEST, EAST] {
        assert_eq!(world.store.cell(pos).unwrap().unwrap().hit_points[0], 7);
    }
}

#[test]
fn an_edit_during_a_save_goes_out_with_the_next() {
    for stage in [SaveStage::Encoding, SaveStage::Committing] {
        let folder = tempdir().unwrap();
        let world = mined_world(&folder);
        at_stage(&world, stage, |world| _ = world.mine(BORDER, 4).unwrap());
        world.save().unwrap();
        let hash = world.hash().unwrap();

        world.set_save_hook(|_| Ok(()));
        assert_eq!(world.save().unwrap().cells, 2);
        drop(world);
        assert_eq!(open(&folder).hash().unwrap(), hash);
    }
}

#[test]
fn a_failed_save_leaves_its_cells_modified() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    world.set_save_hook(|_| Err(io::Error::other("the disk is full")));
    world.save().unwrap_err();
    world.mining.unload();

    world.set_save_hook(|_| Ok(()));
    assert_eq!(world.save().unwrap().cells, 2);
}

#[test]
fn a_cell_stays_loaded_while_it_is_written() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    world.save().unwrap();
    assert!(world.mine(BORDER, 4).unwrap() > 0);
    at_stage(&world, SaveStage::Committing, |world| {
        world.mining.unload();
        // The store still has the smaller hole, so a reload would find voxels to mine again.
        assert_eq!(world.mine(BORDER, 4).unwrap(), 0);
    });
    world.save().unwrap();
}

#[test]
fn a_cell_stays_loaded_while_it_is_remeshed() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    world.save().unwrap();
    thread::scope(|scope| {
        // What a meshing job holds.
        let _job = world.mining.jobs.read();
        let _cell = loaded(&world, WEST).unwrap();
        let unloading = scope.spawn(|| world.mining.unload());
        wait_until_blocked_on(&world.mining.jobs, &unloading);
        assert!(loaded(&world, WEST).is_some());
    });
    assert_eq!(world.loaded_cells(), 0);
}

#[test]
fn a_warm_snapshot_allocates_no_arrays() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    let bytes_of_a_snapshot = || {
        let snapshot = || _ = snapshot_of(&world).finish(false);
        allocation_counter::measure(snapshot).bytes_total as usize
    };
    let (cold, warm) = (bytes_of_a_snapshot(), bytes_of_a_snapshot());
    assert!(cold >= 2 * size_of::<CellData>(), "{cold}");
    assert!(warm < size_of::<CellData>(), "{warm}");
}

#[test]
fn unmodified_cells_are_not_copied() {
    let folder = tempdir().unwrap();
    let world = mined_world(&folder);
    world.save().unwrap();
    assert_eq!(world.loaded_cells(), 2);
    let allocated = allocation_counter::measure(|| {
        assert!(snapshot_of(&world).copies.is_empty());
    });
    assert!((allocated.bytes_total as usize) < size_of::<CellData>());
}

#[test]
fn every_save_amid_deep_mixed_edits_around_the_origin_reloads_seamless() {
    let folder = tempdir().unwrap();
    let bursts = Arc::new(AtomicI32::new(0));
    let edit = move |world: &World| {
        let mut random = Random::at(2, 0, bursts.fetch_add(1, SeqCst), 0);
        (0..15).for_each(|_| edit_at_random(world, &mut random));
    };
    for stage in [SaveStage::Encoding, SaveStage::Committing].repeat(2) {
        let world = Arc::new(open(&folder));
        edit(&world);
        let at_the_snapshot = edited_cells(&world);
        at_stage(&world, stage, edit.clone());
        world.unload().unwrap();
        assert_seamless(&world);
        drop(world);

        let reloaded = open(&folder);
        assert!(edited_cells(&reloaded) == at_the_snapshot);
        assert_seamless(&reloaded);
    }
}
