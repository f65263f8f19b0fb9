//! What one call of a script may spend.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use mlua::{Error, Lua, Result};

/// A step is one turn of a loop or one call. Counting those, a script fails alike on every machine.
const STEPS: u64 = 10_000_000;
/// For loops around library functions, whose work the steps do not show.
const TIME: Duration = Duration::from_secs(10);
const MEMORY: usize = 64 << 20;
/// What a single step cannot pass either. The rest is room for garbage.
pub const MEMORY_WITH_GARBAGE: usize = 4 * MEMORY;
const STEPS_BETWEEN_CLOCKS: u64 = 16;

pub struct Meter {
    spent: Cell<u64>,
    deadline: Cell<Instant>,
    /// The size at which the garbage is next collected, to see what is in use.
    next_weighing: Cell<usize>,
    /// Once set, every step fails, so `pcall` cannot carry on.
    exceeded: OnceCell<String>,
}

pub fn out_of_memory() -> String {
    format!("the script takes more than {} MiB of memory", MEMORY >> 20)
}

/// Starts a call's budget.
pub fn reset(lua: &Lua) {
    lua.set_app_data(Meter {
        spent: Cell::new(0),
        deadline: Cell::new(Instant::now() + TIME),
        next_weighing: Cell::new(MEMORY),
        exceeded: OnceCell::new(),
    });
}

/// Native work is paid for in steps too.
pub fn spend(lua: &Lua, steps: u64) -> Result<()> {
    let Some(meter) = lua.app_data_ref::<Meter>() else {
        return Ok(());
    };
    let spent = meter.spent.get().saturating_add(steps);
    let is_clock_due =
        meter.spent.replace(spent) / STEPS_BETWEEN_CLOCKS != spent / STEPS_BETWEEN_CLOCKS;
    if spent > STEPS {
        meter.exceeded.get_or_init(|| {
            format!("the script takes more than {STEPS} steps. Look for a loop that never ends")
        });
    } else if is_clock_due && Instant::now() > meter.deadline.get() {
        meter
            .exceeded
            .get_or_init(|| format!("the script takes more than {} seconds", TIME.as_secs()));
    } else if lua.used_memory() > meter.next_weighing.get() {
        lua.gc_collect()?;
        meter.next_weighing.set(lua.used_memory() + MEMORY / 2);
        if lua.used_memory() > MEMORY {
            meter.exceeded.get_or_init(out_of_memory);
        }
    }
    meter
        .exceeded
        .get()
        .map_or(Ok(()), |problem| Err(Error::runtime(problem)))
}

/// For work whose time follows from the size of the world, and is not the script's fault.
pub fn off_the_clock<T>(lua: &Lua, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = work();
    if let Some(meter) = lua.app_data_ref::<Meter>() {
        meter.deadline.update(|deadline| deadline + start.elapsed());
    }
    outcome
}
