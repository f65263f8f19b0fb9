//! Keeps one call of Luau's library from outlasting the time limit.
//!
//! The meter cannot stop a function that is running in C++. Most take time in proportion to their
//! arguments, which the memory limit keeps small. Those listed here can take far longer, so each
//! call is first asked how much work it could need.

use mlua::chunk::Compiler;
use mlua::{Function, Lua, MultiValue, Result, Table, Value};

use crate::meter;

/// The most work that a call with these arguments could need, in bytes compared.
type Estimate = fn(&Lua, &MultiValue) -> f64;

const GUARDED: [(&str, &str, Estimate); 7] = [
    ("string", "find", searching),
    ("string", "match", searching),
    ("string", "gmatch", searching),
    ("string", "gsub", searching),
    ("string", "split", searching),
    ("table", "sort", sorting),
    ("table", "move", moving),
];
/// Moving one entry of a table takes about as long as comparing this many bytes.
const WORK_OF_A_MOVE: f64 = 16.0;
/// This is in Luau, so that what a script's callback throws reaches its `pcall` unchanged.
const WRAP: &str = "local check, run = ... return function(...) check(...) return run(...) end";

pub fn guard_slow_functions(lua: &Lua) -> Result<()> {
    // Without line numbers, so that errors name the script's line and not this one.
    let wrap = lua
        .load(WRAP)
        .set_compiler(Compiler::new().set_debug_level(0))
        .into_function()?;
    for (library, name, estimate) in GUARDED {
        let check = lua.create_function(move |lua, arguments: MultiValue| {
            meter::admit(lua, estimate(lua, &arguments), || {
                format!("{library}.{name}")
            })
        })?;
        let functions: Table = lua.globals().get(library)?;
        let original: Function = functions.get(name)?;
        functions.set(name, wrap.call::<Function>((check, original))?)?;
    }
    Ok(())
}

fn length_of(value: Option<&Value>) -> f64 {
    value
        .and_then(Value::as_string)
        .map_or(0.0, |text| text.as_bytes().len() as f64)
}

/// A search for `aaab` in `aaaaaaaa` compares the whole pattern at each place of the text.
fn searching(_: &Lua, arguments: &MultiValue) -> f64 {
    length_of(arguments.front()) * length_of(arguments.get(1))
}

/// Each string is compared about as often as the table can be halved. A table can hold one long
/// string a million times.
fn sorting(_: &Lua, arguments: &MultiValue) -> f64 {
    let Some(table) = arguments.front().and_then(Value::as_table) else {
        return 0.0;
    };
    let lengths = table
        .sequence_values::<Value>()
        .map(|value| length_of(value.ok().as_ref()));
    lengths.sum::<f64>() * f64::from(table.raw_len().max(1).ilog2() + 1)
}

/// `table.move({}, 1, 2e9, 1)` visits every index, although the table is empty.
fn moving(lua: &Lua, arguments: &MultiValue) -> f64 {
    let number = |index| lua.coerce_number(arguments.get(index)?.clone()).ok()?;
    number(2)
        .zip(number(1))
        .map_or(0.0, |(last, first)| (last - first) * WORK_OF_A_MOVE)
}
