//! What one call of a script may spend.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use mlua::{Error, Lua, Result, Value};

/// A step is one turn of a loop or one call. Counting those, a script fails alike on every machine.
const STEPS: u64 = 10_000_000;
/// For loops around library functions, whose work the steps do not show.
const TIME: Duration = Duration::from_secs(10);
const MEMORY: usize = 64 << 20;
/// What a single step cannot pass either. The rest is room for garbage.
pub const MEMORY_WITH_GARBAGE: usize = 4 * MEMORY;
const STEPS_BETWEEN_CLOCKS: u64 = 16;
/// What one call of a library function may need, in bytes compared. That takes a few seconds at most.
const WORK_OF_ONE_CALL: f64 = 2e9;
/// After a call that may need more than this, a single step can take long enough to matter.
const HEAVY_WORK: f64 = 1e7;

pub struct Meter {
    spent: Cell<u64>,
    deadline: Cell<Instant>,
    steps_between_clocks: Cell<u64>,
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
        steps_between_clocks: Cell::new(STEPS_BETWEEN_CLOCKS),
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
    let interval = meter.steps_between_clocks.get();
    let is_clock_due = meter.spent.replace(spent) / interval != spent / interval;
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

/// Refuses a call of the library function `name` that may need too much `work`.
pub fn admit(lua: &Lua, work: f64, name: impl FnOnce() -> String) -> Result<()> {
    if work > WORK_OF_ONE_CALL {
        return Err(Error::runtime(format!(
            "{} could take too long on values of this size. Work on smaller pieces",
            name()
        )));
    }
    if let Some(meter) = lua.app_data_ref::<Meter>().filter(|_| work > HEAVY_WORK) {
        meter.steps_between_clocks.set(1);
    }
    Ok(())
}

/// Spends a step on each byte of the strings in `value`, and in tables up to `depth` deep.
///
/// Call this before copying them. Copies lie outside the memory limit, and a script can hand over
/// one long string any number of times.
pub fn pay_for_copy(lua: &Lua, value: &Value, depth: u32) -> Result<()> {
    match value {
        Value::String(text) => spend(lua, text.as_bytes().len() as u64),
        Value::Table(table) if depth > 0 => table.for_each(|key: Value, value: Value| {
            spend(lua, 1)?;
            pay_for_copy(lua, &key, 0).and_then(|()| pay_for_copy(lua, &value, depth - 1))
        }),
        _ => Ok(()),
    }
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
