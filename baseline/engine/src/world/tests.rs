//! Saves that are forced into the middle of edits and of the mods' handlers.

use std::sync::{Arc, Barrier, mpsc};
use std::{io, thread};

use tempfile::{TempDir, tempdir};
use world_mod_api::{Event, Registry, Value};

use super::*;
use crate::SaveStage;
use crate::mining::tests::wait_until_blocked_on;

const ROCK: BlockPos = BlockPos::new(8, 50, 8);

/// Keeps the number of blocks that were mined.
pub const LOOT: Mod = Mod::new("loot", "1.0.0").with_code(|registry| {
    registry.on_mined(|world, mined| {
        let before = match world.state("blocks") {
            Some(Value::Number(count)) => count,
            _ => 0.0,
        };
        world.set_state("blocks", Some((before + mined.blocks.len() as f64).into()))
    });
});

pub fn open_with(folder: &TempDir, mods: &[Mod]) -> Arc<World> {
    let world = World::open_with_mods(folder.path(), &Options::default(), mods).unwrap();
    world.pregen(1, |_| {}).unwrap();
    Arc::new(world)
}

pub fn loot_of(world: &World) -> Option<Value> {
    world.mods.state.get("loot", "blocks")
}

/// Whether the save in `folder` has the hole at `ROCK`, and whether it has its loot.
fn hole_and_loot(folder: &TempDir) -> (bool, bool) {
    let world = World::open(folder.path(), &Options::default()).unwrap();
    (
        world.block_name(ROCK).unwrap() == "air",
        loot_of(&world).is_some(),
    )
}

/// Adds a handler of mining that meets the test at `in_step` twice, and stands still in between.
fn pause_after_mining(registry: &mut Registry, in_step: &'static Barrier) {
    registry.on_event(move |_, event| {
        if matches!(event, Event::Mined { .. }) {
            in_step.wait();
            in_step.wait();
        }
    });
}

/// Starts a save, and returns once that waits for a mod or has ended.
fn save_beside<'scope>(scope: &'scope thread::Scope<'scope, '_>, world: &'scope World) {
    let (news, heard) = mpsc::channel();
    let waits = news.clone();
    world.set_save_hook(move |stage| match stage {
        SaveStage::Waiting => waits.send(()).map_err(io::Error::other),
        _ => Ok(()),
    });
    scope.spawn(move || {
        world.save().unwrap();
        _ = news.send(());
    });
    heard.recv().unwrap();
}

#[test]
fn a_save_has_neither_an_edit_after_its_moment_nor_the_loot() {
    let folder = tempdir().unwrap();
    let world = open_with(&folder, &[LOOT]);
    let weak = Arc::downgrade(&world);
    // No cell is modified yet, so the save holds up no edit.
    world.set_save_hook(move |stage| {
        if stage == SaveStage::Encoding {
            weak.upgrade().unwrap().mine(ROCK, 3).unwrap();
        }
        Ok(())
    });
    assert!(world.save().unwrap().columns > 0);
    assert!(loot_of(&world).is_some());
    drop(world);
    assert_eq!(hole_and_loot(&folder), (false, false));
}

#[test]
fn a_save_between_an_edit_and_its_handler_has_both() {
    static IN_STEP: Barrier = Barrier::new(2);
    let brake =
        Mod::new("brake", "1.0.0").with_code(|registry| pause_after_mining(registry, &IN_STEP));
    let folder = tempdir().unwrap();
    let world = open_with(&folder, &[brake, LOOT]);
    thread::scope(|scope| {
        scope.spawn(|| world.mine(ROCK, 3).unwrap());
        IN_STEP.wait();
        save_beside(scope, &world);
        IN_STEP.wait();
    });
    drop(world);
    assert_eq!(hole_and_loot(&folder), (true, true));
}

#[test]
fn a_save_cannot_slip_in_before_an_edits_first_handler() {
    let folder = tempdir().unwrap();
    let world = open_with(&folder, &[LOOT]);
    thread::scope(|scope| {
        let obstacle = world.advancing.read();
        let edit = scope.spawn(|| world.mine(ROCK, 3).unwrap());
        assert!(wait_until_blocked_on(&world.advancing, &edit));
        assert!(world.mods.calling.is_locked(), "a save could come next");
        save_beside(scope, &world);
        drop(obstacle);
    });
    drop(world);
    assert_eq!(hole_and_loot(&folder), (true, true));
}

#[test]
fn a_world_that_is_stopping_is_saved_past_a_handler_that_never_returns() {
    static IN_STEP: Barrier = Barrier::new(2);
    let hung =
        Mod::new("hung", "1.0.0").with_code(|registry| pause_after_mining(registry, &IN_STEP));
    let folder = tempdir().unwrap();
    let world = open_with(&folder, &[hung]);
    thread::scope(|scope| {
        scope.spawn(|| world.mine(ROCK, 3).unwrap());
        IN_STEP.wait();
        world.interrupt();
        let saved = world.save();
        IN_STEP.wait();
        assert!(saved.unwrap().cells > 0);
    });
}
