//! A mod hears of each new column exactly once.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};

use tempfile::{TempDir, tempdir};
use world_engine::{Mod, Options, World};
use world_mod_api::{Event, Registry, Value};

/// Counts in the saved state how often it has heard of each column. `/heard` lists those numbers.
fn count_columns(registry: &mut Registry) {
    registry.try_on_event(|world, event| {
        let Event::ColumnGenerated { corner } = event else {
            return Ok(());
        };
        let key = format!("{} {}", corner.x, corner.z);
        let before = match world.state(&key) {
            Some(Value::Text(marks)) => marks,
            _ => String::new(),
        };
        world.set_state(&key, Some(Value::Text(before + "x")))
    });
    registry.add_command("heard", "", |world, _| {
        let counts = world
            .state_keys()
            .into_iter()
            .map(|key| match world.state(&key) {
                Some(Value::Text(marks)) => marks.len().to_string(),
                _ => unreachable!(),
            });
        Ok(counts.collect())
    });
}

const COUNTER: Mod = Mod::new("counter", "1.0.0").with_code(count_columns);

fn open(folder: &TempDir, mods: &[Mod]) -> World {
    World::open_with_mods(folder.path(), &Options::default(), mods).unwrap()
}

fn heard_by_each(world: &World) -> Vec<String> {
    let ask = |command| world.run_mod_command(command, &[]).unwrap();
    world.mod_commands().iter().map(ask).collect()
}

#[test]
fn columns_that_were_saved_unannounced_are_announced_at_the_next_start() {
    static WORLD: OnceLock<Weak<World>> = OnceLock::new();
    static HEARD: AtomicUsize = AtomicUsize::new(0);
    let autosave = Mod::new("autosave", "1.0.0").with_code(|registry| {
        registry.on_event(|_, event| {
            if matches!(event, Event::ColumnGenerated { .. }) && HEARD.fetch_add(1, SeqCst) == 4 {
                WORLD.get().unwrap().upgrade().unwrap().save().unwrap();
            }
        });
    });
    let (folder, mods) = (tempdir().unwrap(), [autosave, COUNTER]);
    let world = Arc::new(open(&folder, &mods));
    WORLD.set(Arc::downgrade(&world)).unwrap();
    world.pregen(2, |_| {}).unwrap();
    // As if it were killed: the last save is the one from the fifth column.
    drop(world);

    let world = open(&folder, &mods);
    assert_eq!(heard_by_each(&world), ["1".repeat(13)]);
    assert_eq!(world.pregen(2, |_| {}).unwrap(), 0);
    assert_eq!(heard_by_each(&world), ["1".repeat(13)]);
}

#[test]
fn a_handler_that_fails_once_stops_the_pregen_and_is_told_again() {
    static HEARD: AtomicUsize = AtomicUsize::new(0);
    let fragile = Mod::new("fragile", "1.0.0").with_code(|registry| {
        count_columns(registry);
        registry.try_on_event(|_, _| match HEARD.fetch_add(1, SeqCst) {
            4 => Err("not now".into()),
            _ => Ok(()),
        });
    });
    let folder = tempdir().unwrap();
    let world = open(&folder, &[COUNTER, fragile]);
    let error = world.pregen(2, |_| {}).unwrap_err().to_string();
    assert!(
        error.starts_with("mod `fragile`: not now, in its handler of the new column -2 0"),
        "{error}"
    );
    assert_eq!(heard_by_each(&world), ["11111", "1111"]);

    world.pregen(3, |_| {}).unwrap();
    assert_eq!(heard_by_each(&world), ["1".repeat(29), "1".repeat(29)]);
}
