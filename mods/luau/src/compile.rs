//! Compiles a script so that it computes the same on every system.

use mlua::chunk::Compiler;
use mlua::{Error, Lua};

use crate::FILE;
use crate::sandbox::{EXACT_OF_ONE, EXACT_OF_TWO};

/// Fails if the C++ compiler has fused Luau's multiplies and adds, as it does on ARM unless told not to.
///
/// Luau computes `a % b` as `a - floor(a / b) * b`. For `1 % 0.1` the product rounds to 1, which
/// gives 0. Fused, it is not rounded, and the result is about -5.6e-17.
pub fn require_exact_arithmetic() -> mlua::Result<()> {
    let remainder: f64 = Lua::new()
        .load("local a, b = ... return a % b")
        .call((1.0, 0.1))?;
    if remainder == 0.0 {
        return Ok(());
    }
    Err(Error::runtime(
        "this server's Luau rounds differently from others. Build it again with LUAU_CXXFLAGS=-ffp-contract=off",
    ))
}

pub fn compile(source: &str) -> Result<Vec<u8>, String> {
    // The compiler would take it for the end, and drop the rest without a word.
    if let Some(line) = source.lines().position(|line| line.contains('\0')) {
        return Err(format!(
            "{FILE}:{}: this line holds a NUL character. Remove it, or write `\\0` in a string",
            line + 1
        ));
    }
    // Otherwise the compiler and the interpreter would call the system's own versions.
    let replaced = EXACT_OF_ONE
        .map(|(name, _)| name)
        .into_iter()
        .chain(EXACT_OF_TWO.map(|(name, _)| name));
    let compiler = Compiler::new()
        .set_disabled_builtins(replaced.chain(["log"]).map(|name| format!("math.{name}")));
    let compiled = |source: &str| {
        compiler.compile(source).map_err(|error| match error {
            mlua::Error::SyntaxError { message, .. } => format!("{FILE}:{message}"),
            other => format!("{FILE}: {other}"),
        })
    };
    let bytecode = compiled(source)?;
    // `^` is the system's too. A `$` is harmless in a string or comment, and a syntax error elsewhere.
    compiled(&with_powers_spoiled(source)).map_err(|error| {
        let line = error.split(':').nth(1).unwrap_or_default();
        format!("{FILE}:{line}: `^` rounds differently from system to system, except in `^ 2`. Write math.pow(a, b)")
    })?;
    Ok(bytecode)
}

fn with_powers_spoiled(source: &str) -> String {
    let is_square = |exponent: &str| {
        let rest = exponent.trim_start().strip_prefix('2');
        rest.is_some_and(|rest| {
            !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_'))
                && !rest.trim_start().starts_with('^')
        })
    };
    let spoil = |(at, sign): (usize, char)| {
        if sign == '^' && !is_square(&source[at + 1..]) {
            '$'
        } else {
            sign
        }
    };
    source.char_indices().map(spoil).collect()
}
