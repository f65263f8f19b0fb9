//! `/dev gencaves` beside `/pregen async`, through the console.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use world_mod_api::Pos;
use world_server::{Mod, TestWorld};

/// 1 once generation is held, and 2 once it may go on.
static STAGE: (Mutex<u8>, Condvar) = (Mutex::new(0), Condvar::new());

fn reach(stage: u8) {
    *STAGE.0.lock().unwrap() = stage;
    STAGE.1.notify_all();
}

/// The limit only turns a deadlock into a failure.
fn wait_for(stage: u8) {
    let waited =
        STAGE
            .1
            .wait_timeout_while(STAGE.0.lock().unwrap(), Duration::from_secs(20), |now| {
                *now < stage
            });
    let timed_out = waited.unwrap().1.timed_out();
    assert!(!timed_out, "one command waited for the other");
}

/// Holds a worker in the middle of a new column.
const BRAKE: Mod = Mod::new("brake", "1.0.0").with_code(|registry| {
    registry.add_pass("hold", |column, _| {
        if column.corner() == Pos::new(4 * 32, 0, 0) {
            reach(1);
            wait_for(2);
        }
    });
    registry.add_command("held", "", |_, _| {
        wait_for(1);
        Ok(String::new())
    });
    registry.add_command("release", "", |_, _| {
        reach(2);
        Ok(String::new())
    });
});

#[test]
fn gencaves_runs_in_the_middle_of_a_pregen_and_both_come_out_right() -> Result<(), String> {
    let beside = TestWorld::new(&[BRAKE])?;
    beside.run("/pregen 2")?;
    let said = beside.run("/pregen 5 async\n/held\n/dev gencaves 2\n/release")?;
    assert_eq!(
        said,
        "inverted the caves of 13 columns\ngenerated 68 columns"
    );

    let in_turn = TestWorld::new(&[])?;
    in_turn.run("/pregen 5\n/dev gencaves 2")?;
    assert_eq!(beside.run("/hash")?, in_turn.run("/hash")?);
    Ok(())
}
